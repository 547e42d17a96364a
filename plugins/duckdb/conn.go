package duckdb

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"tenon/plugins/duckdb/internal/embedded"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

const (
	// conflictPatience is how long a transaction is repeated while another's write
	// is in its way. The other may hold that write for a whole model's build.
	conflictPatience = 10 * time.Minute
	// The pause before a repeat doubles from the first of these to the second.
	firstConflictPause, longestConflictPause = 2 * time.Millisecond, time.Second
)

// conn is a session's connection.
//
// Where other warehouses make the second of two writers wait, DuckDB fails its
// transaction. So a conn keeps its transaction's writes, and after such a
// conflict runs them again, as if the transaction had started later.
type conn struct {
	database *database
	link     *embedded.Conn
	readOnly bool
	notify   func(string)

	// begin is the statement that opened the session's transaction, or "" if none is open.
	begin string
	// begun is whether DuckDB has been told: that is put off until there is a statement to run.
	begun bool
	// writes are the transaction's statements so far, less its queries.
	writes []string
	// unrepeatable is set once the transaction has loaded rows or written a file.
	unrepeatable bool
}

var _ sqladapter.TransactionReporter = (*conn)(nil)

func (c *conn) InTransaction() bool { return c.begin != "" }

func (c *conn) Close() error {
	c.link.Close()
	c.database.adapter.locks.free(c)
	c.database.disconnected()
	return nil
}

// Run forgives a BEGIN inside a transaction and a COMMIT outside one, as
// PostgreSQL does: packages' hooks send both.
func (c *conn) Run(ctx context.Context, statement *sqladapter.Statement) error {
	statement.Outcome.Status = "OK"
	switch statement.Effect {
	case sqladapter.BeginsTransaction:
		if c.begin == "" {
			c.begin = statement.SQL
		}
		return nil
	case sqladapter.EndsTransaction:
		defer func() { c.begin, c.begun, c.writes, c.unrepeatable = "", false, nil, false }()
		if !c.begun {
			return nil
		}
		if startsWith(statement.SQL, "rollback", "abort") {
			return failure(c.abandon(ctx), statement.SQL)
		}
	}
	// A read-only transaction guards the databases, but not files or the process.
	if c.readOnly && startsWith(statement.SQL, "copy", "export", "attach", "detach", "install", "force", "checkpoint") {
		return sdk.Errorf(pb.FailureKind_FAILURE_KIND_DATABASE, "a read-only session cannot run this statement")
	}
	return failure(c.persist(ctx, statement), statement.SQL)
}

// persist runs a statement, again after a conflict or an error that the profile's `retries` names.
func (c *conn) persist(ctx context.Context, statement *sqladapter.Statement) error {
	var giveUp time.Time
	pause, attempts, retries := firstConflictPause, 1, c.database.profile.Retries
	for {
		err := c.try(ctx, statement)
		refusal, refused := errors.AsType[*embedded.Error](err)
		if !refused || c.unrepeatable {
			return err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(conflictPatience)
		}
		var delay time.Duration
		switch {
		case refusal.IsConflict() && time.Now().Before(giveUp):
			// Chance keeps two losers from meeting again.
			delay, pause = pause/2+rand.N(pause/2), min(2*pause, longestConflictPause)
		case retries != nil && attempts < retries.QueryAttempts && retries.covers(refusal.Type):
			delay = retryDelay(attempts)
			attempts++
			c.notify("Trying again in " + delay.String() + " after a DuckDB " + refusal.Type + " error")
		default:
			return err
		}
		if err := errors.Join(c.abandon(ctx), sleep(ctx, delay)); err != nil {
			return err
		}
	}
}

// abandon rolls back in DuckDB. The session's transaction stays open, and the next statement repeats its writes.
func (c *conn) abandon(ctx context.Context) error {
	if !c.begun {
		return nil
	}
	c.begun = false
	return c.link.Exec(context.WithoutCancel(ctx), "rollback")
}

// seeLatest lets a transaction that has only read see what others have committed since.
func (c *conn) seeLatest(ctx context.Context) error {
	if len(c.writes) > 0 || c.unrepeatable {
		return nil
	}
	return c.abandon(ctx)
}

// resume brings DuckDB's transaction to where the session's is.
func (c *conn) resume(ctx context.Context) error {
	if c.begun || c.begin == "" {
		return nil
	}
	if err := c.link.Exec(ctx, c.begin); err != nil {
		return err
	}
	c.begun = true
	for _, write := range c.writes {
		if err := c.link.Exec(ctx, write); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) try(ctx context.Context, statement *sqladapter.Statement) error {
	if err := c.resume(ctx); err != nil {
		return err
	}
	if rows := statement.Load.GetRows(); rows != nil {
		c.unrepeatable, statement.Outcome.RowsAffected = c.begun, new(rows.GetCount())
		return c.link.Insert(ctx, statement.SQL, rows)
	}
	result, err := c.link.Query(ctx, statement.SQL)
	if statement.Effect == sqladapter.EndsTransaction && ctx.Err() == nil {
		// A commit ends DuckDB's transaction even when it fails.
		c.begun = false
	}
	if err != nil {
		return err
	}
	defer result.Close()
	if c.begun && !result.IsQuery() {
		c.writes = append(c.writes, statement.SQL)
		c.unrepeatable = c.unrepeatable || startsWith(statement.SQL, "copy", "export")
	}
	if count, known := result.Changed(); known {
		statement.Outcome.RowsAffected = &count
	}
	if statement.Emit == nil {
		return nil
	}
	statement.Outcome.Columns = result.Columns()
	last, err := result.Rows(statement.Limit, statement.Emit)
	if err != nil {
		return err
	}
	return statement.Emit(last)
}

// query gives the rows of one of the adapter's own lookups.
func (c *conn) query(ctx context.Context, sql string) ([]sqladapter.Row, error) {
	var rows []sqladapter.Row
	err := c.Run(ctx, &sqladapter.Statement{SQL: sql, Emit: func(batch *pb.Rows) error {
		for row := range int(batch.GetCount()) {
			rows = append(rows, mapped(batch.GetVectors(), func(vector *pb.Vector) any { return sdk.Cell(vector, row) }))
		}
		return nil
	}})
	return rows, err
}

func startsWith(sql string, words ...string) bool {
	first := syntax().Leading(sql, 1)
	return len(first) == 1 && slices.Contains(words, first[0])
}

// failure turns DuckDB's refusal of a statement into the protocol's. Other errors, and nil, pass through.
func failure(err error, sql string) error {
	refusal, ok := errors.AsType[*embedded.Error](err)
	if !ok {
		return err
	}
	e := sdk.Errorf(pb.FailureKind_FAILURE_KIND_DATABASE, "%s", strings.TrimSpace(refusal.Error()))
	e.Code, e.Sql, e.Position = refusal.Type, sql, int32(refusal.Position(sql))
	switch {
	case refusal.IsConflict():
		e.Kind = pb.FailureKind_FAILURE_KIND_TRANSIENT
	case refusal.Type == "FATAL":
		e.Kind = pb.FailureKind_FAILURE_KIND_CONNECTION
	}
	return e
}
