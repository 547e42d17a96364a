package kit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenon/sdk/conformance/runner"
)

func projectCases() []testCase {
	return []testCase{
		{"project/debug", debugHidesSecrets},
		{"project/build", projectBuilds},
		{"project/failing-model", failingModelKeepsTable},
		{"project/incremental", modelIncrements},
		{"project/snapshot", snapshotKeepsHistory},
		{"project/secondary", catalogsMeetInOneQuery},
		{"project/files-and-views", formatsAreBuilt},
		{"project/docs", docsListColumns},
		{"project/adapter-methods", adapterMethodsAnswer},
		{"project/concurrency", modelsRunSideBySide},
	}
}

func debugHidesSecrets(t *trial) {
	output := t.newProject().run("debug --connection")
	wantMention("debug", output, t.schema)
	if slices.ContainsFunc(t.client.Secrets, func(secret string) bool { return strings.Contains(output, secret) }) {
		runner.Failf("tenon debug showed a secret")
	}
}

func projectBuilds(t *trial) {
	p := t.newProject(
		"seeds/raw.csv", "id,label\n1,one\n2,two\n3,\n",
		"models/known.sql", runner.Model("materialized='ephemeral'", "select * from "+ref("raw")+" where label is not null"),
		"models/orders.sql", tableModel("select * from "+ref("known")),
		"models/schema.yml", "models: [{name: orders, columns: [{name: id, data_tests: [unique, not_null]}]}]")
	p.run("build")
	p.Write("seeds/raw.csv", "id,label\n1,one\n4,four\n")
	p.run("build")
	p.wantModel("two builds", "orders", "1|one", "4|four")
	p.wantTables("two builds", p.schema, "raw", "orders")
}

func failingModelKeepsTable(t *trial) {
	p := t.newProject("models/orders.sql", tableModel(values("1|old")))
	p.run("run")
	const failing = "select cast(label as bigint) as id, label from (select 'no number' as label) t"
	p.Write("models/orders.sql", tableModel(failing), "models/unborn.sql", tableModel(failing))
	p.fail("run")
	p.wantModel("a run that failed", "orders", "1|old")
	p.wantTables("a run that failed", p.schema, "orders")
}

func modelIncrements(t *trial) {
	p := t.newProject("models/orders.sql", twoRuns("unique_key='id'", values("1|old", "2|old"),
		"select max(id) + 1 as id, 'next' as label from {{ this }} union all "+values("1|new")))
	p.run("run")
	p.run("run")
	p.wantModel("an increment", "orders", "1|new", "2|old", "3|next")
	p.run("run --full-refresh")
	p.wantModel("a full refresh", "orders", "1|old", "2|old")
}

func snapshotKeepsHistory(t *trial) {
	p := t.newProject("models/orders.sql", tableModel(values("1|old", "2|same")), "snapshots/history.sql", snapshot("strategy='check', check_cols=['label']"))
	p.run("build")
	p.Write("models/orders.sql", tableModel(values("1|new", "2|same", "3|added")))
	p.run("build")
	p.wantQuery("two snapshots", "id,label,dbt_valid_to is null", ref("history"), "1|old|false", "1|new|true", "2|same|true", "3|added|true")
}

func catalogsMeetInOneQuery(t *trial) {
	p := t.newProject(
		"seeds/names.csv", "id,label\n1,one\n2,two\n",
		"seeds/schema.yml", "seeds: [{name: names, config: {database: secondary}}]",
		"models/ids.sql", tableModel(values("2|x", "3|x")),
		"models/orders.sql", tableModel("select id, n.label from "+ref("ids")+" i join "+ref("names")+" n using (id)"))
	secondary := p.addSecondary()
	p.run("build")
	p.wantModel("a build across two catalogs", "orders", "2|two")
	p.wantTables("a build across two catalogs", p.schema, "ids", "orders")
	p.client = secondary
	p.wantTables("a seed into the secondary catalog", p.schema+"_"+secondaryName, "names")
}

func formatsAreBuilt(t *trial) {
	p := t.newProject("models/a.sql", runner.Model("materialized='table', file_format='parquet'", values("1|one")))
	if !t.client.Description.GetFiles() {
		wantMention("run", p.fail("run"), "file_format")
		p.wantTables("a refused file_format", p.schema)
		return
	}
	p.Write(
		"models/b.sql", runner.Model("materialized='table', file_format='csv'", "select * from "+ref("a")),
		"models/c.sql", runner.Model("materialized='view'", "select * from "+ref("b")))
	p.run("run")
	p.wantModel("a run", "c", "1|one")
	p.wantTables("a run", p.schema, "a.parquet", "b.csv", "c.view")
}

// documented is a node of catalog.json.
type documented struct {
	Metadata struct{ Comment string }
	Columns  map[string]struct{ Comment string }
}

func (p *project) documented(model string) documented {
	p.run("docs generate")
	var artifact struct{ Nodes map[string]documented }
	p.ReadArtifact("catalog.json", &artifact)
	return artifact.Nodes["model.kit."+model]
}

func docsListColumns(t *trial) {
	p := t.newProject("models/orders.sql", tableModel(values("1|one")))
	p.run("run")
	runner.WantSet("the columns in catalog.json", slices.Collect(maps.Keys(p.documented("orders").Columns)), "id", "label")
}

func adapterMethodsAnswer(t *trial) {
	p := t.newProject("models/orders.sql", tableModel(values("1|one")), "models/kept.sql", tableModel(values("1|one")), "macros/look.sql", `
{% macro look() %}
  {% set orders = adapter.get_relation(target.database, target.schema, 'orders') %}
  {{ print('columns: ' ~ adapter.get_columns_in_relation(orders) | map(attribute='name') | join(',')) }}
  {{ print('absent: ' ~ adapter.get_relation(target.database, target.schema, 'absent')) }}
  {% do adapter.drop_relation(orders) %}
{% endmacro %}`)
	p.run("run")
	output := p.run("run-operation look")
	wantMention("run-operation", output, "columns: id,label")
	wantMention("run-operation", output, "absent: None")
	p.wantTables("adapter.drop_relation", p.schema, "kept")
}

func modelsRunSideBySide(t *trial) {
	p := t.newProject()
	var rows, parts []string
	for i := range writers {
		name, row := fmt.Sprint("part_", i), fmt.Sprint(i, "|x")
		p.Write("models/"+name+".sql", tableModel(values(row)))
		rows, parts = append(rows, row), append(parts, "select * from "+ref(name))
	}
	p.Write("models/orders.sql", tableModel(strings.Join(parts, " union all ")))
	must("DropSchema", p.client.DropSchema(p.ctx, p.schema))
	p.run("run")
	p.wantModel("a run with eight threads", "orders", rows...)
}
