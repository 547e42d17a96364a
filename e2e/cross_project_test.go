package e2e

import (
	"compress/gzip"
	"encoding/pem"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tenon/e2e/harness"
)

const remoteManifest = `{
  "metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "project_name": "core"},
  "nodes": {"model.core.orders": {
    "unique_id": "model.core.orders", "resource_type": "model", "package_name": "core", "name": "orders",
    "database": "shop", "schema": "core", "alias": "all_orders", "access": "public"
  }}
}`

func TestManifestOverHTTPS(t *testing.T) {
	const password, token = "pass-7f3a91", "token-55c0de"
	routes := http.NewServeMux()
	routes.HandleFunc("/manifest.json", func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password || r.URL.Query().Get("sig") != token {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		http.Redirect(w, r, "/stored", http.StatusFound)
	})
	routes.HandleFunc("/stored", func(w http.ResponseWriter, r *http.Request) {
		if r.Referer() != "" {
			t.Errorf("the redirect passed on %s", r.Referer())
		}
		packed := gzip.NewWriter(w)
		defer packed.Close()
		_, _ = io.WriteString(packed, remoteManifest)
	})
	routes.HandleFunc("/plain", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+r.Host+"/stored", http.StatusFound)
	})
	routes.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in") })
	routes.HandleFunc("/closed", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	server := httptest.NewUnstartedServer(routes)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	for _, c := range []struct{ path, trust, want string }{
		{"/manifest.json", "server.pem", `"shop"."core"."all_orders"`},
		{"/manifest.json", "", "unknown authority"},
		{"/gone.json", "server.pem", server.URL + "/gone.json: not found"},
		{"/closed", "server.pem", "403 Forbidden"},
		{"/plain", "server.pem", "from HTTPS to plain HTTP"},
		{"/login", "server.pem", "not a whole manifest"},
	} {
		dir := t.TempDir()
		address := strings.Replace(server.URL, "://", "://reader:$PASSWORD@", 1) + c.path + "?sig=${TOKEN}"
		if err := (harness.Files{
			"dbt_project.yml":     "name: shop\nprofile: shop\n",
			"profiles.yml":        "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}",
			"dbt_loom.config.yml": "manifests: [{name: core, type: file, config: {path: '" + address + "'}}]",
			"models/totals.sql":   "select * from {{ ref('core', 'orders') }}",
			"server.pem":          string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		}).Write(dir); err != nil {
			t.Fatal(err)
		}
		command := exec.CommandContext(t.Context(), filepath.Join(binaries(t), "tenon"), "compile", "--select", "totals", "--debug")
		command.Dir, command.Env = dir, []string{"PASSWORD=" + password, "TOKEN=" + token, "SSL_CERT_FILE=" + c.trust}
		output, _ := command.CombinedOutput()
		if !strings.Contains(string(output), c.want) {
			t.Errorf("%s: the output lacks %q:\n%s", c.path, c.want, output)
		}
		written := string(output)
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			text, _ := os.ReadFile(path)
			written += string(text)
			return nil
		})
		if strings.Contains(written, password) || strings.Contains(written, token) {
			t.Errorf("%s: a credential was written:\n%s", c.path, output)
		}
	}
}
