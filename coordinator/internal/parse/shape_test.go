package parse_test

import (
	"slices"
	"testing"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// TestAnyValueOfAnyType puts a value of another type in each place of a
// properties file in turn. It may be accepted or refused, but never sets off a
// bug, and a refusal always has its place.
func TestAnyValueOfAnyType(t *testing.T) {
	w := open(t, archive(t, "testdata/shop.txtar"))
	file := w.files[slices.IndexFunc(w.files, func(file *project.File) bool { return file.Path == "models/schema.yml" })]
	root, err := yaml.Parse(file.Path, file.Text)
	check(t, err)
	others := []*yaml.Node{{}, {Scalar: int64(1)}, {Scalar: ""}, {Kind: yaml.Sequence, Items: []*yaml.Node{{}}}, {Kind: yaml.Mapping}}
	turn := 0
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		kept := *node
		*node, turn = *others[turn%len(others)], turn+1
		text, err := py.AppendJSON(nil, root.Value(), py.JSONOptions{Default: func(v py.Value) (py.Value, error) { return py.Str(v), nil }})
		check(t, err)
		file.Text, *node = string(text), kept
		_, err = w.parse(t)
		for _, mistake := range diag.Flatten(err) {
			if mistake.Kind == diag.Internal || mistake.Pos.Line == 0 {
				t.Errorf("with another value at %s: %v", node.Pos, mistake)
			}
		}
		for _, item := range node.Items {
			visit(item)
		}
		for _, entry := range node.Entries {
			visit(entry.Value)
		}
	}
	visit(root)
}
