package builtin

import (
	"slices"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	"tenon/coordinator/internal/scope"
	"tenon/sdk/adapterv1"
)

// configs are the macros that answer from a node's config and the command's flags.
func configs() []macro {
	return slices.Concat(
		file("macros/materializations/configs.sql",
			jinja("set_sql_header", "config", `{% do config.set('sql_header', caller()) %}`),
			native("should_full_refresh", "", func(c *scope.Context, _ *scope.Call) (py.Value, error) {
				return configOrFlag(c, "full_refresh", c.Runtime.Invocation.Flags.FullRefresh), nil
			}),
			native("should_store_failures", "", func(c *scope.Context, _ *scope.Call) (py.Value, error) {
				return configOrFlag(c, "store_failures", c.Runtime.Invocation.Flags.StoreFailures), nil
			})),
		file("macros/materializations/models/incremental/is_incremental.sql", native("is_incremental", "", isIncremental, "should_full_refresh")),
		file("macros/adapters/runtime.sql", jinja("is_core_v2", "", `{{ return(dbt_version.startswith('2.')) }}`)),
	)
}

func configOrFlag(c *scope.Context, key string, flag bool) py.Value {
	if value := c.ConfigValue(key); value != nil {
		return value
	}
	return flag
}

func isIncremental(c *scope.Context, _ *scope.Call) (py.Value, error) {
	if !c.Executing() || c.Node == nil || !buildsIncrementally(c) {
		return false, nil
	}
	// In a unit test `this` is no relation, and only an override makes the run incremental.
	this, ok := c.Value("this").(*relation.Relation)
	if !ok {
		return false, nil
	}
	existing, err := c.Find(this)
	if existing == nil || existing.Kind != relation.KindTable {
		return false, err
	}
	refresh, err := c.Call("should_full_refresh")
	return !py.Truth(refresh), err
}

func buildsIncrementally(c *scope.Context) bool {
	config := c.Node.Config
	name := config.Materialized()
	return name == "incremental" || slices.ContainsFunc(c.Runtime.Description.GetMaterializations(), func(own *adapterv1.Materialization) bool {
		key := own.GetIncrementalConfigKey()
		return own.GetName() == name && own.GetIncremental() && (key == "" || config.Bool(key))
	})
}
