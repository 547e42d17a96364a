package lake

import (
	"context"
	"slices"

	"tenon/plugins/duckfamily"
	"tenon/plugins/duckfamily/embedded"
	"tenon/plugins/lake/internal/polarsql"
	"tenon/plugins/lake/internal/tables"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// session tells its conn whom it works for, and when that work ends.
type session struct {
	sdk.Session
	target *target
	node   *pb.Node
	conn   *conn
}

func (s *session) Run(ctx context.Context, batch *sdk.Batch) *pb.BatchDone {
	s.node = batch.Node
	done := s.Session.Run(ctx, batch)
	if batch.Release && s.conn != nil {
		s.conn.release()
	}
	return done
}

func (s *session) connect(ctx context.Context, readOnly bool, notify func(string)) (sqladapter.Conn, error) {
	link, err := connect(ctx, s.target.engine.compute)
	if err != nil {
		return nil, embedded.Failure(err, "")
	}
	s.conn = &conn{target: s.target, session: s, link: link, readOnly: readOnly, notify: notify, work: newWork()}
	s.conn.access = tables.Access{Lake: s.target.lake, Conn: link.Conn, Notify: func(text string) {
		if _, told := s.target.engine.told.LoadOrStore(text, true); !told {
			notify(text)
		}
	}}
	return s.conn, nil
}

// conn is a session's connection.
type conn struct {
	*target
	session  *session
	link     link
	access   tables.Access
	readOnly bool
	notify   func(string)
	// computing is set while the conn holds one of the engine's slots.
	computing bool
	work
}

// work is what a conn keeps for one node.
type work struct {
	// locked holds the relations that the node has locked, and whether each existed when last seen.
	locked map[tables.Name]bool
	// consulted holds the versions of locked tables whose rows went to Jinja, Python or a hook.
	consulted map[tables.Name]string
	prepared  map[tables.Name]*aside
	// stages are by identifier.
	stages map[string]*aside
	// altered is a change of columns that waits for the rows that called for it.
	altered  *alteration
	cleanUps []func()
}

func newWork() work {
	return work{locked: map[tables.Name]bool{}, consulted: map[tables.Name]string{}, prepared: map[tables.Name]*aside{}, stages: map[string]*aside{}}
}

func (c *conn) release() {
	for name := range c.prepared {
		c.discard(&pb.Relation{Database: name.Catalog, Schema: name.Schema, Identifier: name.Identifier})
	}
	for identifier := range c.stages {
		c.discard(&pb.Relation{Identifier: identifier})
	}
	for _, cleanUp := range c.cleanUps {
		cleanUp()
	}
	c.adapter.locks.Free(c)
	c.work = newWork()
}

func (c *conn) Close() error {
	c.release()
	c.link.Close()
	c.session.conn = nil
	return nil
}

// compute runs work once the profile's compute_threads allow it.
func (c *conn) compute(ctx context.Context, work func() error) error {
	if c.engine.slots == nil || c.computing {
		return work()
	}
	select {
	case c.engine.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	c.computing = true
	defer func() {
		c.computing = false
		<-c.engine.slots
	}()
	return work()
}

func startsWith(sql string, words ...string) bool {
	first := duckfamily.Syntax().Leading(sql, 1)
	return len(first) == 1 && slices.Contains(words, first[0])
}

func isQuery(sql string) bool { return startsWith(sql, "select", "with", "from", "values", "(") }

func refusef(format string, args ...any) *sdk.Error {
	return sdk.Errorf(pb.FailureKind_FAILURE_KIND_DATABASE, format, args...)
}

// Run implements sqladapter.Conn. Each statement commits by itself, so BEGIN and COMMIT, which packages' hooks send, do nothing.
func (c *conn) Run(ctx context.Context, statement *sqladapter.Statement) error {
	statement.Outcome.Status = "OK"
	switch sql := statement.SQL; {
	case c.readOnly && !isQuery(sql) && !startsWith(sql, "describe", "show", "summarize", "pivot", "unpivot"):
		return refusef("a read-only session cannot run this statement")
	case startsWith(sql, "rollback", "abort"):
		return refusef("a lake has no transactions to roll back: each statement commits by itself")
	case startsWith(sql, "set", "reset") && (duckfamily.Syntax().Mentions(sql, "timezone") || duckfamily.Syntax().Mentions(sql, "zone")):
		return refusef("a lake's time zone is always UTC").WithHint("convert values with `at time zone`")
	case statement.Effect != sqladapter.KeepsTransaction:
		statement.Effect = sqladapter.KeepsTransaction
		return nil
	}
	return c.compute(ctx, func() error {
		if !isQuery(statement.SQL) {
			if command := polarsql.ReadCommand(statement.SQL); command != nil {
				if handled, err := c.command(ctx, command, statement); handled || err != nil {
					return embedded.Failure(err, statement.SQL)
				}
			}
		}
		return c.run(ctx, statement)
	})
}

// run has DuckDB run a statement that at most reads the lake.
func (c *conn) run(ctx context.Context, statement *sqladapter.Statement) error {
	q, err := c.resolve(ctx, statement.SQL, withRows)
	if err != nil {
		return err
	}
	if startsWith(statement.SQL, "create") {
		// A temporary view or macro reads its files later.
		c.cleanUps = append(c.cleanUps, q.close)
	} else {
		defer q.close()
	}
	result, err := c.link.Query(ctx, q.SQL)
	if err != nil {
		return q.failure(err, 0)
	}
	defer result.Close()
	// Once rows are staged, a query is one of their checks.
	if len(c.stages) == 0 {
		c.noteConsulted(q)
	}
	err = result.Deliver(statement)
	for _, column := range statement.Outcome.Columns {
		column.Dtype = polarsql.PolarsType(column.GetType())
	}
	return q.failure(err, 0)
}

// noteConsulted is for a query whose rows may shape the node's own in a way that cannot be done again.
func (c *conn) noteConsulted(q *query) {
	for name, version := range q.versions {
		if _, isLocked := c.locked[name]; isLocked && c.consulted[name] == "" {
			c.consulted[name] = version
		}
	}
}

// fetch gives the rows of a query in the project's SQL.
func (c *conn) fetch(ctx context.Context, sql string) (rows []sqladapter.Row, err error) {
	err = c.run(ctx, &sqladapter.Statement{SQL: sql, Emit: sqladapter.Gather(&rows)})
	return rows, err
}
