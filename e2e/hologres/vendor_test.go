//go:build services

package hologres

import (
	"os"
	"os/exec"
	"testing"

	"tenon/e2e/harness"
)

// TestVendorsTablesAreContinued has dbt and the vendor's adapter build a project, and tenon carry on with it.
func TestVendorsTablesAreContinued(t *testing.T) {
	const (
		keyed = incremental + ", unique_key='day', incremental_strategy="
		feed  = "select day, label from {{ ref('feed') }}"
	)
	p := newTarget(t).NewProject(t, files{
		"dbt_project.yml":     "name: shop\nprofile: standin\nmodels: {shop: {spread: {materialized: table, distribution_key: day, bitmap_columns: label}}}\n",
		"models/feed.sql":     model(table, "select n as day, '{{ var('label') }}'::text as label from generate_series({{ var('days') }}) n"),
		"models/spread.sql":   feed,
		"models/report.sql":   "select * from {{ ref('facts') }}",
		"models/facts.sql":    model(partitioned, feed),
		"models/pairs.sql":    model("materialized='logical_partition_table', logical_partition_key='day, label', incremental_partition_key='day, label'", feed),
		"models/rebuilt.sql":  model(table+", logical_partition_key='day'", feed),
		"models/appended.sql": model(incremental+", unique_key='day'", feed),
		"models/replaced.sql": model(keyed+"'delete+insert'", feed),
		"models/merged.sql":   model(keyed+"'merge'", feed),
		"models/live.sql":     model("materialized='dynamic_table', target_lag='5 minutes'", "select 1 as id"),
		"models/placed.sql":   model(incremental+", schema='$SCHEMA'", "select {{ parse_date('2024-01-31').add_months(1).to_sql() }} as day"),
	})
	dbt := func(arguments ...string) {
		command := exec.CommandContext(t.Context(), harness.Root(".tools/hologres/bin/dbt"), arguments...)
		command.Dir, command.Env = p.Dir, append(os.Environ(), "DO_NOT_TRACK=1", "DBT_PROFILES_DIR="+p.Dir)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("dbt: %v\n%s", err, output)
		}
	}
	dbt("run", "--vars", "{label: dbt, days: '1, 3'}")
	p.Run("run", "--vars", "{label: tenon, days: '3, 70'}")
	for name, want := range map[string][]string{
		"spread": nil, "rebuilt": nil, "report": {"dbt|1|2|2"}, "replaced": {"dbt|1|2|2"}, "merged": {"dbt|1|2|2"},
		"pairs": {"dbt|1|3|3"}, "appended": {"dbt|1|3|3"},
	} {
		p.WantRows(t, spans(name), append(want, "tenon|3|70|68")...)
	}
	p.WantRows(t, "select * from $SCHEMA.placed", "2024-02-29", "2024-02-29")
	p.WantRows(t, "select * from $SCHEMA.live", "1")
	if status := p.Results()["live"].Message; status == "CREATE DYNAMIC TABLE" {
		t.Error("the dynamic table was made anew")
	}

	// The way back is open too.
	dbt("run", "--select", "feed", "facts", "--vars", "{label: back, days: '70, 71'}")
	p.WantRows(t, spans("facts"), "dbt|1|2|2", "tenon|3|69|67", "back|70|71|2")
}
