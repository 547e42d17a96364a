package wire

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"
)

// ReadParameters gives a part's rows, with each value as text or nil.
func ReadParameters(part Part, fields []Field) ([][][]byte, error) {
	if len(fields) == 0 {
		return [][][]byte{nil}, nil
	}
	r := &reader{data: part.Data}
	var rows [][][]byte
	for range part.Count {
		row := make([][]byte, len(fields))
		// A large object's bytes follow its row.
		var lobs, sizes []int
		for i, f := range fields {
			// Each value has a type of its own, which need not be the field's.
			switch sent := Type(r.byte()); {
			case sent&0x80 != 0:
			case sent == Boolean:
				// Its null is a value, and not a type.
				row[i] = [][]byte{[]byte("false"), nil, []byte("true")}[min(r.byte(), 2)]
			case sent != NClob:
				row[i] = []byte(r.value(sent, f.Scale))
			case r.byte()&lobLast == 0:
				return nil, Errorf(7, "feature not supported: the stand-in takes a large object only in one piece")
			default:
				lobs, sizes = append(lobs, i), append(sizes, int(r.uint32()))
				r.uint32()
			}
		}
		for n, i := range lobs {
			row[i] = []byte(DecodeText(r.bytes(sizes[n])))
		}
		if r.err != nil {
			return nil, r.err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (r *reader) value(sent Type, scale int) string {
	const anyString, anyNString, anyBinary = 29, 30, 12
	switch sent {
	case NVarchar, anyString, anyNString:
		return DecodeText(r.sized())
	case Varbinary, anyBinary:
		return `\x` + hex.EncodeToString(r.sized())
	case Smallint:
		return strconv.Itoa(int(int16(r.uint16())))
	case Integer:
		return strconv.Itoa(int(int32(r.uint32())))
	case Bigint:
		return strconv.FormatInt(int64(r.uint64()), 10)
	case Real:
		return fmt.Sprint(math.Float32frombits(r.uint32()))
	case Double:
		return fmt.Sprint(math.Float64frombits(r.uint64()))
	case DayDate:
		return time.Unix((int64(r.uint32())-unixDayDate)*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case SecondTime:
		return time.Unix(int64(r.uint32())-1, 0).UTC().Format(time.TimeOnly)
	case LongDate:
		ticks := int64(r.uint64()) - 1
		return time.Unix(ticks/ticksPerSec-(unixDayDate-1)*secondsPerDay, ticks%ticksPerSec*100).UTC().Format(time.DateTime + ".9999999")
	case Fixed8, Fixed12, Fixed16:
		digits, bits := r.unsigned(sent.size()), 8*sent.size()
		if digits.Bit(bits-1) == 1 {
			digits.Sub(digits, bit(bits))
		}
		return fmt.Sprintf("%de%d", digits, -scale)
	case Decimal:
		top, digits := new(big.Int).DivMod(r.unsigned(16), bit(decimalBits), new(big.Int))
		if top.Bit(14) == 1 {
			digits.Neg(digits)
		}
		return fmt.Sprintf("%de%d", digits, top.Int64()&0x3fff-decimalBias)
	}
	r.err = fmt.Errorf("%w: no such data type: type_code=%d", ErrMalformed, sent)
	return ""
}

func (r *reader) unsigned(size int) *big.Int {
	data := slices.Clone(r.bytes(size))
	slices.Reverse(data)
	return new(big.Int).SetBytes(data)
}
