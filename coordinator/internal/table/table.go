// Package table holds query results and seeds as templates see them, which in dbt is as agate tables.
//
// A Table is immutable. Its rows, its columns and the collections of both are
// sequences that can also be indexed by name (sequence.go). It prints itself as
// text, CSV and JSON (print.go), and makes new tables (methods.go, groups.go).
package table

import (
	"math"
	"math/big"
	"slices"
	"strconv"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/pylib"
)

// Type is a column's agate type.
type Type string

// The types of column, and the values that they hold besides None.
const (
	// Integer holds integers. A column with no values has this type too.
	Integer Type = "Integer"
	// Number holds pylib.Decimal.
	Number   Type = "Number"
	Boolean  Type = "Boolean"
	Date     Type = "Date"
	DateTime Type = "DateTime"
	Text     Type = "Text"
)

// TypeName implements py.Object.
func (t Type) TypeName() string { return string(t) }

// Repr implements py.Reprer. Macros look for the type's name in it.
func (t Type) Repr() string { return "<agate.data_types." + string(t) + " object>" }

// Attr implements py.HasAttrs: a type turns its values into what JSON and CSV can hold.
func (t Type) Attr(name string) (py.Value, bool) {
	if name != "jsonify" && name != "csvify" {
		return nil, false
	}
	return py.NewFunc(name, func(args py.Args) (py.Value, error) {
		var value py.Value
		if err := args.Bind(name, "d", &value); err != nil || value == nil {
			return nil, err
		}
		if t == Text || name == "csvify" && t != Date && t != DateTime {
			return py.Str(value), nil
		}
		return jsonForm(value), nil
	}), true
}

func jsonForm(value py.Value) py.Value {
	if form, ok := value.(py.JSONer); ok {
		return form.JSON()
	}
	return value
}

// Table is an agate table.
type Table struct {
	names *keys
	types []Type
	rows  [][]py.Value
	views views
}

// New returns a table that takes over rows, each as long as names. As in dbt, a
// repeated name gets a suffix, floats become Decimals, lists and dicts become
// JSON text, and a column of mixed or other types becomes text.
func New(names []string, rows [][]py.Value) *Table {
	types := make([]Type, len(names))
	for column := range types {
		types[column] = inferType(rows, column)
		convert(rows, column, types[column])
	}
	return &Table{names: newKeys(DistinctNames(names)), types: types, rows: rows}
}

// Empty returns a table with no columns and no rows.
func Empty() *Table { return New(nil, nil) }

// WithTypes returns a copy whose columns have the given types. Integers become
// Decimals in a Number column, and any value becomes text in a Text one.
func (t *Table) WithTypes(types []Type) *Table {
	rows := make([][]py.Value, len(t.rows))
	for i, row := range t.rows {
		rows[i] = slices.Clone(row)
	}
	for column, wanted := range types {
		convert(rows, column, wanted)
	}
	return &Table{names: t.names, types: types, rows: rows}
}

func inferType(rows [][]py.Value, column int) Type {
	var found Type
	for _, row := range rows {
		var next Type
		switch row[column].(type) {
		case nil:
			continue
		case int64, *big.Int:
			next = Integer
		case float64, pylib.Decimal:
			next = Number
		case bool:
			next = Boolean
		case pylib.Date:
			next = Date
		case pylib.DateTime:
			next = DateTime
		default:
			return Text
		}
		switch {
		case found == "" || found == Integer && next == Number:
			found = next
		case found != next && (found != Number || next != Integer):
			return Text
		}
	}
	if found == "" {
		return Integer
	}
	return found
}

func convert(rows [][]py.Value, column int, wanted Type) {
	if wanted != Number && wanted != Text {
		return
	}
	for _, row := range rows {
		switch value := row[column]; value.(type) {
		case nil, string:
		case *py.List, *py.Dict, py.Tuple:
			text, err := py.AppendJSON(nil, value, py.JSONOptions{Default: func(v py.Value) (py.Value, error) { return py.Str(v), nil }})
			if row[column] = string(text); err != nil {
				row[column] = py.Str(value)
			}
		default:
			if number, ok := pylib.ToDecimal(value); ok && wanted == Number {
				row[column] = number
			} else {
				row[column] = py.Str(value)
			}
		}
	}
}

// DistinctNames names an unnamed column by its letter, and adds _2, _3 and so on to a name that repeats.
func DistinctNames(names []string) []string {
	distinct := make([]string, len(names))
	// suffixes holds each name taken, with the last suffix tried on it.
	suffixes := make(map[string]int, len(names))
	for i, name := range names {
		if name == "" {
			name = string(slices.Repeat([]byte{byte('a' + i%26)}, i/26+1))
		}
		distinct[i] = name
		for suffixes[distinct[i]] > 0 {
			suffixes[name]++
			distinct[i] = name + "_" + strconv.Itoa(suffixes[name])
		}
		suffixes[distinct[i]] = 1
	}
	return distinct
}

// Names returns the columns' names. Callers only read the result.
func (t *Table) Names() []string { return t.names.names }

// Types returns the columns' types. Callers only read the result.
func (t *Table) Types() []Type { return t.types }

// Rows returns the values, row by row. Callers only read the result.
func (t *Table) Rows() [][]py.Value { return t.rows }

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.rows) }

// Index returns the place of the named column, or -1.
func (t *Table) Index(name string) int { return t.names.find(name) }

// Limit returns a table of the first rows.
func (t *Table) Limit(count int) *Table { return t.withRows(t.rows[:min(max(count, 0), len(t.rows))]) }

func (t *Table) withRows(rows [][]py.Value) *Table {
	return &Table{names: t.names, types: t.types, rows: rows}
}

// Matrix returns the rows as a list of tuples, which is the `data` of load_result.
func (t *Table) Matrix() *py.List {
	rows := make([]py.Value, len(t.rows))
	for i, row := range t.rows {
		rows[i] = py.Tuple(row)
	}
	return py.NewList(rows...)
}

// SeedType returns the key of the adapter's Types.Seed that fits a column, for `adapter.convert_type`.
func (t *Table) SeedType(column int) string {
	switch t.types[column] {
	case Text:
		return "text"
	case Boolean:
		return "boolean"
	case Date:
		return "date"
	case DateTime:
		return "timestamp"
	}
	largest := 0.0
	for _, row := range t.rows {
		if number, ok := pylib.ToDecimal(row[column]); ok {
			if number.Places() > 0 || !number.IsFinite() {
				return "float"
			}
			value, _ := number.Float()
			largest = max(largest, math.Abs(value))
		}
	}
	switch {
	case largest >= math.MaxInt64:
		return "decimal"
	case largest > math.MaxInt32:
		return "bigint"
	}
	return "integer"
}
