package parse

import (
	"cmp"
	"strings"
	"unicode"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// newEntryDraft starts a resource that an entry defines, with the config that it gives.
func (l *loader) newEntryDraft(e *entry, kind manifest.ResourceType, name string, config *yaml.Node) *draft {
	d := l.newDraft(e.file.Project, kind, name, e.file.Relative, e.file.Path)
	d.Pos, d.Database, d.Schema, d.Alias, d.Language = e.Pos, "", "", "", ""
	d.given = givenConfig{entry: config, unrenderedEntry: config}
	return d
}

func (l *loader) addExposure(e *entry) {
	d := l.newEntryDraft(e, manifest.TypeExposure, e.name, e.Get("config"))
	l.configure(d)
	d.Exposure = &manifest.Exposure{
		Type: text(e.Get("type")), Label: text(e.Get("label")), Maturity: text(e.Get("maturity")), URL: text(e.Get("url")), Owner: l.readOwner(e),
	}
	d.describe(e.Get("description"), &d.Description, nil)
	// These two, written without a plus at the top of `exposures:`, join an exposure's own.
	common := d.project.Config(project.Exposures).Node
	d.Tags = sortedSet(texts(common.Get("tags")), texts(e.Get("tags")), d.resolved.tags)
	d.Meta = dict(overlay(common.Get("meta"), e.Get("meta"))).Copy()
	d.Meta.Update(d.Config.Sub("meta"))
	d.Config = d.Config.With("tags", py.ListOf(d.Tags)).With("meta", d.Meta)
	for _, call := range items(e.Get("depends_on")) {
		l.evaluateCall(d, call)
	}
	if strings.ContainsFunc(e.name, func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		l.warn(e.Pos, exposureNameDeprecation, events.Data{"exposure": e.name},
			"the name of exposure '%s' should have only letters, digits and underscores; put the name that people read in `label`", e.name)
	}
	l.register(d)
}

// evaluateCall records an expression such as ref('orders') as a dependency.
func (l *loader) evaluateCall(d *draft, call *yaml.Node) {
	if !addStaticCall(d.Node, text(call), call.Pos) {
		l.evaluateShared(d, "{{ "+text(call)+" }}", call.Pos)
	}
}

func (l *loader) readOwner(e *entry) *py.Dict {
	owner := e.Get("owner")
	if owner.Get("name").IsNull() && owner.Get("email").IsNull() {
		l.report(parseError(owner.Pos, "the owner of '%s' must have at least one of 'name' or 'email'", e.name))
	}
	return ownerShape.dict(owner)
}

func (l *loader) addGroup(e *entry) {
	d := l.newEntryDraft(e, manifest.TypeGroup, e.name, e.Get("config"))
	l.configure(d)
	group := &manifest.Group{
		UniqueID: d.UniqueID, Name: d.Name, Package: d.Package, Path: d.Path, OriginalFilePath: d.OriginalFilePath,
		Description: text(e.Get("description")), Owner: l.readOwner(e), Config: d.Config.Dict(), Pos: e.Pos,
	}
	if first := l.manifest.Groups[group.UniqueID]; first != nil {
		l.reportDuplicate(manifest.TypeGroup, group.Name, group.Pos, first.Pos)
	}
	l.manifest.Groups[group.UniqueID] = cmp.Or(l.manifest.Groups[group.UniqueID], group)
}
