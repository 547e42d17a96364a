package duckdb

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

func begin() *pb.Operation  { return &pb.Operation{Kind: &pb.Operation_Begin{Begin: &pb.Begin{}}} }
func commit() *pb.Operation { return &pb.Operation{Kind: &pb.Operation_Commit{Commit: &pb.Commit{}}} }

func TestFetchedValues(t *testing.T) {
	c := inMemoryClient(t)
	for expression, want := range map[string]string{
		"sum(7)": "int64 7",
		"(-170141183460469231731687303715884105727)::hugeint": "string -170141183460469231731687303715884105727",
		"18446744073709551615::ubigint":                       "string 18446744073709551615",
		"'-123456789012345678901234567890'::bignum":           "string -123456789012345678901234567890",
		"'300'::bignum":                              "int64 300",
		"(-128)::tinyint":                            "int64 -128",
		"65535::usmallint":                           "int64 65535",
		"(-0.05)::decimal(4,2)":                      "string -0.05",
		"(-12345678901234567890.123)::decimal(38,3)": "string -12345678901234567890.123",
		"0.5::float":                                 "float64 0.5",
		"null":                                       "<nil> <nil>",
		"'twelve bytes'":                             "string twelve bytes",
		"'thirteen byte'":                            "string thirteen byte",
		"'b'::enum('a', 'b')":                        "string b",
		"'80e1c2d3-0000-4000-8000-00000000000f'::uuid": "string 80e1c2d3-0000-4000-8000-00000000000f",
		"'00101'::bit":                                       "string 00101",
		"'\\xFF'::blob":                                      "[]uint8 [255]",
		"interval '1 month 1 hour'":                          "time.Duration 721h0m0s",
		"'01:02:03+02'::timetz":                              "string 01:02:03+02:00",
		"'infinity'::date":                                   "time.Time 9999-12-31 00:00:00 +0000 UTC",
		"'1969-12-31 23:59:58'::timestamp_s":                 "time.Time 1969-12-31 23:59:58 +0000 UTC",
		"'2024-01-01 00:00:00.123456789'::timestamp_ns":      "time.Time 2024-01-01 00:00:00.123456 +0000 UTC",
		"'2024-01-01 09:00:00+09'::timestamptz":              "time.Time 2024-01-01 00:00:00 +0000 UTC",
		"[[1, null], [], null]":                              "string [[1, null], [], null]",
		"[1.0, 2.5]::double[2]":                              "string [1.0, 2.5]",
		`{'a"': '<é>', 'b': [date '2024-02-29'], 'c': true}`: `string {"a\"": "<é>", "b": ["2024-02-29"], "c": true}`,
		"map {1: 'one', 2: null}":                            `string {"1": "one", "2": null}`,
		"row(1, 'a')":                                        `string [1, "a"]`,
		"union_value(b := 'x')::union(a int, b text)":        `string "x"`,
		`'{"a":1}'::json`:                                    `string {"a":1}`,
	} {
		value := sdk.Cell(c.do(execute("select " + expression)).GetRows().GetVectors()[0], 0)
		if got := fmt.Sprintf("%T %v", value, value); got != want {
			t.Errorf("%s: got %s, want %s", expression, got, want)
		}
	}
	c.wantFailure("cast it", execute("select [1::variant] as v"))
}

func TestResultTypesCanBeCastTo(t *testing.T) {
	c := inMemoryClient(t)
	for _, name := range []string{"DECIMAL(10,2)", "VARCHAR[]", "INTEGER[3]", "MAP(VARCHAR, JSON)", `STRUCT("a b" DATE)`, "ENUM('it''s')", "TIMESTAMP WITH TIME ZONE"} {
		if got := c.do(execute("select null::" + name)).GetColumns()[0].GetType(); got != name {
			t.Errorf("got %s, want %s", got, name)
		}
	}
}

func TestFailuresPointAtTheFault(t *testing.T) {
	c := inMemoryClient(t)
	for sql, at := range map[string]string{
		"select 'größe', nope from range(1)": "nope",
		"select 'größe' from from":           "from",
		"select 'größe'\x00, 2":              "\x00",
	} {
		failure := c.try(execute(sql)).GetFailure()
		if rest := string([]rune(failure.GetSql())[max(failure.GetPosition(), 1)-1:]); rest != sql[strings.LastIndex(sql, at):] || strings.Contains(failure.GetMessage(), "LINE 1") {
			t.Errorf("%q: got %v", sql, failure)
		}
	}
}

func TestStrayTransactionStatementsAreForgiven(t *testing.T) {
	c := inMemoryClient(t)
	c.do(execute("commit; create table log(n int); begin; insert into log values (1); begin transaction; commit; rollback"))
	c.wantRows("from log", "1")
}

func TestDisableTransactions(t *testing.T) {
	c := newClient(t, openTarget(t, t.TempDir(), `"disable_transactions": true`))
	c.wantFailure("nope", begin(), execute("create table log as select 1"), execute("select nope"))
	c.wantRows("from log", "1")
}

func TestReadOnlySessionWritesNoFile(t *testing.T) {
	directory := t.TempDir()
	c := inMemoryClient(t)
	c.session = openTarget(t, directory, "").NewSession(true)
	defer c.session.Close()
	c.wantFailure("read-only", execute("copy (select 1) to "+literal(filepath.Join(directory, "out.csv"))))
}

// Each thread's hooks write the same catalog entries and the same row, after its own model's write.
func TestConflictingTransactionsTakeTurns(t *testing.T) {
	target := openTarget(t, t.TempDir(), "")
	first := newClient(t, target)
	first.do(execute("create table counter as select 0 as n"))
	const threads, rounds = 4, 5
	var group sync.WaitGroup
	for thread := range threads {
		c := newClient(t, target)
		group.Go(func() {
			for round := range rounds {
				name := fmt.Sprint("model_", thread, "_", round)
				for _, operation := range []*pb.Operation{
					begin(), execute("create table " + name + " as select 1"),
					execute("create schema if not exists audit; create table if not exists audit.log(name text)"),
					execute("insert into audit.log values ('" + name + "'); create or replace macro one() as 1"),
					execute("update counter set n = n + 1"), commit(),
				} {
					if failure := c.try(operation).GetFailure(); failure != nil {
						t.Error(failure)
						return
					}
				}
			}
		})
	}
	group.Wait()
	first.wantRows("select n, (select count(*) from audit.log), (select count(*) from duckdb_tables() where table_name like 'model%') from counter", "20|20|20")
}

func TestConflictWithNobodyIsGivenUp(t *testing.T) {
	c := &conn{database: &database{adapter: &Adapter{}}, notify: func(string) {}}
	repeats := func() (count int) {
		for wait := (conflictWait{}); count < 100 && wait.next(c) > 0; {
			count++
		}
		return count
	}
	if got := repeats(); got != maxLoneConflicts-1 {
		t.Errorf("alone, it was repeated %d times", got)
	}
	(&conn{database: c.database}).setBusy(true)
	if got := repeats(); got != 100 {
		t.Errorf("beside a busy connection, it was given up after %d repeats", got)
	}
}

func TestListedErrorsAreRetried(t *testing.T) {
	directory := t.TempDir()
	c := newClient(t, openTarget(t, directory, `"retries": {"query_attempts": 3}`))
	c.wantFailure("nope", execute("select nope"))
	if len(c.notices) > 0 {
		t.Fatalf("an error that is not listed gave the notice %q", <-c.notices)
	}
	go func() {
		<-c.notices
		if err := os.WriteFile(filepath.Join(directory, "late.csv"), []byte("n\n2\n"), 0o600); err != nil {
			t.Error(err)
		}
	}()
	c.do(begin(), execute("create table log as select 1 as n; insert into log from read_csv('late.csv')"), commit())
	c.wantRows("from log", "1", "2")
}

func TestPlainRebuildIsOneStatement(t *testing.T) {
	c := inMemoryClient(t)
	c.do(replace("orders", "select 1", nil)...)
	lock := &pb.Operation{Kind: &pb.Operation_Lock{Lock: &pb.Lock{Relation: table("ORDERS")}}}
	done := c.session.Run(t.Context(), &sdk.Batch{Operations: append([]*pb.Operation{lock}, replace("orders", "select 2", table("orders"))...)})
	var sent []string
	for _, result := range done.GetResults() {
		sent = append(sent, result.GetStatements()...)
	}
	if len(sent) != 1 || len(done.GetResults()[0].GetRelations()) != 1 {
		t.Errorf("sent %q, and the lock found %v", sent, done.GetResults()[0].GetRelations())
	}
}

func BenchmarkLoadMillionRows(b *testing.B) {
	const batchRows = 25_000
	builder := sdk.NewRowsBuilder(pb.VectorKind_VECTOR_KIND_INTEGER, pb.VectorKind_VECTOR_KIND_TEXT, pb.VectorKind_VECTOR_KIND_REAL)
	for i := range batchRows {
		builder.Integer(0, int64(i))
		builder.Text(1, fmt.Sprint("customer number ", i))
		builder.Real(2, float64(i)/4)
		builder.EndRow()
	}
	load := &pb.Operation{Kind: &pb.Operation_LoadRows{LoadRows: &pb.LoadRows{
		Relation: table("seed"), Rows: builder.Take(), Columns: []*pb.ColumnDefinition{{Name: "id"}, {Name: "name"}, {Name: "price"}},
	}}}
	c := inMemoryClient(b)
	for b.Loop() {
		c.do(begin(), execute("create or replace table seed(id int, name text, price double)"))
		for range 1_000_000 / batchRows {
			c.do(load)
		}
		c.do(commit())
	}
}
