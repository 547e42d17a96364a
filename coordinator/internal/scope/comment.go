package scope

import (
	"context"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// QueryComment is Runtime.QueryComment for the context's own node.
func (c *Context) QueryComment() (before, after string, err error) {
	return c.Runtime.QueryComment(c.Ctx, c.Node, c.owner())
}

// QueryComment returns the comment, delimiters included, that goes before or after
// each statement. node is nil for work that is no node's, which connection then names.
func (rt *Runtime) QueryComment(ctx context.Context, node *manifest.Node, connection string) (before, after string, err error) {
	setting := rt.Projects.QueryComment
	var text string
	switch {
	case setting.Default:
		text = strings.ReplaceAll(rt.standardComment(node, connection), "*/", `*\/`)
	case setting.Template != "":
		if text, err = rt.renderComment(ctx, node, connection); err != nil {
			return "", "", diag.At(diag.Compilation, setting.Pos, err)
		}
	}
	if text == "" {
		return "", "", nil
	}
	// Some warehouses nest comments, and would wait for a second end.
	text = "/* " + strings.ReplaceAll(text, "/*", "/ *") + " */"
	if setting.Append {
		return "", text, nil
	}
	return text, "", nil
}

// standardComment has dbt's keys and values, by which monitoring tools recognise a project's queries.
func (rt *Runtime) standardComment(node *manifest.Node, connection string) string {
	text := append(make([]byte, 0, 192), `{"app": "dbt", "dbt_version": "`+invocation.DbtVersion+`", "profile_name": `...)
	text = py.AppendJSONString(text, rt.targetText("profile_name"))
	text = py.AppendJSONString(append(text, `, "target_name": `...), rt.targetText("target_name"))
	if node != nil {
		text = py.AppendJSONString(append(text, `, "node_id": `...), node.UniqueID)
	} else {
		text = py.AppendJSONString(append(text, `, "connection_name": `...), connection)
	}
	return string(append(text, '}'))
}

// makeComment makes the project's comment a macro, so that it can use return().
func (rt *Runtime) makeComment() *jinja.Macro {
	setting := rt.Projects.QueryComment
	return jinja.NewMacro(setting.Pos, "{% macro query_comment(connection_name, node) %}"+setting.Template+"\n{% endmacro %}")
}

func (rt *Runtime) renderComment(ctx context.Context, node *manifest.Node, connection string) (string, error) {
	var shown py.Value
	if node != nil {
		value := newNodeValue(node)
		value.lenient = true
		shown = value
	}
	value, err := rt.comment().Call(ctx, rt.newContext(ctx, naming, rt.root.name), py.Args{Positional: []py.Value{connection, shown}})
	if err != nil || !py.Truth(value) {
		return "", err
	}
	text := py.Strip(py.Str(value))
	if strings.Contains(text, "*/") {
		return "", diag.New(diag.Runtime, diag.Pos{}, "the query comment holds */, which would end it early: %s", text).
			WithHint("leave the delimiters out; tenon adds them")
	}
	return text, nil
}
