package hana

import (
	"maps"
	"strings"
	"testing"
)

func TestStandinRejects(t *testing.T) {
	needStandin(t)
	t.Parallel()
	target := newTarget(t)
	target.DB.SetMaxOpenConns(1)
	target.Exec(t, `set schema "$SCHEMA"`,
		"create column table c (id integer, label nvarchar(3), flag boolean, letter varchar)", "create row table r (id integer not null, n integer)",
		"create view v as (select id from c)", "insert into c values (1, 'a', true, 'x')", "create index i on c (id)",
		"insert into r values (1, 1)", "insert into r values (1, 2)", "create table heir as (select id from r)")
	const merge = "merge into c d using r s on d.id = s.id "
	for statement, code := range map[string]int{
		"drop table if exists c": 257, "create table if not exists x (id integer)": 257, "create schema if not exists x": 257,
		"create or replace table c as (select 1 as id from dummy)": 257, "rename view v to w": 257, "alter table c rename to d": 257,
		"select 1 from dummy; select 2 from dummy": 257, "begin": 257, "create temporary table x (id integer)": 257,
		"set transaction autocommit ddl off": 7,

		"rename table c to r": 288, "create table c (id integer)": 288, "create view v as (select id from c)": 288, "create index i on r (id)": 289,
		"drop table x": 259, "drop table v": 259, "drop view x": 321, "drop view c": 321, "rename table v to w": 259,
		`create schema "$SCHEMA"`: 386, "create table nowhere.x (id integer)": 362, "set schema nowhere": 362,
		`select * from "c"`: 259, `select "id" from c`: 260, `select * from db."$SCHEMA".c`: 7,
		"create table " + strings.Repeat("x", 128) + " (id integer)": 257, "create table _sys_x (id integer)": 258,

		"select 1": 257, "select * from (select 1 union all select 2 from dummy) x": 257,
		"select * from c where false": 257, "select * from c where flag": 257, "select * from c where id = 1 and not flag": 257,
		"select * from c join r on true": 257, "select id > 1 from c": 257, "select (id is null) as x from c": 257,
		"select * from c where id is distinct from 1": 257, "select id::bigint from c": 257,
		"select date_trunc('day', current_timestamp) from dummy": 328, "select md5(label) from c": 328, "select bool_or(flag) from c": 328,
		"select series_round(current_timestamp, 'INTERVAL 1 WEEK', ROUND_FLOOR) from dummy": 303,
		"select * from c where current_timestamp > '2024-01-01 00:00:00+00:00'":             303,

		"select * from (with a as (select 1 as n from dummy) select * from a) x":              257,
		"with a as (with b as (select 1 as n from dummy) select * from b) select * from a":    257,
		"with recursive a as (select 1 as n from dummy) select * from a":                      257,
		"with a as (select 1 as n from dummy) insert into c (id) select n from a":             257,
		"with a as (select 1 as n from dummy) delete from c where id in (select n from a)":    257,
		"insert into c (id) (with a as (select 1 as n from dummy) select n from a)":           257,
		"create table x as (select id from c) with no data without constraint":                257,
		"merge into c d using r s on (false) when not matched then insert (id) values (s.id)": 257,

		"insert into c (id) values (2), (3)": 257, "update c set id = r.n from r": 257, "delete from c using r where c.id = r.id": 257,
		merge + "when not matched then insert (id) values (s.id) when matched then delete":     257,
		merge + "when matched and s.n = 1 then delete when matched then update set label = ''": 257,
		merge + "when matched then update set label = 'b'":                                     689,

		"create table x (a text)": 264, "create table x (a timestamp with time zone)": 257, "create table x (a nvarchar(5001))": 267,
		"create table x (a decimal(39,0))": 267, "select cast(id as character varying(9)) from c": 264, "create table x (a integer check (a > 0))": 257,
		"insert into c (label) values ('long')": 274, "insert into c (letter) values ('xy')": 274, "insert into heir values (null)": 287,
		"select cast(-1 as tinyint) from dummy": 677, "alter table r add primary key (id)": 301,
		"alter table c add column n integer": 257, "alter table c alter column id type bigint": 257, "alter table c drop column id": 257,

		"create inverted value index x on r (id)": 7, "create inverted hash index x on c (id, label)": 7,
		"create unique inverted hash index x on c (id)": 7, "create unique inverted individual index x on c (id)": 7,
		"create index x on c (id" + strings.Repeat(", id", 16) + ")": 7, "create index x on c using btree (id)": 257,
		"alter table r page loadable": 7, "alter table r alter (n integer page loadable)": 7, "create row table x (id integer) page loadable": 7,

		"grant select on c to anna, ben": 257, "revoke select on c from anna, ben": 257, "drop table c with remote": 257,
		"comment on table v is 'x'": 259, "comment on table c is '" + strings.Repeat("x", 5001) + "'": 274,
	} {
		if _, err := target.DB.Exec(strings.ReplaceAll(statement, "$SCHEMA", target.Schema)); codeOf(err) != code {
			t.Errorf("%.120s\n gave %v, want error %d", statement, err, code)
		}
	}
	wantRelations(t, target, "C", "R", "V", "HEIR")
}

func TestStandinBehaves(t *testing.T) {
	needStandin(t)
	t.Parallel()
	target := newTarget(t)
	target.DB.SetMaxOpenConns(1)
	long := strings.Repeat("n", 127)
	target.Exec(t, `set schema "$SCHEMA"`, `create table orders (id integer)`, `create table "orders" ("id" integer, id integer)`, `create table "`+long+`" (id integer)`,
		"create view v as (select id from orders)", "create btree index i on orders (id)", "do begin drop table orders; end")
	wantRelations(t, target, "ORDERS", "orders", long, "V")
	target.WantRows(t, "select column_name from sys.table_columns where schema_name = '$SCHEMA' and table_name = 'orders'", "id", "ID")
	target.WantRows(t, "select index_type from sys.indexes where schema_name = '$SCHEMA'", "INVERTED VALUE")

	// A definition commits what came before it, and so does a change of that rule.
	must(t, begin(t, target).run("insert into orders values (1)", "create table other (id integer)").tx.Rollback())
	must(t, begin(t, target).run("insert into orders values (2)", "set transaction autocommit ddl off", "insert into orders values (3)").tx.Rollback())
	target.Exec(t, "upsert orders (id) select 2 from dummy")
	target.WantRows(t, "select id from v", "1", "2", "2")

	// HANA takes these, and PostgreSQL does not.
	target.WantRows(t, "select count(*) from (select id from v with hint (no_cs_join)) where not case when id = 1 then 1 else 0 end = 1", "2")

	target.Exec(t, "drop table orders cascade")
	wantRelations(t, target, "orders", long, "OTHER")

	stranger := maps.Clone(target.Profile)
	stranger["password"] = "wrong"
	if err := connect(t, stranger).Ping(); codeOf(err) != 10 {
		t.Errorf("a wrong password gave %v, want error 10", err)
	}
}
