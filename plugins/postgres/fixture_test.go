package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

// serverProfile points at the server that PGHOST, PGPORT and PGUSER name.
func serverProfile(t testing.TB) map[string]any {
	t.Helper()
	if os.Getenv("PGHOST") == "" {
		t.Fatal("these tests need a PostgreSQL server: set PGHOST, PGPORT and PGUSER, or run make test")
	}
	return map[string]any{
		"type": "postgres", "host": os.Getenv("PGHOST"), "port": cmp.Or(os.Getenv("PGPORT"), "5432"),
		"user": cmp.Or(os.Getenv("PGUSER"), "postgres"), "password": os.Getenv("PGPASSWORD"),
		"dbname": cmp.Or(os.Getenv("PGDATABASE"), "postgres"), "schema": "public",
	}
}

func uniqueName() string { return "tenon_" + strings.ToLower(rand.Text()[:10]) }

// client is one session, whose search path is a schema of the test's own.
type client struct {
	t       testing.TB
	schema  string
	session sdk.Session
	node    *pb.Node

	mu      sync.Mutex
	notices []string
}

func newClient(t testing.TB) *client {
	t.Helper()
	c := (&client{t: t, schema: uniqueName()}).another(nil)
	c.exec("create schema " + c.schema)
	// A new session, since the test may have broken the first.
	t.Cleanup(func() { c.session.Close(); c.another(nil).exec("drop schema if exists " + c.schema + " cascade") })
	return c
}

// another opens a session on the same schema, with changes to the profile.
func (c *client) another(changes map[string]any) *client {
	c.t.Helper()
	profile := serverProfile(c.t)
	profile["search_path"] = c.schema
	maps.Copy(profile, changes)
	target, err := Adapter{}.Open(context.Background(), &pb.OpenRequest{Profile: sdk.MapOf(profile)})
	if err != nil {
		c.t.Fatal(err)
	}
	other := &client{t: c.t, schema: c.schema, session: target.NewSession(false)}
	c.t.Cleanup(func() { other.session.Close() })
	return other
}

// role makes a role that may use the schema.
func (c *client) role() string {
	name := uniqueName()
	c.exec(fmt.Sprintf("create role %[1]s; grant all on schema %[2]s to %[1]s", name, c.schema))
	c.t.Cleanup(func() { c.another(nil).exec(fmt.Sprintf("drop owned by %[1]s cascade; drop role %[1]s", name)) })
	return name
}

func (c *client) relation(name, kind string) *pb.Relation {
	return &pb.Relation{Schema: c.schema, Identifier: name, Kind: kind}
}

// operations wraps messages such as *pb.Begin as operations.
func operations(messages []proto.Message) []*pb.Operation {
	wrapped := make([]*pb.Operation, len(messages))
	for i, message := range messages {
		wrapped[i] = &pb.Operation{}
		fields := wrapped[i].ProtoReflect().Descriptor().Fields()
		for f := range fields.Len() {
			if fields.Get(f).Message() == message.ProtoReflect().Descriptor() {
				wrapped[i].ProtoReflect().Set(fields.Get(f), protoreflect.ValueOfMessage(message.ProtoReflect()))
			}
		}
	}
	return wrapped
}

func (c *client) send(ctx context.Context, release bool, messages ...proto.Message) []*pb.Result {
	return c.session.Run(ctx, &sdk.Batch{
		Node: c.node, Operations: operations(messages), Release: release,
		SendRows: func(int, *pb.Rows) error { return nil },
		Notify: func(text string) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.notices = append(c.notices, text)
		},
	}).GetResults()
}

func lastFailure(results []*pb.Result) *pb.Failure { return results[len(results)-1].GetFailure() }

func (c *client) must(messages ...proto.Message) []*pb.Result {
	c.t.Helper()
	results := c.send(context.Background(), false, messages...)
	if failure := lastFailure(results); failure != nil {
		c.t.Fatalf("operation %d failed: %s (%s) in %.300s", len(results)-1, failure.GetMessage(), failure.GetCode(), failure.GetSql())
	}
	return results
}

func (c *client) mustFail(says string, messages ...proto.Message) *pb.Failure {
	c.t.Helper()
	failure := lastFailure(c.send(context.Background(), true, messages...))
	if failure == nil || !strings.Contains(failure.GetMessage(), says) {
		c.t.Fatalf("want a failure that says %q, got %q", says, failure.GetMessage())
	}
	return failure
}

func (c *client) exec(sql string) {
	c.t.Helper()
	c.must(&pb.Execute{Sql: sql})
}

// rows gives a query's rows, with | between cells.
func (c *client) rows(sql string) []string {
	c.t.Helper()
	batch := c.must(&pb.Execute{Sql: sql, Fetch: true, QueryOnly: true})[0].GetRows()
	var rows []string
	for row := range int(batch.GetCount()) {
		var cells []string
		for _, vector := range batch.GetVectors() {
			if sdk.IsNull(vector, row) {
				cells = append(cells, "null")
			} else {
				cells = append(cells, string(sdk.AppendCell(nil, vector, row)))
			}
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

// expect checks a query's rows, in any order.
func (c *client) expect(sql string, want ...string) {
	c.t.Helper()
	got := c.rows(sql)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		c.t.Errorf("%s\n got %q\nwant %q", sql, got, want)
	}
}

// build is the batch that builds a model.
func (c *client) build(name, kind, query string, expendable ...string) []proto.Message {
	target, scratch := c.relation(name, kind), c.relation(name+"__dbt_tmp", kind)
	publish := &pb.Publish{Target: target, Scratch: scratch, Existing: target}
	for _, view := range expendable {
		publish.Expendable = append(publish.Expendable, c.relation(view, "view"))
	}
	return []proto.Message{&pb.Lock{Relation: target}, &pb.Begin{}, &pb.Prepare{Target: target, Scratch: scratch, Query: query}, publish, &pb.Commit{}}
}

func (c *client) expectRelations(want ...string) {
	c.t.Helper()
	c.expect("select relname from pg_class where relkind <> 'i' and relnamespace = current_schema()::regnamespace", want...)
}

func equal(t testing.TB, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
