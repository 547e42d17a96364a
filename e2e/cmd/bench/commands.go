package main

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing/fstest"
)

const (
	packageCount     = 5
	macrosInPackage  = 100
	modelsForASource = 10
)

const selectors = `selectors:
  - name: upper_tables
    definition:
      union:
        - intersection: [{method: path, value: models/layer1, children: true}, "config.materialized:table"]
        - {method: fqn, value: "usage_000*", childrens_parents: true}
        - exclude: [{method: path, value: models/layer4}]
`

// commandWorkloads covers the commands around a build, on a layered project.
func commandWorkloads(models int, packagesURL string) []workload {
	layered := layeredProject(models)
	with := func(more files) func() files {
		return func() files {
			project := maps.Clone(layered)
			maps.Copy(project, more)
			return project
		}
	}
	plain, first := with(nil), modelName(0)
	firstFile := "models/layer0/group0/" + first + ".sql"
	edited := files{firstFile: layered[firstFile] + "where a.kwh >= 0\n"}
	built := []string{"seed", "run --select layer0 --target-path before"}
	secondTarget := files{"profiles.yml": layered["profiles.yml"] + "    copy: {type: duckdb, path: " + databaseFile + ", schema: copied, threads: 4}\n"}
	compiled := files{}
	for name, text := range layered {
		compiled["target/compiled/bench/"+name], compiled["target/run/bench/"+name] = text, text
	}
	results := nodesIn("run_results.json")

	all := []workload{
		{name: "select", about: "ls by a YAML selector", project: with(files{"selectors.yml": selectors}), command: "ls --selector upper_tables", done: listed},
		{
			name: "state", about: "ls of what changed", project: plain, setUp: []string{"parse --target-path before"}, edits: edited,
			command: "ls --select state:modified+ --state before", done: listed,
		},
		{
			name: "defer", about: "run one changed model", project: with(secondTarget), setUp: built, edits: edited,
			command: "run --select state:modified --defer --state before --target copy", done: results,
		},
		{name: "retry", about: "one failed model and its tests", project: plain, before: []string{"!build --select " + first, "seed --target-path seeded"}, command: "retry", done: results},
		{
			name: "clone", about: "a fifth of the tables", project: with(secondTarget), setUp: built,
			command: "clone --select layer0 --full-refresh --state before --target copy --indirect-selection empty", done: results,
		},
		{
			name: "freshness", about: fmt.Sprint(models/modelsForASource, " sources"), project: with(sources(models / modelsForASource)),
			setUp: []string{"seed"}, command: "source freshness", done: nodesIn("sources.json"),
		},
		{
			name: "docs", about: "generate, with a fifth built", project: plain, setUp: built,
			command: "docs generate", instead: "compile --write-catalog", done: nodesIn("catalog.json"),
		},
		{name: "deps", about: fmt.Sprint(packageCount, " archives on loopback"), project: with(packageList(packagesURL)), command: "deps", done: sqlFilesIn("dbt_packages")},
		{name: "clean", about: "compiled files", project: with(files{"dbt_project.yml": layered["dbt_project.yml"] + "clean-targets: [target]\n"}), edits: compiled, command: "clean", done: sqlFilesIn("target")},
	}
	for i := range all {
		all[i].about += fmt.Sprintf(", %d models", models)
	}
	return all
}

func sources(count int) files {
	text := "sources:\n  - name: meters\n    schema: main\n    config:\n      loaded_at_field: cast(read_on as timestamp)\n" +
		"      freshness: {warn_after: {count: 36500, period: day}}\n    tables:\n"
	for n := range count {
		text += fmt.Sprintf("      - {name: feed_%d, identifier: readings}\n", n)
	}
	return files{"models/sources.yml": text}
}

func packageList(address string) files {
	text := "packages:\n"
	for n := range packageCount {
		text += fmt.Sprintf("  - {tarball: '%s/tools_%d.tar.gz', name: tools_%[2]d}\n", address, n)
	}
	return files{"packages.yml": text}
}

// servePackage answers with a package of macros that has the name asked for.
func servePackage(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimSuffix(path.Base(r.URL.Path), ".tar.gz")
	content := fstest.MapFS{
		name:                      {Mode: fs.ModeDir | 0o755},
		name + "/macros":          {Mode: fs.ModeDir | 0o755},
		name + "/dbt_project.yml": {Data: []byte("name: " + name + "\nversion: 1.0.0\n"), Mode: 0o644},
	}
	for n := range macrosInPackage {
		macros := strings.ReplaceAll(layeredMacros, "{% macro ", fmt.Sprintf("{%% macro m%d_", n))
		content[fmt.Sprintf("%s/macros/m%d.sql", name, n)] = &fstest.MapFile{Data: []byte(macros), Mode: 0o644}
	}
	packed := gzip.NewWriter(w)
	defer packed.Close()
	archive := tar.NewWriter(packed)
	defer archive.Close()
	_ = archive.AddFS(content) // the program that gets a broken archive fails
}

// listed counts the nodes that `ls` printed.
func listed(t *trial) (int, error) {
	return strings.Count("\n"+t.output, "\nbench."), nil
}

func sqlFilesIn(folder string) func(*trial) (int, error) {
	return func(t *trial) (count int, err error) {
		err = filepath.WalkDir(filepath.Join(t.dir, folder), func(name string, _ fs.DirEntry, err error) error {
			if filepath.Ext(name) == ".sql" {
				count++
			}
			return err
		})
		if os.IsNotExist(err) {
			return 0, nil
		}
		return count, err
	}
}
