package velodb

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const longestVarchar = 65533

// dataType is one of Doris's types.
type dataType struct {
	base string
	// size is a length in bytes, a decimal's precision, or the digits of a second.
	size, scale int
	element     *dataType
}

func (n *nodes) dataType() dataType {
	t := dataType{base: n.word()}
	if synonym, has := map[string]string{
		"integer": "int", "text": "string", "datev2": "date", "datetimev2": "datetime", "decimalv3": "decimal", "jsonb": "json", "signed": "bigint",
	}[t.base]; has {
		t.base = synonym
	}
	switch {
	case n.take("<"):
		require(t.base == "array", "the stand-in has no %s type", t.base)
		t.element = new(n.dataType())
		n.take(">")
	case n.starts("("):
		sizes := n.list()
		if t.size = sizes[0].number(); len(sizes) > 1 {
			t.scale = sizes[1].number()
		}
	case t.base == "decimal":
		t.size, t.scale = 38, 9
	case t.base == "varchar":
		t.size = longestVarchar
	}
	require(!t.isBounded() || t.size <= longestVarchar, "VARCHAR size must be <= %d: %d", longestVarchar, t.size)
	require(t.base != "decimal" || t.size <= 38, "Precision of decimal must between 1 and 38")
	return t
}

func (t dataType) is(bases ...string) bool { return slices.Contains(bases, t.base) }

func (t dataType) isInteger() bool { return t.is("tinyint", "smallint", "int", "bigint", "largeint") }

func (t dataType) isBounded() bool { return t.is("varchar", "char") && t.size > 0 }

func (t dataType) canBeKey() bool {
	return t.isInteger() || t.is("boolean", "decimal", "date", "datetime", "varchar", "char")
}

// reported gives information_schema's column_type.
func (t dataType) reported() string {
	if width, has := map[string]string{"boolean": "tinyint(1)", "tinyint": "tinyint(4)", "smallint": "smallint(6)", "int": "int(11)", "bigint": "bigint(20)"}[t.base]; has {
		return width
	}
	switch {
	case t.element != nil:
		return "array<" + t.element.reported() + ">"
	case t.base == "decimal":
		return fmt.Sprintf("decimalv3(%d, %d)", t.size, t.scale)
	case t.size > 0:
		return fmt.Sprintf("%s(%d)", t.base, t.size)
	}
	return t.base
}

// engine gives DuckDB's type.
func (t dataType) engine() string {
	switch {
	case t.element != nil:
		return t.element.engine() + "[]"
	case t.base == "decimal":
		return fmt.Sprintf("decimal(%d,%d)", t.size, t.scale)
	case t.base == "largeint":
		return "hugeint"
	case t.base == "datetime":
		return "timestamp"
	case t.isInteger() || t.is("boolean", "float", "double", "date"):
		return t.base
	}
	return "varchar"
}

// convert writes a cast that leaves text whole. As in Doris, what does not convert is null, and times are rounded.
func (t dataType) convert(sql string) string {
	sql = "try_cast(" + sql + " as " + t.engine() + ")"
	if t.base != "datetime" || t.size == 6 {
		return sql
	}
	unit := int(math.Pow10(6 - t.size))
	return fmt.Sprintf("make_timestamp(cast(round(epoch_us(%s) / %d) as bigint) * %d)", sql, unit, unit)
}

// cut is convert that also cuts text to fit.
func (t dataType) cut(sql string) string {
	if t.isBounded() {
		return fmt.Sprintf("left(%s, %d)", t.convert(sql), t.size)
	}
	return t.convert(sql)
}

// computedType gives the type of an expression from DuckDB's.
func computedType(engine string) dataType {
	engine = strings.ToLower(engine)
	if element, isArray := strings.CutSuffix(engine, "[]"); isArray {
		return dataType{base: "array", element: new(computedType(element))}
	}
	switch {
	case strings.HasPrefix(engine, "timestamp"):
		return dataType{base: "datetime", size: 6}
	case engine == "hugeint" || engine == "ubigint":
		return dataType{base: "bigint"}
	case engine == `"null"`:
		return dataType{base: "tinyint"}
	}
	written := read(engine)
	return written.dataType()
}
