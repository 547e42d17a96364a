package parse

// The shapes of the entries of properties files. Where dbt lets unknown keys
// pass, so do these.

var described = &shape{fields: []field{
	{name: "name", shape: aText, need: required},
	{name: "description", shape: aText},
	{name: "meta", shape: aMap},
	{name: "data_type", shape: aText, need: nullable},
	{name: "constraints", shape: someMaps},
	{name: "docs", shape: docsShape},
	{name: "config", shape: aMap},
}}

var testsShape = &shape{accepts: isList, item: &shape{accepts: isText | isMap}}

var tested = &shape{more: described, fields: []field{
	{name: "data_tests", shape: testsShape},
	{name: "tests", shape: testsShape},
}}

var columnShape = &shape{accepts: isMap, noun: "a column", others: keepOthers, more: tested, fields: []field{
	{name: "quote", shape: aBool, need: nullable},
	{name: "tags", shape: someTexts},
	{name: "granularity", shape: granularityShape, need: nullable},
	{name: "dimension", shape: columnDimensionShape, need: nullable},
	{name: "entity", shape: columnEntityShape, need: nullable},
}}

var columnsShape = &shape{accepts: isList, item: columnShape}

var constraintShape = &shape{accepts: isMap, noun: "a constraint", others: dropOthers, fields: []field{
	{name: "type", need: required, shape: &shape{accepts: isText, oneOf: []string{"check", "not_null", "unique", "primary_key", "foreign_key", "custom"}}},
	{name: "name", shape: asText, need: nullable},
	{name: "expression", shape: asText, need: nullable},
	{name: "warn_unenforced", shape: aBool, fallback: true},
	{name: "warn_unsupported", shape: aBool, fallback: true},
	{name: "to", shape: asText, need: nullable},
	{name: "to_columns", shape: asTextOrTexts},
	{name: "columns", shape: asTextOrTexts},
}}

var relationShape = &shape{accepts: isMap, noun: "a seed or snapshot", others: keepOthers, more: tested, fields: []field{
	{name: "columns", shape: columnsShape},
	{name: "quote_columns", shape: aBool, need: nullable},
	{name: "access", shape: aText, need: nullable},
}}

var versionName = &shape{accepts: isInt | isFloat | isText}

var modelShape = &shape{accepts: isMap, noun: "a model", others: keepOthers, more: relationShape, fields: []field{
	{name: "latest_version", shape: versionName, need: nullable},
	{name: "versions", shape: &shape{accepts: isList, item: versionShape}},
	{name: "deprecation_date", shape: aText, need: nullable},
	{name: "time_spine", shape: timeSpineShape, need: nullable},
	{name: "semantic_model", shape: modelSemanticsShape, need: nullable},
	{name: "primary_entity", shape: aText, need: nullable},
	{name: "agg_time_dimension", shape: aText, need: nullable},
	{name: "metrics", shape: &shape{accepts: isList, item: flatMetricShape}, need: nullable},
	{name: "derived_semantics", shape: derivedSemanticsShape, need: nullable},
}}

var versionShape = &shape{accepts: isMap, noun: "a version", fields: []field{
	{name: "v", shape: versionName, need: required},
	{name: "defined_in", shape: aText, need: nullable},
	{name: "description", shape: aText},
	{name: "access", shape: accessShape, need: nullable},
	{name: "config", shape: aMap},
	{name: "constraints", shape: someMaps},
	{name: "docs", shape: docsShape},
	{name: "data_tests", shape: testsShape, need: nullable},
	{name: "tests", shape: testsShape, need: nullable},
	{name: "columns", shape: someMaps},
	{name: "deprecation_date", shape: aText, need: nullable},
}}

var inheritedColumnsShape = &shape{accepts: isMap, noun: "a version's choice of columns", fields: []field{
	{name: "include", shape: &shape{accepts: isText | isList, item: aText, oneOf: []string{"all", "*"}}, need: required},
	{name: "exclude", shape: someTexts},
}}

var timeSpineShape = &shape{accepts: isMap, noun: "`time_spine`", fields: []field{
	{name: "standard_granularity_column", shape: aText, need: required},
	{name: "custom_granularities", shape: &shape{accepts: isList, item: &shape{accepts: isMap, noun: "a custom granularity", fields: []field{
		{name: "name", shape: aText, need: required},
		{name: "column_name", shape: aText, need: nullable},
	}}}},
}}

var analysisShape = &shape{accepts: isMap, noun: "an analysis", others: keepOthers, more: described, fields: []field{
	{name: "columns", shape: &shape{accepts: isList, item: &shape{accepts: isMap, noun: "a column", others: keepOthers, more: described}}},
	{name: "access", shape: aText, need: nullable},
}}

var singularTestShape = &shape{accepts: isMap, noun: "a data test", others: keepOthers, more: described}

var macroShape = &shape{accepts: isMap, noun: "a macro", others: keepOthers, more: described, fields: []field{
	{name: "arguments", shape: &shape{accepts: isList, item: &shape{accepts: isMap, noun: "a macro's argument", fields: []field{
		{name: "name", shape: aText, need: required},
		{name: "type", shape: aText, need: nullable},
		{name: "description", shape: aText},
	}}}},
}}

var functionShape = &shape{accepts: isMap, noun: "a function", others: keepOthers, more: described, fields: []field{
	{name: "access", shape: aText, need: nullable},
	{name: "arguments", shape: functionArguments},
	{name: "returns", shape: functionReturns, need: required},
	{name: "overloads", shape: &shape{accepts: isList, item: &shape{accepts: isMap, noun: "an overload", fields: []field{
		{name: "defined_in", shape: aText, need: required},
		{name: "arguments", shape: functionArguments},
		{name: "returns", shape: functionReturns, need: nullable},
		{name: "description", shape: aText, need: nullable},
	}}}},
}}

var functionArguments = &shape{accepts: isList, item: &shape{accepts: isMap, noun: "a function's argument", fields: []field{
	{name: "name", shape: aText, need: required},
	{name: "data_type", shape: aText, need: required},
	{name: "description", shape: aText, need: nullable},
	{name: "default_value", shape: anything, need: nullable},
}}}

var functionReturns = &shape{accepts: isMap, noun: "`returns`", fields: []field{
	{name: "data_type", shape: aText, need: required},
	{name: "description", shape: aText, need: nullable},
}}

// sourceLevel holds what both a source and its tables can set.
var sourceLevel = &shape{fields: []field{
	{name: "quoting", shape: &shape{accepts: isMap, noun: "`quoting`", fields: []field{
		{name: "database", shape: aBool, need: nullable},
		{name: "schema", shape: aBool, need: nullable},
		{name: "identifier", shape: aBool, need: nullable},
		{name: "column", shape: aBool, need: nullable},
	}}},
	{name: "freshness", need: nullable, shape: &shape{accepts: isMap, noun: "`freshness`", fields: []field{
		{name: "warn_after", shape: ageShape, need: nullable},
		{name: "error_after", shape: ageShape, need: nullable},
		{name: "filter", shape: aText, need: nullable},
	}}},
	{name: "loaded_at_field", shape: aText, need: nullable},
	{name: "loaded_at_query", shape: aText, need: nullable},
	{name: "tags", shape: someTexts},
	{name: "name", shape: aText, need: required},
	{name: "description", shape: aText},
	{name: "meta", shape: aMap},
	{name: "config", shape: aMap},
}}

var ageShape = &shape{accepts: isMap, noun: "a threshold of freshness", fields: []field{
	{name: "count", shape: anInt, need: nullable},
	{name: "period", shape: periodShape, need: nullable},
}}

var sourceShape = &shape{accepts: isMap, noun: "a source", more: sourceLevel, fields: []field{
	{name: "database", shape: aText, need: nullable},
	{name: "schema", shape: aText, need: nullable},
	{name: "loader", shape: aText},
	{name: "overrides", shape: aText},
	{name: "tables", shape: &shape{accepts: isList, item: sourceTableShape}, need: nullable},
}}

var sourceTableShape = &shape{accepts: isMap, noun: "a source's table", others: keepOthers, more: sourceLevel, fields: []field{
	{name: "identifier", shape: aText, need: nullable},
	{name: "columns", shape: columnsShape},
	{name: "data_tests", shape: testsShape},
	{name: "tests", shape: testsShape},
	{name: "external", shape: externalShape, need: nullable},
}}

var externalShape = &shape{accepts: isMap, others: keepOthers, fields: []field{
	{name: "location", shape: aText, need: nullable},
	{name: "file_format", shape: aText, need: nullable},
	{name: "row_format", shape: aText, need: nullable},
	{name: "tbl_properties", shape: aText, need: nullable},
	{name: "partitions", need: nullable, shape: &shape{accepts: isList, item: &shape{accepts: isText | isMap, noun: "a partition", others: keepOthers, fields: []field{
		{name: "name", shape: aText, need: required},
		{name: "description", shape: aText},
		{name: "data_type", shape: aText, need: required},
		{name: "meta", shape: aMap},
	}}}},
}}

var ownerShape = &shape{accepts: isMap, others: keepOthers, fields: []field{
	{name: "email", shape: textOrTexts, need: nullable},
	{name: "name", shape: aText, need: nullable},
}}

var exposureShape = &shape{accepts: isMap, noun: "an exposure", fields: []field{
	{name: "name", shape: aText, need: required},
	{name: "type", shape: &shape{accepts: isText, oneOf: []string{"dashboard", "notebook", "analysis", "ml", "application"}}, need: required},
	{name: "owner", shape: ownerShape, need: required},
	{name: "description", shape: aText},
	{name: "label", shape: aText, need: nullable},
	{name: "maturity", shape: &shape{accepts: isText, oneOf: []string{"low", "medium", "high"}}, need: nullable},
	{name: "meta", shape: aMap},
	{name: "tags", shape: someTexts},
	{name: "url", shape: aText, need: nullable},
	{name: "depends_on", shape: someTexts},
	{name: "config", shape: aMap},
}}

var groupShape = &shape{accepts: isMap, noun: "a group", fields: []field{
	{name: "name", shape: aText, need: required},
	{name: "owner", shape: ownerShape, need: required},
	{name: "description", shape: aText, need: nullable},
	{name: "config", shape: aMap},
}}

var fixtureShape = &shape{accepts: isMap, noun: "`expect`", fields: []field{
	{name: "rows", shape: &shape{accepts: isText | isList, item: aMap}, need: nullable},
	{name: "format", shape: &shape{accepts: isText, oneOf: []string{"dict", "csv", "sql"}}},
	{name: "fixture", shape: aText, need: nullable},
}}

var testedVersionsShape = &shape{accepts: isMap, noun: "`versions`", fields: []field{
	{name: "include", shape: &shape{accepts: isList, item: versionName}, need: nullable},
	{name: "exclude", shape: &shape{accepts: isList, item: versionName}, need: nullable},
}}

var unitTestShape = &shape{accepts: isMap, noun: "a unit test", fields: []field{
	{name: "name", shape: aText, need: required},
	{name: "model", shape: aText, need: required},
	{name: "given", need: required, shape: &shape{accepts: isList, item: &shape{accepts: isMap, noun: "an input", more: fixtureShape, fields: []field{
		{name: "input", shape: aText, need: required},
	}}}},
	{name: "expect", shape: fixtureShape, need: required},
	{name: "description", shape: aText},
	{name: "overrides", need: nullable, shape: &shape{accepts: isMap, noun: "`overrides`", fields: []field{
		{name: "macros", shape: aMap},
		{name: "vars", shape: aMap},
		{name: "env_vars", shape: aMap},
	}}},
	{name: "config", shape: aMap},
	{name: "versions", shape: testedVersionsShape, need: nullable},
}}
