package hana

import (
	"crypto/md5"
	"fmt"
	"strings"
	"testing"

	"tenon/e2e/harness"
)

func TestConfigIsRefusedBeforeAnythingIsBuilt(t *testing.T) {
	t.Parallel()
	const table, incremental = "materialized='table', ", "materialized='incremental', "
	by := func(entry string) string {
		return incremental + "query_partitions=[{'default_partition_required': true, " + entry + "}]"
	}
	cases := [][2]string{
		{table + "table_type='wide'", `"table_type" must be one of`},
		{table + "table_type='row', indexes=[{'columns': ['id'], 'type': 'inverted value'}]", "indexes has the type INVERTED VALUE, which needs a column table"},
		{table + "indexes=[{'columns': ['id'], 'type': 'INVERTED HASH', 'unique': true}]", "indexes with the type INVERTED HASH must be unique and have two"},
		{table + "indexes=[{'columns': ['id', 'label'], 'type': 'INVERTED INDIVIDUAL'}]", "indexes with the type INVERTED INDIVIDUAL must be unique"},
		{table + "indexes=[{'columns': ['id'] * 17}]", "indexes has 17 columns"},
		{table + "indexes=[{'columns': ['id'], 'type': 'gin'}]", `"indexes[0].type" must be one of`},
		{table + "indexes=[{'columns': ['lable']}]", `indexes names the column "lable"`},
		{table + "unique_key='code', unique_as_primary=true", `unique_key names the column "code"`},
		{table + "unique_key='id', unique_as_primary='perhaps'", `"unique_as_primary" must be true or false`},
		{table + "table_type='row', nse_page_loadable={'type': 'table'}", "nse_page_loadable needs a column table"},
		{table + "nse_page_loadable={'type': 'column'}", "nse_page_loadable of type column needs `names`"},
		{table + "nse_page_loadable={'type': 'column', 'names': 'size'}", `nse_page_loadable names the column "size"`},
		{table + "nse_page_loadable=true", `"nse_page_loadable" must be a mapping`},
		{table + "temporary=true", "temporary is not supported"},
		{table + partitioned, "query_partitions is for incremental models"},
		{incremental + partitioned + " * 3", "query_partitions has 3 entries"},
		{incremental + "query_partitions=[{'column': 'id', 'type': 'list', 'partitions': [1]}]", `"query_partitions[0].default_partition_required" is missing`},
		{by("'column': 'id', 'type': 'hash', 'partitions': [1]"), `"query_partitions[0].type" must be one of`},
		{by("'column': 'id', 'type': 'list', 'partitions': []"), "at least one value"},
		{by("'column': 'id', 'type': 'range', 'partitions': [1, none]"), "null as a bound"},
		{by("'column': 'id', 'type': 'list', 'partitions': ['one']"), `query_partitions cannot divide the column "id": "one"`},
		{by("'column': 'size', 'type': 'list', 'partitions': [1]"), `query_partitions names the column "size"`},
		{by("'column': 'id', 'type': 'list', 'partitions': [1], 'name': 'newer'"), "nowhere in the model's SQL"},
	}
	files := harness.Files{}
	for i, c := range cases {
		files[fmt.Sprintf("models/m%d.sql", i)] = model(c[0], newRows)
	}
	p := ownTarget(t).NewProject(t, files)
	p.Fail("Done", "run")
	results := p.Results()
	for i, c := range cases {
		wantText(t, results[fmt.Sprint("m", i)].Message, c[1])
	}
	wantRelations(t, p.Target)
	if p.Server != nil && strings.Contains(strings.Join(p.Server.Statements(), "\n"), `table "`+p.Schema+`"."m`) {
		t.Error("a model's table was created")
	}
}

// The tables are as SAP's adapter leaves them, after a crash too.
func TestContinuesTheTablesOfSAPsAdapter(t *testing.T) {
	t.Parallel()
	p := newTarget(t).NewProject(t, harness.Files{
		"models/orders.sql": model("materialized='incremental', incremental_strategy='append', unique_key='id', unique_as_primary=true, "+
			"nse_page_loadable={'type': 'column', 'names': 'label'}", newRows),
		"snapshots/history.sql": "{% snapshot history %}" + model("strategy='timestamp', unique_key='id', updated_at='changed'",
			"select 1 as id, cast('2024-02-01' as date) as changed from dummy") + "{% endsnapshot %}",
	})
	p.Exec(t, `create table "$SCHEMA"."orders__dbt_backup" as (`+oldRows+")", `create table "$SCHEMA"."orders__dbt_stage" (junk integer)`,
		`create table "$SCHEMA".orders as (select 0 as id from dummy)`,
		`create table "$SCHEMA"."history" (id integer, changed date, dbt_scd_id nvarchar(32), dbt_updated_at date, dbt_valid_from date, dbt_valid_to date)`,
		`insert into "$SCHEMA"."history" values (1, '2024-01-01', 'FIRST', '2024-01-01', '2024-01-01', null)`)
	wantText(t, p.Run("build"), "takes its name again")
	p.Run("build")
	p.WantRows(t, "select * from "+orders, "1|newer", "2|old", "3|newer")
	p.WantRows(t, `select * from "$SCHEMA".orders`, "0")
	p.WantRows(t, `select dbt_scd_id, dbt_valid_to from "$SCHEMA"."history"`, "FIRST|2024-02-01", fmt.Sprintf("%X|NULL", md5.Sum([]byte("1|2024-02-01"))))
	p.WantRows(t, "select column_name, length, load_unit from sys.table_columns where schema_name = '$SCHEMA' and column_name = 'LABEL'", "LABEL|5|PAGE")
	wantRelations(t, p.Target, "orders", "ORDERS", "history")

	p.Write(harness.Files{"models/orders.sql": model("materialized='incremental', unique_key=['id', 'label'], unique_as_primary=true", newRows)})
	p.Fail("the table has one on ID", "run")
	p.Write(harness.Files{"models/orders.sql": model("materialized='table', unique_key='label', unique_as_primary=true", newRows)})
	p.Fail("unique constraint violated", "run")
	p.WantRows(t, "select * from "+orders, "1|newer", "2|old", "3|newer")
}

func TestViewsKeepTheirGrants(t *testing.T) {
	t.Parallel()
	first, second, third := grantee(t, 1), grantee(t, 2), grantee(t, 3)
	p := newTarget(t).NewProject(t, harness.Files{"models/orders.sql": model(`pre_hook='insert into "$SCHEMA".calls values (1)'`, oldRows)})
	p.Exec(t, `create table "$SCHEMA".calls (n integer)`)
	p.Run("run")
	p.WantRows(t, `select n from "$SCHEMA".calls`, "1")
	p.Exec(t, "grant select on "+orders+" to "+first)
	const held = "select grantee from sys.granted_privileges where schema_name = '$SCHEMA' and object_name = 'orders' and grantee <> current_user"
	for _, step := range []struct{ model, want string }{
		{newRows, first},
		{model(fmt.Sprintf("grants={'select': [%q, %q]}", strings.ToLower(second), third), newRows), second + " " + third},
	} {
		p.Write(harness.Files{"models/orders.sql": step.model})
		p.Run("run")
		p.WantRows(t, held, strings.Fields(step.want)...)
	}
	p.Write(harness.Files{"models/orders.sql": "select nothing from dummy"})
	p.Fail("NOTHING", "run")
	p.WantRows(t, "select * from "+orders, "1|newer", "3|newer")
}

func TestSeedKeepsEveryRow(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("🙂", 2501)
	p := newTarget(t).NewProject(t, harness.Files{
		"seeds/raw.csv": "begin_id,note,essay,opens,price\n1,BEGIN,\"" + long + "\",09:30:00,1.50\n5000000000,,,,\n3,it's,short,18:00,-2\n",
		"seeds/raw.yml": `seeds: [{name: raw, config: {table_type: row, column_types: {opens: time, price: "decimal(30,2)"}}}]`,
	})
	for range 2 {
		p.Run("seed")
		p.WantRows(t, `select begin_id, note, to_nvarchar(opens), to_nvarchar(price) from "$SCHEMA"."raw"`, "1|BEGIN|09:30:00|1.50", "5000000000|NULL|NULL|NULL", "3|it's|18:00:00|-2.00")
	}
	p.WantRows(t, "select data_type_name from sys.table_columns where schema_name = '$SCHEMA' and table_name = 'raw'", "BIGINT", "NVARCHAR", "NCLOB", "TIME", "DECIMAL")
	wantText(t, p.Run("show", "--output", "json", "--inline", "select essay from {{ ref('raw') }} where begin_id = 1"), strings.Repeat(`\ud83d\ude42`, 2501))
}

func TestLargeSeedTakesFewRoundTrips(t *testing.T) {
	needStandin(t)
	t.Parallel()
	target := newTarget(t)
	link, err := harness.NewLink(target.Server.Port, 0)
	must(t, err)
	defer link.Close()
	target.Profile["port"] = link.Port
	var csv strings.Builder
	for id := range 200_000 {
		fmt.Fprintf(&csv, "%d,meter %d\n", id, id%97)
	}
	target.NewProject(t, harness.Files{"seeds/raw.csv": "id,label\n" + csv.String()}).Run("seed")
	target.WantRows(t, `select count(*), count(distinct id), count(distinct label) from "$SCHEMA"."raw"`, "200000|200000|97")
	if trips := link.RoundTrips(); trips >= 100 {
		t.Errorf("the seed took %d round trips", trips)
	}
}

func TestIncrementalColumns(t *testing.T) {
	t.Parallel()
	query := `select id{% if is_incremental() %}, price{% endif %} from "$SCHEMA".{{ 'later' if is_incremental() else 'early' }}`
	p := newTarget(t).NewProject(t, harness.Files{"models/orders.sql": model("materialized='incremental', on_schema_change='append_new_columns'", query)})
	p.Exec(t, `create table "$SCHEMA".early (id integer not null)`, `insert into "$SCHEMA".early values (1)`,
		`create table "$SCHEMA".later (id integer, price decimal(9,3))`, `insert into "$SCHEMA".later values (null, 1.125)`)
	p.Run("run")
	p.Run("run")
	p.WantRows(t, "select id, to_nvarchar(price) from "+orders, "1|NULL", "NULL|1.125")
}

func TestScriptRunsBetweenItsHooks(t *testing.T) {
	needStandin(t)
	t.Parallel()
	const body = "DO BEGIN\n  x = select * from (with a as (select 1) select * from a); -- it's :here\n  COMMIT;\nEND;"
	p := ownTarget(t).NewProject(t, harness.Files{
		"dbt_project.yml":   "name: shop\nprofile: standin\nquery-comment: null\n",
		"models/script.sql": "{{ config(materialized='sqlscript', pre_hook=\"select 'before' from dummy\", post_hook=\"do begin a; b; end\") }}" + body,
	})
	p.Run("run")
	wantText(t, strings.Join(p.Server.Statements(), "\n;;\n"), "select 'before' from dummy\n;;\n"+body+"\n;;\ndo begin a; b; end\n;;\ncommit")
	wantRelations(t, p.Target)
	// A description has nothing to go on, which must not undo the script.
	p.Write(harness.Files{"models/schema.yml": "models: [{name: script, description: Tidies up., config: {persist_docs: {relation: true}}}]"})
	p.Run("run")
	p.Exec(t, `create view "$SCHEMA"."script" as (`+oldRows+")")
	p.Run("run")
	p.WantRows(t, "select comments from sys.views where schema_name = '$SCHEMA'", "Tidies up.")
	p.Write(harness.Files{
		"models/inner.sql":  model("materialized='ephemeral'", oldRows),
		"models/script.sql": model("materialized='sqlscript'", "do begin select * from {{ ref('inner') }}; end"),
	})
	p.Fail("cannot ref an ephemeral model", "run")
}

// There is no RENAME VIEW, which a project's own SQL for views would need.
func TestOverriddenViewIsPublished(t *testing.T) {
	t.Parallel()
	p := newTarget(t).NewProject(t, harness.Files{
		"models/orders.sql": oldRows,
		"macros/own.sql": `
{% macro create_view_as(relation, sql) %}create view {{ relation }} as (select id + 10 as id from ({{ sql }}) own){% endmacro %}
{% macro move() %}
  {% set view = adapter.get_relation(target.database, target.schema, 'orders') %}
  {% do adapter.rename_relation(view, view.incorporate(path={'identifier': 'sales'})) %}
  {% do run_query('commit') %}
{% endmacro %}`,
	})
	p.Run("run")
	p.Write(harness.Files{"models/orders.sql": newRows})
	p.Run("run")
	p.Run("run-operation", "move")
	p.WantRows(t, `select * from "$SCHEMA"."sales"`, "11", "13")
	wantRelations(t, p.Target, "sales")
}

// These are the commands whose SQL dbt writes in forms that HANA lacks.
func TestCommandsWriteHANAsSQL(t *testing.T) {
	t.Parallel()
	p := newTarget(t).NewProject(t, harness.Files{
		"models/base.sql":   model("materialized='table', event_time='seen'", "select 1 as id, current_utctimestamp as seen from dummy"),
		"models/orders.sql": model("materialized='table', persist_docs={'relation': true}", "select id from {{ ref('base') }}"),
		"models/spine.sql":  `select * from ({{ dbt.generate_series(3) }}) numbers`,
		"models/schema.yml": `
sources:
  - name: own
    schema: $SCHEMA
    tables:
      - {name: base, config: {loaded_at_field: seen, freshness: {error_after: {count: 1, period: hour}}}}
      - {name: orders, config: {loaded_at_query: "select max(seen) from \"$SCHEMA\".\"base\"", freshness: {error_after: {count: 1, period: hour}}}}
  - name: far
    config: {meta: {virtual_table: true, remote_database: NULL, remote_schema: x}}
    tables: [{name: t}]
models:
  - name: orders
    description: ` + strings.Repeat("long ", 1001) + `
    columns: [{name: id, data_tests: [{accepted_values: {arguments: {values: [2], quote: false}, config: {store_failures: true, schema: null, severity: warn, limit: 5}}}]}]
`})
	wantText(t, p.Run("build"), "is cut to 5000 characters", "Got 1 result")
	p.WantRows(t, `select * from "$SCHEMA"."spine"`, "1", "2", "3")
	p.Run("source", "freshness")
	p.Run("run", "--select", "orders", "--sample", "1 day")
	p.WantRows(t, "select * from "+orders, "1")
	p.Run("run", "--select", "orders", "--empty")
	p.WantRows(t, "select * from "+orders)
	p.Fail("its meta has no remote_database", "run-operation", "create_sources")
}

func TestMacros(t *testing.T) {
	t.Parallel()
	// a is a Saturday, and b the Sunday after it.
	calls := [][2]string{
		{"datediff('a', 'b', 'day')", "1"}, {"datediff('a', 'b', 'week')", "1"}, {"datediff('a', 'b', 'quarter')", "1"}, {"datediff('b', 'a', 'hour')", "-1"},
		{"datediff('a', 'b', 'minute')", "1"}, {"datediff('a', 'b', 'second')", "1"}, {"datediff('a', 'b', 'millisecond')", "350"}, {"datediff('a', 'b', 'microsecond')", "350000"},
		{"dateadd('quarter', '0 - 1', 'b')", "2023-07-01 00:00:00.25"}, {"dateadd('week', 1, 'b')", "2023-10-08 00:00:00.25"}, {"dateadd('year', 1, \"'2020-02-29'\")", "2021-02-28"},
		{"dateadd('hour', 2, 'b')", "2023-10-01 02:00:00.25"}, {"dateadd('millisecond', 100, 'a')", "2023-10-01"},
		{"date_trunc('week', 'b')", "2023-09-25"}, {"date_trunc('quarter', 'a')", "2023-07-01"}, {"date_trunc('hour', 'a')", "2023-09-30 23:00:00"}, {"last_day('a', 'year')", "2023-12-31"},
		{`split_part('label', "'--'", 1)`, "one"}, {`split_part('label', "'--'", 3)`, "three"}, {`split_part('label', "'--'", 4)`, ""}, {`split_part('label', "'--'", 9)`, ""},
		{`split_part('label', "'--'", -1)`, "three"}, {`split_part('label', "'--'", -3)`, "one"}, {`split_part('label', "'--'", -4)`, ""},
		{"cast_bool_to_text('flag')", "false"}, {"cast_bool_to_text('a < b')", "true"}, {"bool_or('flag')", "false"}, {"bool_or('a < b')", "true"},
	}
	var selected, want []string
	for i, call := range calls {
		selected, want = append(selected, fmt.Sprintf("{{ dbt.%s }} as c%d", call[0], i)), append(want, call[1])
	}
	p := newTarget(t).NewProject(t, harness.Files{"models/orders.sql": "select " + strings.Join(selected, ",\n") + ` from (
		select cast('2023-09-30 23:59:59.9' as timestamp) as a, cast('2023-10-01 00:00:00.25' as timestamp) as b, 'one--two--three' as label, false as flag from dummy
		) inputs group by a, b, label, flag`})
	p.Run("run")
	p.WantRows(t, "select * from "+orders, strings.Join(want, "|"))
}
