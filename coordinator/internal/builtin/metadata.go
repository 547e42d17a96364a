package builtin

import (
	"slices"

	"tenon/coordinator/internal/adapter"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
	"tenon/coordinator/internal/table"
	"tenon/sdk/adapterv1"
)

// metadata are the macros that read the warehouse's catalog. Each returns a table with dbt's columns.
func metadata() []macro {
	return file("macros/adapters/metadata.sql",
		dispatched(native("get_catalog_relations", "information_schema, relations", reading(catalog))),
		dispatched(native("get_catalog", "information_schema, schemas", reading(catalog))),
		dispatched(jinja("information_schema_name", "database", `{{ database ~ '.' if database }}INFORMATION_SCHEMA`)),
		dispatched(native("list_schemas", "database", reading(listSchemas))),
		dispatched(native("check_schema_exists", "information_schema, schema", reading(countSchemas))),
		dispatched(native("list_relations_without_caching", "schema_relation", reading(listRelations))),
		unsupported("list_function_relations_without_caching", "schema_relation"),
		unsupported("get_catalog_for_single_relation", "relation"),
		unsupported("get_relations", ""),
		unsupported("get_relation_last_modified", "information_schema, relations"),
	)
}

// reading is a macro that gives an empty table while the project is parsed.
func reading(read scope.Func) scope.Func {
	return func(c *scope.Context, call *scope.Call) (py.Value, error) {
		if !c.Executing() {
			return table.Empty(), nil
		}
		return read(c, call)
	}
}

func schemasOf(c *scope.Context, database string) ([]*adapterv1.Relation, error) {
	// dbt hands the macro a quoted name.
	if quote := c.Runtime.Relations.Quote(""); len(database) > len(quote) && database == c.Runtime.Relations.Quote(database[1:len(database)-1]) {
		database = database[1 : len(database)-1]
	}
	result, err := c.Do(&adapterv1.ListSchemas{Database: database})
	if err != nil {
		return nil, err
	}
	return result.GetRelations(), nil
}

func listSchemas(c *scope.Context, call *scope.Call) (py.Value, error) {
	schemas, err := schemasOf(c, call.Text(0))
	rows := make([][]py.Value, len(schemas))
	for i, schema := range schemas {
		rows[i] = []py.Value{schema.GetSchema()}
	}
	return table.New([]string{"schema_name"}, rows), err
}

func countSchemas(c *scope.Context, call *scope.Call) (py.Value, error) {
	database, _ := field(call.Args[0], "database").(string)
	schemas, err := schemasOf(c, database)
	count := int64(0)
	if slices.ContainsFunc(schemas, func(schema *adapterv1.Relation) bool {
		return c.Runtime.Relations.SameName(schema.GetSchema(), call.Text(1))
	}) {
		count = 1
	}
	return table.New([]string{"count"}, [][]py.Value{{count}}), err
}

func listRelations(c *scope.Context, call *scope.Call) (py.Value, error) {
	schema, err := scope.RelationArg(call, 0)
	if err != nil {
		return nil, err
	}
	result, err := c.Do(&adapterv1.ListRelations{Schema: adapter.SchemaOf(schema.Proto())})
	if err != nil {
		return nil, err
	}
	rows := make([][]py.Value, len(result.GetRelations()))
	for i, found := range result.GetRelations() {
		rows[i] = []py.Value{found.GetDatabase(), found.GetIdentifier(), found.GetSchema(), found.GetKind()}
	}
	return table.New([]string{"database", "name", "schema", "type"}, rows), nil
}

// catalog describes relations, or whole schemas that are given by name.
func catalog(c *scope.Context, call *scope.Call) (py.Value, error) {
	wanted, err := py.Items(call.Args[1])
	if err != nil {
		return nil, err
	}
	database, _ := field(call.Args[0], "database").(string)
	request := &adapterv1.GetCatalog{}
	for _, each := range wanted {
		name := &adapterv1.Relation{Database: database, Schema: py.Str(each)}
		if given, ok := each.(interface{ Proto() *adapterv1.Relation }); ok {
			name = given.Proto()
		}
		request.Relations = append(request.Relations, name)
	}
	result, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	var rows [][]py.Value
	for _, entry := range result.GetCatalog() {
		name := entry.GetRelation()
		for i, column := range entry.GetColumns() {
			rows = append(rows, []py.Value{
				name.GetDatabase(), name.GetSchema(), name.GetIdentifier(), entry.GetType(), orNone(entry.GetComment()),
				column.GetName(), int64(i + 1), column.GetType(), orNone(column.GetComment()), orNone(entry.GetOwner()),
			})
		}
	}
	return table.New([]string{
		"table_database", "table_schema", "table_name", "table_type", "table_comment",
		"column_name", "column_index", "column_type", "column_comment", "table_owner",
	}, rows), nil
}

func orNone(text string) py.Value {
	if text == "" {
		return nil
	}
	return text
}
