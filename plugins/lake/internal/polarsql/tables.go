package polarsql

import "slices"

// fromClause follows the keywords of a query, to tell where a table may stand.
type fromClause struct {
	// allowed is unset in a call's arguments, until a select shows them to be a query.
	allowed, open bool
	// expects is set if the next operand is a table.
	expects bool
}

var endsFrom = setOf("select where group having order limit offset qualify window union except intersect set returning values when")

func (f *fromClause) pass(list items, i int) {
	switch it := list[i]; {
	case it.is("from") && f.allowed && !isDistinctFrom(list.at(i-2).key, list.at(i-1).key), it.is("join"):
		f.open, f.expects = true, true
	case it.is("using"):
		// After a join it lists columns, and in a delete or merge it names a table.
		f.expects = !list.at(i + 1).is("(")
	case it.is(","):
		f.expects = f.open
	case it.is("lateral"):
	case endsFrom[it.key]:
		*f = fromClause{allowed: f.allowed || it.is("select")}
	default:
		f.expects = false
	}
}

func isDistinctFrom(twoBefore, before string) bool {
	return before == "distinct" && (twoBefore == "is" || twoBefore == "not")
}

// followsTable holds the words after a table that are no alias, besides the keywords.
var followsTable = setOf("left right full inner cross natural positional asof semi anti pivot unpivot tablesample")

// table reads a qualified name at i if it is, or starts with, a table's. Otherwise it gives i.
func (t *translator) table(list items, i int, expected bool) (term, int) {
	parts := qualified(list, i)
	next := i + 2*len(parts) - 1
	inCatalog := len(parts) >= 3 && t.isCatalog(parts[0])
	switch after := list.at(next); {
	case after.is("("):
	case inCatalog && (len(parts) > 3 || after.is(".")):
		// A column, which the table's alias qualifies well enough.
		t.replace(list[i].start, list[i+4].start, "")
	case expected && (len(parts) == 2 || len(parts) == 3),
		inCatalog && i == 1 && list[0].is("describe", "show", "summarize", "copy", "pivot", "unpivot"):
		parts = slices.Insert(parts, 0, make([]string, 3-len(parts))...)
		aliased := after.is("as") || after.isName() && !keywords[after.key] && !followsTable[after.key]
		m := term{items: list[i:next], start: list[i].start, end: list[next-1].end}
		t.Tables = append(t.Tables, Table{parts[0], parts[1], parts[2], expected && !aliased, m.start, m.end})
		return m, next
	}
	return term{}, i
}

// qualified gives the parts of the name at i.
func qualified(list items, i int) []string {
	var parts []string
	for ; list.at(i).isName(); i += 2 {
		if parts = append(parts, list[i].name()); !list.at(i + 1).is(".") {
			break
		}
	}
	return parts
}
