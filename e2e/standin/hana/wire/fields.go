package wire

import (
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// Type is a type's code, at data format level 8.
type Type byte

// The types.
const (
	Smallint   Type = 2
	Integer    Type = 3
	Bigint     Type = 4
	Decimal    Type = 5
	Real       Type = 6
	Double     Type = 7
	NVarchar   Type = 11
	Varbinary  Type = 13
	NClob      Type = 26
	Boolean    Type = 28
	LongDate   Type = 61
	DayDate    Type = 63
	SecondTime Type = 64
	Fixed16    Type = 76
	Fixed8     Type = 81
	Fixed12    Type = 82
)

const (
	// unixDayDate is 1970-01-01 as a DayDate.
	unixDayDate   = 719165
	secondsPerDay = 24 * 60 * 60
	ticksPerSec   = 10_000_000
	// A Decimal is 113 bits of digits, 14 of biased exponent and a sign.
	decimalDigits, decimalBits, decimalBias = 34, 113, 6176
	// The options of a large object.
	lobNull, lobIncluded, lobLast = 1, 2, 4
)

// Field describes a result's column or a statement's parameter.
type Field struct {
	Name string
	Type Type
	// Length is the precision of a decimal.
	Length, Scale int
}

// ResultMetadata describes a result.
func ResultMetadata(fields []Field) Part {
	const optional, noName = 2, math.MaxUint32
	var data, names []byte
	for _, f := range fields {
		data = order.AppendUint16(order.AppendUint16(append(data, optional, byte(f.Type)), uint16(f.Scale)), uint16(f.Length))
		data = append(data, 0, 0)
		// The names are those of the table, the schema, the column and its label.
		for _, offset := range []uint32{noName, noName, uint32(len(names)), uint32(len(names))} {
			data = order.AppendUint32(data, offset)
		}
		names = appendSized(names, encodeText(f.Name))
	}
	return Part{Kind: resultMetadata, Count: len(fields), Data: append(data, names...)}
}

// ParameterMetadata describes a statement's placeholders.
func ParameterMetadata(fields []Field) Part {
	const optional, input, noName = 2, 1, math.MaxUint32
	var data []byte
	for _, f := range fields {
		data = order.AppendUint32(append(data, optional, byte(f.Type), input, 0), noName)
		data = append(order.AppendUint16(order.AppendUint16(data, uint16(f.Length)), uint16(f.Scale)), 0, 0, 0, 0)
	}
	return Part{Kind: parameterMetadata, Count: len(fields), Data: data}
}

// size is the number of bytes in an integer or fixed decimal, or 0.
func (t Type) size() int {
	switch t {
	case Smallint:
		return 2
	case Integer:
		return 4
	case Bigint, Fixed8:
		return 8
	case Fixed12:
		return 12
	case Fixed16:
		return 16
	}
	return 0
}

// Append adds a value, given as text or nil, to a row of a result.
func (f Field) Append(row, value []byte) ([]byte, error) {
	if value == nil {
		return f.appendNull(row), nil
	}
	text := string(value)
	switch f.Type {
	case NVarchar:
		return appendSized(row, encodeText(text)), nil
	case NClob:
		data := encodeText(text)
		row = order.AppendUint64(append(row, 3, lobIncluded|lobLast, 0, 0), uint64(len(utf16.Encode([]rune(text)))))
		row = order.AppendUint64(order.AppendUint64(row, uint64(len(data))), 0)
		return append(order.AppendUint32(row, uint32(len(data))), data...), nil
	case Varbinary:
		data, err := hex.DecodeString(strings.TrimPrefix(text, `\x`))
		return appendSized(row, data), err
	case Boolean:
		if text == "t" {
			return append(row, 2), nil
		}
		return append(row, 0), nil
	case Real:
		x, err := strconv.ParseFloat(text, 32)
		return order.AppendUint32(row, math.Float32bits(float32(x))), err
	case Double:
		x, err := strconv.ParseFloat(text, 64)
		return order.AppendUint64(row, math.Float64bits(x)), err
	case DayDate:
		t, err := time.Parse(time.DateOnly, text)
		return order.AppendUint32(row, uint32(t.Unix()/secondsPerDay+unixDayDate)), err
	case SecondTime:
		t, err := time.Parse(time.TimeOnly, text)
		return order.AppendUint32(row, uint32(t.Hour()*3600+t.Minute()*60+t.Second()+1)), err
	case LongDate:
		t, err := time.Parse(time.DateTime, strings.TrimSuffix(text, "+00"))
		return order.AppendUint64(row, uint64((t.Unix()+(unixDayDate-1)*secondsPerDay)*ticksPerSec+int64(t.Nanosecond()/100)+1)), err
	}
	return f.appendNumber(row, text)
}

func (f Field) appendNumber(row []byte, text string) ([]byte, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	digits, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok {
		return nil, Errorf(339, "invalid number: %s", text)
	}
	if size := f.Type.size(); size > 0 {
		// A remainder is never negative, which gives the two's complement.
		return appendLittleEndian(append(row, 1), digits.Mod(digits, bit(8*size)), size), nil
	}
	exponent, packed := -len(fraction), new(big.Int).Abs(digits)
	for ; len(packed.String()) > decimalDigits; exponent++ {
		packed.Quo(packed, big.NewInt(10))
	}
	packed.Or(packed, new(big.Int).Lsh(big.NewInt(int64(exponent+decimalBias)), decimalBits))
	if digits.Sign() < 0 {
		packed.SetBit(packed, 127, 1)
	}
	return appendLittleEndian(row, packed, 16), nil
}

func bit(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func appendLittleEndian(row []byte, n *big.Int, size int) []byte {
	data := n.FillBytes(make([]byte, size))
	slices.Reverse(data)
	return append(row, data...)
}

func (f Field) appendNull(row []byte) []byte {
	switch f.Type {
	case NVarchar, Varbinary:
		return append(row, nullSize)
	case NClob:
		return append(row, 3, lobNull)
	case Boolean:
		return append(row, 1)
	case Real:
		return order.AppendUint32(row, math.MaxUint32)
	case Double:
		return order.AppendUint64(row, math.MaxUint64)
	case DayDate:
		return order.AppendUint32(row, 3652062)
	case SecondTime:
		return order.AppendUint32(row, secondsPerDay+2)
	case LongDate:
		return order.AppendUint64(row, 3155380704000000001)
	case Decimal:
		return append(append(row, make([]byte, 15)...), 0x77)
	}
	return append(row, 0)
}

// encodeText writes CESU-8, in which each half of a surrogate pair takes three bytes.
func encodeText(text string) []byte {
	data := make([]byte, 0, len(text))
	for _, r := range text {
		if r <= 0xffff {
			data = utf8.AppendRune(data, r)
			continue
		}
		high, low := utf16.EncodeRune(r)
		for _, half := range []rune{high, low} {
			data = append(data, 0xed, 0x80|byte(half>>6&0x3f), 0x80|byte(half&0x3f))
		}
	}
	return data
}

// DecodeText reads CESU-8.
func DecodeText(data []byte) string {
	var text strings.Builder
	half := func(at int) rune { return 0xd000 | rune(data[at+1]&0x3f)<<6 | rune(data[at+2]&0x3f) }
	for at := 0; at < len(data); at++ {
		if data[at] == 0xed && at+5 < len(data) && data[at+1] >= 0xa0 {
			text.WriteRune(utf16.DecodeRune(half(at), half(at+3)))
			at += 5
		} else {
			text.WriteByte(data[at])
		}
	}
	return text.String()
}
