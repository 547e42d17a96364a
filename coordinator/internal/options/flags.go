package options

import (
	"strings"
	"time"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// Flags checks the options against each other and returns them for the engine.
// A relative --sample ends at now.
func (l *Line) Flags(now time.Time) (invocation.Flags, error) {
	flags := invocation.Flags{
		ProjectDir: l.Text("project_dir"), ProfilesDir: l.Text("profiles_dir"),
		Profile: l.Text("profile"), Target: l.Text("target"), TargetPath: l.Text("target_path"),
		Vars: l.Text("vars"), Threads: l.Int("threads"),

		Select: l.List("select"), Exclude: l.List("exclude"), Selector: l.Text("selector"),
		ResourceTypes: l.List("resource_types"), ExcludeResourceTypes: l.List("exclude_resource_types"),
		IndirectSelection: l.Text("indirect_selection"),

		State: l.Text("state"), DeferState: l.Text("defer_state"), Defer: l.Bool("defer"), FavorState: l.Bool("favor_state"),

		FullRefresh: l.Bool("full_refresh"), FailFast: l.Bool("fail_fast"), Empty: l.Bool("empty"),
		StoreFailures: l.Bool("store_failures"), Introspect: l.Value("introspect") != false,

		VersionCheck: l.Bool("version_check"), WriteJSON: l.Bool("write_json"), Print: l.Bool("print"),
	}
	if l.Bool("single_threaded") {
		flags.Threads = 1
	}
	if l.IsSet("models") {
		flags.Select, flags.ResourceTypes = l.List("models"), []string{"model"}
	}
	var problems diag.Collector
	var err error
	problems.Add(l.checkTogether())
	flags.Sample, err = l.sample(now)
	problems.Add(err)
	flags.EventTime, err = l.eventTime()
	problems.Add(err)
	flags.All, err = l.all(&flags)
	problems.Add(err)
	return flags, problems.Err()
}

func dashed(name string) string { return "--" + strings.ReplaceAll(name, "_", "-") }

func (l *Line) checkTogether() error {
	for _, pair := range [][2]string{
		{"select", "inline"}, {"selector", "inline"}, {"inline", "inline_direct"},
		{"models", "select"}, {"models", "resource_types"}, {"sql", "args"}, {"warn_error", "warn_error_options"},
	} {
		if l.isChosen(pair[0]) && l.isChosen(pair[1]) {
			return usage("%s and %s cannot be used together", dashed(pair[0]), dashed(pair[1]))
		}
	}
	if l.IsSet("threads") && l.Int("threads") < 1 {
		return usage("--threads must be at least 1, not %d", l.Int("threads"))
	}
	return nil
}

// isChosen is IsSet for what the user asked for this time: `retry` inherits every option, defaults too.
func (l *Line) isChosen(name string) bool {
	return l.IsSet(name) && l.settings[name].origin != fromPreviousRun && l.Value(name) != false
}

// all lists the options as dbt shows them to Jinja and in run_results.json.
func (l *Line) all(flags *invocation.Flags) (map[string]any, error) {
	all := map[string]any{
		"which": l.Command.Which, "introspect": flags.Introspect,
		"full_refresh": flags.FullRefresh, "store_failures": flags.StoreFailures,
	}
	for _, option := range l.options() {
		value, set := l.settings[option.Name]
		switch {
		case set:
			all[option.Name] = value.value
		case option.kind == list:
			all[option.Name] = []string{}
		default:
			all[option.Name] = option.fallback
		}
	}
	if l.Command.argument != "" {
		all[l.Command.argument] = l.Value(l.Command.argument)
	}
	for _, name := range []string{"vars", "args", "warn_error_options"} {
		if l.Value(name) == nil {
			continue
		}
		dict, err := l.Mapping(name)
		if err != nil {
			return nil, err
		}
		all[name] = dict
	}
	if flags.Sample != nil {
		// The window itself, so that `retry` reads the same rows.
		all["sample"] = py.DictOf("start", flags.Sample.Start.Format(time.RFC3339Nano), "end", flags.Sample.End.Format(time.RFC3339Nano))
	}
	return all, nil
}

// Mapping returns an option that takes a YAML mapping.
func (l *Line) Mapping(name string) (*py.Dict, error) {
	node, err := l.yamlMapping(name)
	if err != nil || node.IsNull() {
		return py.NewDict(0), err
	}
	return node.Value().(*py.Dict), nil
}

func (l *Line) yamlMapping(name string) (*yaml.Node, error) {
	node, err := yaml.Parse(dashed(name), l.Text(name))
	if err == nil && !node.IsNull() && !node.IsMapping() {
		err = usage("%s takes a YAML mapping, not %s", dashed(name), node.Describe()).
			WithHint("write it as '{key: value}', with a space after each colon")
	}
	return node, err
}
