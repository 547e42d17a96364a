package parse

import (
	"slices"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// setColumns gives a node its declared columns. Of two with one name, the later wins.
func (l *loader) setColumns(d *draft, declared []*yaml.Node) {
	d.Columns = make([]*manifest.Column, 0, len(declared))
	place := map[string]int{}
	for _, node := range declared {
		column := l.newColumn(node)
		d.describe(node.Get("description"), &column.Description, &column.DocBlocks)
		if i, seen := place[column.Name]; seen {
			d.Columns[i] = column
			continue
		}
		place[column.Name] = len(d.Columns)
		d.Columns = append(d.Columns, column)
	}
}

func (l *loader) newColumn(node *yaml.Node) *manifest.Column {
	config := node.Get("config")
	column := &manifest.Column{
		Name: text(node.Get("name")), DataType: text(node.Get("data_type")), Quote: optionalBool(node.Get("quote")),
		Constraints: l.readConstraints(node.Get("constraints")), Tags: columnTags(node), Extra: columnShape.extras(node), Pos: node.Pos,
	}
	if column.Extra.Has("doc_blocks") {
		// That field is worked out from the description.
		column.Extra.Delete("doc_blocks")
	}
	if meta := firstSet(node.Get("meta"), config.Get("meta")); meta != nil {
		column.Meta = dict(overlay(node.Get("meta"), config.Get("meta")))
	}
	if granularity := node.Get("granularity"); text(granularity) != "" {
		column.Granularity = py.Str(granularityShape.value(granularity))
	}
	column.Dimension = columnElement(columnDimensionShape, node, "dimension")
	column.Entity = columnElement(columnEntityShape, node, "entity")
	return column
}

func columnTags(column *yaml.Node) []string {
	return addNew(nil, slices.Concat(texts(column.Get("tags")), texts(column.Get("config").Get("tags")))...)
}

// columnElement returns a column's dimension or entity, which has the column's name and description unless it gives its own.
func columnElement(form *shape, column *yaml.Node, key string) py.Value {
	node := column.Get(key)
	if node.IsNull() {
		return nil
	}
	value := form.value(node)
	if element, ok := value.(*py.Dict); ok {
		for _, name := range []string{"name", "description"} {
			element.Set(name, text(firstSet(node.Get(name), column.Get(name))))
		}
	}
	return value
}

func (l *loader) readConstraints(list *yaml.Node) []manifest.Constraint {
	var constraints []manifest.Constraint
	for _, node := range items(list) {
		if l.reportAll(constraintShape.check(node, "constraints")) {
			constraint := manifest.ConstraintOf(constraintShape.dict(node))
			constraint.Pos = node.Pos
			constraints = append(constraints, constraint)
		}
	}
	return constraints
}
