package options

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
)

// Value returns an option's value: nil, a bool, an int64, a string or a []string.
// An option that the command lacks is nil.
func (l *Line) Value(name string) any {
	if set, ok := l.settings[name]; ok {
		return set.value
	}
	for _, option := range l.options() {
		if option.Name == name {
			return option.fallback
		}
	}
	return nil
}

// IsSet reports whether anything but the default gave the option its value.
func (l *Line) IsSet(name string) bool { return l.settings[name].origin != fromDefault }

// Bool returns a switch.
func (l *Line) Bool(name string) bool { return valueAs[bool](l, name) }

// Text returns an option that takes one word.
func (l *Line) Text(name string) string { return valueAs[string](l, name) }

// Int returns an option that takes a number.
func (l *Line) Int(name string) int { return int(valueAs[int64](l, name)) }

// List returns an option that takes several words.
func (l *Line) List(name string) []string { return valueAs[[]string](l, name) }

func valueAs[T any](l *Line, name string) T {
	value, _ := l.Value(name).(T)
	return value
}

// ApplyProject fills in unset options from `flags:` in dbt_project.yml.
func (l *Line) ApplyProject(flags *py.Dict) error {
	for _, option := range l.options() {
		if value := flags.Value(option.Name); option.project && value != nil {
			if err := l.setValue(option, "the project's flag "+option.Name, value, fromProject); err != nil {
				return err
			}
		}
	}
	return nil
}

// setValue converts a value that arrived as YAML or JSON.
func (l *Line) setValue(option *Option, label string, value py.Value, from origin) error {
	if option.kind == list {
		if words, ok := py.AsStrings(value); ok {
			return l.set(option, label, words, from)
		}
	}
	if dict, ok := value.(*py.Dict); ok {
		// JSON is YAML, which is what options that take a mapping read.
		text, err := py.AppendJSON(nil, dict, py.JSONOptions{Unicode: true})
		if err != nil {
			return usage("%s: %w", label, err)
		}
		value = string(text)
	}
	return l.setText(option, label, py.Str(value), from)
}

// ownOnRetry reports whether an option describes where and how `retry` itself
// runs, and so is never taken from the run before.
func ownOnRetry(name string) bool {
	own := []string{
		"project_dir", "profiles_dir", "target_path", "defer_state", "warn_error", "show",
		"debug", "quiet", "use_colors", "use_colors_file", "record_timing_info",
	}
	return strings.HasPrefix(name, "log_") || slices.Contains(own, name)
}

// Resume returns the line that `retry` stands for: the command and options in
// the `args` of run_results.json, except where this line has its own.
func (l *Line) Resume(args *py.Dict) (*Line, error) {
	which, _ := args.Value("which").(string)
	retriable := []string{"build", "run", "test", "seed", "snapshot", "clone", "compile", "generate", "run-operation"}
	if !slices.Contains(retriable, which) {
		return nil, usage("the last command was %q, which cannot be retried", which)
	}
	resumed := &Line{settings: map[string]setting{}}
	resumed.Command = commands[slices.IndexFunc(commands, func(c *Command) bool { return c.Which == which })]
	for name, set := range l.settings {
		// Here --state says where the results are; the earlier run had its own.
		if name != "state" {
			resumed.settings[name] = set
		}
	}
	if name := resumed.Command.argument; args.Value(name) != nil {
		resumed.settings[name] = setting{py.Str(args.Value(name)), fromPreviousRun}
	}
	for _, option := range resumed.options() {
		value := args.Value(option.Name)
		if value == nil || ownOnRetry(option.Name) || option.refusal != "" {
			continue
		}
		if err := resumed.setValue(option, "the last run's "+option.Name, value, fromPreviousRun); err != nil {
			return nil, err
		}
	}
	return resumed, nil
}
