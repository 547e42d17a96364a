//go:build services

package velodb

import (
	"cmp"
	"os"
	"os/exec"
	"testing"

	"tenon/e2e/harness"
)

// TestVendorsTablesAreContinued has dbt-for-apache-doris and tenon take turns on one project.
// It is also a check on the stand-in, which must take what the vendor sends to Doris.
func TestVendorsTablesAreContinued(t *testing.T) {
	w := newWarehouse(t)
	const (
		feed   = "select id, label, seen from {{ ref('feed') }}"
		listed = `, partition_by='id', partition_type='LIST', partition_by_init=['PARTITION p1 VALUES IN ("1")', 'PARTITION p2 VALUES IN ("2", "3")']`
	)
	p := w.project(map[string]any{"type": "doris", "replication_num": nil},
		"dbt_project.yml", "name: shop\nprofile: standin\nmodels: {+replication_num: 1}\nseeds: {+replication_num: 1}\nsnapshots: {+replication_num: 1}\n",
		"seeds/codes.csv", "id,code\n1,a\n",
		"models/feed.sql", model(asTable+", event_time='seen'", "select cast({{ var('day') }} as int) as id, '{{ var('by') }}' as label, cast('2024-01-0{{ var('day') }}' as datetime) as seen"+
			" union all select 3, '{{ var('by') }}', cast('2024-01-03' as datetime)"),
		"models/report.sql", feed,
		"models/sorted.sql", model(asTable+", duplicate_key=['id'], distributed_by=['id'], buckets=2"+listed, feed),
		"models/appended.sql", model(appends, feed),
		"models/merged.sql", model(upsert+", distributed_by=['id'], on_schema_change='fail'", feed),
		"models/replaced.sql", model(appends+", incremental_strategy='insert_overwrite', overwrite_partitions='*'"+listed, feed),
		"models/batched.sql", model(microbatch+", partition_by='seen'", feed),
		"models/live.sql", model("materialized='materialized_view'", feed),
		"snapshots/history.yml", "snapshots: [{name: history, relation: ref('feed'), config: {strategy: check, unique_key: id, check_cols: [label]}}]")
	build := func(by, day, next string) []string {
		return []string{"build", "--vars", "{by: " + by + ", day: " + day + "}", "--event-time-start", "2024-01-0" + day, "--event-time-end", "2024-01-0" + next}
	}
	dbt := func(arguments []string) {
		command := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("TENON_VELODB_DBT"), harness.Root(".tools/velodb/bin/dbt")), arguments...)
		command.Dir, command.Env = p.Dir, append(os.Environ(), "DO_NOT_TRACK=1", "DBT_PROFILES_DIR="+p.Dir)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("dbt: %v\n%s", err, output)
		}
	}
	want := func(rows map[string][]string) {
		t.Helper()
		for name, rows := range rows {
			w.want("select id, label from $SCHEMA."+name, rows...)
		}
	}
	const current = "history where dbt_valid_to is null"

	dbt(build("dbt", "1", "2"))
	p.Run(build("tenon", "2", "3")...)
	fresh, all := []string{"2|tenon", "3|tenon"}, []string{"1|dbt", "2|tenon", "3|tenon"}
	want(map[string][]string{
		"report": fresh, "sorted": fresh, "live": fresh, "merged": all, "replaced": all, current: all,
		"appended": append(all, "3|dbt"), "history": append(all, "3|dbt"), "batched": {"1|dbt", "2|tenon"},
	})

	// The way back is open too.
	dbt(append(build("back", "2", "3"), "--exclude", "live"))
	all = []string{"1|dbt", "2|back", "3|back"}
	want(map[string][]string{"sorted": all[1:], "merged": all, "replaced": all, current: all, "batched": all[:2]})
	w.want("select * from $SCHEMA.codes", "1|a")
}
