package iceberg

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"tenon/sdk"
	"tenon/sdk/catalog"
)

const microsecondsInDay = 24 * 60 * 60 * 1e6

// selection picks stored rows by the values of some columns.
type selection struct {
	columns []string
	// bounds holds for every row that is picked, and keeps other files from being read.
	bounds iceberg.BooleanExpression
	picks  func(columns []arrow.Array, row int) bool
}

func selectionOf(ctx context.Context, schema *iceberg.Schema, keys *spool, window *catalog.Window) (selection, error) {
	if window != nil {
		return byWindow(schema, window)
	}
	names := namesOf(keys.columns)
	fields, err := columns(schema, names)
	if err != nil {
		return selection{}, err
	}
	index := newKeyIndex(names)
	for batch, err := range keys.as(ctx, iceberg.NewSchema(0, fields...)) {
		if err != nil {
			return selection{}, err
		}
		index.add(batch)
	}
	return index.selection(), nil
}

func byWindow(schema *iceberg.Schema, window *catalog.Window) (selection, error) {
	field, err := column(schema, window.Column)
	if err != nil {
		return selection{}, err
	}
	start, end := window.Start.UnixMicro(), window.End.UnixMicro()
	switch field.Type.(type) {
	case iceberg.TimestampType, iceberg.TimestampTzType:
	case iceberg.DateType:
		start, end = firstDayFrom(start), firstDayFrom(end)
	default:
		return selection{}, sdk.ConfigErrorf("event_time", "the column %q is of type %s, and not a date or a timestamp", field.Name, field.Type)
	}
	name := iceberg.Reference(field.Name)
	return selection{
		columns: []string{field.Name},
		bounds:  iceberg.NewAnd(iceberg.GreaterThanEqual(name, start), iceberg.LessThan(name, end)),
		picks: func(columns []arrow.Array, row int) bool {
			at, _ := integerAt(columns[0], row)
			return columns[0].IsValid(row) && start <= at && at < end
		},
	}, nil
}

// firstDayFrom gives the first day whose midnight is not before an instant.
func firstDayFrom(microseconds int64) int64 {
	day := microseconds / microsecondsInDay
	if day*microsecondsInDay < microseconds {
		day++
	}
	return day
}

// keyIndex finds new rows by their key.
type keyIndex struct {
	columns []string
	rows    map[string]*keyedRow
	ranges  []keyRange
	count   int
	scratch []byte
}

// keyedRow is the first of the new rows that have one key.
type keyedRow struct {
	// place counts through all batches.
	place             int
	repeated, matched bool
}

// keyRange is the span of one key column's values.
type keyRange struct {
	low, high         int64
	lowText, highText string
	hasNumber         bool
	hasText           bool
	hasNull, hasOther bool
}

func newKeyIndex(columns []string) *keyIndex {
	ranges := slices.Repeat([]keyRange{{low: math.MaxInt64, high: math.MinInt64}}, len(columns))
	return &keyIndex{columns: columns, rows: map[string]*keyedRow{}, ranges: ranges}
}

func (x *keyIndex) find(columns []arrow.Array, row int) *keyedRow {
	x.scratch = appendKey(x.scratch[:0], columns, row)
	return x.rows[string(x.scratch)]
}

func (x *keyIndex) add(batch arrow.RecordBatch) {
	columns := pick(batch, x.columns)
	for row := range int(batch.NumRows()) {
		if first := x.find(columns, row); first != nil {
			first.repeated = true
		} else {
			x.rows[string(x.scratch)] = &keyedRow{place: x.count}
		}
		x.count++
		for i, values := range columns {
			x.ranges[i].widen(values, row)
		}
	}
}

func (r *keyRange) widen(values arrow.Array, row int) {
	texts, isText := values.(*array.String)
	switch number, isNumber := integerAt(values, row); {
	case values.IsNull(row):
		r.hasNull = true
	case isNumber:
		r.low, r.high, r.hasNumber = min(r.low, number), max(r.high, number), true
	case isText && r.hasText:
		r.lowText, r.highText = min(r.lowText, texts.Value(row)), max(r.highText, texts.Value(row))
	case isText:
		r.lowText, r.highText, r.hasText = texts.Value(row), texts.Value(row), true
	default:
		r.hasOther = true
	}
}

func (r *keyRange) bounds(name iceberg.Reference) iceberg.BooleanExpression {
	var bounds iceberg.BooleanExpression = iceberg.AlwaysFalse{}
	switch {
	case r.hasOther:
		return iceberg.AlwaysTrue{}
	case r.hasNumber:
		bounds = iceberg.NewAnd(iceberg.GreaterThanEqual(name, r.low), iceberg.LessThanEqual(name, r.high))
	case r.hasText:
		bounds = iceberg.NewAnd(iceberg.GreaterThanEqual(name, r.lowText), iceberg.LessThanEqual(name, r.highText))
	}
	if r.hasNull {
		return iceberg.NewOr(bounds, iceberg.IsNull(name))
	}
	return bounds
}

func (x *keyIndex) selection() selection {
	var bounds iceberg.BooleanExpression = iceberg.AlwaysTrue{}
	for i, name := range x.columns {
		bounds = iceberg.NewAnd(bounds, x.ranges[i].bounds(iceberg.Reference(name)))
	}
	return selection{columns: x.columns, bounds: bounds, picks: func(columns []arrow.Array, row int) bool { return x.find(columns, row) != nil }}
}

// split sorts a batch's rows into those that are picked and the others.
func (s selection) split(batch arrow.RecordBatch) (picked, others []int) {
	columns := pick(batch, s.columns)
	for row := range int(batch.NumRows()) {
		if s.picks(columns, row) {
			picked = append(picked, row)
		} else {
			others = append(others, row)
		}
	}
	return picked, others
}

// removeTouched removes the files that hold a picked row, and gives the tasks that read them.
func (d *draft) removeTouched(ctx context.Context, s selection) ([]table.FileScanTask, error) {
	files, err := planFiles(ctx, d.table, s.bounds)
	if err != nil {
		return nil, err
	}
	var touched []table.FileScanTask
	for _, file := range files {
		for batch, err := range readFiles(ctx, d.table, s.columns, file) {
			if err != nil {
				return nil, err
			}
			if picked, _ := s.split(batch); len(picked) > 0 {
				d.removed, touched = append(d.removed, file[0].File), append(touched, file...)
				break
			}
		}
	}
	return touched, nil
}

// rewrite yields the stored rows that are not picked and, if update is set, what it makes of the others.
func (s selection) rewrite(stored batches, update func(arrow.RecordBatch) (arrow.RecordBatch, error)) batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range stored {
			if err != nil {
				yield(nil, err)
				return
			}
			picked, others := s.split(batch)
			if !yield(takeRows(batch, others)) {
				return
			}
			if update == nil || len(picked) == 0 {
				continue
			}
			if batch, err = takeRows(batch, picked); err == nil {
				batch, err = update(batch)
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

func chain(first, second batches) batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, part := range []batches{first, second} {
			for batch, err := range part {
				if !yield(batch, err) {
					return
				}
			}
		}
	}
}
