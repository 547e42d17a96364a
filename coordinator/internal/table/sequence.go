package table

import (
	"slices"
	"strings"
	"sync"

	"tenon/coordinator/internal/py"
)

// keys are the names of a table's columns, shared by all its rows.
type keys struct {
	names []string
	tuple py.Tuple
	index map[string]int
}

func newKeys(names []string) *keys {
	k := &keys{names: names, tuple: py.ListOf(names).Items(), index: make(map[string]int, len(names))}
	for i, name := range names {
		k.index[name] = i
	}
	return k
}

func (k *keys) find(name string) int {
	if k != nil {
		if at, found := k.index[name]; found {
			return at
		}
	}
	return -1
}

// sequence is agate's MappedSequence: values, which may have names too. It is not a mapping.
type sequence struct {
	kind   string
	values []py.Value
	// keys is nil where the values have no names.
	keys *keys
}

func (s *sequence) TypeName() string     { return s.kind }
func (s *sequence) Elements() []py.Value { return s.values }
func (s *sequence) JSON() py.Value       { return py.Tuple(s.values) }

func (s *sequence) Repr() string {
	const shown = 5
	var parts []string
	for _, value := range s.values[:min(len(s.values), shown)] {
		parts = append(parts, py.Repr(value))
	}
	if len(s.values) > shown {
		parts = append(parts, "...")
	}
	return "<agate." + s.kind + ": (" + strings.Join(parts, ", ") + ")>"
}

func (s *sequence) Equal(other py.Value) bool {
	switch other.(type) {
	case *py.List, py.Tuple, py.Sequence:
		items, err := py.Items(other)
		return err == nil && slices.EqualFunc(s.values, items, py.Equal)
	}
	return false
}

func (s *sequence) Item(key py.Value) (py.Value, bool) {
	if name, isName := key.(string); isName {
		if at := s.keys.find(name); at >= 0 {
			return s.values[at], true
		}
		return nil, false
	}
	return py.GetItem(py.Tuple(s.values), key)
}

func (s *sequence) Attr(name string) (py.Value, bool) {
	switch name {
	case "values":
		return getter(name, func() (py.Value, error) { return py.Tuple(s.values), nil })
	case "keys":
		return getter(name, func() (py.Value, error) {
			if s.keys == nil {
				return nil, nil
			}
			return s.keys.tuple, nil
		})
	case "items":
		return getter(name, func() (py.Value, error) { return s.items() })
	case "dict":
		return getter(name, func() (py.Value, error) {
			items, err := s.items()
			if err != nil {
				return nil, err
			}
			return py.ToDict(items)
		})
	case "get":
		return py.NewFunc(name, func(args py.Args) (py.Value, error) {
			var key, value py.Value
			err := args.Bind(name, "key", &key, "default?", &value)
			if text, isName := key.(string); isName && s.keys.find(text) >= 0 {
				value, _ = s.Item(key)
			}
			return value, err
		}), true
	case "index", "count":
		return py.GetAttr(py.Tuple(s.values), name)
	}
	return nil, false
}

func (s *sequence) items() (py.Tuple, error) {
	if s.keys == nil {
		return nil, py.TypeError("the values of this %s have no names", s.kind).WithHint("use values() to get them")
	}
	items := make(py.Tuple, len(s.values))
	for i, value := range s.values {
		items[i] = py.Tuple{s.keys.tuple[i], value}
	}
	return items, nil
}

// getter returns a method that takes no arguments.
func getter(name string, get func() (py.Value, error)) (py.Value, bool) {
	return py.NewFunc(name, func(args py.Args) (py.Value, error) {
		if err := args.Bind(name); err != nil {
			return nil, err
		}
		return get()
	}), true
}

// column is agate's Column.
type column struct {
	sequence
	table *Table
	place int
}

func (c *column) Attr(name string) (py.Value, bool) {
	present := func() py.Tuple {
		return slices.DeleteFunc(slices.Clone(c.values), func(v py.Value) bool { return v == nil })
	}
	switch name {
	case "name":
		return c.table.names.tuple[c.place], true
	case "index":
		return int64(c.place), true
	case "data_type":
		return c.table.types[c.place], true
	case "values_without_nulls":
		return getter(name, func() (py.Value, error) { return present(), nil })
	case "values_distinct":
		return getter(name, func() (py.Value, error) {
			distinct, err := py.NewSet(c.values...)
			if err != nil {
				return nil, err
			}
			return py.Tuple(distinct.Items()), nil
		})
	case "values_sorted", "values_without_nulls_sorted":
		return getter(name, func() (py.Value, error) {
			sorted, err := py.Sorted(present(), nil, false)
			if name == "values_sorted" {
				sorted = append(sorted, make([]py.Value, len(c.values)-len(sorted))...)
			}
			return py.NewList(sorted...), err
		})
	}
	return c.sequence.Attr(name)
}

// views are a table's rows and columns as values, made when first asked for.
type views struct {
	rowsOnce, columnsOnce sync.Once
	rows, columns         sequence
}

func (t *Table) rowView() *sequence {
	t.views.rowsOnce.Do(func() {
		rows, values := make([]sequence, len(t.rows)), make([]py.Value, len(t.rows))
		for i, row := range t.rows {
			rows[i] = sequence{kind: "Row", values: row, keys: t.names}
			values[i] = &rows[i]
		}
		t.views.rows = sequence{kind: "MappedSequence", values: values}
	})
	return &t.views.rows
}

func (t *Table) columnView() *sequence {
	t.views.columnsOnce.Do(func() {
		columns := make([]py.Value, len(t.types))
		for place := range columns {
			values := make([]py.Value, len(t.rows))
			for i, row := range t.rows {
				values[i] = row[place]
			}
			columns[place] = &column{sequence{kind: "Column", values: values}, t, place}
		}
		t.views.columns = sequence{kind: "MappedSequence", values: columns, keys: t.names}
	})
	return &t.views.columns
}
