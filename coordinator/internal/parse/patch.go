package parse

import (
	"slices"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// patch is what an entry says of one node.
type patch struct {
	*entry
	config, unrenderedConfig *yaml.Node
	description              *yaml.Node
	columns                  []*yaml.Node
	constraints              *yaml.Node
}

// newPatch moves into the config the keys that may also stand beside it.
func (l *loader) newPatch(e *entry) patch {
	config := e.Get("config")
	for _, key := range []string{"meta", "docs", "group", "contract", "access"} {
		outside := e.Entry(key)
		switch {
		case outside == nil:
		case config.Entry(key) != nil:
			l.report(parseError(outside.Key.Pos, "`%s` is given both in `config` and beside it", key).WithHint("keep the one in `config`"))
		default:
			config = mappingLike(config)
			put(config, key, outside.Value)
		}
	}
	return patch{e, config, e.unrendered.Get("config"), e.Get("description"), items(e.Get("columns")), e.Get("constraints")}
}

// candidates returns the drafts of a name that are of a type that one section
// describes, in one package or, if pkg is "", in all.
func (l *loader) candidates(kind manifest.ResourceType, pkg, name string, enabled bool) []*draft {
	var found []*draft
	for _, d := range l.named[name] {
		if (d.Type == kind || kind.Refable() && d.Type.Refable()) && (pkg == "" || d.Package == pkg) &&
			d.Config.Enabled() == enabled && !d.dropped && d.Name == name {
			found = append(found, d)
		}
	}
	return found
}

func ofType(drafts []*draft, kind manifest.ResourceType) []*draft {
	return slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.Type != kind })
}

// targets returns the nodes that a patch describes: the enabled one of its name,
// in the file's package or else in any, or all the disabled ones.
func (l *loader) targets(p patch, kind manifest.ResourceType) []*draft {
	pkg := p.file.Project.Name
	enabled := l.candidates(kind, pkg, p.name, true)
	disabled := ofType(l.candidates(kind, pkg, p.name, false), kind)
	if len(enabled) == 0 {
		enabled = l.candidates(kind, "", p.name, true)
	}
	switch right := ofType(enabled, kind); {
	case len(right) > 1 && right[0].Package != right[1].Package:
		l.report(compileError(p.Pos, "this entry could describe %s or %s", right[0].UniqueID, right[1].UniqueID).
			WithHint("move it into the package that it is meant for"))
		return nil
	case len(right) > 0:
		return right[:1]
	case len(disabled) > 1 && isTrue(p.config.Get("enabled")):
		l.report(parseError(p.Pos, "this entry enables '%s', but %d disabled %ss have that name", p.name, len(disabled), kind).
			WithHint("enable the one that you mean in its own file or in dbt_project.yml"))
		return nil
	case len(disabled) > 0:
		return disabled
	case len(enabled) > 0:
		actual := enabled[0].Type
		l.warn(p.Pos, wrongResourceSchemaFile, events.Data{
			"patch_name": p.name, "resource_type": string(actual), "plural_resource_type": string(actual) + "s", "yaml_key": p.section, "file_path": p.file.Path,
		}, "'%s' is a %s, so its entry under `%s` is left out; put it under `%ss`", p.name, actual, p.section, actual)
		return nil
	}
	l.warnOfNoNode(p.entry, kind, p.name)
	return nil
}

func (l *loader) warnOfNoNode(e *entry, kind manifest.ResourceType, name string) {
	message := parseError(e.Pos, "no %s is named '%s', so its entry under `%s` is left out", noun(kind), name, e.section)
	if l.suggestions++; l.suggestions <= maxSuggestions {
		var names []string
		for _, d := range l.drafts {
			if d.Type == kind {
				names = append(names, d.Name)
			}
		}
		message = message.Suggest(name, names)
	}
	message.Pos.File = ""
	l.warn(e.Pos, noNodeForYAMLKey, events.Data{"patch_name": name, "yaml_key": e.section, "file_path": e.file.Path}, "%s", message)
}

// maxSuggestions bounds the searches for a likely name, each of which reads every name.
const maxSuggestions = 100

// apply gives a node the patch's config, description and columns, and reports whether it could.
func (l *loader) apply(d *draft, p patch) bool {
	if d.PatchPath != "" && d.Config.Enabled() {
		l.report(compileError(p.Pos, "%s is described twice: here and at %s", d.UniqueID, d.patchPos).
			WithHint("join the two entries, or remove one"))
		return false
	}
	d.PatchPath, d.patchPos = p.file.Project.Name+"://"+p.file.Path, p.Pos
	if len(entries(p.config)) > 0 {
		l.applyConfig(d, p)
	}
	d.describe(p.description, &d.Description, &d.DocBlocks)
	l.setColumns(d, p.columns)
	if d.Model == nil && !isEmpty(p.constraints) {
		l.warn(p.constraints.Pos, validationWarning, events.Data{"resource_type": string(d.Type), "field_name": "constraints", "node_name": d.Name},
			"`constraints` of %s '%s' is left out: only models have it", d.Type, d.Name)
	}
	return true
}

func (l *loader) applyConfig(d *draft, p patch) {
	d.given.entry = overlay(p.config, d.given.entry, p.config)
	d.given.unrenderedEntry = d.given.entry
	if l.flags.StateModifiedCompareMoreUnrenderedValues && d.Type != manifest.TypeTest {
		d.given.unrenderedEntry = deepMerge(d.given.entry, p.unrenderedConfig)
	}
	d.given.byRoot = p.file.Project.IsRoot() && !d.project.IsRoot()
	l.configure(d)
}

func (l *loader) patchRelation(e *entry) {
	kind := manifest.TypeSeed
	if e.section == "snapshots" {
		kind = manifest.TypeSnapshot
	}
	p := l.newPatch(e)
	var subject *draft
	for _, d := range slices.Backward(l.targets(p, kind)) {
		if !l.apply(d, p) {
			return
		}
		subject = d
	}
	l.declareTests(testSubject{entry: e, node: subject}, p.columns, l.testsOf(e.Node))
}

func (l *loader) patchAnalysis(e *entry) {
	p := l.newPatch(e)
	for _, d := range l.targets(p, manifest.TypeAnalysis) {
		l.apply(d, p)
	}
}

func (l *loader) patchSingularTest(e *entry) {
	p := l.newPatch(e)
	p.columns, p.constraints = nil, nil
	for _, d := range l.targets(p, manifest.TypeTest) {
		l.apply(d, p)
	}
}

// addYAMLSnapshot makes the node of a snapshot that has no SQL file.
func (l *loader) addYAMLSnapshot(e *entry) {
	relation := e.Get("relation")
	if relation == nil {
		return
	}
	d := l.newDraft(e.file.Project, manifest.TypeSnapshot, e.name, e.file.Relative, e.file.Path)
	d.Path, d.Pos, d.Checksum = e.name+".sql", relation.Pos, sha256Of(e.file.Text)
	d.RawCode = "select * from {{ " + text(relation) + " }}"
	if !addStaticCall(d.Node, text(relation), relation.Pos) {
		l.report(parseError(relation.Pos, "a snapshot's `relation` must be one call of ref() or source(), but this is %s", py.Brief(relation.Value())).
			WithHint("write it without braces, as in ref('orders')"))
	}
	l.configure(d)
	l.register(d)
}
