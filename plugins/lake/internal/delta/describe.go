package delta

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"tenon/plugins/duckfamily"
)

// storedAs gives the Delta type that each of DuckDB's plain types is stored as.
// A value that its stored type cannot hold fails the write.
var storedAs = map[string]string{
	"BOOLEAN": "boolean", "TINYINT": "byte", "SMALLINT": "short", "INTEGER": "integer", "BIGINT": "long",
	"UTINYINT": "byte", "USMALLINT": "short", "UINTEGER": "integer", "UBIGINT": "long", "HUGEINT": "long", "UHUGEINT": "long",
	"FLOAT": "float", "DOUBLE": "double", "BLOB": "binary", "DATE": "date", `"NULL"`: "integer",
	"VARCHAR": "string", "UUID": "string", "JSON": "string", "ENUM": "string",
	"TIMESTAMP WITH TIME ZONE": "timestamp", "TIMESTAMPTZ": "timestamp",
	"TIMESTAMP": "timestamp_ntz", "TIMESTAMP_S": "timestamp_ntz", "TIMESTAMP_MS": "timestamp_ntz", "TIMESTAMP_NS": "timestamp_ntz",
}

// Describe gives the columns of a query, with the types that a table would store them as.
// It refuses by name a column that Delta cannot hold.
func Describe(ctx context.Context, engine Engine, query string) ([]Column, error) {
	columns, err := describe(ctx, engine, query)
	if err != nil {
		return nil, err
	}
	fields, err := fieldsOf(columns)
	return columnsOf(fields), err
}

// describe gives the query's own types.
func describe(ctx context.Context, engine Engine, query string) ([]Column, error) {
	rows, err := engine.Fetch(ctx, "describe "+duckfamily.Enclosed(query))
	if err != nil {
		return nil, err
	}
	columns, names := make([]Column, len(rows)), make([]field, len(rows))
	for i, row := range rows {
		columns[i], names[i].Name = Column{Name: row.Text(0), Type: row.Text(1)}, row.Text(0)
	}
	if err := checkNames(names); err != nil {
		return nil, fmt.Errorf("the query %w", err)
	}
	return columns, nil
}

func fieldsOf(columns []Column) ([]field, error) {
	fields := make([]field, len(columns))
	for i, column := range columns {
		stored, err := parseSQLType(column.Type, 1)
		if err != nil {
			return nil, fmt.Errorf("the column %q cannot be stored in a Delta table: it %w", column.Name, err)
		}
		fields[i] = field{Name: column.Name, Type: stored, Nullable: !column.NotNull, Metadata: map[string]any{}}
		if column.Comment != "" {
			fields[i].Metadata["comment"] = column.Comment
		}
	}
	if err := checkNames(fields); err != nil {
		return nil, fmt.Errorf("the table %w", err)
	}
	return fields, nil
}

// parseSQLType gives the stored type for one that DuckDB wrote.
func parseSQLType(text string, depth int) (dataType, error) {
	if depth > maxNesting {
		return dataType{}, fmt.Errorf("nests types more than %d deep", maxNesting)
	}
	text = strings.TrimSpace(text)
	if at := strings.LastIndexByte(text, '['); at > 0 && strings.HasSuffix(text, "]") {
		element, err := parseSQLType(text[:at], depth+1)
		return dataType{kind: "array", parts: []field{{Name: "element", Type: element, Nullable: true}}}, err
	}
	name, arguments, _ := strings.Cut(text, "(")
	name, _, _ = strings.Cut(strings.ToUpper(name), " COLLATE ")
	switch {
	case name == "DECIMAL":
		return parseDecimal(strings.ToLower(text))
	case name == "MAP" || name == "STRUCT":
		return parseSQLParts(strings.ToLower(name), splitOutside(strings.TrimSuffix(arguments, ")"), ','), depth)
	case storedAs[name] != "":
		return dataType{kind: storedAs[name]}, nil
	}
	return dataType{}, fmt.Errorf("has the type %s; cast it to another, such as VARCHAR", name)
}

func parseSQLParts(kind string, texts []string, depth int) (t dataType, err error) {
	t = dataType{kind: kind, parts: make([]field, len(texts))}
	if kind == "map" && len(texts) != 2 {
		return t, errors.New("has a map without one key and one value")
	}
	for i, text := range texts {
		part := &t.parts[i]
		if part.Nullable = true; kind == "map" {
			part.Name = []string{"key", "value"}[i]
		} else {
			words := splitOutside(strings.TrimSpace(text), ' ')
			if len(words) < 2 || words[1] == "WITH" {
				return t, errors.New("has a struct whose members have no names")
			}
			part.Name, part.Metadata, text = unquote(words[0]), map[string]any{}, strings.Join(words[1:], " ")
		}
		if part.Type, err = parseSQLType(text, depth+1); err != nil {
			return t, err
		}
	}
	return t, checkNames(t.parts)
}

// splitOutside splits at a separator that is in neither quotes nor parentheses.
func splitOutside(text string, separator byte) []string {
	var pieces []string
	var quote byte
	depth, start := 0, 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == separator && depth == 0:
			pieces, start = append(pieces, text[start:i]), i+1
		}
	}
	return append(pieces, text[start:])
}

func unquote(name string) string {
	if len(name) < 2 || name[0] != '"' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
}
