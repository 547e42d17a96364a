package parse

import (
	"maps"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// metricLinker finds the measures and metrics that metrics are made from.
type metricLinker struct {
	*loader
	metrics  map[*manifest.Node]*metric
	measures map[string]*semanticModel
}

func (l *loader) linkSemantics() {
	linker := metricLinker{l, map[*manifest.Node]*metric{}, map[string]*semanticModel{}}
	for _, model := range l.semantics.models {
		if len(model.DependsOn.Nodes) > 0 {
			model.Semantic.Set("node_relation", l.manifest.Node(model.DependsOn.Nodes[0]).SemanticRelation())
		}
		for _, measure := range model.measures {
			name := measure.text("name")
			if first := linker.measures[name]; first != nil && !model.dropped {
				l.report(parseError(measure.node.Pos, "there is already a measure named '%s', in semantic model '%s'", name, first.Name).
					WithHint("a measure's name must be unique among all semantic models"))
				continue
			}
			linker.measures[name] = model
		}
	}
	for _, m := range l.semantics.metrics {
		linker.metrics[m.Node] = m
	}
	for _, m := range l.semantics.metrics {
		linker.link(m)
	}
}

func (k metricLinker) link(m *metric) {
	if m.linked {
		return
	}
	m.linked = true
	if m.owner != nil {
		m.DependsOn.Nodes = []string{m.owner.UniqueID}
	}
	for _, node := range m.measures {
		name := inputName(node)
		if model := k.measures[name]; model != nil {
			m.DependsOn.Nodes = addNew(m.DependsOn.Nodes, model.UniqueID)
			m.addInputMeasures(inputFields(inputMeasureShape, node))
		} else if !k.mayBeLost(name) {
			k.report(parseError(node.Pos, "metric '%s' uses the measure '%s', which no enabled semantic model has", m.Name, name).
				Suggest(name, slices.Collect(maps.Keys(k.measures))))
		}
	}
	for _, node := range m.inputs {
		target, err := k.manifest.Resolve(manifest.TypeMetric, m.Package, manifest.Ref{Name: inputName(node), Pos: node.Pos})
		if !k.depend(m.Node, target, err, inputName(node)) {
			continue
		}
		input := k.metrics[target]
		if k.link(input); m.kind == "derived" || m.kind == "ratio" {
			m.addInputMeasures(manifest.Items(input.params.Value("input_measures"))...)
		}
	}
}

func (m *metric) addInputMeasures(measures ...py.Value) {
	list, _ := m.params.Value("input_measures").(*py.List)
	for _, measure := range measures {
		if !slices.ContainsFunc(list.Items(), func(known py.Value) bool { return py.Equal(known, measure) }) {
			list.Append(measure)
		}
	}
}

// checkSemantics applies the semantic layer's rules, which hold once a project has something to query.
func (l *loader) checkSemantics() {
	if len(l.semantics.models) == 0 {
		return
	}
	l.checkTimeSpine(l.semantics.models[0].Pos)
	if len(l.semantics.metrics) == 0 {
		return
	}
	for _, model := range l.semantics.models {
		l.checkSemanticModel(model)
	}
	labels := map[py.Value]*metric{}
	for _, m := range l.semantics.metrics {
		if m.broken || m.dropped {
			continue
		}
		l.checkSemanticName("metric", m.Name, m.Pos)
		label := m.Semantic.Value("label")
		if first := labels[label]; first != nil {
			l.report(parseError(m.Pos, "metrics '%s' and '%s' have the same label, %s", first.Name, m.Name, py.Repr(label)))
		}
		labels[label] = m
	}
}

func (l *loader) checkTimeSpine(pos diag.Pos) {
	daily := false
	for _, spine := range l.manifest.TimeSpines() {
		column := spine.Column(py.Str(spine.Model.TimeSpine.Value("standard_granularity_column")))
		daily = daily || column == nil || slices.Index(granularities, column.Granularity) <= slices.Index(granularities, "day")
	}
	switch legacy := l.manifest.LegacyTimeSpine(); {
	case daily || l.mayBeLost("time_spine"):
	case legacy == nil:
		l.report(parseError(pos, "the semantic layer needs a time spine with a granularity of a day or less, and there is none").
			WithHint("add a model with one row a day, and give its entry `time_spine: {standard_granularity_column: COLUMN}`"))
	case !l.flags.RequireYAMLConfigurationForMFTimeSpines:
		l.warn(legacy.Pos, timeSpineDeprecation, nil, "this time spine is found by its name alone; declare it with `time_spine` in its entry")
	}
}

func (l *loader) checkSemanticModel(model *semanticModel) {
	if !strings.Contains(model.Name, " ") {
		l.checkSemanticName("semantic model", model.Name, model.Pos)
	}
	seen := map[string]bool{}
	for _, each := range slices.Concat(model.entities, model.dimensions, model.measures) {
		name := each.text("name")
		l.checkSemanticName("entity, dimension or measure", name, each.node.Pos)
		if seen[name] {
			l.report(parseError(each.node.Pos, "semantic model '%s' uses the name '%s' twice", model.Name, name))
		}
		seen[name] = true
	}

	primary := slices.DeleteFunc(slices.Clone(model.entities), func(entity element) bool { return entity.text("type") != "primary" })
	keyed := slices.ContainsFunc(model.entities, func(entity element) bool { return entity.text("type") != "foreign" })
	switch {
	case len(primary) > 1:
		l.report(parseError(primary[1].node.Pos, "semantic model '%s' has more than one primary entity", model.Name))
	case len(model.dimensions) > 0 && !keyed && model.Semantic.Value("primary_entity") == nil:
		l.report(parseError(model.Pos, "semantic model '%s' has dimensions, so it needs a primary entity", model.Name).
			WithHint("give one entity `type: primary`, or set `primary_entity`"))
	}

	var times []string
	for _, dimension := range model.dimensions {
		if dimension.text("type") == "time" {
			times = append(times, dimension.text("name"))
		}
	}
	defaults, _ := model.Semantic.Value("defaults").(*py.Dict)
	defaultTime, _ := defaults.Value("agg_time_dimension").(string)
	checkTime := func(name string, pos diag.Pos) {
		if name != "" && !slices.Contains(times, name) {
			l.report(parseError(pos, "`agg_time_dimension` is '%s', which is not a time dimension of semantic model '%s'", name, model.Name).Suggest(name, times))
		}
	}
	checkTime(defaultTime, model.Pos)
	for _, measure := range model.measures {
		own := measure.text("agg_time_dimension")
		if checkTime(own, measure.node.Pos); own == "" && defaultTime == "" {
			l.report(parseError(measure.node.Pos, "measure '%s' has no time dimension to be aggregated by", measure.text("name")).
				WithHint("set `agg_time_dimension` on it, or under the semantic model's `defaults`"))
		}
	}
}

// checkSemanticName refuses names that queries could not tell apart: they join names with two underscores.
func (l *loader) checkSemanticName(what, name string, pos diag.Pos) {
	switch {
	case len(name) < 2 || leadingName(name) != name || strings.ToLower(name) != name || strings.Trim(name, "_") != name || strings.Contains(name, "__"):
		l.report(parseError(pos, "'%s' cannot be the name of a %s", name, what).
			WithHint("use two or more lower-case letters, digits and single underscores, starting with a letter"))
	case name == "metric_time" || slices.Contains(granularities, name):
		l.report(parseError(pos, "'%s' cannot be the name of a %s: the semantic layer reserves it", name, what))
	}
}
