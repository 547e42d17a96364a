// Package jinja is Jinja 3.1 as dbt runs it: sandboxed, with the do, break and
// continue tags, dbt's tags and filters, and no loader for other templates.
//
// Parse makes a Template, which renders with the names of a Resolver. Blocks cuts
// a file into Blocks, and a block becomes a Macro, which is parsed when first
// needed and is called with its caller's Resolver. Call and Expr show what a
// template says without running it. Values are those of package py, and every
// error is a *diag.Diagnostic.
//
// The parser builds a tree whose nodes evaluate themselves, and binds each name
// to a slot in a frame (scope.go), so that running looks up no local by name.
package jinja

import (
	"context"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// Limits, above what Python itself allows a template. Package py limits the size of values and of output.
const (
	// MaxNesting is how deeply blocks and brackets may nest.
	MaxNesting = 200
	// MaxChain is how many operators, attributes, filters and calls one expression may string together.
	MaxChain = 1000
	// MaxCallDepth is how deeply macros, renders, recursive loops and lazy filters may call each other.
	MaxCallDepth = 500
	// MaxRange is the length of the longest range(), as in Jinja's sandbox.
	MaxRange = 100_000
)

// Template is parsed text. It is safe for concurrent use.
type Template struct {
	start  diag.Pos
	source string
	body   []statement
	scope  *scope
	calls  []*callExpr
	// flaw is the first mistake that Jinja finds only when it compiles, such as an unknown filter.
	flaw error

	linesOnce sync.Once
	lines     []int
}

// Parse parses source, which starts at the given line of file. As in Jinja, line
// ends become \n and one final line end is dropped.
func Parse(file, source string, startLine int) (*Template, error) {
	return ParseAt(diag.Pos{File: file, Line: startLine}, source)
}

// ParseAt is Parse for text that starts in the middle of a line, such as a YAML value.
func ParseAt(start diag.Pos, source string) (*Template, error) {
	return parseSound(start, source, (*parser).template)
}

// ParseExpression parses a lone expression, such as ref('a'), as if it stood between {{ and }}.
func ParseExpression(start diag.Pos, source string) (*Template, error) {
	return parseSound(start, source, (*parser).loneExpression)
}

func parseSound(start diag.Pos, source string, rule func(*parser) []statement) (*Template, error) {
	t, err := parse(start, source, rule)
	if err != nil {
		return nil, err
	}
	if t.flaw != nil {
		return nil, t.flaw
	}
	return t, nil
}

// HasSyntax reports whether text holds any of Jinja's delimiters. dbt leaves
// other text as it is, final line end included.
func HasSyntax(text string) bool {
	return nextOpener(text, 0) < len(text) ||
		strings.Contains(text, "}}") || strings.Contains(text, "%}") || strings.Contains(text, "#}")
}

// Options are the choices of one render.
type Options struct {
	// Lenient makes attributes, items and calls of undefined values undefined, as while a project is parsed.
	// It covers this template's own code: as in dbt, the Macros that it calls stay strict.
	Lenient bool
	// Origin is args.Origin when a function that a template called renders in turn.
	// The renders then share one limit on recursion.
	Origin py.Origin
}

// Text returns the output of a template that holds only text and comments.
func (t *Template) Text() (string, bool) {
	for _, each := range t.body {
		if _, ok := each.(*textStmt); !ok {
			return "", false
		}
	}
	if len(t.body) == 1 {
		return t.body[0].(*textStmt).text, true
	}
	var joined strings.Builder
	for _, each := range t.body {
		joined.WriteString(each.(*textStmt).text)
	}
	return joined.String(), true
}

// Render returns the template's text.
func (t *Template) Render(ctx context.Context, names Resolver, opts Options) (string, error) {
	if text, ok := t.Text(); ok {
		return text, nil
	}
	text, _, err := t.run(ctx, &environment{template: t, names: names, lenient: opts.Lenient}, opts.Origin)
	return text, err
}

// RenderNative renders as dbt renders YAML: a lone {{ value }} keeps its type,
// and as_number, as_bool and as_native convert.
func (t *Template) RenderNative(ctx context.Context, names Resolver, opts Options) (py.Value, error) {
	if text, ok := t.Text(); ok {
		return text, nil
	}
	native := &nativeOutput{}
	text, f, err := t.run(ctx, &environment{template: t, names: names, lenient: opts.Lenient, native: native}, opts.Origin)
	if err != nil {
		return nil, err
	}
	if native.pieces.count != 1 {
		return text, nil
	}
	v, err := native.result()
	return v, f.place(native.pieces.at, err)
}

func (t *Template) run(ctx context.Context, env *environment, origin py.Origin) (text string, f *frame, err error) {
	defer diag.Recover(&err)
	s := stateOf(ctx, origin, len(t.source))
	f = newFrame(s, env, nil, t.scope)
	if err := s.enter(); err != nil {
		return "", f, err
	}
	defer s.leave()
	text, err = f.capture(t.body)
	if early, ok := err.(*returned); ok { //nolint:errorlint // it is never wrapped
		err = diag.New(diag.Compilation, early.site.pos(), "return() is used outside a macro").
			WithHint("write the value as {{ value }}, or move this code into a macro")
	}
	return text, f, err
}

// pos returns the place in the file of an offset in the source.
func (t *Template) pos(offset int) diag.Pos {
	t.linesOnce.Do(func() {
		t.lines = make([]int, 0, strings.Count(t.source, "\n")+1)
		for start, more := 0, true; more; {
			t.lines = append(t.lines, start)
			length := strings.IndexByte(t.source[start:], '\n')
			start, more = start+length+1, length >= 0
		}
	})
	line, _ := slices.BinarySearch(t.lines, offset+1)
	column := utf8.RuneCountInString(t.source[t.lines[line-1]:offset]) + 1
	if line == 1 {
		column += max(t.start.Column, 1) - 1
	}
	return diag.Pos{File: t.start.File, Line: max(t.start.Line, 1) + line - 1, Column: column}
}
