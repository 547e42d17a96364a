package materialize

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	"tenon/coordinator/internal/scope"
	pb "tenon/sdk/adapterv1"
)

// Library returns the materializations, the macros for their steps and the
// `adapter` methods that serve them, for a plugin with this description.
func Library(description *pb.Description) scope.Library {
	macros := slices.Concat(
		hookMacros(), createMacros(), editMacros(), contractMacros(), grantMacros(), docMacros(), indexMacros(),
		strategyMacros(), schemaChangeMacros(), snapshotMacros(), snapshotStrategyMacros(), seedMacros(),
		materializedViewMacros(), cloneMacros(), functionMacros(), testMacros(), fixtureMacros(), pythonMacros(),
	)
	if slices.Contains(description.GetCapabilities(), pb.Capability_CAPABILITY_RENDER) {
		for _, each := range slices.Concat(dialectCreateMacros(), dialectStrategyMacros(), dialectAliases(macros)) {
			each.Name, each.Path, each.InAdapter = description.GetType()+"__"+each.Name, "macros/adapters.sql", true
			macros = append(macros, each)
		}
	}
	for _, m := range materializations(description) {
		macros = append(macros, m.macro())
	}
	loadSeed := method("load_agate_table", "", func(b *build, _ []py.Value) py.Value { return b.seedTable() })
	submit := method("submit_python_job", "parsed_model, compiled_code", submitPython)
	return scope.Library{Macros: macros, Functions: []scope.Method{loadSeed, submit}, AdapterMethods: append(adapterMethods(), submit)}
}

// dialectAliases returns the default__ forms that write the plugin's SQL already,
// for projects that call them by the name that dbt's adapters give them.
func dialectAliases(macros []macro) []macro {
	names := []string{
		"alter_column_comment", "alter_relation_comment", "drop_materialized_view", "drop_table", "drop_view",
		"formatted_scalar_function_args_sql", "get_alter_materialized_view_as_sql", "get_create_index_sql",
		"get_create_materialized_view_as_sql", "get_drop_index_sql", "get_incremental_default_sql", "get_incremental_microbatch_sql",
		"get_materialized_view_configuration_changes", "get_rename_materialized_view_sql", "get_rename_table_sql", "get_rename_view_sql",
		"get_replace_table_sql", "get_replace_view_sql", "get_show_grant_sql", "get_show_indexes_sql", "refresh_materialized_view", "snapshot_merge_sql",
	}
	var aliases []macro
	for _, each := range macros {
		if name, isDefault := strings.CutPrefix(each.Name, "default__"); isDefault && slices.Contains(names, name) {
			each.Name = name
			aliases = append(aliases, each)
		}
	}
	return aliases
}

// materialization is a lifecycle under its name.
type materialization struct {
	name, path string
	run        lifecycle
	// adapter is the type of the plugin that declares it, or "".
	adapter   string
	languages []string
}

func materializations(description *pb.Description) []materialization {
	// Only an adapter that has the capability is asked to run Python.
	languages := func(python bool) []string {
		if python && slices.Contains(description.GetCapabilities(), pb.Capability_CAPABILITY_PYTHON) {
			return []string{"sql", "python"}
		}
		return nil
	}
	pythonTests := slices.Contains(description.GetCapabilities(), pb.Capability_CAPABILITY_PYTHON_TESTS)
	all := []materialization{
		{name: "view", path: "models/view.sql", run: (*build).view},
		{name: "table", path: "models/table.sql", run: (*build).table, languages: languages(true)},
		{name: "incremental", path: "models/incremental/incremental.sql", run: (*build).incremental, languages: languages(true)},
		{name: "materialized_view", path: "models/materialized_view.sql", run: (*build).materializedView},
		{name: "clone", path: "models/clone/clone.sql", run: (*build).clone},
		{name: "snapshot", path: "snapshots/snapshot.sql", run: (*build).snapshot},
		{name: "seed", path: "seeds/seed.sql", run: (*build).seed},
		{name: "test", path: "tests/test.sql", run: (*build).dataTest, languages: languages(pythonTests)},
		{name: "unit", path: "tests/unit.sql", run: (*build).unitTest},
		{name: "function", path: "functions/function.sql", run: (*build).function, languages: []string{"sql", "python", "javascript"}},
	}
	for _, declared := range description.GetMaterializations() {
		all = append(all, materialization{
			name: declared.GetName(), path: declared.GetName() + ".sql", adapter: description.GetType(), languages: languages(declared.GetPython()),
			run: func(b *build) []*relation.Relation { return b.declared(declared) },
		})
	}
	return all
}

func (m materialization) macroName() string {
	if m.adapter != "" {
		return "materialization_" + m.name + "_" + m.adapter
	}
	return "materialization_" + m.name + "_default"
}

func (m materialization) macro() macro {
	entry := file("materializations/"+m.path, gives(m.macroName(), "", func(b *build, _ []py.Value) py.Value {
		if b.session == nil {
			return ""
		}
		return py.DictOf("relations", py.ListOf(m.run(b)))
	}))[0]
	entry.InAdapter, entry.Languages = m.adapter != "", m.languages
	return entry
}

type macro = scope.Builtin

// file puts macros in one of dbt's files, so that the manifest shows them where dbt's does.
func file(path string, groups ...[]macro) []macro {
	macros := slices.Concat(groups...)
	for i := range macros {
		macros[i].Path = "macros/" + path
	}
	return macros
}

// template is a macro written in Jinja.
func template(name, params, body string) []macro {
	return []macro{{Name: name, Params: params, Body: body}}
}

// step is the body of a macro written in Go. It gets one argument for each parameter.
type step func(b *build, args []py.Value) py.Value

func (run step) compute(c *scope.Context, call *scope.Call) (py.Value, error) {
	b := newBuild(c)
	result := run(b, call.Args)
	return result, b.err
}

// gives is a macro that returns SQL or a value.
func gives(name, params string, run step) []macro {
	return pure(name, params, func(b *build, args []py.Value) py.Value {
		defer b.flush()
		return run(b, args)
	})
}

// pure is gives for a macro that only computes, and so leaves queued operations queued.
func pure(name, params string, run step) []macro {
	return []macro{{Name: name, Params: params, Func: run.compute}}
}

// acts is a macro that works on the warehouse, and does nothing while the project is parsed.
func acts(name, params string, run func(b *build, args []py.Value)) []macro {
	return reads(name, params, func(b *build, args []py.Value) py.Value {
		run(b, args)
		return ""
	})
}

// reads is gives for a macro that needs the warehouse, and returns nothing while the project is parsed.
func reads(name, params string, run step) []macro {
	return gives(name, params, func(b *build, args []py.Value) py.Value {
		if b.session == nil {
			return ""
		}
		return run(b, args)
	})
}

// forwards is a macro that hands its arguments to another.
func forwards(name, params, callee string) []macro {
	return gives(name, params, func(b *build, args []py.Value) py.Value { return b.call(callee, args...) })
}

// dispatched makes a macro the default__ form behind a dispatching macro of its name.
func dispatched(one []macro) []macro { return scope.Dispatched(one[0]) }

func method(name, params string, run step) scope.Method {
	return scope.Method{Name: name, Params: params, Func: run.compute}
}

func adapterMethods() []scope.Method {
	checksTarget := func(b *build, args []py.Value) py.Value {
		if b.session != nil {
			newRecord := len(args) > 2 && attribute(args[2], "hard_deletes") == deletesNewRecord
			b.checkSnapshotTarget(b.columns(b.relation(args[0]))[0], metaColumnsOf(args[1]), newRecord)
		}
		return nil
	}
	return []scope.Method{
		method("render_raw_columns_constraints", "raw_columns", renderColumnDefinitions),
		method("render_raw_model_constraints", "raw_constraints", renderModelConstraints),
		method("standardize_grants_dict", "grants_table", func(b *build, args []py.Value) py.Value { return b.grantsInTable(args[0]) }),
		method("parse_index", "raw_index", parseIndex),
		method("convert_type", "agate_table, col_idx", convertType),
		method("get_incremental_strategy_macro", "model_context, strategy", func(b *build, args []py.Value) py.Value {
			return b.c.Value(b.strategyNamed(textOf(args[1])).macro)
		}),
		method("get_hard_deletes_behavior", "config", func(b *build, args []py.Value) py.Value {
			if b.session == nil {
				return nil
			}
			get, _ := py.GetAttr(args[0], "get")
			return b.hardDeletes(b.callValue(get, "hard_deletes"), b.callValue(get, "invalidate_hard_deletes"))
		}),
		method("valid_snapshot_target", "relation, column_names=none", checksTarget),
		method("assert_valid_snapshot_target_given_strategy", "relation, column_names, strategy", checksTarget),
	}
}
