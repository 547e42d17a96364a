package conformance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

func projectCases() []testCase {
	return []testCase{
		newCase("project/debug", debugConnects),
		newCase("project/build", projectBuilds),
		newCase("project/views", viewsBuild, views),
		newCase("project/failing-model", failingModelKeepsTable),
		newCase("project/seed", seedKeepsCells),
		newCase("project/hooks", failingHookUndoesTable, transactions),
		newCase("project/append", modelIncrements("append", "", "1|one", "null|old", "null|new", "2|two"), incremental),
		newCase("project/delete-insert", modelIncrements("delete+insert", "id", "1|one", "null|new", "2|two"), incremental),
		newCase("project/merge", modelIncrements("merge", "id", "1|one", "null|new", "2|two"), incremental),
		newCase("project/merge-repeated-key", repeatedKeyFailsMerge, incremental),
		newCase("project/schema-change", columnsFollowModel, incremental, alterColumns),
		newCase("project/microbatch", microbatchLoadsEachRowOnce, incremental),
		newCase("project/overlap", overlappingRunsTakeTurns, incremental, locks),
		newCase("project/snapshot", snapshotRuns, snapshots),
		newCase("project/materialized-view", materializedViewBuilds, materializedViews),
		newCase("project/contract", contractHolds, contracts, describeQuery),
		newCase("project/unit-test", unitTestsJudge),
		newCase("project/docs", docsPersist, comments, catalog),
		newCase("project/grants", grantsFollowConfig, grants),
		newCase("project/cross-database-macros", crossDatabaseMacrosAgree),
	}
}

const asTable = "materialized='table'"

func debugConnects(t *trial) {
	if output := t.newProject().run("debug --connection"); !strings.Contains(output, t.schema) {
		t.failf("tenon debug did not show the schema:\n%s", output)
	}
}

func projectBuilds(t *trial) {
	p := t.newProject(
		"seeds/raw.csv", "id,label\n1,one\n2,two\n2,\n",
		"models/known.sql", model("materialized='ephemeral'", "select id, label from {{ ref('raw') }} where label is not null"),
		"models/orders.sql", model(asTable, "select id, label from {{ ref('known') }}"),
		"models/schema.yml", `
seeds:
  - name: raw
    columns: [{name: id, data_tests: [{unique: {config: {severity: warn}}}]}]
models:
  - name: orders
    columns: [{name: id, data_tests: [unique, not_null]}]
`)
	for range 2 {
		p.run("build")
		p.wantStatuses("raw=success", "unique_raw_id=warn", "orders=success", "unique_orders_id=pass", "not_null_orders_id=pass")
		p.wantModel("build", "orders", "1|one", "2|two")
		p.main.wantRelations("tenon build", "table raw", "table orders")
	}
}

func viewsBuild(t *trial) {
	p := t.newProject(
		"models/orders.sql", model(asTable, t.labels("1|old")),
		"models/report.sql", "select label from {{ ref('orders') }}")
	p.run("run")
	p.Write("models/orders.sql", model("materialized='view'", t.labels("1|new")))
	p.run("run --select orders")
	p.main.wantRelations("tenon run of the parent alone", "view orders", "view report")
	p.wantModel("run of the parent alone", "report", "new")
}

func failingModelKeepsTable(t *trial) {
	p := t.newProject(
		"models/orders.sql", model(asTable, t.labels("1|old")),
		"models/report.sql", model(asTable, "select label from {{ ref('orders') }}"))
	p.run("run")
	p.Write("models/orders.sql", model(asTable, "select no_such_column from {{ this }}"))
	if output := p.fail("run"); !strings.Contains(strings.ToLower(output), "no_such_column") {
		t.failf("tenon run did not show the warehouse's error:\n%s", output)
	}
	p.wantStatuses("orders=error", "report=skipped")
	p.wantModel("run that failed", "orders", "1|old")
}

func seedKeepsCells(t *trial) {
	const header = "code,big,price,born,note\n"
	quoted := `"` + strings.ReplaceAll(awkwardText, `"`, `""`) + `"`
	p := t.newProject("seeds/raw.csv", header+"007,12345678901234567,19.99,2024-02-29,"+quoted+"\n010,,,,\n")
	want := []string{"007|12345678901234567|19.99|2024-02-29|" + awkwardText, "010|null|null|null|null"}
	for range 2 {
		p.run("seed")
		p.wantModel("seed", "raw", want...)
	}
	p.Write("seeds/raw.csv", header+"011,many,,,\n",
		"seeds/schema.yml", "seeds: [{name: raw, config: {column_types: {big: "+t.typeOf("bigint")+"}}}]")
	p.fail("seed")
	p.wantModel("seed that failed", "raw", want...)
}

func failingHookUndoesTable(t *trial) {
	p := t.newProject("models/orders.sql", model(asTable+`, post_hook="update {{ this }} set id = id + 1"`, t.labels("1|old")))
	p.run("run")
	p.wantModel("run with a post-hook", "orders", "2|old")
	p.Write("models/orders.sql", model(asTable+`, post_hook="select no_such_column from {{ this }}"`, t.labels("1|new")))
	p.fail("run")
	p.wantModel("run with a failing post-hook", "orders", "2|old")
}

func incrementally(strategy, key string) string {
	settings := "materialized='incremental', incremental_strategy='" + strategy + "'"
	if key != "" {
		settings += ", unique_key='" + key + "'"
	}
	return settings
}

// firstThen is a query that gives one thing on a first build and another afterwards.
func firstThen(first, then string) string {
	return "{% if is_incremental() %}\n" + then + "\n{% else %}\n" + first + "\n{% endif %}"
}

func modelIncrements(strategy, key string, want ...string) func(*trial) {
	return func(t *trial) {
		t.needStrategy(strategy)
		p := t.newProject("models/orders.sql",
			model(incrementally(strategy, key), firstThen(t.labels("1|one", "null|old"), t.labels("null|new", "2|two"))))
		p.run("run")
		p.run("run")
		p.wantModel("run, twice", "orders", want...)
		p.run("run --full-refresh")
		p.wantModel("run --full-refresh", "orders", "1|one", "null|old")
		p.main.wantRelations("tenon run --full-refresh", "table orders")
	}
}

func repeatedKeyFailsMerge(t *trial) {
	t.needStrategy("merge")
	p := t.newProject("models/orders.sql", model(incrementally("merge", "id"), firstThen(t.labels("1|one"), t.labels("1|a", "1|b"))))
	p.run("run")
	p.fail("run")
	p.wantModel("run that repeated a key", "orders", "1|one")
}

func columnsFollowModel(t *trial) {
	p := t.newProject("models/orders.sql", model("materialized='incremental', on_schema_change='sync_all_columns'",
		firstThen(t.labels("1|one"), t.values("id bigint, born date", "12345678901|2024-02-29"))))
	p.run("run")
	p.run("run")
	p.wantSet("the rows after tenon run changed the columns",
		p.main.query("select id, born from "+t.name(t.table("orders"))), "1|null", "12345678901|2024-02-29")
	if left := p.main.columnsOf(t.table("orders")); slices.Contains(left, t.stored("label")) {
		t.failf("tenon run left a column that the model no longer has: %q", left)
	}
}

func microbatchLoadsEachRowOnce(t *trial) {
	t.needStrategy("microbatch")
	source := func(label string) string {
		return model(asTable+", event_time='seen'", t.values(eventHeader, "2024-01-01 00:00:00|"+label, "2024-01-02 23:59:59|"+label))
	}
	p := t.newProject("models/raw.sql", source("old"), "models/events.sql",
		model(incrementally("microbatch", "")+", event_time='seen', begin='2024-01-01', batch_size='day'", "select * from {{ ref('raw') }}"))
	p.run("run --event-time-start 2024-01-01 --event-time-end 2024-01-04")
	p.Write("models/raw.sql", source("new"))
	p.run("run --event-time-start 2024-01-02 --event-time-end 2024-01-03")
	p.wantModel("run of the second day again", "events", "2024-01-01 00:00:00|old", "2024-01-02 23:59:59|new")
}

// Each run adds the next number, so two that read the same rows would add the same one.
func overlappingRunsTakeTurns(t *trial) {
	t.needStrategy("append")
	p := t.newProject("models/counter.sql",
		model(incrementally("append", ""), firstThen(t.values("n integer", "1"), "select max(n) + 1 as n from {{ this }}")))
	p.close()
	var runs []func()
	for i := range 3 {
		runs = append(runs, func() { p.exit(0, fmt.Sprintf("run --target-path target%[1]d --log-path logs%[1]d", i)) })
	}
	t.together(runs...)
	p.open()
	p.wantModel("run, three times at once", "counter", "1", "2", "3")
}

func snapshotRuns(t *trial) {
	p := t.newProject(
		"models/orders.sql", model(asTable, t.labels("null|kept", "2|old", "3|gone")),
		"snapshots/history.yml", `
snapshots:
  - name: history
    relation: ref('orders')
    config: {strategy: check, unique_key: id, check_cols: [label], hard_deletes: invalidate}
`)
	p.run("build")
	p.Write("models/orders.sql", model(asTable, t.labels("null|kept", "2|new", "4|added")))
	for range 2 {
		p.run("build")
		got := p.main.query("select id, label, case when dbt_valid_to is null then 'open' else 'closed' end from " + t.name(t.table("history")))
		p.wantSet("the versions after tenon build", got, "null|kept|open", "2|old|closed", "2|new|open", "3|gone|closed", "4|added|open")
	}
}

func materializedViewBuilds(t *trial) {
	p := t.newProject("models/report.sql", model("materialized='materialized_view'", "select label from {{ ref('orders') }}"))
	for _, label := range []string{"old", "new"} {
		p.Write("models/orders.sql", model(asTable, t.labels("1|"+label)))
		p.run("run")
		p.wantModel("run", "report", label)
	}
}

func contractHolds(t *trial) {
	p := t.newProject("models/orders.sql", model(asTable, t.labels("1|one")), "models/schema.yml", fmt.Sprintf(`
models:
  - name: orders
    config: {contract: {enforced: true}}
    columns:
      - {name: id, data_type: %q, constraints: [{type: not_null}]}
      - {name: label, data_type: %q}
`, t.typeOf("integer"), t.typeOf("text")))
	p.run("run")
	p.Write("models/orders.sql", model(asTable, t.values("id date, label text", "2024-01-01|two")))
	p.fail("run")
	p.wantModel("run that broke the contract", "orders", "1|one")
}

func unitTestsJudge(t *trial) {
	p := t.newProject(
		"models/orders.sql", model(asTable, t.labels("1|one")),
		"models/report.sql", model(asTable, "select id * 2 as twice, label from {{ ref('orders') }}"),
		"models/schema.yml", `
unit_tests:
  - name: right
    model: report
    given: [{input: ref('orders'), rows: [{id: 21, label: "it's"}, {id: 1}]}]
    expect: {rows: [{twice: 42, label: "it's"}, {twice: 2, label: null}]}
  - name: wrong
    model: report
    given: [{input: ref('orders'), rows: [{id: 21}]}]
    expect: {rows: [{twice: 41}]}
`)
	p.run("run")
	p.fail("test")
	p.wantStatuses("right=pass", "wrong=fail")
}

func docsPersist(t *trial) {
	const text = `it's "100%" \ $$ ?`
	quoted, err := json.Marshal(text)
	p := t.newProject(
		"models/orders.sql", model(asTable+", persist_docs={'relation': true, 'columns': true}", t.labels("1|one")),
		"models/schema.yml", fmt.Sprintf("models: [{name: orders, description: %[1]s, columns: [{name: label, description: %[1]s}]}]", quoted))
	if err != nil {
		t.failf("%v", err)
	}
	p.run("run")
	p.run("docs generate")
	type commented struct{ Comment string }
	var artifact struct {
		Nodes map[string]struct {
			Metadata commented
			Columns  map[string]commented
		}
	}
	p.ReadArtifact("catalog.json", &artifact)
	orders := artifact.Nodes["model.kit.orders"]
	p.wantList("the comments in catalog.json", []string{orders.Metadata.Comment, orders.Columns[t.stored("label")].Comment}, text, text)
}

func grantsFollowConfig(t *trial) {
	p := t.newProject("models/orders.sql", model(asTable+", grants={'select': ['"+t.needGrantee()+"']}", t.labels("1|one")))
	p.run("run")
	p.wantGrants("tenon run", t.table("orders"), "select to "+t.needGrantee())
	p.Write("models/orders.sql", model(asTable+", grants={'select': []}", t.labels("1|one")))
	p.run("run")
	p.wantGrants("tenon run with no grantee", t.table("orders"))
}

// Each is a call over the columns a, b, label and code, and the value that dbt gives it.
func crossDatabaseCalls() [][2]string {
	asDate := func(call string) string { return "dbt.cast(dbt." + call + ", 'date')" }
	return [][2]string{
		{asDate("dateadd('day', 2, 'a')"), "2024-01-02"},
		{asDate("dateadd('month', 2, 'a')"), "2024-02-29"},
		{asDate("date_trunc('month', 'b')"), "2024-03-01"},
		{asDate("last_day('b', 'month')"), "2024-03-31"},
		{asDate("last_day('a', 'quarter')"), "2023-12-31"},
		{asDate("date(2024, 2, 29)"), "2024-02-29"},
		{"dbt.datediff('a', 'b', 'day')", "62"},
		{"dbt.datediff('a', 'b', 'week')", "8"},
		{"dbt.datediff('b', 'a', 'week')", "-8"},
		{"dbt.datediff('a', 'b', 'month')", "3"},
		{"dbt.datediff('a', 'b', 'year')", "1"},
		{`dbt.split_part('label', "'-'", 2)`, "two"},
		{`dbt.concat(['code', "'!'"])`, "12!"},
		{`dbt.replace('label', "'-'", "'+'")`, "one+two"},
		{`dbt.position("'two'", 'label')`, "5"},
		{"dbt.right('label', 3)", "two"},
		{"dbt.length('label')", "7"},
		{"dbt.safe_cast('code', dbt.type_int())", "12"},
		{"'lower(' ~ dbt.hash('code') ~ ')'", "c20ad4d76fe97759aa27a0c99bff6710"},
		{`dbt.string_literal(dbt.escape_single_quotes("it's"))`, "it's"},
	}
}

func crossDatabaseMacrosAgree(t *trial) {
	var expressions []string
	for i, call := range crossDatabaseCalls() {
		expressions = append(expressions, fmt.Sprintf("cast({{ %s }} as %s) as c%d", call[0], t.typeOf("text"), i))
	}
	p := t.newProject(
		"models/inputs.sql", model(asTable, t.values("a timestamp, b timestamp, label text, code text", "2023-12-31 23:00:00|2024-03-02 01:00:00|one-two|12")),
		"models/calls.sql", model(asTable, "select "+strings.Join(expressions, ",\n")+" from {{ ref('inputs') }}"),
		"models/totals.sql", model(asTable, `select {{ dbt.listagg('label', "','", 'order by id desc') }} as labels, {{ dbt.any_value('1') }} as one`+
			" from ("+t.labels("1|a", "2|b")+") source"))
	p.run("run")
	got := strings.Split(p.main.query("select * from " + t.name(t.table("calls")))[0], "|")
	for i, call := range crossDatabaseCalls() {
		p.wantList(call[0], got[i:i+1], call[1])
	}
	p.wantModel("run of listagg and any_value", "totals", "b,a|1")
}
