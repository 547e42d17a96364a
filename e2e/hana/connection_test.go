package hana

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"tenon/e2e/harness"
	"tenon/e2e/standin"
)

func TestConnection(t *testing.T) {
	needStandin(t)
	t.Parallel()
	p := newTarget(t).NewProject(t, harness.Files{"models/orders.sql": oldRows})
	for _, c := range []struct {
		key     string
		value   any
		failure string
	}{
		{"ssl_hostname_in_certificate", "localhost", ""},
		{"encrypt", false, ""},
		{"schema", "not_yet_made", ""},
		{"ssl_trust_store", nil, "certificate signed by unknown authority"},
		{"ssl_hostname_in_certificate", "elsewhere.invalid", "not elsewhere.invalid"},
		{"password", "wrong-one", "check user and password"},
	} {
		p.SetProfile(map[string]any{c.key: c.value})
		if c.failure == "" {
			p.Run("debug", "--connection")
		} else {
			p.Fail(c.failure, "debug", "--connection")
		}
	}
}

func TestCloudFoundryBinding(t *testing.T) {
	needStandin(t)
	t.Parallel()
	p := newTarget(t).NewProject(t, harness.Files{"models/orders.sql": model("materialized='table'", oldRows), "models/bare.sql": "-- {{ ref('orders') }}\nselect id from \"orders\""})
	credentials := maps.Clone(p.Profile)
	certificate, err := os.ReadFile(credentials["ssl_trust_store"].(string))
	must(t, err)
	// The schema is made by the run, and must then become the current one.
	credentials["certificate"], credentials["schema"] = string(certificate), p.Schema+"_bound"
	services, err := json.Marshal(map[string]any{"hana": []any{map[string]any{"name": "depot-db", "credentials": credentials}}})
	must(t, err)
	p.Env = []string{"VCAP_SERVICES=" + string(services)}
	must(t, standin.WriteProfile(p.Dir, map[string]any{"type": "saphanacloud", "database": "depot", "cf_service_name": "depot-db", "user": "overruled"}))
	output := p.Run("debug", "--connection") + p.Run("run", "--debug")
	p.WantRows(t, `select * from "$SCHEMA_bound"."orders"`, "1|old", "2|old")
	if strings.Contains(output, credentials["password"].(string)) {
		t.Errorf("the password shows in:\n%s", output)
	}
}

func TestInit(t *testing.T) {
	needStandin(t)
	t.Parallel()
	dir := t.TempDir()
	command := exec.CommandContext(t.Context(), harness.Binary(t, "tenon"), "init", "depot", "--profiles-dir", dir)
	command.Dir, command.Stdin = dir, strings.NewReader("saphanacloud\nlocalhost\n443\nBUILDER\nsecret\nDWH\ndepot\n4\n")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	profiles, err := os.ReadFile(dir + "/profiles.yml")
	must(t, err)
	wantText(t, string(profiles), "type: saphanacloud", "port: 443", "schema: DWH", "threads: 4")
}
