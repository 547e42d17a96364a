package jinja

import (
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// library returns names that hold the macros of a file, and a few functions like dbt's.
func library(t testing.TB, source string) (*py.Dict, Resolver) {
	t.Helper()
	blocks, _, err := Blocks("lib.sql", source, "macro")
	if err != nil {
		t.Fatal(err)
	}
	vars := &py.Dict{}
	names := Vars(vars, nil)
	for _, block := range blocks {
		vars.Set(block.Name, block.Macro().Bind(names))
	}
	for name, fn := range map[string]func(py.Args) (py.Value, error){
		"return": func(args py.Args) (py.Value, error) { return nil, Return(args.Positional[0]) },
		"where": func(args py.Args) (py.Value, error) {
			return strings.Join(StackOf(args), ">") + "@" + args.Pos().String(), nil
		},
		"render": func(args py.Args) (py.Value, error) {
			template, err := ParseAt(args.Pos(), py.Str(args.Positional[0]))
			if err != nil {
				return nil, err
			}
			return template.Render(args.Context(), ResolverOf(args), Options{Origin: args.Origin})
		},
	} {
		vars.Set(name, py.NewFunc(name, fn))
	}
	return vars, names
}

const macros = `{% macro pair(a) %}lost {% for x in [1] %}{% set t %}{{ return([a, who]) }}{% endset %}{% endfor %}{% endmacro %}
{% macro wrap() %}({{ caller() }}){% endmacro %}
{% macro early() %}{% call wrap() %}{{ return('inner') }}{% endcall %}!{% endmacro %}
{% macro outer(x) %}{{ inner(x) }}{% endmacro %}
{% macro inner(x) %}{{ where() if x is none else x.a.b }}{% endmacro %}
{% macro sum_to(n) %}{{ return(n + sum_to(n - 1) if n else 0) }}{% endmacro %}
{% macro unsound() %}{{ 1 | nosuch }}{% endmacro %}`

func TestMacrosRunWithTheirCallersNames(t *testing.T) {
	vars, names := library(t, macros)
	vars.Update(py.DictOf("who", "me", "again", "{{ render(again) }}"))
	for source, want := range map[string]string{
		"<{{ pair(1)[1] }}>":                      "<me>",
		"{% set who = 'local' %}{{ pair(1) }}":    "[1, 'me']",
		"{% call wrap() %}{{ who }}{% endcall %}": "(me)",
		"{{ early() }}":                           "inner!",
		"{{ sum_to(100) }}":                       "5050",
		"{{ outer(none) }} {{ where() }}":         "outer>inner@lib.sql:5:24 @m.sql:1:22",
		"a{{ render('{{ who }}') }}b":             "ameb",
		"{{ render(again) }}":                     "nest deeper than the limit",
		"\n{{ return(1) }}":                       "m.sql:2:4: return() is used outside a macro",
		"{{ unsound() }}":                         "lib.sql:7:29: there is no filter named 'nosuch'",
		"{{ pair(b=1) }}":                         "m.sql:1:4: macro 'pair' takes no keyword argument 'b'",
		"{{ outer({}) }}": "lib.sql:5:54: 'dict object' has no attribute 'a'\n" +
			"  in macro inner, called at lib.sql:4:24\n  in macro outer, called at m.sql:1:4",
	} {
		if got, err := render(t.Context(), source, names); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestLeniencyFollowsTheValueAndNotTheCall(t *testing.T) {
	_, names := library(t, macros)
	for source, fails := range map[string]bool{"{{ outer(missing) }}": false, "{{ outer({}) }}": true} {
		template, err := Parse("m.sql", source, 1)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := template.Render(t.Context(), names, Options{Lenient: true}); errors.Is(err, py.ErrUndefined) != fails {
			t.Errorf("%s gives %v", source, err)
		}
	}
}

func TestOneMacroServesManyGoroutines(t *testing.T) {
	macro := NewMacro(diag.Pos{}, "{% macro m(n) %}{% for i in range(n) %}{% do seen.append(i) %}{{ who }}{% endfor %}{% endmacro %}")
	seen := &py.List{}
	var running sync.WaitGroup
	for _, who := range []string{"a", "b", "c", "d"} {
		running.Go(func() {
			got, err := macro.Call(t.Context(), Vars(py.DictOf("who", who, "seen", seen), nil), py.Args{}.With(int64(500)))
			if err != nil || got != strings.Repeat(who, 500) {
				t.Errorf("%s got %.20v, %v", who, got, err)
			}
		})
	}
	if running.Wait(); seen.Len() != 2000 {
		t.Errorf("the shared list has %d items", seen.Len())
	}
}

func TestSignature(t *testing.T) {
	languages := []string{"supported_languages"}
	for source, want := range map[string]Signature{
		"\n{%- macro m(a, b=1) %}{{ a | nosuch }}{% endmacro -%}\n": {Name: "m", Params: []string{"a", "b"}},
		"{% test t(model) %}{% endtest %}":                          {Name: "test_t", Params: []string{"model"}},
		"{% data_test t(model) %}{% enddata_test %}":                {Name: "test_t", Params: []string{"model"}},
		"{% materialization v, default %}{% endmaterialization %}":  {"materialization_v_default", languages, "default", []string{"sql"}},
		"{% materialization v, supported_languages=['sql', 'python'], adapter='duckdb' %}{% endmaterialization %}": {
			"materialization_v_duckdb", languages, "duckdb", []string{"sql", "python"},
		},
	} {
		if got, err := NewMacro(diag.Pos{}, source).Signature(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", source, got, err)
		}
	}
	for _, source := range []string{"text", "{% macro m( %}{% endmacro %}", "{% materialization v, supported_languages=x %}{% endmaterialization %}"} {
		if _, err := NewMacro(diag.Pos{}, source).Signature(); err == nil {
			t.Errorf("%s has a signature", source)
		}
	}
}

const pivot = `{% macro pivot(column, values, prefix='') -%}
  {% for value in values -%}
    sum(case when {{ quote(column) }} = '{{ value | replace("'", "''") }}' then 1 else 0 end) as {{ prefix ~ value | lower }}{{ ',' if not loop.last }}
  {% endfor %}
{%- endmacro %}
{% macro quote(name) %}{{ return('"' ~ name.strip() ~ '"') }}{% endmacro %}
`

func BenchmarkParse(b *testing.B) {
	source := strings.Repeat(pivot, 50)
	b.SetBytes(int64(len(source)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse("lib.sql", source, 1); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRenderFiftyColumns(b *testing.B) {
	vars, names := library(b, pivot)
	vars.Set("values", py.ListOf(strings.Fields(strings.Repeat("Card ", 50))))
	template, err := Parse("m.sql", "select {{ pivot('method', values, prefix='by_') }} from payments", 1)
	b.ReportAllocs()
	for err == nil && b.Loop() {
		_, err = template.Render(b.Context(), names, Options{})
	}
	if err != nil {
		b.Fatal(err)
	}
}
