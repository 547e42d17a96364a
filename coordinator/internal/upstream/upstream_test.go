package upstream

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"tenon/coordinator/internal/project/projecttest"
)

const coreManifest = `{
  "metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "project_name": "core"},
  "nodes": {
    "model.core.orders": {"unique_id": "model.core.orders", "resource_type": "model", "package_name": "core"},
    "model.extras.dates": {"unique_id": "model.extras.dates", "resource_type": "model", "package_name": "extras"},
    "test.core.sane": {"unique_id": "test.core.sane", "resource_type": "test", "package_name": "core"}
  }
}`

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if _, err := writer.Write([]byte(text)); err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestLoad(t *testing.T) {
	const declared, loom = "dependencies.yml", "dbt_loom.config.yml"
	for _, c := range []struct {
		file, text string
		nodes      int
		mistake    string
	}{
		{declared, "projects: [{name: core, manifest: core.json}]", 2, ""},
		{declared, "projects: [{name: core, manifest: packed, excluded_packages: [extras]}]", 1, ""},
		{declared, "projects: [{name: core, manifest: bom.json, included_packages: extras}]", 1, ""},
		{declared, `projects: [{name: core, manifest: "{{ env_var('FILE') }}"}]`, 2, ""},
		{declared, "projects: [{name: hosted}, {name: core, manifest: gone.json, optional: true}]", 0, ""},
		{loom, "manifests: [{name: other, type: file, config: {path: ${FILE}}}]", 2, ""},
		{loom, "manifests: [{name: core, type: file, config: {path: 'file://$HERE/core.json'}}]", 2, ""},

		{declared, "projects: [{name: core, manifest: gone.json}]", 0, "dependencies.yml:1:35: cannot read the manifest of project 'core'"},
		{declared, "projects: [{name: core, manifests: core.json}]", 0, `did you mean "manifest"?`},
		{declared, "projects: [{name: core, manifest: cut.gz, optional: true}]", 0, "unexpected EOF"},
		{declared, "projects: [{name: core, manifest: dbt_project.yml}]", 0, "not a whole manifest"},
		{declared, "projects: [{name: core, manifest: 'http://ann:hunter22@127.0.0.1/m'}]", 0, "not http://"},
		{declared, "projects: [{name: core, manifest: 'https://ann:hunter22/x@127.0.0.1/m'}]", 0, "not a valid URL"},
		{loom, "manifests: [{name: core, type: s3, config: {bucket_name: b}}]", 0, `of type "s3"`},
		{loom, "manifests: [{name: core, type: file, config: {path: $UNSET}}]", 0, "as `config.path`"},
		{loom, "manifests: [{name: a, config: {path: b}, included_packages: [a], excluded_packages: [b]}]", 0, "cannot be used together"},
		{loom, "manifest: []", 0, "under `manifests`"},
	} {
		t.Run(c.text, func(t *testing.T) {
			f := projecttest.New(t, projecttest.Files{
				"dbt_project.yml": "name: shop", c.file: c.text, "core.json": coreManifest, "bom.json": "\ufeff" + coreManifest,
				"packed": gzipped(t, coreManifest), "cut.gz": gzipped(t, coreManifest)[:60],
			})
			f.Invocation.Env["FILE"], f.Invocation.Env["HERE"] = "core.json", f.Invocation.Dir
			set, err := f.Load()
			f.Must(err)
			projects, err := Load(t.Context(), set)
			if c.mistake != "" {
				if f.MustFail(err, c.mistake); strings.Contains(err.Error()+f.Logged(), "hunter22") {
					t.Errorf("the password shows: %v\n%s", err, f.Logged())
				}
				return
			}
			f.Must(err)
			if len(projects) != min(c.nodes, 1) || c.nodes > 0 && (projects[0].Name != "core" || len(projects[0].Nodes) != c.nodes) {
				t.Errorf("got %+v, want %d nodes of core", projects, c.nodes)
			}
		})
	}
}

func TestLimitCountsUnpackedBytes(t *testing.T) {
	const limit = 1 << 20
	if _, err := readText(strings.NewReader(gzipped(t, strings.Repeat(" ", limit))), limit); err != nil {
		t.Error(err)
	}
	_, err := readText(strings.NewReader(gzipped(t, strings.Repeat(" ", limit+1))), limit)
	if err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}
