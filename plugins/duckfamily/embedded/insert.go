package embedded

import (
	"context"
	"runtime"
	"unicode/utf8"
	"unsafe"

	duck "github.com/duckdb/duckdb-go/v2/mapping"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

// Appended is the name under which Insert's statement reads the rows.
const Appended = "appended_data"

// Insert runs a statement that reads the rows, which have passed sdk.CheckRows,
// from the table Appended. They go in as whole vectors, each in its own kind's
// type, so that the statement's casts apply to them as to any query.
func (c *Conn) Insert(ctx context.Context, sql string, rows *pb.Rows) error {
	// Long strings stay where they are, and DuckDB copies them from there.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	types := make([]duck.LogicalType, len(rows.GetVectors()))
	for i, vector := range rows.GetVectors() {
		id := appendedType(vector.GetKind())
		if id == duck.TypeVarchar && !holdsUTF8(vector) {
			return &Error{Type: "Invalid Input", Message: "the rows hold text that is not UTF-8"}
		}
		types[i] = duck.CreateLogicalType(id)
		defer duck.DestroyLogicalType(&types[i])
		if len(vector.GetData()) > 0 {
			pinner.Pin(&vector.Data[0])
		}
	}
	var appender duck.Appender
	defer duck.AppenderDestroy(&appender)
	if duck.AppenderCreateQuery(c.handle, sql, types, Appended, nil, &appender) == duck.StateError {
		return appenderError(appender)
	}
	// Destroying an appender would otherwise try again with the rows that failed.
	defer duck.AppenderClear(appender)
	chunk := duck.CreateDataChunk(types)
	defer duck.DestroyDataChunk(&chunk)

	return c.interruptibly(ctx, func() error {
		total, chunkRows := int(rows.GetCount()), int(duck.VectorSize())
		for first := 0; first < total; first += chunkRows {
			count := min(chunkRows, total-first)
			duck.DataChunkReset(chunk)
			for i, vector := range rows.GetVectors() {
				fill(duck.DataChunkGetVector(chunk, duck.IdxT(i)), vector, first, count)
			}
			duck.DataChunkSetSize(chunk, duck.IdxT(count))
			if duck.AppendDataChunk(appender, chunk) == duck.StateError {
				return appenderError(appender)
			}
		}
		if duck.AppenderFlush(appender) == duck.StateError {
			return appenderError(appender)
		}
		return nil
	})
}

func appenderError(appender duck.Appender) error {
	data := duck.AppenderErrorData(appender)
	defer duck.DestroyErrorData(&data)
	return parseError(duck.ErrorDataMessage(data))
}

func appendedType(kind pb.VectorKind) duck.Type {
	switch kind {
	case pb.VectorKind_VECTOR_KIND_BOOLEAN:
		return duck.TypeBoolean
	case pb.VectorKind_VECTOR_KIND_INTEGER:
		return duck.TypeBigInt
	case pb.VectorKind_VECTOR_KIND_REAL:
		return duck.TypeDouble
	case pb.VectorKind_VECTOR_KIND_DATE:
		return duck.TypeDate
	case pb.VectorKind_VECTOR_KIND_TIMESTAMP:
		return duck.TypeTimestamp
	case pb.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED:
		return duck.TypeTimestampTZ
	case pb.VectorKind_VECTOR_KIND_TIME:
		return duck.TypeTime
	case pb.VectorKind_VECTOR_KIND_DURATION:
		return duck.TypeInterval
	case pb.VectorKind_VECTOR_KIND_BYTES:
		return duck.TypeBlob
	}
	return duck.TypeVarchar
}

// holdsUTF8 makes the check that DuckDB leaves out for strings written in place.
func holdsUTF8(vector *pb.Vector) bool {
	data := vector.GetData()
	for _, end := range vector.GetEnds() {
		if int(end) < len(data) && !utf8.RuneStart(data[end]) {
			return false
		}
	}
	return utf8.Valid(data)
}

// fill copies count rows of a vector, from first on. first is a multiple of 8.
func fill(into duck.Vector, from *pb.Vector, first, count int) {
	data := duck.VectorGetData(into)
	switch appendedType(from.GetKind()) {
	case duck.TypeBoolean:
		for i, n := range from.Integers[first : first+count] {
			*cell[bool](data, i) = n != 0
		}
	case duck.TypeDate:
		for i, n := range from.Integers[first : first+count] {
			*cell[int32](data, i) = int32(n)
		}
	case duck.TypeInterval:
		for i, n := range from.Integers[first : first+count] {
			*cell[spanCell](data, i) = spanCell{days: int32(n / microsPerDay), micros: n % microsPerDay}
		}
	case duck.TypeDouble:
		copy(unsafe.Slice((*float64)(data), count), from.Reals[first:])
	case duck.TypeVarchar, duck.TypeBlob:
		for i := range count {
			text, target := sdk.Data(from, first+i), cell[stringCell](data, i)
			*target = stringCell{length: uint32(len(text))}
			if copy(target.inlined()[:], text); len(text) > inlineBytes {
				target.address = uintptr(unsafe.Pointer(&text[0]))
			}
		}
	default:
		copy(unsafe.Slice((*int64)(data), count), from.Integers[first:])
	}
	if nulls := from.GetNulls(); first/8 < len(nulls) {
		duck.VectorEnsureValidityWritable(into)
		// DuckDB's mask is words of 64 bits, which on its little-endian machines are these bytes.
		validity := unsafe.Slice((*byte)(duck.VectorGetValidity(into)), (count+7)/8)
		for i, bits := range nulls[first/8 : min(len(nulls), first/8+len(validity))] {
			validity[i] = ^bits
		}
	}
}
