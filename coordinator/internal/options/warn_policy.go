package options

import (
	_ "embed"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/py"
)

// eventNames lists every event that dbt defines, since a project may name one that tenon never emits.
//
//go:embed event_names.txt
var eventNames string

// WarnPolicy returns what --warn-error and its kin ask for.
func (l *Line) WarnPolicy() (events.WarnPolicy, error) {
	policy := events.WarnPolicy{EveryDeprecation: l.Bool("show_all_deprecations")}
	choices, err := l.Mapping("warn_error_options")
	if err != nil {
		return policy, err
	}
	lists := map[string]*[]string{
		"error": &policy.Error, "include": &policy.Error, "warn": &policy.Warn, "exclude": &policy.Warn, "silence": &policy.Silence,
	}
	var misspelt diag.Collector
	for key, value := range choices.All() {
		names, ok := py.AsStrings(value)
		if name, single := value.(string); single {
			names, ok = []string{name}, true
		}
		switch {
		case lists[key] == nil:
			return policy, usage("warn_error_options has no key %q: it takes error, warn and silence", key).Suggest(key, []string{"error", "warn", "silence"})
		case !ok && value != nil:
			return policy, usage("%s in warn_error_options takes a list of event names", key)
		case *lists[key] != nil:
			return policy, usage("warn_error_options names one list twice: include is the old name of error, and exclude of warn")
		}
		*lists[key] = append([]string{}, names...)
		misspelt.Add(checkEventNames(key, names))
	}
	if err := misspelt.Err(); err != nil {
		return policy, err
	}
	if len(policy.Warn) > 0 && !slices.ContainsFunc(policy.Error, isGroupOfWarnings) && !slices.Contains(policy.Silence, "Deprecations") {
		return policy, usage("warn in warn_error_options makes exceptions, so error must be all, or error or silence must hold Deprecations")
	}
	if l.Bool("warn_error") {
		policy.Error = []string{"all"}
	}
	return policy, nil
}

func isGroupOfWarnings(name string) bool {
	return name == "all" || name == "*" || name == "Deprecations"
}

// checkEventNames refuses names that would match no warning, and so leave a check off unnoticed.
func checkEventNames(key string, names []string) error {
	known := append(strings.Fields(eventNames), "Deprecations")
	if key == "error" || key == "include" {
		known = append(known, "all", "*")
	}
	var problems diag.Collector
	for _, name := range names {
		if !slices.Contains(known, name) {
			problems.Add(usage("%s in warn_error_options lists %q, which is not the name of an event", key, name).Suggest(name, known))
		}
	}
	return problems.Err()
}
