package relation

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
)

// A Relation passes `is mapping`, as dbt's does, and packages tell one from a string by that.
var _ interface {
	py.Mapping
	py.HasAttrs
	py.AttrLister
	py.Equaler
	py.Hashable
	py.Truther
	py.Reprer
} = (*Relation)(nil)

// TypeName implements py.Object.
func (r *Relation) TypeName() string {
	if r.catalog {
		return "InformationSchema"
	}
	return r.rules.class + "Relation"
}

// Repr implements py.Reprer.
func (r *Relation) Repr() string { return "<" + r.TypeName() + " " + r.Render() + ">" }

// Truth implements py.Truther.
func (r *Relation) Truth() bool { return true }

// HashKey implements py.Hashable.
func (r *Relation) HashKey() py.Value { return py.Tuple{"relation", r.String(), r.Kind} }

// Equal implements py.Equaler. As in dbt, the kinds and policies must agree too.
func (r *Relation) Equal(other py.Value) bool {
	o, ok := other.(*Relation)
	return ok && r.path() == o.path() && r.Kind == o.Kind && r.Quoting == o.Quoting && r.Include == o.Include && r.String() == o.String()
}

// Keys implements py.Mapping.
func (r *Relation) Keys() []py.Value { return []py.Value{"database", "schema", "identifier", "type"} }

// Item implements py.HasItems: every attribute is an item too.
func (r *Relation) Item(key py.Value) (py.Value, bool) {
	name, _ := key.(string)
	if name == "metadata" {
		return py.DictOf("type", r.TypeName()), true
	}
	return r.Attr(name)
}

// AttrNames implements py.AttrLister.
func (r *Relation) AttrNames() []string {
	return strings.Fields(`database schema identifier name table type path render include quote incorporate replace_path
		without_identifier information_schema matches is_table is_view is_cte is_materialized_view`)
}

// Attr implements py.HasAttrs.
func (r *Relation) Attr(name string) (py.Value, bool) {
	switch name {
	case "database":
		return optional(r.Database), true
	case "schema":
		return optional(r.Schema), true
	case "identifier", "table", "name":
		return optional(r.Identifier), true
	case "type":
		return optional(r.Kind), true
	case "is_table", "is_view", "is_cte", "is_materialized_view", "is_function":
		return r.Kind == name[len("is_"):], true
	case "is_pointer":
		return r.Kind == KindPointerTable, true
	case "can_be_renamed", "can_be_replaced":
		return r.Kind == KindTable || r.Kind == KindView, true
	case "path":
		return partValues{"Path", pathValue(r.path())}, true
	case "quote_policy":
		return r.Quoting.value(), true
	case "include_policy":
		return r.Include.value(), true
	case "quote_character":
		return r.rules.quote, true
	case "dbt_created":
		return false, true
	case "require_alias":
		return !r.rules.naming.GetBareSubqueries(), true
	case "catalog":
		return nil, true
	case "information_schema_view":
		return optional(r.view), r.catalog
	case "limit":
		if r.Limit == nil {
			return nil, true
		}
		return *r.Limit, true
	case "event_time_filter":
		if r.Filter == nil {
			return nil, true
		}
		return py.DictOf("field_name", r.Filter.Column, "start", timeText(r.Filter.Start), "end", timeText(r.Filter.End)), true
	}
	if method := r.method(name); method != nil {
		return py.NewFunc(name, method), true
	}
	return relationClass{r.rules}.Attr(name)
}

type function = func(py.Args) (py.Value, error)

// getter is a method that takes no arguments.
func getter[T any](name string, get func() T) function {
	return func(args py.Args) (py.Value, error) { return get(), args.Bind(name) }
}

func (r *Relation) method(name string) function {
	switch name {
	case "render":
		return getter(name, r.Render)
	case "render_limited":
		return getter(name, r.limited)
	case "render_event_time_filtered":
		return func(args py.Args) (py.Value, error) {
			rows := r.Render()
			err := args.Bind(name, "rendered?", &rows)
			return r.filtered(rows), err
		}
	case "without_identifier":
		return getter(name, r.WithoutIdentifier)
	case "information_schema", "information_schema_only":
		return func(args py.Args) (py.Value, error) {
			var view py.Value
			err := args.Bind(name, "view_name?", &view)
			text, _ := view.(string)
			return r.InformationSchema(text), err
		}
	case "relation_max_name_length":
		if limit := int64(r.rules.naming.GetMaxIdentifierBytes()); limit > 0 {
			return getter(name, func() int64 { return limit })
		}
	case "quoted":
		return func(args py.Args) (py.Value, error) {
			var identifier py.Value
			err := args.Bind(name, "identifier", &identifier)
			return r.rules.Quote(py.Str(identifier)), err
		}
	case "quote", "include":
		return func(args py.Args) (py.Value, error) {
			var parts [3]py.Value
			if err := args.Bind(name, "database?", &parts[Database], "schema?", &parts[Schema], "identifier?", &parts[Identifier]); err != nil {
				return nil, err
			}
			return r.incorporate(py.DictOf(name+"_policy", py.DictOf("database", parts[Database], "schema", parts[Schema], "identifier", parts[Identifier])))
		}
	case "replace_path", "incorporate", "replace":
		return func(args py.Args) (py.Value, error) {
			var fields *py.Dict
			if err := args.Bind(name, "**", &fields); err != nil {
				return nil, err
			}
			if name == "replace_path" {
				fields = py.DictOf("path", fields)
			}
			return r.incorporate(fields)
		}
	case "matches":
		return r.matches
	case "to_dict":
		return func(py.Args) (py.Value, error) {
			return py.DictOf("path", pathValue(r.path()), "type", optional(r.Kind), "quote_character", r.rules.quote,
				"include_policy", r.Include.Dict(), "quote_policy", r.Quoting.Dict(), "dbt_created", false), nil
		}
	}
	return nil
}

// incorporate returns a copy with fields merged in. As in dbt, a key that a relation lacks changes nothing.
func (r *Relation) incorporate(fields *py.Dict) (py.Value, error) {
	merged := r.Clone()
	for key, value := range fields.All() {
		var err error
		switch key {
		case "path":
			err = merged.mergePath(value)
		case "type":
			merged.Kind, err = optionalText("type", value)
		case "quote_policy":
			err = merged.Quoting.merge(key, value)
		case "include_policy":
			err = merged.Include.merge(key, value)
		case "information_schema_view":
			if merged.catalog {
				merged.view, err = optionalText(key, value)
			}
		case "limit":
			merged.Limit = nil
			if limit, ok := py.AsInt(value); ok {
				merged.Limit = &limit
			}
		case "event_time_filter":
			if value == nil {
				merged.Filter = nil
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if merged.Kind != "" && merged.Kind != KindCTE {
		if err := r.rules.CheckLength(merged.Identifier); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (r *Relation) mergePath(value py.Value) error {
	parts, ok := py.AsDict(value)
	if !ok {
		return py.TypeError("a relation's path must be a dict, not %s", py.Describe(value))
	}
	path := r.path()
	for part, name := range partNames {
		if value, given := parts.Get(name); given {
			var err error
			if path[part], err = optionalText(name, value); err != nil {
				return err
			}
		}
	}
	r.setPath(path)
	return nil
}

func (p *Policy) merge(name string, value py.Value) error {
	parts, ok := py.AsDict(value)
	if !ok && value != nil {
		return py.TypeError("a relation's %s must be a dict, not %s", name, py.Describe(value))
	}
	*p = p.With(OverridesOf(parts))
	return nil
}

// OverridesOf reads a dict such as the `quoting` config. A null or missing part overrides nothing.
func OverridesOf(parts *py.Dict) Overrides {
	var overrides Overrides
	for part, name := range partNames {
		if value := parts.Value(name); value != nil {
			overrides[part] = new(py.Truth(value))
		}
	}
	return overrides
}

// Dict returns the policy by the names of its parts.
func (p Policy) Dict() *py.Dict {
	return py.DictOf("database", p[Database], "schema", p[Schema], "identifier", p[Identifier])
}

// PartNamed returns the part that dbt calls name.
func PartNamed(name string) (Part, bool) {
	index := slices.Index(partNames[:], name)
	return Part(index), index >= 0
}

func (r *Relation) matches(args py.Args) (py.Value, error) {
	var wanted [3]string
	if err := args.Bind("matches", "database?", &wanted[Database], "schema?", &wanted[Schema], "identifier?", &wanted[Identifier]); err != nil {
		return nil, err
	}
	if wanted == [3]string{} {
		return nil, py.ValueError("matches() needs a database, a schema or an identifier")
	}
	for part, own := range r.path() {
		exact := r.Quoting[part] && !r.rules.naming.GetCaseInsensitive()
		if wanted[part] != "" && wanted[part] != own && (exact || !strings.EqualFold(wanted[part], own)) {
			return false, nil
		}
	}
	return true, nil
}

func pathValue(path [3]string) *py.Dict {
	return py.DictOf("database", optional(path[Database]), "schema", optional(path[Schema]), "identifier", optional(path[Identifier]))
}

func optional(text string) py.Value {
	if text == "" {
		return nil
	}
	return text
}

func optionalText(name string, value py.Value) (string, error) {
	switch value := value.(type) {
	case nil:
		return "", nil
	case string:
		return value, nil
	case py.Undefined:
		// While parsing, names often come from queries that have not run.
		if value.Lenient {
			return "", nil
		}
		return "", value.Err()
	}
	return "", py.TypeError("a relation's %s must be a string or none, not %s", name, py.Describe(value))
}
