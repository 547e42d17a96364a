package hana

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

// literal is a config's value as SQL, with its place in the order of a column's type.
type literal struct {
	sql    string
	number *big.Rat
	// text holds UTF-16 code units, by which HANA orders strings.
	text []uint16
}

func (l literal) compare(other literal) int {
	if l.number != nil {
		return l.number.Cmp(other.number)
	}
	return slices.Compare(l.text, other.text)
}

// sortedLiterals writes the values that are not null in the order that the server
// gives them in a column of that type, and once each: 9 comes before 10, and 1.0 is 1.
func sortedLiterals(values []*adapterv1.Value, dtype string) ([]string, error) {
	var literals []literal
	for _, value := range values {
		var text string
		switch v := sdk.GoValue(value).(type) {
		case nil:
			continue
		case float64:
			text = strconv.FormatFloat(v, 'f', -1, 64)
		case string, int64, bool:
			text = fmt.Sprint(v)
		default:
			return nil, fmt.Errorf("`partitions` must hold single values, and not lists or mappings")
		}
		l, ok := literalOf(text, dtype)
		if !ok {
			return nil, fmt.Errorf("%q cannot be compared with its type, %s", text, dtype)
		}
		literals = append(literals, l)
	}
	slices.SortFunc(literals, literal.compare)
	literals = slices.CompactFunc(literals, func(a, b literal) bool { return a.compare(b) == 0 })
	return sdk.Mapped(literals, func(l literal) string { return l.sql }), nil
}

func literalOf(text, dtype string) (l literal, ok bool) {
	switch kind := vectorKind(dtype); {
	case kind == adapterv1.VectorKind_VECTOR_KIND_BOOLEAN:
		truth, err := strconv.ParseBool(strings.ToLower(text))
		return textLiteral(strconv.FormatBool(truth), strconv.FormatBool(truth)), err == nil
	case kind == adapterv1.VectorKind_VECTOR_KIND_INTEGER, kind == adapterv1.VectorKind_VECTOR_KIND_DECIMAL, kind == adapterv1.VectorKind_VECTOR_KIND_REAL:
		return numberLiteral(strings.TrimSpace(text), kind == adapterv1.VectorKind_VECTOR_KIND_REAL)
	case isTime(kind):
		return timeLiteral(text, dtype)
	}
	return textLiteral(syntax().Quote(text), text), strings.HasSuffix(dtype, "CHAR")
}

func textLiteral(sql, order string) literal {
	return literal{sql: sql, text: utf16.Encode([]rune(order))}
}

func numberLiteral(text string, binary bool) (literal, bool) {
	// Reading it as a float also refuses fractions such as 1/3, and exponents that would fill memory.
	x, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return literal{}, false
	}
	if binary || x == 0 {
		// Two spellings that round to one double are one value.
		text = strconv.FormatFloat(x, 'f', -1, 64)
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return literal{}, false
	}
	digits, _ := number.FloatPrec()
	return literal{sql: number.FloatString(digits), number: number}, true
}

// timeLiteral refuses a value finer than the type, which the server would round onto another.
func timeLiteral(text, dtype string) (literal, bool) {
	layout := map[string]string{"DATE": time.DateOnly, "TIME": time.TimeOnly, "SECONDDATE": time.DateTime, "TIMESTAMP": time.DateTime + ".9999999"}[dtype]
	t, ok := parseTime(text)
	written := t.Format(layout)
	again, _ := parseTime(written)
	// A time of day alone falls in the year 0.
	return textLiteral("'"+written+"'", written), ok && again.Equal(t) && (t.Year() == 0) == (dtype == "TIME")
}
