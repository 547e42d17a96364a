package velodb

import (
	"testing"
	"time"

	"tenon/e2e/harness"
	doris "tenon/e2e/standin/velodb"
)

func TestFailureAtEachStatement(t *testing.T) {
	const (
		plain       = "(id int, label varchar(65533))"
		partitioned = plain + ` partition by list (id) (partition p1 values in ("1"), partition p2 values in ("2"))`
		rows        = "(1, 'old'), (2, 'old')"
	)
	table := func(definition, rows string) func(*warehouse) {
		return func(w *warehouse) { w.table("orders", definition, rows) }
	}
	view := func(w *warehouse) { w.Exec(w.t, "create view $SCHEMA.orders as "+labels("1|old", "2|old")) }
	both, second := labels("1|new", "2|new"), labels("2|new")
	for name, c := range map[string]struct {
		old           func(*warehouse)
		command       string
		path, text    string
		whole, repair bool
	}{
		"table":         {old: table(plain, rows), text: model(asTable, both), whole: true},
		"keyed table":   {old: table(plain, rows), text: model(upsert, both), command: "--full-refresh", whole: true},
		"view":          {old: view, text: model("", both), whole: true},
		"view to table": {old: view, text: model(asTable, both), whole: true, repair: true},
		"table to view": {old: table(plain, rows), text: model("", both), whole: true, repair: true},
		"seed":          {old: table(plain, rows), path: "seeds/orders.csv", text: "id,label\n1,new\n2,new\n", whole: true},
		"upsert":        {old: table(plain+" unique key (id) distributed by hash (id)", rows), text: model(upsert, second)},
		"overwrite": {
			old:  table(partitioned, rows),
			text: model(appends+", incremental_strategy='insert_overwrite', overwrite_partitions='p2', partition_by='id', partition_type='list', auto_partition=true", second),
		},
		"microbatch": {
			old: table(`(id int, label varchar(65533), seen date) partition by range (seen) (from ("2024-01-01") to ("2024-01-03") interval 1 day)`,
				"(1, 'old', '2024-01-01'), (2, 'old', '2024-01-02')"),
			text: model(microbatch, second+", cast('2024-01-02' as date) as seen"), command: "--sample={start: '2024-01-02', end: '2024-01-03'}",
		},
		"snapshot": {
			old: table("(id int, label varchar(65533), dbt_scd_id string, dbt_updated_at datetime(6), dbt_valid_from datetime(6), dbt_valid_to datetime(6))",
				"(1, 'old', 'a', '2024-01-01', '2024-01-01', null), (2, 'old', 'b', '2024-01-01', '2024-01-01', null)"),
			path: "snapshots/orders.sql", text: "{% snapshot orders %}" + model("strategy='check', unique_key='id', check_cols='all'", second) + "{% endsnapshot %}",
		},
		"materialized view": {
			old: func(w *warehouse) {
				w.Exec(w.t, "create materialized view $SCHEMA.orders properties ('replication_num' = '1') as "+labels("1|old", "2|old"))
				for found := []string(nil); len(found) == 0; {
					found, _ = w.Query(orders)
				}
			},
			text: model("materialized='materialized_view'", both), whole: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWarehouse(t)
			w.configure(func(s *doris.Settings) { s.JobDelay = 0 })
			if c.path == "" {
				c.path = "models/orders.sql"
			}
			r := harness.Replacement{
				Command: []string{"build", "--threads", "1"}, Repaired: c.repair,
				Query: "select id, label from $SCHEMA.orders", Old: []string{"1|old", "2|old"}, New: []string{"1|old", "2|new"},
				Reset: func() {
					w.Exec(t, "drop database $SCHEMA", "create database $SCHEMA")
					c.old(w)
				},
				Recover: func() {
					w.await(false, "")
					w.configure(func(s *doris.Settings) { s.Skew += time.Minute })
				},
				Check: func() { w.wantRelations("orders") },
			}
			if c.command != "" {
				r.Command = append(r.Command, c.command)
			}
			if c.whole {
				r.New[0] = "1|new"
			}
			if name == "snapshot" {
				r.Query += " where dbt_valid_to is null"
			}
			t.Log(w.project(nil, c.path, c.text).FailEachStatement(r), "trials")
		})
	}
}
