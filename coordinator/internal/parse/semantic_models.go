package parse

import (
	"cmp"
	"slices"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// semanticModel keeps a semantic model's parts with their positions, for the checks.
type semanticModel struct {
	*draft
	entities, dimensions, measures []element
}

// element is an entity, dimension or measure.
type element struct {
	*py.Dict
	node *yaml.Node
}

func (e element) text(key string) string {
	value, _ := e.Value(key).(string)
	return value
}

// semanticIndex holds the enabled resources of the semantic layer, in the order found.
type semanticIndex struct {
	models  []*semanticModel
	metrics []*metric
}

func (l *loader) addSemanticModel(e *entry) {
	model := l.newSemanticModel(e, e.name, e.Get("config"))
	for _, node := range items(e.Get("entities")) {
		model.entities = append(model.entities, model.newElement(entityShape, node))
	}
	for _, node := range items(e.Get("dimensions")) {
		model.addDimension(node)
	}
	for _, node := range items(e.Get("measures")) {
		measure := model.newElement(measureShape, node)
		measure.Set("create_metric", false)
		model.measures = append(model.measures, measure)
		if isTrue(node.Get("create_metric")) {
			l.addMeasureMetric(e, model, measure)
		}
	}
	fields := semanticModelShape.dict(e.Node)
	l.evaluateCall(model.draft, e.Get("model"))
	l.registerSemanticModel(model, e, fields)
}

// addModelSemantics makes the semantic model and metrics that a model's entry declares.
func (l *loader) addModelSemantics(e *entry) {
	settings := e.Get("semantic_model")
	if settings.IsNull() || scalar(settings) == false || scalar(settings.Get("enabled")) == false {
		return
	}
	config := mappingLike(settings.Get("config"))
	if group := settings.Get("group"); !group.IsNull() {
		put(config, "group", group)
	}
	if settings.Get("config") != nil {
		put(config, "enabled", treeOf(true, settings.Pos))
	}
	model := l.newSemanticModel(e, cmp.Or(text(settings.Get("name")), e.name), config)
	for _, column := range items(e.Get("columns")) {
		if node := elementOfColumn(column, "entity"); node != nil {
			model.entities = append(model.entities, model.newElement(entityShape, node))
		}
		if node := elementOfColumn(column, "dimension"); node != nil {
			l.addFlatDimension(model, node, column.Get("granularity"))
		}
	}
	derived := e.Get("derived_semantics")
	for _, node := range items(derived.Get("entities")) {
		model.entities = append(model.entities, model.newElement(entityShape, node))
	}
	for _, node := range items(derived.Get("dimensions")) {
		l.addFlatDimension(model, node, node.Get("granularity"))
	}
	model.Refs = []manifest.Ref{{Name: e.name, Pos: e.Pos}}
	l.registerSemanticModel(model, e, py.DictOf("model", "ref('"+e.name+"')", "primary_entity", scalar(e.Get("primary_entity")),
		"defaults", py.DictOf("agg_time_dimension", scalar(e.Get("agg_time_dimension")))))
	for _, node := range items(e.Get("metrics")) {
		l.addFlatMetric(e, node, model)
	}
}

// elementOfColumn returns a column's entity or dimension as if it were written out by itself, or nil.
func elementOfColumn(column *yaml.Node, key string) *yaml.Node {
	given := column.Get(key)
	if given.IsNull() {
		return nil
	}
	node := mappingLike(given)
	if !given.IsMapping() {
		put(node, "type", given)
	}
	name := column.Get("name")
	if own := text(given.Get("name")); own != "" && own != text(name) {
		put(node, "expr", name)
	} else {
		put(node, "name", name)
	}
	put(node, "description", treeOf(text(firstSet(given.Get("description"), column.Get("description"))), node.Pos))
	config := mappingLike(nil)
	put(config, "meta", overlay(column.Get("meta"), column.Get("config").Get("meta"), given.Get("config").Get("meta")))
	put(node, "config", config)
	return node
}

// addFlatDimension adds a dimension of the newer spelling, which has no `type_params`.
func (l *loader) addFlatDimension(model *semanticModel, node, granularity *yaml.Node) {
	if granularity.IsNull() {
		if dimensionBase.field("type").shape.value(node.Get("type")) == "time" || !node.Get("validity_params").IsNull() {
			l.report(parseError(node.Pos, "the time dimension '%s' must specify a `granularity`", text(node.Get("name"))).
				WithHint("add `granularity: day` to its column"))
		}
		model.addDimension(node)
		return
	}
	params := treeOf(py.DictOf("time_granularity", granularity.Scalar, "validity_params", node.Get("validity_params").Value()), granularity.Pos)
	node = mappingLike(node)
	put(node, "type_params", params)
	model.addDimension(node)
}

func (l *loader) newSemanticModel(e *entry, name string, config *yaml.Node) *semanticModel {
	d := l.newEntryDraft(e, manifest.TypeSemanticModel, name, config)
	l.configure(d)
	return &semanticModel{draft: d}
}

func (m *semanticModel) addDimension(node *yaml.Node) {
	dimension := m.newElement(dimensionShape, node)
	dimension.Set("metadata", nil)
	m.dimensions = append(m.dimensions, dimension)
}

// newElement gives an element its semantic model's meta under its own.
func (m *semanticModel) newElement(form *shape, node *yaml.Node) element {
	// The newer spelling has keys that the older shape lacks; they are left out here.
	fields := form.dict(node)
	meta := m.Config.Sub("meta").Copy()
	meta.Update(dict(node.Get("config").Get("meta")))
	fields.Set("config", py.DictOf("meta", meta))
	m.describeField(node.Get("description"), fields)
	return element{fields, node}
}

func (l *loader) registerSemanticModel(model *semanticModel, e *entry, fields *py.Dict) {
	list := func(elements []element) *py.List {
		values := py.NewList()
		for _, each := range elements {
			values.Append(each.Dict)
		}
		return values
	}
	model.describe(e.Get("description"), &model.Description, nil)
	model.Semantic = py.DictOf(
		"model", fields.Value("model"), "node_relation", nil, "label", fields.Value("label"), "defaults", fields.Value("defaults"),
		"entities", list(model.entities), "measures", list(model.measures), "dimensions", list(model.dimensions),
		"metadata", nil, "primary_entity", fields.Value("primary_entity"),
	)
	if model.Description == "" && (e.section == "models" || scalar(e.Get("description")) == "") {
		model.Semantic.Set("description", "")
	}
	l.register(model.draft)
	if model.Config.Enabled() {
		l.semantics.models = append(l.semantics.models, model)
	}
}

func (l *loader) addSavedQuery(e *entry) {
	d := l.newEntryDraft(e, manifest.TypeSavedQuery, e.name, e.Get("config"))
	l.configure(d)
	d.Tags = sortedSet(texts(e.Get("tags")), d.resolved.tags)
	d.describe(e.Get("description"), &d.Description, nil)
	params := e.Get("query_params")
	for _, name := range items(params.Get("metrics")) {
		d.Metrics = append(d.Metrics, manifest.Ref{Name: text(name), Pos: name.Pos})
	}
	query := queryParamsShape.dict(params)
	query.Set("where", whereFilters(params.Get("where")))
	exports := py.NewList()
	for _, export := range items(e.Get("exports")) {
		exports.Append(l.readExport(d, export))
	}
	d.Semantic = py.DictOf("query_params", query, "exports", exports, "label", scalar(e.Get("label")), "metadata", nil)
	l.register(d)
}

// readExport names an export's relation as a model's is named.
func (l *loader) readExport(query *draft, export *yaml.Node) *py.Dict {
	inherited := treeOf(py.DictOf("export_as", query.Config.Get("export_as"), "schema", query.Config.Get("schema")), export.Pos)
	inherited.Entries = slices.DeleteFunc(inherited.Entries, func(entry yaml.Entry) bool { return entry.Value.IsNull() })
	given := overlay(inherited, export.Get("config"))
	if !l.reportAll(exportConfigShape.check(given, "config")) {
		return py.NewDict(0)
	}
	config := exportConfigShape.dict(given)
	named := l.newDraft(query.project, manifest.TypeSavedQuery, text(export.Get("name")), query.Path, query.OriginalFilePath)
	named.Pos, named.Config = export.Pos, manifest.NewConfig(config.Copy())
	config.Set("database", noneIfEmpty(l.generateName(named, "generate_database_name", config.Value("database"))))
	if schema := firstSet(given.Get("schema_name"), given.Get("schema")); schema != nil {
		config.Set("schema_name", py.Str(schema.Scalar))
	} else {
		config.Set("schema_name", noneIfEmpty(l.generateName(named, "generate_schema_name", nil)))
	}
	if !py.Truth(config.Value("alias")) {
		config.Set("alias", l.generateName(named, "generate_alias_name", nil))
	}
	return py.DictOf("name", named.Name, "config", config, "unrendered_config", dict(export.Get("config")).Copy())
}
