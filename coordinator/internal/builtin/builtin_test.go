package builtin_test

import (
	"testing"

	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/scope/scopetest"
)

func TestEveryMacroParsesAndIsDefinedOnce(t *testing.T) {
	seen := map[string]bool{}
	for _, m := range scopetest.Load(t, nil, invocation.Flags{}).Macros() {
		if seen[m.UniqueID] || m.Path == "" {
			t.Errorf("%s is defined twice, or in no file", m.UniqueID)
		}
		seen[m.UniqueID] = true
		if m.Template == nil {
			continue
		}
		if _, err := m.Template.Signature(); err != nil {
			t.Error(err)
		}
	}
}

func TestMacros(t *testing.T) {
	rt := scopetest.Load(t, scopetest.Files{"models/a.sql": "{{ config(where='n > 1', full_refresh=false) }}"}, invocation.Flags{FullRefresh: true, StoreFailures: true})
	const a, b = "api.Column('a', 'varchar', 5)", "api.Column('b', 'integer')"
	scopetest.Expect(t, scopetest.Context(t, rt, "model.shop.a"), [][2]string{
		{"({{ cast('a', type_numeric()) }})", "( cast(a as numeric(28,6)) )"},
		{"({{ array_construct([1, 2]) }}{{ array_construct() }})", "( array[ 1 , 2 ] array[]::integer[] )"},
		{"{{ date(2024, 2, 3) }}", "to_date('2024-02-03', 'YYYY-MM-DD')"},
		{"({{ equals('a', 'b') }})", "((a = b) )"},
		{"{{ last_day('d', 'month') }}", "cast( dateadd( day, -1, dateadd( month, 1, date_trunc('month', d) ) ) as date)"},
		{"{{ listagg('a', order_by_clause='order by a') }}", "listagg( a, ',' ) within group (order by a)"},
		{"{{ string_literal(escape_single_quotes(\"it's\")) }}", "'it''s'"},
		{"{{ get_powers_of_two(1) }} {{ get_powers_of_two(1024) }} {{ get_powers_of_two(1025) }}", "1 10 11"},
		{"{{ get_powers_of_two(0) }}", "error: positive"},
		{"{{ 'p0.generated_number * power(2, 0) + p1.generated_number * power(2, 1) + 1' in generate_series(3) }}", "True"},
		{"{{ partition_range('20240228,20240301') }}", "['20240228', '20240229', '20240301']"},
		{"{{ dates_in_range('20240102', '20240101') }}", "error: before it starts"},
		{"{{ convert_datetime('x', '%Y') }}", "error: not in the format"},
		{"{{ get_relations() }}", "error: no macro for get_relations"},

		{"{{ generate_schema_name(' x ', none) }} {{ generate_schema_name() }} {{ generate_schema_name_for_env('x', none) }}", "main_x main main"},
		{"{{ generate_alias_name(none, {'name': 'a', 'version': 1.5}) }} {{ generate_alias_name('b', model) }} {{ generate_database_name() }}", "a_v1_5 b db"},
		{"{{ should_full_refresh() }} {{ should_store_failures() }} {{ is_incremental() }}", "False True False"},
		{"{{ type_string(1) }}", "error: at most 0 arguments"},
		{"{{ hash(feld='a') }}", `error: did you mean "field"`},

		{"{{ get_where_subquery('t') }}", "(select * from t where n > 1) dbt_subquery"},
		{"{{ test_not_null('t', 'c') }}", "select * from t where c is null"},
		{`{{ test_accepted_values('t', 'c', ["men's", "kid''s", 1]).split('not in')[1] }}`, "( 'men''s','kid''s','1' )"},
		{`{{ test_accepted_values('t', 'c', [1, true], quote=false).split('not in')[1] }}`, "( 1,True )"},

		{"{{ make_intermediate_relation(this) }} {{ make_backup_relation(this, 'view').is_view }}", `"db"."main"."a__dbt_tmp" True`},
		{"{% set temp = make_temp_relation(this) %}{{ temp.schema }} {{ temp.name[:10] }} {{ temp.name[10:] | length }}", "None a__dbt_tmp 12"},
		{"{{ dbt.lab__make_relation_with_suffix(this, '_x', dstring=false).name }}", "a_x"},
		{"{{ make_temp_relation('a') }}", "error: must be a relation"},
		{"{{ get_quoted_csv(['a', 'b']) }} {{ diff_columns([" + a + ", " + b + "], [" + a + "])[0].name }}", `"a", "b" b`},
		{"{{ diff_column_data_types([" + a + "], [api.Column('a', 'varchar', 9)]) }}", "[]"},
		{"{{ diff_column_data_types([" + a + "], [api.Column('a', 'date')]) }}", "[{'column_name': 'a', 'new_type': 'character varying(5)'}]"},
		{"{{ get_merge_update_columns(none, ['A'], [" + a + ", " + b + "]) }}", `['"b"']`},
		{"{{ get_merge_update_columns(['a'], ['b'], []) }}", "error: both"},
		{"{{ get_empty_schema_sql({'a': {'name': 'a', 'data_type': 'int', 'quote': true}}) }}", `select cast(null as int) as "a"`},
		{"{{ get_show_sql('select 1 -- note', none, 5) }}", "select 1 -- note limit 5"},
		{"{% call noop_statement('n', 'SKIP', rows_affected=0) %}{% endcall %}{{ load_result('n').response }}", "SKIP"},
		{"{{ statement('n') }}", "error: needs a body"},
	})
}
