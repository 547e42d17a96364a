package adapter

import (
	"context"
	"errors"
	"strings"
	"testing"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/py"
	pb "tenon/sdk/adapterv1"
)

func TestQueuedOperationsShareABatch(t *testing.T) {
	session := openFake(t).Session(t.Context())
	if err := session.Release(); err != nil {
		t.Fatal(err)
	}
	session.Begin()
	first := session.Queue(&pb.Execute{Sql: "one"})
	session.Commit()
	second := session.Queue(&pb.Execute{Sql: "two"})
	if err := session.Release(); err != nil {
		t.Fatal(err)
	}
	if first.GetStatus() != "batch 1" || second.GetStatus() != "batch 1" {
		t.Errorf("they ran in %q and %q", first.GetStatus(), second.GetStatus())
	}
}

func TestFailureEndsTheBatch(t *testing.T) {
	session := openFake(t).Session(t.Context())
	session.Queue(&pb.Execute{Sql: "fail column"})
	later, err := session.Do(&pb.Execute{Sql: "two"})
	wantError(t, err, "no column\nLINE 1: fail column\n             ^")
	if later.Result != nil || diag.KindOf(err) != diag.Database || FailureOf(err).GetPosition() != 6 {
		t.Errorf("the later result is %v, and the failure %v", later.Result, FailureOf(err))
	}
}

func TestSecretsReachNoErrorOrEvent(t *testing.T) {
	var logged strings.Builder
	session := openFake(t, sinkFunc(func(event *events.Event) { logged.WriteString(event.Message + "\n") })).Session(t.Context())
	session.Attach(&pb.Node{UniqueId: "model.shop.orders"}, nil)
	_, err := session.Do(&pb.Execute{Sql: "fail hunter2"})
	wantError(t, err, "no *****")
	if all := err.Error() + logged.String(); strings.Contains(all, "hunter2") || !strings.Contains(all, "On model.shop.orders: fail *****") {
		t.Error(all)
	}
}

func TestCancelEndsAWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	session := openFake(t, sinkFunc(func(*events.Event) { cancel() })).Session(ctx)
	if _, err := session.Do(&pb.Execute{Sql: "hang"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTooManyRows(t *testing.T) {
	session := openFake(t).Session(t.Context())
	_, err := session.Do(&pb.Execute{Sql: "flood", Fetch: true})
	wantError(t, err, "more than tenon holds in memory")
	if _, err := session.Do(&pb.Execute{Sql: "again"}); err != nil {
		t.Errorf("the session did not recover: %v", err)
	}
}

func TestCacheFollowsOperations(t *testing.T) {
	name := func(identifier, kind string) *pb.Relation {
		return &pb.Relation{Schema: "shop", Identifier: identifier, Kind: kind}
	}
	publish := &pb.Publish{Target: name("totals", "view")}
	for title, c := range map[string]struct {
		operations []Operation
		want       string
	}{
		"listing":            {nil, "orders:table"},
		"publish":            {[]Operation{&pb.Begin{}, publish, &pb.Commit{}}, "orders:table totals:view"},
		"drop":               {[]Operation{&pb.Drop{Relation: name("orders", "")}}, ""},
		"rename":             {[]Operation{&pb.Rename{From: name("orders", ""), To: name("old", "")}}, "old:table"},
		"never committed":    {[]Operation{&pb.Begin{}, &pb.Drop{Relation: name("orders", "")}, publish}, "orders:table"},
		"failed":             {[]Operation{&pb.Begin{}, publish, &pb.Execute{Sql: "fail now"}}, "orders:table"},
		"failed after":       {[]Operation{&pb.Begin{}, publish, &pb.Commit{}, &pb.Execute{Sql: "fail now"}}, "orders:table totals:view"},
		"lock finds nothing": {[]Operation{&pb.Lock{Relation: name("orders", "")}}, ""},
		"unquoted folds":     {[]Operation{&pb.Drop{Relation: &pb.Relation{Schema: "shop", Identifier: "ORDERS", Unquoted: &pb.Parts{Identifier: true}}}}, ""},
		"quoted does not":    {[]Operation{&pb.Drop{Relation: name("ORDERS", "")}}, "orders:table"},
	} {
		t.Run(title, func(t *testing.T) {
			session := openFake(t).Session(t.Context())
			if err := session.FillCache([]*pb.Relation{name("", "")}); err != nil {
				t.Fatal(err)
			}
			for _, operation := range c.operations {
				session.Queue(operation)
			}
			_ = session.Release()
			relations, err := session.Relations(name("", ""))
			var got []string
			for _, relation := range relations {
				got = append(got, relation.GetIdentifier()+":"+relation.GetKind())
			}
			if err != nil || strings.Join(got, " ") != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestSchemaIsListedOnce(t *testing.T) {
	target := openFake(t)
	first, second := target.Session(t.Context()), target.Session(t.Context())
	for _, session := range []*Session{first, second} {
		if found, err := session.Lookup(&pb.Relation{Schema: "shop", Identifier: "orders"}); err != nil || found.GetKind() != "table" {
			t.Fatalf("got %v, %v", found, err)
		}
	}
	if second.stream != nil {
		t.Error("the second session asked the plugin")
	}
}

func TestValuesCrossAndReturn(t *testing.T) {
	sent := py.DictOf("z", nil, "list", py.NewList(true, int64(-3), 1.5, "é"), "nested", py.DictOf("a", "b"))
	encoded, err := ToValue(sent)
	if got := FromValue(encoded, nil); err != nil || py.Repr(got) != py.Repr(sent) {
		t.Errorf("got %s, %v", py.Repr(got), err)
	}
	loop := py.NewList()
	loop.Append(loop)
	if _, err := ToValue(loop); !errors.Is(err, py.ErrLimit) {
		t.Errorf("a list that holds itself gave %v", err)
	}
}
