package parse

import (
	"fmt"
	"strings"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/yaml"
)

func (l *loader) patchMacro(e *entry) {
	pkg := e.file.Project.Name
	macro := l.manifest.Macros["macro."+pkg+"."+e.name]
	if macro == nil {
		l.warn(e.Pos, macroNotFoundForPatch, events.Data{"patch_name": e.name}, "package '%s' has no macro named '%s', so its entry is left out", pkg, e.name)
		return
	}
	if macro.PatchPath != "" {
		l.report(compileError(e.Pos, "%s is described twice: here and in %s", macro.UniqueID, macro.PatchPath).WithHint("join the two entries, or remove one"))
		return
	}
	config := e.Get("config")
	macro.PatchPath = pkg + "://" + e.file.Path
	macro.Meta = dict(overlay(e.Get("meta"), config.Get("meta")))
	macro.Docs = manifest.DocsOf(dict(firstSet(config.Get("docs"), e.Get("docs"))))

	// The macro is no node, so a bare draft gathers its descriptions.
	d := &draft{project: e.file.Project}
	d.describe(e.Get("description"), &macro.Description, nil)
	if arguments := items(e.Get("arguments")); len(arguments) > 0 {
		if l.flags.ValidateMacroArgs {
			l.checkMacroArguments(macro, e.Get("arguments"))
		}
		macro.Arguments = make([]manifest.MacroArgument, len(arguments))
		for i, argument := range arguments {
			macro.Arguments[i] = manifest.MacroArgument{Name: text(argument.Get("name")), Type: text(argument.Get("type"))}
			d.describe(argument.Get("description"), &macro.Arguments[i].Description, nil)
		}
	}
	l.renderDescriptions(pkg, d.descriptions)
}

func (l *loader) checkMacroArguments(macro *manifest.Macro, documented *yaml.Node) {
	warn := func(at *yaml.Node, format string, args ...any) {
		message := fmt.Sprintf(format, args...)
		l.warn(at.Pos, invalidMacroAnnotation, events.Data{"msg": message, "macro_unique_id": macro.UniqueID, "macro_file_path": macro.OriginalFilePath}, "%s", message)
	}
	// The parameters of a test under tests/generic are not recorded, so there is nothing to compare.
	recorded := len(macro.Arguments) > 0 || !strings.HasPrefix(macro.Name, "test_")
	if recorded && len(documented.Items) != len(macro.Arguments) {
		warn(documented, "macro '%s' has %d parameters, but its entry lists %d", macro.Name, len(macro.Arguments), len(documented.Items))
	}
	for i, argument := range documented.Items {
		name := text(argument.Get("name"))
		if i < len(macro.Arguments) && name != macro.Arguments[i].Name {
			warn(argument, "parameter %d of macro '%s' is named '%s', not '%s'", i+1, macro.Name, macro.Arguments[i].Name, name)
		}
		written := strings.Join(strings.Fields(text(argument.Get("type"))), "")
		if rest, ok := cutMacroType(written, 0); written != "" && (!ok || rest != "") {
			warn(argument.Get("type"), "the type of argument '%s' of macro '%s' is not one such as string, bool, int, relation, list[string] or dict[str, any]", name, macro.Name)
		}
	}
}

// cutMacroType removes one type, such as list[string], from the start of written.
func cutMacroType(written string, depth int) (rest string, ok bool) {
	name := leadingName(written)
	rest = written[len(name):]
	var separators string
	switch name {
	case "str", "string", "bool", "int", "integer", "float", "any", "relation", "column":
		return rest, true
	case "list", "optional":
		separators = "["
	case "dict":
		separators = "[,"
	default:
		return rest, false
	}
	for _, separator := range separators {
		if rest, ok = strings.CutPrefix(rest, string(separator)); !ok || depth > maxBrackets {
			return rest, false
		}
		if rest, ok = cutMacroType(rest, depth+1); !ok {
			return rest, false
		}
	}
	return strings.CutPrefix(rest, "]")
}
