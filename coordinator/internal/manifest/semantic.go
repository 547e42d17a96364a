package manifest

import (
	"io"

	"tenon/coordinator/internal/py"
)

// SemanticRelation returns the node's relation as the semantic layer names it.
func (n *Node) SemanticRelation() *py.Dict {
	return valueOf(false, func(w *writer) {
		w.beginObject()
		w.nameField("alias", n.Alias)
		w.nameField("schema_name", n.Schema)
		w.optional("database", n.Database)
		w.optional("relation_name", n.RelationName)
		w.endObject()
	})
}

// TimeSpines returns the models that are declared as time spines, in order of id.
func (m *Manifest) TimeSpines() []*Node {
	var spines []*Node
	for _, node := range m.index.all {
		if node.Model != nil && node.Model.TimeSpine != nil {
			spines = append(spines, node)
		}
	}
	return spines
}

// LegacyTimeSpine returns the model that is a daily time spine by its name alone, or nil.
func (m *Manifest) LegacyTimeSpine() *Node {
	for _, node := range m.index.enabled[lookupKey{TypeModel, "metricflow_time_spine"}] {
		if node.Model != nil && node.Model.TimeSpine == nil {
			return node
		}
	}
	return nil
}

// WriteSemanticJSON writes semantic_manifest.json, which MetricFlow reads. scrub is as for WriteJSON.
func (m *Manifest) WriteSemanticJSON(out io.Writer, scrub func(string) string) error {
	text := &jsonEncoder{scrub: scrub}
	w := &writer{encoder: text}
	w.beginObject()
	describeEach(w, "semantic_models", m.SemanticModels, describeSemanticModel)
	describeEach(w, "metrics", m.Metrics, describeMetric)
	m.describeSemanticProject(w)
	describeEach(w, "saved_queries", m.SavedQueries, describeSavedQuery)
	w.endObject()
	_, err := out.Write(text.buf)
	return err
}

func describeEach(w *writer, field string, section map[string]*Node, describe func(*writer, *Node, fields)) {
	w.arrayField(field)
	for _, node := range InOrder(section) {
		w.beginObject()
		w.nameField("name", node.Name)
		if node.Description != "" || node.Type == TypeMetric {
			w.textField("description", node.Description)
		} else if !node.Semantic.Has("description") {
			w.nullField("description")
		}
		describe(w, node, fields{node.Semantic})
		w.endObject()
	}
	w.endArray()
}

func describeMetaConfig(w *writer, node *Node) {
	w.objectField("config")
	w.dictField("meta", node.Config.Sub("meta"))
	w.endObject()
}

func describeSemanticModel(w *writer, node *Node, own fields) {
	w.inline(own.without("model", "entities", "measures", "dimensions"))
	// Each kind of element has one field here that manifest.json lacks.
	for _, kind := range []struct{ list, extra string }{{"entities", "metadata"}, {"measures", "metadata"}, {"dimensions", "datatype"}} {
		w.arrayField(kind.list)
		for _, element := range Items(own.get(kind.list)) {
			w.beginObject()
			w.inline(dictOf(element))
			w.nullField(kind.extra)
			w.endObject()
		}
		w.endArray()
	}
	describeMetaConfig(w, node)
}

func describeMetric(w *writer, node *Node, own fields) {
	w.inline(own.Dict)
	w.nullField("datatype")
	describeMetaConfig(w, node)
}

func describeSavedQuery(w *writer, node *Node, own fields) {
	w.inline(own.without("exports"))
	w.arrayField("exports")
	for _, item := range Items(own.get("exports")) {
		export := fields{dictOf(item)}
		w.beginObject()
		w.nameField("name", export.str("name"))
		w.dictField("config", export.sub("config").without("database"))
		w.endObject()
	}
	w.endArray()
	w.namesField("tags", node.Tags)
}

// semanticVersion is the release of MetricFlow's interfaces whose format is written.
var semanticVersion = [...]string{"0", "214", "0"}

func (m *Manifest) describeSemanticProject(w *writer) {
	w.objectField("project_configuration")
	w.arrayField("time_spine_table_configurations")
	if legacy := m.LegacyTimeSpine(); legacy != nil && len(m.SemanticModels) > 0 {
		w.value(py.DictOf("location", legacy.RelationName, "column_name", "date_day", "grain", "day"))
	}
	w.endArray()
	w.nullField("metadata")
	w.dictField("dsi_package_version", py.DictOf("major_version", semanticVersion[0], "minor_version", semanticVersion[1], "patch_version", semanticVersion[2]))
	w.arrayField("time_spines")
	for _, node := range m.TimeSpines() {
		spine := fields{node.Model.TimeSpine}
		name, granularity := spine.str("standard_granularity_column"), ""
		if column := node.Column(name); column != nil {
			granularity = column.Granularity
		}
		w.value(py.DictOf("node_relation", node.SemanticRelation(), "primary_column", py.DictOf("name", name, "time_granularity", granularity),
			"custom_granularities", spine.get("custom_granularities")))
	}
	w.endArray()
	w.endObject()
}
