package manifest

import "tenon/coordinator/internal/py"

// This file describes the resources that have no file of code: those of YAML files, macros and docs.

func (n *Node) describeSource(w *writer) {
	source := n.Source
	w.optional("database", n.Database)
	w.nameField("schema", n.Schema)
	n.describeIdentity(w)
	w.nameField("source_name", source.SourceName)
	w.textField("source_description", source.SourceDescription)
	w.nameField("loader", source.Loader)
	w.nameField("identifier", n.Alias)
	source.Quoting.describe(w)
	w.optional("loaded_at_field", source.LoadedAtField)
	w.optional("loaded_at_query", source.LoadedAtQuery)
	w.field("freshness")
	source.Freshness.describe(w)
	w.optionalDict("external", source.External)
	w.textField("description", n.Description)
	n.describeColumns(w)
	w.dictField("meta", n.Meta)
	w.dictField("source_meta", source.SourceMeta)
	w.namesField("tags", n.Tags)
	n.describeConfig(w)
	w.optional("patch_path", n.PatchPath)
	w.dictField("unrendered_config", n.UnrenderedConfig)
	w.optional("relation_name", n.RelationName)
	w.valueField("created_at", w.createdAt)
	w.optional("unrendered_database", source.UnrenderedDatabase)
	w.optional("unrendered_schema", source.UnrenderedSchema)
	w.namesField("doc_blocks", n.DocBlocks)
}

func (q Quoting) describe(w *writer) {
	w.objectField("quoting")
	w.optionalBool("database", q.Database)
	w.optionalBool("schema", q.Schema)
	w.optionalBool("identifier", q.Identifier)
	w.optionalBool("column", q.Column)
	w.endObject()
}

// Value returns the thresholds as a new dict, or nil if f is nil.
func (f *Freshness) Value() py.Value {
	if f == nil {
		return nil
	}
	return valueOf(false, f.describe)
}

func (f *Freshness) describe(w *writer) {
	if f == nil {
		w.null()
		return
	}
	w.beginObject()
	f.WarnAfter.describe(w, "warn_after")
	f.ErrorAfter.describe(w, "error_after")
	w.optional("filter", f.Filter)
	w.endObject()
}

func (a *Age) describe(w *writer, field string) {
	if a == nil {
		w.nullField(field)
		return
	}
	w.objectField(field)
	if a.Count == nil {
		w.nullField("count")
	} else {
		w.valueField("count", *a.Count)
	}
	w.optional("period", a.Period)
	w.endObject()
}

func (n *Node) describeExposure(w *writer) {
	n.describeIdentity(w)
	w.nameField("type", n.Exposure.Type)
	w.dictField("owner", n.Exposure.Owner)
	w.textField("description", n.Description)
	w.optional("label", n.Exposure.Label)
	w.optional("maturity", n.Exposure.Maturity)
	w.dictField("meta", n.Meta)
	w.namesField("tags", n.Tags)
	n.describeConfig(w)
	w.dictField("unrendered_config", n.UnrenderedConfig)
	w.optional("url", n.Exposure.URL)
	n.describeDependsOn(w)
	n.describeRefs(w)
	n.describeSources(w)
	describeCalls(w, "metrics", n.Metrics)
	w.valueField("created_at", w.createdAt)
}

func (n *Node) describeUnitTest(w *writer) {
	test := n.UnitTest
	w.nameField("model", test.Model)
	w.arrayField("given")
	for _, given := range test.Given {
		w.beginObject()
		w.nameField("input", given.Input)
		given.describe(w)
		w.endObject()
	}
	w.endArray()
	w.objectField("expect")
	test.Expect.describe(w)
	w.endObject()
	n.describeIdentity(w)
	w.textField("description", n.Description)
	if test.Overrides == nil {
		w.nullField("overrides")
	} else {
		w.objectField("overrides")
		w.dictField("macros", test.Overrides.Macros)
		w.dictField("vars", test.Overrides.Vars)
		w.dictField("env_vars", test.Overrides.EnvVars)
		w.endObject()
	}
	n.describeDependsOn(w)
	n.describeConfig(w)
	w.optional("checksum", n.Checksum.Value)
	w.optional("schema", n.Schema)
	w.valueField("created_at", w.createdAt)
	w.optionalDict("versions", test.Versions)
	w.valueField("version", test.Version)
}

func (f Fixture) describe(w *writer) {
	w.valueField("rows", f.Rows)
	w.nameField("format", f.Format)
	w.optional("fixture", f.File)
}

func (n *Node) describeSemantic(w *writer) {
	n.describeIdentity(w)
	if n.Type == TypeMetric {
		w.textField("description", n.Description)
		w.dictField("meta", n.Meta)
		n.describeSources(w)
		describeCalls(w, "metrics", n.Metrics)
	} else if !n.Semantic.Has("description") {
		w.optional("description", n.Description)
	}
	if n.Type != TypeSemanticModel {
		w.namesField("tags", n.Tags)
	}
	w.inline(n.Semantic)
	n.describeConfig(w)
	w.dictField("unrendered_config", n.UnrenderedConfig)
	w.optional("group", n.Group)
	n.describeDependsOn(w)
	n.describeRefs(w)
	w.valueField("created_at", w.createdAt)
}

func (m *Macro) describe(w *writer) {
	w.beginObject()
	describeIdentity(w, m.Name, TypeMacro, m.Package, m.Path, m.OriginalFilePath, m.UniqueID)
	w.nameField("macro_sql", m.SQL)
	w.objectField("depends_on")
	w.namesField("macros", m.DependsOn)
	w.endObject()
	w.textField("description", m.Description)
	w.dictField("meta", m.Meta)
	m.Docs.describe(w)
	w.objectField("config")
	w.dictField("meta", m.Meta)
	m.Docs.describe(w)
	w.endObject()
	w.optional("patch_path", m.PatchPath)
	w.arrayField("arguments")
	for _, argument := range m.Arguments {
		w.beginObject()
		w.nameField("name", argument.Name)
		w.optional("type", argument.Type)
		w.textField("description", argument.Description)
		w.endObject()
	}
	w.endArray()
	w.valueField("created_at", w.createdAt)
	if m.SupportedLanguages == nil {
		w.nullField("supported_languages")
	} else {
		w.namesField("supported_languages", m.SupportedLanguages)
	}
	w.endObject()
}

func (d *Doc) describe(w *writer) {
	w.beginObject()
	describeIdentity(w, d.Name, TypeDoc, d.Package, d.Path, d.OriginalFilePath, d.UniqueID)
	w.nameField("block_contents", d.Contents)
	w.endObject()
}

func (g *Group) describe(w *writer) {
	w.beginObject()
	describeIdentity(w, g.Name, TypeGroup, g.Package, g.Path, g.OriginalFilePath, g.UniqueID)
	w.dictField("owner", g.Owner)
	w.optional("description", g.Description)
	w.dictField("config", g.Config)
	w.endObject()
}
