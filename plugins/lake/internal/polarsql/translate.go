// Package polarsql makes SQL that was written for Polars give the same values in DuckDB.
//
// [Translate] reads a statement just far enough to find its terms, and edits the
// text in place, so that errors can be shown in the original. Where the two engines
// differ by an operand's type, the edit calls one of the [Helpers]. It also finds
// the tables that the statement names. [DuckType] and [PolarsType] convert the names of types.
package polarsql

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Statement is translated SQL that still names its tables.
type Statement struct {
	// Tables are the qualified names in table positions, in order.
	Tables []Table
	// Helpers names the macros that the statement calls.
	Helpers []string

	source string
	edits  []edit
}

// Table is one mention of a table.
type Table struct {
	// Catalog is empty in a name of two parts.
	Catalog, Schema, Name string
	// NeedsAlias is set where a subquery in its place must be given the table's name.
	NeedsAlias bool

	start, end int
}

// edit replaces source[start:end].
type edit struct {
	start, end int
	text       string
	// rank orders the edits at one place: what closes, inner first; what opens, outer first; a replacement.
	rank int
}

const (
	closingRank     = -1 << 30
	replacementRank = 1
)

// Translate reads one statement or expression. isCatalog tells the names of catalogs.
func Translate(sql string, isCatalog func(name string) bool) (*Statement, error) {
	tree, err := read(sql)
	if err != nil {
		return nil, err
	}
	t := &translator{Statement: Statement{source: sql}, isCatalog: isCatalog}
	t.sequence(tree, place{outputs: true})
	slices.SortFunc(t.Tables, func(a, b Table) int { return a.start - b.start })
	return &t.Statement, nil
}

// Text is a statement as DuckDB is to run it.
type Text struct {
	SQL string

	source string
	edits  []edit
}

// With puts SQL in the place of each of the Tables. An empty one leaves the name.
func (s *Statement) With(tables []string) Text {
	edits := slices.Clone(s.edits)
	for i, sql := range tables {
		if sql != "" {
			edits = append(edits, edit{s.Tables[i].start, s.Tables[i].end, sql, replacementRank})
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, a.rank-b.rank) })
	var sql strings.Builder
	copied := 0
	for _, e := range edits {
		sql.WriteString(s.source[copied:max(e.start, copied)])
		sql.WriteString(e.text)
		copied = max(e.end, copied)
	}
	sql.WriteString(s.source[copied:])
	return Text{SQL: sql.String(), source: s.source, edits: edits}
}

// Original turns a position in the SQL into one in the source. Both count characters from 1.
func (t Text) Original(position int) int {
	if position < 1 {
		return 0
	}
	runes := []rune(t.SQL)
	offset := len(string(runes[:min(position-1, len(runes))]))
	for _, e := range t.edits {
		if offset < e.start {
			break
		}
		if offset < e.start+len(e.text) {
			offset = e.start
			break
		}
		offset -= len(e.text) - (e.end - e.start)
	}
	return utf8.RuneCountInString(t.source[:min(offset, len(t.source))]) + 1
}

type translator struct {
	Statement
	isCatalog func(string) bool
	// costly counts the helper calls and subqueries so far. See term.costly.
	costly int
}

func (t *translator) replace(start, end int, text string) {
	t.edits = append(t.edits, edit{start, end, text, replacementRank})
}

// surround must be called for what is inside before what is around it.
func (t *translator) surround(start, end int, before, after string) {
	order := len(t.edits)
	t.edits = append(t.edits, edit{start, start, before, -order}, edit{end, end, after, closingRank + order})
}

func (t *translator) use(helper string) string {
	if !slices.Contains(t.Helpers, helper) {
		t.Helpers = append(t.Helpers, helper)
	}
	return helper
}

// call passes an operand through a helper, whose other arguments start with a comma.
// A macro repeats its argument, so a costly one is first bound to a lambda's parameter.
func (t *translator) call(helper string, operand term, arguments string) {
	t.costly++
	if operand.costly {
		t.surround(operand.start, operand.end, " list_transform([", "], lambda polars_value: "+t.use(helper)+"(polars_value"+arguments+"))[1]")
	} else {
		t.surround(operand.start, operand.end, " "+t.use(helper)+"(", arguments+")")
	}
}
