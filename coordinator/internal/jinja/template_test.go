package jinja

import (
	"context"
	"errors"
	"strings"
	"testing"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

func render(ctx context.Context, source string, names Resolver) (string, error) {
	template, err := Parse("m.sql", source, 1)
	if err != nil {
		return "", err
	}
	return template.Render(ctx, names, Options{})
}

func TestErrorsNamePlaceCauseAndFix(t *testing.T) {
	names := Vars(py.DictOf("customers", py.DictOf("email", "a"), "nothing", nil), nil)
	for _, c := range []struct{ source, place, cause, fix string }{
		{"select\n  {{ x | uper }}", "2:10", "no filter named 'uper'", `did you mean "upper"?`},
		{"{{ x is defind }}", "1:9", "no test named 'defind'", `"defined"`},
		{"é {% fro x in y %}", "1:6", "no tag named 'fro'", `"for"`},
		{"a\r\n{% if x %}\r\nb", "2:4", "'if' block is never closed", "{% endif %}"},
		{"{% for x in y %}\n{% if x %}\n{% endfor %}", "3:4", "'endfor' does not belong", "'if' block that opens at line 2"},
		{"{% if x %}{% elseif y %}{% endif %}", "1:14", "no tag named 'elseif'", "did you mean"},
		{"{% if x %}{% else if y %}{% endif %}", "1:19", "no condition", "elif"},
		{"{% if x = 1 %}", "1:9", "found '='", "=="},
		{"{{ ref('a' }}\nselect", "1:12", "expected ',' or ')'", "line 1, column 1"},
		{"{{ f(a='x'\n b=1) }}", "2:2", "found 'b'", "comma"},
		{"{{ ref({{ x }}) }}", "1:8", "expected an expression", "do not nest"},
		{"{{ ref('a) }}", "1:8", "string is not closed", "add the closing '"},
		{"{{ ref(‘a’) }}", "1:8", "no meaning", "plain quotes"},
		{"{% log('a') %}", "1:4", "no tag named 'log'", "{% do"},
		{"{% set d['k'] = 1 %}", "1:9", "can be assigned to", "d.update("},
		{"a {# b", "1:3", "comment is never closed", "#}"},
		{"{{ custmers.email }}", "1:13", "'custmers' is undefined", `"customers"`},
		{"{% set total = 1 %}{{ totl + 1 }}", "1:28", "'totl' is undefined", `"total"`},
		{"{{ customers.emial.lower() }}", "1:20", "'dict object' has no attribute 'emial'", `"email"`},
		{"{{ 'a'.startwith('a') }}", "1:8", "no attribute 'startwith'", `"startswith"`},
		{"{{ nothing.columns[0] }}", "1:19", "'None' has no attribute 'columns'", "if execute"},
		{"{{ 'a' + 1 }}", "1:8", "a str and an int", "use ~"},
		{"{{ [1] | select | length }}", "1:19", "has no length", "| list"},
		{"{{ [1] | sort(revers=true) }}", "1:10", "no argument named 'revers'", `"reverse"`},
		{"{% include 'a' %}", "1:4", "cannot load another", "macro"},
	} {
		_, err := render(t.Context(), c.source, names)
		d, ok := errors.AsType[*diag.Diagnostic](err)
		if !ok || d.Pos.String() != "m.sql:"+c.place || !strings.Contains(d.Message, c.cause) || !strings.Contains(d.Hint, c.fix) {
			t.Errorf("%q gives %v\nwant %s, %q, %q", c.source, err, c.place, c.cause, c.fix)
		}
	}
}

func TestPositionsCountFromTheStart(t *testing.T) {
	start := diag.Pos{File: "schema.yml", Line: 7, Column: 10}
	for source, want := range map[string]string{"{{ 1 + }}": "schema.yml:7:17", "a\n{{ 1 + }}": "schema.yml:8:8"} {
		if _, err := ParseAt(start, source); err == nil || !strings.HasPrefix(err.Error(), want+": ") {
			t.Errorf("%q gives %v, want it at %s", source, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	const deepList = "{% set ns = namespace(a=[], b=[]) %}{% for i in range(5000) %}{% set ns.a = [ns.a] %}{% set ns.b = [ns.b] %}{% endfor %}"
	for name, source := range map[string]string{
		"brackets":        "{{ " + strings.Repeat("(", 100_000),
		"blocks":          strings.Repeat("{% if 1 %}", 100_000),
		"signs":           "{{ " + strings.Repeat("- not (", 100_000),
		"targets":         "{% set " + strings.Repeat("(", 100_000),
		"operators":       "{{ 1" + strings.Repeat(" + 1", 100_000) + " }}",
		"filters":         "{{ 1" + strings.Repeat(" | abs", 100_000) + " }}",
		"chains in depth": "{{ " + strings.Repeat("(", 100) + "1" + strings.Repeat(strings.Repeat(" + 1", 100)+")", 100) + " }}",
		"macro":           "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
		"recursive loop":  "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}",
		"generators":      "{% set ns = namespace(g=[1]) %}{% for i in range(5000) %}{% set ns.g = ns.g | select %}{% endfor %}{{ ns.g | list }}",
		"range":           "{{ range(-9223372036854775807, 9223372036854775807) }}",
		"text":            "{{ 'ab' * 10 ** 12 }}",
		"padding":         "{{ '{:99999999999}'.format(1) }}",
		"replacement":     "{{ ('a' * 100000).replace('a', 'b' * 100000) }}",
		"list":            "{{ [1] * 10 ** 9 }}",
		"power":           "{{ 9 ** (9 ** 9) }}",
		"squaring":        "{% set ns = namespace(n=3) %}{% for i in range(99) %}{% set ns.n = ns.n * ns.n %}{% endfor %}",
		"deep order":      deepList + "{{ ns.a < ns.b }}",
		"deep JSON":       deepList + "{{ ns.a | tojson }}",
		"JSON of itself":  "{% set a = [] %}{% do a.append(a) %}{{ a | tojson }}",
	} {
		if _, err := render(t.Context(), source, nil); err == nil || !strings.Contains(err.Error(), "the limit of") {
			t.Errorf("%s: got %.200v, want a limit", name, err)
		} else {
			checkDiagnostic(t, name, err)
		}
	}
}

func TestCancellationStopsARender(t *testing.T) {
	for _, source := range []string{
		"{% for a in range(99999) %}{% for b in range(99999) %}{% do stop() %}{% endfor %}{% endfor %}",
		"{% for a in range(99999) if stop() %}{% endfor %}",
		"{% macro m(n) %}{{ stop() }}{{ m(n - 1) ~ m(n - 1) if n }}{% endmacro %}{{ m(90) }}",
	} {
		ctx, cancel := context.WithCancel(t.Context())
		stop := py.NewFunc("stop", func(py.Args) (py.Value, error) {
			cancel()
			return "", nil
		})
		if _, err := render(ctx, source, Vars(py.DictOf("stop", stop), nil)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gives %v", source, err)
		}
	}
}

func TestAPanicInAFunctionBecomesAnError(t *testing.T) {
	broken := py.NewFunc("broken", func(py.Args) (py.Value, error) { panic("oh") })
	if _, err := render(t.Context(), "{{ broken() }}", Vars(py.DictOf("broken", broken), nil)); diag.KindOf(err) != diag.Internal {
		t.Errorf("got %v", err)
	}
}

func TestPlainTextRendersWithoutAllocating(t *testing.T) {
	template, err := Parse("m.sql", "select '{a}' from b\n", 1)
	if err != nil {
		t.Fatal(err)
	}
	var text string
	allocations := testing.AllocsPerRun(10, func() { text, _ = template.Render(t.Context(), nil, Options{}) })
	if text != "select '{a}' from b" || allocations != 0 {
		t.Errorf("got %q with %v allocations", text, allocations)
	}
}

func TestHasSyntax(t *testing.T) {
	for text, want := range map[string]bool{"": false, "{a} % # {": false, "{{": true, "a {%": true, "{#": true, "}}": true, "%}": true, "#}": true} {
		if HasSyntax(text) != want {
			t.Errorf("HasSyntax(%q) is not %v", text, want)
		}
	}
}

func TestWhereTemplatesDifferFromJinja2(t *testing.T) {
	names := Vars(py.DictOf("shared", py.NewFunc("shared", func(py.Args) (py.Value, error) { return "outer", nil })), nil)
	for source, want := range map[string]string{
		`{{ "'" + [1] | tojson + "'" }}`: "'[1]'",
		"{% macro shared() %}inner{% endmacro %}{{ shared() }} {{ dbt_macro__shared() }}":   "outer inner",
		"{% set d = {'a': 1} %}{% for k in d %}{% do d.update(b=2) %}{% endfor %}{{ d.b }}": "2",
		"{{ {'z': 0, 'y': 0, 'x': 0}.keys() - [] }}":                                        "{'z', 'y', 'x'}",
	} {
		if got, err := render(t.Context(), source, names); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", source, got, err, want)
		}
	}
}
