package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"tenon/plugins/duckfamily"
)

// maxNesting is how deep types may nest.
const maxNesting = 64

// field is a column, a member of a struct or, without Metadata, a part of an array or a map.
type field struct {
	Name     string         `json:"name"`
	Type     dataType       `json:"type"`
	Nullable bool           `json:"nullable"`
	Metadata map[string]any `json:"metadata"`
}

type dataType struct {
	// kind is Delta's name for the type, such as "long", "decimal" or "array".
	kind             string
	precision, scale int
	// parts holds a struct's members, an array's element, or a map's key and value.
	parts []field
}

// plainTypes gives DuckDB's name for each of Delta's types that has no parameters.
var plainTypes = map[string]string{
	"boolean": "BOOLEAN", "byte": "TINYINT", "short": "SMALLINT", "integer": "INTEGER", "long": "BIGINT",
	"float": "FLOAT", "double": "DOUBLE", "string": "VARCHAR", "binary": "BLOB", "date": "DATE",
	"timestamp": "TIMESTAMP WITH TIME ZONE", "timestamp_ntz": "TIMESTAMP", "void": "INTEGER",
}

func (t dataType) isNested() bool { return len(t.parts) > 0 }

func (t dataType) isKnown() bool {
	return t.isNested() || t.precision > 0 || plainTypes[t.kind] != ""
}

func (t dataType) isInteger() bool {
	return t.kind == "byte" || t.kind == "short" || t.kind == "integer" || t.kind == "long"
}

func (t dataType) isFloat() bool { return t.kind == "float" || t.kind == "double" }

func (t dataType) isTimestamp() bool { return t.kind == "timestamp" || t.kind == "timestamp_ntz" }

func logicalName(f field) string { return f.Name }

// physicalName is a field's name in the files of a table with column mapping.
func physicalName(f field) string {
	if name, found := f.Metadata["delta.columnMapping.physicalName"].(string); found {
		return name
	}
	return f.Name
}

// sql writes the type for DuckDB.
func (t dataType) sql() string { return t.sqlNamed(logicalName) }

func (t dataType) sqlNamed(nameOf func(field) string) string {
	switch {
	case !t.isKnown():
		return "VARCHAR"
	case t.kind == "decimal":
		return fmt.Sprintf("DECIMAL(%d,%d)", t.precision, t.scale)
	case t.kind == "array":
		return t.parts[0].Type.sqlNamed(nameOf) + "[]"
	case t.kind == "map":
		return "MAP(" + t.parts[0].Type.sqlNamed(nameOf) + ", " + t.parts[1].Type.sqlNamed(nameOf) + ")"
	case t.kind == "struct":
		return "STRUCT(" + joinEach(t.parts, func(part field) string {
			return duckfamily.Quote(nameOf(part)) + " " + part.Type.sqlNamed(nameOf)
		}) + ")"
	}
	return plainTypes[t.kind]
}

func joinEach[T any](items []T, write func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return strings.Join(texts, ", ")
}

// MarshalJSON writes the type as a schemaString has it.
func (t dataType) MarshalJSON() ([]byte, error) { return json.Marshal(t.logged()) }

func (t dataType) logged() any {
	switch t.kind {
	case "decimal":
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	case "array":
		return struct {
			Type         string   `json:"type"`
			ElementType  dataType `json:"elementType"`
			ContainsNull bool     `json:"containsNull"`
		}{t.kind, t.parts[0].Type, t.parts[0].Nullable}
	case "map":
		return struct {
			Type              string   `json:"type"`
			KeyType           dataType `json:"keyType"`
			ValueType         dataType `json:"valueType"`
			ValueContainsNull bool     `json:"valueContainsNull"`
		}{t.kind, t.parts[0].Type, t.parts[1].Type, t.parts[1].Nullable}
	case "struct":
		return struct {
			Type   string  `json:"type"`
			Fields []field `json:"fields"`
		}{t.kind, t.parts}
	}
	return t.kind
}

func encodeSchema(fields []field) string { return toJSON(dataType{kind: "struct", parts: fields}) }

// parseSchema gives errors that go on from the words "its schema".
func parseSchema(text string) ([]field, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return nil, fmt.Errorf("is not JSON: %w", err)
	}
	schema, err := parseType(tree, 0)
	if err == nil && (schema.kind != "struct" || !schema.isNested()) {
		err = errors.New("has no columns")
	}
	return schema.parts, err
}

func parseType(tree any, depth int) (t dataType, err error) {
	if name, isPlain := tree.(string); isPlain && name != "array" && name != "map" {
		if strings.HasPrefix(name, "decimal") {
			return parseDecimal(name)
		}
		return dataType{kind: name}, nil
	}
	if depth > maxNesting {
		return t, fmt.Errorf("nests types more than %d deep", maxNesting)
	}
	object, _ := tree.(map[string]any)
	add := func(name string, partTree, nullable any, metadata map[string]any) {
		part := field{Name: name, Nullable: nullable != false, Metadata: metadata}
		if err == nil {
			part.Type, err = parseType(partTree, depth+1)
		}
		t.parts = append(t.parts, part)
	}
	switch t.kind, _ = object["type"].(string); t.kind {
	case "array":
		add("element", object["elementType"], object["containsNull"], nil)
	case "map":
		add("key", object["keyType"], true, nil)
		add("value", object["valueType"], object["valueContainsNull"], nil)
	case "struct":
		members, _ := object["fields"].([]any)
		for _, member := range members {
			member, _ := member.(map[string]any)
			name, _ := member["name"].(string)
			metadata, _ := member["metadata"].(map[string]any)
			if metadata == nil {
				metadata = map[string]any{}
			}
			add(name, member["type"], member["nullable"], metadata)
		}
		if err == nil {
			err = checkNames(t.parts)
		}
	case "udt":
		return parseType(object["sqlType"], depth+1)
	default:
		err = errors.New("has a field without a known type")
	}
	return t, err
}

func parseDecimal(name string) (dataType, error) {
	if name == "decimal" {
		return dataType{kind: "decimal", precision: 10}, nil
	}
	first, second, _ := strings.Cut(strings.Trim(name[len("decimal"):], "()"), ",")
	precision, _ := strconv.Atoi(strings.TrimSpace(first))
	scale, err := strconv.Atoi(strings.TrimSpace(second))
	if err != nil || precision < 1 || precision > 38 || scale < 0 || scale > precision {
		return dataType{}, fmt.Errorf("has the invalid type %q", name)
	}
	return dataType{kind: "decimal", precision: precision, scale: scale}, nil
}

func checkNames(fields []field) error {
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		name := strings.ToLower(f.Name)
		if name == "" {
			return errors.New("has a field without a name")
		}
		if seen[name] {
			return fmt.Errorf("has the name %q twice; Delta ignores letter case in names", f.Name)
		}
		seen[name] = true
	}
	return nil
}

func findField(fields []field, name string) *field {
	for i := range fields {
		if strings.EqualFold(fields[i].Name, name) {
			return &fields[i]
		}
	}
	return nil
}

// allParts yields the fields and all that is nested in them.
func allParts(fields []field) iter.Seq[field] {
	return func(yield func(field) bool) {
		for _, f := range fields {
			if !yield(f) {
				return
			}
			for part := range allParts(f.Type.parts) {
				if !yield(part) {
					return
				}
			}
		}
	}
}

func (f field) comment() string {
	comment, _ := f.Metadata["comment"].(string)
	return comment
}

func columnsOf(fields []field) []Column {
	columns := make([]Column, len(fields))
	for i, f := range fields {
		columns[i] = Column{Name: f.Name, Type: f.Type.sql(), NotNull: !f.Nullable, Comment: f.comment()}
	}
	return columns
}
