package polarsql

import (
	"cmp"
	"slices"
	"strings"

	"tenon/plugins/duckfamily"
)

var endsSelectList = setOf("from into where group having order limit offset fetch qualify window union except intersect returning on ;")

// nameOutputs gives the results that have no alias the names that Polars gives them.
func (t *translator) nameOutputs(list terms) {
	for i, m := range list {
		if !m.is("select") {
			continue
		}
		start := i + 1
		if list.at(start).is("distinct", "all") {
			start++
		}
		if list.at(start).is("on") {
			start += 2
		}
		end := start
		for end < len(list) && (!endsSelectList[list[end].key] || isDistinctFrom(list.at(end-2).key, list.at(end-1).key)) {
			end++
		}
		if start < end {
			t.nameList(list[start:end].split(","))
		}
	}
}

// nameList leaves DuckDB's name where Polars' would be another column's too.
func (t *translator) nameList(outputs []terms) {
	if slices.ContainsFunc(outputs, expands) {
		return
	}
	names, uses := make([]string, len(outputs)), map[string]int{}
	for i, output := range outputs {
		last, name := output.at(len(output)-1), cmp.Or(output.joined().column, "literal")
		before := output.at(len(output) - 2)
		switch {
		case !last.isOperand():
			continue
		case before.isOperand() || before.is("as"):
			name = last.items[0].name()
		case len(output) > 1 || 2*len(qualified(last.items, 0))-1 != len(last.items) || last.column == "":
			names[i] = name
		}
		uses[strings.ToLower(name)]++
	}
	for i, name := range names {
		if name != "" && uses[strings.ToLower(name)] == 1 {
			whole := outputs[i].joined()
			t.surround(whole.start, whole.end, "", " as "+duckfamily.Quote(name)+" ")
		}
	}
}

// expands tells whether an output may stand for several columns, or names itself in DuckDB's own way.
func expands(output terms) bool {
	return output.at(0).is("*") || output.at(1).is(":") || slices.ContainsFunc(output, func(m term) bool {
		return m.items.at(len(m.items)-1).is("*") || m.items.at(0).is("unnest") || mentionsColumns(m.items)
	})
}

func mentionsColumns(list items) bool {
	for i, it := range list {
		if it.is("select") {
			return false
		}
		if it.is("columns") && list.at(i+1).is("(") || mentionsColumns(it.inside) {
			return true
		}
	}
	return false
}
