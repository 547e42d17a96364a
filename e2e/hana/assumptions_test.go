package hana

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"

	hdb "github.com/SAP/go-hdb/driver"

	"tenon/e2e/harness"
)

// script runs statements on one connection, the first in a transaction.
type script struct {
	*harness.Target
	t  *testing.T
	tx *sql.Tx
}

func begin(t *testing.T, target *harness.Target) script {
	tx, err := target.DB.BeginTx(context.Background(), nil)
	must(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	return script{target, t, tx}
}

func (s script) try(statement string) error {
	_, err := s.tx.Exec(strings.ReplaceAll(statement, "$SCHEMA", s.Schema))
	return err
}

func (s script) run(statements ...string) script {
	s.t.Helper()
	for _, statement := range statements {
		must(s.t, s.try(statement))
	}
	return s
}

func codeOf(err error) int {
	if refusal, ok := errors.AsType[hdb.Error](err); ok {
		return refusal.Code()
	}
	return 0
}

// TestAssumptions holds what the adapter relies on and SAP's reference leaves open.
// It is not parallel, so that on a live server it runs before the others.
func TestAssumptions(t *testing.T) {
	const rows = `select id from "$SCHEMA".v`
	swap := []string{
		"set transaction autocommit ddl off",
		`create column table "$SCHEMA".fresh as (select 2 as id from dummy)`, `create index "$SCHEMA".on_fresh on "$SCHEMA".fresh (id)`,
		`rename table "$SCHEMA".t to "$SCHEMA".stale`, `rename table "$SCHEMA".fresh to "$SCHEMA".t`, `drop table "$SCHEMA".stale`,
	}
	for name, check := range map[string]func(*testing.T, *harness.Target){
		"a swap can be rolled back": func(t *testing.T, target *harness.Target) {
			must(t, begin(t, target).run(swap...).tx.Rollback())
			target.WantRows(t, rows, "1")
			wantRelations(t, target, "T", "V")
		},
		"a view binds by name, and an index goes with its table": func(t *testing.T, target *harness.Target) {
			must(t, begin(t, target).run(swap...).tx.Commit())
			target.WantRows(t, rows, "2")
			target.WantRows(t, "select table_name from sys.indexes where schema_name = '$SCHEMA' and index_name = 'ON_FRESH'", "T")
		},
		"a view outlives its table": func(t *testing.T, target *harness.Target) {
			target.Exec(t, `drop table "$SCHEMA".t`)
			if _, err := target.Query(rows); codeOf(err) != 391 {
				t.Errorf("reading the view gave %v, want error 391", err)
			}
			target.Exec(t, `create table "$SCHEMA".t as (select 3 as id from dummy)`)
			target.WantRows(t, rows, "3")
		},
		"a name that is taken or missing leaves the transaction open": func(t *testing.T, target *harness.Target) {
			s := begin(t, target).run(swap[0], `insert into "$SCHEMA".t values (4)`)
			if err := s.try(`create table "$SCHEMA".t (id integer)`); codeOf(err) != 288 {
				t.Errorf("got %v, want error 288", err)
			}
			if err := s.try(`drop table "$SCHEMA".absent`); codeOf(err) != 259 {
				t.Errorf("got %v, want error 259", err)
			}
			must(t, s.tx.Commit())
			target.WantRows(t, rows, "1", "4")
		},
		"with DDL undoable, the client's autocommit still commits it": func(t *testing.T, target *harness.Target) {
			conn, err := target.DB.Conn(t.Context())
			must(t, err)
			defer conn.Close()
			tx, err := conn.BeginTx(t.Context(), nil)
			must(t, err)
			must(t, script{target, t, tx}.run(swap[0]).tx.Commit())
			_, err = conn.ExecContext(t.Context(), `drop view "`+target.Schema+`".v`)
			must(t, err)
			wantRelations(t, target, "T")
		},
		"DELETE takes an alias, and MERGE a row table": func(t *testing.T, target *harness.Target) {
			target.Exec(t, `create row table "$SCHEMA".r as (select 7 as id from dummy)`,
				`merge into "$SCHEMA".r as d using "$SCHEMA".t as s on d.id = s.id when not matched then insert (id) values (s.id)`,
				`delete from "$SCHEMA".r as d where exists (select 1 from "$SCHEMA".t as s where s.id <> d.id)`)
			target.WantRows(t, `select id from "$SCHEMA".r`, "1")
		},
		"a view's definition can be read": func(t *testing.T, target *harness.Target) {
			target.WantRows(t, `select count(*) from sys.views where schema_name = '$SCHEMA' and definition like '%select id from%'`, "1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			target := newTarget(t)
			target.Exec(t, `create column table "$SCHEMA".t as (select 1 as id from dummy)`, `create view "$SCHEMA".v as (select id from "$SCHEMA".t)`)
			check(t, target)
		})
	}
}
