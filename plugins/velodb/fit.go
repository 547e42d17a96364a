package velodb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

// loss gives the condition under which a value does not survive a change of
// type, or "" if all do. Doris would cut it, round it or make it null, and say nothing.
// With mayRound, a type that has a fraction may lose its last digits.
func loss(value string, from, to dataType, mayRound bool) string {
	fromSize, _ := from.sizes()
	toSize, _ := to.sizes()
	cast := "cast(" + value + " as " + string(to) + ")"
	fails := value + " is not null and " + cast + " is null"
	mayRound = mayRound && to.is("decimal", "float", "double", "datetime", "timestamptz")
	switch {
	case from == to || to.is("string") || !to.isScalar() && !from.isText():
		return ""
	case to.isText() && (from.limit() > 0 && from.limit() <= to.limit() || !from.isText() && to == textKey):
		return ""
	case to.isText():
		return fmt.Sprintf("length(cast(%s as string)) > %d", value, to.limit())
	case from.rank() >= 0 && from.rank() < to.rank(), from.is("float") && to.is("double"),
		from.is("date", "datetime") && to.is("datetime") && fromSize <= toSize:
		return ""
	case mayRound || !from.isScalar():
		return fails
	case from.isText() && (to.rank() > 0 || to.is("decimal", "date", "datetime")):
		// Text has many spellings of one value, so it is compared as the finest type of the kind.
		finest := floatKey
		if to.is("date", "datetime") {
			finest = "datetime(6)"
		}
		return fmt.Sprintf("%s or cast(%s as %s) <> cast(%s as %[3]s)", fails, cast, finest, value)
	case from.isText():
		return fails
	}
	return "not (cast(" + cast + " as " + string(from) + ") <=> " + value + ")"
}

// checkFit fails if a row of the source holds a value that its column in the destination would change.
func (w *work) checkFit(source string, from, to []column, mayRound bool, hint string) {
	if at := w.firstMet(source, sdk.Mapped(to, func(destination column) string {
		at := indexOf(from, destination.name)
		// Text of that size is rare, and a server that refuses it spares a reading of all rows.
		if at < 0 || destination.typ == textKey && w.target.server.Load().refusesLongText {
			return ""
		}
		// Rounding could make two keys one.
		return loss(w.Quote(from[at].name), from[at].typ, destination.typ, mayRound && destination.key != "UNI")
	})); at >= 0 {
		w.refuse("the column %s is %s, which cannot hold one of its new values unchanged; no row was written", to[at].name, to[at].typ).Hint = hint
	}
}

// checkUncut fails if a new table's longest VARCHAR is full to the brim, on a server that cuts
// text to fit. Doris gives that type to computed text of any length, so no type tells beforehand.
func (w *work) checkUncut(table *adapterv1.Relation) {
	if w.Rendering() || w.err != nil || w.target.server.Load().refusesLongText {
		return
	}
	bounded := slices.DeleteFunc(slices.Clone(w.columns(table)), func(c column) bool { return c.typ != textKey })
	if at := w.firstMet(w.Name(table), sdk.Mapped(bounded, func(c column) string {
		return fmt.Sprintf("length(%s) >= %d", w.Quote(c.name), longestVarchar)
	})); at >= 0 {
		w.refuse("the column %s is %s, and Doris has cut one of its values to fit", bounded[at].name, textKey).
			Hint = "cast it to string, and select another column first"
	}
}

// firstMet gives the index of a condition that some row meets, or -1. Empty ones are passed over.
func (w *work) firstMet(source string, conditions []string) int {
	var asked, cases []string
	for i, condition := range conditions {
		if condition != "" {
			asked, cases = append(asked, condition), append(cases, fmt.Sprintf("when %s then %d", condition, i))
		}
	}
	if len(asked) == 0 {
		return -1
	}
	for _, row := range w.query("select case " + strings.Join(cases, " ") + " end from " + source + " fitted where " + strings.Join(asked, " or ") + " limit 1") {
		// A query that is not deterministic could meet no case.
		return int(*cmp.Or(row.Integer(0), new(int64)))
	}
	return -1
}
