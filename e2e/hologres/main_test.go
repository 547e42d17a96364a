package hologres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"tenon/e2e/harness"
	"tenon/e2e/standin"
	"tenon/e2e/standin/hologres"
)

type files = harness.Files

var (
	model, firstThen, wantText, sent = harness.Model, harness.FirstThen, harness.WantText, harness.Matching

	shared = harness.SharedStandin{Open: hologres.Open}
)

func TestMain(m *testing.M) { shared.Main(m) }

func liveProfile(t *testing.T) map[string]any {
	profile := harness.LiveProfile(t, "DBT_HOLOGRES_", "host", "port", "user", "password", "database", "schema")
	if profile != nil {
		profile["type"], profile["threads"] = "hologres", 4
	}
	return profile
}

// newTarget gives a parallel test a new schema, on the live server if there is one.
func newTarget(t *testing.T) *harness.Target {
	t.Helper()
	t.Parallel()
	if profile := liveProfile(t); profile != nil {
		return connect(t, profile, nil)
	}
	return connect(t, shared.Server(t).Profile(), nil)
}

// ownTarget is newTarget on a stand-in that the test has to itself.
func ownTarget(t *testing.T) (*harness.Target, *hologres.Warehouse) {
	t.Helper()
	t.Parallel()
	server := harness.StartStandin(t, hologres.Open)
	return connect(t, server.Profile(), server), server.Warehouse.(*hologres.Warehouse)
}

func driverConfig(t *testing.T, profile map[string]any) *pgx.ConnConfig {
	config, err := pgx.ParseConfig(fmt.Sprintf("host=%v port=%v sslmode=disable", profile["host"], profile["port"]))
	if err != nil {
		t.Fatal(err)
	}
	config.User, config.Password, config.Database = profile["user"].(string), profile["password"].(string), profile["database"].(string)
	config.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	return config
}

func connect(t *testing.T, profile map[string]any, server *standin.Server) *harness.Target {
	target := &harness.Target{
		Profile: profile, Server: server, Schema: harness.UniqueName(fmt.Sprint(profile["schema"], "_")),
		DB: stdlib.OpenDB(*driverConfig(t, profile)),
	}
	profile["schema"] = target.Schema
	if server != nil {
		target.DB.SetMaxIdleConns(0)
	}
	target.Exec(t, "create schema $SCHEMA")
	t.Cleanup(func() {
		target.Exec(t, "drop schema $SCHEMA cascade")
		target.DB.Close()
	})
	return target
}

// relations lists all in the schema but the table of leases.
const relations = `select relname from pg_class c join pg_namespace n on n.oid = relnamespace
	where nspname = '$SCHEMA' and relkind in ('r', 'v') and relname <> 'tenon__leases'`

func propertiesOf(table, keys string) string {
	return "select property_key, property_value from hologres.hg_table_properties where table_namespace = '$SCHEMA' and table_name = '" + table +
		"' and property_key in ('" + strings.ReplaceAll(keys, " ", "', '") + "')"
}
