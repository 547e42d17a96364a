package hologres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"tenon/plugins/pgfamily"
	"tenon/plugins/pgfamily/wire"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
	"tenon/sdk/sqltext"
)

const (
	// transactionsSetting must be on, or a rollback of changed rows undoes nothing.
	transactionsSetting = "hg_experimental_enable_transaction"
	enableTransactions  = "set " + transactionsSetting + " = on"
	// maxTextBytes keeps statements that travel together under the server's limit for one.
	maxTextBytes = 100_000
	// A passing fault is tried again this many times, after a pause that starts at firstPause and triples.
	maxRetries = 4
	firstPause = 100 * time.Millisecond
)

// connector makes a target's connections.
type connector struct {
	pgfamily.Connector
	// setup runs on a new connection, and again after a reset.
	setup []string
}

func newConnector(p *profile, dialect *sqladapter.Dialect) *connector {
	// A definition made through one front-end node reaches the others late, unless they are told to catch up.
	c := &connector{setup: []string{"set hg_experimental_force_sync_replay = on", enableTransactions, "set datestyle to iso"}}
	c.Settings, c.Retries = p.settings, p.Retries
	name := func(sql string) string { return dialect.Quote(dialect.StoredName(strings.TrimSpace(sql))) }
	if p.SearchPath != nil && *p.SearchPath != "" {
		c.setup = append(c.setup, "set search_path to "+commas(sdk.Mapped(dialect.Syntax.SplitList(*p.SearchPath), name)))
	}
	if p.Role != nil && *p.Role != "" {
		c.setup = append(c.setup, "set role "+name(*p.Role))
	}
	return c
}

func (c *connector) connect(ctx context.Context, _ bool, notify func(string)) (sqladapter.Conn, error) {
	opened, err := c.Connect(ctx, notify)
	if err != nil {
		return nil, err
	}
	statements := sdk.Mapped(c.setup, func(sql string) *sqladapter.Statement { return &sqladapter.Statement{SQL: sql} })
	var server string
	statements = append(statements, &sqladapter.Statement{SQL: "select hg_version()", Emit: func(rows *pb.Rows) error {
		server = string(sdk.Data(rows.GetVectors()[0], 0))
		return nil
	}})
	if _, err = opened.RunJoined(ctx, statements); pgfamily.HasCode(err, undefinedFunction) {
		err = sdk.ConfigErrorf("type", "the server is not Hologres").WithHint("check `host` and `port` in the profile, or use `type: postgres`")
	} else if err == nil {
		err = checkVersion(server)
	}
	if err != nil {
		_ = opened.Close() // The first failure is the one to report.
		return nil, err
	}
	return &conn{Conn: opened, syntax: pgfamily.Syntax()}, nil
}

// checkVersion lets a text of unknown form pass.
func checkVersion(server string) error {
	var major, minor int
	if read, _ := fmt.Sscanf(server, "Hologres %d.%d", &major, &minor); read == 2 && (major < 3 || major == 3 && minor < 1) {
		return sdk.Unsupportedf("the server is Hologres %d.%d, and this adapter needs 3.1 or later", major, minor).WithHint("upgrade the instance")
	}
	return nil
}

func (c *connector) reset(p *sqladapter.Plan) {
	p.Add(strings.Join(append([]string{"reset role", "reset all"}, c.setup...), "; ")).Script = true
}

// conn sends one statement in a round trip, since Hologres promises nothing of a
// pipeline or of a text with several. The exceptions need no promise: the
// statements of an explicit transaction, and queries.
type conn struct {
	*wire.Conn
	syntax sqltext.Syntax
	// doubtful is set when a project's SQL may have turned transactions off.
	doubtful bool
}

// Run implements sqladapter.Conn.
func (c *conn) Run(ctx context.Context, statement *sqladapter.Statement) error {
	_, err := c.RunAll(ctx, []*sqladapter.Statement{statement})
	return err
}

// RunAll implements sqladapter.Pipeliner.
func (c *conn) RunAll(ctx context.Context, statements []*sqladapter.Statement) (done int, err error) {
	for done < len(statements) && err == nil {
		var sent int
		sent, err = c.send(ctx, c.nextText(statements[done:]))
		done += sent
	}
	return done, err
}

func (c *conn) startsWith(statement *sqladapter.Statement, words ...string) bool {
	first := c.syntax.Leading(statement.SQL, 1)
	return len(first) == 1 && slices.Contains(words, first[0])
}

func (c *conn) reads(statement *sqladapter.Statement) bool {
	return statement.Emit != nil && c.startsWith(statement, "select", "with")
}

// nextText gives the first statement and those that may travel with it.
func (c *conn) nextText(statements []*sqladapter.Statement) []*sqladapter.Statement {
	open, size := c.InTransaction(), 0
	for i, statement := range statements[:len(statements)-1] {
		next := statements[i+1]
		open, size = statement.Effect.After(open), size+len(statement.SQL)+len("\n;\n")
		if size+len(next.SQL) > maxTextBytes || statement.Load != nil || !open && (!c.reads(statement) || !c.reads(next)) {
			return statements[:i+1]
		}
	}
	return statements
}

func (c *conn) send(ctx context.Context, text []*sqladapter.Statement) (int, error) {
	first := text[0]
	begins := first.Effect == sqladapter.BeginsTransaction
	if begins && c.doubtful && !first.Script {
		if _, err := c.RunJoined(ctx, []*sqladapter.Statement{{SQL: enableTransactions}}); err != nil {
			return 0, err
		}
		c.doubtful = false
	}
	c.doubtful = c.doubtful || c.mayChangeTransactions(first)
	switch {
	case first.Script:
		return c.Conn.RunAll(ctx, text)
	case !c.InTransaction() && (begins || c.reads(first)):
		return c.sendRetrying(ctx, text)
	}
	return c.RunJoined(ctx, text)
}

func (c *conn) mayChangeTransactions(statement *sqladapter.Statement) bool {
	if strings.Contains(statement.SQL, enableTransactions) {
		return false
	}
	return c.startsWith(statement, "reset", "discard") || strings.Contains(strings.ToLower(statement.SQL), transactionsSetting)
}

// sendRetrying is for queries, and for a transaction from its start. Either can be
// sent again, unless rows were handed on or the commit itself failed.
func (c *conn) sendRetrying(ctx context.Context, text []*sqladapter.Statement) (int, error) {
	// gaveRows holds the places of the statements whose rows were handed on.
	var gaveRows []int
	for i, statement := range text {
		if emit := statement.Emit; emit != nil {
			statement.Emit = func(rows *pb.Rows) error {
				gaveRows = append(gaveRows, i)
				return emit(rows)
			}
			defer func() { statement.Emit = emit }()
		}
	}
	for from, retries, pause := 0, 0, firstPause; ; retries, pause = retries+1, 3*pause {
		done, err := c.RunJoined(ctx, text[from:])
		if done += from; err == nil || retries == maxRetries || !passing(err) || text[done].Effect == sqladapter.EndsTransaction {
			return done, err
		}
		if c.reads(text[0]) {
			from = done
		}
		if len(gaveRows) > 0 && slices.Max(gaveRows) >= from {
			return done, err
		}
		if c.InTransaction() {
			if _, failed := c.RunJoined(ctx, []*sqladapter.Statement{{SQL: "rollback"}}); failed != nil {
				return done, err
			}
		}
		select {
		case <-ctx.Done():
			return done, err
		case <-time.After(pause):
		}
	}
}

// passing reports whether the server was busy, or behind on a definition.
func passing(err error) bool {
	failure := sdk.FailureOf(err)
	if failure.GetKind() != pb.FailureKind_FAILURE_KIND_DATABASE {
		return failure.GetKind() == pb.FailureKind_FAILURE_KIND_TRANSIENT
	}
	return failure.GetCode() == "53000" || slices.ContainsFunc([]string{
		"kConnectError", "ERPC_ERROR_CONNECTION_CLOSED",
		"Resource busy", "the workers or shards are unhealthy", "not allowed in recovering state", "not allowed in readonly mode",
		"mismatches the version of the table", "Refresh meta timeout", "replay not finished yet", "Invalid table id",
		"Table not found, table id", "could not open relation with OID",
		"Data version is inconsistent", "Insert overwrite version not match",
	}, func(words string) bool { return strings.Contains(failure.GetMessage(), words) })
}
