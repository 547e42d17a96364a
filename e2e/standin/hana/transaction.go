package hana

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tenon/e2e/standin/hana/wire"
)

func (w *warehouse) takeEngine(ctx context.Context) (*pgconn.PgConn, error) {
	select {
	case engine := <-w.idle:
		return engine, nil
	default:
	}
	config := w.database.Config.Config.Copy()
	maps.Copy(config.RuntimeParams, map[string]string{
		"search_path": physical(User) + ", sys", "timezone": "UTC", "datestyle": "ISO", "client_encoding": "UTF8",
		"synchronous_commit": "off", "jit": "off",
	})
	return pgconn.ConnectConfig(ctx, config)
}

// leave rolls back, and hands the session's engine on if that is safe.
func (s *session) leave() {
	if s.engine.Load() == nil {
		return
	}
	clean := s.end("rollback") == nil && s.do("reset search_path") == nil
	engine := s.engine.Swap(nil)
	if clean && !s.interrupted.Load() {
		select {
		case s.idle <- engine:
			return
		default:
		}
	}
	engine.Close(context.Background())
}

// send runs PostgreSQL statements and gives the result of the last.
func (s *session) send(statements ...string) (*pgconn.Result, error) {
	if s.engine.Load() == nil {
		engine, err := s.takeEngine(s.ctx)
		if err != nil {
			return nil, err
		}
		s.engine.Store(engine)
	}
	results, err := s.engine.Load().Exec(s.ctx, strings.Join(statements, ";\n")).ReadAll()
	if err != nil {
		return nil, err
	}
	return results[len(results)-1], nil
}

func (s *session) do(statements ...string) error {
	_, err := s.send(statements...)
	return err
}

func (s *session) inTransaction() bool {
	engine := s.engine.Load()
	return engine != nil && engine.TxStatus() != 'I'
}

// end commits or rolls back.
func (s *session) end(how string) error {
	if !s.inTransaction() {
		return nil
	}
	return s.do(how)
}

// atomically runs one statement's work. As in HANA, a failure undoes that
// statement alone, unless it is a deadlock or a cancel.
func (s *session) atomically(commit bool, work func() error) error {
	start, keep, undo := "begin", "", "rollback"
	if s.inTransaction() {
		start, keep, undo = "savepoint statement", "release statement", "rollback to statement; release statement"
	}
	if err := s.do(start); err != nil {
		return err
	}
	if err := work(); err != nil {
		if code := refusalOf(err).Code; code == 133 || code == 139 {
			undo = "rollback"
		}
		return errors.Join(err, s.do(undo))
	}
	if commit {
		keep = "commit"
	}
	if keep == "" {
		return nil
	}
	return s.do(keep)
}

// execute runs a statement that has no parameters.
func (s *session) execute(sql string, commit bool) (*outcome, error) {
	c := newCursor(sql)
	if c.isScript() {
		return &outcome{function: wire.Call}, s.mayWrite()
	}
	if err := checkWords(c); err != nil {
		return nil, err
	}
	if function, isQuery := c.function(); isQuery {
		return s.executeQuery(c, function, commit)
	}
	result := &outcome{function: wire.DDL}
	if handled, err := s.control(c, commit); handled {
		return result, err
	}
	if err := s.mayWrite(); err != nil {
		return nil, err
	}
	return result, s.atomically(commit || !s.undoableDDL, func() error { return s.define(c) })
}

func (s *session) mayWrite() error {
	if s.readOnly {
		return wire.Errorf(128, "transaction error: cannot change data in a read-only transaction")
	}
	return nil
}

// control handles the statements that are about the session.
func (s *session) control(c *cursor, commit bool) (handled bool, err error) {
	switch {
	case c.is("commit"), c.is("rollback"):
		return true, s.end(c.next().Text)
	case c.take("set transaction autocommit ddl"):
		undoable := c.is("off")
		if !undoable && !c.is("on") {
			return true, c.unexpected()
		}
		if undoable && commit {
			return true, unsupported("AUTOCOMMIT DDL OFF needs the client's autocommit to be off")
		}
		if undoable != s.undoableDDL {
			s.undoableDDL = undoable
			return true, s.end("commit")
		}
	case c.is("set transaction read only"), c.is("set transaction read write"):
		s.readOnly = c.is("set transaction read only")
	case c.is("set transaction isolation level read committed"):
	case c.take("set schema"):
		schema := c.name()
		if err := errors.Join(c.finish(), s.end("commit")); err != nil {
			return true, err
		}
		if err := s.do("select "+literal(physical(schema))+"::regnamespace", "set search_path = "+physical(schema)+", sys"); err != nil {
			return true, err
		}
		s.schema = schema
	case c.take("alter system cancel session"):
		return true, s.interrupt(c.text(), false)
	case c.take("alter system disconnect session"):
		return true, s.interrupt(c.text(), true)
	default:
		return false, nil
	}
	return true, nil
}

func (s *session) interrupt(number string, disconnect bool) error {
	id, _ := strconv.ParseInt(number, 10, 64)
	found, ok := s.sessions.Load(id)
	if !ok {
		return wire.Errorf(729, "invalid connection id")
	}
	victim := found.(*session)
	victim.interrupted.Store(true)
	if disconnect {
		defer victim.client.Close()
	}
	if engine := victim.engine.Load(); engine != nil {
		return engine.CancelRequest(s.ctx)
	}
	return nil
}
