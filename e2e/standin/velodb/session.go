package velodb

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/server"

	"tenon/sdk"
)

// session is one client's connection. Prepared statements are left to EmptyHandler, which refuses them.
type session struct {
	server.EmptyHandler
	*Warehouse
	id        int64
	database  string
	variables map[string]string
	// ctx ends when the running statement is killed.
	ctx       context.Context
	kill      context.CancelFunc
	statement string
	// started is the time that the statement sees.
	started time.Time
	// open holds the writes of a transaction that BEGIN started. It is nil outside one.
	open []*transaction
	last *transaction
}

// result is a statement's answer. With no columns it is an OK.
type result struct {
	// types are the engine's, or empty for text.
	names, types []string
	rows         [][]any
	affected     int64
}

func (s *session) on(variable string) bool {
	value := strings.ToLower(s.variables[variable])
	return value == "true" || value == "1" || value == "on"
}

// UseDB implements server.Handler.
func (s *session) UseDB(name string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return attempt(func() {
		s.tables(name)
		s.database = name
	})
}

// HandleQuery implements server.Handler.
func (s *session) HandleQuery(sql string) (*mysql.Result, error) {
	// The library reuses the text's memory.
	sql = strings.Clone(sql)
	var answer result
	s.at(sql)
	defer s.at("")
	err := s.server.Statement(sql, func() error {
		if err := s.grammar.judge(sql); err != nil {
			return err
		}
		statement := read(sql)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		// As in Doris, a statement goes on when its client has gone.
		s.ctx, s.kill = context.WithCancel(s.Warehouse.ctx)
		defer s.kill()
		return attempt(func() { answer = s.run(statement) })
	})
	if err != nil {
		return nil, err
	}
	return answer.encode(), nil
}

func (s *session) at(statement string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.statement, s.started = statement, s.now()
}

func (s *session) run(n nodes) result {
	if s.open != nil {
		require(n.starts("insert into") || n.starts("commit") || n.starts("rollback"), "This is in a transaction, only insert, commit, rollback is acceptable.")
	}
	switch {
	case n.isQuery():
		return s.query(s.translate(n))
	case n.take("insert"):
		return s.insert(n)
	case n.take("delete from"):
		return s.delete(n)
	case n.take("create"):
		return s.create(n)
	case n.take("show"):
		return s.show(n)
	case n.take("alter table"):
		s.alterTable(n)
	case n.take("alter view"):
		s.createView(n, true, true)
	case n.take("alter materialized view"):
		require(s.renameOrReplace(s.existing(&n, materializedView), n), "the stand-in cannot alter a materialized view so")
	case n.take("refresh materialized view"):
		s.refresh(s.existing(&n, materializedView))
	case n.take("cancel materialized view task"):
		s.cancelTask(n.number())
	case n.take("drop"):
		s.drop(n)
	case n.take("truncate table"):
		r := s.existing(&n, table)
		r.masks = append(r.masks, fmt.Sprint("txn > ", s.serial))
	case n.starts("grant"), n.starts("revoke"):
		s.grant(n)
	case n.take("set"):
		s.set(n)
	case n.take("use"):
		s.tables(n[0].value())
		s.database = n.value()
	case n.take("kill query"):
		s.killQuery(n.next())
	case n.take("begin"):
		s.open = []*transaction{}
	case n.take("commit"):
		for _, t := range s.open {
			t.publish()
		}
		fallthrough
	case n.take("rollback"):
		s.open = nil
	case len(n) > 0:
		refusef("the stand-in does not imitate %s", n[0].Text)
	}
	return result{}
}

func (s *session) set(n nodes) {
	if n.starts("names") {
		return
	}
	for _, item := range n.split() {
		_ = item.take("@ @") || item.take("session")
		parts := item.dotted()
		name := strings.ToLower(parts[len(parts)-1])
		_, known := s.variables[name]
		require(known && item.take("="), "Unknown system variable '%s'", name)
		s.variables[name] = item.value()
	}
}

func (s *session) killQuery(handle node) {
	traced := handle.isString() && (s.atLeast(3, 0, 7) || s.atLeast(2, 1, 11) && !s.atLeast(3))
	for _, other := range s.sessions {
		if other.kill != nil && (traced && other.variables["session_context"] == "trace_id:"+handle.value() || handle.Text == fmt.Sprint(other.id)) {
			other.kill()
			return
		}
	}
	refusef("Unknown query id: %s", handle.value())
}

// unlocked lets other statements go on meanwhile.
func (s *session) unlocked(work func() error) {
	err := func() error {
		s.mutex.Unlock()
		defer s.mutex.Lock()
		return work()
	}()
	require(err == nil || s.ctx.Err() == nil, "cancel query by user")
	require(err == nil, "%v", err)
}

func (s *session) sleep(delay time.Duration) {
	s.unlocked(func() error {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-time.After(delay):
			return nil
		}
	})
}

func (s *session) exec(text string) (affected int64) {
	s.unlocked(func() error {
		done, err := s.engine.ExecContext(s.ctx, text)
		if err == nil {
			affected, err = done.RowsAffected()
		}
		return err
	})
	return affected
}

func (s *session) query(text string) (r result) {
	s.unlocked(func() error {
		rows, err := s.engine.QueryContext(s.ctx, text)
		if err != nil {
			return err
		}
		defer rows.Close()
		columns, err := rows.ColumnTypes()
		r.names, r.types = sdk.Mapped(columns, (*sql.ColumnType).Name), sdk.Mapped(columns, (*sql.ColumnType).DatabaseTypeName)
		for err == nil && rows.Next() {
			cells := make([]any, len(columns))
			for i := range cells {
				cells[i] = &cells[i]
			}
			err = rows.Scan(cells...)
			r.rows = append(r.rows, cells)
		}
		if err != nil {
			return err
		}
		return rows.Err()
	})
	return r
}

func (r result) encode() *mysql.Result {
	if r.names == nil {
		return &mysql.Result{AffectedRows: uint64(r.affected)}
	}
	set := &mysql.Resultset{}
	for i, name := range r.names {
		field := &mysql.Field{Name: []byte(name), Charset: 33, Type: mysql.MYSQL_TYPE_STRING}
		if r.types != nil {
			field.Type = wireType(computedType(r.types[i]))
		}
		set.Fields = append(set.Fields, field)
	}
	for _, row := range r.rows {
		var data []byte
		for i, cell := range row {
			if cell == nil {
				data = append(data, 0xfb)
			} else {
				data = append(data, mysql.PutLengthEncodedString([]byte(cellText(cell, set.Fields[i].Type == mysql.MYSQL_TYPE_DATE)))...)
			}
		}
		set.RowDatas = append(set.RowDatas, data)
	}
	return &mysql.Result{Resultset: set}
}

func wireType(t dataType) uint8 {
	if wire, has := map[string]uint8{
		"boolean": mysql.MYSQL_TYPE_TINY, "tinyint": mysql.MYSQL_TYPE_TINY, "smallint": mysql.MYSQL_TYPE_SHORT, "int": mysql.MYSQL_TYPE_LONG,
		"bigint": mysql.MYSQL_TYPE_LONGLONG, "float": mysql.MYSQL_TYPE_FLOAT, "double": mysql.MYSQL_TYPE_DOUBLE,
		"decimal": mysql.MYSQL_TYPE_NEWDECIMAL, "date": mysql.MYSQL_TYPE_DATE, "datetime": mysql.MYSQL_TYPE_DATETIME,
	}[t.base]; has {
		return wire
	}
	return mysql.MYSQL_TYPE_STRING
}

func cellText(cell any, isDate bool) string {
	switch cell := cell.(type) {
	case bool:
		if cell {
			return "1"
		}
		return "0"
	case time.Time:
		if isDate {
			return cell.Format(time.DateOnly)
		}
		if cell.Nanosecond() == 0 {
			return cell.Format(time.DateTime)
		}
		return cell.Format("2006-01-02 15:04:05.000000")
	case float64:
		return strconv.FormatFloat(cell, 'f', -1, 64)
	case duckdb.Decimal:
		return cell.String()
	case []any:
		return "[" + commas(sdk.Mapped(cell, func(item any) string { return cellText(item, false) })) + "]"
	}
	return fmt.Sprint(cell)
}
