package hologres

import (
	"fmt"
	"strings"
	"testing"
)

const (
	table       = "materialized='table'"
	incremental = "materialized='incremental'"
	partitioned = "materialized='logical_partition_table', logical_partition_key='day', incremental_partition_key='day'"
	dynamic     = "materialized='dynamic_table', freshness='10 minutes'"
)

// days is a query with one row for each day from first to last.
func days(first, last int, label string) string {
	return fmt.Sprintf("select n as day, '%s'::text as label from generate_series(%d, %d) n", label, first, last)
}

func spans(name string) string {
	return "select label, min(day), max(day), count(*) from $SCHEMA." + name + " group by label"
}

func TestProfile(t *testing.T) {
	target, _ := ownTarget(t)
	p := target.NewProject(t, files{"models/plain.sql": "select 1 as id", "models/placed.sql": model("schema='$SCHEMA'", "select 2 as id")})
	with := func(key string, value any) { p.SetProfile(map[string]any{key: value}) }
	for _, empty := range []any{"", nil} {
		with("schema", empty)
		p.Run("run")
		p.WantRows(t, "select * from public.plain union all select * from $SCHEMA.placed", "1", "2")
	}
	output := p.Run("debug")
	if wantText(t, output, "BASIC$Standin", "disable", "dbt_hologres_"); strings.Contains(output+p.Read("logs/dbt.log"), "w0rd") {
		t.Error("the password was shown")
	}
	with("user", "basic$standin")
	p.Fail("password authentication failed", "debug")
	with("port", 70000)
	p.Fail("port", "debug")
}

func TestMistakesNameTheirKey(t *testing.T) {
	const query = "select 1 as day, 2::bigint as big, 1.5::float8 as ratio, 'a'::text as label"
	cases := [][2]string{
		{table + ", orientation='diagonal'", "`orientation` is \"diagonal\""},
		{table + ", orientation='row'", "`orientation` is row, which needs a primary key"},
		{table + ", orientation='row', bitmap_columns='label'", "`bitmap_columns` needs column storage"},
		{table + ", distribution_key='ratio'", "`distribution_key` names ratio, whose type"},
		{table + ", clustering_key='day:desc'", "`clustering_key` gives day the option"},
		{table + ", event_time_column='dya'", "`event_time_column` names dya, which is not"},
		{table + ", segment_key='day,'", "`segment_key` holds an empty"},
		{table + ", dictionary_encoding_columns='label,LABEL'", "`dictionary_encoding_columns` names label twice"},
		{table + ", logical_partition_key='big'", "`logical_partition_key` names big, whose type is bigint"},
		{table + ", logical_partition_key='day,label,big'", "`logical_partition_key` names 3 columns"},
		{table + ", incremental_partition_key='day'", "`incremental_partition_key` needs"},
		{table + ", incremental_strategy='partition'", "`incremental_strategy` is partition"},
		{incremental + ", logical_partition_key='day'", "`logical_partition_key` does not work"},
		{"materialized='logical_partition_table'", "`logical_partition_key` is missing"},
		{"materialized='logical_partition_table', logical_partition_key='day,label', incremental_partition_key='label,day'", "`incremental_partition_key` is (label, day)"},
		{partitioned + ", incremental_strategy='merge'", "`incremental_strategy` is merge"},
		{"materialized='dynamic_table'", "`freshness` is missing"},
		{"materialized='dynamic_table', target_lag='30 seconds'", "`freshness` is \"30 seconds\""},
		{"materialized='dynamic_table', freshness=30", "`freshness` is \"30\""},
		{dynamic + ", auto_refresh_mode='eager'", "`auto_refresh_mode` is \"eager\""},
		{dynamic + ", partition_key_time_format='YYYY'", "`partition_key_time_format` needs"},
		{dynamic + ", partition_key='label'", "`partition_key_time_format` is missing"},
		{dynamic + ", partition_key='label', partition_key_time_format='YYYYMM', auto_refresh_partition_active_time='2 days'", "`auto_refresh_partition_active_time` is"},
	}
	project := files{}
	for i, each := range cases {
		project[fmt.Sprintf("models/m%d.sql", i)] = model(each[0], query)
	}
	p := newTarget(t).NewProject(t, project)
	p.Fail("", "run")
	results := p.Results()
	for i, each := range cases {
		wantText(t, results[fmt.Sprint("m", i)].Message, each[1])
	}
	p.WantRows(t, relations)
}

func TestNamesAndTypes(t *testing.T) {
	long := strings.Repeat("long_name_", 6)
	p := newTarget(t).NewProject(t, files{
		"models/" + long + "a.sql": model(incremental, "select 1 as id"),
		"models/" + long + "b.sql": model(table+", indexes=[{'columns': ['id']}]", "select 2 as id"),
		"models/Mixed.sql":         model(`materialized='table', logical_partition_key='Day', bitmap_columns='"Label"'`, `select 1 as "Day", 'a'::text as "Label"`),
		"models/open_types.sql":    model(incremental, "select avg(n) as mean, 'a'::varchar as word, '2024-01-01'::timestamp(0) as seen from generate_series(1, 2) n"),
	})
	p.Run("run")
	p.Run("run")
	p.WantRows(t, "select * from $SCHEMA."+long+"a union all select * from $SCHEMA."+long+"b", "1", "1", "2")
	p.WantRows(t, `select * from $SCHEMA."Mixed"`, "1|a")
	p.WantRows(t, "select * from $SCHEMA.open_types", "1.500000000000000000|a|2024-01-01", "1.500000000000000000|a|2024-01-01")
	p.WantRows(t, relations, long+"a", long+"b", "Mixed", "open_types")
}

func TestSnapshotOfAQuotientIsSteady(t *testing.T) {
	p := newTarget(t).NewProject(t, files{"snapshots/history.sql": "{% snapshot history %}" +
		model("unique_key='id', strategy='check', check_cols='all'", "select 1 as id, {{ var('n', 1) }} / 3.0 as share") + "{% endsnapshot %}"})
	p.Run("snapshot")
	p.Run("snapshot")
	p.Run("snapshot", "--vars", "n: 2")
	p.WantRows(t, "select round(share, 2), dbt_valid_to is null from $SCHEMA.history", "0.33|false", "0.67|true")
}

func TestMergeKeepsWhatItIsToldTo(t *testing.T) {
	const merge = incremental + ", incremental_strategy='merge', unique_key='id', on_schema_change='fail'"
	query := firstThen("select 1 as id, 'old'::text as a, 'old'::text as b union all select 2, 'old', 'old'",
		"select 2 as id, 'new'::text as a, 'new'::text as b union all select 3, 'new', 'new'")
	p := newTarget(t).NewProject(t, files{
		"models/listed.sql":   model(merge+", merge_update_columns=['a'], distribution_key='a'", query),
		"models/excluded.sql": model(merge+", merge_exclude_columns=['a']", query),
		"models/keyed.sql":    model(merge+", merge_update_columns=['a'], contract={'enforced': true}", query),
		"models/narrowed.sql": model(merge+", incremental_predicates=['DBT_INTERNAL_DEST.id > 2']", query),
		"models/unset.sql":    model(incremental+", unique_key='id'", query),
		"models/keyed.yml": "models: [{name: keyed, columns: [" +
			"{name: id, data_type: int, constraints: [{type: primary_key}]}, {name: a, data_type: text}, {name: b, data_type: text}]}]",
	})
	p.Run("run")
	p.Run("run")
	p.WantRows(t, "select * from $SCHEMA.listed", "1|old|old", "2|new|old", "3|new|new")
	p.WantRows(t, "select * from $SCHEMA.keyed", "1|old|old", "2|new|old", "3|new|new")
	p.WantRows(t, "select * from $SCHEMA.narrowed", "1|old|old", "2|old|old", "2|new|new", "3|new|new")
	p.WantRows(t, "select * from $SCHEMA.excluded", "1|old|old", "2|old|new", "3|new|new")
	p.WantRows(t, "select id from $SCHEMA.unset", "1", "2", "2", "3")
	wantText(t, p.Read("target/run/shop/models/keyed.sql"), "on conflict")
}

func TestConstraintsHold(t *testing.T) {
	p := newTarget(t).NewProject(t, files{
		"models/parent.sql": model(table, "select 1 as id"),
		"models/child.sql":  model(incremental+", on_schema_change='fail', contract={'enforced': true}", "select * from (values {{ var('rows') }}) v (id, code, parent, note)"),
		"models/child.yml": `
models:
  - name: child
    columns:
      - {name: id, data_type: int, constraints: [{type: primary_key}]}
      - {name: code, data_type: int, constraints: [{type: unique}]}
      - {name: parent, data_type: int, constraints: [{type: foreign_key, to: ref('parent'), to_columns: [id]}]}
      - {name: note, data_type: int, constraints: [{type: not_null}]}
`})
	p.Run("run", "--vars", "rows: '(1, 1, 1, 1)'")
	for _, each := range [][3]string{
		{"(2, 2, 1, 1), (2, 3, 1, 1)", "duplicate key", "--full-refresh"},
		{"(2, 2, 1, null::int)", "not-null", "--full-refresh"},
		{"(2, 2, 1, 1), (3, 2, 1, 1)", "unique constraint", "--full-refresh"},
		{"(2, 2, 9, 1)", "foreign_key constraint", "--full-refresh"},
		{"(2, 2, 9, 1)", "foreign_key constraint", "--no-fail-fast"},
		{"(2, 1, 1, 1)", "the table already has (1)", "--no-fail-fast"},
	} {
		p.Fail(each[1], "run", "--select", "child", "--vars", "rows: '"+each[0]+"'", each[2])
		p.WantRows(t, "select * from $SCHEMA.child", "1|1|1|1")
		p.WantRows(t, relations, "parent", "child")
	}
}

func TestOverridesAndHooks(t *testing.T) {
	p := newTarget(t).NewProject(t, files{
		"macros/own.sql": `{% macro get_incremental_own_sql(args) %}{{ get_merge_sql(args.target_relation, args.temp_relation, 'day', args.dest_columns) }}{% endmacro %}`,
		"models/own.sql": model(incremental+", incremental_strategy='own', merge_update_columns=['label']", firstThen(days(1, 2, "old"), days(2, 3, "new"))),
		// Sent as one text, the hook would mix rows and definitions in one transaction.
		"models/hooked.sql": model(incremental+`, incremental_strategy='delete+insert', unique_key='day', pre_hook='reset all', `+
			`post_hook="comment on table {{ this }} is 'x'; update {{ this }} set label = 'hooked'"`, days(1, 1, "a")),
	})
	p.Run("run")
	p.Run("run")
	p.WantRows(t, spans("own"), "old|1|1|1", "new|2|3|2")
	p.WantRows(t, spans("hooked"), "hooked|1|1|1")
	p.WantRows(t, relations, "own", "hooked")
}

func TestBusyServerIsAskedAgain(t *testing.T) {
	target, warehouse := ownTarget(t)
	p := target.NewProject(t, files{"tests/empty.sql": "select * from $SCHEMA.busy_table", "models/copied.sql": model(table, "select * from $SCHEMA.busy_table")})
	p.Exec(t, "create table $SCHEMA.busy_table (a int)")
	warehouse.Busy.Store(2)
	p.Run("test")
	// CREATE TABLE AS is not atomic, so it is not sent twice.
	warehouse.Busy.Store(1)
	p.Fail("Resource busy", "run")
}

// The vendor's adapter builds a contract's table with none of its constraints.
func TestConstraintsHoldOnATableThatLacksThem(t *testing.T) {
	p := newTarget(t).NewProject(t, files{
		"models/facts.sql": model(incremental+", on_schema_change='fail', contract={'enforced': true}", "select * from (values {{ var('rows') }}) v (id, note)"),
		"models/facts.yml": "models: [{name: facts, columns: [" +
			"{name: id, data_type: int, constraints: [{type: primary_key}]}, {name: note, data_type: int, constraints: [{type: not_null}]}]}]",
	})
	p.Exec(t, "create table $SCHEMA.facts as select 1 as id, 1 as note")
	for rows, words := range map[string]string{"(1, 2)": "the table already has (1)", "(2, 2), (2, 3)": "primary_key constraint", "(2, null::int)": "not_null constraint"} {
		p.Fail(words, "run", "--vars", "rows: '"+rows+"'")
	}
	p.Run("run", "--vars", "rows: '(2, 2)'")
	p.WantRows(t, "select * from $SCHEMA.facts", "1|1", "2|2")
}
