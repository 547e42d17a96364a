// Package delta reads and writes Delta Lake tables, with DuckDB as its [Engine].
//
// A [Table] gives the [Snapshot] of its newest version, and a snapshot gives a
// [Scan], which is a SQL query of its rows. [Table.Commit] makes one [Change] in
// one atomic commit.
package delta

import (
	"context"
	"errors"
	"time"

	"tenon/plugins/objectstore"
)

// Engine is a DuckDB connection whose time zone is UTC. This package creates nothing in its catalog.
type Engine interface {
	// Query runs one statement and gives its rows as text. NULL is "", an integer
	// is its digits, and a list, struct or map is JSON (a map is an object).
	Query(ctx context.Context, sql string) ([][]string, error)
}

var (
	// ErrNoTable says that a folder holds no Delta log.
	ErrNoTable = errors.New("no Delta table is there")
	// ErrConflict says that another writer changed what a change was computed from.
	// Nothing was committed: take a new snapshot and compute the change again.
	ErrConflict = errors.New("another writer changed the table")
)

// UnsupportedError refuses a table for a feature, by its name in the protocol.
type UnsupportedError struct {
	Feature string
	// Writing is set if the table can still be read.
	Writing bool
}

func (e *UnsupportedError) Error() string { return e.Feature }

// Table is a folder that holds a Delta table, or is to. It is safe for concurrent
// use. Keep it: it remembers the last snapshot, and reads only the commits since.
type Table struct{}

// Open reads nothing yet. The cache may be nil for a local store.
func Open(store objectstore.Store, cache *objectstore.Cache) *Table { return &Table{} }

// Exists tells whether the folder holds a Delta log, without reading it.
func (t *Table) Exists(ctx context.Context) (bool, error) { return false, errors.ErrUnsupported }

// Snapshot gives the newest version, or [ErrNoTable]. It succeeds for a table
// whose features cannot be read; scanning it does not.
func (t *Table) Snapshot(ctx context.Context, engine Engine) (*Snapshot, error) {
	return nil, errors.ErrUnsupported
}

// Column is a top-level column.
type Column struct {
	Name string
	// Type is as DuckDB writes it.
	Type    string
	NotNull bool
	Comment string
}

// Describe gives the columns of a query, with the types that a table would store them as.
// It refuses by name a column that Delta cannot hold.
func Describe(ctx context.Context, engine Engine, query string) ([]Column, error) {
	return nil, errors.ErrUnsupported
}

// File is a live data file.
type File struct {
	// Size is in bytes.
	Size int64
}

// Snapshot is one version of a table. Neither it nor its slices may be changed.
type Snapshot struct {
	// ID and Version together tell whether a table has changed.
	ID      string
	Version int64
	// Modified is when the version was committed.
	Modified    time.Time
	Columns     []Column
	PartitionBy []string
	Description string
	Properties  map[string]string
	Files       []*File
}

// Rows counts the rows from the log, if it has the count of every file.
func (s *Snapshot) Rows() (count int64, known bool) { return 0, false }

// EmptySQL is a query with the table's columns and no rows, which reads no file.
func (s *Snapshot) EmptySQL() string { return "" }

// Prune gives the files that may hold a row for which a condition is true. The
// condition is DuckDB SQL over the table's columns, whose qualifiers must be left
// out. Whatever it cannot judge keeps a file, so the rows must still be filtered.
func (s *Snapshot) Prune(ctx context.Context, engine Engine, condition string) ([]*File, error) {
	return nil, errors.ErrUnsupported
}

// ScanOptions adds columns after the table's own.
type ScanOptions struct {
	// FileColumn, if set, names an integer column: the index of the row's file among those scanned.
	FileColumn string
	// RowColumn, if set, names an integer column: the row's position in its file.
	RowColumn string
}

// Scan is a query of some files' rows, which can be run any number of times until it is closed.
type Scan struct {
	// SQL is a select statement without parentheses, fit for a view or a subquery.
	SQL string
}

// Close lets the cache evict the scan's files.
func (s *Scan) Close() {}

// Scan fetches files of the snapshot, such as all its Files, and gives the query of their rows.
func (s *Snapshot) Scan(ctx context.Context, files []*File, options ScanOptions) (*Scan, error) {
	return nil, errors.ErrUnsupported
}

// Change is what one commit does. Its parts are all optional.
type Change struct {
	// Operation names the commit in the table's history, such as "MERGE". The default is "WRITE".
	Operation string
	// Query gives the rows to add. They are matched to the table's columns by name,
	// in any letter case, and cast. A column that it lacks is NULL, and one that
	// the table lacks is an error.
	Query string
	// Overwrite replaces all rows, the columns and the partitioning. Creating a table implies it.
	// Comments stay on the columns that stay.
	Overwrite bool
	// Remove lists the files of the base snapshot whose rows go. To change some
	// rows of a file, remove it and have Query give all that it should hold.
	Remove []*File
	// Columns, if set, are the table's columns from now on; an overwrite otherwise has those
	// of Query. Adding a column rewrites no file; dropping or retyping one rewrites them all.
	Columns []Column
	// PartitionBy is read only by an overwrite.
	PartitionBy []string
	// Description, if set, replaces the table's comment.
	Description *string
	// Comments replaces the comments of columns, named in any letter case. Other names are ignored.
	Comments map[string]string
	// ReadsTable says that the change was computed from the table's rows, so that any other
	// change to them since the base is an [ErrConflict]. Remove implies it.
	ReadsTable bool
	// Compression is the Parquet codec. The default is "snappy".
	Compression string
	// RowGroupRows and FileBytes are targets for the files written; zero means the default.
	RowGroupRows, FileBytes int64
	// Check, if set, is given a query of the rows written, before they are committed. Its error undoes the change.
	Check func(ctx context.Context, written string) error
}

// Result tells what a commit did.
type Result struct {
	// Snapshot is the version made, or the base if there was nothing to change.
	Snapshot *Snapshot
	// Rows counts the rows that Query gave.
	Rows                     int64
	FilesAdded, FilesRemoved int
}

// Commit writes a change to the base snapshot, which is nil if there is no table
// yet. It retries when another writer's commit is no obstacle, and otherwise fails
// with [ErrConflict]. An error of the engine is passed on, wrapped.
func (t *Table) Commit(ctx context.Context, engine Engine, base *Snapshot, change Change) (*Result, error) {
	return nil, errors.ErrUnsupported
}

// Drop deletes the table's folder.
func (t *Table) Drop(ctx context.Context) error { return errors.ErrUnsupported }

// Commit is an entry of a table's history.
type Commit struct {
	Version   int64
	Time      time.Time
	Operation string
}

// History gives the newest commits, newest first.
func (t *Table) History(ctx context.Context, limit int) ([]Commit, error) {
	return nil, errors.ErrUnsupported
}

// Compact joins each partition's small files into files of about fileBytes, or
// of the default size if that is zero. No row changes.
func (t *Table) Compact(ctx context.Context, engine Engine, fileBytes int64) (*Result, error) {
	return nil, errors.ErrUnsupported
}

// VacuumOptions says what a vacuum may delete.
type VacuumOptions struct {
	// Retain is how long a file stays after it was last needed. If nil, the table's own period holds, by default a week.
	Retain *time.Duration
	// Force allows a period shorter than the table's, which can destroy a running write.
	Force  bool
	DryRun bool
}

// Vacuum deletes the files that no recent version needs, and lists them.
func (t *Table) Vacuum(ctx context.Context, engine Engine, options VacuumOptions) ([]objectstore.Object, error) {
	return nil, errors.ErrUnsupported
}
