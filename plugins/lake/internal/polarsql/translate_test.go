package polarsql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tenon/plugins/duckfamily/embedded"
)

func isLake(name string) bool { return name == "lake" }

func translate(t testing.TB, sql string) *Statement {
	t.Helper()
	statement, err := Translate(sql, isLake)
	if err != nil {
		t.Fatal(err)
	}
	return statement
}

// run gives a query's first row, as name=value for each column or as its one value.
func runner(t *testing.T) func(sql string) (names, values []string, err error) {
	var cache embedded.Cache
	database, err := cache.Open(":memory:", nil)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := database.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(); database.Close() })
	if err := conn.Exec(t.Context(), `set TimeZone = 'UTC'; create table t as select 7 as i, 2.5::double as f, 3.50 as m, 'abcdef' as s,
		timestamp '2024-01-02 03:04:05' as ts, date '2024-01-31' as d, [1] as l, {'f': 1.9} as r, '{"a": "b"}'::json as j`); err != nil {
		t.Fatal(err)
	}
	return func(sql string) (names, values []string, err error) {
		statement := translate(t, sql)
		for _, helper := range statement.Helpers {
			if err := conn.Exec(t.Context(), Define(helper)); err != nil {
				t.Fatal(err)
			}
		}
		sql = "(\n" + statement.With(nil).SQL + "\n)"
		rows, err := conn.Fetch(t.Context(), "select columns(*)::varchar from "+sql)
		if err != nil {
			return nil, nil, fmt.Errorf("%w in %s", err, sql)
		}
		columns, err := conn.Fetch(t.Context(), "describe "+sql)
		for i, column := range columns {
			names, values = append(names, column.Text(0)), append(values, rows[0].Text(i))
		}
		return names, values, err
	}
}

// The values themselves are compared with Polars' in e2e/python. These are the places where a rewrite could go astray.
func TestRewritesHoldWhereverAnExpressionStands(t *testing.T) {
	const stamp = "2024-01-02 03:04:05.000000"
	run := runner(t)
	for sql, want := range map[string]string{
		"select sum(m)::int from t having cast(max(m) as int) = 3":                                     "3",
		"select sum(m) filter (where i > 0) over (order by i)::int from t":                             "3",
		"select sum(m) over w::int from t window w as ()":                                              "3",
		"select (select t.m::int) from t":                                                              "3",
		"select cast((select max(m) from t) as int)":                                                   "3",
		"select cast(m as int) from t group by cast(m as int)":                                         "3",
		"select (m::int * 1.5)::int from t group by (m::int * 1.5)::int":                               "4",
		"select g::int from (select m as h, h as g from t)":                                            "3",
		"select case when i > 0 then m end::int from t":                                                "3",
		"select -3.9::int + r.f::int + [1.9][1]::int + t.r.f::int + .9::int from t":                    "0",
		"select 19e-1::int, 1.e1::int":                                                                 "1|10",
		"select null::int, cast(null as text), null || 'a', round(null)":                               "|||",
		"select unnest([1.9])::int":                                                                    "1",
		"select list_transform([1.9], x -> x::int)":                                                    "[1]",
		"select [1.5]::float[], 9007199254740993::text::bigint":                                        "[1.5]|9007199254740993",
		"select 1e30::double::hugeint > 0, 12345678901234567890123.5::decimal(30,0)":                   "true|12345678901234567890124",
		"select ts::text -- it's ::int\n from t":                                                       stamp,
		"select 'x::int || ts' || /* ~ */ ts from t":                                                   "x::int || ts" + stamp,
		"select 1 + i * 2 || ts + interval 1 hour || -i from t":                                        "152024-01-02 04:04:05.000000-7",
		"select d + interval 1 day || '' || d - interval '1 day' from t":                               "2024-02-012024-01-30",
		"select null + interval 1 day, max(d) + interval (i) day from t group by i":                    "|2024-02-07",
		"select ts - d + interval '1 day' < interval 0 day, d - interval 1 hour from t":                "true|2024-01-30 23:00:00",
		"select j ->> 'a' || s, 'x' || s collate nocase = 'XABCDEF' from t":                            "babcdef|true",
		"select 'x' || ts at time zone 'UTC' from t":                                                   "x2024-01-02 03:04:05+00",
		"select l || [2], concat([0], l) from t":                                                       "[1, 2]|[0, 1]",
		"select ~i, s ~~ 'a%', s~'c'and true, substr(s, i - 9, 5), substr(s, null) from t":             "-8|true|true|ab|",
		"select round(f), round(m), round(f, i - 7), round(round(f * 1.01, 1)), f.round() from t":      "2.0|4|2.0|2.0|3.0",
		"select typeof(round(i, 1)), typeof(1::Float64), typeof(1::Int8), typeof(1::int8) from t":      "INTEGER|DOUBLE|TINYINT|BIGINT",
		"select now()::date = current_date, typeof(current_timestamp)":                                 "true|TIMESTAMP",
		"select strftime(ts, '%S%.f|%f|%%f'), div(-7, 2), ts::timestamp_ns::text from t":               "05|000000000|%f|-3|" + stamp + "000",
		"select " + strings.Repeat("cast(1 + ", 40) + "m" + strings.Repeat(" as int)", 40) + " from t": "43",
		"select md5(" + strings.Repeat("ts || ", 200) + "'') <> '' from t":                             "true",
	} {
		if _, got, err := run(sql); err != nil || strings.Join(got, "|") != want {
			t.Errorf("%s\n got %q, %v\nwant %q", sql, got, err, want)
		}
	}
	for sql, want := range map[string]string{"select '1.5'::int": `cannot cast "1.5"`, "select l || l from t": "list_concat"} {
		if _, _, err := run(sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error that says %q", sql, err, want)
		}
	}
}

func TestOutputsGetPolarsNames(t *testing.T) {
	run := runner(t)
	for sql, want := range map[string]string{
		"select count(*), max(t.i), min(f) low, 1 from t":                           "len,i,low,literal",
		"select distinct i::text, upper(s) is distinct from 'a', not f > 1 from t":  "i,s,f",
		"with c as (select sum(i) from t) select i + 1 from (select abs(i) from c)": "i",
		"select min(i), max(i) from t":                                              "min(i),max(i)",
		"select i, abs(i), total: abs(f) from t":                                    "i,abs(i),total",
		"select r.*, abs(i) from t":                                                 "f,abs(i)",
		"(select abs(i) from t) union all select 2":                                 "i",
	} {
		if got, _, err := run(sql); err != nil || strings.Join(got, ",") != want {
			t.Errorf("%s\n got %q, %v\nwant %q", sql, got, err, want)
		}
	}
}

func TestTablesAreFoundOnlyWhereTheyCanStand(t *testing.T) {
	for sql, want := range map[string]string{
		`select 1 x from lake.s.a, "lake"."s"."b ""c""" as b left join s.c c on a.x = c.x, s.d`:                 `select 1 x from <a+>, <b "c"> as b left join <c> c on a.x = c.x, <d+>`,
		`from (s.a join s.b using (x, y)) where a.x in (from s.c) order by a.x, b.y`:                            `from (<a+> join <b+> using (x, y)) where a.x in (from <c+>) order by a.x, b.y`,
		`select extract(year from a.d) y, 'from s.a' z from s.f(1) where x is distinct from a.b`:                `select extract(year from a.d) y, 'from s.a' z from s.f(1) where x is distinct from a.b`,
		`select lake.s.a.x, lake.s.a.*, coalesce((select y from s.b)) from lake.s.a left anti join t using (x)`: `select a.x, a.*, coalesce((select y from <b+>)) from <a+>  anti join t using (x)`,
		`describe lake.s.a`:                   `describe <a>`,
		`merge into t using s.a on t.x = a.x`: `merge into t using <a+> on t.x = a.x`,
	} {
		statement := translate(t, sql)
		var marks []string
		for _, table := range statement.Tables {
			marks = append(marks, "<"+table.Name+map[bool]string{true: "+"}[table.NeedsAlias]+">")
		}
		if got := statement.With(marks).SQL; got != want {
			t.Errorf(" got %s\nwant %s", got, want)
		}
	}
}

func TestPositionsPointIntoTheOriginal(t *testing.T) {
	const sql = "select 'é' || a::text, round(b) from lake.s.t where wrong"
	text := translate(t, sql).With([]string{"(select 'größer')"})
	characters := func(text, part string) int { return len([]rune(text[:strings.Index(text, part)])) + 1 }
	for translated, original := range map[string]string{"wrong": "wrong", "b, 0": "b)", "größer": "lake"} {
		if got := text.Original(characters(text.SQL, translated)); got != characters(sql, original) {
			t.Errorf("%s is at %d, want %d", translated, got, characters(sql, original))
		}
	}
}

func TestTypeNamesComeBack(t *testing.T) {
	run := runner(t)
	for duckType, want := range map[string]string{
		"TINYINT": "Int8", "FLOAT": "Float32", "UBIGINT": "UInt64", "BLOB": "Binary", "DECIMAL(10,2)": "Decimal(precision=10, scale=2)",
		"TIMESTAMP": "Datetime(time_unit='us', time_zone=None)", "TIMESTAMP WITH TIME ZONE[]": "List(Datetime(time_unit='us', time_zone='UTC'))",
		`STRUCT("it's" DOUBLE[], b MAP(VARCHAR, DATE))`: "Struct({'it''s': List(Float64), 'b': Map(String, Date)})",
	} {
		_, back, err := run("select typeof(cast(null as " + want + "))")
		if got := PolarsType(duckType); got != want || err != nil || !slices.Equal(back, []string{duckType}) {
			t.Errorf("%s became %s, and then %q, %v", duckType, got, back, err)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	for _, sql := range []string{
		"select round(a, 1), cast(b as decimal(9,2)) || c + interval 1 day from lake.s.t where substring(x from 0) ~ 'é'",
		"create or replace table if not exists a.b (x float)", "comment on column a.b.c is 'x'", "case when ([{ end", "x::Struct({'a': List(Int8)})",
	} {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if statement, err := Translate(sql, isLake); err == nil {
			text := statement.With(slices.Repeat([]string{"t"}, len(statement.Tables)))
			if position := text.Original(len(sql) / 2); position > len(sql)+1 || len(text.SQL) > 200*(len(sql)+1) {
				t.Errorf("position %d, and %d bytes for %d", position, len(text.SQL), len(sql))
			}
		}
		if command := ReadCommand(sql); command != nil {
			_, _ = command.Definition(), command.After(0)
		}
		_, _, _ = DuckType(sql), PolarsType(sql), Qualify(sql, "a", isLake)
	})
}
