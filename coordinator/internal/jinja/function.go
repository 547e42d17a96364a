package jinja

import (
	"slices"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// function is the code of a macro or of a call block's body.
type function struct {
	name string
	// adapter is set for a materialization.
	adapter string
	params  []*parameter
	// Each of these is nil unless the body reads it.
	caller, varargs, kwargs *nameExpr
	scope                   *scope
	body                    []statement
}

type parameter struct {
	nameExpr
	fallback expr
}

func (fn *function) parameterIndex(name string) int {
	return slices.IndexFunc(fn.params, func(param *parameter) bool { return param.name == name })
}

func (fn *function) parameterNames() []string {
	names := make([]string, len(fn.params))
	for i, param := range fn.params {
		names[i] = param.name
	}
	return names
}

// call runs the function in f, a new frame, and returns its output.
func (fn *function) call(f *frame, args py.Args) (string, error) {
	if err := fn.bind(f, args); err != nil {
		return "", err
	}
	if err := f.enter(); err != nil {
		return "", err
	}
	defer f.leave()
	f.enterScope(fn.scope)
	for _, param := range fn.params {
		if param.fallback != nil && f.slots[param.slot] == nil {
			v, err := param.fallback.eval(f)
			if err != nil {
				return "", fn.trace(f, err)
			}
			f.store(&param.nameExpr, v)
		}
	}
	text, err := f.capture(fn.body)
	return text, fn.trace(f, err)
}

// trace adds this call to the stack of a mistake made inside it.
func (fn *function) trace(f *frame, err error) error {
	inner, ok := err.(*diag.Diagnostic) //nolint:errorlint // place has unwrapped it
	if !ok {
		return err
	}
	traced := *inner
	traced.Stack = append(slices.Clip(inner.Stack), diag.Frame{Macro: fn.name, Call: f.site.pos()})
	return &traced
}

func (fn *function) bind(f *frame, args py.Args) error {
	given := min(len(args.Positional), len(fn.params))
	for i, v := range args.Positional[:given] {
		f.store(&fn.params[i].nameExpr, v)
	}
	var extra *py.Dict
	if fn.kwargs != nil {
		extra = &py.Dict{}
		f.store(fn.kwargs, extra)
	}
	for _, keyword := range args.Keywords {
		switch i := fn.parameterIndex(keyword.Name); {
		case i >= given:
			f.store(&fn.params[i].nameExpr, keyword.Value)
		case keyword.Name == "caller" && fn.caller != nil:
			if keyword.Value != nil {
				f.store(fn.caller, keyword.Value)
			}
		case extra != nil:
			extra.Set(keyword.Name, keyword.Value)
		case i >= 0:
			return py.TypeError("macro '%s' got the argument '%s' twice, by position and by name", fn.name, keyword.Name)
		case keyword.Name == "caller":
			return py.TypeError("macro '%s' cannot open a call block, because it never uses caller()", fn.name)
		default:
			return py.TypeError("macro '%s' takes no keyword argument '%s'", fn.name, keyword.Name).
				WithHint("its parameters are %s", py.Repr(py.ListOf(fn.parameterNames()))).
				Suggest(keyword.Name, fn.parameterNames())
		}
	}
	if fn.varargs != nil {
		f.store(fn.varargs, py.Tuple(args.Positional[given:]))
	} else if len(args.Positional) > given {
		return py.TypeError("macro '%s' takes at most %d argument(s), and got %d", fn.name, given, len(args.Positional))
	}
	return nil
}

// macroStmt defines a macro inside a template. dbt binds it only under a prefixed
// name. It is bound under its own too, unless that would hide one of the Resolver's.
type macroStmt struct {
	function       *function
	name, prefixed *nameExpr
}

func (s *macroStmt) run(f *frame) error {
	if s.name == nil {
		return nil
	}
	var defined py.Value = &closure{s.function, f}
	f.store(s.prefixed, defined)
	if outer, ok := f.env.resolve(s.name.name); ok {
		defined = outer
	}
	f.store(s.name, defined)
	return nil
}

// closure is a function with the frame in which it was defined.
type closure struct {
	function *function
	around   *frame
}

func (c *closure) Call(args py.Args) (py.Value, error) {
	env := c.around.env
	defer env.native.restore(env.native.save())
	return c.function.call(newFrame(stateOf(args.Context(), args.Origin, 0), env, c.around, c.function.scope), args)
}

func (c *closure) TypeName() string { return "Macro" }

func (c *closure) Repr() string { return "<Macro '" + c.function.name + "'>" }

func (c *closure) Attr(name string) (py.Value, bool) {
	switch fn := c.function; name {
	case "name":
		return fn.name, true
	case "arguments":
		return py.Tuple(py.ListOf(fn.parameterNames()).Items()), true
	case "catch_kwargs":
		return fn.kwargs != nil, true
	case "catch_varargs":
		return fn.varargs != nil, true
	case "caller":
		return fn.caller != nil, true
	}
	return nil, false
}
