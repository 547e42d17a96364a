package polarsql

import (
	"slices"
	"strings"

	"tenon/plugins/duckfamily"
)

// typePairs holds Polars' name of a type and DuckDB's. The first pair with a name gives its translation.
var typePairs = [][2]string{
	{"Int8", "TINYINT"}, {"Int16", "SMALLINT"}, {"Int32", "INTEGER"}, {"Int64", "BIGINT"},
	{"UInt8", "UTINYINT"}, {"UInt16", "USMALLINT"}, {"UInt32", "UINTEGER"}, {"UInt64", "UBIGINT"}, {"Int128", "HUGEINT"},
	{"Float32", "REAL"}, {"Float32", "FLOAT"}, {"Float64", "DOUBLE"}, {"Boolean", "BOOLEAN"},
	{"String", "VARCHAR"}, {"Utf8", "VARCHAR"}, {"Categorical", "VARCHAR"}, {"String", "UUID"}, {"String", "JSON"},
	{"Binary", "BLOB"}, {"Date", "DATE"}, {"Time", "TIME"}, {"Duration", "INTERVAL"},
	{"Datetime(time_unit='us', time_zone=None)", "TIMESTAMP"},
	{"Datetime(time_unit='us', time_zone='UTC')", "TIMESTAMP WITH TIME ZONE"},
	{"Datetime(time_unit='ms', time_zone=None)", "TIMESTAMP_MS"},
	{"Datetime(time_unit='ns', time_zone=None)", "TIMESTAMP_NS"},
}

// DuckType gives DuckDB's name for a type that is written as Polars' SQL or Polars itself writes it.
func DuckType(name string) string {
	list, _ := read(name)
	if translated, next := readType(list, 0); translated != "" && next == len(list) {
		return translated
	}
	return name
}

// IsType tells whether text has the form of one type's name, and nothing more.
func IsType(name string) bool {
	list, _ := read(name)
	_, next := readType(list, 0)
	return list.at(0).isName() && next == len(list)
}

// DeclaredType is DuckType for `column_types` and `read_options`, where int8 has eight bits.
func DeclaredType(name string) string {
	if strings.EqualFold(strings.TrimSpace(name), "int8") {
		return "TINYINT"
	}
	return DuckType(name)
}

// readType gives the index after the type at i, and DuckDB's name for it or, if that is how it is written, "".
func readType(list items, i int) (name string, next int) {
	base, arguments := list.at(i), list.at(i+1)
	next = i + 1
	if base.is("double", "character", "char") && arguments.is("precision", "varying") {
		next++
	}
	if list.at(next).is("(") {
		next++
	}
	if list.at(next).is("with", "without") && list.at(next+1).is("time") && list.at(next+2).is("zone") {
		next += 3
	}
	switch {
	case arguments.is("("):
		name = parameterized(base, arguments.inside)
	case base.is("float"):
		name = "DOUBLE"
	case base.is("decimal", "numeric", "dec"):
		name = "DECIMAL(38,9)"
	case base.text == "Int8" || base.is("float32", "float64", "utf8", "categorical", "duration"):
		name = typePairs[slices.IndexFunc(typePairs, func(pair [2]string) bool { return strings.EqualFold(pair[0], base.text) })][1]
	}
	for ; list.at(next).is("[") && len(list[next].inside) == 0; next++ {
		if name != "" {
			name += "[]"
		}
	}
	return name, next
}

// parameterized reads the forms that PolarsType writes.
func parameterized(base *item, inside items) string {
	whole := func(list items) string {
		if name, _ := readType(list, 0); name != "" {
			return name
		}
		return list.at(0).text
	}
	switch first := inside.at(0); {
	case base.is("decimal") && first.is("precision"):
		return "DECIMAL(" + inside.at(2).text + "," + inside.at(6).text + ")"
	case base.is("datetime") && first.is("time_unit") && inside.at(6).kind == text:
		return "TIMESTAMPTZ"
	case base.is("datetime") && first.is("time_unit"):
		return "TIMESTAMP_" + strings.ToUpper(inside.at(2).name())
	case base.is("list"):
		return whole(inside) + "[]"
	case base.is("struct") && first.is("{"):
		var fields []string
		for _, field := range first.inside.split() {
			fields = append(fields, duckfamily.Quote(field.at(0).name())+" "+whole(field[min(2, len(field)):]))
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	case base.text == "Map" && len(inside.split()) == 2:
		return "MAP(" + whole(inside.split()[0]) + ", " + whole(inside.split()[1]) + ")"
	}
	return ""
}

// PolarsType gives Polars' name for a type as DuckDB writes it. DuckType reads it back.
func PolarsType(name string) string {
	list, _ := read(name)
	return polarsType(name, list)
}

func polarsType(source string, list items) string {
	if len(list) == 0 {
		return ""
	}
	last, parts := list[len(list)-1], list.at(1).inside.split()
	switch base := list[0]; {
	case last.is("["):
		return "List(" + polarsType(source, list[:len(list)-1]) + ")"
	case base.is("decimal") && len(parts) == 2:
		return "Decimal(precision=" + parts[0].at(0).text + ", scale=" + parts[1].at(0).text + ")"
	case base.is("map") && len(parts) == 2:
		return "Map(" + polarsType(source, parts[0]) + ", " + polarsType(source, parts[1]) + ")"
	case base.is("enum"):
		return "String"
	case base.is("struct"):
		var fields []string
		for _, field := range parts {
			fields = append(fields, duckfamily.Literal(field.at(0).name())+": "+polarsType(source, field[min(1, len(field)):]))
		}
		return "Struct({" + strings.Join(fields, ", ") + "})"
	}
	written := source[list[0].start:last.end]
	if i := slices.IndexFunc(typePairs, func(pair [2]string) bool { return pair[1] == written }); i >= 0 {
		return typePairs[i][0]
	}
	return written
}
