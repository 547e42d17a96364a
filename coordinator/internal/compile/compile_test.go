package compile_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"tenon/coordinator/internal/compile"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/scope/scopetest"
)

func TestInject(t *testing.T) {
	ctes := []compile.CTE{{SQL: "A"}, {SQL: "B"}}
	for _, test := range [][2]string{
		{"select 1", "withA, B select 1"},
		{"\n-- with\nselect 1", "\nwithA, B -- with\nselect 1"},
		{"without", "withA, B without"},
		{"WITH x as (select 1) select 2", "WITH A, B, x as (select 1) select 2"},
		{"/* a /* b */ */ -- c\nwith\n recursive x", "/* a /* b */ */ -- c\nwith\n recursive A, B, x"},
		{"with /* c */ recursive x", "with /* c */ recursive A, B, x"},
		{"with recursive_x as", "with A, B, recursive_x as"},
		{"select * from unnest(a) with ordinality", "withA, B select * from unnest(a) with ordinality"},
	} {
		if got := compile.Inject(test[0], ctes); got != test[1] {
			t.Errorf("got  %q\nwant %q", got, test[1])
		}
	}
}

func FuzzInject(f *testing.F) {
	f.Add("/* a */ with recursive x as (select 1) select 2")
	f.Add("-- /*\n# with")
	f.Fuzz(func(t *testing.T, sql string) {
		const mark = "\x00cte\x00"
		before, after, _ := strings.Cut(compile.Inject(sql, []compile.CTE{{SQL: mark}}), mark)
		kept := before+strings.TrimPrefix(after, ", ") == sql || strings.TrimSuffix(before, "with")+strings.TrimPrefix(after, " ") == sql
		if !kept && !strings.Contains(sql, "\x00") {
			t.Errorf("%q became %q and %q", sql, before, after)
		}
	})
}

const ephemeral = "{{ config(materialized='ephemeral') }}"

func TestEphemeralModelsAreCompiledOnceAndInjectedInOrder(t *testing.T) {
	files := scopetest.Files{
		"models/base.sql":  ephemeral + "{% if execute %}{% do graph.setdefault('runs', []).append(1) %}{% endif %}select 1",
		"models/left.sql":  ephemeral + "select * from {{ ref('base') }}",
		"models/right.sql": ephemeral + "select * from {{ ref('base') }}",
	}
	const readers = 8
	for i := range readers {
		files[fmt.Sprintf("models/in/m%d.sql", i)] = "select * from {{ ref('right') }}, {{ ref('left') }}"
	}
	rt := scopetest.Load(t, files, invocation.Flags{})
	compiler := compile.New(rt)
	const want = "with __dbt__cte__base as (\nselect 1\n),  __dbt__cte__right as (\nselect * from __dbt__cte__base\n),  " +
		"__dbt__cte__left as (\nselect * from __dbt__cte__base\n) select * from __dbt__cte__right, __dbt__cte__left"
	var workers sync.WaitGroup
	for i := range readers {
		c := scopetest.Context(t, rt, fmt.Sprintf("model.shop.m%d", i))
		workers.Go(func() {
			err := compiler.Compile(c)
			written, _ := os.ReadFile(rt.Projects.Root.Abs(fmt.Sprintf("target/compiled/shop/models/in/m%d.sql", i)))
			if err != nil || c.CompiledCode() != want || string(written) != want {
				t.Errorf("got %q, with %q in the file: %v", c.CompiledCode(), written, err)
			}
		})
	}
	workers.Wait()
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.base"), [][2]string{
		{"{{ graph.runs }} {{ graph.nodes['model.shop.left'].compiled_code }}", "[1] with __dbt__cte__base as ( select 1 ) select * from __dbt__cte__base"},
	})
}

func TestGenericTestArgumentsAreRendered(t *testing.T) {
	rt := scopetest.Load(t, scopetest.Files{
		"models/a.sql": "select 1",
		"macros/t.sql": "{% test shows(model, column_name, other, more) %}{{ model }} {{ column_name }} {{ other }} {{ more }}{% endtest %}",
		"models/a.yml": `
models:
  - name: a
    columns:
      - name: n
        data_tests:
          - shows:
              name: shown
              arguments: {other: "ref('a')", more: ["{{ var('n', 2) }}", {key: "env_var('REGION')"}]}
              config: {where: n > 0}`,
	}, invocation.Flags{})
	c := scopetest.Context(t, rt, rt.Manifest().Children("model.shop.a")[0])
	if err := compile.New(rt).Compile(c); err != nil {
		t.Fatal(err)
	}
	if want := `(select * from "db"."main"."a" where n > 0) dbt_subquery n "db"."main"."a" [2, {'key': 'north'}]`; c.CompiledCode() != want {
		t.Errorf("got %s", c.CompiledCode())
	}
	if got := c.Node.Compiled().Path; got != "target/compiled/shop/models/a.yml/shown.sql" {
		t.Errorf("the file is %s", got)
	}
}

func TestMistakes(t *testing.T) {
	rt := scopetest.Load(t, scopetest.Files{
		"models/one.sql":    "{{ config(materialized='ephemeral', alias='same') }} select 1",
		"models/two.sql":    "{{ config(materialized='ephemeral', alias='same', schema='other') }} select 2",
		"models/both.sql":   "{{ ref('one') }} {{ ref('two') }}",
		"models/broken.sql": ephemeral + "\n{{ 1 / 0 if execute }}",
		"models/reader.sql": "{{ ref('broken') }}",
	}, invocation.Flags{})
	for id, want := range map[string]string{"model.shop.both": "both be injected", "model.shop.reader": "models/broken.sql:2:"} {
		if err := compile.New(rt).Compile(scopetest.Context(t, rt, id)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", id, err)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	files := scopetest.Files{"models/m0.sql": "select 1"}
	for i := 1; i < 200; i++ {
		files[fmt.Sprintf("models/m%d.sql", i)] = fmt.Sprintf("{{ config(tags='a') }} select {{ dbt.cast('n', type_int()) }} from {{ ref('m%d') }}", i-1)
		files["models/m.yml"] += fmt.Sprintf("\n  - {name: m%d, columns: [{name: n, data_tests: [unique, not_null]}]}", i)
	}
	files["models/m.yml"] = "models:" + files["models/m.yml"]
	rt := scopetest.Load(b, files, invocation.Flags{})
	for b.Loop() {
		compiler := compile.New(rt)
		for _, node := range rt.Manifest().All() {
			if err := compiler.Compile(rt.RunContext(b.Context(), node, nil)); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func TestForeignKeysAreResolved(t *testing.T) {
	rt := scopetest.Load(t, scopetest.Files{
		"models/a.sql": "select 1",
		"models/b.sql": "{{ config(materialized='table') }} select 1",
		"models/b.yml": `models: [{name: b, columns: [{name: n, constraints: [{type: foreign_key, to: "ref('a')", to_columns: [n]}]}]}]`,
	}, invocation.Flags{})
	c := scopetest.Context(t, rt, "model.shop.b")
	if err := compile.New(rt).Compile(c); err != nil {
		t.Fatal(err)
	}
	if got := c.Node.Compiled().ForeignKeys["model.shop.a"]; got != `"db"."main"."a"` {
		t.Errorf("the key points to %s", got)
	}
}
