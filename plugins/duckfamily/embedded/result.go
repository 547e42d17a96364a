package embedded

import (
	"fmt"
	"iter"
	"math"
	"slices"

	duck "github.com/duckdb/duckdb-go/v2/mapping"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// Result is a finished statement's answer. Its rows can be read once.
type Result struct{ handle duck.Result }

func (r *Result) check(state duck.State) error {
	if state == duck.StateError {
		return parseError(duck.ResultError(&r.handle))
	}
	return nil
}

// Close frees the rows.
func (r *Result) Close() { duck.DestroyResult(&r.handle) }

// Changed gives the number of rows that the statement wrote, if it writes rows.
func (r *Result) Changed() (count int64, known bool) {
	if duck.ResultReturnType(r.handle) == duck.ResultTypeChangedRows {
		return int64(duck.RowsChanged(&r.handle)), true
	}
	return 0, false
}

// IsQuery tells whether the statement only read.
func (r *Result) IsQuery() bool {
	return duck.ResultStatementType(r.handle) == duck.StatementTypeSelect
}

// Columns names the result's columns and their types.
func (r *Result) Columns() []*pb.Column {
	columns := make([]*pb.Column, duck.ColumnCount(&r.handle))
	for i := range columns {
		logical := duck.ColumnLogicalType(&r.handle, duck.IdxT(i))
		name := typeName(logical)
		duck.DestroyLogicalType(&logical)
		columns[i] = &pb.Column{Name: duck.ColumnName(&r.handle, duck.IdxT(i)), Type: name, Dtype: name}
	}
	return columns
}

// Deliver gives a statement its row count and, if it wants them, its columns and rows.
func (r *Result) Deliver(statement *sqladapter.Statement) error {
	if count, known := r.Changed(); known {
		statement.Outcome.RowsAffected = &count
	}
	if statement.Emit == nil {
		return nil
	}
	statement.Outcome.Columns = r.Columns()
	last, err := r.Rows(statement.Limit, statement.Emit)
	if err != nil {
		return err
	}
	return statement.Emit(last)
}

// Rows hands each full batch to send and returns the last. A limit of zero means all rows.
func (r *Result) Rows(limit int64, send func(*pb.Rows) error) (*pb.Rows, error) {
	if limit <= 0 {
		limit = math.MaxInt64
	}
	kinds, err := r.kinds()
	if err != nil {
		return nil, err
	}
	batch := sdk.NewRowsBuilder(kinds...)
	writers := make([]cellWriter, len(kinds))
	for chunk := range r.chunks() {
		for i, kind := range kinds {
			writers[i] = newCellWriter(duck.DataChunkGetVector(chunk, duck.IdxT(i)), kind, batch, i)
		}
		count := min(int64(duck.DataChunkGetSize(chunk)), limit)
		for row := range int(count) {
			for _, write := range writers {
				write(row)
			}
			if batch.EndRow() {
				if err := send(batch.Take()); err != nil {
					return nil, err
				}
			}
		}
		if limit -= count; limit == 0 {
			break
		}
	}
	return batch.Take(), nil
}

// chunks can be walked more than once, since the whole result is in memory.
func (r *Result) chunks() iter.Seq[duck.DataChunk] {
	return func(yield func(duck.DataChunk) bool) {
		for i := range duck.ResultChunkCount(r.handle) { //nolint:staticcheck // Its successor reads a result only once.
			chunk := duck.ResultGetChunk(r.handle, i)
			more := yield(chunk)
			duck.DestroyDataChunk(&chunk)
			if !more {
				return
			}
		}
	}
}

func (r *Result) kinds() ([]pb.VectorKind, error) {
	kinds := make([]pb.VectorKind, duck.ColumnCount(&r.handle))
	for i := range kinds {
		logical := duck.ColumnLogicalType(&r.handle, duck.IdxT(i))
		id, readable := duck.GetTypeId(logical), isReadable(logical)
		kinds[i] = kindOf(logical)
		duck.DestroyLogicalType(&logical)
		if !readable {
			return nil, &Error{Type: "Not implemented", Message: fmt.Sprintf(
				"the column %q holds VARIANT values, which cannot be fetched; cast it to JSON or VARCHAR", duck.ColumnName(&r.handle, duck.IdxT(i)))}
		}
		// The sum of integers is a HUGEINT, and Jinja expects an integer of it.
		if slices.Contains([]duck.Type{duck.TypeHugeInt, duck.TypeUHugeInt, duck.TypeUBigInt, duck.TypeBigNum}, id) && r.fitsInt64(i) {
			kinds[i] = pb.VectorKind_VECTOR_KIND_INTEGER
		}
	}
	return kinds, nil
}

func (r *Result) fitsInt64(column int) bool {
	for chunk := range r.chunks() {
		values := newVector(duck.DataChunkGetVector(chunk, duck.IdxT(column)))
		for row := range int(duck.DataChunkGetSize(chunk)) {
			if !values.isNull(row) && !values.big(row).IsInt64() {
				return false
			}
		}
	}
	return true
}

// cellWriter copies one row of a vector into its column of a batch.
type cellWriter func(row int)

func newCellWriter(handle duck.Vector, kind pb.VectorKind, batch *sdk.RowsBuilder, column int) cellWriter {
	values := newVector(handle)
	var text []byte
	return func(row int) {
		switch {
		case values.isNull(row):
			batch.Null(column)
		case kind == pb.VectorKind_VECTOR_KIND_REAL:
			batch.Real(column, values.real(row))
		case values.isBytes():
			batch.Bytes(column, values.bytes(row))
		case kind == pb.VectorKind_VECTOR_KIND_JSON:
			text = values.appendJSON(text[:0], row)
			batch.Bytes(column, text)
		case kind == pb.VectorKind_VECTOR_KIND_TEXT || kind == pb.VectorKind_VECTOR_KIND_DECIMAL:
			batch.Text(column, values.text(row))
		default:
			batch.Integer(column, values.integer(row))
		}
	}
}
