package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"tenon/plugins/postgres/internal/wire"
	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// sessionSettings asks for dates in the form that we read, and, where the server
// can, that it stop a query whose client was killed. Setting DateStyle to ISO
// keeps the order of day and month.
const sessionSettings = `do $$ begin set datestyle to iso; begin set client_connection_check_interval to '1s'; ` +
	`exception when undefined_object or invalid_parameter_value then null; end; end $$`

// withoutJIT turns off the compiling of queries, unless someone has chosen a
// setting. A model's sources are often too new to have statistics, so the planner
// takes a join of a few rows for a vast one, and compiles for longer than it runs.
const withoutJIT = `select set_config(name, 'off', false) from pg_catalog.pg_settings where name = 'jit' and source = 'default'`

// connector makes a target's connections.
type connector struct {
	profile *profile
	// config reads certificate files, so it waits until a connection is needed.
	config func() (*pgconn.Config, error)
	// setup runs on a new connection, and again after a reset.
	setup []string
}

func newConnector(p *profile, request *adapterv1.OpenRequest, dialect *sqladapter.Dialect) *connector {
	c := &connector{profile: p, setup: []string{sessionSettings, withoutJIT}}
	if p.Role != nil && *p.Role != "" {
		c.setup = append(c.setup, "set role "+dialect.Quote(dialect.StoredName(*p.Role)))
	}
	c.config = sync.OnceValues(func() (*pgconn.Config, error) {
		config, err := pgconn.ParseConfig(connectionString(p.settings(request.GetEnvironment(), request.GetBaseDirectory())))
		if parseErr, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			// The driver's message would quote all settings, the password among them.
			parseErr.ConnString = ""
			_, cause, _ := strings.Cut(parseErr.Error(), ": ")
			return nil, sdk.ConfigErrorf("", "the profile's connection settings cannot be used: %s", cause)
		}
		if err == nil {
			config.DialFunc = (&net.Dialer{Timeout: config.ConnectTimeout, KeepAlive: time.Duration(p.KeepalivesIdle) * time.Second}).DialContext
		}
		return config, err
	})
	return c
}

func (c *connector) connect(ctx context.Context, _ bool, notify func(string)) (sqladapter.Conn, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	for attempt := 0; ; attempt++ {
		conn, err := wire.Connect(ctx, config, notify)
		if err == nil {
			return c.setUp(ctx, conn)
		}
		failure := sdk.FailureOf(err)
		if attempt >= c.profile.Retries || ctx.Err() != nil || !worthRetrying(failure.GetCode()) {
			if failure.GetHint() == "" && ctx.Err() == nil {
				failure.Hint = connectHint(failure.GetCode())
			}
			return nil, &sdk.Error{Failure: failure}
		}
		// As in dbt, the first retry comes at once.
		pause := time.Duration(attempt*attempt) * time.Second
		if pause > 0 {
			notify(fmt.Sprintf("%s; trying again in %s", failure.GetMessage(), pause))
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// worthRetrying is false for a refused login and for a missing database.
func worthRetrying(code string) bool { return !strings.HasPrefix(code, "28") && code != "3D000" }

func connectHint(code string) string {
	switch {
	case code == "":
		return "check `host`, `port` and `sslmode` in the profile, and that the server is running"
	case code == "3D000":
		return "check `dbname` in the profile, or create the database"
	case strings.HasPrefix(code, "28"):
		return "check `user` and `password` in the profile"
	}
	return ""
}

func (c *connector) setUp(ctx context.Context, conn *wire.Conn) (sqladapter.Conn, error) {
	if err := conn.Run(ctx, &sqladapter.Statement{SQL: strings.Join(c.setup, "; "), Script: true}); err != nil {
		_ = conn.Close() // The first failure is the one to report.
		return nil, err
	}
	return conn, nil
}

// reset is DISCARD ALL in pieces, since that statement cannot share a round trip.
func (c *connector) reset(p *sqladapter.Plan) {
	p.Atomic(func(p *sqladapter.Plan) {
		for _, sql := range []string{
			"close all", "reset session authorization", "reset role", "reset all", "deallocate all", "unlisten *", "discard temp", "discard sequences",
		} {
			p.Add(sql)
		}
		unlock(p)
		for _, sql := range c.setup {
			p.Add(sql)
		}
	})
}
