package velodb

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

const (
	// longestVarchar is in bytes, as every length in Doris is.
	longestVarchar = 65533
	// floatKey stands in for FLOAT and DOUBLE, which cannot be keys.
	floatKey dataType = "decimal(38,9)"
	textKey  dataType = "varchar(65533)"
)

// dataType is a type as DDL takes it, in one spelling.
type dataType string

// declaredType reads a type that a project or the coordinator wrote.
func declaredType(text string) dataType {
	text = strings.TrimSpace(text)
	if strings.Contains(text, "<") {
		return dataType(text)
	}
	base, size, _ := strings.Cut(strings.ToLower(text), "(")
	size, rest, _ := strings.Cut(strings.ReplaceAll(size, " ", ""), ")")
	if strings.HasPrefix(rest, "not") || strings.HasPrefix(rest, "default") {
		// A seed's column_types may hold more of the definition.
		return dataType(text)
	}
	switch base = strings.TrimSpace(base); base {
	case "integer", "int":
		return "int"
	case "tinyint", "smallint", "bigint", "largeint":
		return dataType(base)
	case "bool":
		return "boolean"
	case "text", "string":
		return "string"
	case "double precision", "float8":
		return "double"
	case "datev2":
		return "date"
	case "timestamp", "timestamp without time zone":
		base, size = "datetime", cmp.Or(size, "6")
	case "datetime", "datetimev2":
		base, size = "datetime", cmp.Or(size, "0")
	case "numeric", "decimal", "decimalv3":
		base, size = "decimal", cmp.Or(size, "38,9")
	case "varchar", "character varying":
		if _, err := strconv.ParseUint(size, 10, 16); err != nil {
			return textKey
		}
		base = "varchar"
	}
	if size == "" {
		return dataType(base)
	}
	return dataType(base + "(" + size + ")")
}

// storedType reads information_schema's column_type.
func storedType(text string) dataType {
	switch lower := strings.ToLower(text); {
	case lower == "tinyint(1)":
		return "boolean"
	case strings.HasPrefix(lower, "timestamp") && !strings.HasPrefix(lower, "timestamptz"):
		return dataType("timestamptz" + lower[len("timestamp"):])
	case lower == "bigint unsigned":
		return "largeint"
	case lower == "null_type":
		return "tinyint"
	}
	return declaredType(text)
}

func (t dataType) base() string {
	base, _, _ := strings.Cut(strings.Replace(string(t), "<", "(", 1), "(")
	return strings.ToLower(base)
}

// sizes gives the numbers in parentheses, or zeros.
func (t dataType) sizes() (first, second int64) {
	_, inside, _ := strings.Cut(string(t), "(")
	inside, _, _ = strings.Cut(inside, ")")
	a, b, _ := strings.Cut(inside, ",")
	first, _ = strconv.ParseInt(a, 10, 64)
	second, _ = strconv.ParseInt(b, 10, 64)
	return first, second
}

func (t dataType) is(bases ...string) bool { return slices.Contains(bases, t.base()) }

// rank orders the integers by width. It is -1 for any other type.
func (t dataType) rank() int {
	return slices.Index([]string{"boolean", "tinyint", "smallint", "int", "bigint", "largeint"}, t.base())
}

func (t dataType) isText() bool { return t.is("string", "varchar", "char") }

func (t dataType) isScalar() bool {
	return t.rank() >= 0 || t.isText() || t.is("float", "double", "decimal", "date", "datetime", "timestamptz", "ipv4", "ipv6")
}

// limit gives the most bytes that text of this type holds, or 0.
func (t dataType) limit() int64 {
	if size, _ := t.sizes(); t.is("varchar", "char") {
		return max(size, 1)
	}
	return 0
}

// asKey gives the nearest type that can be a key or be hashed, or "".
func (t dataType) asKey() dataType {
	switch {
	case t.is("string"):
		return textKey
	case t.is("float", "double"):
		return floatKey
	case t.isScalar():
		return t
	}
	return ""
}

type column struct {
	name string
	typ  dataType
	// key is "UNI", "DUP", "AGG" or "".
	key      string
	notNull  bool
	fallback *string
	comment  string
}

func (c column) proto() *adapterv1.Column {
	described := &adapterv1.Column{Name: c.name, Type: string(c.typ), Dtype: string(c.typ), Comment: c.comment}
	switch first, second := c.typ.sizes(); c.typ.base() {
	case "string":
		// It is STRING's other name, and the one that dbt's Column knows for text.
		described.Dtype = "text"
	case "varchar":
		described.Dtype, described.CharSize = "varchar", &first
	case "decimal":
		described.Dtype, described.NumericPrecision, described.NumericScale = "decimal", &first, &second
	}
	return described
}

func names(columns []column) []string {
	return sdk.Mapped(columns, func(c column) string { return c.name })
}

func indexOf(columns []column, name string) int {
	return slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}
