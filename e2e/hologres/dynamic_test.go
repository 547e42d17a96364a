package hologres

import (
	"fmt"
	"testing"
)

func TestDynamicTableChangesNoMoreThanItMust(t *testing.T) {
	target, warehouse := ownTarget(t)
	warehouse.RewriteQueries.Store(true)
	const query = "select label, count(*) as days from {{ ref('base') }} group by label"
	p := target.NewProject(t, files{
		"models/base.sql":  model(table, days(1, 3, "a")),
		"models/live.sql":  model(dynamic, query),
		"models/child.sql": model(table, "select * from {{ ref('live') }}"),
	})
	p.Run("run")
	p.WantRows(t, "select * from $SCHEMA.child", "a|3")
	for _, each := range []struct {
		settings, query            string
		creates, alters, refreshes int
	}{
		{dynamic, query, 0, 0, 0},
		{"materialized='dynamic_table', target_lag='2 hours', computing_resource='local', auto_refresh_mode='full'", query, 0, 1, 0},
		{"materialized='dynamic_table', freshness='120 minutes', computing_resource='local', auto_refresh_mode='full'", query + " -- why", 0, 0, 0},
		{dynamic + ", on_configuration_change='continue'", query, 0, 0, 0},
		{dynamic + ", auto_refresh_mode='incremental'", query, 1, 0, 1},
		{dynamic + ", auto_refresh_mode='incremental', bitmap_columns='label'", query, 0, 1, 0},
		{dynamic + ", auto_refresh_mode='incremental', distribution_key='label'", query, 1, 0, 1},
		{dynamic + ", auto_refresh_mode='incremental'", query + " having count(*) > 1", 1, 0, 1},
	} {
		p.Write(files{"models/live.sql": model(each.settings, each.query)})
		p.Server.Statements()
		p.Run("run", "--select", "live")
		all := p.Server.Statements()
		got := fmt.Sprint(sent(all, "create dynamic"), sent(all, `alter dynamic table \S+ set`), sent(all, "refresh dynamic"))
		if want := fmt.Sprint(each.creates, each.alters, each.refreshes); got != want {
			t.Errorf("%s: creates, alters and refreshes: got %s, want %s", each.settings, got, want)
		}
		p.WantRows(t, "select * from $SCHEMA.live", "a|3")
	}
	p.Write(files{"models/live.sql": model(dynamic+", on_configuration_change='fail'", query)})
	p.Fail("has changed in auto_refresh_mode", "run", "--select", "live")
	p.Write(files{"models/live.sql": model(dynamic+", auto_refresh_mode='incremental'", query+" order by 1")})
	p.Fail("a query with ORDER BY", "run", "--select", "live")
	p.Write(files{"models/live.sql": model(incremental, query)})
	p.Run("run", "--select", "live")
	p.WantRows(t, "select count(*) from hologres.hg_dynamic_table_properties", "0")
	p.WantRows(t, "select * from $SCHEMA.live", "a|3")
}

func TestRebuildKeepsReaders(t *testing.T) {
	p := newTarget(t).NewProject(t, files{
		"models/base.sql":  model(table, "select 1 as id, 'one'::text as label"),
		"models/live.sql":  model(dynamic, "select id from {{ ref('base') }}"),
		"models/lower.sql": "select id from {{ ref('base') }}",
		"models/upper.sql": "select l.id from {{ ref('lower') }} l join {{ ref('base') }} b using (id)",
		"models/words.sql": "select label from {{ ref('base') }}",
	})
	p.Run("run")
	p.Exec(t, "create view $SCHEMA.outsider as select id from $SCHEMA.upper", "grant select on $SCHEMA.outsider to public")
	rebuild := func(query string) {
		p.Write(files{"models/base.sql": model(table, query)})
	}
	for i, query := range []string{
		"select 2 as id, 'same shape'::text as label",
		"select 3 as id, 'another column'::text as label, 0 as extra",
		"select 4::bigint as id, 'another type'::text as label",
	} {
		rebuild(query)
		p.Run("run", "--select", "base")
		p.WantRows(t, "select count(*) from $SCHEMA.live", "1")
		p.Exec(t, "refresh dynamic table $SCHEMA.live")
		p.WantRows(t, "select id from $SCHEMA.live union all select id from $SCHEMA.outsider", fmt.Sprint(i+2), fmt.Sprint(i+2))
	}
	p.WantRows(t, "select has_table_privilege('public', '$SCHEMA.outsider', 'select')", "true")

	rebuild("select 'no id'::text as label")
	p.Fail(`"outsider" is not part of this project`, "run", "--select", "base")
	p.WantRows(t, "select id from $SCHEMA.outsider union all select id from $SCHEMA.live", "4", "4")
	rebuild("select 5::bigint as id")
	wantText(t, p.Run("run", "--select", "base"), "Dropped views", "words")
	p.WantRows(t, relations, "base", "live", "lower", "upper", "outsider")
}

func TestDynamicTableOfOpenNumerics(t *testing.T) {
	const query = "select label, avg(day) as mean from {{ ref('base') }} group by label"
	p := newTarget(t).NewProject(t, files{"models/base.sql": model(table, days(1, 2, "a")), "models/live.sql": model(dynamic, query)})
	p.Run("run")
	p.WantRows(t, "select label, mean = 1.5 from $SCHEMA.live", "a|true")
	wantText(t, p.Run("run", "--select", "live"), "UNCHANGED")
	p.Write(files{"models/live.sql": model(dynamic, query+" having false")})
	p.Run("run", "--select", "live")
	p.WantRows(t, "select * from $SCHEMA.live")
}
