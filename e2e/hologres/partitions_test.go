package hologres

import (
	"fmt"
	"testing"

	"tenon/e2e/harness"
)

func TestPartitionsPastTheLoadLimit(t *testing.T) {
	for _, perTransaction := range []bool{false, true} {
		t.Run(fmt.Sprint("a transaction is one load: ", perTransaction), func(t *testing.T) {
			var target *harness.Target
			if perTransaction {
				own, warehouse := ownTarget(t)
				warehouse.LimitPerTransaction.Store(true)
				target = own
			} else {
				target = newTarget(t)
			}
			p := target.NewProject(t, files{
				"models/facts.sql":  model(partitioned+", bitmap_columns='label'", firstThen(days(1, 130, "old"), days(60, 180, "new"))),
				"models/report.sql": "select * from {{ ref('facts') }}",
			})
			p.Run("run")
			p.Exec(t, "grant select on $SCHEMA.facts to public")
			wantText(t, p.Run("run", "--select", "facts"), "INSERT 0 121")
			p.WantRows(t, spans("report"), "old|1|59|59", "new|60|180|121")
			p.WantRows(t, propertiesOf("facts", "bitmap_columns logical_partition_columns"), "bitmap_columns|label", "logical_partition_columns|day")
			p.WantRows(t, "select has_table_privilege('public', '$SCHEMA.facts', 'select')", "true")
			p.Run("run", "--full-refresh")
			p.WantRows(t, spans("report"), "old|1|130|130")
			p.WantRows(t, relations, "facts", "report")
		})
	}
}

func TestPartitionRuns(t *testing.T) {
	const two = "materialized='logical_partition_table', logical_partition_key='day, label', incremental_partition_key='day,label'"
	query := firstThen(days(1, 3, "old"), days(3, 4, "new"))
	p := newTarget(t).NewProject(t, files{
		"models/facts.sql":   model(partitioned, query),
		"models/rebuilt.sql": model("materialized='logical_partition_table', logical_partition_key='day'", query),
		"models/pairs.sql":   model(two, firstThen("select *, 0 as v from ("+days(1, 2, "a")+" union all "+days(1, 2, "b")+") d", "select *, 1 as v from ("+days(1, 1, "a")+" union all "+days(2, 2, "b")+") d")),
	})
	p.Run("run")
	p.Run("run")
	unchanged := func() { p.WantRows(t, "select * from $SCHEMA.facts", "1|old", "2|old", "3|new", "4|new") }
	unchanged()
	p.WantRows(t, spans("rebuilt"), "old|1|3|3")
	p.WantRows(t, "select * from $SCHEMA.pairs", "1|a|1", "2|a|0", "1|b|0", "2|b|1")

	const syncs = ", on_schema_change='sync_all_columns'"
	for _, each := range [][3]string{
		{partitioned, "select 3 as day, 'x'::text as label union all select null, 'x'", "null in some"},
		{partitioned, "select 3 as day, array[1] as other", "label"},
		{partitioned + syncs, "select 'x'::text as label, 1 as extra", "names day, which is not"},
		{two + syncs, "select 3 as day, 'x'::text as label, 1 as extra", "--full-refresh"},
		{partitioned + syncs, "select 3::bigint as day, 'x'::text as label", "--full-refresh"},
	} {
		p.Write(files{"models/facts.sql": model(each[0], each[1])})
		p.Fail(each[2], "run", "--select", "facts")
		unchanged()
	}
	p.Write(files{"models/facts.sql": model(partitioned+syncs, "select 4 as day, array[7] as extra")})
	p.Run("run", "--select", "facts")
	p.WantRows(t, "select * from $SCHEMA.facts", "1|NULL", "2|NULL", "3|NULL", "4|{7}")
	p.WantRows(t, relations, "facts", "rebuilt", "pairs")
}

func TestAwkwardPartitionKeys(t *testing.T) {
	const by = "materialized='logical_partition_table', logical_partition_key='k', incremental_partition_key='k'"
	label := firstThen("'old'", "'new'") + "::text as label"
	p := newTarget(t).NewProject(t, files{
		"models/texts.sql": model(by, "select k, "+label+` from unnest(array['it''s', '', 'a\b', '数', `+firstThen("'kept'", "''")+"]) k group by k"),
		"models/times.sql": model(by+`, sql_header="set timezone = 'America/St_Johns';"`,
			"select timestamptz '2024-11-03 03:45:00.5+00' + n * interval '1 hour' as k, "+label+" from generate_series("+firstThen("0", "1")+", 1) n"),
		"models/none.sql": model(by, "select 1 as k, "+label+firstThen("", " where false")),
	})
	p.Run("run")
	p.Run("run")
	p.WantRows(t, "select * from $SCHEMA.texts", "it's|new", "|new", `a\b|new`, "数|new", "kept|old")
	p.WantRows(t, "select * from $SCHEMA.times", "2024-11-03 03:45:00.5|old", "2024-11-03 04:45:00.5|new")
	p.WantRows(t, "select * from $SCHEMA.none", "1|old")
}

func TestConstraintsOnPartitions(t *testing.T) {
	p := newTarget(t).NewProject(t, files{
		"models/facts.sql": model(partitioned+", on_schema_change='fail', contract={'enforced': true}", "select * from (values {{ var('rows') }}) v (day, code)"),
		"models/facts.yml": "models: [{name: facts, columns: [{name: day, data_type: int}, {name: code, data_type: int, constraints: [{type: unique}]}]}]",
	})
	p.Run("run", "--warn-error", "--vars", "rows: '(1, 1), (2, 2)'")
	p.Fail("the table already has (1)", "run", "--vars", "rows: '(2, 1)'")
	p.WantRows(t, "select * from $SCHEMA.facts", "1|1", "2|2")
	// A code may move between partitions that are replaced together.
	p.Run("run", "--vars", "rows: '(1, 2), (2, 1)'")
	p.WantRows(t, "select * from $SCHEMA.facts", "1|2", "2|1")
}
