package manifest

import "tenon/coordinator/internal/py"

// Config is a resource's resolved configuration: every key that dbt defines for
// its type, defaults included, then the adapter's and the user's own. Hooks go
// under "pre-hook" and "post-hook".
//
// Many nodes share one Config, so neither it nor a value read from it may be
// changed. A nil *Config has no keys and is enabled.
type Config struct {
	values *py.Dict
}

// NewConfig takes ownership of values.
func NewConfig(values *py.Dict) *Config { return &Config{values: values} }

// Dict returns all keys. It is shared: hand Jinja a py.DeepCopy of it.
func (c *Config) Dict() *py.Dict {
	if c == nil {
		return nil
	}
	return c.values
}

// With returns a copy that has one key set.
func (c *Config) With(key string, value py.Value) *Config {
	values := c.Dict().Copy()
	values.Set(key, value)
	return NewConfig(values)
}

// Lookup returns a key's value and whether there is such a key. It knows the
// hooks by both spellings.
func (c *Config) Lookup(key string) (py.Value, bool) {
	switch key {
	case "pre_hook":
		key = "pre-hook"
	case "post_hook":
		key = "post-hook"
	}
	return c.Dict().Get(key)
}

// Get returns a key's value, or nil.
func (c *Config) Get(key string) py.Value {
	value, _ := c.Lookup(key)
	return value
}

// String returns a key's value if it is a string, or "".
func (c *Config) String(key string) string {
	text, _ := c.Get(key).(string)
	return text
}

// Bool returns the truth of a key's value.
func (c *Config) Bool(key string) bool { return py.Truth(c.Get(key)) }

// OptionalBool returns a key's value and whether it is a boolean, for keys such
// as full_refresh whose null leaves the choice to a flag.
func (c *Config) OptionalBool(key string) (value, set bool) {
	value, set = c.Get(key).(bool)
	return value, set
}

// Strings returns the value of a key that holds one string or a list of them, such as unique_key.
func (c *Config) Strings(key string) []string { return Strings(c.Get(key)) }

// Sub returns a key's value if it is a dict, or nil, which reads as an empty one.
func (c *Config) Sub(key string) *py.Dict {
	dict, _ := c.Get(key).(*py.Dict)
	return dict
}

// Enabled is false only if the config says so.
func (c *Config) Enabled() bool { return c.Get("enabled") != false }

// Materialized returns the name of the materialization.
func (c *Config) Materialized() string { return c.String("materialized") }

// Hook is SQL that runs before or after a node.
type Hook struct {
	// SQL is not yet rendered.
	SQL         string
	Transaction bool
}

// PreHooks returns the hooks that run before the node, in order.
func (c *Config) PreHooks() []Hook { return c.hooks("pre-hook") }

// PostHooks returns the hooks that run after the node, in order.
func (c *Config) PostHooks() []Hook { return c.hooks("post-hook") }

func (c *Config) hooks(key string) []Hook {
	var hooks []Hook
	for _, item := range Items(c.Get(key)) {
		hook := fields{dictOf(item)}
		hooks = append(hooks, Hook{SQL: hook.str("sql"), Transaction: hook.get("transaction") != false})
	}
	return hooks
}

// Items returns the items of a list or tuple, nothing for nil, and any other value alone.
func Items(value py.Value) []py.Value {
	switch value := value.(type) {
	case nil:
		return nil
	case *py.List:
		return value.Items()
	case py.Tuple:
		return value
	}
	return []py.Value{value}
}

// Strings returns the text of each of Items(value).
func Strings(value py.Value) []string {
	var texts []string
	for _, item := range Items(value) {
		texts = append(texts, py.Str(item))
	}
	return texts
}
