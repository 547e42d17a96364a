package compile

import (
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/relation"
	"tenon/coordinator/internal/scope"
)

// IsPython reports whether a node's rows come from Python.
func IsPython(node *manifest.Node) bool {
	return node.Language == "python" && (node.Type == manifest.TypeModel || node.Type == manifest.TypeTest)
}

// PythonRows names the temporary relation that holds what a Python node returned.
func PythonRows(runtime *scope.Runtime, node *manifest.Node) *relation.Relation {
	rows := runtime.Relations.New("", "", node.Alias+"__dbt_python", relation.KindView)
	if node.IsEphemeral() {
		// The model that reads it may have the same alias.
		rows.Identifier = relation.CTEName(rows.Identifier)
	}
	rows.Temporary, rows.Quoting[relation.Identifier] = true, true
	return rows
}
