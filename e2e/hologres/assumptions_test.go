package hologres

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// TestAssumptions tries what the adapter relies on and the vendor's manual does not
// promise. It is first in the first file and not parallel, so on a live server it ends before the rest begin.
func TestAssumptions(t *testing.T) {
	const (
		base    = "create table a (k int, v int)\ncreate table b (k int, v int)\n"
		dynamic = "create dynamic table d with (freshness = '1 minutes') as select k from a\n"
	)
	for name, steps := range map[string]string{
		"a transaction as one text":      base + "$TRANSACTIONS\nbegin; delete from a; insert into a select * from b; select count(*) from a; commit",
		"queries as one text":            "select 1; select 2",
		"a swap under a view":            base + "create view v as select k from a\nbegin; alter table a rename to old; alter table b rename to a; create or replace view v as select k from a; drop table old; commit",
		"a swap under a dynamic table":   base + dynamic + "begin; alter table a rename to old; alter table b rename to a; alter dynamic table d as select k from a; drop table old; commit\nrefresh dynamic table d",
		"an overwrite keeps readers":     base + dynamic + "insert overwrite a select * from b\nrefresh dynamic table d",
		"a dynamic table made in a swap": base + "begin; alter table b rename to c; " + strings.TrimSpace(dynamic) + "; commit\nrefresh dynamic table d",
		"a renamed dynamic table":        base + dynamic + "refresh dynamic table d\nbegin; alter dynamic table d rename to e; commit\nrefresh dynamic table e",
		"a copy of a dynamic table":      base + dynamic + "create table c as (select * from d)",
		"comments and grants":            base + dynamic + "create view v as select k from a\nbegin; comment on view v is 'x'; comment on table d is 'x'; grant select on a to public; commit",
		"keys that are null":             base + "delete from a as t where exists (select 1 from b as s where (s.k = t.k or s.k is null and t.k is null) and s.k is null) and t.k is null",
		"the server's tables in joins":   "select 1 from pg_class where relname::text in (select dynamic_table_name from hologres.hg_dynamic_table_properties)",
	} {
		t.Run(name, func(t *testing.T) {
			if line, err := trySteps(t, newTarget(t), steps); err != nil {
				t.Errorf("%s: %v", line, err)
			}
		})
	}
	t.Run("a statement sent before the last is answered", func(t *testing.T) {
		conn, err := pgconn.ConnectConfig(t.Context(), &driverConfig(t, newTarget(t).Profile).Config)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		conn.Frontend().Send(&pgproto3.Query{String: "select 1 / 0"})
		conn.Frontend().Send(&pgproto3.Query{String: "select 'second'"})
		var last string
		err = conn.Frontend().Flush()
		for answers := 0; err == nil && answers < 2; {
			var message pgproto3.BackendMessage
			switch message, err = conn.ReceiveMessage(t.Context()); message := message.(type) {
			case *pgproto3.DataRow:
				last = string(message.Values[0])
			case *pgproto3.ReadyForQuery:
				answers++
			}
		}
		if last != "second" {
			t.Errorf("got %q, %v", last, err)
		}
	})
}
