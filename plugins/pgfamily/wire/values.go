package wire

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

var errUnreadable = errors.New("the value has no typed form")

// typed converts a vector of the server's text to its type's kind. If a value has
// no such form, as the date 'infinity' has not, the vector stays text.
func typed(text *adapterv1.Vector, oid uint32) *adapterv1.Vector {
	t, isArray := findBuiltIn(oid)
	if t == nil || !isArray && t.kind == text.Kind {
		return text
	}
	kind := t.kind
	if isArray {
		kind = adapterv1.VectorKind_VECTOR_KIND_JSON
	}
	column := sdk.NewRowsBuilder(kind)
	for row := range text.Ends {
		var err error
		switch value := string(sdk.Data(text, row)); {
		case sdk.IsNull(text, row):
			column.Null(0)
		case isArray:
			column.Bytes(0, arrayJSON(value, t.kind))
		default:
			err = setValue(column, kind, value)
		}
		if err != nil {
			return text
		}
		column.EndRow()
	}
	return column.Take().Vectors[0]
}

func setValue(column *sdk.RowsBuilder, kind adapterv1.VectorKind, value string) error {
	switch kind {
	case adapterv1.VectorKind_VECTOR_KIND_BOOLEAN:
		column.Boolean(0, value == "t")
	case adapterv1.VectorKind_VECTOR_KIND_INTEGER:
		n, err := strconv.ParseInt(value, 10, 64)
		column.Integer(0, n)
		return err
	case adapterv1.VectorKind_VECTOR_KIND_REAL:
		x, err := strconv.ParseFloat(value, 64)
		column.Real(0, x)
		return err
	case adapterv1.VectorKind_VECTOR_KIND_DECIMAL:
		if value == "NaN" || strings.HasSuffix(value, "Infinity") {
			return errUnreadable
		}
		column.Text(0, value)
	case adapterv1.VectorKind_VECTOR_KIND_JSON:
		column.Text(0, value)
	case adapterv1.VectorKind_VECTOR_KIND_BYTES:
		digits, isHex := strings.CutPrefix(value, `\x`)
		data, err := hex.DecodeString(digits)
		if column.Bytes(0, data); !isHex {
			return errUnreadable
		}
		return err
	case adapterv1.VectorKind_VECTOR_KIND_DURATION:
		micros, err := intervalMicros(value)
		column.Integer(0, micros)
		return err
	default:
		t, err := time.Parse(timeLayout(kind, value), value)
		column.Time(0, t)
		return err
	}
	return nil
}

func timeLayout(kind adapterv1.VectorKind, value string) string {
	switch kind {
	case adapterv1.VectorKind_VECTOR_KIND_DATE:
		return time.DateOnly
	case adapterv1.VectorKind_VECTOR_KIND_TIME:
		return time.TimeOnly
	case adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP:
		return time.DateTime
	}
	// The offset has minutes and seconds only when they are not zero.
	return time.DateTime + "-07" + strings.Repeat(":00", max(strings.Count(value, ":")-2, 0))
}

// intervalMicros reads text such as "1 year 2 mons -3 days +04:05:06.5". Like
// dbt's driver, it takes a year for 365 days and a month for 30.
func intervalMicros(text string) (int64, error) {
	const dayMicros = 24 * 60 * 60 * 1e6
	var micros int64
	for fields := strings.Fields(text); len(fields) > 0; fields = fields[2:] {
		if len(fields) == 1 {
			clock, err := time.ParseDuration(strings.Replace(strings.Replace(fields[0], ":", "h", 1), ":", "m", 1) + "s")
			if strings.Count(fields[0], ":") != 2 {
				err = errUnreadable
			}
			return micros + clock.Microseconds(), err
		}
		// 19 bits of years stay short of overflow.
		count, err := strconv.ParseInt(fields[0], 10, 19)
		days := map[string]int64{"year": 365, "mon": 30, "day": 1}[strings.TrimSuffix(fields[1], "s")]
		if err != nil || days == 0 {
			return 0, errUnreadable
		}
		micros += count * days * dayMicros
	}
	return micros, nil
}

// arrayJSON rewrites an array's text, such as {{1,NULL},{"a b",c}}, as JSON.
func arrayJSON(text string, element adapterv1.VectorKind) []byte {
	var out []byte
	// Bounds that do not start at 1 come first, as in [0:1]={a,b}.
	for at := max(strings.IndexByte(text, '{'), 0); at < len(text); {
		if mark := strings.IndexByte("{},", text[at]); mark >= 0 {
			out, at = append(out, "[],"[mark]), at+1
			continue
		}
		quoted := text[at] == '"'
		ends := ",}"
		if quoted {
			ends, at = `"`, at+1
		}
		var value []byte
		for ; at < len(text) && strings.IndexByte(ends, text[at]) < 0; at++ {
			if text[at] == '\\' && at+1 < len(text) {
				at++
			}
			value = append(value, text[at])
		}
		if quoted {
			at++
		}
		out = appendElement(out, value, quoted, element)
	}
	return out
}

func appendElement(out, value []byte, quoted bool, kind adapterv1.VectorKind) []byte {
	if !quoted && string(value) == "NULL" {
		return append(out, "null"...)
	}
	switch kind {
	case adapterv1.VectorKind_VECTOR_KIND_BOOLEAN:
		return strconv.AppendBool(out, string(value) == "t")
	case adapterv1.VectorKind_VECTOR_KIND_INTEGER, adapterv1.VectorKind_VECTOR_KIND_REAL,
		adapterv1.VectorKind_VECTOR_KIND_DECIMAL, adapterv1.VectorKind_VECTOR_KIND_JSON:
		if json.Valid(value) {
			return append(out, value...)
		}
	}
	text, _ := json.Marshal(string(value)) // A string always can be.
	return append(out, text...)
}
