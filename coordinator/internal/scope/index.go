package scope

import (
	"maps"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
)

const defaultPrefix = "default"

// namespace is the macros of one package. The built-in ones and the adapter's share one.
type namespace struct {
	name   string
	macros map[string]*Macro
	// forms holds, by the name that is dispatched, the macro with the earliest prefix.
	forms map[string]*Macro
}

func newNamespace(name string) *namespace {
	return &namespace{name: name, macros: map[string]*Macro{}, forms: map[string]*Macro{}}
}

// add files a macro over any other of its name.
func (rt *Runtime) add(to *namespace, m *Macro) {
	to.macros[m.Name] = m
	rt.all = append(rt.all, m)
	prefix, base, _ := strings.Cut(m.Name, "__")
	if m.rank = slices.Index(rt.prefixes, prefix); m.rank >= 0 {
		if best := to.forms[base]; best == nil || m.rank <= best.rank {
			to.forms[base] = m
		}
	}
}

// AddMacros indexes the macros of the project and its packages, before any
// context is made. It reports names that a package defines twice.
func (rt *Runtime) AddMacros(macros []*Macro) error {
	var mistakes diag.Collector
	for _, m := range macros {
		home := rt.packages[m.Package]
		if home == nil {
			home = rt.addPackage(m.Package)
		}
		if first := home.macros[m.Name]; first != nil {
			mistakes.Add(diag.New(diag.Compilation, m.Pos, "package '%s' has two macros named '%s'; the other is at %s", m.Package, m.Name, first.Pos).
				WithHint("rename or remove one of them"))
			continue
		}
		rt.add(home, m)
	}
	return mistakes.Err()
}

func (rt *Runtime) addPackage(name string) *namespace {
	home := newNamespace(name)
	rt.packages[name] = home
	rt.installed = append(rt.installed, home)
	return home
}

// Macros returns every macro: the built-in ones, the adapter's, then the projects'. The slice is shared.
func (rt *Runtime) Macros() []*Macro { return rt.all }

// home returns where a bare name is looked for first when a node of the package runs.
func (rt *Runtime) home(pkg string) *namespace {
	if home := rt.packages[pkg]; home != nil {
		return home
	}
	return rt.root
}

// Find returns the macro that a bare name means to a node of a package, or nil:
// that package's, else the root project's, else the built-in one.
func (rt *Runtime) Find(pkg, name string) *Macro { return rt.find(rt.home(pkg), name) }

func (rt *Runtime) find(home *namespace, name string) *Macro {
	if m := home.macros[name]; m != nil {
		return m
	}
	if home != rt.root {
		if m := rt.root.macros[name]; m != nil {
			return m
		}
	}
	return rt.findBuiltin(name)
}

// findBuiltin lets the adapter's form of a macro that is an operation, such as
// postgres__list_schemas, be called although only the default__ form is written.
func (rt *Runtime) findBuiltin(name string) *Macro {
	if m := rt.builtin.macros[name]; m != nil {
		return m
	}
	if prefix, base, ok := strings.Cut(name, "__"); ok && slices.Contains(rt.prefixes, prefix) {
		if m := rt.builtin.forms[base]; m != nil && m.run != nil {
			return m
		}
	}
	return nil
}

// FindIn returns the macro that `pkg.name` means, or nil.
func (rt *Runtime) FindIn(pkg, name string) *Macro {
	if pkg == BuiltinPackage {
		return rt.findBuiltin(name)
	}
	if home := rt.packages[pkg]; home != nil {
		return home.macros[name]
	}
	return nil
}

// FindAnywhere returns the root project's macro of a name, else an installed
// package's, else the built-in one, or nil. That is how dbt finds what
// run-operation and the methods of `adapter` run.
func (rt *Runtime) FindAnywhere(name string) *Macro {
	if m := rt.root.macros[name]; m != nil {
		return m
	}
	if m := rt.findInstalled(name); m != nil {
		return m
	}
	return rt.findBuiltin(name)
}

func (rt *Runtime) findInstalled(name string) *Macro {
	for _, home := range slices.Backward(rt.installed) {
		if m := home.macros[name]; m != nil && home != rt.root {
			return m
		}
	}
	return nil
}

// HasPackage reports whether macros can be named through a package, as in `pkg.name`.
func (rt *Runtime) HasPackage(pkg string) bool { return rt.namespace(pkg) != nil }

func (rt *Runtime) namespace(pkg string) *namespace {
	if pkg == BuiltinPackage {
		return rt.builtin
	}
	return rt.packages[pkg]
}

// Dispatch returns what `adapter.dispatch(name, space)` finds for a node of a
// package, or nil. An empty space stands for none.
func (rt *Runtime) Dispatch(pkg, name, space string) *Macro {
	return rt.dispatch(rt.home(pkg), name, space)
}

func (rt *Runtime) dispatch(home *namespace, name, space string) *Macro {
	if order, ok := rt.searchOrders[space]; ok {
		for _, each := range order {
			if m := each.forms[name]; m != nil {
				return m
			}
		}
		return nil
	}
	// With no packages to try in turn, each prefix is looked up as a bare name.
	var best *Macro
	for _, each := range [...]*namespace{home, rt.root, rt.builtin} {
		if m := each.forms[name]; m != nil && (best == nil || m.rank < best.rank) {
			best = m
		}
	}
	return best
}

// indexSearchOrders settles the packages that dispatch tries for each namespace.
func (rt *Runtime) indexSearchOrders(configured map[string][]string) {
	rt.searchOrders = map[string][]*namespace{BuiltinPackage: {rt.root, rt.builtin}}
	for name, home := range rt.packages {
		rt.searchOrders[name] = []*namespace{rt.root, home}
	}
	for space, names := range configured {
		if len(names) == 0 {
			continue
		}
		rt.searchOrders[space] = nil
		for _, name := range names {
			if home := rt.namespace(name); home != nil {
				rt.searchOrders[space] = append(rt.searchOrders[space], home)
			}
		}
	}
}

func (rt *Runtime) dispatchError(name, space string) error {
	order, ordered := rt.searchOrders[space]
	if !ordered {
		order = []*namespace{rt.root, rt.builtin}
	}
	var tried, known []string
	for _, home := range slices.Compact(slices.Clone(order)) {
		known = slices.AppendSeq(known, maps.Keys(home.forms))
		for _, prefix := range rt.prefixes {
			tried = append(tried, home.name+"."+prefix+"__"+name)
		}
	}
	return mistake("dispatch found no macro named '%s'; it searched for %s", name, strings.Join(tried, ", ")).
		WithHint("define default__%s, or pass the name of the package that does as macro_namespace", name).Suggest(name, known)
}

// shadow returns the project's macro that takes the place of a built-in one, or nil.
func (rt *Runtime) shadow(home *namespace, name string) *Macro {
	m := rt.find(home, name)
	if m != nil && m.IsBuiltin() && (m.Dispatches || rt.builtin.forms[name] != nil) {
		m = rt.dispatch(home, name, BuiltinPackage)
	}
	if m == nil || m.IsBuiltin() {
		return nil
	}
	return m
}

// Materialization returns the macro that builds nodes of a materialization.
func (rt *Runtime) Materialization(name string) (*Macro, error) {
	var ours, installed *Macro
	rank := map[*Macro]int{}
	builtin := false
	for i, prefix := range slices.Backward(rt.prefixes) {
		full := "materialization_" + name + "_" + prefix
		if m := rt.builtin.macros[full]; m != nil {
			ours, builtin, rank[m] = m, true, 3*i+2
		}
		if m := rt.findInstalled(full); m != nil {
			installed, rank[m] = m, 3*i+1
		}
		if m := rt.root.macros[full]; m != nil {
			ours, rank[m] = m, 3*i
		}
	}
	switch {
	case ours == nil && installed == nil:
		return nil, mistake("no materialization '%s' was found for the %s adapter", name, rt.Description.GetType()).Suggest(name, rt.materializationNames())
	case installed == nil || ours != nil && rank[ours] < rank[installed]:
		return ours, nil
	case !builtin:
		return installed, nil
	case rt.Projects.Flags.RequireExplicitPackageOverridesForBuiltinMaterializations:
		return ours, nil
	}
	return installed, rt.Log.Warn(events.Event{
		Kind: events.Kind{Name: "PackageMaterializationOverrideDeprecation", Code: "D016"},
		Message: "The installed package '" + installed.Package + "' overrides the built-in materialization '" + name +
			"'. That is deprecated: define the materialization in the root project, and call the package's from it.",
		Data: events.Data{"package_name": installed.Package, "materialization_name": name},
	})
}

func (rt *Runtime) materializationNames() []string {
	names := []string{"ephemeral"}
	for _, m := range rt.all {
		if rest, ok := strings.CutPrefix(m.Name, "materialization_"); ok {
			names = append(names, rest[:max(strings.LastIndexByte(rest, '_'), 0)])
		}
	}
	return names
}
