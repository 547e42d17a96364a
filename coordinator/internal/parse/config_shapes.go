package parse

import "tenon/coordinator/internal/manifest"

// configShape returns the keys that dbt defines for a type's config.
func configShape(kind manifest.ResourceType) *shape {
	switch kind {
	case manifest.TypeModel:
		return modelConfig
	case manifest.TypeSeed:
		return seedConfig
	case manifest.TypeSnapshot:
		return snapshotConfig
	case manifest.TypeTest:
		return testConfig
	case manifest.TypeFunction:
		return functionConfig
	case manifest.TypeSource:
		return sourceConfig
	case manifest.TypeExposure:
		return exposureConfig
	case manifest.TypeUnitTest:
		return unitTestConfig
	case manifest.TypeMetric, manifest.TypeSemanticModel:
		return semanticConfig
	case manifest.TypeSavedQuery:
		return savedQueryConfig
	case manifest.TypeGroup:
		return groupConfig
	default:
		return nodeConfig
	}
}

var commonConfig = &shape{fields: []field{
	{name: "enabled", shape: aBool, fallback: true},
	{name: "alias", shape: asText, need: nullable},
	{name: "schema", shape: asText, need: nullable},
	{name: "database", shape: asText, need: nullable},
	{name: "tags", shape: asTexts, merge: mergeLists},
	{name: "meta", shape: aMap, merge: mergeMaps},
	{name: "group", shape: asText, need: nullable},
	{name: "static_analysis", shape: asText, need: nullable},
}}

var nodeConfig = &shape{accepts: isMap, others: keepOthers, more: commonConfig, fields: []field{
	{name: "materialized", shape: asText, fallback: "view"},
	{name: "incremental_strategy", shape: asText, need: nullable},
	{name: "batch_size", shape: anything, need: nullable},
	{name: "lookback", shape: anything, need: nullable, fallback: int64(1)},
	{name: "begin", shape: anything, need: nullable},
	{name: "persist_docs", shape: aMap},
	{name: "post-hook", shape: hooksShape, merge: mergeHooks},
	{name: "pre-hook", shape: hooksShape, merge: mergeHooks},
	{name: "quoting", shape: aMap, merge: mergeMaps},
	{name: "column_types", shape: aMap, merge: mergeMaps},
	{name: "full_refresh", shape: aBool, need: nullable},
	{name: "unique_key", shape: asTextOrTexts, need: nullable},
	{name: "on_schema_change", shape: asText, need: nullable, fallback: "ignore"},
	{name: "on_configuration_change", shape: &shape{accepts: isText, oneOf: []string{"apply", "continue", "fail"}}, fallback: "apply"},
	{name: "grants", shape: aMap, merge: mergeGrants},
	{name: "packages", shape: asTexts, merge: mergeLists},
	{name: "docs", merge: mergeMaps, shape: &shape{accepts: isMap, others: dropOthers, more: docsShape}},
	{name: "contract", merge: mergeMaps, shape: &shape{accepts: isMap, others: dropOthers, fields: []field{
		{name: "enforced", shape: aBool},
		{name: "alias_types", shape: aBool, fallback: true},
	}}},
	{name: "event_time", shape: anything, need: nullable},
	{name: "concurrent_batches", shape: anything, need: nullable},
}}

var asTextOrTexts = &shape{accepts: isText | isList, converts: true, item: asText}

var docsShape = &shape{accepts: isMap, noun: "`docs`", fields: []field{
	{name: "show", shape: aBool, fallback: true},
	{name: "node_color", shape: asText, need: nullable},
}}

var hooksShape = &shape{accepts: isList, item: &shape{accepts: isMap | isText, noun: "a hook", others: dropOthers, fields: []field{
	{name: "sql", shape: asText, need: required},
	{name: "transaction", shape: aBool, fallback: true},
	{name: "index", shape: asInt, need: nullable},
}}}

var (
	accessShape = &shape{accepts: isText, oneOf: []string{manifest.AccessPrivate, manifest.AccessProtected, manifest.AccessPublic}}
	periodShape = &shape{accepts: isText, oneOf: []string{"minute", "hour", "day"}}
)

var modelConfig = &shape{accepts: isMap, others: keepOthers, more: nodeConfig, fields: []field{
	{name: "access", shape: accessShape, fallback: manifest.AccessProtected},
	{name: "freshness", need: nullable, merge: mergeBuildAfter, shape: &shape{accepts: isMap, others: dropOthers, fields: []field{
		{name: "build_after", shape: &shape{accepts: isMap, others: dropOthers, fields: []field{
			{name: "count", shape: asInt, need: nullable},
			{name: "period", shape: periodShape, need: nullable},
			{name: "updates_on", shape: &shape{accepts: isText, oneOf: []string{"all", "any"}}, fallback: "any"},
		}}},
	}}},
	{name: "on_error", shape: &shape{accepts: isText, oneOf: []string{"skip_children", "continue"}}, need: nullable},
	{name: "latest_version_pointer", merge: mergeSwitch, shape: &shape{accepts: isMap, others: dropOthers, fields: []field{
		{name: "enabled", shape: aBool, need: nullable},
		{name: "alias", shape: asText, need: nullable},
	}}},
}}

var seedConfig = &shape{accepts: isMap, others: keepOthers, more: nodeConfig, fields: []field{
	{name: "materialized", shape: &shape{accepts: isText, oneOf: []string{"seed"}}, fallback: "seed"},
	{name: "delimiter", shape: asText, fallback: ","},
	{name: "quote_columns", shape: aBool, need: nullable},
}}

var snapshotConfig = &shape{accepts: isMap, others: keepOthers, more: nodeConfig, fields: []field{
	{name: "materialized", shape: asText, fallback: "snapshot"},
	{name: "strategy", shape: asText, need: nullable},
	{name: "target_schema", shape: asText, need: nullable},
	{name: "target_database", shape: asText, need: nullable},
	{name: "updated_at", shape: asText, need: nullable},
	{name: "check_cols", shape: asTextOrTexts, need: nullable},
	{name: "snapshot_meta_column_names", shape: &shape{accepts: isMap, others: dropOthers, fields: []field{
		{name: "dbt_valid_to", shape: asText, need: nullable},
		{name: "dbt_valid_from", shape: asText, need: nullable},
		{name: "dbt_scd_id", shape: asText, need: nullable},
		{name: "dbt_updated_at", shape: asText, need: nullable},
		{name: "dbt_is_deleted", shape: asText, need: nullable},
	}}},
	{name: "dbt_valid_to_current", shape: asText, need: nullable},
}}

var testConfig = &shape{accepts: isMap, others: keepOthers, more: commonConfig, fields: []field{
	{name: "schema", shape: asText, need: nullable, fallback: "dbt_test__audit"},
	{name: "materialized", shape: &shape{accepts: isText, oneOf: []string{"test"}}, fallback: "test"},
	{name: "severity", shape: asText, fallback: "ERROR"},
	{name: "store_failures", shape: aBool, need: nullable},
	{name: "store_failures_as", shape: asText, need: nullable},
	{name: "sql_header", shape: anything, need: nullable},
	{name: "where", shape: asText, need: nullable},
	{name: "limit", shape: asInt, need: nullable},
	{name: "fail_calc", shape: asText, fallback: "count(*)"},
	{name: "warn_if", shape: asText, fallback: "!= 0"},
	{name: "error_if", shape: asText, fallback: "!= 0"},
}}

var functionConfig = &shape{accepts: isMap, others: keepOthers, more: nodeConfig, fields: []field{
	{name: "materialized", shape: asText, fallback: "function"},
	{name: "type", shape: &shape{accepts: isText, oneOf: []string{"scalar", "aggregate", "table"}}, fallback: "scalar"},
	{name: "volatility", shape: &shape{accepts: isText, oneOf: []string{"deterministic", "stable", "non-deterministic"}}, need: nullable},
	{name: "runtime_version", shape: asText, need: nullable},
	{name: "entry_point", shape: asText, need: nullable},
	{name: "snowflake", shape: &shape{accepts: isMap, others: dropOthers, fields: []field{{name: "quote_args", shape: aBool, fallback: true}}}},
}}

var sourceConfig = &shape{accepts: isMap, others: keepOthers, fields: []field{
	{name: "enabled", shape: aBool, fallback: true},
	{name: "event_time", shape: anything, need: nullable},
	{name: "freshness", shape: freshnessConfig},
	{name: "loaded_at_field", shape: asText, need: nullable},
	{name: "loaded_at_query", shape: asText, need: nullable},
	{name: "meta", shape: aMap, merge: mergeMaps},
	{name: "tags", shape: asTextOrTexts},
	{name: "static_analysis", shape: asText, need: nullable},
}}

var freshnessConfig = &shape{accepts: isMap | isNull, others: dropOthers, fields: []field{
	{name: "warn_after", shape: ageConfig},
	{name: "error_after", shape: ageConfig},
	{name: "filter", shape: asText, need: nullable},
}}

var ageConfig = &shape{accepts: isMap | isNull, others: dropOthers, fields: []field{
	{name: "count", shape: asInt, need: nullable},
	{name: "period", shape: periodShape, need: nullable},
}}

var exposureConfig = &shape{accepts: isMap, others: keepOthers, fields: []field{
	{name: "enabled", shape: aBool, fallback: true},
	{name: "tags", shape: asTextOrTexts},
	{name: "meta", shape: aMap},
}}

var unitTestConfig = &shape{accepts: isMap, others: keepOthers, fields: []field{
	{name: "tags", shape: asTexts, merge: mergeLists},
	{name: "meta", shape: aMap, merge: mergeMaps},
	{name: "enabled", shape: aBool, fallback: true},
	{name: "static_analysis", shape: asText, need: nullable},
}}

var semanticConfig = &shape{accepts: isMap, others: keepOthers, fields: []field{
	{name: "enabled", shape: aBool, fallback: true},
	{name: "group", shape: asText, need: nullable},
	{name: "meta", shape: aMap, merge: mergeMaps},
}}

var exportAsShape = &shape{accepts: isText, anyCase: true, oneOf: []string{"table", "view"}}

var savedQueryConfig = &shape{accepts: isMap, others: keepOthers, more: semanticConfig, fields: []field{
	{name: "export_as", shape: exportAsShape, need: nullable},
	{name: "schema", shape: asText, need: nullable},
	{name: "cache", shape: &shape{accepts: isMap, others: dropOthers, fields: []field{{name: "enabled", shape: aBool}}}},
}}

var groupConfig = &shape{accepts: isMap, others: keepOthers, fields: []field{{name: "meta", shape: aMap, merge: mergeMaps}}}
