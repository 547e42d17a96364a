package databricks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"tenon/sdk/catalog"
)

// column is a column as Unity Catalog lists it.
type column struct {
	Name           string `json:"name"`
	TypeName       string `json:"type_name"`
	TypeText       string `json:"type_text"`
	TypeJSON       string `json:"type_json"`
	Position       int    `json:"position"`
	Nullable       bool   `json:"nullable"`
	PartitionIndex *int   `json:"partition_index,omitempty"`
	Comment        string `json:"comment,omitempty"`
}

// Register implements catalog.Registrar. Unity Catalog has no call that changes
// a table's columns, so only those of a new table are listed.
func (c *Catalog) Register(ctx context.Context, table catalog.Table, commit catalog.Commit) error {
	columns, err := columnsOf(commit)
	if err != nil {
		return err
	}
	info, err := c.lookUp(ctx, table)
	switch {
	case err != nil:
		return err
	case info != nil && info.format() == formatDelta:
		comments := map[string]string{}
		for _, column := range columns {
			comments[column.Name] = column.Comment
		}
		return c.copyComments(ctx, table, info, &commit.Comment, comments)
	case info != nil:
		// The Iceberg table that this one replaces.
		if err := c.DropTable(ctx, table); err != nil {
			return err
		}
	}
	address, err := c.newURL(ctx, table)
	if err != nil {
		return err
	}
	err = c.call(ctx, http.MethodPost, unityAPI+"/tables", object{
		"catalog_name": c.config.CatalogName, "schema_name": table.Schema, "name": table.Identifier, "comment": commit.Comment,
		"table_type": "EXTERNAL", "data_source_format": "DELTA", "storage_location": address, "columns": columns,
	}, nil)
	if err != nil {
		// Another writer of the same log may have registered it first.
		if info, _ := c.lookUp(ctx, table); info != nil && strings.TrimRight(info.Location, "/") == address {
			return nil
		}
	}
	return err
}

type sparkField struct {
	Name     string
	Type     any
	Nullable bool
	Metadata struct{ Comment string }
}

func columnsOf(commit catalog.Commit) ([]column, error) {
	var schema struct{ Fields []json.RawMessage }
	if err := json.Unmarshal([]byte(commit.Schema), &schema); err != nil {
		return nil, fmt.Errorf("the table's Delta schema: %w", err)
	}
	columns := make([]column, len(schema.Fields))
	for i, text := range schema.Fields {
		var field sparkField
		if err := json.Unmarshal(text, &field); err != nil {
			return nil, fmt.Errorf("the table's Delta schema: %w", err)
		}
		typeName, typeText := describeType(field.Type)
		columns[i] = column{
			Name: field.Name, TypeName: typeName, TypeText: typeText, TypeJSON: string(text),
			Position: i, Nullable: field.Nullable, Comment: field.Metadata.Comment,
		}
		if index := slices.Index(commit.PartitionBy, field.Name); index >= 0 {
			columns[i].PartitionIndex = &index
		}
	}
	return columns, nil
}

// describeType gives Unity Catalog's name for a Spark type, and the type as SQL.
func describeType(sparkType any) (name, text string) {
	textOf := func(inner any) string {
		_, text := describeType(inner)
		return text
	}
	nested, _ := sparkType.(object)
	switch nested["type"] {
	case "array":
		return "ARRAY", "array<" + textOf(nested["elementType"]) + ">"
	case "map":
		return "MAP", "map<" + textOf(nested["keyType"]) + "," + textOf(nested["valueType"]) + ">"
	case "struct":
		fields, _ := nested["fields"].([]any)
		parts := make([]string, len(fields))
		for i, item := range fields {
			field, _ := item.(object)
			parts[i] = quote(fmt.Sprint(field["name"])) + ":" + textOf(field["type"])
		}
		return "STRUCT", "struct<" + strings.Join(parts, ",") + ">"
	}
	text = fmt.Sprint(sparkType)
	name, _, _ = strings.Cut(strings.ToUpper(text), "(")
	return strings.Replace(name, "INTEGER", "INT", 1), cmp.Or(map[string]string{"byte": "tinyint", "short": "smallint", "integer": "int", "long": "bigint"}[text], text)
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// literal escapes as Spark SQL does, where a doubled quote would end one literal and start another,
// and where ${NAME} would be filled in.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, `$`, `\u0024`).Replace(text) + "'"
}

// copyComments brings Unity Catalog's own comments up to date, which only SQL
// can do. A comment that was written there, and not in the project, stays.
func (c *Catalog) copyComments(ctx context.Context, table catalog.Table, info *tableInfo, comment *string, columns map[string]string) error {
	if c.config.DocsHTTPPath == "" {
		return nil
	}
	name := quote(c.config.CatalogName) + "." + quote(table.Schema) + "." + quote(table.Identifier)
	if comment != nil && *comment != "" && *comment != info.Comment {
		if err := c.execute(ctx, "COMMENT ON TABLE "+name+" IS "+literal(*comment)); err != nil {
			return err
		}
	}
	var changes []string
	for _, named := range slices.Sorted(maps.Keys(columns)) {
		text := columns[named]
		if text != "" && !slices.ContainsFunc(info.Columns, func(c column) bool { return c.Name == named && c.Comment == text }) {
			changes = append(changes, quote(named)+" COMMENT "+literal(text))
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return c.execute(ctx, "ALTER TABLE "+name+" ALTER COLUMN "+strings.Join(changes, ", "))
}

func (c *Catalog) execute(ctx context.Context, statement string) error {
	var reply struct {
		Status struct {
			State string
			Error struct{ Message string }
		}
	}
	err := c.call(ctx, http.MethodPost, "/api/2.0/sql/statements", object{
		"statement": statement, "warehouse_id": c.config.docsWarehouse(), "wait_timeout": "50s", "on_wait_timeout": "CANCEL",
	}, &reply)
	if err == nil && reply.Status.State != "SUCCEEDED" {
		return fmt.Errorf("the SQL warehouse %s did not set a comment: %s", c.config.docsWarehouse(), cmp.Or(reply.Status.Error.Message, reply.Status.State))
	}
	return err
}
