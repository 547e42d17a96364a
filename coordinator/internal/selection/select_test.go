package selection

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project/projecttest"
	"tenon/coordinator/internal/py"
)

// add files a node whose id is "type.name", given its file and its parents' ids.
func add(m *manifest.Manifest, id, file string, parents ...string) *manifest.Node {
	kind, name, _ := strings.Cut(id, ".")
	folders := strings.Split(path.Dir(file), "/")[1:]
	node := &manifest.Node{
		Type: manifest.ResourceType(kind), UniqueID: id, Name: name, Package: "shop", OriginalFilePath: file, RawCode: "select 1",
		FQN: append(append([]string{"shop"}, folders...), name), DependsOn: manifest.DependsOn{Nodes: parents},
		Config: manifest.NewConfig(py.DictOf("materialized", "view")),
	}
	if node.Type == manifest.TypeModel {
		node.Model = &manifest.Model{Access: manifest.AccessProtected}
	}
	m.Add(node)
	return node
}

// shop is: raw -> stg -> orders -> report; rates -> orders; rates -> price (two versions); with tests.
func shop() *manifest.Manifest {
	m := manifest.New()
	add(m, "source.raw", "models/sources.yml").Source = &manifest.Source{SourceName: "erp"}
	add(m, "seed.rates", "seeds/rates.csv").Checksum = manifest.Checksum{Name: "sha256", Value: "1"}
	add(m, "model.stg", "models/staging/stg.sql", "source.raw").Tags = []string{"nightly"}
	orders := add(m, "model.orders", "models/marts/orders.sql", "model.stg", "seed.rates")
	orders.Config = manifest.NewConfig(py.DictOf("materialized", "table", "group", "sales", "meta", py.DictOf("pii", true), "tags", []string{"a", "b"}))
	orders.PatchPath, orders.Model.Access = "shop://models/marts.yml", manifest.AccessPublic
	for version := range int64(2) {
		price := add(m, fmt.Sprint("model.price.v", version+1), "models/marts/price.sql", "seed.rates")
		price.Name, price.FQN = "price", []string{"shop", "marts", "price", fmt.Sprint("v", version+1)}
		price.Model.Version, price.Model.LatestVersion = version+1, int64(1)
	}
	add(m, "exposure.report", "models/report.yml", "model.orders").Exposure = &manifest.Exposure{Type: "dashboard"}
	add(m, "test.one", "tests/one.yml", "model.orders").Test = &manifest.GenericTest{Name: "unique"}
	add(m, "test.both", "tests/both.sql", "model.orders", "model.stg")
	m.Index()
	return m
}

func newFixture(t testing.TB) *projecttest.Fixture {
	return projecttest.New(t, projecttest.Files{
		"dbt_project.yml": "name: shop", "models/staging/stg.sql": "", "models/marts/orders.sql": "", "models/marts.yml": "",
		"selectors.yml": `selectors:
  - {name: marts, definition: {union: [marts, {exclude: [price]}]}}
  - {name: alone, definition: {method: fqn, value: orders, indirect_selection: empty}}
  - {name: loop, definition: "selector:loop"}`,
	})
}

// run takes "SELECT - EXCLUDE", and gives the ids without their types.
func run(f *projecttest.Fixture, request Request, expression string) (string, error) {
	flags := &f.Invocation.Flags
	include, exclude, excludes := strings.Cut(expression, " - ")
	flags.Select, flags.Exclude = strings.Fields(include), nil
	if excludes {
		flags.Exclude = []string{exclude}
	}
	var err error
	request.Set, err = f.Load()
	f.Must(err)
	nodes, err := Select(request)
	var names []string
	for _, node := range nodes {
		names = append(names, strings.TrimPrefix(node.UniqueID, string(node.Type)+"."))
	}
	return strings.Join(names, " "), err
}

func TestSelect(t *testing.T) {
	f, m := newFixture(t), shop()
	for _, test := range [][3]string{
		{"empty", "", "report orders price.v1 price.v2 stg rates raw both one"},
		{"empty", "shop.marts", "orders price.v1 price.v2"},
		{"empty", "marts.* - price_v2", "orders price.v1"},
		{"empty", "price.v2 s[!x]g", "price.v2 stg"},
		{"empty", "raw", ""},
		{"empty", "+orders", "orders stg rates raw"},
		{"empty", "1+orders", "orders stg rates"},
		{"empty", "source:erp+2", "orders stg raw both"},
		{"empty", "@stg", "report orders stg rates raw both one"},
		{"empty", "rates+,stg+", "report orders both one"},
		{"empty", "tag:night* group:sales", "orders stg"},
		{"empty", "access:public exposure:shop.report source:shop.erp.r?w", "report orders raw"},
		{"empty", "models/staging/ path:models/marts.yml", "orders stg"},
		{"empty", "models/**/o*.sql", "orders"},
		{"empty", "seeds/rates.csv", ""},
		{"empty", "rates.csv file:stg", "stg rates"},
		{"empty", "config.materialized:table,config.meta.pii:TRUE,config.tags:b", "orders"},
		{"empty", "package:this,resource_type:seed", "rates"},
		{"empty", "test_type:singular", "both"},
		{"empty", "test_name:uniq*", "one"},
		{"empty", "version:prerelease", "price.v2"},
		{"eager", "orders", "orders both one"},
		{"eager", "orders - stg", "orders one"},
		{"cautious", "orders", "orders one"},
		{"cautious", "orders stg", "orders stg both one"},
		{"buildable", "orders", "orders both one"},
		{"buildable", "stg", "stg"},
		{"eager", "selector:alone", "orders"},
		{"eager", "1+selector:m*", "orders stg rates both one"},
	} {
		f.Invocation.Flags.IndirectSelection = test[0]
		if got, err := run(f, Request{Manifest: m}, test[1]); err != nil || got != test[2] {
			t.Errorf("%s %q: got %q, %v; want %q", test[0], test[1], got, err, test[2])
		}
	}
}

func TestTypesAndEmptyNodes(t *testing.T) {
	f, m := newFixture(t), shop()
	m.Nodes["model.stg"].RawCode = " "
	all := []manifest.ResourceType{manifest.TypeModel, manifest.TypeSeed, manifest.TypeTest}
	got, err := run(f, Request{Manifest: m, Types: Types([]string{"default", "test"}, []string{"seed"}, all, all[:2])}, "+orders")
	if err != nil || got != "orders both one" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMistakes(t *testing.T) {
	f := newFixture(t)
	_, err := run(f, Request{Manifest: shop()}, "resource_type:modle selector:loop selector:mart source:a.b.c.d state:new version:x")
	f.MustFail(err, `did you mean "model"`, "Circular", `did you mean "marts"`, "invalid source selector", "pass --state", "invalid version selector")
	if _, err := run(f, Request{Manifest: shop()}, "ordres"); err != nil || !strings.Contains(f.Logged(), "did you mean 'orders'?") {
		t.Errorf("%v; the log is:\n%s", err, f.Logged())
	}
}

func TestPattern(t *testing.T) {
	for _, test := range []struct {
		pattern, name string
		want          bool
	}{
		{"a*", "a/b.c", true}, {"a?", "aé", true}, {"a.*", "ab", false}, {"[", "[", true}, {"[]]", "]", true},
		{"[!a-c]", "b", false}, {"[a-]", "-", true}, {"[z-a]", "m", false}, {"[^a]", "^", true}, {`\*`, `\a`, true},
	} {
		if got := pattern(test.pattern)(test.name); got != test.want {
			t.Errorf("%q on %q: got %v", test.pattern, test.name, got)
		}
	}
}

func FuzzSelect(f *testing.F) {
	for _, seed := range []string{"@marts.* 1+tag:[a-z]*,price_v2+", "path:**/[ config.meta.pii:true", "selector:a*"} {
		f.Add(seed)
	}
	fixture, m := newFixture(f), shop()
	set, err := fixture.Load()
	fixture.Must(err)
	f.Fuzz(func(t *testing.T, text string) {
		fixture.Events = nil
		set.Invocation.Flags.Select, set.Invocation.Flags.Exclude = []string{text}, []string{text}
		if nodes, _ := Select(Request{Manifest: m, Set: set}); len(nodes) > 0 {
			t.Errorf("%q without itself leaves %s", text, nodes[0].UniqueID)
		}
	})
}

func BenchmarkSelectEachByName(b *testing.B) {
	f, m := newFixture(b), manifest.New()
	for i := range 5000 {
		node := add(m, fmt.Sprint("model.m", i), "models/m.sql", fmt.Sprint("model.m", i/2))
		f.Invocation.Flags.Select = append(f.Invocation.Flags.Select, "shop."+node.Name)
	}
	m.Index()
	set, err := f.Load()
	f.Must(err)
	for b.Loop() {
		_, err := Select(Request{Manifest: m, Set: set})
		f.Must(err)
	}
}
