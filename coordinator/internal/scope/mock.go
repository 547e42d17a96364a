package scope

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// UnitTest is what a unit test puts in place of the real project.
type UnitTest struct {
	// Macros, Vars and EnvVars are the test's overrides. Any may be nil.
	Macros, Vars, EnvVars *py.Dict
	// Given holds the ids of the nodes and sources that have fixtures.
	Given []string
	// Model is the id of the model under test. If it is among Given, `this` is its fixture.
	Model string
}

type mock struct {
	UnitTest
	// macros holds what stands for each overridden "package.macro".
	macros map[string]py.Value
}

// Mock applies a unit test's overrides. From then on ref, source and `this` give
// the names of CTEs, which Inlined lists, and fail for an input with no fixture.
func (c *Context) Mock(test UnitTest) {
	c.mock = &mock{UnitTest: test, macros: map[string]py.Value{}}
	// Bare names come last, so that one outranks the same name under `dbt.`.
	for name, value := range test.Macros.All() {
		if pkg, bare, qualified := strings.Cut(name, "."); qualified && c.Runtime.FindIn(pkg, bare) != nil {
			c.mock.macros[name] = constant(name, value)
			if pkg == BuiltinPackage {
				c.Set(bare, c.mock.macros[name])
			}
		}
	}
	for name, value := range test.Macros.All() {
		if c.Runtime.find(c.home, name) != nil {
			value = constant(name, value)
			c.mock.macros[BuiltinPackage+"."+name] = value
		} else if _, known := c.member(name); !known {
			continue
		}
		c.Set(name, value)
	}
}

func constant(name string, value py.Value) py.Value {
	return py.NewFunc(name, func(py.Args) (py.Value, error) { return value, nil })
}

func (c *Context) mockInput(target *manifest.Node, identifier string) (py.Value, error) {
	if !slices.Contains(c.mock.Given, target.UniqueID) {
		call := "ref('" + target.Name + "')"
		if target.Source != nil {
			call = "source('" + target.Source.SourceName + "', '" + target.Name + "')"
		}
		return nil, mistake("the model under test reads %s, which was not found among the unit test's inputs", call).
			WithHint("add `- input: %s` with its rows under `given`", call)
	}
	return c.inline(target, identifier), nil
}

// mockThis is a string, as in dbt, and none unless the test gives `this` a fixture.
func (c *Context) mockThis() py.Value {
	if !slices.Contains(c.mock.Given, c.mock.Model) {
		return nil
	}
	model := c.Runtime.manifest.Node(c.mock.Model)
	return c.inline(model, model.Alias).Identifier
}

func (c *Context) mockEnvVar(args py.Args) (py.Value, error) {
	name, _ := args.Keyword("var")
	if len(args.Positional) > 0 {
		name = args.Positional[0]
	}
	if value, ok := c.mock.EnvVars.Item(name); ok {
		return value, nil
	}
	envVar, _ := c.Runtime.Projects.Globals.Lookup("env_var")
	return py.Call(envVar, args)
}
