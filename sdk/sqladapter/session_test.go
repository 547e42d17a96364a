package sqladapter

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

// recorder is a Conn that notes what it is sent. It fails statements that hold
// "boom", and finds a view for any lookup of a name that holds "old".
type recorder struct{ sent []string }

func (r *recorder) Run(_ context.Context, statement *Statement) error {
	r.sent = append(r.sent, folded(statement.SQL))
	if strings.Contains(statement.SQL, "boom") {
		return errors.New("refused")
	}
	if strings.HasPrefix(statement.SQL, "lookup") && strings.Contains(statement.SQL, "old") {
		rows := sdk.NewRowsBuilder(pb.VectorKind_VECTOR_KIND_TEXT, pb.VectorKind_VECTOR_KIND_TEXT)
		rows.Text(0, "old")
		rows.Text(1, "view")
		rows.EndRow()
		return statement.Emit(rows.Take())
	}
	return nil
}

func (r *recorder) Close() error {
	r.sent = append(r.sent, "(closed)")
	return nil
}

func folded(sql string) string { return strings.Join(strings.Fields(sql), " ") }

func table(name string) *pb.Relation {
	return &pb.Relation{Identifier: name, Kind: "table", Unquoted: &pb.Parts{Identifier: true}}
}

func execute(sql string) *pb.Operation {
	return &pb.Operation{Kind: &pb.Operation_Execute{Execute: &pb.Execute{Sql: sql}}}
}

func write(target, existing *pb.Relation) []*pb.Operation {
	return []*pb.Operation{
		{Kind: &pb.Operation_Prepare{Prepare: &pb.Prepare{Target: target, Scratch: table("tmp"), Query: "q"}}},
		{Kind: &pb.Operation_Publish{Publish: &pb.Publish{Target: target, Scratch: table("tmp"), Existing: existing, Backup: table("bak")}}},
	}
}

func fold(f *pb.Fold) *pb.Operation {
	f.Target, f.Stage, f.Columns = table("t"), table("s"), []string{"k", "v"}
	return &pb.Operation{Kind: &pb.Operation_Fold{Fold: f}}
}

func TestStatementsSent(t *testing.T) {
	begin := &pb.Operation{Kind: &pb.Operation_Begin{}}
	values := sdk.NewRowsBuilder(pb.VectorKind_VECTOR_KIND_TEXT, pb.VectorKind_VECTOR_KIND_INTEGER)
	values.Text(0, "it's")
	values.Null(1)
	values.EndRow()
	for _, test := range []struct {
		name       string
		dialect    Dialect
		readOnly   bool
		operations []*pb.Operation
		want       []string
		// fails is the start of the last result's failure.
		fails string
	}{
		{
			name: "a replaceable table is one statement", dialect: Dialect{Replaceable: []string{"table"}},
			operations: write(table("t"), table("t")),
			want:       []string{"create or replace table t as ( q )"},
		},
		{
			name:       "a lock's answer overrules the caller's",
			dialect:    Dialect{Replaceable: []string{"table"}, Transactions: FullTransactions, Lock: func(*Plan, *pb.Relation) {}, Unlock: func(p *Plan) { p.Add("unlock") }},
			operations: append([]*pb.Operation{{Kind: &pb.Operation_Lock{Lock: &pb.Lock{Relation: table("old")}}}}, write(table("old"), nil)...),
			want:       []string{"lookup old", "begin", "drop view if exists old", "create table old as ( q )", "commit", "unlock"},
		},
		{
			name: "with no transactions the old table is kept until the swap is over",
			dialect: Dialect{NoIfExists: true, Rename: func(from, to *pb.Relation) string {
				return "rename " + from.GetIdentifier() + " " + to.GetIdentifier()
			}},
			operations: append([]*pb.Operation{begin}, write(table("t"), table("t"))...),
			want:       []string{"lookup tmp", "create table tmp as ( q )", "lookup bak", "rename t bak", "rename tmp t", "lookup bak"},
		},
		{
			name: "row transactions cover a fold but no definition", dialect: Dialect{Transactions: RowTransactions, NoTemporaryTables: true, NullSafeEqual: func(a, b string) string { return a + " <=> " + b }},
			operations: []*pb.Operation{
				begin, {Kind: &pb.Operation_Stage{Stage: &pb.Stage{Stage: &pb.Relation{Schema: "a", Identifier: "s", Temporary: true}, Query: "q"}}},
				fold(&pb.Fold{Strategy: "delete+insert", UniqueKey: []string{"k"}, Predicates: []string{"v > 1"}}),
			},
			want: []string{
				"lookup s", `create table "a"."s" as ( q )`, "begin",
				"delete from t as DBT_INTERNAL_DEST where exists ( select 1 from s as DBT_INTERNAL_SOURCE where DBT_INTERNAL_SOURCE.k <=> DBT_INTERNAL_DEST.k ) and (v > 1)",
				`insert into t ("k", "v") select "k", "v" from s`, "commit", `drop table if exists "a"."s"`,
			},
		},
		{
			name: "rows go in as values",
			operations: []*pb.Operation{{Kind: &pb.Operation_LoadRows{LoadRows: &pb.LoadRows{
				Relation: table("t"), Columns: []*pb.ColumnDefinition{{Name: "a b", Quote: true}, {Name: "n"}}, Rows: values.Take(),
			}}}},
			want: []string{`insert into t ("a b", n) values ('it''s', null)`},
		},
		{
			name: "scripts are split, their transactions followed, and the session renewed", dialect: Dialect{Transactions: FullTransactions},
			operations: []*pb.Operation{begin, execute("a; commit"), begin, begin, execute("b")},
			want:       []string{"begin", "a", "commit", "begin", "b", "rollback", "(closed)"},
		},
		{
			name: "a failure ends the batch and rolls back", dialect: Dialect{Transactions: FullTransactions, Reset: func(p *Plan) { p.Add("reset") }},
			operations: []*pb.Operation{begin, execute("boom; a"), execute("b")},
			want:       []string{"begin", "boom", "rollback", "reset"}, fails: "refused",
		},
		{
			name: "a read-only session", readOnly: true, dialect: Dialect{Transactions: FullTransactions, BeginReadOnly: []string{"begin read only"}},
			operations: append([]*pb.Operation{execute("a")}, write(table("t"), nil)...),
			want:       []string{"begin read only", "a", "commit", "(closed)"}, fails: "cannot prepare",
		},
		{
			name: "a fallback replaces the rest of its attempt",
			dialect: Dialect{Transactions: FullTransactions, Savepoints: true, Override: func(p *Plan, _ *pb.Operation) bool {
				p.Try(func(p *Plan) {
					p.Try(func(p *Plan) { p.Add("boom") }, func(p *Plan, _ error) bool { p.Add("declined"); return false })
					p.Add("skipped")
				}, func(p *Plan, _ error) bool { p.Add("instead"); return true })
				p.Add("after")
				return true
			}},
			operations: []*pb.Operation{begin},
			want:       []string{"begin", "savepoint tenon_0", "savepoint tenon_1", "boom", "rollback to savepoint tenon_0", "instead", "release savepoint tenon_0", "commit", "after"},
		},
		{
			name: "a panic fails its operation", dialect: Dialect{Override: func(*Plan, *pb.Operation) bool { panic("oops") }},
			operations: []*pb.Operation{begin}, fails: "the plugin crashed: oops",
		},
		{
			name:       "what is not implemented is named",
			operations: []*pb.Operation{{Kind: &pb.Operation_GetGrants{GetGrants: &pb.GetGrants{}}}},
			fails:      `this adapter does not implement the operation "get grants"`,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			conn := &recorder{}
			test.dialect.Catalog.Relations = func(_ *Plan, of *pb.Relation) string { return "lookup " + of.GetIdentifier() }
			target := &Target{Dialect: &test.dialect, Connect: func(context.Context, bool, func(string)) (Conn, error) { return conn, nil }}
			done := target.NewSession(test.readOnly).Run(t.Context(), &sdk.Batch{Operations: test.operations, Release: true})
			if !slices.Equal(conn.sent, test.want) {
				t.Errorf("sent %q\nwant %q", conn.sent, test.want)
			}
			message := done.Results[len(done.Results)-1].GetFailure().GetMessage()
			if !strings.HasPrefix(message, test.fails) || (message == "") != (test.fails == "") || done.InTransaction {
				t.Errorf("ended with failure %q, in a transaction: %t", message, done.InTransaction)
			}
		})
	}
}

func TestRender(t *testing.T) {
	dialect := &Dialect{Transactions: FullTransactions}
	contract := &pb.Prepare{
		Target: table("t"), Scratch: table("t"), Query: "q", SqlHeader: "set a = 1;",
		Columns: []*pb.ColumnDefinition{{Name: "id", Type: "int", Constraints: []*pb.Constraint{
			{Type: "not_null"}, {Type: "check", Expression: "id > 0"}, {Type: "foreign_key", To: "u", ToColumns: []string{"id"}},
		}}},
		Constraints: []*pb.Constraint{{Type: "unique", Name: "one", Columns: []string{"id"}}, {Type: "check"}},
	}
	snapshot := &pb.Snapshot{ValidToColumn: "until", ValidToCurrent: "'9999-12-31'"}
	results := dialect.Render(nil, []*pb.Operation{
		{Kind: &pb.Operation_Prepare{Prepare: contract}},
		fold(&pb.Fold{Strategy: "guess"}),
		fold(&pb.Fold{Strategy: "microbatch", Window: &pb.Window{Column: "at", End: 86400e6}}),
		{Kind: &pb.Operation_MergeSnapshot{MergeSnapshot: &pb.MergeSnapshot{Target: table("t"), Stage: table("s"), Columns: []string{"k"}, Snapshot: snapshot}}},
	})
	for i, want := range []string{
		"set a = 1; create table t ( id int not null check (id > 0) references u (id), constraint one unique (id) ); " +
			"insert into t (id) ( select id from ( q ) as model_subq )",
		`this adapter has no incremental strategy "guess"`,
		"delete from t as DBT_INTERNAL_DEST where at >= '1970-01-01 00:00:00+00:00' and at < '1970-01-02 00:00:00+00:00'; " +
			`insert into t ("k", "v") select "k", "v" from s where at >= '1970-01-01 00:00:00+00:00' and at < '1970-01-02 00:00:00+00:00'`,
		"merge into t as DBT_INTERNAL_DEST using s as DBT_INTERNAL_SOURCE on DBT_INTERNAL_SOURCE.dbt_scd_id = DBT_INTERNAL_DEST.dbt_scd_id " +
			"and DBT_INTERNAL_SOURCE.dbt_change_type in ('update', 'delete') and (DBT_INTERNAL_DEST.until = '9999-12-31' or DBT_INTERNAL_DEST.until is null) " +
			`when matched then update set until = DBT_INTERNAL_SOURCE.until; insert into t ("k") select "k" from s where dbt_change_type = 'insert'`,
	} {
		if got := folded(strings.Join(results[i].GetStatements(), "; ")) + results[i].GetFailure().GetMessage(); got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}
}
