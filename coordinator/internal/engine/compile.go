package engine

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"tenon/coordinator/internal/artifact"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/parse"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
)

// compiledTypes are the types of node that have code.
var compiledTypes = []manifest.ResourceType{
	manifest.TypeModel, manifest.TypeSeed, manifest.TypeSnapshot, manifest.TypeAnalysis,
	manifest.TypeTest, manifest.TypeOperation, manifest.TypeFunction,
}

// chooseCode returns the node of --inline, or else the selected ones.
func (w *workspace) chooseCode() ([]*manifest.Node, error) {
	if !w.Line.IsSet("inline") {
		return w.choose(compiledTypes, w.inv.Command == "generate")
	}
	node, err := parse.Inline(w.ctx, w.runtime, w.manifest, w.Line.Text("inline"))
	return []*manifest.Node{node}, err
}

// compileNodes compiles the nodes, and then calls execute on each.
func (w *workspace) compileNodes(nodes []*manifest.Node, execute func(*scope.Context, *artifact.Result) error) (*pass, error) {
	j := job{keepEphemeral: w.inv.Command != "generate" && (len(w.inv.Flags.Select) > 0 || w.Line.IsSet("inline"))}
	if w.Line.IsSet("inline") {
		j.order = unordered
	}
	j.work = func(t turn, result *artifact.Result) error {
		return w.inContext(t, func(c *scope.Context) error {
			err := result.Timed("compile", func() error {
				if t.node.Type == manifest.TypeSeed {
					return nil
				}
				return w.compiler.Compile(c)
			})
			if err != nil {
				return err
			}
			return result.Timed("execute", func() error { return execute(c, result) })
		})
	}
	p, err := w.runPass(nodes, j)
	if w.Line.IsSet("inline") {
		w.forget(nodes[0])
	}
	if err = errors.Join(err, p.mistakes()); err != nil {
		return p, errors.Join(err, w.writeManifest())
	}
	return p, w.writeResults(p.results, p.elapsed)
}

func executeNothing(*scope.Context, *artifact.Result) error { return nil }

func (w *workspace) compile() error {
	nodes, err := w.chooseCode()
	if err != nil {
		return err
	}
	p, err := w.compileNodes(nodes, executeNothing)
	if err != nil {
		return err
	}
	for _, result := range p.results {
		if node := result.Node; w.isNamed(node) && node.Compiled() != nil {
			code := node.Compiled().Code
			w.present(node, answer{kind: events.CompiledNode, key: "compiled", value: code, field: "compiled", text: code, heading: "Compiled %s is:\n"})
		}
	}
	return nil
}

// isNamed reports whether the user asked for this very node, and not for a group that holds it.
func (w *workspace) isNamed(node *manifest.Node) bool {
	words := strings.FieldsFunc(strings.Join(w.inv.Flags.Select, " "), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("+@,:./", r) })
	return node.Type == manifest.TypeSQLOperation || slices.Contains(words, node.Name)
}

// answer is what `compile` or `show` has to say of one node.
type answer struct {
	kind events.Kind
	// key and value are the answer under --output json.
	key   string
	value py.Value
	// field is the name of text among the event's data.
	field, text string
	// heading has a %s for the node.
	heading string
}

// present prints an answer about a node, or about SQL from the command line if node is nil.
func (w *workspace) present(node *manifest.Node, a answer) {
	inline := node == nil || node.Type == manifest.TypeSQLOperation
	format, quiet := w.Line.Text("output"), w.Line.Bool("quiet")
	data := events.Data{"is_inline": inline, "output_format": format, "quiet": quiet, a.field: a.text}
	subject, document := "inline node", py.NewDict(2)
	if node != nil {
		data["node_name"], data["unique_id"] = node.SearchName(), node.UniqueID
	}
	if !inline {
		subject = "node '" + node.SearchName() + "'"
		document.Set("node", node.SearchName())
	}
	message := a.text
	switch {
	case format == "json":
		document.Set(a.key, a.value)
		message = jsonText(document, py.JSONOptions{Multiline: true, Indent: "  "})
	case !quiet:
		message = strings.Replace(a.heading, "%s", subject, 1) + a.text
	}
	w.log.Emit(events.Event{Kind: a.kind, Level: events.Info, Message: message, Data: data})
}

// jsonText writes what JSON has no form for as its text.
func jsonText(value py.Value, options py.JSONOptions) string {
	options.Default = func(v py.Value) (py.Value, error) { return py.Str(v), nil }
	text, err := py.AppendJSON(nil, value, options)
	if err != nil {
		return string(py.AppendJSONString(nil, err.Error()))
	}
	return string(text)
}
