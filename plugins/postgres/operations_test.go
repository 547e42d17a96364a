package postgres

import (
	"fmt"
	"strings"
	"testing"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

func TestFetchedValues(t *testing.T) {
	c := newClient(t)
	c.exec("set timezone to 'Asia/Kolkata'; create type mood as enum ('ok')")
	for _, test := range []struct{ sql, kind, text, typ, dtype string }{
		{"12345678901234567890.50::numeric(30,2)", "DECIMAL", "12345678901234567890.50", "numeric(30,2)", "DECIMAL"},
		{"'NaN'::numeric", "TEXT", "NaN", "numeric", "DECIMAL"},
		{"'-Infinity'::float8", "REAL", "-Inf", "double precision", "FLOAT"},
		{"'x'::varchar(3)", "TEXT", "x", "character varying(3)", "TEXT"},
		{"'2024-05-01 05:30:00.25'::timestamptz", "TIMESTAMP_ZONED", "2024-05-01 00:00:00.25+00:00", "timestamp with time zone", "DATETIMETZ"},
		{"'1850-01-01 00:00+00'::timestamptz", "TIMESTAMP_ZONED", "1850-01-01 00:00:00+00:00", "timestamp with time zone", "DATETIMETZ"},
		{"'1969-12-31 23:59:59.5'::timestamp(3)", "TIMESTAMP", "1969-12-31 23:59:59.5", "timestamp(3) without time zone", "DATETIME"},
		{"'infinity'::date", "TEXT", "infinity", "date", "DATE"},
		{"'01:02:03.5'::time", "TIME", "01:02:03.5", "time without time zone", "TIME"},
		{"'1 day -00:00:01.5'::interval", "DURATION", "86398500000 microseconds", "interval", "INTERVAL"},
		{`'\x00ff'::bytea`, "BYTES", `\x00ff`, "bytea", "BINARY"},
		{`array[['a b', null], ['NULL', 'q"\,}']]`, "JSON", `[["a b",null],["NULL","q\"\\,}"]]`, "text[]", "STRINGARRAY"},
		{"'[0:1]={1,2}'::int[]", "JSON", "[1,2]", "integer[]", "INTEGERARRAY"},
		{"'ok'::mood", "TEXT", "ok", "mood", "mood"},
	} {
		result := c.must(&pb.Execute{Sql: "select " + test.sql, Fetch: true})[0]
		vector, column := result.GetRows().GetVectors()[0], result.GetColumns()[0]
		equal(t, []string{vector.GetKind().String(), string(sdk.AppendCell(nil, vector, 0)), column.GetType(), column.GetDtype()},
			[]string{"VECTOR_KIND_" + test.kind, test.text, test.typ, test.dtype})
	}
}

func TestColumnsAgreeWithInformationSchema(t *testing.T) {
	c := newClient(t)
	c.exec(`create type mood as enum (); create domain code as varchar(4);
		create table t (a text, b varchar, c varchar(7), d char(2), e numeric, f numeric(9,3), g int2, h int, i int8, j real, k float8,
			l timestamp(3), m int[], n mood, o code, p bit(5), q jsonb)`)
	show := func(n *int64) string {
		if n == nil {
			return "null"
		}
		return fmt.Sprint(*n)
	}
	var got []string
	for _, column := range c.must(&pb.GetColumns{Relation: c.relation("t", "")})[0].GetColumns() {
		got = append(got, strings.Join([]string{column.Name, column.Dtype, show(column.CharSize), show(column.NumericPrecision), show(column.NumericScale)}, "|"))
	}
	c.expect(`select column_name, data_type, character_maximum_length, numeric_precision, numeric_scale
		from information_schema.columns where table_schema = current_schema()`, got...)
}

func TestNullKeysMatchAcrossTypesByHash(t *testing.T) {
	for strategy, key := range map[string][]string{"merge": {"a", `"B"`}, "delete+insert": {`a + 0, lower("B")`}} {
		c := newClient(t)
		c.exec(`create table t (a int, "B" varchar(5), v int); insert into t values (1, 'x', 0), (1, null, 0), (null, null, 0), (2, null, 0);
			create table s (a numeric, "B" text, v int); insert into s values (1.0, 'x', 1), (1.00, null, 1), (null, null, 1), (null, 'x', 1)`)
		result := c.must(&pb.Fold{Target: c.relation("t", "table"), Stage: c.relation("s", "table"), Strategy: strategy, UniqueKey: key})[0]
		c.expect("select * from t", "1|x|1", "1|null|1", "null|null|1", "null|x|1", "2|null|0")
		equal(t, result.GetRowsAffected(), int64(4))

		c.exec("set enable_nestloop to off; set enable_mergejoin to off")
		for _, sql := range result.GetStatements()[1:3] {
			if plan := strings.Join(c.rows("explain "+sql), "\n"); !strings.Contains(plan, "Hash Cond") {
				t.Errorf("no hash join in\n%s", plan)
			}
		}
	}
}

func TestUnloggedAndLongNames(t *testing.T) {
	c := newClient(t)
	c.node = &pb.Node{Config: sdk.MapOf(map[string]any{"unlogged": true})}
	c.must(c.build("t", "table", "select 1")...)
	c.expect("select relpersistence from pg_class where oid = 't'::regclass", "u")
	c.mustFail("longer than 63 bytes", c.build(strings.Repeat("é", 32), "table", "select 1")...)
	c.node = &pb.Node{Config: sdk.MapOf(map[string]any{"unlogged": "perhaps"})}
	c.mustFail(`"unlogged" must be true or false`, c.build("t", "table", "select 1")...)
}

func TestNamedKeySurvivesRebuilds(t *testing.T) {
	c := newClient(t)
	build := c.build("t", "table", "select 1 as id")
	prepare := build[2].(*pb.Prepare)
	prepare.Columns = []*pb.ColumnDefinition{{Name: "id", Type: "int"}}
	prepare.Constraints = []*pb.Constraint{{Type: "primary_key", Name: "The_Key", Columns: []string{"id"}}}
	c.must(build...)
	c.must(build...)
	prepare.Query = "select null::int as id"
	c.mustFail("null value", build...)
	c.expect("select conname from pg_constraint where conrelid = 't'::regclass and contype = 'p'", "the_key")
}
