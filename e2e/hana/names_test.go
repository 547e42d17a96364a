package hana

import (
	"strings"
	"testing"

	"tenon/e2e/harness"
)

// For SAP's adapter, a model leaves bare the column that its contract quotes.
func TestContractQuotesAColumn(t *testing.T) {
	t.Parallel()
	query := harness.FirstThen(strings.ReplaceAll(oldRows, "(3)", "(5)"), newRows)
	p := newTarget(t).NewProject(t, harness.Files{
		"models/orders.sql": model(`materialized='incremental', on_schema_change='fail', unique_key='"id"', `+partitioned, query),
		"models/exact.sql":  model("materialized='table'", `select 1 as "id", 2 as id from dummy`),
		"models/schema.yml": `
models:
  - name: orders
    config: {contract: {enforced: true}}
    constraints: [{type: primary_key, columns: [id]}]
    columns: [{name: id, quote: true, data_type: integer}, {name: label, data_type: nvarchar(5)}]
  - name: exact
    config: {contract: {enforced: true}}
    columns: [{name: id, quote: true, data_type: integer}, {name: ID, data_type: integer}]
`})
	p.Run("run")
	p.Run("run")
	p.WantRows(t, `select "id", label from `+orders, "1|newer", "2|old", "3|newer")
	p.WantRows(t, "select column_name from sys.constraints where schema_name = '$SCHEMA' and table_name = 'orders'", "id")
	p.WantRows(t, `select "id", id from "$SCHEMA"."exact"`, "1|2")
}

func TestSeedHeadersStayNames(t *testing.T) {
	t.Parallel()
	p := newTarget(t).NewProject(t, harness.Files{"seeds/raw.csv": "order,first name,\"a int, b\",\"\"\"Kept\"\"\"\n1,Ann,2,3\n"})
	for range 2 {
		p.Run("seed")
		p.WantRows(t, "select column_name from sys.table_columns where schema_name = '$SCHEMA' and table_name = 'raw'", "ORDER", "FIRST NAME", "A INT, B", "Kept")
		p.WantRows(t, `select * from "$SCHEMA"."raw"`, "1|Ann|2|3")
	}
}

func TestLongestName(t *testing.T) {
	t.Parallel()
	name := strings.Repeat("n", 127)
	p := newTarget(t).NewProject(t, harness.Files{"models/" + name + ".sql": model("materialized='incremental', tmp_relation_type='view', "+partitioned, oldRows)})
	wantText(t, p.Run("run"), "sets tmp_relation_type, which does nothing")
	p.Run("run", "--full-refresh")
	p.Run("run")
	p.WantRows(t, `select id from "$SCHEMA"."`+name+`"`, "1", "2", "1", "2")
	wantRelations(t, p.Target, name)
}

// source() must find the virtual table, whatever the source's quoting.
func TestUnquotedVirtualTable(t *testing.T) {
	needStandin(t)
	t.Parallel()
	p := newTarget(t).NewProject(t, harness.Files{
		"models/orders.sql": "select * from {{ source('crm', 'far') }}",
		"models/sources.yml": `
sources:
  - name: crm
    schema: $SCHEMA_raw
    quoting: {schema: false, identifier: false}
    config: {meta: {virtual_table: true, remote_database: "NULL", remote_schema: $SCHEMA}}
    tables: [{name: far, identifier: near}]
`})
	p.Exec(t, `create table "$SCHEMA"."far" as (`+oldRows+")")
	p.Run("run-operation", "create_sources")
	wantText(t, p.Run("run-operation", "create_sources"), `"NEAR" exists`)
	p.Run("run")
	p.WantRows(t, "select * from "+orders, "1|old", "2|old")
}
