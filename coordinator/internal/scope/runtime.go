package scope

import (
	"sync"

	"tenon/coordinator/internal/adapter"
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	"tenon/sdk/adapterv1"
)

// Options is what a Runtime is made from.
type Options struct {
	Invocation *invocation.Invocation
	Log        *events.Log
	Projects   *project.Set
	// Target may be nil if Description is set and no node runs.
	Target *adapter.Target
	// Description defaults to the target's.
	Description *adapterv1.Description
	Libraries   []Library
}

// Runtime is what all contexts of an invocation share. Once AddMacros,
// SetManifest and SetSelected have been called it is safe for concurrent use.
type Runtime struct {
	Options
	Relations *relation.Rules

	// prefixes are those that dispatch tries, in order.
	prefixes      []string
	all           []*Macro
	builtin, root *namespace
	// packages holds the root project and the installed packages, and installed the same in order.
	packages       map[string]*namespace
	installed      []*namespace
	searchOrders   map[string][]*namespace
	functions      map[string]*method
	adapterMethods map[string]*method
	exceptions     func() map[string]*method

	manifest      *manifest.Manifest
	selected      map[string]bool
	selectedValue *py.List
	graph         *py.Dict
	fillGraph     sync.Once
	newest        func() map[[2]string]string

	api, targetValue        *py.Dict
	argsValue, metadataEnvs func() *py.Dict
	configValue             func() py.Value
	comment                 func() *jinja.Macro
}

// New returns a runtime that knows the built-in macros and the adapter's.
func New(options Options) (*Runtime, error) {
	if options.Description == nil {
		options.Description = options.Target.Description
	}
	projects := options.Projects
	quoting := projects.Quoting
	rt := &Runtime{
		Options:        options,
		Relations:      relation.NewRules(options.Description, relation.Overrides{quoting.Database, quoting.Schema, quoting.Identifier}),
		prefixes:       dispatchPrefixes(options.Description),
		builtin:        newNamespace(BuiltinPackage),
		packages:       map[string]*namespace{},
		functions:      map[string]*method{},
		adapterMethods: map[string]*method{},
		selectedValue:  py.NewList(),
		graph:          py.NewDict(0),
		targetValue:    projects.Target,
	}
	rt.api = py.DictOf("Relation", rt.Relations.RelationClass(), "Column", rt.Relations.ColumnClass())
	rt.argsValue, rt.metadataEnvs = sync.OnceValue(rt.makeArgs), sync.OnceValue(rt.makeMetadataEnvs)
	rt.configValue, rt.comment = sync.OnceValue(rt.makeConfig), sync.OnceValue(rt.makeComment)
	rt.newest = sync.OnceValue(rt.newestVersions)
	rt.exceptions = sync.OnceValue(func() map[string]*method {
		functions := map[string]*method{}
		indexMethods(functions, exceptions())
		return functions
	})

	for _, each := range projects.All() {
		rt.addPackage(each.Name)
	}
	rt.root = rt.packages[projects.Root.Name]
	rt.indexSearchOrders(projects.Root.Dispatch)

	indexMethods(rt.functions, functions())
	indexMethods(rt.adapterMethods, adapterMethods())
	for _, library := range options.Libraries {
		indexMethods(rt.functions, library.Functions)
		indexMethods(rt.adapterMethods, library.AdapterMethods)
	}
	return rt, rt.addBuiltins()
}

func dispatchPrefixes(description *adapterv1.Description) []string {
	prefixes := append([]string(nil), description.GetDispatchPrefixes()...)
	if len(prefixes) == 0 {
		prefixes = append(prefixes, description.GetType())
	}
	return append(prefixes, defaultPrefix)
}

// AdapterPackage returns the package of the adapter's macros, such as "dbt_postgres".
func (rt *Runtime) AdapterPackage() string { return "dbt_" + rt.Description.GetType() }

// addBuiltins indexes the libraries' macros and, over them, the plugin's.
func (rt *Runtime) addBuiltins() error {
	adapterPackage := rt.AdapterPackage()
	var forAdapter []*Builtin
	for _, library := range rt.Libraries {
		for i := range library.Macros {
			if b := &library.Macros[i]; b.InAdapter {
				forAdapter = append(forAdapter, b)
			} else {
				rt.add(rt.builtin, newBuiltin(BuiltinPackage, b))
			}
		}
	}
	for _, file := range rt.Description.GetMacroFiles() {
		macros, err := pluginMacros(adapterPackage, file)
		if err != nil {
			return diag.At(diag.Internal, diag.Pos{}, err).WithHint("this is a bug in the macros of the %s adapter", rt.Description.GetType())
		}
		for _, m := range macros {
			rt.add(rt.builtin, m)
		}
	}
	for _, b := range forAdapter {
		if other := rt.builtin.macros[b.Name]; other == nil || other.Package != adapterPackage {
			rt.add(rt.builtin, newBuiltin(adapterPackage, b))
		}
	}
	return nil
}

// SetManifest gives run contexts the parsed project. To defer, call its Defer first.
func (rt *Runtime) SetManifest(parsed *manifest.Manifest) { rt.manifest = parsed }

// Manifest returns what SetManifest was given.
func (rt *Runtime) Manifest() *manifest.Manifest { return rt.manifest }

// SetSelected names the nodes that the command works on, for `selected_resources` and --favor-state.
func (rt *Runtime) SetSelected(ids []string) {
	rt.selected, rt.selectedValue = make(map[string]bool, len(ids)), py.ListOf(ids)
	for _, id := range ids {
		rt.selected[id] = true
	}
}

// IsSelected reports whether SetSelected was given this id.
func (rt *Runtime) IsSelected(id string) bool { return rt.selected[id] }

func (rt *Runtime) targetText(key string) string {
	text, _ := rt.targetValue.Value(key).(string)
	return text
}
