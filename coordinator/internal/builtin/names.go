package builtin

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
)

func names() []macro {
	const folder = "macros/get_custom_name/"
	return slices.Concat(
		file(folder+"get_custom_alias.sql", dispatched(native("generate_alias_name", "custom_alias_name=none, node=none", aliasName))),
		file(folder+"get_custom_database.sql", dispatched(native("generate_database_name", "custom_database_name=none, node=none", databaseName))),
		file(folder+"get_custom_schema.sql",
			dispatched(native("generate_schema_name", "custom_schema_name=none, node=none", schemaName)),
			native("generate_schema_name_for_env", "custom_schema_name, node", schemaNameForEnv)),
		file(folder+"get_latest_version_pointer_alias.sql",
			dispatched(native("generate_latest_version_pointer_alias", "custom_alias_name=none, node=none", pointerAlias))),
	)
}

// field is Jinja's value.name, or nil.
func field(value py.Value, name string) py.Value {
	found, ok := py.GetAttr(value, name)
	if !ok {
		found, _ = py.GetItem(value, name)
	}
	return found
}

func targetText(c *scope.Context, key string) string { return py.Str(field(c.Value("target"), key)) }

func pointerAlias(_ *scope.Context, call *scope.Call) (py.Value, error) {
	if py.Truth(call.Args[0]) {
		return py.Strip(call.Text(0)), nil
	}
	return py.Str(field(call.Args[1], "name")), nil
}

func aliasName(c *scope.Context, call *scope.Call) (py.Value, error) {
	if version := field(call.Args[1], "version"); py.Truth(version) && !py.Truth(call.Args[0]) {
		return py.Str(field(call.Args[1], "name")) + "_v" + strings.ReplaceAll(py.Str(version), ".", "_"), nil
	}
	return pointerAlias(c, call)
}

func databaseName(c *scope.Context, call *scope.Call) (py.Value, error) {
	if call.Args[0] != nil {
		return call.Text(0), nil
	}
	// A warehouse with no databases has none here, which must not print as None.
	return field(c.Value("target"), "database"), nil
}

func schemaName(c *scope.Context, call *scope.Call) (py.Value, error) {
	if call.Args[0] == nil {
		return targetText(c, "schema"), nil
	}
	return targetText(c, "schema") + "_" + py.Strip(call.Text(0)), nil
}

func schemaNameForEnv(c *scope.Context, call *scope.Call) (py.Value, error) {
	if call.Args[0] == nil || targetText(c, "name") != "prod" {
		return targetText(c, "schema"), nil
	}
	return py.Strip(call.Text(0)), nil
}
