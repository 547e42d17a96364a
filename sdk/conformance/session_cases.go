package conformance

import (
	"slices"
	"sync/atomic"
	"time"

	pb "tenon/sdk/adapterv1"
)

func schemaCases() []testCase {
	return []testCase{
		newCase("schemas/create-and-drop", schemaComesAndGoes, schemas),
		newCase("schemas/side-by-side", schemaIsCreatedSideBySide, schemas),
		newCase("edits/drop", dropRemoves, relationEdits),
		newCase("edits/rename", renameKeepsRows, relationEdits),
		newCase("edits/truncate", truncateKeepsColumns, relationEdits),
	}
}

func (t *trial) wantSchemaListed(after string, want bool) {
	listed := t.main.do(&pb.ListSchemas{Database: t.database}).GetRelations()
	if got := slices.ContainsFunc(listed, func(r *pb.Relation) bool { return r.GetSchema() == t.schema }); got != want {
		t.failf("ListSchemas after %s: the schema is listed: %t, want %t", after, got, want)
	}
}

func schemaComesAndGoes(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(&pb.CreateSchema{Schema: t.home()})
	t.main.wantRows("a second CreateSchema", orders, "1|one")
	t.wantSchemaListed("CreateSchema", true)
	t.main.do(&pb.DropSchema{Schema: t.home()}, &pb.DropSchema{Schema: t.home()})
	t.wantSchemaListed("DropSchema", false)
}

func schemaIsCreatedSideBySide(t *trial) {
	var runs []func()
	for range maxSessions - 1 {
		session := t.newSession()
		session.do(&pb.Execute{Sql: t.selectOf("1")})
		runs = append(runs, func() { session.do(&pb.CreateSchema{Schema: t.home()}) })
	}
	for range 5 {
		t.main.do(&pb.DropSchema{Schema: t.home()})
		t.together(runs...)
	}
	t.wantSchemaListed("CreateSchema on several sessions", true)
}

func dropRemoves(t *trial) {
	if t.declares(views) {
		t.main.do(&pb.Drop{Relation: t.main.create(t.view("report"), t.labels("1|one"))})
	}
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(&pb.Drop{Relation: orders}, &pb.Drop{Relation: orders})
	t.main.wantRelations("Drop")
}

func renameKeepsRows(t *trial) {
	orders, sales := t.main.create(t.table("orders"), t.labels("1|one")), t.table("sales")
	t.main.do(&pb.Rename{From: orders, To: sales})
	t.main.wantRelations("Rename", "table sales")
	t.main.wantRows("Rename", sales, "1|one")
}

func truncateKeepsColumns(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(&pb.Truncate{Relation: orders})
	t.main.wantRows("Truncate", orders)
	t.main.wantColumns("Truncate", orders, "id", "label")
}

func transactionCases() []testCase {
	return []testCase{
		newCase("transactions/commit", commitShowsRows, transactions),
		newCase("transactions/rollback", rollbackUndoesPublish, transactions),
		newCase("transactions/release", releaseRollsBack, transactions),
		newCase("transactions/disconnect", disconnectRollsBack, transactions),
		newCase("transactions/commit-as-text", commitAsTextIsNoticed, transactions),
		newCase("transactions/missing-relation", lookupKeepsTransaction, transactions),
		newCase("read-only/refuses-writes", readOnlyRefusesWrites, readOnly),
	}
}

func (t *trial) wantTransaction(after string, answer reply, want bool) {
	if answer.GetInTransaction() != want {
		t.failf("in_transaction after %s: got %t, want %t", after, answer.GetInTransaction(), want)
	}
}

func commitShowsRows(t *trial) {
	orders, other := t.main.create(t.table("orders"), t.labels("1|one")), t.newSession()
	t.wantTransaction("Begin, twice", t.main.succeed(false, &pb.Begin{}, t.insert(orders, "2|two"), &pb.Begin{}), true)
	other.wantRows("an insert that is not committed", orders, "1|one")
	t.wantTransaction("Commit, twice", t.main.succeed(false, &pb.Commit{}, &pb.Commit{}), false)
	other.wantRows("Commit", orders, "1|one", "2|two")
}

func rollbackUndoesPublish(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|old"))
	t.main.do(&pb.Begin{}, prepare(orders, t.labels("2|new")), publish(orders, orders))
	t.main.wantRows("Publish in a transaction", orders, "2|new")
	t.wantTransaction("Rollback, twice", t.main.succeed(false, &pb.Rollback{}, &pb.Rollback{}), false)
	t.main.wantRows("Rollback", orders, "1|old")
	t.main.wantRelations("Rollback", "table orders")
}

func releaseRollsBack(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(&pb.Begin{}, t.insert(orders, "2|two"))
	t.wantTransaction("a release", t.main.release(), false)
	t.main.wantRows("a release", orders, "1|one")
	t.main.refuse("it reads a missing table",
		&pb.Begin{}, t.insert(orders, "3|three"), &pb.Execute{Sql: "select * from " + t.name(t.table("missing"))})
	t.main.wantRows("a failure and a release", orders, "1|one")
}

func disconnectRollsBack(t *trial) {
	orders, lost := t.main.create(t.table("orders"), t.labels("1|one")), t.newSession()
	lost.do(&pb.Begin{}, t.insert(orders, "2|two"))
	lost.disconnect()
	t.close()
	t.open()
	t.main.wantRows("a session ended in a transaction", orders, "1|one")
}

// Hooks end and start transactions in their own text.
func commitAsTextIsNoticed(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	answer := t.main.succeed(false, &pb.Begin{}, t.insert(orders, "2|two"), &pb.Execute{Sql: "commit"})
	t.wantTransaction("Execute of commit", answer, false)
	t.main.do(&pb.Commit{})
	t.main.release()
	t.main.wantRows("Execute of commit", orders, "1|one", "2|two")
}

func lookupKeepsTransaction(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(&pb.Begin{}, t.insert(orders, "2|two"), &pb.GetColumns{Relation: t.table("missing")}, &pb.Commit{})
	t.main.wantRows("GetColumns of a missing relation in a transaction", orders, "1|one", "2|two")
}

func readOnlyRefusesWrites(t *trial) {
	orders, reader := t.main.create(t.table("orders"), t.labels("1|one")), t.newSession()
	reader.readOnly = true
	reader.wantRows("Publish", orders, "1|one")
	const reason = "the session is read-only"
	reader.refuse(reason, t.insert(orders, "2|two"))
	reader.refuse(reason, prepare(orders, t.labels("3|three")), publish(orders, orders))
	reader.refuse(reason, &pb.Execute{Sql: "drop table " + t.name(orders)})
	if t.declares(transactions) {
		reader.refuse(reason, &pb.Begin{}, &pb.Execute{Sql: "commit"}, t.insert(orders, "4|four"))
	}
	reader.wantRows("refused writes", orders, "1|one")
}

func lockCases() []testCase {
	return []testCase{
		newCase("locks/take-turns", locksTakeTurns, locks),
		newCase("locks/other-relation", locksAreByRelation, locks),
		newCase("locks/disconnect", disconnectFreesLock, locks),
	}
}

func locksTakeTurns(t *trial) {
	orders, waiter := t.table("orders"), t.newSession()
	if found := t.main.do(&pb.Lock{Relation: orders}).GetRelations(); len(found) > 0 {
		t.failf("Lock found a relation that does not exist")
	}
	var releasing atomic.Bool
	t.together(func() {
		found := waiter.do(&pb.Lock{Relation: orders}).GetRelations()
		if !releasing.Load() {
			t.failf("Lock returned while another session held the relation")
		}
		if len(found) != 1 || found[0].GetKind() != "table" {
			t.failf("Lock must give the table that the holder before built; got %v", found)
		}
	}, func() {
		defer t.main.release()
		// The lock must outlast the write's own commit.
		t.main.create(orders, t.labels("1|one"))
		time.Sleep(settleTime)
		releasing.Store(true)
	})
}

func locksAreByRelation(t *trial) {
	t.main.do(&pb.Lock{Relation: t.table("orders")}, &pb.Lock{Relation: t.table("orders")})
	t.newSession().do(&pb.Lock{Relation: t.table("customers")})
}

func disconnectFreesLock(t *trial) {
	lost := t.newSession()
	lost.do(&pb.Lock{Relation: t.table("orders")})
	lost.disconnect()
	t.main.do(&pb.Lock{Relation: t.table("orders")})
}
