// Package scopetest loads small projects for tests of code that runs in a
// scope.Context. They have an adapter's description, but no warehouse.
package scopetest

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tenon/coordinator/internal/builtin"
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/parse"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
	"tenon/sdk/adapterv1"
)

// Files maps paths to their text. Unless it has its own dbt_project.yml, the project is named "shop".
type Files map[string]string

// Description is that of the adapter "lab", whose parent is "pg".
func Description() *adapterv1.Description {
	return &adapterv1.Description{
		Type: "lab", DispatchPrefixes: []string{"lab", "pg"},
		Naming: &adapterv1.Naming{MaxIdentifierBytes: 63, SourceLocationKey: "external_location"},
		MacroFiles: []*adapterv1.MacroFile{{Path: "macros/lab.sql", Source: `
			{% macro pg__current_timestamp() %}now(){% endmacro %}
			{% macro lab__bool_or(expression) %}lab_or({{ expression }}){% endmacro %}`}},
	}
}

// Load parses a project whose target is the schema "main" of the database "db".
func Load(t testing.TB, files Files, flags invocation.Flags) *scope.Runtime {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	all := Files{"dbt_project.yml": "name: shop\nprofile: shop\n", "profiles.yml": "shop: {target: dev, outputs: {dev: {type: lab}}}"}
	maps.Copy(all, files)
	for path, text := range all {
		check(os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o777))
		check(os.WriteFile(filepath.Join(dir, path), []byte(text), 0o666))
	}
	inv := &invocation.Invocation{Command: "compile", Dir: dir, Flags: flags, Env: map[string]string{"REGION": "north"}}
	log := &events.Log{}
	root, err := project.Locate(inv, log)
	check(err)
	profile, err := root.LoadProfile(t.Context())
	check(err)
	set, err := root.Load(t.Context(), profile, py.DictOf(
		"type", "lab", "database", "db", "schema", "main", "name", "dev", "target_name", "dev", "profile_name", "shop"))
	check(err)
	rt, err := scope.New(scope.Options{Invocation: inv, Log: log, Projects: set, Description: Description(), Libraries: []scope.Library{builtin.Library()}})
	check(err)
	read, err := project.ReadFiles(t.Context(), set)
	check(err)
	parsed, err := parse.Load(t.Context(), rt, read)
	check(err)
	rt.SetManifest(parsed)
	return rt
}

// Context returns the run context of a node.
func Context(t testing.TB, rt *scope.Runtime, id string) *scope.Context {
	t.Helper()
	node := rt.Manifest().Node(id)
	if node == nil {
		t.Fatalf("the project has no node %s", id)
	}
	return rt.RunContext(t.Context(), node, nil)
}

// Expect renders each template and compares its text, with runs of white space
// folded to one space. A wanted text that starts with "error: " is part of the error.
func Expect(t *testing.T, c *scope.Context, cases [][2]string) {
	t.Helper()
	for _, each := range cases {
		got, err := c.Render(diag.Pos{File: "case.sql", Line: 1, Column: 1}, each[0])
		got = strings.Join(strings.Fields(got), " ")
		if part, fails := strings.CutPrefix(each[1], "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%s\n got: %q, %v\nwant an error with %q", each[0], got, err, part)
			}
		} else if err != nil || got != each[1] {
			t.Errorf("%s\n got: %q, %v\nwant: %q", each[0], got, err, each[1])
		}
	}
}
