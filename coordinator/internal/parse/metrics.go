package parse

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// metric keeps what a metric is made from, for linking.
type metric struct {
	*draft
	kind   string
	params *py.Dict
	// measures and inputs are the items that name its measures and its input metrics.
	measures, inputs []*yaml.Node
	// owner is the semantic model of a simple metric in the newer spelling.
	owner  *semanticModel
	linked bool
}

func (l *loader) addMetric(e *entry) {
	if e.Entry("type_params") == nil {
		l.addFlatMetric(e, e.Node, nil)
		return
	}
	l.addNestedMetric(e, e.Node)
}

// addMeasureMetric adds the metric of a measure that has `create_metric`.
func (l *loader) addMeasureMetric(e *entry, model *semanticModel, measure element) {
	name := measure.text("name")
	l.addNestedMetric(e, treeOf(py.DictOf(
		"name", name, "label", cmp.Or(measure.text("label"), name),
		"description", cmp.Or(measure.text("description"), "Metric created from measure "+name),
		"type_params", py.DictOf("measure", name, "expr", cmp.Or(measure.text("expr"), name)),
		"config", py.DictOf("enabled", model.Config.Enabled(), "meta", model.Config.Sub("meta")),
	), measure.node.Pos))
}

// newMetric reads what both spellings share. given holds the keys of the metric's type.
func (l *loader) newMetric(e *entry, node, given *yaml.Node) *metric {
	name := text(node.Get("name"))
	d := l.newEntryDraft(e, manifest.TypeMetric, name, node.Get("config"))
	d.Pos = node.Pos
	l.configure(d)
	if len(name) > maxMetricName || leadingName(name) != name || name == "" || name[0] == '_' {
		l.report(parseError(node.Get("name").Pos, "the metric name '%s' is invalid", name).
			WithHint("begin with a letter, and use at most %d letters, digits and underscores", maxMetricName))
		d.broken = true
	}
	d.describe(node.Get("description"), &d.Description, nil)
	m := &metric{draft: d, kind: cmp.Or(strings.ToLower(text(node.Get("type"))), "simple")}
	inputs := py.NewList()
	m.params = py.DictOf(
		"measure", m.measure(given.Get("measure")), "input_measures", py.NewList(),
		"numerator", l.input(m, given.Get("numerator")), "denominator", l.input(m, given.Get("denominator")),
		"expr", asText.value(cmp.Or(given.Get("expr"), &yaml.Node{})), "window", nil, "grain_to_date", nil, "metrics", inputs,
		"conversion_type_params", nil, "cumulative_type_params", nil, "metric_aggregation_params", nil,
		"fill_nulls_with", nil, "join_to_timespine", false, "is_private", nil,
	)
	for _, input := range items(firstSet(given.Get("metrics"), given.Get("input_metrics"))) {
		inputs.Append(l.input(m, input))
	}
	d.Semantic = py.DictOf("label", cmp.Or(text(node.Get("label")), name), "type", m.kind, "type_params", m.params,
		"filter", whereFilters(node.Get("filter")), "metadata", nil, "time_granularity", scalar(node.Get("time_granularity")))
	l.register(d)
	if d.Config.Enabled() {
		l.semantics.metrics = append(l.semantics.metrics, m)
	}
	return m
}

const maxMetricName = 250

// addNestedMetric reads the older spelling.
func (l *loader) addNestedMetric(e *entry, node *yaml.Node) {
	given := node.Get("type_params")
	m := l.newMetric(e, node, given)
	m.Meta, m.Tags = dict(node.Get("meta")), texts(node.Get("tags"))
	if meta := m.Config.Sub("meta"); meta.Len() > 0 {
		m.Meta = meta
	}
	m.params.Set("window", l.window(given.Get("window")))
	if grain := given.Get("grain_to_date"); !grain.IsNull() {
		m.params.Set("grain_to_date", granularityShape.value(grain))
	}
	if conversion := given.Get("conversion_type_params"); !conversion.IsNull() {
		l.setConversion(m, conversion)
	}
	if m.kind == "cumulative" {
		l.setCumulative(m, overlay(given, given.Get("cumulative_type_params")))
	}
	if old := firstSet(given.Get("window"), given.Get("grain_to_date")); old != nil && l.flags.RequireNestedCumulativeTypeParams {
		l.report(parseError(old.Pos, "`window` and `grain_to_date` of metric '%s' belong under `type_params.cumulative_type_params`", m.Name))
	} else if old != nil {
		l.warn(old.Pos, cumulativeDeprecation, nil, "`window` and `grain_to_date` of metric '%s' should be under `type_params.cumulative_type_params`", m.Name)
	}
	l.requireParts(m, given, map[string][]string{
		"simple": {"measure"}, "cumulative": {"measure"}, "ratio": {"numerator", "denominator"},
		"derived": {"expr", "metrics"}, "conversion": {"conversion_type_params"},
	})
}

// addFlatMetric reads the newer spelling. owner is nil for a metric that is not in a model's entry.
func (l *loader) addFlatMetric(e *entry, node *yaml.Node, owner *semanticModel) {
	m := l.newMetric(e, node, node)
	m.params.Set("join_to_timespine", isTrue(node.Get("join_to_timespine")))
	m.params.Set("fill_nulls_with", scalar(node.Get("fill_nulls_with")))
	m.params.Set("is_private", isTrue(node.Get("hidden")))
	l.requireParts(m, node, map[string][]string{
		"simple": {"agg"}, "cumulative": {"input_metric"}, "ratio": {"numerator", "denominator"},
		"derived": {"expr", "input_metrics"}, "conversion": {"entity", "base_metric", "conversion_metric"},
	})
	switch {
	case m.broken:
	case m.kind == "conversion":
		l.setConversion(m, node)
	case m.kind == "cumulative":
		l.setCumulative(m, node)
	case m.kind == "simple" && owner == nil:
		l.report(parseError(node.Pos, "the simple metric '%s' must be attached to a semantic model", m.Name).
			WithHint("move it under `metrics` in the entry of its model"))
	case m.kind == "simple":
		m.owner = owner
		m.params.Set("metric_aggregation_params", aggregationParams(node, owner.Name, e.Get("agg_time_dimension")))
	}
}

func (l *loader) requireParts(m *metric, given *yaml.Node, byKind map[string][]string) {
	for _, key := range byKind[m.kind] {
		if isEmpty(given.Get(key)) {
			l.report(parseError(given.Pos, "the %s metric '%s' needs `%s`", m.kind, m.Name, key))
			m.broken = true
		}
	}
}

func aggregationParams(node *yaml.Node, semanticModel string, defaultTime *yaml.Node) *py.Dict {
	var nonAdditive py.Value
	if given := node.Get("non_additive_dimension"); !given.IsNull() {
		nonAdditive = py.DictOf("name", text(given.Get("name")), "window_choice", aggregationShape.value(given.Get("window_agg")),
			"window_groupings", someTexts.value(given.Get("group_by")))
	}
	percentileType := strings.ToLower(text(node.Get("percentile_type")))
	return py.DictOf(
		"semantic_model", semanticModel, "agg", aggregationShape.value(node.Get("agg")),
		"agg_params", py.DictOf("percentile", scalar(node.Get("percentile")),
			"use_discrete_percentile", percentileType == "discrete", "use_approximate_percentile", percentileType == "continuous"),
		"agg_time_dimension", scalar(firstSet(node.Get("agg_time_dimension"), defaultTime)), "non_additive_dimension", nonAdditive,
	)
}

func (l *loader) setConversion(m *metric, given *yaml.Node) {
	var constants py.Value
	if list := given.Get("constant_properties"); !list.IsNull() {
		constants = constantPropertiesShape.value(list)
	}
	m.params.Set("conversion_type_params", py.DictOf(
		"entity", text(given.Get("entity")),
		"base_measure", m.measure(given.Get("base_measure")), "conversion_measure", m.measure(given.Get("conversion_measure")),
		"base_metric", l.input(m, given.Get("base_metric")), "conversion_metric", l.input(m, given.Get("conversion_metric")),
		"calculation", cmp.Or(strings.ToLower(text(given.Get("calculation"))), "conversion_rate"),
		"window", l.window(given.Get("window")), "constant_properties", constants,
	))
}

func (l *loader) setCumulative(m *metric, given *yaml.Node) {
	if grain := given.Get("grain_to_date"); !isEmpty(grain) && !isEmpty(given.Get("window")) {
		l.report(parseError(grain.Pos, "the cumulative metric '%s' cannot have both `window` and `grain_to_date`", m.Name))
	}
	m.params.Set("cumulative_type_params", py.DictOf(
		"window", l.window(given.Get("window")), "grain_to_date", scalar(given.Get("grain_to_date")),
		"period_agg", cmp.Or(strings.ToLower(text(given.Get("period_agg"))), "first"), "metric", l.input(m, given.Get("input_metric")),
	))
}

// inputName returns the name in an item that is a name, or a mapping with one.
func inputName(node *yaml.Node) string { return cmp.Or(text(node), text(node.Get("name"))) }

func inputFields(form *shape, node *yaml.Node) *py.Dict {
	fields := form.dict(node)
	fields.Set("name", inputName(node))
	fields.Set("filter", whereFilters(node.Get("filter")))
	return fields
}

func (m *metric) measure(node *yaml.Node) py.Value {
	if node.IsNull() {
		return nil
	}
	m.measures = append(m.measures, node)
	return inputFields(inputMeasureShape, node)
}

func (l *loader) input(m *metric, node *yaml.Node) py.Value {
	if node.IsNull() {
		return nil
	}
	m.inputs = append(m.inputs, node)
	fields := inputFields(inputMetricShape, node)
	fields.Set("offset_window", l.window(node.Get("offset_window")))
	return fields
}

// window reads a span such as "28 days".
func (l *loader) window(node *yaml.Node) py.Value {
	if node.IsNull() {
		return nil
	}
	number, unit, _ := strings.Cut(strings.ToLower(text(node)), " ")
	count, err := strconv.ParseUint(number, 10, 63)
	if err != nil || unit == "" || strings.Contains(unit, " ") {
		l.report(parseError(node.Pos, "%q is not a window of time", text(node)).WithHint("write a count and a granularity, as in `28 days`"))
	}
	if singular := strings.TrimSuffix(unit, "s"); slices.Contains(granularities, singular) {
		unit = singular
	}
	return py.DictOf("count", int64(count), "granularity", unit)
}

func whereFilters(node *yaml.Node) py.Value {
	if node.IsNull() {
		return nil
	}
	filters := py.NewList()
	for _, template := range texts(node) {
		filters.Append(py.DictOf("where_sql_template", template))
	}
	return py.DictOf("where_filters", filters)
}
