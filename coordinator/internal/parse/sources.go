package parse

import (
	"cmp"
	"slices"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// addSources makes a node of each table, after laying over it the entry that `overrides` its source.
func (l *loader) addSources(all []*entry) {
	overrides := map[[2]string]*entry{}
	for _, e := range all {
		if e.Entry("overrides") == nil {
			continue
		}
		key := [2]string{text(e.Get("overrides")), e.name}
		if first := overrides[key]; first != nil {
			l.report(compileError(e.Pos, "source '%s' of package '%s' is overridden twice: here and at %s", e.name, key[0], first.Pos))
		}
		overrides[key] = e
	}
	used := map[*yaml.Node]bool{}
	for _, e := range all {
		if e.Entry("overrides") != nil {
			continue
		}
		source, override := e.Node, overrides[[2]string{e.file.Project.Name, e.name}]
		if override != nil {
			source, used[override.Node] = overridden(source, override.Node), true
		}
		l.checkLoadedAt(source, "source")
		for _, table := range items(e.Get("tables")) {
			if over := tableNamed(override, text(table.Get("name"))); over != nil {
				table, used[over] = overridden(table, over), true
			}
			l.addSourceTable(e, source, table)
		}
	}
	for key, override := range overrides {
		l.warnOfUnusedOverride(key[0], override, used)
	}
}

// overridden lays over a source or table the keys of an override that are not null, and its freshness even so.
func overridden(base, override *yaml.Node) *yaml.Node {
	given := mappingLike(override)
	given.Entries = slices.DeleteFunc(given.Entries, func(e yaml.Entry) bool { return e.Value.IsNull() && e.Name != "freshness" })
	merged := overlay(base, given)
	if given.Entry("tests") != nil || given.Entry("data_tests") != nil {
		remove(merged, "tests")
		put(merged, "data_tests", cmp.Or(given.Get("data_tests"), given.Get("tests")))
	}
	return merged
}

func tableNamed(source *entry, name string) *yaml.Node {
	if source != nil {
		for _, table := range items(source.Get("tables")) {
			if text(table.Get("name")) == name {
				return table
			}
		}
	}
	return nil
}

func (l *loader) warnOfUnusedOverride(pkg string, override *entry, used map[*yaml.Node]bool) {
	warn := func(node *yaml.Node, what string) {
		l.warn(node.Pos, unusedTables, events.Data{"unused_tables": []string{what}}, "this override has no effect: there is no %s", what)
	}
	if !used[override.Node] {
		warn(override.Node, "source "+pkg+"."+override.name)
		return
	}
	for _, table := range items(override.Get("tables")) {
		if !used[table] {
			warn(table, "source table "+pkg+"."+override.name+"."+text(table.Get("name")))
		}
	}
}

func (l *loader) addSourceTable(e *entry, source, table *yaml.Node) {
	name := text(table.Get("name"))
	l.checkLoadedAt(table, "table")
	d := l.newEntryDraft(e, manifest.TypeSource, name, l.sourceTableConfig(source, table))
	d.UniqueID = "source." + d.Package + "." + e.name + "." + name
	d.Path, d.Pos, d.FQN = e.file.Path, table.Pos, qualifiedName(d.project, e.file.Relative, e.name, name)
	d.Database = cmp.Or(text(source.Get("database")), l.targetText("database"))
	d.Schema, d.Alias = cmp.Or(text(source.Get("schema")), e.name), cmp.Or(text(table.Get("identifier")), name)
	l.configure(d)
	d.Group, d.Meta, d.Tags = "", d.Config.Sub("meta"), d.resolved.tags

	quoting := mappingLike(source.Get("quoting"))
	for _, part := range entries(table.Get("quoting")) {
		if !part.Value.IsNull() {
			put(quoting, part.Name, part.Value)
		}
	}
	d.Source = &manifest.Source{
		SourceName: e.name, Loader: text(source.Get("loader")), Quoting: manifest.QuotingOf(dict(quoting)),
		SourceMeta:    dict(overlay(source.Get("meta"), source.Get("config").Get("meta"))),
		LoadedAtField: d.Config.String("loaded_at_field"), LoadedAtQuery: d.Config.String("loaded_at_query"),
		Freshness:          manifest.FreshnessOf(d.Config.Sub("freshness")),
		UnrenderedDatabase: text(e.unrendered.Get("database")), UnrenderedSchema: text(e.unrendered.Get("schema")),
	}
	if external := table.Get("external"); !external.IsNull() {
		d.Source.External = externalShape.dict(external)
	}
	d.describe(table.Get("description"), &d.Description, &d.DocBlocks)
	d.describe(source.Get("description"), &d.Source.SourceDescription, nil)
	columns := items(table.Get("columns"))
	l.setColumns(d, columns)
	if first := l.sources[d.UniqueID]; first != nil {
		l.reportDuplicate(d.Type, d.SearchName(), d.Pos, first.Pos)
		return
	}
	l.sources[d.UniqueID] = d
	l.register(d)
	l.declareTests(testSubject{entry: e, node: d, tags: slices.Concat(texts(source.Get("tags")), texts(table.Get("tags")))}, columns, l.testsOf(table))
}

// property returns a key that may stand in a source's or table's config, or beside it.
func property(level *yaml.Node, key string) *yaml.Node {
	return firstSet(level.Get(key), level.Get("config").Get(key))
}

func (l *loader) checkLoadedAt(level *yaml.Node, what string) {
	if field := level.Get("loaded_at_field"); scalar(field) == "" {
		l.report(parseError(field.Pos, "`loaded_at_field` cannot be an empty string").WithHint("write null to say that there is none"))
	}
	if query := property(level, "loaded_at_query"); query != nil && property(level, "loaded_at_field") != nil {
		l.report(parseError(query.Pos, "a %s cannot have both `loaded_at_field` and `loaded_at_query`", what))
	}
}

// sourceTableConfig returns the layer of config that a table and its source give together.
func (l *loader) sourceTableConfig(source, table *yaml.Node) *yaml.Node {
	sourceConfig, tableConfig := source.Get("config"), table.Get("config")
	config := overlay(sourceConfig, tableConfig)
	set := func(key string, value py.Value) { put(config, key, treeOf(value, table.Pos)) }

	switch freshness := l.mergeFreshness(source.Get("freshness"), sourceConfig.Get("freshness"), table.Get("freshness"), tableConfig.Get("freshness")); {
	case freshness == nil || freshness.IsSet():
		set("freshness", freshness.Value())
	default:
		remove(config, "freshness")
	}

	// A table that names its field, even as null, takes neither the field nor the query from its source.
	field, query := property(table, "loaded_at_field"), property(table, "loaded_at_query")
	if table.Entry("loaded_at_field") == nil && field == nil {
		field, query = property(source, "loaded_at_field"), firstSet(query, property(source, "loaded_at_query"))
	}
	set("loaded_at_field", scalar(field))
	set("loaded_at_query", scalar(query))
	put(config, "meta", overlay(source.Get("meta"), sourceConfig.Get("meta"), table.Get("meta"), tableConfig.Get("meta")))
	set("tags", py.ListOf(sortedSet(texts(source.Get("tags")), texts(sourceConfig.Get("tags")), texts(table.Get("tags")), texts(tableConfig.Get("tags")))))
	return config
}

// mergeFreshness lays thresholds over each other. One that is absent changes
// nothing, and one that is null switches off all before it.
func (l *loader) mergeFreshness(levels ...*yaml.Node) *manifest.Freshness {
	merged := manifest.FreshnessOf(py.NewDict(0))
	for _, level := range levels {
		if level == nil || !l.reportAll(freshnessConfig.check(level, "freshness")) {
			continue
		}
		values, _ := freshnessConfig.value(level).(*py.Dict)
		switch given := manifest.FreshnessOf(values); {
		case given != nil && merged != nil:
			merged = &manifest.Freshness{
				WarnAfter: mergeAge(merged.WarnAfter, given.WarnAfter), ErrorAfter: mergeAge(merged.ErrorAfter, given.ErrorAfter),
				Filter: cmp.Or(given.Filter, merged.Filter),
			}
		case given.IsSet():
			merged = given
		default:
			merged = nil
		}
	}
	return merged
}

func mergeAge(old, given *manifest.Age) *manifest.Age {
	if given == nil || given.IsSet() {
		return given
	}
	return old
}
