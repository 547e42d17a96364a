package hana

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	hdb "github.com/SAP/go-hdb/driver"

	"tenon/e2e/harness"
	"tenon/e2e/standin"
	"tenon/e2e/standin/hana"
)

// shared is the stand-in of the tests that inject no fault and read no journal.
var shared = harness.SharedStandin{Open: hana.Open}

var model, wantText = harness.Model, harness.WantText

func TestMain(m *testing.M) { shared.Main(m) }

func liveProfile(t *testing.T) map[string]any {
	return harness.LiveProfile(t, "DBT_HANA_", "host", "port", "user", "password", "database", "schema")
}

// newTarget gives a schema of its own, on the live server if there is one.
func newTarget(t *testing.T) *harness.Target {
	if profile := liveProfile(t); profile != nil {
		profile["type"] = "saphanacloud"
		profile["threads"], _ = strconv.Atoi(cmp.Or(os.Getenv("DBT_HANA_THREADS"), "4"))
		return inNewSchema(t, profile, nil)
	}
	server := shared.Server(t)
	return inNewSchema(t, server.Profile(), server)
}

// ownTarget is newTarget for a test that must be a stand-in's only client.
func ownTarget(t *testing.T) *harness.Target {
	if liveProfile(t) != nil {
		return newTarget(t)
	}
	server := harness.StartStandin(t, hana.Open)
	profile := server.Profile()
	profile["retries"] = 0
	target := inNewSchema(t, profile, server)
	target.DB.SetMaxIdleConns(0)
	return target
}

func needStandin(t *testing.T) {
	if liveProfile(t) != nil {
		t.Skip("this needs the stand-in")
	}
}

// inNewSchema gives the schema a name in mixed case, which must be kept.
func inNewSchema(t *testing.T, profile map[string]any, server *standin.Server) *harness.Target {
	target := &harness.Target{Profile: maps.Clone(profile), Server: server, DB: connect(t, profile)}
	target.Schema = harness.UniqueName(fmt.Sprint(profile["schema"], "_"))
	target.Profile["schema"] = target.Schema
	target.Exec(t, `create schema "$SCHEMA"`)
	if server == nil {
		t.Cleanup(func() { target.Exec(t, `drop schema "$SCHEMA" cascade`) })
	}
	return target
}

func connect(t *testing.T, profile map[string]any) *sql.DB {
	text := func(key string) string { return fmt.Sprint(profile[key]) }
	config := hdb.NewConnectorConfig()
	config.Host, config.Username, config.Password = net.JoinHostPort(text("host"), text("port")), text("user"), text("password")
	config.TLSConfig, config.Logger = &tls.Config{ServerName: text("host")}, slog.New(slog.DiscardHandler)
	if profile["ssl_trust_store"] != nil {
		certificate, err := os.ReadFile(text("ssl_trust_store"))
		must(t, err)
		config.TLSConfig.RootCAs = x509.NewCertPool()
		config.TLSConfig.RootCAs.AppendCertsFromPEM(certificate)
	}
	connector, err := hdb.NewConfigConnector(config)
	must(t, err)
	db := sql.OpenDB(connector)
	t.Cleanup(func() { db.Close() })
	return db
}

// grantee gives one of the three users that grants are tried with.
func grantee(t *testing.T, n int) string {
	variable := "DBT_TEST_USER_" + strconv.Itoa(n)
	if liveProfile(t) == nil {
		return variable
	}
	if os.Getenv(variable) == "" {
		t.Fatalf("a live server needs %s too", variable)
	}
	return strings.ToUpper(os.Getenv(variable))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantRelations checks all that the schema holds, but for tenon's own tables.
func wantRelations(t *testing.T, target *harness.Target, want ...string) {
	t.Helper()
	target.WantRows(t, `select table_name from sys.tables where schema_name = '$SCHEMA' and table_name not like 'tenon%'
		union all select view_name from sys.views where schema_name = '$SCHEMA'`, want...)
}
