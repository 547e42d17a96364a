package relation

import (
	"strings"

	"tenon/coordinator/internal/py"
)

// partValues is a relation's path or one of its policies: a value for each Part, by dbt's name for it.
type partValues struct {
	class  string
	values *py.Dict
}

func (p Policy) value() py.Value { return partValues{"Policy", p.Dict()} }

func (p partValues) TypeName() string { return p.class }

func (p partValues) Repr() string { return py.Repr(p.values) }

func (p partValues) JSON() py.Value { return p.values }

func (p partValues) Keys() []py.Value { return p.values.Keys() }

func (p partValues) Item(key py.Value) (py.Value, bool) { return p.values.Item(key) }

func (p partValues) Equal(other py.Value) bool {
	values, ok := py.AsDict(other)
	return ok && py.Equal(p.values, values)
}

func (p partValues) Attr(name string) (py.Value, bool) {
	switch name {
	case "get_part", "get_lowered_part":
		return py.NewFunc(name, func(args py.Args) (py.Value, error) { return p.part(name, args) }), true
	case "to_dict":
		return py.NewFunc(name, func(py.Args) (py.Value, error) { return p.values.Copy(), nil }), true
	}
	return p.values.Get(name)
}

func (p partValues) part(method string, args py.Args) (py.Value, error) {
	var key string
	if err := args.Bind(method, "key", &key); err != nil {
		return nil, err
	}
	value, found := p.values.Get(key)
	if !found {
		return nil, py.ValueError("%s() takes database, schema or identifier, not %s", method, py.Brief(key))
	}
	if text, isText := value.(string); isText && method == "get_lowered_part" {
		return strings.ToLower(text), nil
	}
	return value, nil
}
