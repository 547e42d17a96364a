package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs each testdata/*/*.txtar on each warehouse, or on one alone if
// its name ends in .duckdb.txtar or .postgres.txtar.
//
// A script starts in a project named "shop" with an empty database, whose schema
// is $SCHEMA; it may bring its own dbt_project.yml or profiles.yml, which can
// use the target's keys from $TARGET. Beyond testscript's own, it has the
// conditions [duckdb] and [postgres] and these commands:
//
//	tenon [-exit N] ARG...     run tenon, and expect that exit code, or 0
//	sql STATEMENT              run one statement; its rows go to stdout
//	rows QUERY [ROW...]        expect these rows, in any order, cells joined by "|"
//	status NAME=STATUS...      expect exactly these results in run_results.json
//	json FILE PATH WANT        expect this JSON at the path, whose keys are joined by "/"
//	await FILE TEXT            wait until the file holds the text
func TestScripts(t *testing.T) {
	bin := binaries(t)
	scripts, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range []string{"duckdb", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Files: slices.DeleteFunc(slices.Clone(scripts), func(path string) bool {
					only := filepath.Ext(strings.TrimSuffix(path, ".txtar"))
					return only != "" && only != "."+kind
				}),
				Setup:               func(env *testscript.Env) error { return setUp(env, bin, kind) },
				Condition:           func(name string) (bool, error) { return condition(name, kind) },
				Cmds:                commands,
				RequireExplicitExec: true,
			})
		})
	}
}

// binaries returns the folder that `make build` fills.
func binaries(t *testing.T) string {
	bin, err := filepath.Abs(cmp.Or(os.Getenv("TENON_BIN"), "../bin"))
	if err == nil {
		_, err = os.Stat(filepath.Join(bin, "tenon"))
	}
	if err != nil {
		t.Fatalf("run `make build` first: %v", err)
	}
	return bin
}

func condition(name, kind string) (bool, error) {
	if name != "duckdb" && name != "postgres" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return name == kind, nil
}

type warehouseKey struct{}

func setUp(env *testscript.Env, bin, kind string) error {
	w, err := newWarehouse(kind, env.WorkDir)
	if err != nil {
		return err
	}
	env.Defer(func() {
		if err := w.drop(); err != nil {
			env.T().Log(err)
		}
	})
	env.Values[warehouseKey{}] = w
	examples, err := filepath.Abs("../examples")
	if err != nil {
		return err
	}
	env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
	env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
	env.Setenv("EXAMPLES", examples)
	env.Setenv("SCHEMA", w.schema)
	env.Setenv("TARGET", w.profile)
	for name, text := range map[string]string{
		"dbt_project.yml": "name: shop\nprofile: shop\n",
		"profiles.yml":    "shop:\n  target: dev\n  outputs:\n    dev: {$TARGET, schema: $SCHEMA, threads: 4}\n",
	} {
		path := filepath.Join(env.WorkDir, name)
		if own, err := os.ReadFile(path); err == nil {
			text = string(own)
		}
		text = strings.NewReplacer("$TARGET", w.profile, "$SCHEMA", w.schema).Replace(text)
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}

var commands = map[string]func(*testscript.TestScript, bool, []string){
	"tenon":  positive(0, runTenon),
	"sql":    runSQL,
	"rows":   positive(1, expectRows),
	"status": positive(0, expectStatuses),
	"json":   positive(3, expectJSON),
	"await":  positive(2, awaitText),
}

// positive adapts a command that cannot be negated and needs some arguments.
func positive(least int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("this command takes no ! and at least %d arguments", least)
		}
		run(ts, args)
	}
}

func runTenon(ts *testscript.TestScript, args []string) {
	want, got := "0", 0
	if len(args) > 1 && args[0] == "-exit" {
		want, args = args[1], args[2:]
	}
	err := ts.Exec("tenon", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != want {
		ts.Fatalf("exit code %d, want %s", got, want)
	}
	if output := ts.ReadFile("stdout") + ts.ReadFile("stderr"); strings.Contains(output, "goroutine ") || strings.Contains(output, "bug in tenon") {
		ts.Fatalf("tenon crashed")
	}
}

func runSQL(ts *testscript.TestScript, negated bool, args []string) {
	out, err := ts.Value(warehouseKey{}).(*warehouse).query(strings.Join(args, " "))
	if (err != nil) != negated {
		ts.Fatalf("the statement's error is: %v", err)
	}
	fmt.Fprint(ts.Stdout(), out)
}

func expectRows(ts *testscript.TestScript, args []string) {
	out, err := ts.Value(warehouseKey{}).(*warehouse).query(args[0])
	ts.Check(err)
	lines := strings.Split(out, "\n")
	expectSame(ts, lines[:len(lines)-1], args[1:])
}

func expectStatuses(ts *testscript.TestScript, args []string) {
	var artifact struct {
		Results []struct {
			UniqueID string `json:"unique_id"`
			Status   string `json:"status"`
		} `json:"results"`
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("target/run_results.json")), &artifact))
	var got []string
	for _, result := range artifact.Results {
		parts := strings.Split(result.UniqueID, ".")
		name := parts[2]
		if parts[0] == "unit_test" {
			name = parts[3]
		}
		got = append(got, name+"="+result.Status)
	}
	expectSame(ts, got, args)
}

func expectSame(ts *testscript.TestScript, got, want []string) {
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		ts.Fatalf("got %q, want %q", got, want)
	}
}

func expectJSON(ts *testscript.TestScript, args []string) {
	var got, want any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &got))
	ts.Check(json.Unmarshal([]byte(args[2]), &want))
	for key := range strings.SplitSeq(args[1], "/") {
		found := false
		switch parent := got.(type) {
		case map[string]any:
			got, found = parent[key]
		case []any:
			if i, err := strconv.Atoi(key); err == nil && i < len(parent) {
				got, found = parent[i], true
			}
		}
		if !found {
			ts.Fatalf("%s has no %q on the way to %s", args[0], key, args[1])
		}
	}
	if !reflect.DeepEqual(got, want) {
		ts.Fatalf("got %#v, want %#v", got, want)
	}
}

func awaitText(ts *testscript.TestScript, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if text, _ := os.ReadFile(ts.MkAbs(args[0])); strings.Contains(string(text), args[1]) {
			return
		}
	}
	ts.Fatalf("%s never held %q", args[0], args[1])
}
