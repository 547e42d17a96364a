package hologres

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"tenon/e2e/harness"
	"tenon/e2e/standin"
	"tenon/e2e/standin/hologres"
)

type files = harness.Files

// shared is the stand-in of the tests that neither fail it nor read its statements.
var shared struct {
	once   sync.Once
	server *standin.Server
	err    error
}

func TestMain(m *testing.M) {
	m.Run()
	if shared.server != nil {
		if err := shared.server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		_ = os.RemoveAll(shared.server.Dir) // It is a temporary folder.
	}
}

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
	shared.once.Do(func() {
		var dir string
		if dir, shared.err = os.MkdirTemp("", "standin-"); shared.err == nil {
			shared.server, shared.err = standin.Start(context.Background(), dir, hologres.Open)
		}
	})
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return connect(t, shared.server.Profile(), nil)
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

// model is a model's text. settings is what goes inside config().
func model(settings, query string) string { return "{{ config(" + settings + ") }}\n" + query + "\n" }

// firstThen is a query that gives one thing on a first build and another afterwards.
func firstThen(first, then string) string {
	return "{% if is_incremental() %}" + then + "{% else %}" + first + "{% endif %}"
}

// relations lists all in the schema but the table of leases.
const relations = `select relname from pg_class c join pg_namespace n on n.oid = relnamespace
	where nspname = '$SCHEMA' and relkind in ('r', 'v') and relname <> 'tenon__leases'`

func propertiesOf(table, keys string) string {
	return "select property_key, property_value from hologres.hg_table_properties where table_namespace = '$SCHEMA' and table_name = '" + table +
		"' and property_key in ('" + strings.ReplaceAll(keys, " ", "', '") + "')"
}

// sent counts the statements that match a pattern, which may span lines.
func sent(statements []string, pattern string) (count int) {
	matcher := regexp.MustCompile("(?is)" + pattern)
	for _, sql := range statements {
		if matcher.MatchString(sql) {
			count++
		}
	}
	return count
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}
