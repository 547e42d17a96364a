package sqlform

import (
	"strings"
	"testing"
)

// A case with no second text must come back unchanged.
var cases = [][2]string{
	{"with a as (select 1 from t) -- it's\nselect * from a"},
	{"select extract(year from d), 'select 1' from t where (a, b) in (select a, b from u)"},
	{"select percentile_cont(0.5) within group (order by x), t.limit from t"},
	{"do begin x = select * from (with a as (select 1) select * from a); end"},
	{"create procedure p (in t table (a int)) as begin select 1; end"},
	{"insert into t values ((select 1))"},
	{"with recursive a as (select 1) select * from (with b as (select 1) select * from b) x"},
	{"select (1"},
	{"select " + strings.Repeat("(", maxDepth+1) + "1" + strings.Repeat(")", maxDepth+1)},

	{"select 1 -- one", "select 1 from dummy -- one"},
	{"select 1 union all select (select 2) where 1 = 0", "select 1 from dummy union all select (select 2 from dummy) from dummy where 1 = 0"},
	{"select * from (select * from t where false limit 0) x", "select * from (select * from t where 1 = 0 limit 0) x"},
	{"select * from (with a as (select 1) select * from a) x", "with a as (select 1 from dummy) select * from ( select * from a) x"},
	{
		"/* c */ with a as (with b (n) as (select n from t) select n from b), c as (select n from a) select n from c",
		"/* c */ with b (n) as (select n from t), a as ( select n from b), c as (select n from a) select n from c",
	},
	{
		`with a as (with "A" as (select n from t) select a.n from a, a y join a as z on 1 = 1) select a.n from a`,
		`with "A" as (select n from t), "A_1" as ( select a.n from a, a y join a as z on 1 = 1) select a.n from "A_1" a`,
	},
	{
		"select * from t, s.t, (with t as (select * from t) select t from (t y cross join t)) x",
		`with "T_1" as (select * from t) select * from t, s.t, ( select t from ("T_1" y cross join "T_1" t)) x`,
	},
	{
		"create column table s.t as (select * from (with a as (select n from u) select n from a) x) with no data",
		"create column table s.t as (with a as (select n from u) select * from ( select n from a) x) with no data",
	},
	{"insert into t (n) (with a as (select n from u) select n from a)", "insert into t (n) with a as (select n from u) select n from a"},
	{"insert into t (n) (select n from (with a as (select n from u) select n from a) x)", "insert into t (n) with a as (select n from u) select n from ( select n from a) x"},
	{"(with a as (select n from u) select n from a) union all (select 2)", "with a as (select n from u) ( select n from a) union all (select 2 from dummy)"},
}

func TestConform(t *testing.T) {
	for _, c := range cases {
		got := Conform(c[0])
		if c[1] == "" && got != c[0] || c[1] != "" && strings.Join(strings.Fields(got), " ") != c[1] {
			t.Errorf("%.200s\n got %.200s\nwant %s", c[0], got, c[1])
		}
		if again := Conform(got); again != got {
			t.Errorf("%s\nchanged again, to %s", got, again)
		}
	}
}

func FuzzConform(f *testing.F) {
	for _, c := range cases {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, sql string) {
		// Only names are ever written twice.
		if got := Conform(sql); len(got) > 8*len(sql) {
			t.Errorf("%q grew to %q", sql, got)
		}
	})
}
