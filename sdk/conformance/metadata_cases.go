package conformance

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "tenon/sdk/adapterv1"
)

func metadataCases() []testCase {
	return []testCase{
		newCase("describe-query/columns", queryIsDescribed, describeQuery),
		newCase("catalog/relations", catalogListsColumns, catalog),
		newCase("comments/awkward-text", commentsStayText, comments, catalog),
		newCase("grants/grant-and-revoke", grantsComeAndGo, grants),
		newCase("indexes/create-and-drop", indexesComeAndGo, indexes),
		newCase("indexes/rebuild", indexedTableIsRebuilt, indexes),
		newCase("indexes/alter-columns", indexedTableIsAltered, indexes, alterColumns),
		newCase("records/write-and-read", recordsAreKept, records),
		newCase("records/rollback", recordsShareTransaction, records, transactions),
		newCase("records/side-by-side", recordsAreWrittenSideBySide, records),
	}
}

func queryIsDescribed(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	stored := t.main.do(&pb.GetColumns{Relation: orders}).GetColumns()
	// The cast fails if the query is run.
	query := "select cast(label as " + t.typeOf("integer") + ") as code, label from " + t.name(orders) + " -- the last line"
	described := t.main.do(&pb.DescribeQuery{Query: query}).GetColumns()
	t.wantList("DescribeQuery", columnNames(described), t.allStored("code", "label")...)
	t.wantList("DescribeQuery's types, beside those of GetColumns",
		[]string{described[0].GetType(), described[1].GetType()}, stored[0].GetType(), stored[1].GetType())
	t.main.refuse("the query reads a missing table", &pb.DescribeQuery{Query: "select * from " + t.name(t.table("missing"))})
}

func (t *trial) catalogOf(relations ...*pb.Relation) []string {
	var got []string
	for _, entry := range t.main.do(&pb.GetCatalog{Relations: relations}).GetCatalog() {
		if name, ours := strings.CutPrefix(entry.GetRelation().GetIdentifier(), t.prefix); ours && !isBookkeeping(name) {
			got = append(got, name+": "+strings.ToLower(strings.Join(columnNames(entry.GetColumns()), ", ")))
		}
	}
	return got
}

func catalogListsColumns(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.create(t.table("totals"), t.values("total integer, amount integer", "1|2"))
	t.wantSet("GetCatalog of one relation", t.catalogOf(orders, t.table("missing")), "orders: id, label")
	t.wantSet("GetCatalog of a schema", t.catalogOf(t.home()), "orders: id, label", "totals: total, amount")
}

func commentsStayText(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(&pb.Comment{Relation: orders, Text: proto.String(awkwardText)})
	t.main.do(&pb.Comment{Relation: orders, Columns: []*pb.Column{{Name: t.stored("label"), Comment: awkwardText + "\nline two"}}})
	entry := t.main.do(&pb.GetCatalog{Relations: []*pb.Relation{orders}}).GetCatalog()[0]
	t.wantList("the comments that GetCatalog gives after Comment",
		[]string{entry.GetComment(), entry.GetColumns()[0].GetComment(), entry.GetColumns()[1].GetComment()},
		awkwardText, "", awkwardText+"\nline two")
}

func (t *trial) needGrantee() string {
	if t.options.SQL.Grantee == "" {
		t.skip("no grantee was given")
	}
	return t.options.SQL.Grantee
}

func (t *trial) wantGrants(after string, relation *pb.Relation, want ...string) {
	var got []string
	for _, privilege := range t.main.do(&pb.GetGrants{Relation: relation}).GetGrants() {
		for _, grantee := range privilege.GetGrantees() {
			got = append(got, strings.ToLower(privilege.GetName()+" to "+grantee))
		}
	}
	for i := range want {
		want[i] = strings.ToLower(want[i])
	}
	t.wantSet("GetGrants after "+after, got, want...)
}

func grantsComeAndGo(t *trial) {
	selecting := []*pb.Privilege{{Name: "select", Grantees: []string{t.needGrantee()}}}
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(&pb.Grant{Relation: orders, Grant: selecting})
	t.wantGrants("a grant", orders, "select to "+t.needGrantee())
	t.main.do(&pb.Grant{Relation: orders, Revoke: selecting})
	t.wantGrants("a revocation", orders)
}

func (t *trial) wantIndexes(after string, relation *pb.Relation, want ...string) []*pb.Index {
	found := t.main.do(&pb.GetIndexes{Relation: relation}).GetIndexes()
	var got []string
	for _, index := range found {
		text := strings.ToLower(fmt.Sprint(index.GetColumns(), " unique=", index.GetUnique()))
		got = append(got, strings.ReplaceAll(text, t.description.GetNaming().GetQuote(), ""))
	}
	t.wantSet("GetIndexes after "+after, got, want...)
	return found
}

func indexOn(relation *pb.Relation, column string) *pb.AlterIndexes {
	return &pb.AlterIndexes{Relation: relation, Create: []*pb.Index{{Columns: []string{column}}}}
}

func indexesComeAndGo(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(&pb.AlterIndexes{Relation: orders, Create: []*pb.Index{{Columns: []string{"id"}, Unique: true}, {Columns: []string{"label", "id"}}}})
	found := t.wantIndexes("AlterIndexes", orders, "[id] unique=true", "[label id] unique=false")
	t.main.do(&pb.AlterIndexes{Relation: orders, Drop: found})
	t.wantIndexes("they were dropped", orders)
}

// The old table still has its index while the new one gets the same.
func indexedTableIsRebuilt(t *trial) {
	orders := t.table("orders")
	for _, existing := range []*pb.Relation{nil, orders, orders} {
		t.main.do(prepare(orders, t.labels("1|one")), indexOn(scratchOf(orders), "id"), publish(orders, existing))
		t.wantIndexes("Publish", orders, "[id] unique=false")
	}
	t.main.replace(orders, t.labels("2|two"))
	t.wantIndexes("Publish of a table with no index", orders)
}

func indexedTableIsAltered(t *trial) {
	orders := t.main.create(t.table("orders"), t.values("label text, amount integer, id integer", "one|5|1"))
	t.main.do(indexOn(orders, "id"), &pb.AlterColumns{
		Relation: orders,
		Drop:     []*pb.Column{{Name: t.stored("label")}},
		Retype:   []*pb.Column{{Name: t.stored("amount"), Type: t.typeOf("bigint")}},
	})
	t.wantIndexes("AlterColumns", orders, "[id] unique=false")
	t.wantList("the rows after AlterColumns", t.main.query("select amount, id from "+t.name(orders)), "5|1")
}

func (t *trial) record(name, content string) *pb.WriteRecord {
	return &pb.WriteRecord{Record: &pb.Record{Relation: t.table(name), Content: content}}
}

func (s *session) wantRecords(after string, want ...string) {
	var got []string
	for _, record := range s.do(&pb.ReadRecords{Schema: s.home()}).GetRecords() {
		if name, ours := strings.CutPrefix(record.GetRelation().GetIdentifier(), s.prefix); ours {
			got = append(got, name+": "+record.GetContent())
		}
	}
	s.wantSet("ReadRecords after "+after, got, want...)
}

func recordsAreKept(t *trial) {
	t.main.wantRecords("no write")
	t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.create(t.table("totals"), t.labels("1|one"))
	t.main.do(t.record("orders", "first"), t.record("totals", "other"), t.record("orders", awkwardText))
	t.close()
	t.open()
	t.main.wantRecords("WriteRecord", "orders: "+awkwardText, "totals: other")
	t.main.do(t.record("orders", ""))
	t.main.wantRecords("an empty WriteRecord", "totals: other")
}

func recordsShareTransaction(t *trial) {
	t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(t.record("orders", "kept"), &pb.Begin{}, t.record("orders", "undone"), &pb.Rollback{})
	t.main.wantRecords("Rollback", "orders: kept")
}

func recordsAreWrittenSideBySide(t *trial) {
	var runs []func()
	var want []string
	for i := range maxSessions - 1 {
		session, name := t.newSession(), fmt.Sprint("orders_", i)
		session.create(t.table(name), t.labels("1|one"))
		want = append(want, name+": written")
		steps := []proto.Message{t.record(name, "written")}
		if t.declares(transactions) {
			steps = []proto.Message{&pb.Begin{}, steps[0], &pb.Commit{}}
		}
		runs = append(runs, func() { session.do(steps...) })
	}
	t.together(runs...)
	t.main.wantRecords("WriteRecord on several sessions", want...)
}

func extraCases() []testCase {
	return append([]testCase{
		newCase("contracts/columns-by-name", contractOrdersColumns, contracts),
		newCase("contracts/not-null", constraintIsEnforced(&pb.Constraint{Type: "not_null"}, "null|bad"), contracts),
		newCase("contracts/unique", constraintIsEnforced(&pb.Constraint{Type: "unique"}, "2|bad", "2|worse"), contracts),
		newCase("contracts/primary-key", constraintIsEnforced(&pb.Constraint{Type: "primary_key"}, "2|bad", "2|worse"), contracts),
		newCase("contracts/check", constraintIsEnforced(&pb.Constraint{Type: "check", Expression: "id > 0"}, "0|bad"), contracts),
		newCase("contracts/foreign-key", foreignKeyAllowsRebuild, contracts),
		newCase("clone/copy", cloneIsIndependent, clone),
		newCase("functions/scalar", functionIsCallable, functions),
		newCase("render/changes-nothing", renderChangesNothing, render),
	}, pythonCases()...)
}

// contract prepares the usual two columns, with constraints on the first.
func (t *trial) contract(target *pb.Relation, query string, constraints ...*pb.Constraint) *pb.Prepare {
	step := prepare(target, query)
	step.Columns = columns("id", t.typeOf("bigint"), "label", t.typeOf("text"))
	step.Columns[0].Constraints = constraints
	return step
}

func (t *trial) needEnforced(constraintType string) {
	if t.description.GetConstraints()[constraintType] != pb.Enforcement_ENFORCEMENT_ENFORCED {
		t.skip("the adapter does not declare that it enforces " + constraintType)
	}
}

func contractOrdersColumns(t *trial) {
	orders := t.table("orders")
	t.main.do(t.contract(orders, t.values("label text, id integer", "one|1")), publish(orders, nil))
	t.main.wantColumns("Prepare with columns", orders, "id", "label")
	t.main.wantRows("Prepare with columns", orders, "1|one")
}

func constraintIsEnforced(constraint *pb.Constraint, badRows ...string) func(*trial) {
	return func(t *trial) {
		t.needEnforced(constraint.GetType())
		orders := t.table("orders")
		t.main.do(t.contract(orders, t.labels("1|first"), constraint), publish(orders, nil))
		t.main.do(t.contract(orders, t.labels("1|good"), constraint), publish(orders, orders))
		t.main.refuse("the rows break the constraint", t.contract(orders, t.labels(badRows...), constraint), publish(orders, orders))
		t.main.wantRows("a broken constraint", orders, "1|good")
	}
}

func foreignKeyAllowsRebuild(t *trial) {
	t.needEnforced("foreign_key")
	customers, orders := t.table("customers"), t.table("orders")
	key := &pb.Constraint{Type: "primary_key"}
	reference := &pb.Constraint{Type: "foreign_key", To: t.name(customers), ToColumns: []string{"id"}}
	t.main.do(t.contract(customers, t.labels("1|old"), key), publish(customers, nil))
	t.main.do(t.contract(orders, t.labels("1|old"), reference), publish(orders, nil))
	t.main.refuse("a row points at no customer", t.contract(orders, t.labels("9|lost"), reference), publish(orders, orders))
	for range 2 {
		t.main.do(t.contract(customers, t.labels("1|new"), key), publish(customers, customers))
		t.main.wantRows("Publish of the table that it points at", orders, "1|old")
		t.main.do(t.contract(orders, t.labels("1|old"), reference))
		t.main.do(publish(orders, orders))
	}
	t.main.wantRelations("both were rebuilt", "table customers", "table orders")
}

func cloneIsIndependent(t *trial) {
	orders, copied := t.main.create(t.table("orders"), t.labels("1|one")), t.table("copied")
	t.main.do(&pb.Prepare{Target: copied, Scratch: scratchOf(copied), CloneOf: orders}, publish(copied, nil))
	t.main.replace(orders, t.labels("2|two"))
	t.main.wantRows("a rebuild of what it was cloned from", copied, "1|one")
}

func functionIsCallable(t *trial) {
	twice := &pb.CreateFunction{
		Function:  t.relation("function", "twice"),
		Arguments: []*pb.FunctionArgument{{Name: "amount", Type: t.typeOf("integer")}},
		Returns:   t.typeOf("integer"), Body: t.options.SQL.FunctionBody, Language: "sql", Type: "scalar",
	}
	t.main.do(twice, twice)
	t.wantList("a call after CreateFunction", t.main.query(t.selectOf(t.name(twice.GetFunction())+"(21)")), "42")
}

func renderChangesNothing(t *trial) {
	orders, query := t.table("orders"), t.labels("1|one")
	response, err := t.adapter.Render(t.ctx, &pb.RenderRequest{
		TargetId: t.target.GetTargetId(), Node: t.main.node,
		Operations: operations([]proto.Message{&pb.Prepare{Target: orders, Scratch: orders, Query: query}}),
	})
	if err != nil || len(response.GetResults()) != 1 || response.GetResults()[0].GetFailure() != nil {
		t.failf("Render of one Prepare gave %v, %v", response, err)
	}
	t.main.wantRelations("Render")
	for _, statement := range response.GetResults()[0].GetStatements() {
		t.main.do(&pb.Execute{Sql: statement})
	}
	t.main.wantRows("the rendered statements were run", orders, "1|one")
}
