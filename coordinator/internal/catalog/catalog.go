// Package catalog finds what the warehouse holds under the names of a project's
// nodes, for catalog.json. It asks the adapter, unless the project overrides
// dbt's macros for that.
package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"tenon/coordinator/internal/artifact"
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	"tenon/coordinator/internal/scope"
	"tenon/coordinator/internal/table"
	"tenon/sdk/adapterv1"
)

// Read leaves out nodes that have no relation. Beside an error it returns what
// the other databases gave.
func Read(c *scope.Context, nodes []*manifest.Node) ([]artifact.Cataloged, error) {
	byDatabase := map[string][]*manifest.Node{}
	for _, node := range nodes {
		byDatabase[node.Database] = append(byDatabase[node.Database], node)
	}
	var found []artifact.Cataloged
	var problems diag.Collector
	for _, database := range slices.Sorted(maps.Keys(byDatabase)) {
		nodes := byDatabase[database]
		names := make([]*relation.Relation, len(nodes))
		for i, node := range nodes {
			names[i] = c.Runtime.RelationOf(node)
		}
		entries, err := entriesOf(c, names)
		problems.Add(err)
		found = append(found, match(nodes, entries)...)
	}
	return found, problems.Err()
}

// match pairs nodes with entries whatever their letter case, but prefers the exact spelling.
func match(nodes []*manifest.Node, entries []artifact.Cataloged) []artifact.Cataloged {
	type name struct{ schema, identifier string }
	lower := func(n name) name { return name{strings.ToLower(n.schema), strings.ToLower(n.identifier)} }
	exact, folded := map[name]artifact.Cataloged{}, map[name]artifact.Cataloged{}
	for _, each := range entries {
		n := name{each.Entry.GetRelation().GetSchema(), each.Entry.GetRelation().GetIdentifier()}
		exact[n], folded[lower(n)] = each, each
	}
	var found []artifact.Cataloged
	for _, node := range nodes {
		n := name{node.Schema, node.Alias}
		if each := cmp.Or(exact[n], folded[lower(n)]); each.Entry != nil {
			each.Node = node
			found = append(found, each)
		}
	}
	return found
}

// entriesOf describes relations of one database.
func entriesOf(c *scope.Context, names []*relation.Relation) ([]artifact.Cataloged, error) {
	informationSchema := names[0].InformationSchema("")
	switch {
	case c.Runtime.AdapterShadow("get_catalog_relations") != nil:
		return fromMacro(c, "get_catalog_relations", "information_schema", informationSchema, "relations", py.ListOf(names))
	case c.Runtime.AdapterShadow("get_catalog") != nil:
		schemas := &py.Set{}
		for _, name := range names {
			_ = schemas.Add(name.Schema) // a string is hashable
		}
		return fromMacro(c, "get_catalog", "information_schema", informationSchema, "schemas", schemas)
	}
	if err := c.Runtime.Target.Require(adapterv1.Capability_CAPABILITY_CATALOG, "docs generate"); err != nil {
		return nil, err
	}
	request := &adapterv1.GetCatalog{}
	for _, name := range names {
		request.Relations = append(request.Relations, name.Proto())
	}
	result, err := c.Do(request)
	if err != nil {
		return nil, err
	}
	entries := make([]artifact.Cataloged, len(result.GetCatalog()))
	for i, entry := range result.GetCatalog() {
		entries[i].Entry = entry
	}
	return entries, nil
}

// fromMacro reads the table of a project's macro, which has a row for each column of each relation.
func fromMacro(c *scope.Context, macro string, arguments ...any) ([]artifact.Cataloged, error) {
	value, err := c.RunForAdapter(macro, arguments...)
	if err != nil {
		return nil, err
	}
	rows, ok := value.(*table.Table)
	if !ok || rows.Len() > 0 && (rows.Index("table_schema") < 0 || rows.Index("table_name") < 0) {
		return nil, diag.New(diag.Compilation, c.Runtime.AdapterShadow(macro).Pos,
			"%s must return a table with the columns table_schema, table_name, column_name and column_type", macro)
	}
	var entries []artifact.Cataloged
	byName := map[[2]string]*adapterv1.CatalogEntry{}
	position := map[*adapterv1.Column]float64{}
	for _, item := range rows.Records().Items() {
		row := item.(*py.Dict)
		text := func(key string) string { return py.Str(cmp.Or(row.Value(key), "")) }
		name := [2]string{text("table_schema"), text("table_name")}
		if byName[name] == nil {
			byName[name] = &adapterv1.CatalogEntry{
				Relation: &adapterv1.Relation{Database: text("table_database"), Schema: name[0], Identifier: name[1]},
				Type:     text("table_type"), Comment: new(text("table_comment")), Owner: new(text("table_owner")),
			}
			entries = append(entries, artifact.Cataloged{Entry: byName[name], Stats: statistics(row)})
		}
		column := &adapterv1.Column{Name: text("column_name"), Type: text("column_type"), Comment: text("column_comment")}
		position[column], _ = py.AsFloat(row.Value("column_index"))
		byName[name].Columns = append(byName[name].Columns, column)
	}
	for _, each := range entries {
		slices.SortStableFunc(each.Entry.Columns, func(a, b *adapterv1.Column) int { return cmp.Compare(position[a], position[b]) })
	}
	return entries, nil
}

// statistics gathers the columns named stats:ID:FIELD, for each ID that is to be included.
func statistics(row *py.Dict) *py.Dict {
	stats := py.NewDict(0)
	for key, included := range row.All() {
		prefix, isSwitch := strings.CutSuffix(key, ":include")
		if id, isStat := strings.CutPrefix(prefix, "stats:"); isSwitch && isStat && py.Truth(included) {
			stats.Set(id, py.DictOf("id", id, "label", row.Value(prefix+":label"), "value", row.Value(prefix+":value"),
				"include", true, "description", row.Value(prefix+":description")))
		}
	}
	return stats
}
