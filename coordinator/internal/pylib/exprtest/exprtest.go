// Package exprtest runs fixture files of Jinja expressions, for tests.
//
// In a fixture, each expression is one line. The lines below it, each after a
// tab, hold what Python gives: what it prints, or else the repr of its value,
// or the word "error". Lines that begin with # are headings.
package exprtest

import (
	"context"
	"os"
	"strings"
	"testing"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/py"
)

// Eval returns the value of an expression.
func Eval(ctx context.Context, expression string, names *py.Dict) (result py.Value, err error) {
	template, err := jinja.ParseExpression(diag.Pos{File: "expression", Line: 1}, "keep(("+expression+"))")
	if err != nil {
		return nil, err
	}
	keep := py.NewFunc("keep", func(args py.Args) (py.Value, error) { return nil, args.Bind("keep", "value", &result) })
	_, err = template.Render(ctx, jinja.Vars(py.DictOf("keep", keep), jinja.Vars(names, nil)), jinja.Options{})
	return result, err
}

// Run checks each expression in the file at path against what result gives for it.
func Run(t *testing.T, path string, result func(expression string) (string, error)) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// With each result's lines joined to their expression, one line is one case.
	for line := range strings.SplitSeq(strings.ReplaceAll(string(data), "\n\t", "\x00"), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		expression, want, _ := strings.Cut(strings.ReplaceAll(line, "\x00", "\n"), "\n")
		got, err := result(expression)
		if err != nil && diag.KindOf(err) != diag.Internal {
			got = "error"
		}
		if got != want {
			t.Errorf("%s\n got %s (%v)\nwant %s", expression, got, err, want)
		}
	}
}
