package artifact

import (
	"io"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/sdk/adapterv1"
)

// Cataloged is a node with what the warehouse holds under its name.
type Cataloged struct {
	Node  *manifest.Node
	Entry *adapterv1.CatalogEntry
	// Stats holds each statistic's id, label, value, include and description, by id.
	Stats *py.Dict
}

// Catalog writes catalog.json. The problems are those met while reading the warehouse.
func (w Writer) Catalog(out io.Writer, found []Cataloged, problems []string) error {
	nodes, sources := py.NewDict(len(found)), py.NewDict(0)
	for _, each := range found {
		section := nodes
		if each.Node.Type == manifest.TypeSource {
			section = sources
		}
		section.Set(each.Node.UniqueID, each.value())
	}
	var errors py.Value
	if len(problems) > 0 {
		errors = py.ListOf(problems)
	}
	text, err := w.appendJSON(nil, py.DictOf("metadata", w.metadata("catalog/v1"), "nodes", nodes, "sources", sources, "errors", errors))
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

func (c Cataloged) value() *py.Dict {
	entry, name := c.Entry, c.Entry.GetRelation()
	columns := py.NewDict(len(entry.GetColumns()))
	for i, column := range entry.GetColumns() {
		columns.Set(column.GetName(), py.DictOf(
			"type", column.GetType(), "index", i+1, "name", column.GetName(), "comment", textOrNil(column.GetComment())))
	}
	stats := c.Stats.Copy()
	stats.Set("has_stats", py.DictOf(
		"id", "has_stats", "label", "Has Stats?", "value", stats.Len() > 0, "include", false,
		"description", "Indicates whether there are statistics for this table"))
	return py.DictOf(
		"metadata", py.DictOf(
			"type", entry.GetType(), "schema", name.GetSchema(), "name", name.GetIdentifier(), "database", textOrNil(name.GetDatabase()),
			"comment", textOrNil(entry.GetComment()), "owner", textOrNil(entry.GetOwner())),
		"columns", columns, "stats", stats, "unique_id", c.Node.UniqueID,
	)
}
