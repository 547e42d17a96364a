package parse

import (
	"slices"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/yaml"
)

func (l *loader) patchFunction(e *entry) {
	p := l.newPatch(e)
	p.columns = nil
	for _, d := range l.targets(p, manifest.TypeFunction) {
		if !l.apply(d, p) {
			return
		}
		d.Function = manifest.FunctionOf(functionShape.dict(e.Node))
		l.checkDefaults(e.name, e.Get("arguments"))
		for i, overload := range items(e.Get("overloads")) {
			l.absorbOverload(d, &d.Function.Overloads[i], overload.Get("defined_in"))
		}
	}
}

func (l *loader) checkDefaults(function string, arguments *yaml.Node) {
	defaulted := false
	for _, argument := range items(arguments) {
		if !argument.Get("default_value").IsNull() {
			defaulted = true
		} else if defaulted {
			l.report(parseError(argument.Pos, "argument '%s' of function '%s' has no default, but follows one that has", text(argument.Get("name")), function).
				WithHint("put the arguments that have defaults last"))
		}
	}
}

// absorbOverload makes the file of an overload a part of its function, and no node of its own.
func (l *loader) absorbOverload(root *draft, overload *manifest.FunctionOverload, definedIn *yaml.Node) {
	i := slices.IndexFunc(l.named[overload.DefinedIn], func(d *draft) bool { return d.Type == manifest.TypeFunction && d.Package == root.Package })
	if i < 0 {
		l.report(parseError(definedIn.Pos, "the overload '%s' of function '%s' was not found", overload.DefinedIn, root.Name).
			WithHint("put its body in functions/%s.sql", overload.DefinedIn))
		return
	}
	switch body := l.named[overload.DefinedIn][i]; {
	case body == root:
		l.report(parseError(definedIn.Pos, "function '%s' cannot list itself in `overloads`", root.Name))
	case body.dropped:
		l.report(parseError(definedIn.Pos, "the overload '%s' is already used by another function", overload.DefinedIn).
			WithHint("give each overload a file of its own"))
	default:
		body.dropped = true
		overload.RawBody = body.RawCode
		root.Refs = append(root.Refs, body.Refs...)
		root.Sources = append(root.Sources, body.Sources...)
		root.Functions = append(root.Functions, body.Functions...)
	}
}
