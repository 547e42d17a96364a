package duckdb

import (
	"testing"

	pb "tenon/sdk/adapterv1"
)

func TestReplacingAParentKeepsAllButItsForeignKeys(t *testing.T) {
	c := newClient(t, openTarget(t, t.TempDir(), `"path": "shop.duckdb"`))
	c.do(execute(`
		create table customers(id int primary key);
		create table "the shops"(id int primary key);
		create table orders(id int primary key, customer int references customers(id), "the shop" int references "the shops"(id),
			note text default 'none' check (note <> ''));
		create table lines(of_order int references orders(id));
		insert into customers values (1); insert into "the shops" values (2);
		insert into orders values (10, 1, 2, 'x'); insert into lines values (10);
		create index by_note on orders(note); comment on table lines is 'it''s'; comment on column lines.of_order is 'which'`))
	c.wantFailure("nope", append([]*pb.Operation{begin()}, append(replace("customers", "select 5 as id", table("customers")), execute("select nope"))...)...)
	const keys = "select table_name, referenced_table from duckdb_constraints() where constraint_type = 'FOREIGN KEY'"
	c.wantRows(keys, "orders|customers", "orders|the shops", "lines|orders")

	c.do(replace("customers", "select customer + 1 as id from orders", table("customers"))...)
	c.wantRows(keys, "orders|the shops", "lines|orders")
	c.wantRows("from customers, orders, lines", "2|10|1|2|x|10")
	c.wantRows("select index_name from duckdb_indexes()", "by_note")
	c.wantRows("select comment from duckdb_tables() where comment is not null union all select comment from duckdb_columns() where comment is not null", "it's", "which")
	c.wantFailure("CHECK", execute("insert into orders values (11, 1, 2, '')"))
	c.wantRows("select table_name from duckdb_tables()", "customers", "the shops", "orders", "lines")
}

func TestIndexedTableIsRenamedAndAltered(t *testing.T) {
	c := inMemoryClient(t)
	c.do(execute(`create table old as select 'a' as "The Label", 1 as id, 2 as amount;
		create unique index by_id on old(id); create index by_label on old(lower("The Label"))`))
	c.do(&pb.Operation{Kind: &pb.Operation_Rename{Rename: &pb.Rename{From: table("old"), To: table("new")}}})
	c.wantRows("select table_name, index_name from duckdb_indexes()", "new|by_id", "new|by_label")
	c.do(begin(), &pb.Operation{Kind: &pb.Operation_AlterColumns{AlterColumns: &pb.AlterColumns{
		Relation: table("new"), Drop: []*pb.Column{{Name: "The Label"}}, Retype: []*pb.Column{{Name: "id", Type: "bigint"}},
	}}}, execute("insert into new values (12345678901, 3)"), commit())
	c.wantRows("from new", "1|2", "12345678901|3")
	c.wantRows("select index_name from duckdb_indexes()", "by_id")
	c.wantFailure("Constraint", execute("insert into new values (1, 4)"))
}
