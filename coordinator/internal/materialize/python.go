package materialize

import (
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"tenon/coordinator/internal/adapter"
	"tenon/coordinator/internal/compile"
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	"tenon/coordinator/internal/scope"
	pb "tenon/sdk/adapterv1"
)

// Python has no lifecycle of its own. The plugin runs a node's code into a
// temporary relation, and the query of that relation stands for the node's SQL.

func (b *build) requirePython() bool {
	return b.require(pb.Capability_CAPABILITY_PYTHON, "Python models")
}

// runPython queues a node's code.
func (b *build) runPython(node *manifest.Node, code string) *adapter.Result {
	b.requirePython()
	var with string
	if compiled := node.Compiled(); compiled != nil {
		with = compile.Inject("", compiled.CTEs)
	}
	return b.queue(&pb.RunPython{
		Stage: compile.PythonRows(b.c.Runtime, node).Proto(), Code: code, WithClause: with, Test: node.Type == manifest.TypeTest,
		File: node.Pos.File, FirstLine: int32(node.Pos.Line), LastLine: int32(node.Pos.Line + strings.Count(node.RawCode, "\n")),
	})
}

func (b *build) pythonRowsQuery() string {
	return "select * from " + compile.PythonRows(b.c.Runtime, b.node).Render()
}

// pythonQuery runs the node's own code, once.
func (b *build) pythonQuery() string {
	if b.python == nil {
		b.begin()
		b.python = b.runPython(b.node, b.c.CompiledCode())
		if b.err == nil && !b.unwritten {
			b.check(b.c.Write(b.c.CompiledCode()))
		}
	}
	return b.pythonRowsQuery()
}

// pythonEphemerals lists the ephemeral Python models under the node, each after those that it reads.
func (b *build) pythonEphemerals() []*manifest.Node {
	compiled := b.node.Compiled()
	if compiled == nil {
		return nil
	}
	var models []*manifest.Node
	for _, cte := range compiled.CTEs {
		if model := b.c.Runtime.Manifest().Node(cte.ID); model != nil && compile.IsPython(model) {
			models = append(models, model)
		}
	}
	return models
}

func (b *build) runPythonEphemerals() {
	for _, model := range b.pythonEphemerals() {
		b.runPython(model, model.Compiled().Code)
	}
}

// refusePythonRows is for a relation that keeps its query, which could not be read once the rows are gone.
func (b *build) refusePythonRows(kind string) {
	source := b.pythonEphemerals()
	if compile.IsPython(b.node) {
		source = []*manifest.Node{b.node}
	}
	if len(source) > 0 {
		b.failf("%s cannot be kept as a %s, since it reads the rows of %s, which exist only while that Python code's reader runs", b.node.Name, kind, source[0].Name).
			WithHint("make one of them a table")
	}
}

// Query returns the SQL that gives the rows of a context's compiled node, after running the Python that it needs.
func Query(c *scope.Context) (string, error) {
	b := newBuild(c)
	b.unwritten = true
	b.runPythonEphemerals()
	query := b.sql()
	b.flush()
	return query, b.err
}

// destinationMark starts the line on which py_write_table tells submit_python_job where the rows go.
const destinationMark = "\n# The result is written to: "

func pythonMacros() []macro {
	return file("python_model/python.sql",
		pure("py_write_table", "temporary, relation, compiled_code", func(b *build, args []py.Value) py.Value {
			table := b.relation(args[1]).WithKind(relation.KindTable)
			table.Temporary = py.Truth(args[0])
			destination, err := protojson.Marshal(table.Proto())
			b.check(err)
			return py.Str(args[2]) + destinationMark + string(destination) + "\n"
		}))
}

// submitPython runs code for a custom materialization. Its rows go to the table
// that py_write_table named, or else to the node's own.
func submitPython(b *build, args []py.Value) py.Value {
	if b.session == nil {
		return nil
	}
	code := py.Strip(py.Str(args[1]))
	var destination pb.Relation
	at := strings.LastIndex(code, destinationMark)
	if at >= 0 {
		line, _, _ := strings.Cut(code[at+len(destinationMark):], "\n")
		b.check(protojson.Unmarshal([]byte(line), &destination))
	}
	if strings.Contains(strings.Replace(code, b.node.RawCode, "", 1), "\ndef materialize(") {
		b.fail(diag.Runtime, "the materialization of %s adds a Python function `materialize`, which tenon does not call", b.node.Name).
			WithHint("name the table with py_write_table(temporary, relation, compiled_code)")
	}
	b.python = b.runPython(b.node, code)
	switch rows := b.pythonRowsQuery(); {
	case destination.GetTemporary():
		b.queue(&pb.Stage{Stage: &destination, Query: rows})
	case at >= 0:
		b.writeTable(b.c.Runtime.Relations.FromProto(&destination), rows)
	case py.Truth(b.call("is_incremental")):
		mode := b.text("incremental_validate_on_schema_change", b.node.Config.Get("on_schema_change"), schemaIgnore)
		b.increment(b.c.This().WithKind(relation.KindTable), b.strategyNamed(b.node.Config.String("incremental_strategy")), mode)
	default:
		b.writeTable(b.c.This().WithKind(relation.KindTable), rows)
	}
	b.flush()
	return &scope.Response{Message: "OK"}
}

func (b *build) writeTable(target *relation.Relation, query string) {
	scratch := b.scratch(target)
	b.prepare("", target, scratch, query, b.contract(relation.KindTable))
	b.publish(target, scratch)
}
