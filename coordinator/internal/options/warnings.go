package options

import (
	"maps"
	"slices"
	"strings"

	"tenon/coordinator/internal/events"
)

// enginePrefix starts the variables that dbt keeps for its own options.
const enginePrefix = "DBT_ENGINE_"

// Warnings lists the line's deprecated spellings, and what in it has no effect.
func (l *Line) Warnings(env map[string]string) []events.Event {
	var warnings []events.Event
	warn := func(name, code, message string, data events.Data) {
		warnings = append(warnings, events.Event{Kind: events.Kind{Name: name, Code: code}, Message: message, Data: data})
	}
	if l.usedModels {
		warn("ModelParamUsageDeprecation", "D032", "--models, --model and -m are old spellings of --select", nil)
	}
	for _, option := range l.options() {
		if option.oldEnv != "" && env[option.oldEnv] != "" {
			name := enginePrefix + strings.ToUpper(option.Name)
			warn("EnvironmentVariableRenamed", "D009", option.oldEnv+" is an old spelling of "+name, events.Data{"old_name": option.oldEnv, "new_name": name})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if strings.HasPrefix(name, enginePrefix) && !slices.Contains(engineVariables(), name) {
			unknown := usage("the variable %s names no option, and its prefix is reserved for them", name).Suggest(name, engineVariables())
			warn("EnvironmentVariableNamespaceDeprecation", "D036", unknown.Error(), events.Data{"env_var": name, "reserved_prefix": enginePrefix})
		}
	}
	choices, _ := l.Mapping("warn_error_options") // Flags reports a value that is no mapping
	var renamed []string
	for _, spellings := range [][2]string{{"include", "error"}, {"exclude", "warn"}} {
		if choices.Has(spellings[0]) {
			renamed = append(renamed, spellings[0]+" is an old spelling of "+spellings[1])
		}
	}
	if len(renamed) > 0 {
		warn("WEOIncludeExcludeDeprecation", "D031", "in warn_error_options, "+strings.Join(renamed, ", and "),
			events.Data{"found_include": choices.Has("include"), "found_exclude": choices.Has("exclude")})
	}
	if l.Command.Which == "freshness" && l.IsSet("output") {
		warn("CustomOutputPathInSourceFreshnessDeprecation", "D029", "--output is deprecated for `source freshness`; --target-path moves sources.json",
			events.Data{"path": l.Text("output")})
	}
	if l.IsSet("selector") && len(l.List("select"))+len(l.List("exclude")) > 0 {
		warn("SelectExcludeIgnoredWithSelectorWarning", "Z064", "--select and --exclude have no effect beside --selector", nil)
	}
	return warnings
}

func engineVariables() []string {
	names := []string{enginePrefix + "PACKAGE_HUB_URL", enginePrefix + "INVOCATION_ENV"}
	for _, command := range commands {
		for _, option := range slices.Concat(command.options, global) {
			if option.env {
				names = append(names, enginePrefix+strings.ToUpper(option.Name))
			}
		}
	}
	return names
}
