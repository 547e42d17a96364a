package velodb

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tenon/e2e/harness"
	"tenon/sdk/conformance"
)

func TestConformance(t *testing.T) {
	w := newWarehouse(t)
	w.Conform(t, "tenon-adapter-velodb", conformance.SQL{Grantee: w.grantee})
}

func TestExample(t *testing.T) {
	w := newWarehouse(t)
	p := w.CopyProject(t, "examples/velodb")
	p.Run("build", "--event-time-start", "2024-03-01", "--event-time-end", "2024-03-03")
	w.want("select * from $SCHEMA.bikes", "B-07|2|2024-03-02 09:00:00", "B-12|1|2024-03-01 17:45:00")
	w.want("select * from $SCHEMA.station_traffic", "1|1", "2|1", "3|1")

	p.Run("build", "--event-time-start", "2024-03-02", "--event-time-end", "2024-03-04", "--vars", "{through: 2024-03-03, readers: ["+w.grantee+"]}")
	w.want("select ride_date, ride_id, minutes from $SCHEMA.ride_facts",
		"2024-03-01|1|15", "2024-03-01|2|35", "2024-03-02|3|12", "2024-03-03|4|20", "2024-03-03|5|15")
	w.want("select * from $SCHEMA.district_docks", "north|20|Harbour Gate; St. Anne's Well", "south|20|Mühlenplatz")
	w.want("select * from $SCHEMA.bikes", "B-07|2|2024-03-02 09:00:00", "B-12|2|2024-03-03 07:30:00", "B-31|1|2024-03-03 23:50:00")
	w.wantColumns("bikes", "1|bike|varchar(65533)|UNI", "2|rides|bigint(20)|", "3|last_seen|datetime(6)|")
	w.want("select entry from $SCHEMA.ride_log", "B-07 from 1", "B-12 from 3", "B-07 from 2", "B-12 from 1", "B-31 from 3")
	w.want("select ride_date, cast(fares * 100 as int) from $SCHEMA.daily_fares", "2024-03-01|475", "2024-03-02|150", "2024-03-03|375")
	w.want("select ride_id from $SCHEMA.departures", "1", "2", "3", "4", "5")
	w.want("select count(*) from information_schema.partitions where table_schema = '$SCHEMA' and table_name = 'departures'", "3")
	w.want("select * from $SCHEMA.station_traffic", "1|2", "2|1", "3|2")
	w.want("select bike, rides, dbt_valid_to from $SCHEMA.bike_history", "B-07|2|NULL", "B-12|1|2024-03-03 07:30:00", "B-12|2|NULL", "B-31|1|NULL")
	w.wantRelations("stations", "raw_rides", "rides", "ride_facts", "district_docks", "bikes", "ride_log", "daily_fares", "departures", "station_traffic", "bike_history")
	if w.grantee != "" {
		w.want("select privilege_type from information_schema.table_privileges where table_schema = '$SCHEMA' and table_name = 'bikes'", "SELECT")
	}
	if result := p.Results()["counts_the_minutes_that_begin"]; result.Status != "pass" {
		t.Errorf("the unit test: %+v", result)
	}

	p.Run("docs", "generate")
	wantText(t, p.Read("target/catalog.json"), "One row for each ride.", "Where it began.", "Each district's docks.", `whether \"free\" or not`,
		`"Rides from each station."`, "How many began there.")
}

func TestStarterProject(t *testing.T) {
	w := newWarehouse(t)
	p := w.NewProject(t, nil)
	start := exec.CommandContext(t.Context(), harness.Binary(t, "tenon"), "init", "starter", "--profiles-dir", ".")
	start.Dir = t.TempDir()
	menu := exec.CommandContext(t.Context(), start.Path, start.Args[1:]...)
	menu.Dir = t.TempDir()
	listed, _ := menu.CombinedOutput() // It fails for want of an answer.
	before, _, _ := strings.Cut(string(listed), "] velodb")
	choice := before[strings.LastIndex(before, "[")+1:]
	start.Stdin = strings.NewReader(fmt.Sprintf("%s\n%v\n%v\n%s\n%v\n%v\n2\n", choice, w.Profile["host"], w.Profile["port"], w.Schema, w.Profile["username"], w.Profile["password"]))
	if output, err := start.CombinedOutput(); err != nil {
		t.Fatalf("tenon init: %v\n%s", err, output)
	}
	folder := filepath.Join(start.Dir, "starter")
	p.Run("debug", "--connection", "--project-dir", folder, "--profiles-dir", start.Dir)
	// The profile that init wrote has no replication_num, which one backend needs.
	p.Run("build", "--project-dir", folder, "--profiles-dir", p.Dir, "--profile", "standin")
	w.want("select table_name, table_type from information_schema.tables where table_schema = '$SCHEMA' and table_name like 'my%'",
		"my_first_dbt_model|BASE TABLE", "my_second_dbt_model|VIEW")
	w.want("select id from $SCHEMA.my_second_dbt_model", "1")
}

// The tables are as the vendors' adapters leave them, and the project is as they take it.
func TestTakesOverFromTheVendors(t *testing.T) {
	w := newWarehouse(t)
	w.table("orders", "(id varchar(8), label varchar(4)) unique key (id) distributed by hash (id) buckets 1", "('a', 'old'), ('b', 'kept')")
	w.table("history", "(id varchar(8), label string, dbt_scd_id varchar(65533), dbt_updated_at datetime, dbt_valid_from datetime, dbt_valid_to datetime)",
		"('a', 'old', 'x', '2024-01-01', '2024-01-01', null), ('b', 'kept', 'y', '2024-01-01', '2024-01-01', null)")
	w.table("events", `(seen datetime, n int) duplicate key (seen) partition by range (seen) (partition dbt_mb_20240101 values [("2024-01-01"), ("2024-01-02")))`, "('2024-01-01 10:00:00', 1)")
	profile := maps.Clone(w.Profile)
	profile["type"], profile["database"] = "doris", w.Schema
	p := w.project(profile,
		"models/orders.sql", model("materialized='incremental', incremental_strategy='insert_overwrite', unique_key=['id'], distributed_by=['id'], engine='OLAP'",
			"select 'a longer one' as label, 'a' as id"),
		"models/events.sql", model("materialized='incremental', incremental_strategy='microbatch', event_time='seen', partition_by='seen', batch_size='day', begin='2024-01-01'",
			"select cast('{{ model.batch.event_time_start.strftime('%Y-%m-%d') if model.batch }}' as datetime) as seen, cast(2 as int) as n"),
		"models/named.sql", "select '{{ target.type }}' as type, count(*) as n from {{ catalog_source('internal', target.schema, 'orders') }} a, {{ source('old', 'orders') }} b",
		"models/sources.yml", "sources: [{name: old, database: $SCHEMA, schema: $SCHEMA, tables: [{name: orders}]}]",
		"snapshots/history.yml", "snapshots: [{name: history, relation: ref('orders'), config: {strategy: check, unique_key: id, check_cols: [label]}}]")
	wantText(t, p.Run("build", "--event-time-start", "2024-01-01", "--event-time-end", "2024-01-03"), "so insert_overwrite upserts")
	w.want(orders, "a|a longer one", "b|kept")
	w.want("select * from $SCHEMA.events", "2024-01-01|2", "2024-01-02|2")
	w.want("select partition_name from information_schema.partitions where table_schema = '$SCHEMA' and table_name = 'events'", "dbt_mb_20240101", "dbt_mb_20240102")
	w.want("select * from $SCHEMA.named", "doris|4")
	w.want("select id, label, dbt_valid_to is null from $SCHEMA.history", "a|old|0", "a|a longer one|1", "b|kept|1")
}

func TestCrossDatabaseMacros(t *testing.T) {
	w := newWarehouse(t)
	calls := [][2]string{
		{`dbt.dateadd('quarter', 1, "'2023-11-30'")`, "2024-02-29"},
		{`dbt.dateadd('millisecond', 1500, "'2024-01-01'")`, "2024-01-01 00:00:01.5"},
		{`dbt.datediff("'2024-03-31'", "'2024-04-01'", 'quarter')`, "1"},
		{`dbt.datediff("'2024-03-02'", "'2024-03-03'", 'week')`, "1"},
		{`dbt.datediff("'2024-01-01 00:59:59'", "'2024-01-01 01:00:00'", 'hour')`, "1"},
		{`dbt.datediff("'2024-01-01 00:00:00.9999'", "'2024-01-01 00:00:01.0011'", 'millisecond')`, "2"},
		{`dbt.length("'größe'")`, "5"},
		{`dbt.split_part("'a-b'", "'-'", -1)`, "b"},
		{`dbt.split_part("'a-b'", "'-'", 3)`, ""},
		{`dbt.string_literal(dbt.escape_single_quotes("a\\'b"))`, `a\'b`},
		{`dbt.cast_bool_to_text('1 = 2')`, "false"},
		{`dbt.bool_or('id > 2')`, "1"},
		{`dbt.listagg('label', "','", 'order by id', 2)`, "a,b,c"},
		{`dbt.array_concat(dbt.array_append(dbt.array_construct([1]), 2), dbt.array_construct([]))`, "[1, 2]"},
		{`dbt.current_timestamp() ~ " > '2024-01-01'"`, "1"},
		{`dbt.cast('1.5', dbt.type_float())`, "1.5"},
	}
	var selected, want []string
	for i, call := range calls {
		selected, want = append(selected, fmt.Sprintf("{{ %s }} as c%d", call[0], i)), append(want, call[1])
	}
	w.orders(asTable, "select "+strings.Join(selected, ",\n")+" from ("+labels("1|a,b", "2|c", "3|d")+") listed").Run("run")
	w.want(orders, strings.Join(want, "|"))
}
