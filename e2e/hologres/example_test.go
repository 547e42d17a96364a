package hologres

import (
	"testing"

	"tenon/sdk/conformance"
)

func TestConformance(t *testing.T) {
	newTarget(t).Conform(t, "tenon-adapter-hologres", conformance.SQL{Grantee: "PUBLIC"})
}

func TestExample(t *testing.T) {
	p := newTarget(t).CopyProject(t, "examples/hologres")
	p.Run("build")
	p.WantRows(t, "select ride_date, rides from $SCHEMA.live_days", "2024-03-01|2", "2024-03-02|2")
	p.WantRows(t, "select * from $SCHEMA.commonest_length", "short|3")
	p.Run("build", "--vars", "EXECUTION_DATE: '2024-03-03'", "--event-time-start", "2024-01-01", "--event-time-end", "2025-01-01")
	for name, result := range p.Results() {
		if result.Status != "success" && result.Status != "pass" {
			t.Errorf("%s: %s", name, result.Status)
		}
	}
	for query, want := range map[string][]string{
		"select * from $SCHEMA.open_docks":                   {"1|Harbour Gate|east", "2|Mill Lane|west", "3|Lantern Square|east"},
		"select count(*), sum(fare) from $SCHEMA.ride_facts": {"6|13.50"},
		"select ride_id from $SCHEMA.ride_log":               {"1", "2", "3", "4", "5", "6"},
		"select ride_id from $SCHEMA.ride_starts":            {"1", "2", "3", "4", "5", "6"},
		"select * from $SCHEMA.dock_totals":                  {"1|3", "2|2", "3|1"},
		"select * from $SCHEMA.monthly_rides":                {"2024|3|6|20240101"},
		"select * from $SCHEMA.live_days":                    {"2024-03-01|2", "2024-03-02|2", "2024-03-03|2"},
		"select * from $SCHEMA.live_lengths":                 {"long|2", "short|4"},
		"select * from $SCHEMA.commonest_length":             {"short|4"},
		"select * from $SCHEMA.riders": {
			"10|2024-03-01|2024-03-03", "11|2024-03-01|2024-03-01", "12|2024-03-02|2024-03-02", "13|2024-03-03|2024-03-03",
		},
		"select * from $SCHEMA.daily_takings": {
			"2024-03-01|1|1.50|{1}", "2024-03-01|2|3.00|{2}", "2024-03-02|1|2.25|{4}", "2024-03-02|2|1.50|{3}", "2024-03-03|1|1.50|{6}", "2024-03-03|3|3.75|{5}",
		},
		"select rb_to_array(riders), ride_ids, first_extras, counts->>'rides', records->>'longest' from $SCHEMA.dock_profiles where dock_id = 2": {
			"{10,11}|{2,3}|{basket,helmet}|2|35",
		},
		"select dock_id, rides, dbt_valid_to is null from $SCHEMA.dock_history": {"1|2|false", "1|3|true", "2|2|true", "3|1|true"},
		propertiesOf("ride_facts", "orientation distribution_key clustering_key segment_key"): {
			"orientation|column", "distribution_key|ride_id", "clustering_key|ride_date:asc", "segment_key|started_at",
		},
		propertiesOf("open_docks", "orientation"):                              {"orientation|row,column"},
		propertiesOf("ride_log", "segment_key"):                                {"segment_key|started_at"},
		propertiesOf("monthly_rides", "logical_partition_columns"):             {"logical_partition_columns|ride_year,ride_month"},
		"select has_table_privilege('public', '$SCHEMA.open_docks', 'select')": {"true"},
		relations + " and relname ~ '__'":                                      nil,
	} {
		p.WantRows(t, query, want...)
	}
	p.Run("docs", "generate")
	wantText(t, p.Read("target/catalog.json"), "The name on the dock's sign.", "at most five minutes behind", `"roaringbitmap"`, `"integer[]"`, `"text[]"`, `"jsonb"`)
}
