package tables

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"tenon/plugins/lake/internal/delta"
	"tenon/sdk/catalog"
)

// Dest is the alias of the table's rows in an Edit.
const Dest = "DBT_INTERNAL_DEST"

// Edit changes some of a table's rows. All of its SQL is DuckDB's, and its queries give Columns, in order.
type Edit struct {
	// Operation names the change in a Delta table's history.
	Operation string
	// Columns are the table's from now on.
	Columns []Column
	// Touches is the condition on Dest that the rows to change or remove meet. Empty means none.
	Touches string
	// Alias, if set, is what Touches calls the table in place of Dest.
	Alias string
	// Bounds gives a condition on bare columns that those rows meet too, to prune by.
	Bounds func() (string, error)
	// Rewrite gives what becomes of some rows, in parentheses, among which are all that are touched.
	// Nil removes those that are.
	Rewrite func(rows string) string
	// Insert is a query of rows to add, or "".
	Insert string
	// ReadsTable is set if Insert was computed from this version of the table.
	ReadsTable bool
	// ByCatalog is the same change for a catalog to make. Without it such a table is rewritten whole.
	ByCatalog *CatalogEdit
}

// Result gives what replaces some rows, which may be none.
func (e Edit) Result(rows string) string {
	var parts []string
	switch rows = enclosed(rows); {
	case e.Rewrite != nil:
		parts = []string{e.Rewrite(rows)}
	case e.Touches != "":
		parts = []string{"from " + rows + " as " + cmp.Or(e.Alias, Dest) + " where " + negated(e.Touches)}
	default:
		parts = []string{"from " + rows}
	}
	if e.Insert != "" {
		parts = append(parts, e.Insert)
	}
	return UnionAll(parts...)
}

// negated is true wherever a condition is false or null.
func negated(condition string) string {
	if strings.HasPrefix(condition, "exists (") {
		// In this form it is planned as an anti join.
		return "not " + condition
	}
	return enclosed(condition) + " is not true"
}

// UnionAll joins queries.
func UnionAll(queries ...string) string {
	return "(\n" + strings.Join(queries, "\n) union all (\n") + "\n)"
}

// keeps tells whether all of the table's columns stay, with their types.
func (t *Table) keeps(columns []Column) bool {
	return !slices.ContainsFunc(t.Columns, func(column Column) bool {
		i := Index(columns, column.Name)
		return i < 0 || columns[i].Type != column.Type
	})
}

// Apply makes an edit as one commit. If the table has changed in a way that matters, the error is a conflict.
func (t *Table) Apply(ctx context.Context, layout Layout, edit Edit) error {
	at, err := t.toChange(ctx, layout)
	if err != nil {
		return err
	}
	operation := catalog.OpReplace
	if edit.ByCatalog != nil {
		operation = edit.ByCatalog.Operation
	}
	switch overridden := at.Overrides(operation); {
	case overridden && edit.ByCatalog != nil && t.keeps(edit.Columns):
		return t.editByCatalog(ctx, at, edit)
	case !overridden && t.Format == catalog.Native && t.keeps(edit.Columns):
		return t.editDelta(ctx, at, layout, edit)
	}
	scan, err := t.Scan(ctx, Need{})
	if err != nil {
		return err
	}
	defer scan.Close()
	layout.Format = t.Format
	layout.PartitionBy = slices.DeleteFunc(slices.Clone(t.PartitionBy), func(name string) bool { return Index(edit.Columns, name) < 0 })
	_, err = t.access.Replace(ctx, t.Name, layout, Content{Query: edit.Result(Reshape(scan.SQL, t.Columns, edit.Columns)), Version: t.Version, Alone: true})
	return err
}

// editDelta rewrites only the files that hold a touched row.
func (t *Table) editDelta(ctx context.Context, at place, layout Layout, edit Edit) (err error) {
	if t.snapshot, err = t.base(ctx, at); err != nil {
		return err
	}
	change := delta.Change{Operation: edit.Operation, Query: edit.Insert, ReadsTable: edit.ReadsTable || edit.Touches != ""}
	if len(edit.Columns) > len(t.Columns) {
		change.Columns = edit.Columns
	}
	if edit.Touches != "" {
		if change.Remove, err = t.touchedFiles(ctx, edit); err != nil {
			return err
		}
	}
	if edit.Touches == "true" && edit.Rewrite == nil {
		_, err = t.access.commit(ctx, t.Name, at, layout, t.snapshot, change)
		return err
	}
	if len(change.Remove) > 0 || edit.Rewrite != nil {
		scan, err := t.snapshot.Scan(ctx, change.Remove, delta.ScanOptions{})
		if err != nil {
			return err
		}
		defer scan.Close()
		change.Query = edit.Result(Reshape(scan.SQL, t.Columns, edit.Columns))
	}
	_, err = t.access.commit(ctx, t.Name, at, layout, t.snapshot, change)
	return err
}

func (t *Table) touchedFiles(ctx context.Context, edit Edit) (_ []*delta.File, err error) {
	if edit.Touches == "true" {
		return t.snapshot.Files, nil
	}
	var bounds string
	if edit.Bounds != nil && t.Prunes() {
		if bounds, err = edit.Bounds(); err != nil {
			return nil, err
		}
	}
	files, err := t.candidates(ctx, bounds)
	if len(files) == 0 || err != nil {
		return nil, err
	}
	scan, err := t.snapshot.Scan(ctx, files, delta.ScanOptions{FileColumn: fileColumn})
	if err != nil {
		return nil, err
	}
	defer scan.Close()
	index := []Column{{Name: fileColumn, Type: "BIGINT"}}
	numbered := Reshape(scan.SQL, slices.Concat(t.Columns, index), slices.Concat(edit.Columns, index))
	rows, err := t.access.Conn.Fetch(ctx, "select distinct "+fileColumn+" from "+enclosed(numbered)+" as "+cmp.Or(edit.Alias, Dest)+" where "+edit.Touches+"\norder by 1")
	touched := make([]*delta.File, len(rows))
	for i, row := range rows {
		touched[i] = files[*row.Integer(0)]
	}
	return touched, err
}
