package py

import (
	"context"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
)

// Args are the arguments of one call.
type Args struct {
	Positional []Value
	Keywords   []Keyword
	// Origin is the render that makes the call, or nil. Hand it on when you call something in turn.
	Origin Origin
}

// Keyword is an argument given by name.
type Keyword struct {
	Name  string
	Value Value
}

// Origin is a render in progress. Package jinja tells more about it.
type Origin interface {
	Context() context.Context
	// Pos is where the call is written.
	Pos() diag.Pos
}

// Func is a function written in Go. Use it as *Func.
type Func struct {
	Name string
	Fn   func(args Args) (Value, error)
}

// NewFunc returns a Go function as a value.
func NewFunc(name string, fn func(args Args) (Value, error)) *Func { return &Func{Name: name, Fn: fn} }

// Call implements Callable.
func (f *Func) Call(args Args) (Value, error) { return f.Fn(args) }

// TypeName implements Object.
func (f *Func) TypeName() string { return "function" }

// Repr implements Reprer.
func (f *Func) Repr() string { return "<function " + f.Name + ">" }

// Call calls v.
func Call(v Value, args Args) (Value, error) {
	switch fn := v.(type) {
	case Callable:
		return fn.Call(args)
	case Undefined:
		if fn.Lenient {
			return v, nil
		}
	}
	return nil, unsupported(v, "a value of type %s cannot be called")
}

// With returns positional arguments for a further call from the same origin.
func (a Args) With(positional ...Value) Args { return Args{Positional: positional, Origin: a.Origin} }

// Context returns the context of the render that makes the call.
func (a Args) Context() context.Context {
	if a.Origin == nil {
		return context.Background()
	}
	return a.Origin.Context()
}

// Pos returns where the call is written, if that is known.
func (a Args) Pos() diag.Pos {
	if a.Origin == nil {
		return diag.Pos{}
	}
	return a.Origin.Pos()
}

// Keyword returns the argument given under name.
func (a Args) Keyword(name string) (Value, bool) {
	for _, keyword := range a.Keywords {
		if keyword.Name == name {
			return keyword.Value, true
		}
	}
	return nil, false
}

// KeywordDict returns the arguments given by name as a new dict.
func (a Args) KeywordDict() *Dict {
	d := NewDict(len(a.Keywords))
	for _, keyword := range a.Keywords {
		d.put(entry{hash: keyword.Name, value: keyword.Value})
	}
	return d
}

// Bind matches the arguments to the parameters of the function fn, which are
// given as names and pointers in turn:
//
//	quote := true
//	err := args.Bind("column", "name", &name, "quote?", &quote)
//
// A name that ends in "?" is optional: its variable is left alone if the argument
// is absent, or if it is None or Undefined and the variable is neither a Value nor a bool.
// The name "*" takes the remaining positional arguments into a *[]Value, after which
// parameters are given by name only; "**" takes the remaining keywords into a **Dict.
//
// Pointers may be *Value (anything), *bool (its truth), *string, *int, *int64,
// *float64, **Dict (any Mapping), **List, *[]Value (any iterable) and *[]string.
func (a Args) Bind(fn string, params ...any) error {
	positional, usedKeywords := a.Positional, 0
	for i := 0; i < len(params); i += 2 {
		name, optional := strings.CutSuffix(params[i].(string), "?")
		switch name {
		case "*":
			*params[i+1].(*[]Value), positional = positional, nil
			continue
		case "**":
			*params[i+1].(**Dict), usedKeywords = a.otherKeywords(params), len(a.Keywords)
			continue
		}
		value, given := a.Keyword(name)
		// Names are cloned for messages so that the callers' variables can stay on the stack.
		switch {
		case given && len(positional) > 0:
			return TypeError("%s() got the argument '%s' twice, by position and by name", fn, strings.Clone(name))
		case given:
			usedKeywords++
		case len(positional) > 0:
			value, positional = positional[0], positional[1:]
		case optional:
			continue
		default:
			if err := a.unknownKeyword(fn, params); err != nil {
				return err
			}
			return TypeError("%s() needs the argument '%s'", fn, strings.Clone(name))
		}
		if wanted := assign(params[i+1], value, optional); wanted != "" {
			if u, ok := value.(Undefined); ok {
				return u.Err()
			}
			return TypeError("the argument '%s' of %s() must be %s, not %s", strings.Clone(name), fn, wanted, Describe(value))
		}
	}
	if len(positional) > 0 {
		return TypeError("%s() takes at most %d positional argument(s), and got %d", fn, len(a.Positional)-len(positional), len(a.Positional))
	}
	if usedKeywords < len(a.Keywords) {
		return a.unknownKeyword(fn, params)
	}
	return nil
}

func paramNames(params []any) []string {
	names := make([]string, 0, len(params)/2)
	for i := 0; i < len(params); i += 2 {
		names = append(names, strings.Clone(strings.TrimSuffix(params[i].(string), "?")))
	}
	return names
}

func (a Args) otherKeywords(params []any) *Dict {
	others := a.KeywordDict()
	for i := 0; i < len(params) && others.Len() > 0; i += 2 {
		others.Delete(strings.TrimSuffix(params[i].(string), "?"))
	}
	return others
}

func (a Args) unknownKeyword(fn string, params []any) error {
	names := paramNames(params)
	for _, keyword := range a.Keywords {
		if !slices.Contains(names, keyword.Name) && !slices.Contains(names, "**") {
			return TypeError("%s() has no argument named '%s'", fn, keyword.Name).Suggest(keyword.Name, names)
		}
	}
	return nil
}

// assign stores v through target, or returns what target wanted instead.
func assign(target any, v Value, optional bool) (wanted string) {
	switch target := target.(type) {
	case *Value:
		*target = v
		return ""
	case *bool:
		*target = Truth(v)
		return ""
	}
	if optional && (v == nil || IsUndefined(v)) {
		return ""
	}
	var ok bool
	switch target := target.(type) {
	case *string:
		*target, ok = v.(string)
		wanted = "a string"
	case *int64:
		*target, ok = AsInt(v)
		wanted = "an integer"
	case *int:
		var n int64
		n, ok = AsInt(v)
		*target, wanted = int(n), "an integer"
	case *float64:
		*target, ok = AsFloat(v)
		wanted = "a number"
	case **List:
		*target, ok = v.(*List)
		wanted = "a list"
	case **Dict:
		*target, ok = AsDict(v)
		wanted = "a dict"
	case *[]Value:
		items, err := Items(v)
		*target, ok, wanted = items, err == nil, "a list"
	case *[]string:
		*target, ok = AsStrings(v)
		wanted = "a list of strings"
	default:
		panic("py: Bind cannot fill this kind of pointer")
	}
	if ok {
		return ""
	}
	return wanted
}

// AsDict returns a *Dict as it is, and any other Mapping as a new dict.
func AsDict(v Value) (*Dict, bool) {
	switch v := v.(type) {
	case *Dict:
		return v, true
	case Mapping:
		d, err := ToDict(v)
		return d, err == nil
	}
	return nil, false
}

// AsStrings returns the items of an iterable that holds only strings, and is not a string itself.
func AsStrings(v Value) ([]string, bool) {
	if _, ok := v.(string); ok {
		return nil, false
	}
	items, err := Items(v)
	if err != nil {
		return nil, false
	}
	texts := make([]string, len(items))
	for i, item := range items {
		text, ok := item.(string)
		if !ok {
			return nil, false
		}
		texts[i] = text
	}
	return texts, true
}
