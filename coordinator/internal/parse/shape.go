package parse

import (
	"math/big"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// kinds is a set of the types that a YAML value can have.
type kinds uint8

const (
	isNull kinds = 1 << iota
	isBool
	isInt
	isFloat
	isText
	isList
	isMap
	isOther
	isAny = ^kinds(0)
)

func kindOf(node *yaml.Node) kinds {
	switch {
	case node.IsNull():
		return isNull
	case node.IsSequence():
		return isList
	case node.IsMapping():
		return isMap
	}
	switch node.Scalar.(type) {
	case bool:
		return isBool
	case int64, *big.Int:
		return isInt
	case float64:
		return isFloat
	case string:
		return isText
	}
	return isOther
}

// shape says what a value may be, and what it means when parts are left out.
// Shapes are plain data, so they cost nothing at start-up.
type shape struct {
	accepts kinds
	// converts makes another scalar text, or text a whole number, as dbt does in configs.
	converts bool
	// oneOf lists the texts that are allowed, in lower case if anyCase.
	oneOf   []string
	anyCase bool
	// item is the shape of a list's items.
	item *shape
	// noun names a mapping that has fields, for messages.
	noun   string
	fields []field
	// more holds further fields that several shapes have in common.
	more *shape
	// others is what becomes of keys that are not fields.
	others otherKeys
}

type otherKeys uint8

const (
	refuseOthers otherKeys = iota
	keepOthers
	dropOthers
)

type field struct {
	name  string
	shape *shape
	need  need
	// fallback is the value of a field that is left out. Without one it is null
	// if nullable, and else the shape's empty value.
	fallback py.Value
	merge    mergeRule
}

type need uint8

const (
	optional need = iota
	nullable
	required
)

// eachField yields the common fields first.
func (s *shape) eachField(yield func(*field) bool) {
	if s.more != nil {
		for f := range s.more.eachField {
			if !slices.ContainsFunc(s.fields, func(own field) bool { return own.name == f.name }) && !yield(f) {
				return
			}
		}
	}
	for i := range s.fields {
		if !yield(&s.fields[i]) {
			return
		}
	}
}

func (s *shape) field(name string) *field {
	for ; s != nil; s = s.more {
		for i := range s.fields {
			if s.fields[i].name == name {
				return &s.fields[i]
			}
		}
	}
	return nil
}

func (s *shape) hasFields() bool { return s.fields != nil || s.more != nil }

// check returns every way in which node, the value of the key name, is not of this shape.
func (s *shape) check(node *yaml.Node, name string) diag.List {
	var mistakes diag.List
	s.collect(node, name, false, &mistakes)
	return mistakes
}

func (s *shape) collect(node *yaml.Node, name string, isItem bool, mistakes *diag.List) {
	kind := kindOf(node)
	switch {
	case s.accepts&kind == 0 && !s.canConvert(node):
		*mistakes = append(*mistakes, s.wrongType(node, name, isItem))
	case kind == isList && s.item != nil:
		for _, item := range node.Items {
			s.item.collect(item, name, true, mistakes)
		}
	case kind == isMap && s.hasFields():
		s.collectFields(node, mistakes)
	case kind == isText && s.oneOf != nil && !slices.Contains(s.oneOf, s.scalar(node).(string)):
		*mistakes = append(*mistakes, parseError(node.Pos, "`%s` cannot be %q: it must be %s", name, text(node), either(s.oneOf)).
			Suggest(text(node), s.oneOf))
	}
}

func (s *shape) collectFields(node *yaml.Node, mistakes *diag.List) {
	var meant []string
	for _, entry := range node.Entries {
		switch f := s.field(entry.Name); {
		case f == nil && s.others == refuseOthers:
			names := s.fieldNames()
			meant = append(meant, diag.Nearest(entry.Name, names))
			*mistakes = append(*mistakes, parseError(entry.Key.Pos, "%s has no property `%s`", s.noun, entry.Name).
				WithHint("its properties are %s", strings.Join(names, ", ")).Suggest(entry.Name, names))
		case f != nil && (f.need != nullable || !entry.Value.IsNull()):
			f.shape.collect(entry.Value, f.name, false, mistakes)
		}
	}
	for owner := s; owner != nil; owner = owner.more {
		for i := range owner.fields {
			f := &owner.fields[i]
			if f.need != required || s.field(f.name) != f || node.Entry(f.name) != nil || slices.Contains(meant, f.name) {
				continue
			}
			mistake := parseError(node.Pos, "%s needs the property `%s`", s.noun, f.name)
			if near := diag.Nearest(f.name, node.Names()); near != "" && s.field(near) == nil {
				mistake = mistake.WithHint("is `%s` a misspelling of it?", near)
			}
			*mistakes = append(*mistakes, mistake)
		}
	}
}

func (s *shape) fieldNames() []string {
	var names []string
	for f := range s.eachField {
		names = append(names, f.name)
	}
	return names
}

func (s *shape) canConvert(node *yaml.Node) bool {
	if !s.converts || kindOf(node)&(isNull|isList|isMap) != 0 {
		return false
	}
	if s.accepts&isText != 0 {
		return true
	}
	_, err := py.ToInt(node.Scalar)
	return err == nil
}

func (s *shape) wrongType(node *yaml.Node, name string, isItem bool) *diag.Diagnostic {
	var wanted []string
	for i, noun := range []string{"", "true or false", "a whole number", "a number", "text", "a list", "a mapping"} {
		if bit := kinds(1) << i; s.accepts&bit != 0 && noun != "" && (bit != isInt || s.accepts&isFloat == 0) {
			wanted = append(wanted, noun)
		}
	}
	subject := "`" + name + "`"
	if isItem {
		subject = "each item of " + subject
	}
	found := node.Describe()
	if value, ok := node.Str(); ok {
		found = "the text " + py.Brief(value)
	}
	mistake := parseError(node.Pos, "%s must be %s, but this is %s", subject, strings.Join(wanted, " or "), found)
	switch kind := kindOf(node); {
	case kind == isNull:
		return mistake.WithHint("give it a value, or remove it")
	case s.accepts&isText != 0 && kind&(isList|isMap) == 0:
		return mistake.WithHint("put it in quotes")
	case kind == isText && s.accepts&isBool != 0:
		return mistake.WithHint("write it without quotes; if Jinja gives it, add `| as_bool`")
	case kind == isText && s.accepts&isInt != 0:
		return mistake.WithHint("write it without quotes; if Jinja gives it, add `| as_number`")
	case s.accepts&isList != 0:
		return mistake.WithHint("start each item on its own line with `- `, or put the items in [ ]")
	case s.accepts&isMap != 0:
		return mistake.WithHint("write it as `key: value` pairs, indented alike")
	}
	return mistake
}

// either lists texts as "a", "b" or "c".
func either(texts []string) string {
	last := len(texts) - 1
	if last == 0 {
		return `"` + texts[0] + `"`
	}
	return `"` + strings.Join(texts[:last], `", "`) + `" or "` + texts[last] + `"`
}

// value returns a node that passed check, with every field that was left out filled in.
func (s *shape) value(node *yaml.Node) py.Value {
	switch {
	case node == nil:
		return s.empty()
	case node.IsSequence() && s.item != nil:
		items := make([]py.Value, len(node.Items))
		for i, item := range node.Items {
			items[i] = s.item.value(item)
		}
		return py.NewList(items...)
	case node.IsMapping() && s.hasFields():
		return s.dict(node)
	case node.Kind == yaml.Scalar:
		return s.scalar(node)
	}
	return node.Value()
}

func (s *shape) scalar(node *yaml.Node) py.Value {
	switch kind := kindOf(node); {
	case kind == isText && s.anyCase:
		return strings.ToLower(text(node))
	case kind == isNull || s.accepts&kind != 0:
		return node.Scalar
	case s.accepts&isText != 0:
		return py.Str(node.Scalar)
	}
	number, _ := py.ToInt(node.Scalar)
	return number
}

// dict is value for a mapping, which may be nil.
func (s *shape) dict(node *yaml.Node) *py.Dict {
	dict := py.NewDict(len(s.fields))
	for f := range s.eachField {
		switch given := node.Get(f.name); {
		case given == nil && (f.fallback != nil || f.need == nullable):
			dict.Set(f.name, f.fallback)
		default:
			dict.Set(f.name, f.shape.value(given))
		}
	}
	if s.others == keepOthers {
		dict.Update(s.extras(node))
	}
	return dict
}

// extras returns the entries that are not fields, or nil.
func (s *shape) extras(node *yaml.Node) *py.Dict {
	var extras *py.Dict
	for _, entry := range entries(node) {
		if s.field(entry.Name) == nil {
			if extras == nil {
				extras = py.NewDict(1)
			}
			extras.Set(entry.Name, entry.Value.Value())
		}
	}
	return extras
}

func (s *shape) empty() py.Value {
	switch {
	case s.accepts&isList != 0:
		return py.NewList()
	case s.accepts&isMap != 0:
		return s.dict(nil)
	case s.accepts&isText != 0:
		return ""
	}
	return false
}

// The shapes that many fields have.
var (
	anything    = &shape{accepts: isAny}
	aText       = &shape{accepts: isText}
	aBool       = &shape{accepts: isBool}
	anInt       = &shape{accepts: isInt}
	aNumber     = &shape{accepts: isInt | isFloat}
	aMap        = &shape{accepts: isMap}
	someTexts   = &shape{accepts: isList, item: aText}
	someMaps    = &shape{accepts: isList, item: aMap}
	textOrTexts = &shape{accepts: isText | isList, item: aText}
	asText      = &shape{accepts: isText, converts: true}
	asTexts     = &shape{accepts: isList, item: asText}
	asInt       = &shape{accepts: isInt, converts: true}
)
