package scope

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// ErrFailFast is the cause of `exceptions.raise_fail_fast_error`, which ends the whole run.
var ErrFailFast = errors.New("a macro ended the run")

// JinjaWarning is the event of `exceptions.warn`.
var JinjaWarning = events.Kind{Name: "JinjaLogWarning", Code: "I061"}

// exceptionsValue is Jinja's `exceptions`.
type exceptionsValue struct{ c *Context }

func (exceptionsValue) TypeName() string { return "dict" }

func (v exceptionsValue) Keys() []py.Value {
	var names []py.Value
	for _, each := range exceptions() {
		names = append(names, each.Name)
	}
	return names
}

func (v exceptionsValue) Item(key py.Value) (py.Value, bool) {
	name, _ := key.(string)
	function := v.c.Runtime.exceptions()[name]
	return boundMethod{v.c, function}, function != nil
}

// raise is a function that fails with a message made from its arguments, as they print.
func raise(name, params string, kind diag.Kind, format string) Method {
	return Method{Name: name, Params: params, Func: func(_ *Context, call *Call) (py.Value, error) {
		texts := make([]any, len(call.Args))
		for i, arg := range call.Args {
			if id, ok := py.GetItem(arg, "unique_id"); ok {
				arg = id
			}
			texts[i] = py.Str(arg)
		}
		return nil, &diag.Diagnostic{Kind: kind, Message: strings.TrimSpace(fmt.Sprintf(format, texts...))}
	}}
}

func exceptions() []Method {
	return []Method{
		raise("raise_compiler_error", "msg, node=none", diag.Compilation, "%[1]s"),
		raise("raise_database_error", "msg, node=none", diag.Database, "%[1]s"),
		raise("raise_dependency_error", "msg", diag.Runtime, "%[1]s"),
		raise("raise_not_implemented", "msg", diag.Runtime, "not implemented: %[1]s"),
		raise("raise_cache_inconsistent", "message", diag.Runtime, "the cache of relations is inconsistent: %[1]s"),
		raise("missing_config", "model, name", diag.Compilation, "%[1]s does not set the required config '%[2]s'"),
		raise("missing_materialization", "model, adapter_type", diag.Compilation, "the %[2]s adapter has no materialization for %[1]s"),
		raise("missing_relation", "relation, model=none", diag.Compilation, "the relation %[1]s was not found"),
		raise("relation_wrong_type", "relation, expected_type, model=none", diag.Compilation,
			"cannot create the %[2]s %[1]s, since a relation of another kind has that name; drop it, or run with --full-refresh"),
		raise("raise_ambiguous_alias", "node_1, node_2, duped_name=none", diag.Compilation, "%[1]s and %[2]s would build the same relation"),
		raise("raise_ambiguous_catalog_match", "unique_id, match_1, match_2", diag.Compilation, "two relations in the warehouse match %[1]s: %[2]s and %[3]s"),
		raise("raise_dataclass_not_dict", "obj", diag.Compilation, "%[1]s is an object, and cannot be used as a dict"),
		raise("raise_dep_not_found", "node, node_description, required_pkg", diag.Compilation, "%[2]s needs the package '%[3]s', which is not installed; run `tenon deps`"),
		raise("raise_duplicate_patch_name", "patch_1, existing_patch_path", diag.Compilation, "%[1]s is described a second time; the first is in %[2]s"),
		raise("raise_duplicate_resource_name", "node_1, node_2", diag.Compilation, "%[1]s and %[2]s have the same name"),
		raise("raise_invalid_property_yml_version", "path, issue", diag.Compilation, "the property file %[1]s is not valid: %[2]s"),
		raise("column_type_missing", "column_names", diag.Compilation, "a contract needs the `data_type` of every column, and these have none: %[1]s"),
		{Name: "raise_contract_error", Params: "yaml_columns, sql_columns", Func: raiseContractError},
		{Name: "raise_fail_fast_error", Params: "msg, node=none", Func: func(_ *Context, call *Call) (py.Value, error) {
			return nil, &diag.Diagnostic{Kind: diag.Runtime, Message: call.Text(0), Cause: ErrFailFast}
		}},
		{Name: "warn", Params: "msg, node=none", Func: func(c *Context, call *Call) (py.Value, error) {
			return "", c.Warn(JinjaWarning, py.Str(call.Args[0]))
		}},
		{Name: "warn_snapshot_timestamp_data_types", Params: "snapshot_time_data_type, updated_at_data_type", Func: func(c *Context, call *Call) (py.Value, error) {
			return nil, c.Warn(events.Kind{Name: "SnapshotTimestampWarning", Code: "Q043"}, fmt.Sprintf(
				"The snapshot's time columns are %s, but its `updated_at` is %s. Cast it to the same type.", call.Text(0), call.Text(1)))
		}},
	}
}

// raiseContractError compares two lists of dicts with `name` and `data_type`.
func raiseContractError(_ *Context, call *Call) (py.Value, error) {
	typesOf := func(columns py.Value) *py.Dict {
		types := py.NewDict(0)
		for _, column := range manifest.Items(columns) {
			name, _ := py.GetItem(column, "name")
			dataType, _ := py.GetItem(column, "data_type")
			types.Set(py.Str(name), py.Str(dataType))
		}
		return types
	}
	promised, built := typesOf(call.Args[0]), typesOf(call.Args[1])
	var text strings.Builder
	for name, dataType := range built.All() {
		if wanted, ok := promised.Get(name); !ok {
			fmt.Fprintf(&text, "\n  %s (%s): missing in contract", name, dataType)
		} else if wanted != dataType {
			fmt.Fprintf(&text, "\n  %s: data type mismatch: the query gives %s and the contract says %s", name, dataType, wanted)
		}
	}
	for name, dataType := range promised.All() {
		if !built.Has(name) {
			fmt.Fprintf(&text, "\n  %s (%s): missing in definition", name, dataType)
		}
	}
	return nil, mistake("the model's columns do not match its enforced contract:%s", text.String())
}

func tryOrCompilerError(args py.Args) (py.Value, error) {
	if len(args.Positional) < 2 {
		return nil, py.TypeError("try_or_compiler_error() takes a message, a function and that function's arguments")
	}
	inner := args
	inner.Positional = args.Positional[2:]
	value, err := py.Call(args.Positional[1], inner)
	if err != nil && !errors.Is(err, context.Canceled) {
		return nil, mistake("%s", py.Str(args.Positional[0]))
	}
	return value, err
}
