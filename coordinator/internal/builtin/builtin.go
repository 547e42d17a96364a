// Package builtin holds the macros of the `dbt` package that are not steps of a
// lifecycle: statements, naming, generic tests, cross-database SQL and the
// helpers for relations, columns and schemas.
//
// Names, parameters and file paths are dbt's, so that ids in the manifest agree.
// So is the SQL that the macros write, down to where it has white space, since
// it ends up inside compiled models.
package builtin

import (
	"slices"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/scope"
)

// Library returns the macros for scope.New.
func Library() scope.Library {
	return scope.Library{Macros: slices.Concat(
		statements(), names(), configs(), genericTests(),
		expressions(), dataTypes(), series(), timestamps(), dates(),
		relations(), metadata(), columns(), queries(), python(),
	)}
}

// macro is a macro whose file is given by the group that holds it.
type macro = scope.Builtin

// file puts macros in one of dbt's files.
func file(path string, groups ...[]macro) []macro {
	macros := slices.Concat(groups...)
	for i := range macros {
		macros[i].Path = path
	}
	return macros
}

// jinja is a macro written in Jinja.
func jinja(name, params, body string) []macro {
	return []macro{{Name: name, Params: params, Body: body}}
}

// native is a macro written in Go. It names the macros that it may call.
func native(name, params string, run scope.Func, calls ...string) []macro {
	return []macro{{Name: name, Params: params, Func: run, Calls: calls}}
}

// dispatched makes a macro the default__ form behind a dispatching macro of its name.
func dispatched(one []macro) []macro { return scope.Dispatched(one[0]) }

// unsupported is a dispatched macro that has no generic form.
func unsupported(name, params string) []macro {
	return dispatched(jinja(name, params,
		`{{ exceptions.raise_not_implemented("the " ~ adapter.type() ~ " adapter has no macro for `+name+`") }}`))
}

// mistake is an error in how a macro is called. The template that calls it adds the position.
func mistake(format string, args ...any) *diag.Diagnostic {
	return diag.New(diag.Compilation, diag.Pos{}, format, args...)
}
