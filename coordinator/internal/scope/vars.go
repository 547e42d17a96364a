package scope

import (
	"tenon/coordinator/internal/globals"
	"tenon/coordinator/internal/py"
)

// varValue returns Jinja's `var`.
func (c *Context) varValue() py.Value {
	function := &globals.Var{Lookup: c.lookupVar, Render: c.renderVar, Names: c.varNames, Node: c.owner()}
	if c.mode == parsing {
		function.Lenient, function.Read = true, c.recordVar
	}
	return function
}

func (c *Context) lookupVar(name string) (py.Value, bool) {
	if c.mock != nil {
		if value, ok := c.mock.Vars.Get(name); ok {
			return value, true
		}
	}
	return c.Runtime.Projects.Var(c.pkg, name)
}

func (c *Context) renderVar(call py.Args, text string) (py.Value, error) {
	defer c.enter(call.Origin)()
	return c.renderAgain(text)
}

func (c *Context) recordVar(name string, value py.Value) {
	if c.Recorded.Vars == nil {
		c.Recorded.Vars = map[string]py.Value{}
	}
	c.Recorded.Vars[name] = value
}

func (c *Context) varNames() []string {
	set := c.Runtime.Projects
	names := append(set.CLIVars.Names(), set.Root.Vars.Names()...)
	if own := set.Project(c.pkg); own != nil {
		names = append(names, own.Vars.Names()...)
	}
	return names
}
