package parse_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"tenon/coordinator/internal/builtin"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/parse"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
	"tenon/coordinator/internal/scope/scopetest"
)

// files maps paths to their text. Unless it has its own dbt_project.yml, the project is named "shop".
type files map[string]string

func archive(t testing.TB, path string) files {
	t.Helper()
	parsed, err := txtar.ParseFile(path)
	check(t, err)
	all := files{}
	for _, file := range parsed.Files {
		all[file.Name] = string(file.Data)
	}
	return all
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workspace is a project on disk, and the warnings that parsing it gave.
type workspace struct {
	set      *project.Set
	files    []*project.File
	runtime  *scope.Runtime
	warnings []*events.Event
}

func (w *workspace) Wants(level events.Level) bool { return level >= events.Warn }
func (w *workspace) Write(event *events.Event)     { w.warnings = append(w.warnings, event) }

func open(t testing.TB, given files) *workspace {
	t.Helper()
	dir := t.TempDir()
	all := files{"dbt_project.yml": "name: shop\nprofile: shop\n", "profiles.yml": "shop: {target: dev, outputs: {dev: {type: lab}}}"}
	maps.Copy(all, given)
	for path, text := range all {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o777))
		check(t, os.WriteFile(filepath.Join(dir, path), []byte(text), 0o666))
	}
	w, log := &workspace{}, &events.Log{}
	log.Release(w)
	root, err := project.Locate(&invocation.Invocation{Command: "parse", Dir: dir, StartedAt: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)}, log)
	check(t, err)
	profile, err := root.LoadProfile(t.Context())
	check(t, err)
	w.set, err = root.Load(t.Context(), profile, py.DictOf("type", "lab", "database", "db", "schema", "main", "name", "dev"))
	check(t, err)
	w.files, err = project.ReadFiles(t.Context(), w.set)
	check(t, err)
	return w
}

func (w *workspace) parse(t testing.TB) (*manifest.Manifest, error) {
	t.Helper()
	var err error
	w.runtime, err = scope.New(scope.Options{
		Invocation: w.set.Invocation, Log: w.set.Log, Projects: w.set,
		Description: scopetest.Description(), Libraries: []scope.Library{builtin.Library()},
	})
	check(t, err)
	return parse.Load(t.Context(), w.runtime, w.files)
}
