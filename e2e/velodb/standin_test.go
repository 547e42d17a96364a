package velodb

import (
	"strings"
	"testing"
)

// On a live server, this tells whether the stand-in's rules are Doris's.
func TestServerRefuses(t *testing.T) {
	w := newWarehouse(t)
	const one = " properties ('replication_num' = '1')"
	w.table("keyed", "(id int, n int, note string) unique key (id) distributed by hash (id)", "")
	w.Exec(t, "create view $SCHEMA.seen as select 1 as id")
	for _, sql := range []string{
		"create table $SCHEMA.t (a int, b int) duplicate key (b)" + one,
		"create table $SCHEMA.t (a double) duplicate key (a)" + one,
		"create table $SCHEMA.t (a string)" + one,
		"create table $SCHEMA.t (a varchar(65534))" + one,
		"create table $SCHEMA.t (a int) unique key (a) distributed by random" + one,
		"create table $SCHEMA.t (a int, b int) unique key (a) distributed by hash (b)" + one,
		"create table $SCHEMA.t (a int, b int) unique key (a) partition by range (b) () distributed by hash (a)" + one,
		"create table $SCHEMA.t (a int, b string) duplicate key (a) distributed by hash (b)" + one,
		"create table $SCHEMA.t (a varchar(3)) partition by range (a) ()" + one,
		"create table $SCHEMA.t (a int) properties ('replication_num' = '1', 'enable_unique_key_merge_on_write' = 'true')",
		"create table $SCHEMA.t (a int) duplicate key (a) properties ('replication_num' = '1', 'enable_duplicate_without_keys_by_default' = 'true')",
		"create table $SCHEMA.t (a int) properties ('replication_num' = '999')",
		"create table $SCHEMA.t (a int)" + one + " as select 1",
		"create table $SCHEMA." + strings.Repeat("t", 65) + " (a int)" + one,
		"alter table $SCHEMA.keyed replace with table seen",
		"alter table $SCHEMA.keyed drop column id",
		"alter table $SCHEMA.keyed modify column id bigint key",
		"alter table $SCHEMA.keyed modify column note int",
	} {
		if _, err := w.Query(sql); err == nil || strings.Contains(err.Error(), "stand-in") {
			t.Errorf("%s: got %v, want a refusal", sql, err)
		}
	}
	conn, err := w.DB.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.ExecContext(t.Context(), "begin"); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.ExecContext(t.Context(), "drop view "+w.Schema+".seen"); err == nil {
		t.Error("a transaction took DDL")
	}
}
