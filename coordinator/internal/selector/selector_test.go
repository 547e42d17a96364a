package selector

import (
	"fmt"
	"strings"
	"testing"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

func describe(spec *Spec) string {
	if t := spec.Term; t != nil {
		return fmt.Sprintf("%v %d %s%v=%v %d %s", t.ChildrensParents, t.Parents, t.Method, t.Arguments, t.Value, t.Children, t.Indirect)
	}
	parts := make([]string, len(spec.Parts))
	for i, part := range spec.Parts {
		parts[i] = strings.TrimSpace(describe(part))
	}
	return "(" + strings.Join(parts, []string{"", " | ", " & ", " - "}[spec.Operator]) + ")"
}

func TestTerms(t *testing.T) {
	for text, want := range map[string]string{
		"orders":                "false 0 fqn[]=orders 0",
		"2+orders2+13":          "false 2 fqn[]=orders2 13",
		"+tag:a:b+":             "false -1 tag[]=a:b -1",
		"@models/a":             "true 0 path[]=models/a 0",
		"A.SQL+0":               "false 0 file[]=A.SQL 0",
		"config.meta.owner:ops": "false 0 config[meta owner]=ops 0",
		"a-b:c":                 "false 0 fqn[]=a-b:c 0",
		"+":                     "false -1 fqn[]= 0",
		"":                      "false 0 fqn[]= 0",
	} {
		spec, err := FromFlags([]string{text}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := describe(spec.Parts[0]); got != "(("+want+"))" {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func checkError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("the error lacks %q: %v", text, err)
		}
	}
}

func TestMistakesInFlags(t *testing.T) {
	_, err := FromFlags([]string{"tags:a @b+"}, []string{"99999999999999999999+c"})
	checkError(t, err, `did you mean "tag"?`, `drop the "+"`, "no count of generations")
}

func parseFile(t *testing.T, text string) (File, error) {
	node, err := yaml.Parse("selectors.yml", text)
	if err != nil {
		t.Fatal(err)
	}
	return ParseFile(node)
}

const example = `
selectors:
  - name: nightly
    default: true
    definition:
      union:
        - 1+a
        - intersection: [{tag: 2024}, {method: config.enabled, value: true, children: true, children_depth: 2, indirect_selection: empty}]
        - exclude: [b]
`

func TestFile(t *testing.T) {
	file, err := parseFile(t, example)
	if err != nil {
		t.Fatal(err)
	}
	want := "((false 1 fqn[]=a 0 | (false 0 tag[]=2024 0 & false 0 config[enabled]=true 2 empty)) - (false 0 fqn[]=b 0))"
	if got := describe(file.Named[file.Default]); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, part := range []string{
		"{'parents': True, 'parents_depth': '1', 'method': 'fqn', 'value': 'a'}", "{'method': 'tag', 'value': 2024}", "{'exclude': [{'method': 'fqn', 'value': 'b'}]}",
	} {
		if shown := py.Repr(file.Shown); !strings.Contains(shown, part) {
			t.Errorf("%s lacks %s", shown, part)
		}
	}
}

func TestMistakesInFile(t *testing.T) {
	_, err := parseFile(t, `selectors:
  - {name: a, default: true, definition: {union: [a], exclude: [b]}}
  - {name: b, default: true, definition: {union: [{exclude: [a]}, {exclude: [b]}]}}
  - {name: c, default: true, definition: [a]}
  - {name: d, definiton: a}
  - {name: e, definition: {method: tag, value: [a], indirect_selection: lazy}}
  - {name: f, definition: {intersection: a}}`)
	checkError(t, err, "yml:2:42", "only one `exclude`", "b and c", "yml:4:42", `did you mean "definition"`, "takes one value", `not "lazy"`, "must hold a list")
}

func FuzzFlags(f *testing.F) {
	for _, seed := range []string{"a", "@tag:a,2+b+3 c/d", "config.a.b:c+", "+,+ @"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p := cut(text)
		if !strings.Contains(text, p.parentsDepth) || !strings.Contains(text, p.value) || p.method == "" {
			t.Errorf("%q was cut into %+v", text, p)
		}
		if spec, err := FromFlags([]string{text}, []string{text}); err == nil && describe(spec.Parts[0]) != describe(spec.Parts[1]) {
			t.Errorf("%q reads differently as --select and as --exclude", text)
		}
	})
}

func FuzzFile(f *testing.F) {
	f.Add(example)
	f.Fuzz(func(_ *testing.T, text string) {
		node, err := yaml.Parse("selectors.yml", text)
		if err != nil {
			return
		}
		if file, err := ParseFile(node); err == nil {
			for _, spec := range file.Named {
				describe(spec) // panics on a spec with a hole in it
			}
		}
	})
}
