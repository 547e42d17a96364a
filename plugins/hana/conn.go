package hana

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	hdb "github.com/SAP/go-hdb/driver"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// stopTimeout bounds the wait for the driver to stop a canceled statement on the server.
const stopTimeout = 2 * time.Second

// session is the driver's connection.
type session interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Validator
}

// conn is a sqladapter.Conn. Outside a transaction, each statement commits.
type conn struct {
	session  session
	target   *target
	sockets  *dialer
	readOnly bool

	tx driver.Tx
	// undoableDDL is set while AUTOCOMMIT DDL is known to be off.
	undoableDDL bool
	inSchema    bool
	// abandoned is set when the driver has left a canceled statement running.
	abandoned bool
	// nearby maps names beside the relation last looked up to their kinds, or to ""
	// if they are free. A statement that holds a name makes it unknown again.
	nearby       map[string]string
	nearbySchema string
}

var _ sqladapter.TransactionReporter = (*conn)(nil)

func (c *conn) InTransaction() bool { return c.tx != nil }

// Close waits for a canceled statement's end, since the process may be about to exit.
func (c *conn) Close() error {
	if c.abandoned {
		select {
		case <-c.sockets.asideDone:
		case <-time.After(stopTimeout):
		}
	}
	return c.session.Close()
}

func (c *conn) Run(ctx context.Context, statement *sqladapter.Statement) error {
	maps.DeleteFunc(c.nearby, func(name, _ string) bool { return strings.Contains(statement.SQL, strings.ReplaceAll(name, `"`, `""`)) })
	return c.explain(ctx, c.run(ctx, statement))
}

func (c *conn) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		c.abandoned = !c.session.IsValid()
		return ctx.Err()
	}
	return failureOf(err)
}

func (c *conn) run(ctx context.Context, statement *sqladapter.Statement) error {
	if !c.session.IsValid() {
		return driver.ErrBadConn
	}
	if !c.inSchema && c.tx == nil && c.target.schemaMade.Load() {
		if err := c.enterSchema(ctx); err != nil {
			return err
		}
	}
	words := syntax().Leading(statement.SQL, 3)
	if len(words) == 0 {
		return nil
	}
	verb := words[0]
	statement.Outcome.Status = strings.ToUpper(verb)
	// BEGIN alone is no HANA statement: it stands for switching the client's autocommit off.
	bare := len(words) == 1 || len(words) == 2 && slices.Contains([]string{"work", "transaction"}, words[1])
	isQuery, isScript := verb == "select" || verb == "with" || verb == "(", verb == "do" || verb == "call"
	switch {
	case bare && (verb == "begin" || verb == "start"):
		return c.begin(ctx)
	case bare && (verb == "commit" || verb == "rollback"):
		return c.end(verb == "commit")
	case c.readOnly && !isQuery:
		return sdk.Errorf(adapterv1.FailureKind_FAILURE_KIND_DATABASE, "a read-only session runs only queries")
	case statement.Load != nil:
		return c.load(ctx, statement)
	case isScript || verb == "set":
		// It may switch the setting back.
		c.undoableDDL = false
	}
	if isQuery || isScript && statement.Emit != nil {
		return c.query(ctx, statement)
	}
	result, err := c.session.ExecContext(ctx, statement.SQL, nil)
	if err == nil && !isScript {
		count(statement, result)
	}
	return err
}

func count(statement *sqladapter.Statement, result driver.Result) {
	// A definition has no count, which the driver gives as an error.
	if rows, err := result.RowsAffected(); err == nil {
		statement.Outcome.Status += " " + strconv.FormatInt(rows, 10)
		statement.Outcome.RowsAffected = &rows
	}
}

// enterSchema makes the profile's schema the current one, if it exists yet.
func (c *conn) enterSchema(ctx context.Context) error {
	_, err := c.session.ExecContext(ctx, "set schema "+c.target.Dialect.Quote(c.target.profile.Schema), nil)
	c.inSchema = err == nil || c.target.schemaMade.Load()
	if sqladapter.ErrorCode(failureOf(err)) == missingSchema {
		return nil
	}
	return err
}

func (c *conn) begin(ctx context.Context) (err error) {
	if c.tx != nil {
		return nil
	}
	if c.tx, err = c.session.BeginTx(ctx, driver.TxOptions{ReadOnly: c.readOnly}); err != nil || c.undoableDDL || c.readOnly {
		return err
	}
	// Changing this commits, so it comes first. It then lasts for the connection.
	_, err = c.session.ExecContext(ctx, "set transaction autocommit ddl off", nil)
	c.undoableDDL = err == nil
	return err
}

func (c *conn) end(commit bool) error {
	tx := c.tx
	switch c.tx = nil; {
	case tx == nil:
		return nil
	case commit:
		return tx.Commit()
	}
	return tx.Rollback()
}

func (c *conn) query(ctx context.Context, statement *sqladapter.Statement) error {
	rows, err := c.session.QueryContext(ctx, statement.SQL, nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	if statement.Emit == nil {
		return nil
	}
	columns, kinds := resultColumns(rows)
	statement.Outcome.Columns = columns
	batch, cells, read := sdk.NewRowsBuilder(kinds...), make([]driver.Value, len(columns)), int64(0)
	for ; statement.Limit == 0 || read < statement.Limit; read++ {
		if err := rows.Next(cells); err == io.EOF { //nolint:errorlint // A lost connection wraps io.EOF.
			break
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for i, cell := range cells {
			if err := setCell(batch, i, kinds[i], columns[i], cell); err != nil {
				return err
			}
		}
		if batch.EndRow() {
			if err := statement.Emit(batch.Take()); err != nil {
				return err
			}
		}
	}
	if count(statement, driver.RowsAffected(read)); batch.Len() == 0 {
		return nil
	}
	return statement.Emit(batch.Take())
}

// prepare gives a statement, which the caller closes, and its parameters.
func (c *conn) prepare(ctx context.Context, sql string) (driver.Stmt, []hdb.ParameterType, error) {
	var metadata hdb.StmtMetadata
	prepared, err := c.session.PrepareContext(hdb.WithStmtMetadata(ctx, &metadata), sql)
	if err != nil {
		return nil, nil, err
	}
	return prepared, metadata.ParameterTypes(), nil
}

// load sends the rows as the arguments of one INSERT, thousands to a packet.
func (c *conn) load(ctx context.Context, statement *sqladapter.Statement) error {
	prepared, parameters, err := c.prepare(ctx, statement.SQL)
	if err != nil {
		return err
	}
	defer prepared.Close()
	arguments, err := argumentsOf(statement.Load, parameters)
	if err != nil {
		return err
	}
	result, err := prepared.(driver.StmtExecContext).ExecContext(ctx, arguments)
	if err == nil {
		count(statement, result)
	}
	return err
}
