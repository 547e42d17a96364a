package embedded

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strings"
	"time"
	"unsafe"

	duck "github.com/duckdb/duckdb-go/v2/mapping"
)

// The layouts below are those that duckdb.h publishes.

// inlineBytes is the longest string that is kept in its cell.
const inlineBytes = 12

// stringCell is a duckdb_string_t. A short string lies over prefix and address.
type stringCell struct {
	length  uint32
	prefix  [4]byte
	address uintptr
}

func (c *stringCell) inlined() *[inlineBytes]byte {
	return (*[inlineBytes]byte)(unsafe.Pointer(&c.prefix))
}

type (
	hugeCell struct{ lower, upper uint64 }
	listCell struct{ offset, length uint64 }
	spanCell struct {
		months, days int32
		micros       int64
	}
)

const (
	microsPerDay = 24 * 60 * 60 * 1_000_000
	// An interval's month has no fixed length; this is DuckDB's own rule for one.
	daysPerMonth = 30
	// Infinite dates and times become the first and last that Jinja can hold:
	// 0001-01-01 and 9999-12-31.
	firstDay, lastDay = -719162, 2932896
)

// vector reads one column of a chunk, for as long as the chunk lives.
type vector struct {
	id duck.Type
	// storage is how a decimal or an enum is held, and otherwise id.
	storage  duck.Type
	data     unsafe.Pointer
	validity unsafe.Pointer
	scale    int
	// length is that of each row of an array.
	length int
	// names are a struct's fields or an enum's labels.
	names    []string
	children []*vector
}

func newVector(handle duck.Vector) *vector {
	logical := duck.VectorGetColumnType(handle)
	defer duck.DestroyLogicalType(&logical)
	id := duck.GetTypeId(logical)
	v := &vector{id: id, storage: id, data: duck.VectorGetData(handle), validity: duck.VectorGetValidity(handle)}
	switch id {
	case duck.TypeDecimal:
		v.storage, v.scale = duck.DecimalInternalType(logical), int(duck.DecimalScale(logical))
	case duck.TypeEnum:
		v.storage, v.names = duck.EnumInternalType(logical), enumLabels(logical)
	case duck.TypeList, duck.TypeMap:
		v.children = []*vector{newVector(duck.ListVectorGetChild(handle))}
	case duck.TypeArray:
		v.children, v.length = []*vector{newVector(duck.ArrayVectorGetChild(handle))}, int(duck.ArrayTypeArraySize(logical))
	case duck.TypeStruct, duck.TypeUnion:
		// A union is a struct whose first field tells which of the others is set.
		for i := range duck.StructTypeChildCount(logical) {
			v.names = append(v.names, duck.StructTypeChildName(logical, i))
			v.children = append(v.children, newVector(duck.StructVectorGetChild(handle, i)))
		}
	}
	return v
}

func cell[T any](data unsafe.Pointer, row int) *T {
	var zero T
	return (*T)(unsafe.Add(data, uintptr(row)*unsafe.Sizeof(zero)))
}

func (v *vector) isNull(row int) bool {
	return v.id == duck.TypeSQLNull || v.validity != nil && *cell[uint64](v.validity, row/64)>>(row%64)&1 == 0
}

func (v *vector) isBytes() bool {
	return v.id == duck.TypeVarchar || v.id == duck.TypeBlob || v.id == duck.TypeGeometry
}

// bytes does not copy.
func (v *vector) bytes(row int) []byte {
	text := cell[stringCell](v.data, row)
	if text.length <= inlineBytes {
		return text.inlined()[:text.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&text.address)), text.length)
}

func (v *vector) real(row int) float64 {
	if v.id == duck.TypeFloat {
		return float64(*cell[float32](v.data, row))
	}
	return *cell[float64](v.data, row)
}

// integer gives a whole number, or the protocol's integer for a date, time or interval.
func (v *vector) integer(row int) int64 {
	switch v.storage {
	case duck.TypeBoolean, duck.TypeUTinyInt:
		return int64(*cell[uint8](v.data, row))
	case duck.TypeTinyInt:
		return int64(*cell[int8](v.data, row))
	case duck.TypeSmallInt:
		return int64(*cell[int16](v.data, row))
	case duck.TypeUSmallInt:
		return int64(*cell[uint16](v.data, row))
	case duck.TypeInteger:
		return int64(*cell[int32](v.data, row))
	case duck.TypeUInteger:
		return int64(*cell[uint32](v.data, row))
	case duck.TypeDate:
		return min(max(int64(*cell[int32](v.data, row)), firstDay), lastDay)
	case duck.TypeTimestamp, duck.TypeTimestampTZ:
		return v.micros(row, 1)
	case duck.TypeTimestampMS:
		return v.micros(row, 1_000)
	case duck.TypeTimestampS:
		return v.micros(row, 1_000_000)
	case duck.TypeTimestampNS, duck.TypeTimeNS:
		return time.Unix(0, *cell[int64](v.data, row)).UnixMicro()
	case duck.TypeInterval:
		span := cell[spanCell](v.data, row)
		return (int64(span.months)*daysPerMonth+int64(span.days))*microsPerDay + span.micros
	case duck.TypeHugeInt, duck.TypeUHugeInt, duck.TypeBigNum:
		return v.big(row).Int64()
	}
	return *cell[int64](v.data, row)
}

func (v *vector) micros(row int, perUnit int64) int64 {
	const first, last = firstDay * microsPerDay, (lastDay+1)*microsPerDay - 1
	return min(max(*cell[int64](v.data, row), first/perUnit), last/perUnit) * perUnit
}

// big gives a whole number of any width, or a decimal's digits.
func (v *vector) big(row int) *big.Int {
	n := new(big.Int)
	switch v.storage {
	case duck.TypeUBigInt:
		return n.SetUint64(*cell[uint64](v.data, row))
	case duck.TypeHugeInt, duck.TypeUHugeInt:
		huge := cell[hugeCell](v.data, row)
		if n.SetUint64(huge.upper); v.storage == duck.TypeHugeInt {
			n.SetInt64(int64(huge.upper))
		}
		return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(huge.lower))
	case duck.TypeBigNum:
		// Three bytes of header, whose top bit is clear when all bytes are inverted for a negative.
		const headerBytes = 3
		stored := v.bytes(row)
		if n.SetBytes(stored[headerBytes:]); stored[0]&0x80 == 0 {
			ones := new(big.Int).Lsh(big.NewInt(1), uint(8*(len(stored)-headerBytes)))
			n.Sub(n, ones.Sub(ones, big.NewInt(1)))
		}
		return n
	}
	return n.SetInt64(v.integer(row))
}

// text spells a value that is not nested.
func (v *vector) text(row int) string {
	switch v.id {
	case duck.TypeVarchar, duck.TypeBlob, duck.TypeGeometry:
		return strings.ToValidUTF8(string(v.bytes(row)), "\uFFFD")
	case duck.TypeEnum:
		return v.names[v.integer(row)]
	case duck.TypeFloat, duck.TypeDouble:
		return fmt.Sprint(v.real(row))
	case duck.TypeBoolean:
		return fmt.Sprint(v.integer(row) != 0)
	case duck.TypeUUID:
		// The top bit is flipped so that UUIDs sort as their text does.
		huge := cell[hugeCell](v.data, row)
		id := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, huge.upper^1<<63), huge.lower)
		return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	case duck.TypeBit:
		// The first byte counts the bits of padding that follow it.
		stored := v.bytes(row)
		var bits strings.Builder
		for _, b := range stored[1:] {
			fmt.Fprintf(&bits, "%08b", b)
		}
		return bits.String()[stored[0]:]
	case duck.TypeTimeTZ:
		parts := duck.FromTimeTZ(*cell[duck.TimeTZ](v.data, row))
		clock, offset := duck.TimeTZStructMembers(&parts)
		hour, minute, second, micros := duck.TimeStructMembers(&clock)
		zone := time.FixedZone("", int(offset))
		return time.Date(1970, 1, 1, int(hour), int(minute), int(second), int(micros)*1000, zone).Format("15:04:05.999999-07:00")
	case duck.TypeDate:
		return time.UnixMicro(v.integer(row) * microsPerDay).UTC().Format(time.DateOnly)
	case duck.TypeTime, duck.TypeTimeNS:
		return time.UnixMicro(v.integer(row)).UTC().Format("15:04:05.999999")
	case duck.TypeTimestamp, duck.TypeTimestampS, duck.TypeTimestampMS, duck.TypeTimestampNS:
		return time.UnixMicro(v.integer(row)).UTC().Format("2006-01-02T15:04:05.999999")
	case duck.TypeTimestampTZ:
		return time.UnixMicro(v.integer(row)).UTC().Format("2006-01-02T15:04:05.999999-07:00")
	case duck.TypeInterval:
		return (time.Duration(v.integer(row)) * time.Microsecond).String()
	}
	return decimalText(v.big(row), v.scale)
}

func decimalText(n *big.Int, scale int) string {
	if scale == 0 {
		return n.String()
	}
	sign := ""
	if n.Sign() < 0 {
		sign = "-"
	}
	digits := fmt.Sprintf("%0*d", scale+1, n.Abs(n))
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}
