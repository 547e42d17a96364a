package table

import (
	"slices"
	"strings"
	"unicode"

	"tenon/coordinator/internal/py"
)

// TypeName implements py.Object.
func (*Table) TypeName() string { return "Table" }

// Elements implements py.Sequence: a table iterates over its rows.
func (t *Table) Elements() []py.Value { return t.rowView().values }

// AttrNames implements py.AttrLister.
func (*Table) AttrNames() []string {
	return strings.Fields("rows columns column_names column_types row_names select exclude limit order_by distinct where find " +
		"group_by rename print_table print_structure print_csv print_json to_csv to_json")
}

// Attr implements py.HasAttrs.
func (t *Table) Attr(name string) (py.Value, bool) {
	var method func(name string, args py.Args) (py.Value, error)
	switch name {
	case "rows":
		return t.rowView(), true
	case "columns":
		return t.columnView(), true
	case "column_names":
		return t.names.tuple, true
	case "column_types":
		return py.Tuple(py.ListOf(t.types).Items()), true
	case "row_names":
		return nil, true
	case "select", "exclude":
		method = t.project
	case "limit":
		method = t.slice
	case "order_by":
		method = t.orderBy
	case "distinct":
		method = t.distinct
	case "where", "find":
		method = t.filter
	case "group_by":
		method = t.groupBy
	case "rename":
		method = t.rename
	case "print_table", "print_structure", "print_csv", "print_json", "to_csv", "to_json":
		method = t.export
	default:
		return nil, false
	}
	return py.NewFunc(name, func(args py.Args) (py.Value, error) { return method(name, args) }), true
}

// places returns where the columns are that key names: one name or number, or several.
func (t *Table) places(key py.Value) ([]int, error) {
	wanted := []py.Value{key}
	if _, isName := key.(string); !isName && py.IsIterable(key) {
		var err error
		if wanted, err = py.Items(key); err != nil {
			return nil, err
		}
	}
	places := make([]int, len(wanted))
	for i, each := range wanted {
		if number, ok := py.AsInt(each); ok && number >= 0 && number < int64(len(t.types)) {
			places[i] = int(number)
		} else if places[i] = t.Index(py.Str(each)); places[i] < 0 {
			return nil, py.LookupError("the table has no column %s", py.Brief(each)).Suggest(py.Str(each), t.Names())
		}
	}
	return places, nil
}

func pick[T any](items []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = items[place]
	}
	return picked
}

func (t *Table) project(name string, args py.Args) (py.Value, error) {
	var key py.Value
	if err := args.Bind(name, "key", &key); err != nil {
		return nil, err
	}
	var places []int
	if name == "select" {
		var err error
		if places, err = t.places(key); err != nil {
			return nil, err
		}
	} else {
		excluded, isList := py.AsStrings(key)
		if !isList {
			excluded = []string{py.Str(key)}
		}
		for place, column := range t.Names() {
			if !slices.Contains(excluded, column) {
				places = append(places, place)
			}
		}
	}
	rows := make([][]py.Value, len(t.rows))
	for i, row := range t.rows {
		rows[i] = pick(row, places)
	}
	return &Table{names: newKeys(DistinctNames(pick(t.Names(), places))), types: pick(t.types, places), rows: rows}, nil
}

func (t *Table) slice(name string, args py.Args) (py.Value, error) {
	var bounds py.Slice
	if err := args.Bind(name, "start_or_stop?", &bounds.Start, "stop?", &bounds.Stop, "step?", &bounds.Step); err != nil {
		return nil, err
	}
	if !py.Truth(bounds.Stop) && !py.Truth(bounds.Step) {
		bounds = py.Slice{Stop: bounds.Start}
	}
	kept, err := py.GetSlice(py.Tuple(t.Elements()), bounds)
	if err != nil {
		return nil, err
	}
	rows, err := py.Items(kept)
	return t.ofRows(rows), err
}

// ofRows returns a table of some of t's Elements.
func (t *Table) ofRows(elements []py.Value) *Table {
	rows := make([][]py.Value, len(elements))
	for i, row := range elements {
		rows[i] = row.(*sequence).values
	}
	return t.withRows(rows)
}

// rowKey returns what gives a row's key: a macro's result, the named columns, or the whole row.
func (t *Table) rowKey(key py.Value, args py.Args) (func(row py.Value) (py.Tuple, error), error) {
	if _, callable := key.(py.Callable); callable {
		return func(row py.Value) (py.Tuple, error) {
			result, err := py.Call(key, args.With(row))
			return py.Tuple{result}, err
		}, nil
	}
	if key == nil {
		key = t.names.tuple
	}
	places, err := t.places(key)
	return func(row py.Value) (py.Tuple, error) { return pick(row.(*sequence).values, places), nil }, err
}

func (t *Table) orderBy(name string, args py.Args) (py.Value, error) {
	var key py.Value
	var reverse bool
	if err := args.Bind(name, "key", &key, "reverse?", &reverse); err != nil {
		return nil, err
	}
	keyOf, err := t.rowKey(key, args)
	if err != nil {
		return nil, err
	}
	sorted, err := py.Sorted(t.Elements(), func(row py.Value) (py.Value, error) {
		values, err := keyOf(row)
		for i, value := range values {
			// None sorts last.
			values[i] = py.Tuple{value == nil, value}
		}
		return values, err
	}, reverse)
	return t.ofRows(sorted), err
}

func (t *Table) distinct(name string, args py.Args) (py.Value, error) {
	var key py.Value
	if err := args.Bind(name, "key?", &key); err != nil {
		return nil, err
	}
	keyOf, err := t.rowKey(key, args)
	if err != nil {
		return nil, err
	}
	var seen py.Set
	var kept []py.Value
	for _, row := range t.Elements() {
		values, err := keyOf(row)
		if err == nil {
			err = seen.Add(values)
		}
		if err != nil {
			return nil, err
		} else if seen.Len() > len(kept) {
			kept = append(kept, row)
		}
	}
	return t.ofRows(kept), nil
}

// filter is where, which gives the rows that pass a test, and find, which gives the first.
func (t *Table) filter(name string, args py.Args) (py.Value, error) {
	var test py.Value
	if err := args.Bind(name, "test", &test); err != nil {
		return nil, err
	}
	var kept []py.Value
	for _, row := range t.Elements() {
		switch passed, err := py.Call(test, args.With(row)); {
		case err != nil:
			return nil, err
		case !py.Truth(passed):
		case name == "find":
			return row, nil
		default:
			kept = append(kept, row)
		}
	}
	if name == "find" {
		return nil, nil
	}
	return t.ofRows(kept), nil
}

func (t *Table) rename(name string, args py.Args) (py.Value, error) {
	var given py.Value
	var slug bool
	if err := args.Bind(name, "column_names?", &given, "slug_columns?", &slug); err != nil {
		return nil, err
	}
	names := slices.Clone(t.Names())
	if changes, isMapping := py.AsDict(given); isMapping {
		for i, old := range names {
			if changed, found := changes.Get(old); found {
				names[i] = py.Str(changed)
			}
		}
	} else if given != nil {
		var ok bool
		if names, ok = py.AsStrings(given); !ok || len(names) != len(t.types) {
			return nil, py.ValueError("rename() takes a mapping of old names to new, or a list of %d names", len(t.types))
		}
	}
	if slug {
		for i, column := range names {
			words := strings.FieldsFunc(strings.ToLower(column), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
			names[i] = strings.Join(words, "_")
		}
	}
	return &Table{names: newKeys(DistinctNames(names)), types: t.types, rows: t.rows}, nil
}
