package scope

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// ConfigValue returns a key of the node's config as `config.get` does, or nil.
// While parsing, as in dbt, every key reads as "".
func (c *Context) ConfigValue(key string) py.Value {
	value, _ := c.lookupConfig(key)
	return value
}

func (c *Context) lookupConfig(key string) (py.Value, bool) {
	switch {
	case c.mode == parsing:
		return "", true
	case c.Node == nil:
		return nil, false
	}
	if value, ok := c.configs[key]; ok {
		return value, true
	}
	value, ok := c.Node.Config.Lookup(key)
	switch value.(type) {
	case nil:
		if !ok {
			return c.batch.configValue(key)
		}
	case *py.Dict, *py.List:
		// Nodes share configs, and Jinja may change what it gets and expect to see that again.
		if c.configs == nil {
			c.configs = map[string]py.Value{}
		}
		value = py.DeepCopy(value)
		c.configs[key] = value
	}
	return value, true
}

// configValue is Jinja's `config`.
type configValue struct{ c *Context }

func (configValue) TypeName() string { return "config" }

func (configValue) AttrNames() []string {
	return []string{"get", "require", "set", "meta_get", "meta_require", "persist_relation_docs", "persist_column_docs"}
}

func (v configValue) Call(args py.Args) (py.Value, error) {
	if v.c.mode != parsing {
		return "", nil
	}
	var given *py.Dict
	switch {
	case len(args.Positional) == 0 && len(args.Keywords) > 0:
		given = args.KeywordDict()
	case len(args.Positional) == 1 && len(args.Keywords) == 0:
		if dict, ok := py.AsDict(args.Positional[0]); ok {
			given = dict.Copy()
		}
	}
	if given == nil {
		return nil, mistake("config() takes either keyword arguments or one dict").WithHint("write config(materialized='table')")
	}
	for _, spelling := range [...]string{"pre_hook", "post_hook"} {
		if hooks, ok := given.Delete(spelling); ok {
			key := strings.Replace(spelling, "_", "-", 1)
			if given.Has(key) {
				return nil, mistake("config() has the conflicting keys '%s' and '%s'", spelling, key).WithHint("keep one of them")
			}
			given.Set(key, hooks)
		}
	}
	v.c.Recorded.ConfigCalls = append(v.c.Recorded.ConfigCalls, ConfigCall{Values: given, Pos: args.Pos()})
	return "", nil
}

func (v configValue) Attr(name string) (py.Value, bool) {
	var method func(py.Args) (py.Value, error)
	switch name {
	case "get", "require", "meta_get", "meta_require":
		method = func(args py.Args) (py.Value, error) { return v.get(name, args) }
	case "set":
		method = func(args py.Args) (py.Value, error) {
			var key string
			var value py.Value
			if err := args.Bind("config.set", "name", &key, "value", &value); err != nil {
				return nil, err
			}
			return v.Call(args.With(py.DictOf(key, value)))
		}
	case "persist_relation_docs":
		method = func(py.Args) (py.Value, error) { return v.persists("relation"), nil }
	case "persist_column_docs":
		method = func(py.Args) (py.Value, error) { return v.persists("columns"), nil }
	case "model":
		if v.c.Node == nil {
			return v.c.Model(), true
		}
		return v.c.Runtime.NodeValue(v.c.Node), true
	default:
		return nil, false
	}
	return py.NewFunc(name, method), true
}

func (v configValue) persists(part string) bool {
	docs, _ := v.c.ConfigValue("persist_docs").(*py.Dict)
	return py.Truth(docs.Value(part))
}

func (v configValue) get(method string, args py.Args) (py.Value, error) {
	c := v.c
	var key, fallback, validator py.Value
	var err error
	required := strings.HasSuffix(method, "require")
	if required {
		err = args.Bind(method, "name", &key, "validator?", &validator)
	} else {
		err = args.Bind(method, "name", &key, "default?", &fallback, "validator?", &validator)
	}
	if err != nil || c.mode == parsing {
		return "", err
	}
	name := py.Str(key)
	meta, _ := c.ConfigValue("meta").(*py.Dict)
	value, found := meta.Get(name)
	if !strings.HasPrefix(method, "meta_") {
		inMeta := found
		if value, found = c.lookupConfig(name); inMeta && !found {
			advice := "The key '" + name + "' is not a config of " + c.owner() + ", but its `meta` has it. Read it with config.meta_" + method + "('" + name + "')."
			if err := c.Warn(events.Kind{Name: "GetMetaKeyWarning", Code: "D041"}, advice); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case !found && required:
		return nil, missingConfig(c.owner(), name)
	case !found:
		value = fallback
	}
	if validator != nil && (required || fallback != nil) {
		_, err = py.Call(validator, args.With(value))
	}
	return value, err
}

func missingConfig(owner, key string) error {
	return mistake("%s does not set the required config '%s'", owner, key).WithHint("add {{ config(%s=...) }} to it", key)
}

// validateAny is `validation.any`, which makes a validator for config.get from the values that it allows.
func validateAny(allowed py.Args) (py.Value, error) {
	return py.NewFunc("validator", func(args py.Args) (py.Value, error) {
		var value py.Value
		if err := args.Bind("validator", "value", &value); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(allowed.Positional, func(each py.Value) bool { return py.Equal(each, value) }) {
			return nil, nil
		}
		return nil, mistake("the value %s must be one of %s", py.Repr(value), strings.Join(manifest.Strings(py.Tuple(allowed.Positional)), ", "))
	}), nil
}
