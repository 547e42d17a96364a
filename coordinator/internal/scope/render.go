package scope

import (
	"context"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

func (c *Context) renderOptions() jinja.Options {
	return jinja.Options{Lenient: c.mode == parsing, Origin: c.origin}
}

// Render renders text that starts at pos. Text with no Jinja is returned as it is.
func (c *Context) Render(pos diag.Pos, text string) (string, error) {
	if !jinja.HasSyntax(text) {
		return text, nil
	}
	template, err := jinja.ParseAt(pos, text)
	if err != nil {
		return "", err
	}
	return c.RenderTemplate(template)
}

// RenderTemplate is Render for text that is already parsed.
func (c *Context) RenderTemplate(template *jinja.Template) (string, error) {
	return template.Render(c.Ctx, c, c.renderOptions())
}

// RenderNative is Render by the rules of YAML values, where a lone {{ value }} keeps its type.
func (c *Context) RenderNative(pos diag.Pos, text string) (py.Value, error) {
	if !jinja.HasSyntax(text) {
		return text, nil
	}
	template, err := jinja.ParseAt(pos, text)
	if err != nil {
		return nil, err
	}
	return template.RenderNative(c.Ctx, c, c.renderOptions())
}

// renderAgain renders text that Jinja hands back, such as a var's. It has no place of its own in a file.
func (c *Context) renderAgain(text string) (string, error) {
	rendered, err := c.Render(diag.Pos{}, text)
	if err != nil && c.origin != nil {
		return "", diag.At(diag.Compilation, c.origin.Pos(), err)
	}
	return rendered, err
}

// TestArgumentsName is the name through which a generic test's code reaches its arguments.
const TestArgumentsName = "_dbt_generic_test_kwargs"

// BindTestArguments renders a generic test's arguments and sets them as TestArgumentsName.
func (c *Context) BindTestArguments(kwargs *py.Dict) error {
	arguments := py.NewDict(kwargs.Len())
	for key, value := range kwargs.All() {
		if key != "column_name" {
			var err error
			if value, err = c.renderArgument(value); err != nil {
				return err
			}
		}
		arguments.Set(key, value)
	}
	c.Set(TestArgumentsName, arguments)
	return nil
}

func (c *Context) renderArgument(value py.Value) (py.Value, error) {
	var err error
	switch value := value.(type) {
	case string:
		if isBareCall(value) {
			value = "{{ " + value + " }}"
		}
		return c.RenderNative(c.Node.Pos, value)
	case *py.List:
		items := make([]py.Value, value.Len())
		for i, item := range value.Items() {
			if items[i], err = c.renderArgument(item); err != nil {
				return nil, err
			}
		}
		return py.NewList(items...), nil
	case *py.Dict:
		rendered := py.NewDict(value.Len())
		for key, item := range value.Pairs() {
			if item, err = c.renderArgument(item); err == nil {
				err = rendered.SetItem(key, item)
			}
			if err != nil {
				return nil, err
			}
		}
		return rendered, nil
	}
	return value, nil
}

// isBareCall reports whether a test's argument is a call such as ref('a'), which needs no braces.
func isBareCall(text string) bool {
	name, rest, _ := strings.Cut(strings.TrimSpace(text), "(")
	switch strings.TrimSpace(name) {
	case "ref", "source", "var", "env_var", "doc":
		return len(rest) > 1 && strings.HasSuffix(rest, ")") && !strings.Contains(rest, "\n")
	}
	return false
}

// GenerateName runs a naming macro, such as "generate_schema_name", for a node.
// A package's own macro of that name serves its nodes, and the root project's all others.
func (rt *Runtime) GenerateName(ctx context.Context, macro string, custom py.Value, node *manifest.Node) (py.Value, error) {
	m := rt.Find(node.Package, macro)
	if m == nil {
		return nil, mistake("there is no macro named '%s'", macro)
	}
	c := rt.MacroContext(ctx, m, nil)
	c.mode = naming
	name, err := c.CallMacro(m, py.Args{Positional: []py.Value{custom, newNodeValue(node)}})
	if err != nil {
		return nil, diag.At(diag.Compilation, m.Pos, err)
	}
	if text, ok := name.(string); ok {
		return py.Strip(text), nil
	}
	return name, nil
}
