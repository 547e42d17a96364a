package globals

import (
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/py"
)

// Var is Jinja's `var`: a function with the method has_var. Use it as *Var.
type Var struct {
	// Lookup returns a var's value as it is written.
	Lookup func(name string) (py.Value, bool)
	// Render, if set, renders the Jinja in a var that is text, each time it is read.
	Render func(call py.Args, text string) (py.Value, error)
	// Read, if set, is told of each value that is returned, defaults included.
	Read func(name string, value py.Value)
	// Names, if set, lists the vars, for suggestions.
	Names func() []string
	// Lenient makes a missing var None, as it is while a node is parsed.
	Lenient bool
	// Node names whatever reads the var, for messages.
	Node string
}

// notGiven tells a missing default from one of None.
type notGiven struct{}

// Call implements py.Callable.
func (v *Var) Call(args py.Args) (py.Value, error) {
	var key py.Value
	var value py.Value = notGiven{}
	if err := args.Bind("var", "var_name", &key, "default?", &value); err != nil {
		return nil, err
	}
	name := py.Str(key)
	if found, ok := v.Lookup(name); ok {
		value = found
		if text, isText := found.(string); isText && v.Render != nil && jinja.HasSyntax(text) {
			var err error
			if value, err = v.Render(args, text); err != nil {
				return nil, err
			}
		}
	} else if _, missing := value.(notGiven); missing {
		if !v.Lenient {
			return nil, v.missing(name)
		}
		value = nil
	}
	if v.Read != nil {
		v.Read(name, value)
	}
	return value, nil
}

func (v *Var) missing(name string) error {
	missing := diag.New(diag.Compilation, diag.Pos{}, "Required var '%s' not found in config", name).
		WithHint("set it under `vars:` or with --vars, or give a default: var('%s', value)", name)
	if v.Node != "" {
		missing.Message += " for " + v.Node
	}
	if v.Names != nil {
		return missing.Suggest(name, v.Names())
	}
	return missing
}

// Attr implements py.HasAttrs.
func (v *Var) Attr(name string) (py.Value, bool) {
	if name != "has_var" {
		return nil, false
	}
	return py.NewFunc(name, func(args py.Args) (py.Value, error) {
		var key py.Value
		if err := args.Bind(name, "var_name", &key); err != nil {
			return nil, err
		}
		_, found := v.Lookup(py.Str(key))
		return found, nil
	}), true
}

// TypeName implements py.Object.
func (*Var) TypeName() string { return "Var" }
