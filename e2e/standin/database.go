package standin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Database is a new, empty database on the PostgreSQL server that the PG*
// variables name.
type Database struct {
	// Config connects to it. Its Config field suits pgconn.
	Config *pgx.ConnConfig
	server *pgx.ConnConfig
}

// NewDatabase creates a database, which the caller drops.
func NewDatabase(ctx context.Context) (*Database, error) {
	if os.Getenv("PGHOST") == "" {
		return nil, errors.New("PGHOST, PGPORT and PGUSER must name a PostgreSQL server; scripts/with-postgres.sh starts one")
	}
	server, err := pgx.ParseConfig("")
	if err != nil {
		return nil, err
	}
	if server.Database == "" {
		server.Database = "postgres"
	}
	d := &Database{Config: server.Copy(), server: server}
	d.Config.Database = "standin_" + strings.ToLower(rand.Text()[:12])
	if err := execute(ctx, server, "create database "+d.Config.Database); err != nil {
		return nil, fmt.Errorf("creating a scratch database: %w", err)
	}
	return d, nil
}

// Exec runs a script in the database, on a connection of its own.
func (d *Database) Exec(ctx context.Context, script string) error {
	return execute(ctx, d.Config, script)
}

// Drop removes the database, and ends its connections.
func (d *Database) Drop() error {
	// DROP DATABASE has FORCE only from PostgreSQL 13, and Hologres's dialect is that of 11.
	ctx, name := context.Background(), d.Config.Database
	return errors.Join(execute(ctx, d.server, "select pg_terminate_backend(pid) from pg_stat_activity where datname = '"+name+"'"),
		execute(ctx, d.server, "drop database "+name))
}

func execute(ctx context.Context, config *pgx.ConnConfig, script string) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, script)
	return err
}
