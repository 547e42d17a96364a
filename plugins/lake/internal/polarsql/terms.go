package polarsql

import "slices"

// class is what is known of a value's type without asking DuckDB.
type class int

const (
	unknown class = iota
	// plain values, such as text literals and null, are alike in both engines.
	plain
	isText
	isInteger
	isList
	// isDays is an interval of days or longer units.
	isDays
)

// term is an operand with all that binds tighter than any operator, or else one keyword or operator.
type term struct {
	// items is nil for a keyword or operator, which is then key.
	items      items
	key        string
	start, end int
	class      class
	// costly is set if it holds a subquery or a helper call, which must not be repeated.
	costly bool
	// column is the first column that it reads, after which Polars names a result.
	column string
}

func (m term) isOperand() bool { return m.items != nil }

func (m term) is(keys ...string) bool { return slices.Contains(keys, m.key) }

type terms []term

func (list terms) at(i int) term {
	if i < 0 || i >= len(list) {
		return term{}
	}
	return list[i]
}

// joined gives one term for an expression.
func (list terms) joined() term {
	if len(list) <= 1 {
		return list.at(0)
	}
	whole := term{items: items{}, start: list[0].start, end: list[len(list)-1].end, column: list[0].column}
	if list[0].is("not", "distinct") {
		whole.column = list[1].column
	}
	for _, m := range list {
		whole.costly = whole.costly || m.costly
		if m.is("||") {
			whole.class = plain
		}
	}
	return whole
}

// split cuts a list at the keywords or operators given.
func (list terms) split(keys ...string) []terms {
	var parts []terms
	from := 0
	for i, m := range list {
		if m.is(keys...) {
			parts, from = append(parts, list[from:i]), i+1
		}
	}
	return append(parts, list[from:])
}

var (
	// keywords stand between operands, and are no function's name.
	keywords = setOf(`select from where group having order by limit offset fetch qualify window union except intersect
		all distinct as on using join lateral and or not in is like ilike between escape when then else into values set
		returning with for regexp rlike asc desc`)
	timeUnits = setOf(`year years quarter quarters month months week weeks day days hour hours minute minutes second seconds
		millisecond milliseconds microsecond microseconds`)
	constants = setOf("null true false")
)

// place is where a list of items stands.
type place struct {
	// outputs is set if a select here gives columns that are known by name.
	outputs bool
	// tables is set inside brackets that may hold a join.
	tables bool
	// arguments is set inside a call, where FROM need not start a clause.
	arguments bool
}

// sequence translates the items of a statement or a group.
func (t *translator) sequence(list items, at place) terms {
	var found terms
	from := fromClause{open: at.tables, expects: at.tables, allowed: !at.arguments}
	for i := 0; i < len(list); {
		it := list[i]
		if it.kind == operator || it.kind == word && keywords[it.key] {
			from.pass(list, i)
			found = append(found, term{key: it.key, start: it.start, end: it.end})
			if i++; it.is("select") {
				t.costly++
			}
			continue
		}
		previous := list.at(i - 1)
		if previous.is("left") && it.is("semi", "anti") && list.at(i+1).is("join") {
			t.replace(previous.start, previous.end, "")
		}
		m, next := t.table(list, i, from.expects)
		if next == i {
			inner := place{tables: from.expects}
			inner.outputs = from.expects && !previous.is("lateral") || previous.is("as", "materialized") ||
				at.outputs && (i == 0 || previous.is("union", "except", "intersect", "all", "name"))
			m, next = t.term(list, i, inner)
		}
		found, i, from.expects = append(found, m), next, false
	}
	t.operators(found)
	if at.outputs {
		t.nameOutputs(found)
	}
	return found
}

// term reads the operand that starts at i, and gives the index after it.
func (t *translator) term(list items, i int, at place) (term, int) {
	before, first := t.costly, i
	m, i := t.primary(list, i, at)
	for {
		m.items, m.start, m.end, m.costly = list[first:i], list[first].start, list[i-1].end, t.costly > before
		switch it, next := list.at(i), list.at(i+1); {
		case it.is(".") && next.isName() && list.at(i+2).is("("):
			t.sequence(list[i+2].inside, place{arguments: true})
			m.class, i = unknown, i+3
		case it.is(".") && (next.isName() || next.is("*")):
			m.class, m.column, i = unknown, next.name(), i+2
		case it.is("["):
			t.sequence(it.inside, place{})
			m.class, i = unknown, i+1
		case it.is("filter", "over") && next.is("("):
			t.sequence(next.inside, place{arguments: true})
			i += 2
		case it.is("over") && next.isName():
			i += 2
		case it.is("within") && next.is("group") && list.at(i+2).is("("):
			t.sequence(list[i+2].inside, place{arguments: true})
			i += 3
		case it.is("::") && next.isName():
			m.class, i = t.cast(m, list, i+1, false)
		default:
			return m, i
		}
	}
}

func (t *translator) primary(list items, i int, at place) (term, int) {
	switch it, next := list[i], list.at(i+1); {
	case it.kind == text:
		return term{class: plain}, i + 1
	case it.kind == number && isWhole(it.text):
		return term{class: isInteger}, i + 1
	case it.kind == number:
		return term{}, i + 1
	case it.is("("):
		return t.sequence(it.inside, at).joined(), i + 1
	case it.is("case"):
		branches := t.sequence(it.inside, place{}).split("then")
		return term{column: append(branches, nil)[1].at(0).column}, i + 1
	case it.kind == group:
		t.sequence(it.inside, place{})
		return term{class: isList}, i + 1
	case constants[it.key]:
		return term{class: plain}, i + 1
	case it.is("interval") && (next.kind == text || timeUnits[list.at(i+2).key]):
		return t.interval(list, i)
	case it.is("date", "time", "timestamp", "timestamptz") && next.kind == text:
		return term{}, i + 2
	case it.is("current_timestamp") && !next.is("("):
		t.replace(it.start, it.end, t.use("polars_now")+"()")
		return term{}, i + 1
	case next.is("("):
		return t.function(it, next), i + 2
	default:
		return term{column: it.name()}, i + 1
	}
}

func (t *translator) interval(list items, i int) (term, int) {
	t.sequence(list[i+1].inside, place{})
	unit, next := list[i+1].name(), i+2
	if timeUnits[list.at(next).key] {
		unit, next = list[next].key, next+1
	}
	if wholeDays.MatchString(unit) {
		return term{class: isDays}, next
	}
	return term{}, next
}
