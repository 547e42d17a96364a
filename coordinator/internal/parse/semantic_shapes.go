package parse

// The shapes of the semantic layer. It has two spellings: the older one has
// `semantic_models:` with measures, and metrics with `type_params`; the newer
// one hangs entities, dimensions and flat metrics on a model.

var (
	granularities    = []string{"nanosecond", "microsecond", "millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year"}
	granularityShape = &shape{accepts: isText, anyCase: true, oneOf: granularities}
	dimensionTypes   = []string{"categorical", "time"}
	entityTypes      = []string{"foreign", "natural", "primary", "unique"}
	aggregationShape = &shape{accepts: isText, anyCase: true, oneOf: []string{
		"sum", "min", "max", "count_distinct", "sum_boolean", "average", "percentile", "median", "count",
	}}
	periodAggShape   = &shape{accepts: isText, anyCase: true, oneOf: []string{"first", "last", "average"}}
	calculationShape = &shape{accepts: isText, anyCase: true, oneOf: []string{"conversions", "conversion_rate"}}
)

var elementShape = &shape{fields: []field{
	{name: "name", shape: aText, need: required},
	{name: "description", shape: aText, need: nullable},
	{name: "label", shape: aText, need: nullable},
	{name: "config", shape: aMap},
}}

var validityShape = &shape{accepts: isMap, noun: "`validity_params`", fields: []field{
	{name: "is_start", shape: aBool},
	{name: "is_end", shape: aBool},
}}

var dimensionBase = &shape{more: elementShape, fields: []field{
	{name: "type", shape: &shape{accepts: isText, anyCase: true, oneOf: dimensionTypes}, need: required},
	{name: "is_partition", shape: aBool},
}}

var dimensionShape = &shape{accepts: isMap, noun: "a dimension", more: dimensionBase, fields: []field{
	{name: "type_params", need: nullable, shape: &shape{accepts: isMap, noun: "a dimension's `type_params`", fields: []field{
		{name: "time_granularity", shape: granularityShape, need: required},
		{name: "validity_params", shape: validityShape, need: nullable},
	}}},
	{name: "expr", shape: aText, need: nullable},
}}

var columnDimensionShape = &shape{accepts: isMap | isText, anyCase: true, oneOf: dimensionTypes, noun: "a dimension", more: dimensionBase, fields: []field{
	{name: "name", shape: aText, need: nullable},
	{name: "validity_params", shape: validityShape, need: nullable},
}}

var entityBase = &shape{more: elementShape, fields: []field{
	{name: "type", shape: &shape{accepts: isText, anyCase: true, oneOf: entityTypes}, need: required},
}}

var entityShape = &shape{accepts: isMap, noun: "an entity", more: entityBase, fields: []field{
	{name: "role", shape: aText, need: nullable},
	{name: "expr", shape: aText, need: nullable},
}}

var columnEntityShape = &shape{accepts: isMap | isText, anyCase: true, oneOf: entityTypes, noun: "an entity", more: entityBase, fields: []field{
	{name: "name", shape: aText, need: nullable},
}}

var derivedSemanticsShape = &shape{accepts: isMap, noun: "`derived_semantics`", fields: []field{
	{name: "entities", shape: &shape{accepts: isList, item: &shape{accepts: isMap, noun: "a derived entity", more: entityBase, fields: []field{
		{name: "expr", shape: aText, need: required},
	}}}},
	{name: "dimensions", shape: &shape{accepts: isList, item: &shape{accepts: isMap, noun: "a derived dimension", more: dimensionBase, fields: []field{
		{name: "expr", shape: aText, need: required},
		{name: "granularity", shape: granularityShape, need: nullable},
		{name: "validity_params", shape: validityShape, need: nullable},
	}}}},
}}

var modelSemanticsShape = &shape{accepts: isMap | isBool, noun: "`semantic_model`", fields: []field{
	{name: "name", shape: aText, need: nullable},
	{name: "enabled", shape: aBool},
	{name: "group", shape: aText, need: nullable},
	{name: "config", need: nullable, shape: &shape{accepts: isMap, noun: "a semantic model's `config`", fields: []field{{name: "meta", shape: aMap}}}},
}}

var measureShape = &shape{accepts: isMap, noun: "a measure", more: elementShape, fields: []field{
	{name: "agg", shape: aggregationShape, need: required},
	{name: "expr", shape: asText, need: nullable},
	{name: "agg_params", need: nullable, shape: &shape{accepts: isMap, noun: "`agg_params`", fields: []field{
		{name: "percentile", shape: aNumber, need: nullable},
		{name: "use_discrete_percentile", shape: aBool},
		{name: "use_approximate_percentile", shape: aBool},
	}}},
	{name: "non_additive_dimension", need: nullable, shape: &shape{accepts: isMap, noun: "`non_additive_dimension`", fields: []field{
		{name: "name", shape: aText, need: required},
		{name: "window_choice", shape: aggregationShape, need: required},
		{name: "window_groupings", shape: someTexts},
	}}},
	{name: "agg_time_dimension", shape: aText, need: nullable},
	{name: "create_metric", shape: aBool},
}}

var semanticModelShape = &shape{accepts: isMap, noun: "a semantic model", more: elementShape, fields: []field{
	{name: "model", shape: aText, need: required},
	{name: "defaults", need: nullable, shape: &shape{accepts: isMap, noun: "`defaults`", fields: []field{
		{name: "agg_time_dimension", shape: aText, need: nullable},
	}}},
	{name: "entities", shape: &shape{accepts: isList, item: entityShape}},
	{name: "measures", shape: &shape{accepts: isList, item: measureShape}},
	{name: "dimensions", shape: &shape{accepts: isList, item: dimensionShape}},
	{name: "primary_entity", shape: aText, need: nullable},
}}

var inputBase = &shape{fields: []field{
	{name: "name", shape: aText, need: required},
	{name: "filter", shape: textOrTexts, need: nullable},
	{name: "alias", shape: aText, need: nullable},
}}

var inputMeasureShape = &shape{accepts: isMap | isText, noun: "a metric's measure", more: inputBase, fields: []field{
	{name: "join_to_timespine", shape: aBool},
	{name: "fill_nulls_with", shape: anInt, need: nullable},
}}

var inputMetricShape = &shape{accepts: isMap | isText, noun: "a metric's input", more: inputBase, fields: []field{
	{name: "offset_window", shape: aText, need: nullable},
	{name: "offset_to_grain", shape: aText, need: nullable},
}}

var constantPropertiesShape = &shape{accepts: isList, item: &shape{accepts: isMap, noun: "a constant property", fields: []field{
	{name: "base_property", shape: aText, need: required},
	{name: "conversion_property", shape: aText, need: required},
}}}

var metricTypeShape = &shape{accepts: isText, anyCase: true, oneOf: []string{"simple", "ratio", "cumulative", "derived", "conversion"}}

var metricBase = &shape{more: elementShape, fields: []field{
	{name: "type", shape: metricTypeShape},
	{name: "description", shape: aText},
	{name: "filter", shape: textOrTexts, need: nullable},
	{name: "time_granularity", shape: aText, need: nullable},
}}

var metricShape = &shape{accepts: isMap, noun: "a metric", more: metricBase, fields: []field{
	{name: "label", shape: aText, need: required},
	{name: "meta", shape: aMap},
	{name: "tags", shape: someTexts},
	{name: "type_params", need: required, shape: &shape{accepts: isMap, noun: "a metric's `type_params`", fields: []field{
		{name: "measure", shape: inputMeasureShape, need: nullable},
		{name: "numerator", shape: inputMetricShape, need: nullable},
		{name: "denominator", shape: inputMetricShape, need: nullable},
		{name: "expr", shape: asText, need: nullable},
		{name: "window", shape: aText, need: nullable},
		{name: "grain_to_date", shape: granularityShape, need: nullable},
		{name: "metrics", shape: &shape{accepts: isList, item: inputMetricShape}, need: nullable},
		{name: "conversion_type_params", need: nullable, shape: &shape{accepts: isMap, noun: "`conversion_type_params`", fields: []field{
			{name: "base_measure", shape: inputMeasureShape, need: required},
			{name: "conversion_measure", shape: inputMeasureShape, need: required},
			{name: "entity", shape: aText, need: required},
			{name: "calculation", shape: calculationShape},
			{name: "window", shape: aText, need: nullable},
			{name: "constant_properties", shape: constantPropertiesShape, need: nullable},
		}}},
		{name: "cumulative_type_params", need: nullable, shape: &shape{accepts: isMap, noun: "`cumulative_type_params`", fields: []field{
			{name: "window", shape: aText, need: nullable},
			{name: "grain_to_date", shape: aText, need: nullable},
			{name: "period_agg", shape: periodAggShape},
		}}},
	}}},
}}

var flatMetricShape = &shape{accepts: isMap, noun: "a metric without `type_params`", more: metricBase, fields: []field{
	{name: "type", shape: metricTypeShape, need: required},
	{name: "hidden", shape: aBool},
	{name: "agg", shape: aggregationShape, need: nullable},
	{name: "percentile", shape: aNumber, need: nullable},
	{name: "percentile_type", shape: aText, need: nullable},
	{name: "join_to_timespine", shape: aBool, need: nullable},
	{name: "fill_nulls_with", shape: anInt, need: nullable},
	{name: "expr", shape: asText, need: nullable},
	{name: "non_additive_dimension", need: nullable, shape: &shape{accepts: isMap, noun: "`non_additive_dimension`", fields: []field{
		{name: "name", shape: aText, need: required},
		{name: "window_agg", shape: aggregationShape, need: required},
		{name: "group_by", shape: someTexts},
	}}},
	{name: "agg_time_dimension", shape: aText, need: nullable},
	{name: "window", shape: aText, need: nullable},
	{name: "grain_to_date", shape: aText, need: nullable},
	{name: "period_agg", shape: periodAggShape},
	{name: "input_metric", shape: inputMetricShape, need: nullable},
	{name: "numerator", shape: inputMetricShape, need: nullable},
	{name: "denominator", shape: inputMetricShape, need: nullable},
	{name: "input_metrics", shape: &shape{accepts: isList, item: inputMetricShape}, need: nullable},
	{name: "entity", shape: aText, need: nullable},
	{name: "calculation", shape: calculationShape, need: nullable},
	{name: "base_metric", shape: inputMetricShape, need: nullable},
	{name: "conversion_metric", shape: inputMetricShape, need: nullable},
	{name: "constant_properties", shape: constantPropertiesShape, need: nullable},
}}

var queryParamsShape = &shape{accepts: isMap, noun: "`query_params`", fields: []field{
	{name: "metrics", shape: someTexts},
	{name: "group_by", shape: someTexts},
	{name: "where", shape: textOrTexts, need: nullable},
	{name: "order_by", shape: someTexts},
	{name: "limit", shape: anInt, need: nullable},
}}

var savedQueryShape = &shape{accepts: isMap, noun: "a saved query", more: elementShape, fields: []field{
	{name: "query_params", shape: queryParamsShape, need: required},
	{name: "exports", shape: &shape{accepts: isList, item: &shape{accepts: isMap, noun: "an export", fields: []field{
		{name: "name", shape: aText, need: required},
		{name: "config", shape: aMap},
	}}}},
	{name: "tags", shape: textOrTexts},
}}

var exportConfigShape = &shape{accepts: isMap, noun: "an export's config", others: dropOthers, fields: []field{
	{name: "export_as", shape: exportAsShape, need: required},
	{name: "schema_name", shape: asText, need: nullable},
	{name: "alias", shape: asText, need: nullable},
	{name: "database", shape: asText, need: nullable},
}}
