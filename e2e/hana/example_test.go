package hana

import (
	"crypto/md5"
	"fmt"
	"os"
	"strings"
	"testing"

	"tenon/e2e/harness"
)

func TestExample(t *testing.T) {
	t.Parallel()
	p := ownTarget(t).CopyProject(t, "examples/hana")
	reader := grantee(t, 1)
	p.Run("seed")
	if p.Server == nil {
		// A live server need not have the remote source.
		p.Exec(t, `create view "$SCHEMA"."VT_CARRIERS" as (select * from "$SCHEMA"."carriers")`)
	} else {
		wantText(t, p.Run("run-operation", "create_sources"), "Created the virtual table")
		wantText(t, p.Run("run-operation", "create_sources"), `"VT_CARRIERS" exists`)
		p.WantRows(t, "select table_name from sys.virtual_tables", "VT_CARRIERS")
		wantText(t, strings.Join(p.Server.Statements(), "\n"), fmt.Sprintf(`CREATE VIRTUAL TABLE "%[1]s"."VT_CARRIERS" AT "CRM"."NULL"."%[1]s"."carriers"`, p.Schema))
	}

	wantText(t, p.Run("build", "--vars", "{reader: "+reader+"}"), "road_reports: rows left out by query_partitions, as `default_partition_required: false` asks: 2")
	p.WantRows(t, `select delivery_id, note from "$SCHEMA"."deliveries" where reported_on < '2024-03-03'`,
		"1|begin of the week", "2|NULL", "3|O'Brien's yard", "4|no papers")
	const facts = `select delivery_id, vehicle, to_nvarchar(weight_kg) from "$SCHEMA"."delivery_facts"`
	p.WantRows(t, facts, "1|train|900.00", "2|van|9.50", "3|lorry|120.00", "4|NULL|NULL")

	p.Run("build", "--vars", "{as_of: 2024-03-03, reader: "+reader+"}", "--event-time-start", "2024-01-01", "--event-time-end", "2024-12-31")
	p.WantRows(t, facts, "1|train|900.00", "2|van|10.00", "3|lorry|120.00", "4|NULL|NULL", "5|barge|4000.00")
	p.WantRows(t, `select * from "$SCHEMA"."road_reports"`, "2|van|2024-03-01", "3|lorry|2024-03-02", "2|van|2024-03-03")
	p.WantRows(t, `select delivered_on, vehicle, to_nvarchar(weight_kg) from "$SCHEMA"."daily_loads"`,
		"2024-03-01|train|900.00", "2024-03-01|van|10.00", "2024-03-02|lorry|120.00", "2024-03-02|NULL|NULL", "2024-03-03|barge|4000.00")
	p.WantRows(t, `select delivery_id from "$SCHEMA"."arrivals"`, "1", "2", "3", "4", "5")
	p.WantRows(t, `select vehicle, deliveries from "$SCHEMA"."vehicle_totals"`, "train|1", "van|1", "lorry|1", "barge|1")
	p.WantRows(t, `select carrier, carrier_key from "$SCHEMA"."carrier_lookup" where vehicle = 'van'`, fmt.Sprintf("Swift Parcels|%X", md5.Sum([]byte("van"))))
	p.WantRows(t, `select to_nvarchar(weight_kg), dbt_valid_from, dbt_valid_to from "$SCHEMA"."weight_history" where delivery_id = 2`,
		"9.50|2024-03-01|2024-03-03", "10.00|2024-03-03|NULL")

	const here = " where schema_name = '$SCHEMA' and table_name not like 'tenon%'"
	p.WantRows(t, "select table_name from sys.tables"+here+" and table_type = 'ROW'", "carrier_lookup", "road_reports")
	p.WantRows(t, "select table_name from sys.tables"+here+" and load_unit = 'PAGE'", "vehicle_totals")
	p.WantRows(t, "select table_name, column_name from sys.table_columns"+here+" and load_unit = 'PAGE' and table_name <> 'vehicle_totals'",
		"delivery_facts|VEHICLE", "delivery_facts|WEIGHT_KG", "daily_loads|WEIGHT_KG")
	p.WantRows(t, "select table_name, column_name from sys.constraints"+here+" and is_primary_key = 'TRUE'",
		"carrier_lookup|VEHICLE", "delivery_facts|DELIVERY_ID", "vehicle_totals|VEHICLE")
	p.WantRows(t, `select table_name, index_type, "CONSTRAINT" from sys.indexes`+here+" and index_name like 'INDEX%'",
		"carrier_lookup|CPBTREE|NULL", "carrier_lookup|BTREE|UNIQUE", "delivery_facts|INVERTED VALUE|NULL",
		"delivery_facts|INVERTED HASH|UNIQUE", "delivery_facts|INVERTED INDIVIDUAL|UNIQUE")
	p.WantRows(t, "select object_name, privilege from sys.granted_privileges where schema_name = '$SCHEMA' and grantee = '"+reader+"'", "known_deliveries|SELECT")
	wantRelations(t, p.Target, "deliveries", "carriers", "VT_CARRIERS", "known_deliveries", "carrier_lookup", "vehicle_totals",
		"delivery_facts", "road_reports", "daily_loads", "arrivals", "weight_history")

	if p.Server != nil {
		script, err := os.ReadFile(harness.Root("examples/hana/models/scripts/check_weights.sql"))
		must(t, err)
		body := strings.TrimSpace(string(script[strings.Index(string(script), "DO BEGIN"):]))
		wantText(t, strings.Join(p.Server.Statements(), "\n;\n"), strings.Replace(body, "{{ ref('delivery_facts') }}", `"`+p.Schema+`"."delivery_facts"`, 1))
	}
	p.Run("docs", "generate")
	wantText(t, p.Read("target/catalog.json"), "Each delivery's latest report.", "The depot's number for it.", "DECIMAL(8,2)")
}
