// Package seed reads CSV seeds as people save them.
//
// Open finds a file's separator and header (layout.go), then reads it once to
// check every row and choose each Column's type (infer.go). Seed.Batches reads it
// again and yields rows for the warehouse. Neither keeps the file in memory.
// ReadText (fixture.go) applies the same layout to the rows of unit tests.
//
// A file that dbt reads sensibly gets dbt's types and values. Any other gets the
// result of its clean form, or an error or a note that names the line and the cause.
package seed

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/table"
)

// The types that a seed infers. Each is a key of the adapter's Types.Seed.
const (
	Text      = "text"
	Integer   = "integer"
	Bigint    = "bigint"
	Float     = "float"
	Decimal   = "decimal"
	Boolean   = "boolean"
	Date      = "date"
	Timestamp = "timestamp"
)

const (
	// MaxRowBytes bounds one row, line breaks in quoted cells included.
	MaxRowBytes = 64 << 20
	// MaxColumns bounds the cells of one row.
	MaxColumns = 100_000
)

// Options is a seed's config.
type Options struct {
	// Name is the file as the user knows it, for messages.
	Name string
	// Delimiter is the `delimiter` config, and is required. With dbt's default, ",",
	// a file saved with semicolons, tabs or bars is read as such.
	Delimiter string
	// ColumnTypes is the `column_types` config.
	ColumnTypes map[string]string
}

// Column is one column of a seed.
type Column struct {
	Name string
	// Type is one of this package's type constants. It is Text where Declared is set.
	Type string
	// Declared is the column's entry in `column_types`, or "". Its cells are sent as text.
	Declared string
	// Precision and Scale are the digits that a Decimal column needs, in all and after the point.
	Precision, Scale int
	// Longest is the length of the longest cell, in UTF-16 code units.
	Longest int

	// cell is the column's place in the file's rows.
	cell     int
	declared family
	decimals decimalMark
	order    dateOrder
}

// Seed is a file that has been checked and whose types are known.
type Seed struct {
	Columns []Column
	// RowCount is the number of rows that Batches yields.
	RowCount int64
	// Notes tell the user what was skipped or left as text, and how to change that. Log them.
	Notes []*diag.Diagnostic

	path, name string
	opened     os.FileInfo
	layout     layout
}

// Open reads the file at path through once. Its errors are diagnostics that name the line.
func Open(path string, options Options) (seed *Seed, err error) {
	defer diag.Recover(&err)
	s := &Seed{path: path, name: options.Name}
	if s.name == "" {
		s.name = path
	}
	file, err := s.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := s.findLayout(file, options.Delimiter); err != nil {
		return nil, err
	}
	s.nameColumns()
	s.declare(options.ColumnTypes)
	if err := s.infer(file); err != nil {
		return nil, err
	}
	return s, nil
}

// open refuses a file that has changed since it was first opened, as its types may no longer fit.
func (s *Seed) open() (*os.File, error) {
	file, err := os.Open(s.path)
	if err != nil {
		return nil, s.at(0, "cannot read the seed: %w", err)
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, s.at(0, "cannot read the seed: %w", err)
	}
	if s.opened != nil && (info.Size() != s.opened.Size() || !info.ModTime().Equal(s.opened.ModTime())) {
		file.Close()
		return nil, s.changed()
	}
	s.opened = info
	return file, nil
}

func (s *Seed) changed() error {
	return s.at(0, "the file changed while it was being loaded").WithHint("run the seed again")
}

func (s *Seed) at(line int, format string, args ...any) *diag.Diagnostic {
	return diag.New(diag.Compilation, diag.Pos{File: s.name, Line: line}, format, args...)
}

func (s *Seed) note(note *diag.Diagnostic) { s.Notes = append(s.Notes, note) }

// Names returns the columns' names.
func (s *Seed) Names() []string {
	names := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		names[i] = column.Name
	}
	return names
}

// nameColumns names the columns as dbt does: by letter where the header is empty, with a number where it repeats.
func (s *Seed) nameColumns() {
	names := make([]string, len(s.layout.header))
	for i, cell := range s.layout.header {
		names[i] = columnName(cell)
	}
	for i, name := range table.DistinctNames(names) {
		if names[i] != "" && name != names[i] {
			s.note(s.at(s.layout.headerLine, "the header has %s more than once; column %d is loaded as %s", show(names[i]), i+1, show(name)))
		}
		s.Columns = append(s.Columns, Column{Name: name, Type: Text, cell: i})
	}
}

// columnName drops the spaces and invisible marks around a header cell.
func columnName(cell string) string {
	return strings.Clone(strings.TrimSpace(strings.Trim(strings.TrimSpace(cell), "\uFEFF\u200B")))
}

// declare matches `column_types` to the header: exactly if it can, else whatever the case and spaces.
func (s *Seed) declare(types map[string]string) {
	if len(types) == 0 {
		return
	}
	exact, folded := map[string]*Column{}, map[string]*Column{}
	for i := range s.Columns {
		column := &s.Columns[i]
		exact[column.Name] = column
		if _, own := types[column.Name]; !own {
			folded[strings.ToLower(column.Name)] = column
		}
	}
	for _, key := range slices.Sorted(maps.Keys(types)) {
		column := exact[key]
		if column == nil {
			column = folded[strings.ToLower(strings.Trim(key, ` "`))]
		}
		if column == nil {
			s.note(s.at(s.layout.headerLine, "column_types names %s, which is not in the header", show(key)).Suggest(key, s.Names()))
			continue
		}
		column.Declared, column.declared = types[key], familyOf(types[key])
	}
}

// show quotes a cell for a message.
func show(cell string) string {
	const longest = 60
	if len(cell) > longest {
		cell = strings.ToValidUTF8(cell[:longest], "") + "..."
	}
	return fmt.Sprintf("%q", cell)
}
