package postgres

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/protobuf/proto"

	"tenon/plugins/pgfamily"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

// countingProxy stands before the server and counts the times that a client
// spoke after having been answered.
func countingProxy(t *testing.T) (port int, trips *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	config, err := pgconn.ParseConfig("")
	if err != nil {
		t.Fatal(err)
	}
	trips = &atomic.Int32{}
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		network, address := pgconn.NetworkAddress(config.Host, config.Port)
		server, err := net.Dial(network, address)
		if err != nil {
			return
		}
		defer server.Close()
		var answered atomic.Bool
		go func() { _, _ = io.Copy(io.MultiWriter(onWrite(func() { answered.Store(true) }), client), server) }()
		_, _ = io.Copy(io.MultiWriter(onWrite(func() {
			if answered.Swap(false) {
				trips.Add(1)
			}
		}), server), client)
	}()
	return listener.Addr().(*net.TCPAddr).Port, trips
}

type onWrite func()

func (f onWrite) Write(data []byte) (int, error) {
	f()
	return len(data), nil
}

func TestOneRoundTripForEachNode(t *testing.T) {
	port, trips := countingProxy(t)
	c := newClient(t).another(map[string]any{"host": "127.0.0.1", "port": port, "sslmode": "disable"})
	c.exec("create table alone (n int); create table base (n int); create view v as table base; create view top as table v; create table seed (n int)")
	c.must(&pb.ListRelations{Schema: c.relation("", "")})
	rows := sdk.NewRowsBuilder(pb.VectorKind_VECTOR_KIND_INTEGER)
	rows.Integer(0, 4)
	rows.EndRow()
	seed, stage := c.relation("seed", "table"), &pb.Relation{Identifier: "stage", Temporary: true}
	hook := proto.Message(&pb.Execute{Sql: "analyze base; comment on table base is 'x'"})
	for name, batch := range map[string][]proto.Message{
		"table":              c.build("alone", "table", "select 1 as n"),
		"table under a view": slices.Insert(c.build("base", "table", "select 1 as n"), 4, hook),
		"view under a view":  c.build("v", "view", "select n from base"),
		"test":               {&pb.Execute{Sql: "select count(*) from base", Fetch: true, QueryOnly: true}},
		"seed": {
			&pb.Lock{Relation: seed}, &pb.Begin{}, &pb.Truncate{Relation: seed},
			&pb.LoadRows{Relation: seed, Columns: []*pb.ColumnDefinition{{Name: "n"}}, Rows: rows.Take()}, &pb.Commit{},
		},
		"increment": {
			&pb.Stage{Stage: stage, Query: "select 1 as n"},
			&pb.Fold{Target: seed, Stage: stage, Strategy: "delete+insert", Columns: []string{"n"}, UniqueKey: []string{"n"}},
		},
	} {
		trips.Store(0)
		if failure := lastFailure(c.send(t.Context(), true, batch...)); failure != nil || trips.Load() != 1 {
			t.Errorf("%s: %d round trips, failure %v", name, trips.Load(), failure)
		}
	}
}

func TestResultsAreExactInAPipeline(t *testing.T) {
	c := newClient(t)
	table := c.relation("t", "table")
	results := c.send(t.Context(), false,
		&pb.Prepare{Target: table, Scratch: table, Query: "select 1 as n union select 2"},
		&pb.Execute{Sql: "select nope", QueryOnly: true},
		&pb.Drop{Relation: table})
	equal(t, len(results), 2)
	equal(t, []any{results[0].GetStatus(), results[0].GetRowsAffected()}, []any{"SELECT 2", int64(2)})
	failure := lastFailure(results)
	equal(t, []any{failure.GetCode(), failure.GetSql(), failure.GetPosition()}, []any{"42703", "select nope", int32(8)})
	c.expect("select * from t", "1", "2")
	prepared := c.must(c.build("v", "view", "select 1")...)[2]
	equal(t, []any{len(prepared.GetStatements()), prepared.GetHousekeeping(), prepared.GetRowsAffected()}, []any{2, []int32{0}, int64(-1)})

	// A deferred constraint fails only when its statement commits.
	c.exec("create table d (n int unique deferrable initially deferred)")
	results = c.send(t.Context(), false, &pb.Fold{Target: c.relation("d", "table"), Stage: table, Strategy: "append", Columns: []string{"n"}},
		&pb.Fold{Target: c.relation("d", "table"), Stage: table, Strategy: "append", Columns: []string{"n"}}, &pb.Drop{Relation: table})
	equal(t, []any{len(results), lastFailure(results).GetCode()}, []any{2, pgfamily.UniqueViolation})
	c.expect("select * from d", "1", "2")
}

func TestUserSQL(t *testing.T) {
	c := newClient(t)
	c.exec("create table t (n int)")
	c.must(&pb.Execute{Sql: "vacuum t"}, &pb.Execute{Sql: "create index concurrently on t (n)"}, &pb.Execute{Sql: "-- nothing"})
	// A hook's COMMIT keeps what came before it.
	c.mustFail("division by zero", &pb.Begin{}, &pb.Execute{Sql: "insert into t values (1); commit"}, &pb.Begin{},
		&pb.Execute{Sql: "insert into t values (2)"}, &pb.Execute{Sql: "select 1/0"})
	c.expect("select * from t", "1")
	result := c.must(&pb.Execute{Sql: "select 1; select 'last', 2", Fetch: true})[0]
	equal(t, []any{len(result.GetColumns()), sdk.Cell(result.GetRows().GetVectors()[0], 0)}, []any{2, "last"})
	equal(t, c.must(&pb.Execute{Sql: "select 1; delete from t", Fetch: true})[0].GetRows(), (*pb.Rows)(nil))
	c.mustFail("no standard input", &pb.Execute{Sql: "copy t from stdin"})
	c.mustFail("no standard input", &pb.Execute{Sql: "copy t from stdin", QueryOnly: true})
	c.mustFail("NUL", &pb.Execute{Sql: "select '\x00'"})
	c.expect("select 1", "1")
}

func TestReleaseResetsTheSession(t *testing.T) {
	admin := newClient(t)
	role := admin.role()
	c := admin.another(map[string]any{"role": strings.ToUpper(role), "application_name": "it's us", "keepalives_idle": "30"})
	const settings = "select current_user, current_setting('search_path'), current_setting('application_name'), to_regclass('pg_temp.x') is null, pg_backend_pid()"
	before := c.rows(settings)
	equal(t, strings.Split(before[0], "|")[:4], []string{role, c.schema, "it's us", "true"})
	c.send(t.Context(), true, &pb.Execute{Sql: "reset role; set search_path to public; set application_name to other; create temp table x ()"})
	c.expect(settings, before...)
	// This role may not create schemas, but need not.
	c.must(&pb.CreateSchema{Schema: c.relation("", "")})
	c.mustFail("permission denied", &pb.CreateSchema{Schema: &pb.Relation{Schema: uniqueName()}})
}

func TestAutocommit(t *testing.T) {
	c := newClient(t).another(map[string]any{"autocommit": true})
	c.mustFail("division by zero", &pb.Begin{}, &pb.Execute{Sql: "create table t ()"}, &pb.Execute{Sql: "vacuum t"}, &pb.Execute{Sql: "select 1/0"})
	c.expectRelations("t")

	c.exec("insert into t default values")
	c.node = &pb.Node{UniqueId: "seed.shop.t"}
	c.mustFail("division by zero", &pb.Begin{}, &pb.Truncate{Relation: c.relation("t", "table")}, &pb.Execute{Sql: "select 1/0"})
	c.expect("select count(*) from t", "1")
}

// await polls a query until it is true.
func (c *client) await(sql string) {
	c.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); c.rows(sql)[0] != "true"; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("never true: %s", sql)
		}
	}
}

func TestLockWaitIsAnnouncedAndCanBeCanceled(t *testing.T) {
	holder := newClient(t)
	waiter := holder.another(nil)
	lock := &pb.Lock{Relation: holder.relation("t", "")}
	holder.must(lock)
	pid := waiter.rows("select pg_backend_pid()")[0]
	ctx, cancel := context.WithCancel(t.Context())
	failures := make(chan *pb.Failure)
	go func() { failures <- lastFailure(waiter.send(ctx, true, lock, &pb.Execute{Sql: "create table t ()"})) }()
	holder.await("select count(*) = 1 from pg_locks where not granted and pid = " + pid)
	cancel()
	equal(t, (<-failures).GetKind(), pb.FailureKind_FAILURE_KIND_CANCELED)
	equal(t, waiter.notices, []string{fmt.Sprintf(`waiting for another run to finish with "%s"."t"`, holder.schema)})
	waiter.expectRelations()
}

func TestLostConnectionFailsUntilRelease(t *testing.T) {
	c := newClient(t)
	for _, sql := range []string{"select pg_terminate_backend(pg_backend_pid())", "select 1"} {
		equal(t, lastFailure(c.send(t.Context(), false, &pb.Execute{Sql: sql})).GetKind(), pb.FailureKind_FAILURE_KIND_CONNECTION)
	}
	c.send(t.Context(), true)
	c.expect("select 1", "1")
}

func TestConnectionFailures(t *testing.T) {
	c := newClient(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	const password = `hunter' \2`
	for says, changes := range map[string]map[string]any{
		"refused":        {"host": "127.0.0.1", "port": listener.Addr().(*net.TCPAddr).Port, "password": password},
		"does not exist": {"dbname": uniqueName()},
		"CA file":        {"host": "127.0.0.1", "sslmode": "verify-ca", "sslrootcert": t.TempDir() + "/none.crt", "password": password},
	} {
		if failure := c.another(changes).mustFail(says, &pb.Execute{Sql: "select 1"}); strings.Contains(failure.String(), "hunter") {
			t.Errorf("the password shows in %v", failure)
		}
	}
	c.mustFail("cross-database", &pb.ListRelations{Schema: &pb.Relation{Database: "elsewhere", Schema: "public"}})
}

func TestProfile(t *testing.T) {
	_, err := decodeProfile(sdk.MapOf(map[string]any{"hots": "h", "port": 70000, "user": "u", "dbname": "d", "schema": "s", "sslmode": "requir"}))
	failure := sdk.FailureOf(err)
	var hints []string
	for _, mistake := range append([]*pb.Failure{failure}, failure.GetOthers()...) {
		hints = append(hints, mistake.GetKey()+": "+mistake.GetHint())
	}
	equal(t, hints, []string{`host: "hots" is set; did you mean "host"?`, `sslmode: did you mean "require"?`, "port: "})

	home := t.TempDir()
	if err := os.WriteFile(home+"/.pgpass", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	p := &profile{SSLMode: new("require"), SSLCert: new("certs/me.crt")}
	settings := p.settings(map[string]string{"HOME": home, "PGSSLMODE": "disable", "PGTZ": "Asia/Tokyo"}, "/project")
	equal(t, []string{settings["sslmode"], settings["timezone"], settings["sslcert"], settings["passfile"], settings["sslrootcert"]},
		[]string{"require", "Asia/Tokyo", "/project/certs/me.crt", home + "/.pgpass", ""})
}

func TestJITIsOffUnlessChosen(t *testing.T) {
	c := newClient(t)
	c.send(t.Context(), true, &pb.Execute{Sql: "set jit to on"})
	c.expect("show jit", "off")

	target, err := Adapter{}.Open(t.Context(), &pb.OpenRequest{Profile: sdk.MapOf(serverProfile(t)), Environment: map[string]string{"PGOPTIONS": "-c jit=on"}})
	if err != nil {
		t.Fatal(err)
	}
	chosen := &client{t: t, session: target.NewSession(false)}
	defer chosen.session.Close()
	chosen.expect("show jit", "on")
}
