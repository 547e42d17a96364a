package scope_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
	"tenon/coordinator/internal/scope/scopetest"
)

func macros(bodies ...string) string {
	var text string
	for i := 0; i < len(bodies); i += 2 {
		text += "{% macro " + bodies[i] + " %}" + bodies[i+1] + "{% endmacro %}\n"
	}
	return text
}

// withPackage is a project that has the package "kit" installed.
func withPackage(settings string) scopetest.Files {
	return scopetest.Files{
		"dbt_project.yml": "name: shop\nprofile: shop\n" + settings,
		"packages.yml":    "packages: [{local: kit}]",
		"models/own.sql":  "select 1",
		"macros/m.sql": macros("who()", "root", "only_root()", "root only", "default__greet()", "root greets",
			"default__bool_or(expression)", "root_or", "outer()", "{{ who() }}"),
		"dbt_packages/kit/dbt_project.yml":   "name: kit\nvars: {size: 3}\n",
		"dbt_packages/kit/models/theirs.sql": "select 1",
		"dbt_packages/kit/macros/m.sql": macros("who()", "kit", "hash(field)", "kit_hash", "ask()", "{{ who() }}",
			"lab__greet()", "kit greets", "default__concat(fields)", "kit_concat", "pg__rank()", "pg", "default__rank()", "default") +
			"{% materialization fancy, default %}{% endmaterialization %}",
	}
}

func TestNamesResolveFromTheRunningNodesPackage(t *testing.T) {
	rt := scopetest.Load(t, withPackage(""), invocation.Flags{})
	own, theirs := scopetest.Context(t, rt, "model.shop.own"), scopetest.Context(t, rt, "model.kit.theirs")
	scopetest.Expect(t, own, [][2]string{
		{"{{ who() }} {{ kit.who() }} {{ kit.ask() }} {{ shop.who() }}", "root kit root root"},
		{"{{ hash('a') }}", "md5(cast(a as TEXT))"},
		{"{{ ask is defined }} {{ kit.nothing is defined }}", "False False"},
		{"{{ kit.get('who')() }} {{ context['kit']['who']() }}", "kit kit"},
		{"{{ kit.hash.get_macro().arguments }} {{ dbt.concat.get_macro().arguments }}", "('field',) ('fields',)"},
		{"{{ only_rot() }}", `error: did you mean "only_root"`},
		{"{{ dbt.lab__type_int() }}", "integer"},
		{"{{ var('size', 0) }}", "0"},
	})
	scopetest.Expect(t, theirs, [][2]string{
		{"{{ who() }} {{ outer() }} {{ only_root() }}", "kit kit root only"},
		{"{{ hash('a') }} {{ dbt.hash('a') }}", "kit_hash md5(cast(a as TEXT))"},
		{"{{ var('size') }} {{ project_name }}", "3 shop"},
	})
	if own.Shadow("hash") != nil || theirs.Shadow("hash") == nil || theirs.Shadow("bool_or") == nil || theirs.Shadow("current_timestamp") != nil {
		t.Error("Shadow disagrees with what the names resolve to")
	}
	if m, err := rt.Materialization("fancy"); err != nil || m.Package != "kit" {
		t.Errorf("the package's materialization was not found: %v", err)
	}
	if _, err := rt.Materialization("fanci"); err == nil || diag.At(diag.Runtime, diag.Pos{}, err).Hint != `did you mean "fancy"?` {
		t.Errorf("got %v", err)
	}
}

func TestDispatchTriesPackagesBeforePrefixes(t *testing.T) {
	rt := scopetest.Load(t, withPackage(""), invocation.Flags{})
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.own"), [][2]string{
		{"{{ adapter.dispatch('greet', 'kit')() }}", "root greets"},
		{"{{ adapter.dispatch('rank', 'kit')() }}", "pg"},
		{"{{ bool_or('a') }}", "root_or"},
		{"{{ adapter.dispatch('bool_or')('a') }}", "lab_or(a)"},
		{"{{ concat(['a', 'b']) }}", "a || b"},
		{"{{ adapter.dispatch('rank')() }}", "error: shop.lab__rank, shop.pg__rank, shop.default__rank"},
		{"{{ adapter.dispatch('kit.rank') }}", "error: macro_namespace='kit'"},
	})
	rt = scopetest.Load(t, withPackage("dispatch: [{macro_namespace: dbt, search_order: [kit, missing, dbt]}]"), invocation.Flags{})
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.own"), [][2]string{{"{{ concat([]) }} {{ bool_or('a') }}", "kit_concat lab_or(a)"}})
}

func TestGenericTestSeesItsPackagesMacrosOnlyWhileParsed(t *testing.T) {
	files := withPackage("")
	files["dbt_packages/kit/macros/t.sql"] = "{% test asked(model) %}{{ ask() }}{% endtest %}"
	files["models/own.yml"] = "models: [{name: own, data_tests: [kit.asked]}]"
	rt := scopetest.Load(t, files, invocation.Flags{})
	c := scopetest.Context(t, rt, rt.Manifest().Children("model.shop.own")[0])
	scopetest.Expect(t, c, [][2]string{{"{{ kit.test_asked(this) }}", "error: 'ask' is undefined"}})
}

func TestGenericTestWithLooseDispatchFailsOnlyWhenItRuns(t *testing.T) {
	files := withPackage("")
	files["dbt_packages/kit/macros/t.sql"] = "{% test ranked(model) %}{{ adapter.dispatch('rank')() }}{% endtest %}"
	files["models/own.yml"] = "models: [{name: own, data_tests: [kit.ranked]}]"
	rt := scopetest.Load(t, files, invocation.Flags{})
	c := scopetest.Context(t, rt, rt.Manifest().Children("model.shop.own")[0])
	scopetest.Expect(t, c, [][2]string{{"{{ kit.test_ranked(this) }}", "error: macro_namespace"}})
}

var shop = scopetest.Files{
	"dbt_project.yml": `
name: shop
profile: shop
vars: {orders: "{{ ref('orders') }}", loop: "{{ var('loop') }}", list: [1]}
query-comment: {comment: "{{ node.name }}{{ node.nothing }} on {{ target.name }} /*", append: true}`,
	"models/orders.sql": "{{ config(event_time='at') }} select 1",
	"models/slim.sql":   "{{ config(materialized='ephemeral') }} select 1",
	"models/apart.sql":  "select 1",
	"models/report.sql": "{{ config(tags=['a'], grain='day', meta={'owner': 'x'}, post_hook='vacuum') }} {{ ref('orders') }} {{ ref('slim') }}",
	"models/sources.yml": `
sources:
  - name: raw
    quoting: {identifier: false}
    tables:
      - name: events
      - {name: files, config: {meta: {external_location: "it's/{name}.csv"}}}`,
	"macros/m.sql": macros("show_sql()", "{{ sql }}", "spiral()", "{{ spiral() }}", "source(a, b)", "{{ return(builtins.source(a, b).include(database=false)) }}"),
}

func TestRunContext(t *testing.T) {
	rt := scopetest.Load(t, shop, invocation.Flags{})
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.report"), [][2]string{
		{"{{ this }} {{ execute }} {{ schema }} {{ model.name }}", `"db"."main"."report" True main report`},
		{"{{ ref('orders') }} {{ ref('shop', 'slim') }} {{ var('orders') }}", `"db"."main"."orders" __dbt__cte__slim "db"."main"."orders"`},
		{"{{ ref('apart') }}", "error: -- depends_on: {{ ref('apart') }}"},
		{"{{ ref(orders) }}", "error: put it in quotes"},
		{"{{ source('raw', 'events') }} {{ source('raw', 'files') }}", `"raw".events 'it''s/files.csv'`},
		{"{{ config.get('grain') }} {{ config.get('none', 2) }} {{ config.meta_get('owner') }} {{ config.get('owner') }}", "day 2 x None"},
		{"{{ config.require('shape') }}", "error: required config 'shape'"},
		{"{{ config.get('grain', 'hour', validator=validation.any('hour')) }}", "error: must be one of hour"},
		{"{% do config.get('tags').append('b') %}{{ config.get('tags') }} {{ graph.nodes['model.shop.report'].config.tags }}", "['a', 'b'] ['a']"},
		{"{{ post_hooks | map(attribute='sql') | list }} {{ pre_hooks }}", "['vacuum'] []"},
		{"{% do context.update({'sql': 'changed'}) %}{{ show_sql() }}", "changed"},
		{"{{ render('{{ 1 + 1 }}') }}", "2"},
		{"{{ var('absent') }}", "error: absent"},
		{"{{ var('loop') }}", "error: deep"},
		{"{{ spiral() }}", "error: spiral"},
		{"{% do store_raw_result('a', 'OK 2', 'OK', 2) %}{{ load_result('a').response.rows_affected }} {{ load_result('b') }}", "2 None"},
		{"{{ load_result('a') }}", "error: already been loaded"},
		{"{{ run_query('select 1') }}", "error: has no connection"},
		{"{{ exceptions.raise_compiler_error('100% wrong') }}", "error: case.sql:1:"},
		{"{{ try_or_compiler_error('no good', ref, 'nowhere') }}", "error: no good"},
		{"{{ builtins.ref.config.project_name }} {{ adapter.config.quoting.schema }} {{ adapter.type() }}", "shop True lab"},
	})
}

func TestGraphIsSharedByNodes(t *testing.T) {
	rt := scopetest.Load(t, shop, invocation.Flags{})
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.orders"), [][2]string{
		{"{% do graph.update({'kept': 1}) %}{% do graph.nodes['model.shop.slim'].update({'mark': 2}) %}{{ graph.sources | length }}", "2"},
	})
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.apart"), [][2]string{
		{"{{ graph.kept }} {{ graph.nodes.values() | selectattr('mark', 'defined') | map(attribute='name') | join }}", "1 slim"},
	})
}

func TestParseContextRecords(t *testing.T) {
	rt := scopetest.Load(t, shop, invocation.Flags{})
	c := rt.ParseContext(t.Context(), rt.Manifest().Node("model.shop.apart"))
	scopetest.Expect(t, c, [][2]string{
		{"{{ execute }} {{ ref('p', 'a', v=2) }} {{ var('absent') }} {{ var('list') }}", `False "db"."main"."apart" None [1]`},
		{"{{ adapter.get_columns_in_relation(this) }} {{ is_incremental() }} {{ run_query('x') }}{{ nothing.at.all }}", "[] False"},
		{"{{ config(pre_hook='a') }}{{ config.get('x', 1) }}{% set passed = show_sql %}", ""},
		{"{{ config('a') }}", "error: keyword arguments or one dict"},
	})
	recorded := c.Recorded
	if ref := recorded.Refs[0]; ref.Package != "p" || ref.Name != "a" || ref.Version != int64(2) || ref.Pos.Line != 1 {
		t.Errorf("the ref is %+v", ref)
	}
	if got := py.Repr(recorded.ConfigCalls[0].Values); got != "{'pre-hook': 'a'}" {
		t.Errorf("the config is %s", got)
	}
	if want := []string{"macro.dbt.is_incremental", "macro.dbt.run_query", "macro.shop.show_sql"}; !slices.Equal(recorded.Macros, want) {
		t.Errorf("the macros are %v", recorded.Macros)
	}
	if py.Repr(recorded.Vars["list"]) != "[1]" {
		t.Errorf("the vars are %v", recorded.Vars)
	}
}

func TestOperationsRefAnythingBuilt(t *testing.T) {
	rt := scopetest.Load(t, shop, invocation.Flags{})
	scopetest.Expect(t, rt.MacroContext(t.Context(), rt.FindAnywhere("show_sql"), nil), [][2]string{
		{"{{ ref('apart').name }} {{ this is defined }} {{ config.get('a', 1) }}", "apart False 1"},
		{"{{ ref('slim') }}", "error: ephemeral"},
	})
}

func TestRefsAreNarrowed(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2024, 1, n, 0, 0, 0, 0, time.UTC) }
	rt := scopetest.Load(t, shop, invocation.Flags{Sample: &invocation.Window{Start: day(2), End: day(9)}})
	c := scopetest.Context(t, rt, "model.shop.report")
	c.SetBatch(scope.Batch{Window: invocation.Window{Start: day(1), End: day(3)}, ID: "20240101"})
	scopetest.Expect(t, c, [][2]string{
		{"{{ ref('orders') }}", `(select * from "db"."main"."orders" where at >= '2024-01-02 00:00:00+00:00' and at < '2024-01-03 00:00:00+00:00') _dbt_et_filter_subq_orders`},
		{"{{ ref('orders').render() }} {{ ref('slim') }}", `"db"."main"."orders" __dbt__cte__slim`},
		{"{{ model.batch.id }} {{ model.batch.event_time_end }}", "20240101 2024-01-03 00:00:00+00:00"},
	})
	rt = scopetest.Load(t, shop, invocation.Flags{Empty: true})
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.report"), [][2]string{
		{"{{ ref('slim') }} {{ this }}", `(select * from __dbt__cte__slim where false limit 0) _dbt_limit_subq___dbt__cte__slim "db"."main"."report"`},
	})
}

func TestFavorStateDefersUnselectedNodes(t *testing.T) {
	rt := scopetest.Load(t, shop, invocation.Flags{Defer: true, FavorState: true})
	earlier := scopetest.Load(t, shop, invocation.Flags{}).Manifest()
	earlier.Node("model.shop.orders").Schema = "prod"
	rt.Manifest().Defer(earlier)
	rt.SetSelected([]string{"model.shop.report"})
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.report"), [][2]string{{"{{ ref('orders').schema }} {{ selected_resources }}", "prod ['model.shop.report']"}})
}

func TestUnitTestOverrides(t *testing.T) {
	rt := scopetest.Load(t, shop, invocation.Flags{Empty: true})
	c := scopetest.Context(t, rt, "model.shop.report")
	c.Mock(scope.UnitTest{
		Macros:  py.DictOf("is_incremental", true, "dbt.current_timestamp", "then", "shop.show_sql", "shown", "invocation_id", "id"),
		Vars:    py.DictOf("list", 7),
		EnvVars: py.DictOf("CITY", "Oslo"),
		Given:   []string{"model.shop.orders", "model.shop.report", "source.shop.raw.events"},
		Model:   "model.shop.report",
	})
	scopetest.Expect(t, c, [][2]string{
		{"{{ is_incremental() }} {{ dbt.is_incremental() }} {{ current_timestamp() }} {{ shop.show_sql() }} {{ invocation_id }}", "True True then shown id"},
		{"{{ var('list') }} {{ env_var('CITY') }} {{ env_var('REGION') }}", "7 Oslo north"},
		{"{{ ref('orders') }} {{ source('raw', 'events') }} {{ this }}", "__dbt__cte__orders __dbt__cte__raw__events __dbt__cte__report"},
		{"{{ ref('slim') }}", "error: input: ref('slim')"},
	})
	if got := len(c.Inlined()); got != 3 {
		t.Errorf("%d inputs were read, not 3", got)
	}
}

func TestWriteReplacesTheWholeFile(t *testing.T) {
	rt := scopetest.Load(t, shop, invocation.Flags{})
	c := scopetest.Context(t, rt, "model.shop.apart")
	c.SetBatch(scope.Batch{Suffix: "2024-01"})
	for _, sql := range []string{"select 1", "select 1, 2, 3", "select 4", ""} {
		if err := c.Write(sql); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(rt.Projects.Root.Abs("target/run/shop/models/apart/apart_2024-01.sql")); err != nil || string(got) != sql {
			t.Errorf("the file holds %q, not %q: %v", got, sql, err)
		}
	}
}

func TestQueryComments(t *testing.T) {
	before, after, err := scopetest.Context(t, scopetest.Load(t, shop, invocation.Flags{}), "model.shop.apart").QueryComment()
	if err != nil || before != "" || after != "/* apart on dev / * */" {
		t.Errorf("got %q, %q, %v", before, after, err)
	}
	before, _, err = scopetest.Load(t, nil, invocation.Flags{}).QueryComment(t.Context(), nil, "a*/b")
	want := `/* {"app": "dbt", "dbt_version": "` + invocation.DbtVersion + `", "profile_name": "shop", "target_name": "dev", "connection_name": "a*\/b"} */`
	if err != nil || before != want {
		t.Errorf("got %q, %v", before, err)
	}
}

func TestProjectQuotingReachesASourcesNameButNotItsCall(t *testing.T) {
	rt := scopetest.Load(t, scopetest.Files{
		"dbt_project.yml": "name: shop\nprofile: shop\nquoting: {schema: false, identifier: false}",
		"models/raw.yml":  "sources: [{name: raw, tables: [{name: sales}]}]",
		"models/own.sql":  "select * from {{ source('raw', 'sales') }}",
	}, invocation.Flags{})
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.own"), [][2]string{
		{"{{ source('raw', 'sales') }}", `"db"."raw"."sales"`},
		{"{{ graph.sources['source.shop.raw.sales'].relation_name }}", `"db".raw.sales`},
	})
}

func TestResultsForHooks(t *testing.T) {
	rt := scopetest.Load(t, shop, invocation.Flags{})
	c := scopetest.Context(t, rt, "model.shop.apart")
	c.SetResults([]scope.NodeResult{
		{Node: c.Node, Status: "success", Elapsed: time.Second, Timing: []scope.Timing{{Name: "compile"}}},
		{Node: rt.Manifest().Node("model.shop.slim"), Status: "error", Message: "no"},
		{Node: &manifest.Node{Type: manifest.TypeFunction, Name: "area", Database: "db", Schema: "udf"}, Status: "success"},
	})
	scopetest.Expect(t, c, [][2]string{
		{"{{ schemas }} {{ database_schemas }}", "['main', 'udf'] [('db', 'main'), ('db', 'udf')]"},
		{"{% for r in results[:2] %}{{ r.node.name }} {{ r.status }} {{ r.message }} {{ r.execution_time }} {% endfor %}", "apart success None 1.0 slim error no 0.0"},
		{"{% set c = results[0].node.config %}{{ c.absent }} {{ c['absent'] }} {{ c.get('absent', 1) }} {{ 'absent' in c }}", "None None 1 False"},
		{"{% set c = results[0].node.config %}{{ c.enabled }} {{ c.post_hook }} {{ c.meta_get('owner', 2) }} {{ c.to_dict().enabled }}", "True [] 2 True"},
		{"{% set r = results[0].to_dict() %}{{ r.node.get('alias') }} {{ r.timing[0].get('name') }}", "apart compile"},
	})
}
