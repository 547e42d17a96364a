package embedded

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"

	duck "github.com/duckdb/duckdb-go/v2/mapping"

	pb "tenon/sdk/adapterv1"
)

// appendJSON writes a value of any type, spaced as Python spaces JSON, which is
// the form in which dbt shows nested values.
func (v *vector) appendJSON(out []byte, row int) []byte {
	if v.isNull(row) {
		return append(out, "null"...)
	}
	switch v.id {
	case duck.TypeUnion:
		return v.children[1+v.children[0].integer(row)].appendJSON(out, row)
	case duck.TypeStruct:
		if v.names[0] == "" {
			return appendEach(out, "[]", 0, len(v.names), func(out []byte, i int) []byte { return v.children[i].appendJSON(out, row) })
		}
		return appendEach(out, "{}", 0, len(v.names), func(out []byte, i int) []byte {
			return v.children[i].appendJSON(append(appendString(out, v.names[i]), ": "...), row)
		})
	case duck.TypeArray:
		return appendEach(out, "[]", row*v.length, v.length, v.children[0].appendJSON)
	case duck.TypeList:
		list := cell[listCell](v.data, row)
		return appendEach(out, "[]", int(list.offset), int(list.length), v.children[0].appendJSON)
	case duck.TypeMap:
		list, keys, values := cell[listCell](v.data, row), v.children[0].children[0], v.children[0].children[1]
		return appendEach(out, "{}", int(list.offset), int(list.length), func(out []byte, i int) []byte {
			key := keys.appendJSON(nil, i)
			if key[0] != '"' {
				key = appendString(nil, string(key))
			}
			return values.appendJSON(append(append(out, key...), ": "...), i)
		})
	}
	switch _, kind := plainType(v.id); kind {
	case pb.VectorKind_VECTOR_KIND_BOOLEAN, pb.VectorKind_VECTOR_KIND_INTEGER, pb.VectorKind_VECTOR_KIND_DECIMAL:
		return append(out, v.text(row)...)
	case pb.VectorKind_VECTOR_KIND_REAL:
		if x := v.real(row); x == math.Trunc(x) && math.Abs(x) < 1e16 {
			return strconv.AppendFloat(out, x, 'f', 1, 64)
		} else if number, err := json.Marshal(x); err == nil {
			return append(out, number...)
		}
	}
	return appendString(out, v.text(row))
}

func appendEach(out []byte, brackets string, first, count int, item func([]byte, int) []byte) []byte {
	out = append(out, brackets[0])
	for i := range count {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = item(out, first+i)
	}
	return append(out, brackets[1])
}

func appendString(out []byte, text string) []byte {
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	// Encoding a string into memory cannot fail.
	_ = encoder.Encode(text)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
