package sdk

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"tenon/sdk/adapterv1"
)

// BatchBytes is the size at which a batch of rows should be sent.
const BatchBytes = 1 << 20

const secondsPerDay = 24 * 60 * 60

// RowsBuilder gathers rows into batches. Set every column of a row once, with
// Null or the method that suits its kind, then call EndRow.
type RowsBuilder struct {
	kinds []adapterv1.VectorKind
	rows  *adapterv1.Rows
	bytes int
}

// NewRowsBuilder starts a batch with one column of each kind.
func NewRowsBuilder(kinds ...adapterv1.VectorKind) *RowsBuilder {
	b := &RowsBuilder{kinds: kinds}
	b.Take()
	return b
}

// Null sets a column of any kind to null.
func (b *RowsBuilder) Null(column int) {
	vector, row := b.rows.Vectors[column], int(b.rows.Count)
	for len(vector.Nulls) <= row/8 {
		vector.Nulls = append(vector.Nulls, 0)
	}
	vector.Nulls[row/8] |= 1 << (row % 8)
	switch {
	case holdsData(vector.Kind):
		b.Bytes(column, nil)
	case vector.Kind == adapterv1.VectorKind_VECTOR_KIND_REAL:
		b.Real(column, 0)
	default:
		b.Integer(column, 0)
	}
}

// Text sets a text, decimal, JSON or bytes column.
func (b *RowsBuilder) Text(column int, text string) { b.Bytes(column, []byte(text)) }

// Bytes is Text for a slice, which it copies.
func (b *RowsBuilder) Bytes(column int, data []byte) {
	vector := b.rows.Vectors[column]
	vector.Data = append(vector.Data, data...)
	vector.Ends = append(vector.Ends, uint32(len(vector.Data)))
	b.bytes += len(data) + 4
}

// Integer sets an integer column, or any other that is stored as integers.
func (b *RowsBuilder) Integer(column int, n int64) {
	vector := b.rows.Vectors[column]
	vector.Integers = append(vector.Integers, n)
	b.bytes += 8
}

// Real sets a real column.
func (b *RowsBuilder) Real(column int, x float64) {
	vector := b.rows.Vectors[column]
	vector.Reals = append(vector.Reals, x)
	b.bytes += 8
}

// Boolean sets a boolean column.
func (b *RowsBuilder) Boolean(column int, truth bool) {
	var n int64
	if truth {
		n = 1
	}
	b.Integer(column, n)
}

// Time sets a date, time or timestamp column. Only a zoned timestamp heeds t's
// zone; the others take its clock as it reads.
func (b *RowsBuilder) Time(column int, t time.Time) {
	b.Integer(column, TimeInteger(b.kinds[column], t))
}

// TimeInteger gives what a date, time or timestamp vector stores for t.
func TimeInteger(kind adapterv1.VectorKind, t time.Time) int64 {
	_, offset := t.Zone()
	clock := t.Unix() + int64(offset)
	sinceMidnight := (clock%secondsPerDay + secondsPerDay) % secondsPerDay
	micros := int64(t.Nanosecond() / 1000)
	switch kind {
	case adapterv1.VectorKind_VECTOR_KIND_DATE:
		return (clock - sinceMidnight) / secondsPerDay
	case adapterv1.VectorKind_VECTOR_KIND_TIME:
		return sinceMidnight*1e6 + micros
	case adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP:
		return clock*1e6 + micros
	}
	return t.UnixMicro()
}

// EndRow finishes a row and reports whether the batch is big enough to Take.
func (b *RowsBuilder) EndRow() (full bool) {
	b.rows.Count++
	return b.bytes >= BatchBytes
}

// Len is the number of finished rows in the batch.
func (b *RowsBuilder) Len() int { return int(b.rows.Count) }

// Take gives the batch and starts another.
func (b *RowsBuilder) Take() *adapterv1.Rows {
	taken := b.rows
	b.rows, b.bytes = &adapterv1.Rows{Vectors: make([]*adapterv1.Vector, len(b.kinds))}, 0
	for i, kind := range b.kinds {
		b.rows.Vectors[i] = &adapterv1.Vector{Kind: kind}
	}
	return taken
}

func holdsData(kind adapterv1.VectorKind) bool {
	switch kind {
	case adapterv1.VectorKind_VECTOR_KIND_TEXT, adapterv1.VectorKind_VECTOR_KIND_DECIMAL,
		adapterv1.VectorKind_VECTOR_KIND_BYTES, adapterv1.VectorKind_VECTOR_KIND_JSON:
		return true
	}
	return false
}

// CheckRows makes sure that a received batch has that many columns, each with an
// entry for every row, so that reading it cannot go out of bounds.
func CheckRows(rows *adapterv1.Rows, columns int) error {
	if rows.GetCount() == 0 {
		return nil
	}
	if len(rows.GetVectors()) != columns {
		return ConfigErrorf("", "the rows have %d columns where %d are named", len(rows.GetVectors()), columns)
	}
	for i, vector := range rows.GetVectors() {
		entries := len(vector.GetIntegers())
		if vector.GetKind() == adapterv1.VectorKind_VECTOR_KIND_REAL {
			entries = len(vector.GetReals())
		} else if holdsData(vector.GetKind()) {
			entries = len(vector.GetEnds())
		}
		sound, start := int64(entries) == rows.GetCount(), uint32(0)
		for _, end := range vector.GetEnds() {
			sound, start = sound && start <= end && int(end) <= len(vector.GetData()), end
		}
		if !sound {
			return ConfigErrorf("", "column %d does not hold one value for each of the %d rows", i+1, rows.GetCount())
		}
	}
	return nil
}

// IsNull reports whether the vector's row is null.
func IsNull(vector *adapterv1.Vector, row int) bool {
	return row/8 < len(vector.Nulls) && vector.Nulls[row/8]&(1<<(row%8)) != 0
}

// Data gives a row of a text, decimal, JSON or bytes vector, without copying.
func Data(vector *adapterv1.Vector, row int) []byte {
	var start uint32
	if row > 0 {
		start = vector.Ends[row-1]
	}
	return vector.Data[start:vector.Ends[row]]
}

// Cell gives a vector's row as nil, bool, int64, float64, string (for decimals
// and JSON too), []byte, time.Duration or a time.Time in UTC. A time of day
// falls on 1970-01-01.
func Cell(vector *adapterv1.Vector, row int) any {
	if IsNull(vector, row) {
		return nil
	}
	switch vector.Kind {
	case adapterv1.VectorKind_VECTOR_KIND_BOOLEAN:
		return vector.Integers[row] != 0
	case adapterv1.VectorKind_VECTOR_KIND_INTEGER:
		return vector.Integers[row]
	case adapterv1.VectorKind_VECTOR_KIND_REAL:
		return vector.Reals[row]
	case adapterv1.VectorKind_VECTOR_KIND_DURATION:
		return time.Duration(vector.Integers[row]) * time.Microsecond
	case adapterv1.VectorKind_VECTOR_KIND_BYTES:
		return Data(vector, row)
	}
	if holdsData(vector.Kind) {
		return string(Data(vector, row))
	}
	return timeAt(vector, row)
}

func timeAt(vector *adapterv1.Vector, row int) time.Time {
	if vector.Kind == adapterv1.VectorKind_VECTOR_KIND_DATE {
		return time.Unix(vector.Integers[row]*secondsPerDay, 0).UTC()
	}
	return time.UnixMicro(vector.Integers[row]).UTC()
}

// AppendCell appends a row that is not null as SQL spells it inside quotes:
// times in ISO 8601 with a space, and bytes as \x and hexadecimal digits.
func AppendCell(text []byte, vector *adapterv1.Vector, row int) []byte {
	switch vector.Kind {
	case adapterv1.VectorKind_VECTOR_KIND_BOOLEAN:
		return strconv.AppendBool(text, vector.Integers[row] != 0)
	case adapterv1.VectorKind_VECTOR_KIND_INTEGER:
		return strconv.AppendInt(text, vector.Integers[row], 10)
	case adapterv1.VectorKind_VECTOR_KIND_REAL:
		return strconv.AppendFloat(text, vector.Reals[row], 'g', -1, 64)
	case adapterv1.VectorKind_VECTOR_KIND_DURATION:
		return fmt.Appendf(text, "%d microseconds", vector.Integers[row])
	case adapterv1.VectorKind_VECTOR_KIND_BYTES:
		return hex.AppendEncode(append(text, `\x`...), Data(vector, row))
	case adapterv1.VectorKind_VECTOR_KIND_DATE:
		return timeAt(vector, row).AppendFormat(text, time.DateOnly)
	case adapterv1.VectorKind_VECTOR_KIND_TIME:
		return timeAt(vector, row).AppendFormat(text, "15:04:05.999999")
	case adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP:
		return timeAt(vector, row).AppendFormat(text, "2006-01-02 15:04:05.999999")
	case adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED:
		return timeAt(vector, row).AppendFormat(text, "2006-01-02 15:04:05.999999-07:00")
	}
	return append(text, Data(vector, row)...)
}
