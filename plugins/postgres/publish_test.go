package postgres

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

func droppedNames(results []*pb.Result) []string {
	var names []string
	for _, result := range results {
		for _, view := range result.GetDropped() {
			names = append(names, view.GetIdentifier()+":"+view.GetKind())
		}
	}
	slices.Sort(names)
	return names
}

func TestRebuildKeepsViews(t *testing.T) {
	for _, test := range []struct{ name, from, to, query string }{
		{"same columns", "table", "table", "select 2 as n, 'b'::text as s"},
		{"new type", "table", "table", "select 2::bigint as n, 'b'::text as s"},
		{"new order", "table", "table", "select 'b'::text as s, 0 as extra, 2 as n"},
		{"view", "view", "view", "select 2 as n, 'b'::text as s, 0 as extra"},
		{"view of new type", "view", "view", "select 2::bigint as n, 'b'::text as s"},
		{"table to view", "table", "view", "select 2 as n, 'b'::text as s"},
		{"view to table", "view", "table", "select 2 as n, 'b'::text as s"},
		{"materialized view", "materialized view", "materialized_view", "select 2 as n, 'b'::text as s"},
	} {
		for _, materialized := range []string{"", "materialized"} {
			t.Run(test.name+" "+materialized, func(t *testing.T) {
				c := newClient(t)
				reader := c.role()
				c.exec(fmt.Sprintf(`create %s base as select 1 as n, 'a'::text as s;
					create view "mid $$ 'le\ %%" with (security_barrier) as select n, s from base;
					comment on view "mid $$ 'le\ %%" is 'it''s 100%%'; comment on column "mid $$ 'le\ %%".n is 'a \ b';
					grant select on "mid $$ 'le\ %%" to %[2]s with grant option; grant update (s) on "mid $$ 'le\ %%" to %[2]s;
					create %[3]s view side as select n from base;
					create view top as select m.n + b.n as total from "mid $$ 'le\ %%" m, base b;
					create view roof as select * from top`, test.from, reader, materialized))
				if materialized != "" {
					c.exec("create unique index side_n on side (n)")
				}
				describe := `select relname, reloptions::text, relacl::text, obj_description(oid, 'pg_class'), col_description(oid, 1),
					(select attacl::text from pg_attribute where attrelid = oid and attnum = 2)
					from pg_class where relnamespace = current_schema()::regnamespace and relname <> 'base'`
				before := c.rows(describe)
				equal(t, droppedNames(c.must(c.build("base", test.to, test.query)...)), []string(nil))
				c.expect("select * from roof", "4")
				c.expect(describe, before...)
				// A materialized view over a view that was redefined in place is not ours to refresh.
				if test.name != "view" || materialized == "" {
					c.expect("select * from side", "2")
				}
			})
		}
	}
}

func TestViewThatCannotFit(t *testing.T) {
	c := newClient(t)
	c.exec(`create table base as select 1 as n, 2 as gone; create view fits as select n from base;
		create view breaks as select gone from base; create materialized view above as select * from breaks`)
	c.mustFail("breaks depends on", c.build("base", "table", "select 5 as n")...)
	c.mustFail("above depends on", c.build("base", "table", "select 5 as n", "breaks", "fits")...)
	c.expect("select * from base, fits, breaks, above", "1|2|1|2|2")
	c.expectRelations("base", "fits", "breaks", "above")

	results := c.must(c.build("base", "table", "select 5 as n", "breaks", "fits", "above")...)
	equal(t, droppedNames(results), []string{"above:materialized_view", "breaks:view"})
	c.expect("select * from fits", "5")
	c.expectRelations("base", "fits")
}

func TestWrongBeliefsAboutTheTarget(t *testing.T) {
	c := newClient(t)
	c.exec("create table listed (n int); create view other_kind as select 1 as n; create table unexpected (n int); create view unexpected__dbt_tmp as select 0")
	c.must(&pb.ListRelations{Schema: c.relation("", "")})
	c.exec("create view late as select * from listed")
	unexpected := c.build("unexpected", "table", "select 7 as n")
	unexpected[3].(*pb.Publish).Existing = nil
	c.must(slices.Concat(c.build("listed", "table", "select 7 as n"), c.build("other_kind", "table", "select 7 as n"),
		c.build("missing", "table", "select 7 as n"), unexpected)...)
	c.expect("select * from late, other_kind, missing, unexpected", "7|7|7|7")
	c.expectRelations("listed", "late", "other_kind", "missing", "unexpected")
}

func TestRebuiltViewStartsWithNoGrantsOrComments(t *testing.T) {
	c := newClient(t)
	c.exec("create view v as select 1 as n; comment on view v is 'old'; grant select on v to " + c.role())
	c.must(c.build("v", "view", "select 2 as n")...)
	c.expect("select n, obj_description('v'::regclass, 'pg_class') from v", "2|null")
	equal(t, len(c.must(&pb.GetGrants{Relation: c.relation("v", "view")})[0].GetGrants()), 0)
}

func TestViewMayNotReadItself(t *testing.T) {
	c := newClient(t)
	c.exec("create view a as select 1 as n; create view b as select * from a; create view c as select * from b")
	c.mustFail("would read itself", c.build("a", "view", "select * from c")...)
	c.mustFail("would read itself", c.build("a", "view", "select * from a")...)
	c.must(c.build("a", "table", "select n + 1 as n from c")...)
	c.expect("select * from c", "2")
}

func TestAnotherRolesView(t *testing.T) {
	admin := newClient(t)
	analyst := admin.role()
	builder, guest := admin.another(map[string]any{"role": admin.role()}), admin.another(map[string]any{"role": analyst})
	builder.exec("create table base (n int primary key); insert into base values (1); create index stale on base (n); grant select on base to " + analyst)
	guest.exec("create view theirs as select n from base")

	batch := builder.build("base", "table", "select 2 as n, 'new'::text as added")
	index := &pb.AlterIndexes{Relation: builder.relation("base__dbt_tmp", "table"), Create: []*pb.Index{{Name: "fresh", Columns: []string{"added"}}}}
	builder.must(slices.Insert(batch, 3, proto.Message(index))...)
	guest.expect("select * from theirs", "2")
	builder.expect("select * from base", "2|new")
	builder.expect("select indexname from pg_indexes where schemaname = current_schema() and tablename = 'base'", "fresh")

	builder.mustFail("must be owner of view theirs", builder.build("base", "table", "select 'x' as n")...)
	admin.expectRelations("base", "theirs")

	// A superuser can make the view anew, and it stays its owner's.
	admin.must(admin.build("base", "table", "select 3.5 as n")...)
	guest.expect("select n, pg_get_userbyid(relowner) from theirs, pg_class where oid = 'theirs'::regclass", "3.5|"+analyst)

	// Configured grants are the whole truth about who may read.
	admin.node = &pb.Node{Config: sdk.MapOf(map[string]any{"grants": map[string]any{"select": []string{}}})}
	admin.must(admin.build("base", "table", "select 4.5 as n")...)
	guest.mustFail("permission denied", &pb.Execute{Sql: "select * from theirs"})
}

func TestAlterColumnsUnderViews(t *testing.T) {
	c := newClient(t)
	c.exec(`create table t as select 'abc'::varchar(3) as s, 1 as n, 2 as gone;
		create view wide as select s from t; create view over as select * from wide; create view breaks as select gone from t`)
	table := c.relation("t", "table")
	c.must(&pb.AlterColumns{Relation: table, Retype: []*pb.Column{{Name: "s", Type: "varchar(9)"}}})
	c.expect("select s, format_type(atttypid, atttypmod) from over, pg_attribute where attrelid = 'over'::regclass", "abc|character varying(9)")
	c.mustFail("too long", &pb.AlterColumns{Relation: table, Retype: []*pb.Column{{Name: "s", Type: "varchar(2)"}}})

	drop := &pb.AlterColumns{Relation: table, Drop: []*pb.Column{{Name: "gone"}}}
	c.mustFail("breaks depends on", drop)
	drop.Expendable = []*pb.Relation{c.relation("breaks", "view")}
	equal(t, droppedNames(c.must(drop)), []string{"breaks:view"})
	equal(t, droppedNames(c.must(&pb.Drop{Relation: table})), []string{"over:view", "wide:view"})
}

func TestRebuildYieldsToAReaderInEitherOrder(t *testing.T) {
	for _, order := range [][2]string{{"base", "v"}, {"v", "side"}, {"side", "v"}} {
		reader := newClient(t)
		builder, watcher := reader.another(nil), reader.another(nil)
		reader.exec("create table base as select 1 as n; create view v as table base; create view side as table base")
		pid := builder.rows("select pg_backend_pid()")[0]
		reader.must(&pb.Begin{}, &pb.Execute{Sql: "table " + order[0]})
		failures := make(chan *pb.Failure)
		go func() {
			failures <- lastFailure(builder.send(t.Context(), true, builder.build("base", "table", "select 2 as n")...))
		}()
		watcher.await("select count(*) = 1 from pg_locks where not granted and pid = " + pid)
		reader.expect("table "+order[1], "1")
		reader.must(&pb.Commit{})
		equal(t, <-failures, (*pb.Failure)(nil))
		reader.expect("select * from v, side", "2|2")
	}
}

func TestRebuildsAndReadersNeverDeadlock(t *testing.T) {
	c := newClient(t)
	tables := []string{"north", "south", "east"}
	for _, name := range tables {
		c.exec("create table " + name + " as select 0 as n")
	}
	c.exec(`create view one_way as table north union table south union table east;
		create view other_way as table east union table south union table north;
		create view both_ways as table other_way union table one_way union table south`)

	const rounds = 12
	var readers, builders sync.WaitGroup
	reading, stop := context.WithCancel(context.Background())
	for _, query := range []string{"select from both_ways", "select from one_way", "select from other_way"} {
		reader := c.another(nil)
		readers.Go(func() {
			for reading.Err() == nil {
				if failure := lastFailure(reader.send(context.Background(), true, &pb.Execute{Sql: query, QueryOnly: true})); failure != nil {
					t.Errorf("%s: %s", query, failure.GetMessage())
					return
				}
			}
		})
	}
	for _, name := range tables {
		builder := c.another(nil)
		builders.Go(func() {
			for round := 1; round <= rounds; round++ {
				// Every few rounds the type changes, so that views are made anew.
				query := fmt.Sprintf("select %d::%s as n", round, []string{"bigint", "numeric"}[round/4%2])
				if failure := lastFailure(builder.send(context.Background(), true, builder.build(name, "table", query)...)); failure != nil {
					t.Errorf("rebuilding %s: %s", name, failure.GetMessage())
					return
				}
			}
		})
	}
	builders.Wait()
	stop()
	readers.Wait()
	c.expect("select * from both_ways", fmt.Sprint(rounds))
}

func BenchmarkRebuild(b *testing.B) {
	for _, test := range []struct{ name, kind, setup string }{
		{"table", "table", ""},
		{"table under a view", "table", "create view v as select * from m"},
		{"view", "view", ""},
		{"view under a view", "view", "create view v as select * from m"},
	} {
		b.Run(test.name, func(b *testing.B) {
			c := newClient(b)
			c.exec("create " + test.kind + " m as select 1 as n; " + test.setup)
			for b.Loop() {
				b.StopTimer()
				c.must(&pb.ListRelations{Schema: c.relation("", "")})
				b.StartTimer()
				if failure := lastFailure(c.send(b.Context(), true, c.build("m", test.kind, "select 1 as n")...)); failure != nil {
					b.Fatal(failure)
				}
			}
		})
	}
}
