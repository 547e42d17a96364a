package table

import (
	"cmp"
	"slices"

	"tenon/coordinator/internal/py"
)

// groups is agate's TableSet: tables with the same columns, each under the key that its rows share.
type groups struct {
	sequence
	tables  *py.Dict
	keyName string
	keyType Type
	// blank has the tables' columns and no rows, since there may be no tables.
	blank *Table
}

func newGroups(tables *py.Dict, keyName string, keyType Type, blank *Table) *groups {
	g := &groups{sequence{kind: "TableSet", keys: &keys{tuple: tables.Keys()}}, tables, keyName, keyType, blank}
	for _, member := range tables.Pairs() {
		g.values = append(g.values, member)
	}
	return g
}

func (t *Table) groupBy(name string, args py.Args) (py.Value, error) {
	var key py.Value
	var keyName string
	if err := args.Bind(name, "key", &key, "key_name?", &keyName); err != nil {
		return nil, err
	}
	keyOf, err := t.rowKey(key, args)
	if err != nil {
		return nil, err
	}
	source, keyType := "group", Text
	if _, callable := key.(py.Callable); !callable {
		places, _ := t.places(key)
		if len(places) != 1 {
			return nil, py.TypeError("group_by() takes one column, not %s", py.Brief(key))
		}
		source, keyType = t.Names()[places[0]], t.types[places[0]]
	}
	tables := py.NewDict(0)
	for i, row := range t.Elements() {
		values, err := keyOf(row)
		if err != nil {
			return nil, err
		}
		convert([][]py.Value{values}, 0, keyType)
		found, err := tables.SetDefault(values[0], t.withRows(nil))
		if err != nil {
			return nil, err
		}
		member := found.(*Table)
		member.rows = append(member.rows, t.rows[i])
	}
	return newGroups(tables, cmp.Or(keyName, source), keyType, t.withRows(nil)), nil
}

// Item takes a whole number for a position, even where the keys are whole numbers.
func (g *groups) Item(key py.Value) (py.Value, bool) {
	switch key.(type) {
	case int64, py.Slice:
		return g.sequence.Item(key)
	}
	return g.tables.Item(key)
}

func (g *groups) Attr(name string) (py.Value, bool) {
	switch name {
	case "key_name":
		return g.keyName, true
	case "key_type":
		return g.keyType, true
	case "column_names", "column_types":
		return g.blank.Attr(name)
	case "get":
		return py.GetAttr(g.tables, name)
	case "merge":
		return getter(name, func() (py.Value, error) { return g.merge(), nil })
	case "select", "exclude", "limit", "order_by", "distinct", "where":
		return py.NewFunc(name, func(args py.Args) (py.Value, error) { return g.each(name, args) }), true
	}
	return g.sequence.Attr(name)
}

// each calls a method that makes a table on every group.
func (g *groups) each(name string, args py.Args) (py.Value, error) {
	apply := func(member py.Value) (py.Value, error) {
		method, _ := member.(*Table).Attr(name)
		return py.Call(method, args)
	}
	blank, err := apply(g.blank)
	if err != nil {
		return nil, err
	}
	tables := py.NewDict(g.tables.Len())
	for key, member := range g.tables.Pairs() {
		if member, err = apply(member); err != nil {
			return nil, err
		}
		if err := tables.SetItem(key, member); err != nil {
			return nil, err
		}
	}
	return newGroups(tables, g.keyName, g.keyType, blank.(*Table)), nil
}

// merge puts the groups in one table, whose first column holds their keys.
func (g *groups) merge() *Table {
	merged := &Table{
		names: newKeys(DistinctNames(slices.Concat([]string{g.keyName}, g.blank.Names()))),
		types: slices.Concat([]Type{g.keyType}, g.blank.types),
	}
	for key, member := range g.tables.Pairs() {
		for _, row := range member.(*Table).rows {
			merged.rows = append(merged.rows, slices.Concat([]py.Value{key}, row))
		}
	}
	return merged
}
