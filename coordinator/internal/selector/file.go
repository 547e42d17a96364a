package selector

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// File is selectors.yml. The zero value has no selectors.
type File struct {
	// Named holds each selector by its name.
	Named map[string]*Spec
	// Default names the selector that applies when no flag selects, or is "".
	Default string
	// Shown holds the selectors by name as manifest.json shows them.
	Shown *py.Dict
}

// ParseFile reads the rendered contents of selectors.yml, which may be nil.
func ParseFile(root *yaml.Node) (File, error) {
	file := File{Named: map[string]*Spec{}, Shown: py.NewDict(0)}
	if root.IsNull() {
		return file, nil
	}
	var r reader
	list := root.Get("selectors")
	switch {
	case list == nil || !list.IsNull() && !list.IsSequence():
		r.fail(root, "the file must hold a list under `selectors:`")
	default:
		r.checkKeys(root, "selectors", "version")
		for _, entry := range list.Items {
			r.selector(entry, &file)
		}
	}
	return file, r.mistakes.Err()
}

type reader struct{ mistakes diag.Collector }

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	r.mistakes.Add(diag.New(diag.Runtime, at.Pos, format, args...))
}

func (r *reader) checkKeys(node *yaml.Node, known ...string) {
	for _, entry := range node.Entries {
		if !slices.Contains(known, entry.Name) {
			r.mistakes.Add(diag.New(diag.Runtime, entry.Key.Pos, "unknown key %q", entry.Name).
				WithHint("the keys here are %s", strings.Join(known, ", ")).Suggest(entry.Name, known))
		}
	}
}

func (r *reader) selector(node *yaml.Node, file *File) {
	r.checkKeys(node, "name", "definition", "description", "default")
	name, named := node.Get("name").Str()
	definition := node.Get("definition")
	if !named || definition.IsNull() {
		r.fail(node, "a selector needs a `name` and a `definition`")
		return
	}
	if (definition.Get("union") != nil || definition.Get("intersection") != nil) && len(definition.Entries) > 1 {
		r.fail(definition, "a definition with `union` or `intersection` can have no other key, and this one has %s; "+
			"an `exclude` goes inside the list", strings.Join(definition.Names(), ", "))
		return
	}
	if isDefault := node.Get("default"); !isDefault.IsNull() {
		switch value, isBool := isDefault.Scalar.(bool); {
		case !isBool:
			r.fail(isDefault, "`default` must be true or false, not %s; end a Jinja expression with `| as_bool`", isDefault.Describe())
		case value && file.Default != "":
			r.fail(isDefault, "found multiple selectors with `default: true`: %s and %s", file.Default, name)
		case value:
			file.Default = name
		}
	}
	file.Named[name] = r.definition(definition)
	shown := node.Value().(*py.Dict)
	shown.Set("definition", show(definition))
	file.Shown.Set(name, shown)
}

func (r *reader) definition(node *yaml.Node) *Spec {
	if text, ok := node.Str(); ok {
		term, err := cut(text).term(text, node.Pos)
		r.mistakes.Add(err)
		return &Spec{Term: term}
	}
	switch {
	case node.Get("union") != nil:
		return r.group(Union, node.Entry("union"))
	case node.Get("intersection") != nil:
		return r.group(Intersection, node.Entry("intersection"))
	case len(node.Entries) == 1:
		return r.term(nil, node.Entries[0].Key, node.Entries[0].Value)
	case node.Get("method") != nil && node.Get("value") != nil:
		return r.without(r.term(node, node.Get("method"), node.Get("value")), node.Entry("exclude"))
	case node.IsMapping():
		r.fail(node, "a criterion needs the keys `method` and `value`, or one key such as `tag: nightly`")
	default:
		r.fail(node, "a definition must be text or a mapping, not %s; put several under `union` or `intersection`", node.Describe())
	}
	return nil
}

func (r *reader) items(entry *yaml.Entry) []*yaml.Node {
	if !entry.Value.IsSequence() {
		r.fail(entry.Key, "`%s` must hold a list, not %s", entry.Name, entry.Value.Describe())
	}
	return entry.Value.Items
}

func (r *reader) group(operator Operator, entry *yaml.Entry) *Spec {
	group := &Spec{Operator: operator}
	var exclude *yaml.Entry
	for _, item := range r.items(entry) {
		switch {
		case item.Entry("exclude") == nil:
			group.Parts = append(group.Parts, r.definition(item))
		case exclude != nil:
			r.fail(item, "a `%s` can hold only one `exclude`; list all exclusions under the first", entry.Name)
		default:
			exclude = item.Entry("exclude")
		}
	}
	return r.without(group, exclude)
}

func (r *reader) without(spec *Spec, exclude *yaml.Entry) *Spec {
	if exclude == nil {
		return spec
	}
	excluded := &Spec{Operator: Union}
	for _, item := range r.items(exclude) {
		excluded.Parts = append(excluded.Parts, r.definition(item))
	}
	return &Spec{Operator: Difference, Parts: []*Spec{spec, excluded}}
}

// term reads the long form of a criterion. options is nil for the form `method: value`.
func (r *reader) term(options, method, value *yaml.Node) *Spec {
	depth := func(key string) string {
		// dbt reads a depth of 0 here as none at all.
		if given := options.Get(key).Value(); py.Truth(given) {
			return py.Str(given)
		}
		return ""
	}
	term, err := pieces{
		method:  method.Text,
		at:      py.Truth(options.Get("childrens_parents").Value()),
		parents: py.Truth(options.Get("parents").Value()), parentsDepth: depth("parents_depth"),
		children: py.Truth(options.Get("children").Value()), childrenDepth: depth("children_depth"),
	}.term(method.Text+":"+value.Text, method.Pos)
	if err != nil {
		r.mistakes.Add(err)
		return nil
	}
	term.Value = value.Value()
	if term.Method != "config" {
		if value.Kind != yaml.Scalar || value.IsNull() {
			r.fail(value, "the method `%s` takes one value, not %s; put several criteria under `union`", term.Method, value.Describe())
		}
		term.Value = value.Text
	}
	if mode := options.Get("indirect_selection"); mode != nil {
		term.Indirect = Indirect(mode.Text)
		if !slices.Contains([]Indirect{Eager, Cautious, Buildable, Empty}, term.Indirect) {
			r.fail(mode, "`indirect_selection` must be eager, cautious, buildable or empty, not %q", mode.Text)
		}
	}
	return &Spec{Term: term}
}

// show spells a definition out in its long form.
func show(node *yaml.Node) py.Value {
	if text, ok := node.Str(); ok {
		return cut(text).show()
	}
	if len(node.Entries) == 0 {
		return node.Value()
	}
	first := node.Entries[0]
	shown := py.NewDict(2)
	switch {
	case first.Name == "union" || first.Name == "intersection" || first.Name == "exclude":
		items := make([]py.Value, len(first.Value.Items))
		for i, item := range first.Value.Items {
			items[i] = show(item)
		}
		shown.Set(first.Name, py.NewList(items...))
	case len(node.Entries) == 1:
		shown.Set("method", first.Name)
		shown.Set("value", first.Value.Value())
	default:
		return node.Value()
	}
	return shown
}

func (p pieces) show() *py.Dict {
	shown := py.NewDict(2)
	for _, field := range []struct {
		name  string
		value py.Value
	}{
		{"childrens_parents", p.at}, {"parents", p.parents}, {"parents_depth", p.parentsDepth},
		{"method", p.method}, {"value", p.value}, {"children", p.children}, {"children_depth", p.childrenDepth},
	} {
		if py.Truth(field.value) {
			shown.Set(field.name, field.value)
		}
	}
	return shown
}
