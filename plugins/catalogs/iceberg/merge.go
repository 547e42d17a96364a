package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"tenon/sdk"
	"tenon/sdk/catalog"
)

// Merge implements catalog.Merger. The new rows are held in memory; the stored
// ones stream through, and only from the files that hold one of their keys.
func (c *Catalog) Merge(ctx context.Context, write catalog.Write, key, keep []string) error {
	return c.alter(ctx, write, func(d *draft, rows *spool) error {
		given := namesOf(rows.columns)
		if len(key) == 0 || slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(given, name) }) {
			return sdk.ConfigErrorf("unique_key", "the unique_key %q is not among the columns %q", key, given)
		}
		incoming, err := concatenate(rows.as(ctx, d.table.Schema()))
		if incoming == nil {
			return err
		}
		m := &merge{incoming: incoming, index: newKeyIndex(key), updated: slices.DeleteFunc(given, func(name string) bool { return slices.Contains(keep, name) })}
		m.index.add(incoming)
		matching := m.index.selection()
		touched, err := d.removeTouched(ctx, matching)
		if err != nil {
			return err
		}
		return d.write(ctx, chain(matching.rewrite(readFiles(ctx, d.table, nil, touched), m.update), m.unmatched))
	})
}

type merge struct {
	// incoming has the table's columns.
	incoming arrow.RecordBatch
	index    *keyIndex
	updated  []string
}

// update gives stored rows, each of which has a new row, with that row's values.
func (m *merge) update(stored arrow.RecordBatch) (_ arrow.RecordBatch, err error) {
	keys, places := pick(stored, m.index.columns), make([]int, stored.NumRows())
	for row := range places {
		found := m.index.find(keys, row)
		if found.repeated {
			var parts []string
			for _, values := range keys {
				parts = append(parts, values.ValueStr(row))
			}
			return nil, fmt.Errorf("more than one new row has the key (%s) = (%s), so the merge cannot tell which to keep",
				strings.Join(m.index.columns, ", "), strings.Join(parts, ", "))
		}
		found.matched, places[row] = true, found.place
	}
	columns := slices.Clone(stored.Columns())
	for i := range columns {
		if slices.Contains(m.updated, stored.ColumnName(i)) {
			if columns[i], err = take(m.incoming.Column(i), places); err != nil {
				return nil, err
			}
		}
	}
	return array.NewRecordBatch(stored.Schema(), columns, stored.NumRows()), nil
}

// unmatched yields the new rows that updated nothing. It must follow all updates.
func (m *merge) unmatched(yield func(arrow.RecordBatch, error) bool) {
	keys := pick(m.incoming, m.index.columns)
	var rows []int
	for row := range int(m.incoming.NumRows()) {
		if !m.index.find(keys, row).matched {
			rows = append(rows, row)
		}
	}
	yield(takeRows(m.incoming, rows))
}

// concatenate gives nil if there are no batches.
func concatenate(rows batches) (_ arrow.RecordBatch, err error) {
	var all []arrow.RecordBatch
	for batch, err := range rows {
		if err != nil {
			return nil, err
		}
		all = append(all, batch)
	}
	if len(all) == 0 {
		return nil, nil
	}
	columns, parts := make([]arrow.Array, all[0].NumCols()), make([]arrow.Array, len(all))
	for i := range columns {
		for j, batch := range all {
			parts[j] = batch.Column(i)
		}
		if columns[i], err = array.Concatenate(parts, memory.DefaultAllocator); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(all[0].Schema(), columns, int64(columns[0].Len())), nil
}
