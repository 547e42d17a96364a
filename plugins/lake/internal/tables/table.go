package tables

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"tenon/plugins/duckfamily"
	"tenon/plugins/duckfamily/embedded"
	"tenon/plugins/lake/internal/delta"
	"tenon/sdk"
	"tenon/sdk/catalog"
	"tenon/sdk/catalogv1"
)

var (
	quote    = duckfamily.Quote
	literal  = duckfamily.Literal
	enclosed = duckfamily.Enclosed
)

func commas(parts []string) string { return strings.Join(parts, ", ") }

// Column is a top-level column, with its type as DuckDB writes it.
type Column = delta.Column

// Index finds a column by its name in any letter case, or gives -1.
func Index(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(column Column) bool { return strings.EqualFold(column.Name, name) })
}

// Access is a lake as one session reaches it.
type Access struct {
	*Lake
	Conn *embedded.Conn
	// Notify tells the user something once.
	Notify func(string)
}

// Describe gives a query's columns. A sum of integers counts as the BIGINT that it is stored as.
func (a Access) Describe(ctx context.Context, query string) ([]Column, error) {
	rows, err := a.Conn.Fetch(ctx, "describe "+enclosed(query))
	columns := make([]Column, len(rows))
	for i, row := range rows {
		if columns[i] = (Column{Name: row.Text(0), Type: row.Text(1)}); columns[i].Type == "HUGEINT" {
			columns[i].Type = "BIGINT"
		}
	}
	return columns, err
}

// Table is one version of a relation.
type Table struct {
	Name   Name
	Format catalog.Format
	// Columns of a view hold only the comments of some.
	Columns     []Column
	PartitionBy []string
	Comment     string
	// Version differs after any change.
	Version string
	// Query is a view's.
	Query string

	access Access
	place  place
	// At most one of these is set: neither, for a view or a table that its catalog reads.
	snapshot *delta.Snapshot
	files    *fileSet
}

// Open gives the newest version of a relation, or nil if it is missing. The caller closes it.
func (a Access) Open(ctx context.Context, name Name) (*Table, error) {
	layout := a.Declared(name)
	if layout.Mistake != nil {
		return nil, layout.Mistake
	}
	stored := name.in(layout.Format)
	if stored.Location = layout.Location; stored.Location == "" {
		format, found, err := a.Find(ctx, name)
		if !found || err != nil {
			return nil, err
		}
		if stored.Format = format; format != layout.Format {
			layout = Layout{Format: format}
		}
	}
	at, err := a.locate(ctx, name.Catalog, stored, catalog.ToRead)
	if err != nil {
		return nil, err
	}
	t := &Table{Name: name, Format: stored.Format, access: a, place: at}
	var found bool
	switch {
	case t.Format == catalog.View:
		found, err = t.openView(ctx)
	case at.Overrides(catalog.OpRead):
		found, err = t.inspect(ctx)
	case t.Format == catalog.Native:
		if len(layout.ReadOptions.GetEntries()) > 0 {
			a.Notify(name.String() + " is a Delta table, so its read_options have no effect")
		}
		found, err = t.openDelta(ctx)
	default:
		found, err = t.openFiles(ctx, layout.ReadOptions)
	}
	if !found || err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close lets the cache evict a table's files. It may be called on nil.
func (t *Table) Close() {
	if t != nil && t.files != nil {
		t.files.lease.Close()
	}
}

func (t *Table) openDelta(ctx context.Context) (found bool, err error) {
	if t.snapshot, err = t.access.snapshotAt(ctx, t.place); t.snapshot == nil {
		return false, err
	}
	t.Columns, t.PartitionBy, t.Comment, t.Version = t.snapshot.Columns, t.snapshot.PartitionBy, t.snapshot.Description, versionOf(t.snapshot)
	return true, nil
}

func versionOf(snapshot *delta.Snapshot) string {
	return snapshot.ID + "@" + strconv.FormatInt(snapshot.Version, 10)
}

// snapshotAt gives nil if no table is there.
func (a Access) snapshotAt(ctx context.Context, at place) (*delta.Snapshot, error) {
	snapshot, err := a.deltaAt(at).Snapshot(ctx, a.Conn)
	if errors.Is(err, delta.ErrNoTable) {
		return nil, nil
	}
	return snapshot, err
}

// Need is what a query reads of a table. The zero value is all of it.
type Need struct {
	// Condition is SQL over the table's columns that every row that matters meets.
	Condition string
	// Filters are some of what Condition implies.
	Filters []*catalogv1.Filter
	// Columns, if set, are the only ones whose values matter.
	Columns []string
}

// Scan is a query of a table's rows, with all of its columns. It lasts until it or the table is closed.
type Scan struct {
	SQL   string
	Close func()
	// Whole is delta.Scan's, or nil.
	Whole []string
}

// manyFiles is how many local files it takes for pruning to save more than it costs.
const manyFiles = 32

// Prunes tells whether a Need is worth working out.
func (t *Table) Prunes() bool {
	if t.snapshot != nil {
		return len(t.snapshot.Files) > manyFiles || len(t.snapshot.Files) > 0 && !t.place.bucket.IsLocal()
	}
	return t.files == nil && t.Format != catalog.View
}

// Empty is a query with the table's columns and no rows.
func (t *Table) Empty() string { return Reshape("select 1 where false", nil, t.Columns) }

// Scan fetches what is needed of a table that is no view.
func (t *Table) Scan(ctx context.Context, need Need) (Scan, error) {
	switch {
	case t.files != nil:
		return Scan{SQL: t.files.query(t.Columns), Close: func() {}}, nil
	case t.snapshot == nil:
		return t.readFromCatalog(ctx, need)
	}
	files, err := t.candidates(ctx, need.Condition)
	if err != nil {
		return Scan{}, err
	}
	scan, err := t.snapshot.Scan(ctx, files, delta.ScanOptions{})
	if err != nil {
		return Scan{}, err
	}
	return Scan{SQL: scan.SQL, Close: scan.Close, Whole: scan.Whole}, nil
}

func (t *Table) candidates(ctx context.Context, condition string) ([]*delta.File, error) {
	if condition == "" {
		return t.snapshot.Files, nil
	}
	return t.snapshot.Prune(ctx, t.access.Conn, condition)
}

// Reshape gives a query's rows other columns, which are matched by name and cast, or else null.
func Reshape(query string, from, to []Column) string {
	return "select " + commas(sdk.Mapped(to, func(column Column) string {
		value := "null"
		if i := Index(from, column.Name); i >= 0 {
			value = quote(from[i].Name)
		}
		return "cast(" + value + " as " + column.Type + ") as " + quote(column.Name)
	})) + " from " + enclosed(query)
}

// IsConflict tells whether a change lost a race, and left the table alone.
func IsConflict(err error) bool { return errors.Is(err, delta.ErrConflict) || catalog.IsConflict(err) }

// StoredColumn gives the column that a table would have for a name and a type.
func (a Access) StoredColumn(ctx context.Context, table *Table, name, duckType string) (Column, error) {
	query := Reshape("select 1", nil, []Column{{Name: name, Type: duckType}})
	columns, err := a.Describe(ctx, query)
	if err == nil && table.Format == catalog.Native {
		columns, err = delta.Describe(ctx, a.Conn, query)
	}
	return append(columns, Column{})[0], err
}
