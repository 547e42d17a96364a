package parse

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/scope"
)

// loadMacros gives the runtime the projects' macros, and the manifest all macros.
func (l *loader) loadMacros(files []*project.File) {
	files = slices.DeleteFunc(slices.Clone(files), func(file *project.File) bool {
		return file.Role != project.RoleMacro && file.Role != project.RoleGenericTest
	})
	found := make([][]*scope.Macro, len(files))
	l.each(len(files), func(i int) { found[i] = l.readMacros(files[i]) })
	l.report(l.runtime.AddMacros(slices.Concat(found...)))

	macros := l.runtime.Macros()
	l.each(len(macros), func(i int) { macros[i].DependsOn = l.macrosCalledBy(macros[i]) })
	for _, macro := range macros {
		l.manifest.Macros[macro.UniqueID] = macro.Macro
	}
}

func (l *loader) readMacros(file *project.File) []*scope.Macro {
	tags := []string{"macro", "materialization", "test", "data_test"}
	if file.Role == project.RoleGenericTest {
		tags = tags[2:]
	}
	var macros []*scope.Macro
	for _, block := range l.blocksOf(file, tags...) {
		template := block.Macro()
		signature, err := template.Signature()
		if err != nil {
			l.report(diag.At(diag.Compilation, block.Pos, err))
			l.loseBlocks(block.Source)
			continue
		}
		entry := &manifest.Macro{
			UniqueID: "macro." + file.Project.Name + "." + signature.Name, Name: signature.Name, Package: file.Project.Name,
			Path: file.Path, OriginalFilePath: file.Path, SQL: block.Source, Pos: block.Pos, SupportedLanguages: signature.Languages,
		}
		if block.Pos.Line == 1 && block.Pos.Column == 1 {
			// A block that opens with {%- takes the space before it, but dbt has stripped the file.
			entry.SQL = strings.TrimLeftFunc(entry.SQL, py.IsSpace)
		}
		if l.flags.ValidateMacroArgs && file.Role == project.RoleMacro {
			for _, name := range signature.Params {
				entry.Arguments = append(entry.Arguments, manifest.MacroArgument{Name: name})
			}
		}
		macros = append(macros, scope.NewMacro(entry, template))
	}
	return macros
}

// findMacro is how dbt finds a macro for depends_on: in one package, and else in any.
func (l *loader) findMacro(pkg, name string) *scope.Macro {
	if macro := l.runtime.FindIn(pkg, name); macro != nil {
		return macro
	}
	return l.runtime.FindAnywhere(name)
}

// overridesAny reports whether a project or package has its own form of one of some built-in macros.
func (l *loader) overridesAny(names ...string) bool {
	isOwn := func(macro *scope.Macro) bool { return macro != nil && !macro.IsBuiltin() }
	return slices.ContainsFunc(names, func(name string) bool {
		return isOwn(l.runtime.FindAnywhere(name)) || isOwn(l.runtime.Dispatch(l.projects.Root.Name, name, scope.BuiltinPackage))
	})
}

// macrosCalledBy reads from a macro's text which others it calls, or hands to another to call.
func (l *loader) macrosCalledBy(macro *scope.Macro) []string {
	var ids []string
	add := func(called *scope.Macro) {
		if called != nil {
			ids = addNew(ids, called.UniqueID)
		}
	}
	for _, name := range macro.Calls {
		add(l.findMacro(macro.Package, name))
	}
	if macro.Dispatches {
		add(l.runtime.Dispatch(macro.Package, macro.Name, scope.BuiltinPackage))
	}
	if macro.Template == nil {
		return ids
	}
	template, err := macro.Template.Template()
	if err != nil {
		l.report(err)
		return nil
	}
	for _, call := range template.Calls() {
		switch {
		case call.Receiver == "adapter" && call.Name == "dispatch":
			name, space := dispatchArguments(call)
			if name != macro.Name {
				add(l.findMacro(macro.Package, name))
			}
			add(l.runtime.Dispatch(macro.Package, name, space))
		case call.Receiver == "adapter" || call.Name == "":
		case call.Receiver != "":
			add(l.findMacro(call.Receiver, call.Name))
		case call.Name != macro.Name && !l.isContextFunction(call.Name):
			add(l.findMacro(macro.Package, call.Name))
		}
		if !macro.IsBuiltin() {
			for _, argument := range call.Args {
				add(l.passedMacro(macro, argument))
			}
			for _, keyword := range call.Keywords {
				add(l.passedMacro(macro, keyword.Value))
			}
		}
	}
	return ids
}

func (l *loader) isContextFunction(name string) bool {
	_, global := l.projects.Globals.Lookup(name)
	return global || name == "ref" || name == "source" || name == "config" || name == "var"
}

// dispatchArguments returns those arguments of adapter.dispatch that are written as text.
func dispatchArguments(call jinja.Call) (name, space string) {
	literal := func(position int, keyword string) string {
		for _, given := range call.Keywords {
			if given.Name == keyword {
				value, _ := given.Value.Literal()
				text, _ := value.(string)
				return text
			}
		}
		if position >= len(call.Args) {
			return ""
		}
		value, _ := call.Args[position].Literal()
		text, _ := value.(string)
		return text
	}
	return literal(0, "macro_name"), literal(1, "macro_namespace")
}

// passedMacro returns the project's macro that an argument names, or nil.
func (l *loader) passedMacro(caller *scope.Macro, argument jinja.Expr) *scope.Macro {
	if _, isCall := argument.Call(); isCall {
		return nil
	}
	written := argument.String()
	passed := l.runtime.Find(caller.Package, written)
	if pkg, name, dotted := strings.Cut(written, "."); dotted {
		passed = l.runtime.FindIn(pkg, name)
	}
	if passed == nil || passed.IsBuiltin() || passed == caller {
		return nil
	}
	// A parameter or a variable of the same name hides the macro.
	signature, _ := caller.Template.Signature()
	if slices.Contains(signature.Params, written) || strings.Contains(caller.SQL, "set "+written) || strings.Contains(caller.SQL, written+" in ") {
		return nil
	}
	return passed
}
