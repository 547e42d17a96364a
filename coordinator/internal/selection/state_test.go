package selection

import (
	"strings"
	"testing"
	"time"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project/projecttest"
	"tenon/coordinator/internal/py"
)

// contracted is the shop with a contract on orders and on price, macros and vars.
func contracted() *manifest.Manifest {
	m := shop()
	for _, id := range []string{"model.orders", "model.price.v1"} {
		m.Nodes[id].Contract.Enforced = true
		m.Nodes[id].Columns = []*manifest.Column{{Name: "id", DataType: "varchar(5)", Constraints: []manifest.Constraint{{Type: "not_null"}}}}
	}
	m.Macros["outer"] = &manifest.Macro{Package: "shop", DependsOn: []string{"inner", "builtin", "outer"}}
	m.Macros["inner"], m.Macros["builtin"] = &manifest.Macro{Package: "shop"}, &manifest.Macro{Package: "dbt"}
	stg := m.Nodes["model.stg"]
	stg.DependsOn.Macros, stg.Vars = []string{"outer"}, map[string]string{"vat": "1", "kind": "1"}
	stg.RawCode, stg.UnrenderedConfig = "{{ config(materialized=var('kind')) }}\n{{ var('vat') }}", py.DictOf("materialized", "var('kind')")
	return m
}

func TestModified(t *testing.T) {
	type nodes = map[string]*manifest.Node
	for name, test := range map[string]struct {
		change                func(old, now *manifest.Manifest, n nodes)
		state, want, warn, is string
	}{
		"nothing": {change: func(_, _ *manifest.Manifest, _ nodes) {}},
		"body":    {change: func(_, _ *manifest.Manifest, n nodes) { n["test.both"].RawCode = "x" }, state: ".body", want: "both"},
		"line ends": {change: func(_, _ *manifest.Manifest, n nodes) {
			n["model.stg"].RawCode = strings.ReplaceAll(n["model.stg"].RawCode, "\n", "\r\n")
		}},
		"new":      {change: func(old, _ *manifest.Manifest, _ nodes) { delete(old.Nodes, "model.stg") }, want: "stg"},
		"config":   {change: func(_, _ *manifest.Manifest, n nodes) { n["test.one"].UnrenderedConfig = py.DictOf("where", "a") }, state: ".configs", want: "one"},
		"tags":     {change: func(_, _ *manifest.Manifest, n nodes) { n["model.stg"].UnrenderedConfig.Set("tags", "a") }},
		"relation": {change: func(_, _ *manifest.Manifest, n nodes) { n["model.stg"].UnrenderedConfig.Set("alias", "a") }, state: ".relation", want: "stg"},
		"source":   {change: func(_, now *manifest.Manifest, _ nodes) { now.Sources["source.raw"].Source.LoadedAtField = "at" }, want: "raw"},
		"access":   {change: func(_, _ *manifest.Manifest, n nodes) { n["model.stg"].Model.Access = "private" }, want: "stg"},
		"macro":    {change: func(_, now *manifest.Manifest, _ nodes) { now.Macros["inner"].SQL = "x" }, state: ".macros", want: "stg"},
		"built-in": {change: func(_, now *manifest.Manifest, _ nodes) { now.Macros["builtin"].SQL = "x" }},
		"var":      {change: func(_, _ *manifest.Manifest, n nodes) { n["model.stg"].Vars["vat"] = "2" }, state: ".vars", want: "stg"},

		"var in config":   {change: func(_, _ *manifest.Manifest, n nodes) { n["model.stg"].Vars["kind"] = "2" }},
		"vars unrecorded": {change: func(old, _ *manifest.Manifest, _ nodes) { old.Nodes["model.stg"].Vars = nil }},
		"seed":            {change: func(_, _ *manifest.Manifest, n nodes) { n["seed.rates"].Checksum.Value = "2" }, want: "rates"},
		"unhashed seed": {warn: "SeedExceedsLimitSamePath", change: func(old, _ *manifest.Manifest, _ nodes) {
			old.Nodes["seed.rates"].Checksum = manifest.Checksum{Name: "path", Value: "seeds/rates.csv"}
		}},
		"wider column": {state: ".contract", want: "price.v1", change: func(_, _ *manifest.Manifest, n nodes) {
			n["model.price.v1"].Columns[0].DataType = "VARCHAR(9)"
		}},
		"dropped constraint": {want: "orders", warn: "'not_null' constraint on column id", change: func(_, _ *manifest.Manifest, n nodes) {
			n["model.orders"].Columns[0].Constraints = nil
		}},
		"versioned break": {is: "column id was removed", change: func(_, _ *manifest.Manifest, n nodes) { n["model.price.v1"].Columns = nil }},
		"deleted":         {is: "deleted or renamed", change: func(_, _ *manifest.Manifest, n nodes) { delete(n, "model.price.v1") }},
		"test's macro gone": {is: "generic test unique, which does not exist", change: func(old, _ *manifest.Manifest, _ nodes) {
			old.Nodes["test.one"].DependsOn.Macros = []string{"macro.shop.test_unique"}
		}},
		"deleted in time": {change: func(old, _ *manifest.Manifest, n nodes) {
			old.Nodes["model.price.v1"].Model.DeprecationDate = time.Unix(1, 0)
			delete(n, "model.price.v1")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f, old, now := newFixture(t), contracted(), contracted()
			f.Invocation.Flags.IndirectSelection = "empty"
			test.change(old, now, now.Nodes)
			now.Index()
			request := Request{Manifest: now, Enforces: func(string) bool { return true },
				State: &State{Manifest: func() (*manifest.Manifest, error) { return old, nil }}}
			for _, expression := range []string{"state:modified", "state:modified" + test.state, " - state:unmodified"} {
				if got, err := run(f, request, expression); test.is != "" {
					f.MustFail(err, test.is)
				} else if err != nil || got != test.want {
					t.Errorf("%s: got %q, %v; want %q", expression, got, err, test.want)
				}
			}
			if log := f.Logged(); !strings.Contains(log, test.warn) || test.warn == "" && strings.Contains(log, "Breaking") {
				t.Errorf("the log is:\n%s", log)
			}
		})
	}
}

func TestResultsAndFreshness(t *testing.T) {
	f := newFixture(t)
	f.Invocation.Flags.IndirectSelection = "empty"
	freshness := func(at string) string {
		return `{"results": [{"unique_id": "source.raw", "max_loaded_at": "` + at + `"}]}`
	}
	f.Write(projecttest.Files{
		"old/run_results.json": `{"results": [{"unique_id": "model.stg", "status": "error"}, {"unique_id": "model.gone", "status": "error"}]}`,
		"old/sources.json":     freshness("2026-01-01T12:00:00+02:00"),
	})
	try := func(expression string) (string, error) {
		set, err := f.Load()
		f.Must(err)
		return run(f, Request{Manifest: shop(), State: NewState(set, "old")}, expression)
	}
	_, err := try("source_status:fresher state:new")
	f.MustFail(err, "run `tenon source freshness` first", "old/manifest.json")
	for at, want := range map[string]string{"2026-01-01T10:00:00Z": "stg", "2026-01-01T10:00:00.5Z": "stg raw"} {
		f.Write(projecttest.Files{"target/sources.json": freshness(at)})
		if got, err := try("result:error source_status:fresher"); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", at, got, err, want)
		}
	}
}
