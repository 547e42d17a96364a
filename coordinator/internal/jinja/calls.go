package jinja

import (
	"maps"
	"slices"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// arguments are those of a call, filter or test, as they are written.
type arguments struct {
	positional     []expr
	keywords       []keywordExpr
	star, starStar expr
}

type keywordExpr struct {
	name  string
	value expr
}

func (a *arguments) evalArgs(f *frame) (args py.Args, err error) {
	args.Origin = f.state
	if args.Positional, err = evalAll(f, a.positional); err != nil {
		return args, err
	}
	if a.star != nil {
		v, err := a.star.eval(f)
		if err != nil {
			return args, err
		}
		more, err := py.Items(v)
		if err != nil {
			return args, err
		}
		args.Positional = append(args.Positional, more...)
	}
	args.Keywords = make([]py.Keyword, len(a.keywords))
	for i, keyword := range a.keywords {
		args.Keywords[i].Name = keyword.name
		if args.Keywords[i].Value, err = keyword.value.eval(f); err != nil {
			return args, err
		}
	}
	if a.starStar != nil {
		err = a.unpackKeywords(f, &args)
	}
	return args, err
}

func (a *arguments) unpackKeywords(f *frame, args *py.Args) error {
	v, err := a.starStar.eval(f)
	if err != nil {
		return err
	}
	mapping, ok := v.(py.Mapping)
	if !ok {
		return wrongType(v, "** needs a dict, not %s")
	}
	written := *args
	for _, pair := range py.Pairs(mapping) {
		name, ok := pair[0].(string)
		if !ok {
			return py.TypeError("** needs a dict whose keys are strings, and %s is not", py.Brief(pair[0]))
		}
		if _, twice := written.Keyword(name); twice {
			return py.TypeError("the argument '%s' is given twice, by name and through **", name)
		}
		args.Keywords = append(args.Keywords, py.Keyword{Name: name, Value: pair[1]})
	}
	return nil
}

// wrongType reports a value of the wrong type, or else that it is undefined.
func wrongType(v py.Value, format string) error {
	if undefined, ok := v.(py.Undefined); ok {
		return undefined.Err()
	}
	return py.TypeError(format, py.Describe(v))
}

type callExpr struct {
	at     int
	callee expr
	arguments
	// caller is the body of the call block that this call opens, if it does.
	caller *function
}

func (e *callExpr) eval(f *frame) (py.Value, error) {
	f.dynamic = true
	callee, method, err := e.evalCallee(f)
	if err != nil {
		return nil, err
	}
	args, err := e.evalArgs(f)
	if err != nil {
		return nil, f.place(e.at, err)
	}
	if e.caller != nil {
		args.Keywords = append(args.Keywords, py.Keyword{Name: "caller", Value: &closure{e.caller, f}})
	}
	var result py.Value
	outerSite := f.site
	f.site = site{f.env, e.at}
	if method != nil {
		result, err = method(callee, e.callee.(*attrExpr).name, args)
	} else {
		result, err = py.Call(callee, args)
	}
	f.site = outerSite
	if err != nil {
		return nil, f.place(e.at, err)
	}
	return result, nil
}

// evalCallee returns what is called, or a built-in method and its receiver, which spares binding the two.
func (e *callExpr) evalCallee(f *frame) (py.Value, py.Method, error) {
	attr, ok := e.callee.(*attrExpr)
	if !ok {
		callee, err := e.callee.eval(f)
		return callee, nil, err
	}
	owner, err := attr.owner.eval(f)
	if err != nil {
		return nil, nil, err
	}
	if _, object := owner.(py.HasAttrs); !object {
		if method := py.FindMethod(owner, attr.name); method != nil {
			return owner, method, nil
		}
	} else if object, ok := owner.(py.HasMethods); ok {
		if method, found := object.Method(attr.name); found {
			return method, nil, nil
		}
	}
	callee, err := attr.of(f, owner)
	return callee, nil, err
}

// builtin is a filter or a test.
type builtin func(f *frame, v py.Value, args py.Args) (py.Value, error)

// builtinKind is the filters or the tests.
type builtinKind struct {
	noun  string
	table map[string]builtin
}

func (k *builtinKind) unknown(name string) *diag.Diagnostic {
	return py.LookupError("there is no %s named '%s'", k.noun, name).Suggest(name, slices.Collect(maps.Keys(k.table)))
}

// filterExpr applies a filter or a test.
type filterExpr struct {
	at      int
	kind    *builtinKind
	name    string
	apply   builtin
	operand expr
	arguments
}

func (e *filterExpr) eval(f *frame) (py.Value, error) {
	v, err := e.operand.eval(f)
	if err != nil {
		return nil, err
	}
	args, err := e.evalArgs(f)
	if err == nil && e.apply == nil {
		err = e.kind.unknown(e.name)
	}
	if err == nil {
		v, err = e.apply(f, v, args)
	}
	if err != nil {
		return nil, f.place(e.at, err)
	}
	return v, nil
}
