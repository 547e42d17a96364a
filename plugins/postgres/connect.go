package postgres

import (
	"context"
	"strings"
	"time"

	"tenon/plugins/pgfamily"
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
	pgfamily.Connector
	// setup runs on a new connection, and again after a reset.
	setup []string
}

func newConnector(p *profile, request *adapterv1.OpenRequest, dialect *sqladapter.Dialect) *connector {
	c := &connector{setup: []string{sessionSettings, withoutJIT}}
	if p.Role != nil && *p.Role != "" {
		c.setup = append(c.setup, "set role "+dialect.Quote(dialect.StoredName(*p.Role)))
	}
	c.Settings = func() map[string]string { return p.settings(request.GetEnvironment(), request.GetBaseDirectory()) }
	c.KeepAlive, c.Retries = time.Duration(p.KeepalivesIdle)*time.Second, p.Retries
	return c
}

func (c *connector) connect(ctx context.Context, _ bool, notify func(string)) (sqladapter.Conn, error) {
	conn, err := c.Connect(ctx, notify)
	if err != nil {
		return nil, err
	}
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
