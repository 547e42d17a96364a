package lake

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tenon/e2e/harness"
)

type files = harness.Files

// local gives a target whose lake is the folder "lake" of the project.
func local(t *testing.T) *harness.Target {
	return &harness.Target{Profile: map[string]any{"type": "polars", "catalog_type": "local", "root": "lake", "schema": "main", "cache_path": t.TempDir()}}
}

type project struct {
	*harness.Project
	t *testing.T
}

// newProject makes a project on the local catalog whose models are tables.
func newProject(t *testing.T, content files) project { return projectOn(t, local(t), content) }

func projectOn(t *testing.T, target *harness.Target, content files) project {
	t.Parallel()
	p := project{target.NewProject(t, files{"dbt_project.yml": "name: shop\nprofile: standin\nmodels: {+materialized: table}\n"}), t}
	p.Write(content)
	return p
}

// rows gives a line for each row, its cells joined by "|".
func (p project) rows(query string) []string {
	p.t.Helper()
	var shown struct{ Show []json.RawMessage }
	if err := json.Unmarshal([]byte(p.Run("show", "--quiet", "--output", "json", "--limit", "-1", "--inline", query)), &shown); err != nil {
		p.t.Fatal(err)
	}
	var lines []string
	for _, row := range shown.Show {
		// A map would lose the columns' order.
		decoder := json.NewDecoder(bytes.NewReader(row))
		decoder.UseNumber()
		var cells []string
		for _, err := decoder.Token(); err == nil && decoder.More(); {
			var cell any
			if _, err = decoder.Token(); err == nil {
				err = decoder.Decode(&cell)
			}
			cells = append(cells, strings.Replace(fmt.Sprint(cell), "<nil>", "NULL", 1))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

func (p project) wantRows(query string, want ...string) {
	p.t.Helper()
	if got := p.rows(query); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		p.t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

// commits gives the text of each commit of a table in the schema main.
func (p project) commits(table string) []string {
	p.t.Helper()
	paths, _ := filepath.Glob(filepath.Join(p.Dir, "lake/main", table, "_delta_log/*.json"))
	for i, path := range paths {
		paths[i] = p.Read(strings.TrimPrefix(path, p.Dir))
	}
	return paths
}

// wantLastCommit checks how many commits a table has, and how many files the last one removed.
func (p project) wantLastCommit(table string, commits, removed int) {
	p.t.Helper()
	got := p.commits(table)
	if len(got) != commits || strings.Count(got[len(got)-1], `{"remove":`) != removed {
		p.t.Errorf("%s: want %d commits, the last removing %d files; got %d:\n%s", table, commits, removed, len(got), got)
	}
}

func (p project) wantEntries(folder string, want ...string) {
	p.t.Helper()
	entries, _ := os.ReadDir(filepath.Join(p.Dir, folder))
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		p.t.Errorf("%s holds %q, want %q", folder, got, want)
	}
}

// wantFailures runs tenon. The nodes named must fail with a message that holds that text, and all others succeed.
func (p project) wantFailures(want map[string]string, arguments ...string) {
	p.t.Helper()
	output, _ := p.Try(arguments...)
	if !strings.Contains(output, "Done.") {
		p.t.Fatalf("tenon ran nothing:\n%s", output)
	}
	results := p.Results()
	for name, text := range want {
		if got := results[name]; got.Status != "error" || !strings.Contains(got.Message, text) {
			p.t.Errorf("%s: got %s: %s\nwant an error that says %q", name, got.Status, got.Message, text)
		}
	}
	for name, got := range results {
		if want[name] == "" && got.Status != "success" && got.Status != "pass" {
			p.t.Errorf("%s: got %s: %s", name, got.Status, got.Message)
		}
	}
}

// incremental is a model that gives one query's rows at first, and the other's afterwards.
func incremental(settings, first, then string) string {
	return "{{ config(materialized='incremental', " + settings + ") }}\n{% if is_incremental() %}" + then + "{% else %}" + first + "{% endif %}"
}

func TestExample(t *testing.T) {
	t.Parallel()
	p := project{local(t).CopyProject(t, "examples/lake"), t}
	profile, err := os.ReadFile(harness.Root("examples/lake/profiles.yml"))
	if err != nil {
		t.Fatal(err)
	}
	p.Write(files{"profiles.yml": string(profile)})
	p.Env = []string{"XDG_CACHE_HOME=" + t.TempDir()}
	p.Run("clean")
	p.Run("build")
	p.Run("build", "--vars", "{through: 2024-03-02}")
	p.Run("run-operation", "compact_tables")
	const want = "name,day,low,high,rain_mm\nDune Head,2024-03-01,3.5,9.0,1.2\nDune Head,2024-03-02,4.0,4.0,2.6\n" +
		"High Moor,2024-03-01,-1.5,-1.5,0.4\nHigh Moor,2024-03-02,0.5,6.5,0.0\n"
	if got := p.Read("lake/weather/daily_export.csv"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	p.wantEntries("landing", "readings")
}
