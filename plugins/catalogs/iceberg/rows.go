package iceberg

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

// batches yields batches that the receiver may keep. None is ever released here:
// their memory is Go's, and goes to the collector.
type batches = iter.Seq2[arrow.RecordBatch, error]

// spool holds a change's rows in a temporary file, since a lost race needs them again.
type spool struct {
	file    *os.File
	size    int64
	schema  *arrow.Schema
	columns []iceberg.NestedField
}

// newSpool takes in an Arrow stream. That of nil has no columns and no rows.
func newSpool(stream io.Reader) (s *spool, err error) {
	s = &spool{}
	if stream == nil {
		return s, nil
	}
	if s.file, err = os.CreateTemp("", "tenon-iceberg-"); err != nil {
		return nil, err
	}
	// Where an open file can be removed, a kill leaves none behind.
	_ = os.Remove(s.file.Name())
	if s.size, err = io.Copy(s.file, stream); err == nil {
		var reader *ipc.Reader
		if reader, err = s.reader(); err == nil {
			s.schema = reader.Schema()
			s.columns, err = columnsOf(s.schema)
		}
	}
	if err != nil {
		s.close()
	}
	return s, err
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

func (s *spool) reader() (*ipc.Reader, error) {
	return ipc.NewReader(bufio.NewReader(io.NewSectionReader(s.file, 0, s.size)))
}

// as yields the rows with all of a schema's columns, in its order and types.
func (s *spool) as(ctx context.Context, schema *iceberg.Schema) batches {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if s.file == nil {
			return
		}
		given, err := table.ArrowSchemaToIceberg(withoutMetadata(s.schema), true, schema.NameMapping())
		reader, readErr := s.reader()
		if err = errors.Join(err, readErr); err != nil {
			yield(nil, err)
			return
		}
		for reader.Next() {
			batch, err := table.ToRequestedSchema(ctx, schema, given, reader.RecordBatch(), table.SchemaOptions{DowncastTimestamp: true})
			if err != nil {
				err = fmt.Errorf("the rows do not fit the table's columns: %w", err)
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
		if err := reader.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// withoutMetadata drops the field ids of whatever table the rows were read from.
func withoutMetadata(schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	for i := range fields {
		fields[i].Metadata = arrow.Metadata{}
	}
	return arrow.NewSchema(fields, nil)
}

// write adds data files to the draft.
func (d *draft) write(ctx context.Context, rows batches) error {
	schema, err := table.SchemaToArrowSchema(d.table.Schema(), nil, false, false)
	if err != nil {
		return err
	}
	filled := func(yield func(arrow.RecordBatch, error) bool) {
		for batch, err := range rows {
			if err == nil {
				if err = checkRequired(d.table.Schema(), batch); batch.NumRows() == 0 {
					continue
				}
				// The library releases what it is given.
				batch.Retain()
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
	for file, err := range table.WriteRecords(ctx, d.table, schema, filled) {
		if err != nil {
			return err
		}
		d.added = append(d.added, file)
	}
	return nil
}

func checkRequired(schema *iceberg.Schema, batch arrow.RecordBatch) error {
	for i, values := range batch.Columns() {
		if values.NullN() > 0 && schema.Field(i).Required {
			return fmt.Errorf("the column %q is required, and a row has null in it", batch.ColumnName(i))
		}
	}
	return nil
}

// take gives some of an array's values, of whatever type, in the order of rows.
func take(values arrow.Array, rows []int) (arrow.Array, error) {
	runs := []arrow.Array{array.NewSlice(values, 0, 0)}
	for start, end := 0, 1; start < len(rows); start, end = end, end+1 {
		for end < len(rows) && rows[end] == rows[end-1]+1 {
			end++
		}
		runs = append(runs, array.NewSlice(values, int64(rows[start]), int64(rows[end-1]+1)))
	}
	return array.Concatenate(runs, memory.DefaultAllocator)
}

func takeRows(batch arrow.RecordBatch, rows []int) (_ arrow.RecordBatch, err error) {
	if len(rows) == int(batch.NumRows()) {
		return batch, nil
	}
	columns := make([]arrow.Array, batch.NumCols())
	for i := range columns {
		if columns[i], err = take(batch.Column(i), rows); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(batch.Schema(), columns, int64(len(rows))), nil
}

// pick gives a batch's columns by name. It has them all.
func pick(batch arrow.RecordBatch, names []string) []arrow.Array {
	columns := make([]arrow.Array, len(names))
	for i, name := range names {
		columns[i] = batch.Column(batch.Schema().FieldIndices(name)[0])
	}
	return columns
}

// integerAt gives a value that is stored as an integer: a number, days or microseconds.
func integerAt(values arrow.Array, row int) (int64, bool) {
	switch values := values.(type) {
	case *array.Int64:
		return values.Value(row), true
	case *array.Int32:
		return int64(values.Value(row)), true
	case *array.Date32:
		return int64(values.Value(row)), true
	case *array.Timestamp:
		return int64(values.Value(row)), values.DataType().(*arrow.TimestampType).Unit == arrow.Microsecond
	}
	return 0, false
}

// appendKey adds bytes that are equal for rows whose values are, nulls included.
func appendKey(key []byte, columns []arrow.Array, row int) []byte {
	for _, values := range columns {
		if values.IsNull(row) {
			key = append(key, 0)
		} else if number, ok := integerAt(values, row); ok {
			key = binary.AppendVarint(append(key, 1), number)
		} else {
			text := values.ValueStr(row)
			if text == "-0" && arrow.IsFloating(values.DataType().ID()) {
				text = "0"
			}
			key = append(binary.AppendUvarint(append(key, 1), uint64(len(text))), text...)
		}
	}
	return key
}
