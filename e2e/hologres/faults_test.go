package hologres

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"tenon/e2e/harness"
)

// TestFailureAtEachStatement builds each project from old rows, and then again from
// new ones. Its model `facts` reads the table `feed`.
func TestFailureAtEachStatement(t *testing.T) {
	const (
		feed   = "select * from $SCHEMA.feed"
		keyed  = incremental + ", unique_key='day', incremental_strategy="
		ofView = "select * from {{ ref('facts') }}"
	)
	replaced, extended := []string{"new|2|61|60"}, []string{"old|1|1|1", "new|2|61|60"}
	for _, each := range []struct {
		name, settings, query, reader string
		want                          []string
		// always puts the case in every run of the tests.
		always, oneLoad, fullRefresh bool
	}{
		{name: "partitions", settings: partitioned, want: extended, always: true},
		{name: "table under a view", settings: table, reader: ofView, want: replaced, always: true},
		{name: "table", settings: table, want: replaced},
		{name: "table under a dynamic table", settings: table, reader: model(dynamic, ofView), want: replaced},
		{name: "partitioned table", settings: table + ", logical_partition_key='day'", want: replaced},
		{name: "partitions by copy", settings: partitioned, want: extended, oneLoad: true},
		{name: "delete+insert", settings: keyed + "'delete+insert'", want: extended},
		{name: "merge of some columns", settings: keyed + "'merge', merge_update_columns=['label']", query: "select *, 0 as kept from $SCHEMA.feed", want: extended},
		{
			name: "microbatch", settings: incremental + ", incremental_strategy='microbatch', event_time='seen', begin='2024-01-01', batch_size='year'",
			query: "select *, date '2024-06-01' as seen from $SCHEMA.feed", want: replaced,
		},
		{
			name: "change of type", settings: keyed + "'delete+insert', on_schema_change='sync_all_columns'", want: extended,
			query: "select *, " + firstThen("0", "0::bigint") + " as size from $SCHEMA.feed",
		},
		{name: "dynamic table", settings: dynamic, want: replaced, fullRefresh: true},
	} {
		if !each.always && !harness.AllFaults {
			continue
		}
		t.Run(each.name, func(t *testing.T) {
			target, warehouse := ownTarget(t)
			warehouse.LimitPerTransaction.Store(each.oneLoad)
			project := files{"models/facts.sql": model(each.settings, cmp.Or(each.query, feed))}
			if each.reader != "" {
				project["models/reader.sql"] = each.reader
			}
			p := target.NewProject(t, project)
			p.Exec(t, "create table $SCHEMA.feed (day int, label text)")
			window := []string{"run", "--event-time-start", "2024-01-01", "--event-time-end", "2025-01-01"}
			command := slices.Concat(window, []string{"--select", "facts"})
			if each.fullRefresh {
				command = append(command, "--full-refresh")
			}
			// A view over the table must be as readable as the table itself.
			read := "facts"
			if each.reader == ofView {
				read = "reader"
			}
			failEachStatement(t, p, harness.Replacement{
				Reset: func() {
					p.Exec(t, "insert overwrite $SCHEMA.feed "+days(1, 3, "old"))
					p.Run(slices.Concat(window, []string{"--full-refresh"})...)
					p.Exec(t, "insert overwrite $SCHEMA.feed "+days(2, 61, "new"))
				},
				Command: command, Query: spans(read), Old: []string{"old|1|3|3"}, New: each.want,
			})
			if each.reader != "" {
				p.WantRows(t, "select count(*) > 0 from $SCHEMA.reader", "true")
			}
		})
	}
}

func TestFailureAtEachStatementOfOthers(t *testing.T) {
	const snapshot = "{% snapshot facts %}{{ config(unique_key='day', strategy='check', check_cols='all') }}select 1 as day, 'LABEL'::text as label{% endsnapshot %}"
	for _, each := range []struct{ name, path, old, new, filter string }{
		{"seed", "seeds/facts.csv", "day,label\n1,old\n", "day,label\n1,new\n", ""},
		{"view", "models/facts.sql", days(1, 1, "old"), "select label, day from (" + days(1, 1, "new") + ") d", ""},
		{"view to table", "models/facts.sql", days(1, 1, "old"), model(table, days(1, 1, "new")), ""},
		{"snapshot", "snapshots/facts.sql", strings.Replace(snapshot, "LABEL", "old", 1), strings.Replace(snapshot, "LABEL", "new", 1), " where dbt_valid_to is null"},
	} {
		if each.name != "seed" && !harness.AllFaults {
			continue
		}
		t.Run(each.name, func(t *testing.T) {
			target, _ := ownTarget(t)
			p := target.NewProject(t, nil)
			failEachStatement(t, p, harness.Replacement{
				Reset: func() {
					p.Write(files{each.path: each.old})
					p.Run("build")
					p.Write(files{each.path: each.new})
				},
				Command: []string{"build"}, Query: "select label from $SCHEMA.facts" + each.filter, Old: []string{"old"}, New: []string{"new"},
			})
		})
	}
}

func failEachStatement(t *testing.T, p *harness.Project, r harness.Replacement) {
	r.Command = append(r.Command, "--threads", "1")
	// This stands for waiting until the dead run's lease has expired.
	r.Recover = func() { p.Exec(t, "delete from $SCHEMA.tenon__leases") }
	r.Check = func() { p.WantRows(t, relations+" and relname ~ '__'") }
	t.Log(p.FailEachStatement(r), "trials")
}
