package kit

import (
	"encoding/json"
	"fmt"
	"slices"

	"tenon/sdk/catalog"
	"tenon/sdk/conformance/runner"
)

func dataOperationCases() []testCase {
	cases := []testCase{
		{"strategies", strategiesFold},
		{"schema-change", columnsFollowModel},
		{"microbatch", batchesReplaceTheirDay},
		{"snapshot-deletes", snapshotRecordsDeletes},
		{"persist-docs", commentsPersist},
		{"partitions", partitionsFollowConfig},
	}
	for i, c := range cases {
		cases[i] = testCase{"data-operations/" + c.name, func(t *trial) {
			operations := []catalog.Operation{
				catalog.OpRead, catalog.OpOverwrite, catalog.OpAppend, catalog.OpMerge, catalog.OpReplace, catalog.OpTruncate, catalog.OpComment,
			}
			if !slices.ContainsFunc(operations, t.locate(t.table("orders"), catalog.ToOverwrite).Overrides) {
				runner.Skip("the catalog leaves all of these to the adapter")
			}
			c.run(t)
		}}
	}
	return cases
}

func strategiesFold(t *trial) {
	first, later := values("1|old", "2|old", "null|old"), values("2|new", "3|new")
	models := map[string]struct {
		settings string
		want     []string
	}{
		"appended": {"incremental_strategy='append'", []string{"1|old", "2|old", "null|old", "2|new", "3|new"}},
		"merged":   {"unique_key=['id']", []string{"1|old", "null|old", "2|new", "3|new"}},
		"replaced": {"incremental_strategy='delete+insert', unique_key='id'", []string{"1|old", "null|old", "2|new", "3|new"}},
		"excluded": {"unique_key='id', merge_exclude_columns=['label']", []string{"1|old", "2|old", "null|old", "3|new"}},
	}
	p := t.newProject()
	for name, model := range models {
		p.Write("models/"+name+".sql", twoRuns(model.settings, first, later))
	}
	p.run("run")
	p.run("run")
	for name, model := range models {
		p.wantModel("an increment", name, model.want...)
	}
}

func columnsFollowModel(t *trial) {
	first, later := values("1|old", "2|old"), "select cast(2 as bigint) as id, 'new' as note"
	p := t.newProject(
		"models/grown.sql", twoRuns("unique_key='id', on_schema_change='append_new_columns'", first, "select *, 'x' as label from ("+later+") t"),
		"models/synced.sql", twoRuns("unique_key='id', on_schema_change='sync_all_columns'", first, later))
	p.run("run")
	p.run("run")
	p.wantQuery("an increment with a new column", "id,label,note", ref("grown"), "1|old|null", "2|x|new")
	p.wantQuery("an increment with other columns", "id,note", ref("synced"), "1|null", "2|new")
	if _, stays := p.documented("synced").Columns["label"]; stays {
		runner.Failf("sync_all_columns left the column that the model dropped")
	}
}

func batchesReplaceTheirDay(t *trial) {
	events := func(rows ...string) string {
		return runner.Model("materialized='table', event_time='happened'",
			"select *, timestamp '2023-12-31 12:00:00' + to_days(cast(id as integer)) as happened from ("+values(rows...)+") t")
	}
	p := t.newProject("models/events.sql", events("1|old", "2|old"), "models/orders.sql", runner.Model(
		"materialized='incremental', incremental_strategy='microbatch', event_time='happened', batch_size='day', begin='2024-01-01'",
		"select * from "+ref("events")))
	p.run("run --event-time-start 2024-01-01 --event-time-end 2024-01-03")
	p.Write("models/events.sql", events("1|new", "2|new"))
	p.run("run --event-time-start 2024-01-02 --event-time-end 2024-01-03")
	p.wantModel("one day was run again", "orders", "1|old", "2|new")
}

func snapshotRecordsDeletes(t *trial) {
	orders := func(day string, rows ...string) string {
		return tableModel("select *, timestamp '" + day + " 00:00:00' as changed from (" + values(rows...) + ") t")
	}
	p := t.newProject("models/orders.sql", orders("2024-01-01", "1|old", "2|gone"),
		"snapshots/history.sql", snapshot("strategy='timestamp', updated_at='changed', hard_deletes='new_record'"))
	p.run("build")
	p.Write("models/orders.sql", orders("2024-01-02", "1|new"))
	p.run("build")
	p.run("snapshot")
	p.wantQuery("three snapshots", "id,label,dbt_valid_to is null,dbt_is_deleted", ref("history"),
		"1|old|false|false", "1|new|true|false", "2|gone|false|false", "2|gone|true|true")
}

func commentsPersist(t *trial) {
	quoted, err := json.Marshal(awkwardText)
	must("quoting", err)
	p := t.newProject(
		"models/orders.sql", runner.Model("materialized='table', persist_docs={'relation': true, 'columns': true}", values("1|one")),
		"models/schema.yml", fmt.Sprintf("models: [{name: orders, description: %[1]s, columns: [{name: label, description: %[1]s}]}]", quoted))
	p.run("run")
	p.run("run")
	orders := p.documented("orders")
	runner.WantList("the comments in catalog.json", []string{orders.Metadata.Comment, orders.Columns["id"].Comment, orders.Columns["label"].Comment},
		awkwardText, "", awkwardText)
}

func partitionsFollowConfig(t *trial) {
	partitioned := func(column string) string {
		return twoRuns("unique_key='id', partition_by='"+column+"'", values("1|a", "2|b"), values("2|c"))
	}
	p := t.newProject("models/orders.sql", partitioned("label"))
	p.run("run")
	p.run("run")
	p.wantQuery("a row moved to another partition", "id,label", ref("orders")+" where label > 'a'", "2|c")
	p.Write("models/orders.sql", partitioned("id"))
	wantMention("run", p.fail("run"), "--full-refresh")
	p.run("run --full-refresh")
	if p.movesRows() {
		runner.WantList("Inspect: the partitioning after a full refresh", p.inspect(p.table("orders")).GetPartitionBy(), "id")
	}
}
