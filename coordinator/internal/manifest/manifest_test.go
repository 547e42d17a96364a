package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"tenon/coordinator/internal/py"
)

func model(pkg, name string, config ...any) *Node {
	return &Node{
		Type: TypeModel, UniqueID: "model." + pkg + "." + name, Name: name, Package: pkg,
		Config: NewConfig(py.DictOf(config...)), Model: &Model{Access: AccessProtected},
	}
}

func version(name string, v, latest int64) *Node {
	node := model("shop", name)
	node.UniqueID += fmt.Sprint(".v", v)
	node.Model.Version, node.Model.LatestVersion = v, latest
	return node
}

func manifestOf(nodes ...*Node) *Manifest {
	m := New()
	m.Metadata.ProjectName = "shop"
	for _, node := range nodes {
		m.Add(node)
	}
	m.Index()
	return m
}

func TestResolveRef(t *testing.T) {
	m := manifestOf(model("shop", "orders"), model("x", "orders"), model("x", "both"), model("y", "both"),
		model("shop", "off", "enabled", false), version("people", 1, 2), version("people", 2, 2))
	for _, c := range []struct {
		from     string
		ref      Ref
		ownFirst bool
		want     string
	}{
		{"x", Ref{Name: "orders"}, false, "model.shop.orders"},
		{"x", Ref{Name: "orders"}, true, "model.x.orders"},
		{"shop", Ref{Name: "orders", Package: "x"}, false, "model.x.orders"},
		{"y", Ref{Name: "both"}, false, "model.y.both"},
		{"shop", Ref{Name: "people"}, false, "model.shop.people.v2"},
		{"shop", Ref{Name: "people", Version: "1"}, false, "model.shop.people.v1"},
		{"shop", Ref{Name: "both"}, false, "ambiguous"},
		{"shop", Ref{Name: "off"}, false, "is disabled"},
		{"shop", Ref{Name: "order"}, false, `did you mean "orders"`},
		{"shop", Ref{Name: "orders", Package: "y"}, false, "package 'shop' has one"},
		{"shop", Ref{Name: "people", Version: int64(3)}, false, "its versions are 1, 2"},
	} {
		m.Rules.OwnPackageFirst = c.ownFirst
		node, err := m.ResolveRef(c.from, c.ref)
		if err == nil && node.UniqueID != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v from %s: got %v, %v; want %s", c.ref, c.from, node, err, c.want)
		}
	}
}

func TestCheckAccess(t *testing.T) {
	m := manifestOf()
	m.Rules.Restricted = map[string]bool{"closed": true}
	for _, c := range []struct {
		pkg, access, group string
		allowed            bool
	}{
		{"shop", AccessPrivate, "sales", true},
		{"shop", AccessPrivate, "other", false},
		{"open", AccessProtected, "", true},
		{"closed", AccessProtected, "", false},
		{"closed", AccessPrivate, "sales", false},
		{"closed", AccessPublic, "", true},
	} {
		from, target := model("shop", "a"), model(c.pkg, "b")
		from.Group, target.Group, target.Model.Access = "sales", c.group, c.access
		if mistake := m.CheckAccess(from, target); (mistake == nil) != c.allowed {
			t.Errorf("%+v: %v", c, mistake)
		}
	}
}

func TestWriteJSONInManyParts(t *testing.T) {
	for _, count := range []int{0, 1, resourcesPerPart, 5*resourcesPerPart + 1} {
		var nodes []*Node
		for i := range count {
			node := model("shop", fmt.Sprint("otter", i), "meta", py.DictOf("note", "an otter\n\"é\""))
			node.SetCompiled(&Compiled{Code: "select 'otter'"})
			nodes = append(nodes, node)
		}
		var out bytes.Buffer
		if err := manifestOf(nodes...).WriteJSON(&out, strings.NewReplacer("otter", "*").Replace); err != nil {
			t.Fatal(err)
		}
		var read struct {
			Nodes map[string]struct {
				Code   string `json:"compiled_code"`
				Config struct{ Meta map[string]string }
			}
		}
		if err := json.Unmarshal(out.Bytes(), &read); err != nil || len(read.Nodes) != count {
			t.Fatalf("%d nodes: read %d, %v", count, len(read.Nodes), err)
		}
		if node := read.Nodes["model.shop.otter0"]; count > 0 && (node.Code != "select '*'" || node.Config.Meta["note"] != "an *\n\"é\"") {
			t.Errorf("secrets are not masked, or ids are: %+v", node)
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("disk full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestWriteJSONReportsFailure(t *testing.T) {
	if err := manifestOf(model("shop", "a")).WriteJSON(fullDisk{}, nil); !errors.Is(err, errFull) {
		t.Errorf("error = %v", err)
	}
}

func TestValuesAreTheCallersOwn(t *testing.T) {
	node := model("shop", "a", "alias", nil, "tags", py.NewList())
	tags, _ := dictOf(node.Value().Value("config")).Value("tags").(*py.List)
	if tags.Append("x"); len(node.Config.Strings("tags")) > 0 {
		t.Error("a change to the value reached the shared config")
	}
	if compact := node.CompactValue(); compact.Has("group") || dictOf(compact.Value("config")).Has("alias") || !node.Value().Has("group") {
		t.Error("only the compact value leaves out nulls")
	}
}

func TestAgeExceeded(t *testing.T) {
	day := &Age{Count: new(int64(1)), Period: "day"}
	if day.Exceeded(24*time.Hour) || !day.Exceeded(25*time.Hour) || (&Age{}).Exceeded(time.Hour) {
		t.Error("only an age past a threshold that is set exceeds it")
	}
}

const oldManifest = `{"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v5.json"},
	"nodes": {"model.shop.a": {"unique_id": "model.shop.a", "resource_type": "model", "raw_sql": "select 1", "refs": [["x", "b"]]}}}`

func TestRead(t *testing.T) {
	m, err := Read("manifest.json", oldManifest)
	if err != nil {
		t.Fatal(err)
	}
	if a := m.Node("model.shop.a"); a.RawCode != "select 1" || a.Refs[0].Package != "x" || a.Model.Access != AccessProtected {
		t.Errorf("read %+v", a)
	}
	for text, want := range map[string]string{
		oldManifest[:40]: "not a whole manifest",
		"[]":             "not a manifest",
		strings.Replace(oldManifest, "v5", "v3", 1):                "has version 3",
		strings.Replace(oldManifest, "manifest", "run-results", 1): "not a manifest",
	} {
		if _, err := Read("manifest.json", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(oldManifest)
	f.Fuzz(func(t *testing.T, text string) {
		if m, err := Read("manifest.json", text); err == nil {
			if err := m.WriteJSON(&bytes.Buffer{}, nil); err != nil {
				t.Fatal(err)
			}
		}
	})
}
