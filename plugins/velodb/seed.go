package velodb

import (
	"bytes"
	"fmt"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// load counts the values sent for each column of a seed, since Doris makes one that it cannot convert null.
type load struct {
	columns []column
	filled  []int64
}

func (w *work) loadRows(operation *adapterv1.Operation) {
	rows, definitions := operation.GetLoadRows().GetRows(), operation.GetLoadRows().GetColumns()
	table := operation.GetLoadRows().GetRelation()
	sent := w.conn.loads[w.Name(table)]
	w.check(sdk.CheckRows(rows, len(definitions)))
	for i, definition := range definitions {
		definition.Name, definition.Quote = w.StoredName(w.ColumnName(definition)), true
		if sent != nil && w.err == nil {
			w.check(sent.count(definition.GetName(), rows.GetVectors()[i], int(rows.GetCount())))
		}
	}
	w.run(func(p *sqladapter.Plan) { p.Standard(operation) })
	if sent != nil {
		w.discardOnFailure(table)
	}
}

// count also refuses what Doris would cut short.
func (l *load) count(name string, vector *adapterv1.Vector, rows int) error {
	at := indexOf(l.columns, name)
	if at < 0 {
		return nil
	}
	typ := l.columns[at].typ
	if vector.GetKind() == adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED && !typ.is("timestamptz") {
		// With an offset, what is stored would depend on the session's zone.
		vector.Kind = adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP
	}
	limit, whole := typ.limit(), typ.rank() > 0 && vector.GetKind() != adapterv1.VectorKind_VECTOR_KIND_INTEGER
	var cell []byte
	for row := range rows {
		if sdk.IsNull(vector, row) {
			continue
		}
		if l.filled[at]++; limit == 0 && !whole {
			continue
		}
		cell = sdk.AppendCell(cell[:0], vector, row)
		if _, fraction, _ := bytes.Cut(cell, []byte(".")); whole && len(bytes.Trim(fraction, "0 ")) > 0 {
			return sdk.ConfigErrorf("column_types", "the column %s is %s, but holds %s", name, typ, cell).WithHint("mend the file, or change `column_types`")
		}
		if !whole && int64(len(cell)) > limit {
			return sdk.ConfigErrorf("column_types", "the column %s is %s, but holds a value of %d bytes", name, typ, len(cell)).
				WithHint("Doris counts bytes, not characters; widen the type in `column_types`")
		}
	}
	return nil
}

// checkLoaded fails unless each value that was loaded into the table is still one.
func (w *work) checkLoaded(table *adapterv1.Relation) {
	sent := w.conn.loads[w.Name(table)]
	if delete(w.conn.loads, w.Name(table)); sent == nil {
		return
	}
	counts := sdk.Mapped(sent.columns, func(c column) string { return "count(" + w.Quote(c.name) + ")" })
	for _, row := range w.query("select " + commas(counts) + " from " + w.Name(table)) {
		for i, c := range sent.columns {
			if kept := *row.Integer(i); kept < sent.filled[i] {
				w.refuse("%s of the column %s did not load as %s", plural(sent.filled[i]-kept, "value"), c.name, c.typ).Hint = "mend the file, or change `column_types`"
			}
		}
	}
	w.discardOnFailure(table)
}

func plural(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
