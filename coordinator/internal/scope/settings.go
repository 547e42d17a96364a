package scope

import (
	"maps"
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
)

// makeArgs builds `invocation_args_dict`.
func (rt *Runtime) makeArgs() *py.Dict {
	inv := rt.Invocation
	args := py.NewDict(len(inv.Flags.All))
	for _, name := range slices.Sorted(maps.Keys(inv.Flags.All)) {
		if value := py.From(inv.Flags.All[name]); value != nil && (value != false || !omittedWhenOff(name)) {
			args.Set(name, value)
		}
	}
	args.Set("which", inv.Command)
	args.Set("vars", rt.Projects.CLIVars.Copy())
	args.Set("invocation_command", strings.Join(append([]string{"dbt"}, inv.Args...), " "))
	// Packages store these in the warehouse.
	return rt.scrubbed(args).(*py.Dict)
}

func omittedWhenOff(flag string) bool {
	switch flag {
	case "debug", "full_refresh", "fail_fast", "warn_error", "single_threaded", "log_cache_events", "store_failures", "use_experimental_parser":
		return true
	}
	return false
}

func (rt *Runtime) scrubbed(value py.Value) py.Value {
	switch value := value.(type) {
	case string:
		return rt.Log.Secrets.Scrub(value)
	case *py.Dict:
		clean := py.NewDict(value.Len())
		for key, item := range value.All() {
			clean.Set(key, rt.scrubbed(item))
		}
		return clean
	}
	return value
}

// makeMetadataEnvs builds `dbt_metadata_envs`.
func (rt *Runtime) makeMetadataEnvs() *py.Dict {
	envs := py.NewDict(0)
	for _, name := range slices.Sorted(maps.Keys(rt.Invocation.Env)) {
		if short, ok := strings.CutPrefix(name, "DBT_ENV_CUSTOM_ENV_"); ok {
			envs.Set(short, rt.Invocation.Env[name])
		}
	}
	return envs
}

// makeConfig builds a stand-in for the parts of dbt's RuntimeConfig that packages
// read, through `adapter.config` and `builtins.ref.config`.
func (rt *Runtime) makeConfig() py.Value {
	set := rt.Projects
	dependencies := py.NewDict(len(set.Packages) + 1)
	for _, each := range set.All() {
		dependencies.Set(each.Name, &object{typeName: "Project", attrs: py.DictOf(
			"project_name", each.Name, "version", each.Version, "project_root", each.Dir)})
	}
	vars := set.Root.Vars.Copy()
	flags := set.Flags.Values.Copy()
	return &object{typeName: "RuntimeConfig", attrs: py.DictOf(
		"project_name", set.Root.Name, "version", set.Root.Version, "project_root", set.Root.Dir,
		"target_path", set.Root.TargetPath, "packages_install_path", set.Root.PackagesPath,
		"profile_name", rt.targetValue.Value("profile_name"), "target_name", rt.targetValue.Value("target_name"),
		"threads", rt.targetValue.Value("threads"), "credentials", rt.targetValue,
		"quoting", rt.Relations.Quoting.Dict(), "flags", flags, "args", rt.argsValue(), "cli_vars", set.CLIVars.Copy(),
		"vars", &object{typeName: "VarProvider", attrs: py.DictOf("vars", vars), dict: vars.Copy},
		"dependencies", dependencies,
	)}
}

// behaviorValue is `adapter.behavior`, whose attributes are the project's behaviour flags.
type behaviorValue struct{ runtime *Runtime }

func (behaviorValue) TypeName() string { return "Behavior" }

func (v behaviorValue) Attr(name string) (py.Value, bool) {
	flags := &v.runtime.Projects.Flags
	if value, written := flags.Values.Get(name); written {
		return behaviorFlag(py.Truth(value)), true
	}
	return behaviorFlag(flags.Behaviours()[name]), true
}

type behaviorFlag bool

func (behaviorFlag) TypeName() string { return "BehaviorFlag" }

func (f behaviorFlag) Truth() bool { return bool(f) }

func (f behaviorFlag) Repr() string { return py.Repr(bool(f)) }

func (f behaviorFlag) Attr(name string) (py.Value, bool) {
	return bool(f), name == "no_warn" || name == "setting"
}
