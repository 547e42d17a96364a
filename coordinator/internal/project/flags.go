package project

import (
	"fmt"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// Flags is the project's `flags:`, or the `config:` of profiles.yml where that
// older place is used. Each bool is dbt's behaviour flag of the same name.
type Flags struct {
	// Values holds every flag that is written, the command line's options among them.
	Values *py.Dict
	// Node is Values with positions, or nil.
	Node *yaml.Node

	AllowJinjaFileExtensions                                  bool
	BuiltinMacrosPreferOverrides                              bool
	EnableGroupedWarnErrorParserLogs                          bool
	LatestVersionPointerEnabledByDefault                      bool
	RequireAllWarningsHandledByWarnError                      bool
	RequireBatchedExecutionForCustomMicrobatchStrategy        bool
	RequireCorrectedAnalysisFQNs                              bool
	RequireExplicitPackageOverridesForBuiltinMaterializations bool
	RequireGenericTestArgumentsProperty                       bool
	RequireNestedCumulativeTypeParams                         bool
	RequireRefSearchesNodePackageBeforeRoot                   bool
	RequireResourceNamesWithoutSpaces                         bool
	RequireSourceAndSemanticModelNamesWithoutSpaces           bool
	RequireSQLHeaderInTestConfigs                             bool
	RequireUniqueProjectResourceNames                         bool
	RequireValidSchemaFromGenerateSchemaName                  bool
	RequireYAMLConfigurationForMFTimeSpines                   bool
	SkipNodesIfOnRunStartFails                                bool
	SourceFreshnessRunProjectHooks                            bool
	StateModifiedCompareMoreUnrenderedValues                  bool
	StateModifiedCompareVars                                  bool
	SupportCustomRefKwargs                                    bool
	UseCatalogsV2                                             bool
	ValidateMacroArgs                                         bool
}

type behaviour struct {
	name     string
	field    *bool
	fallback bool
}

func (f *Flags) behaviours() []behaviour {
	return []behaviour{
		{"allow_jinja_file_extensions", &f.AllowJinjaFileExtensions, false},
		{"builtin_macros_prefer_overrides", &f.BuiltinMacrosPreferOverrides, false},
		{"enable_grouped_warn_error_parser_logs", &f.EnableGroupedWarnErrorParserLogs, false},
		{"latest_version_pointer_enabled_by_default", &f.LatestVersionPointerEnabledByDefault, false},
		{"require_all_warnings_handled_by_warn_error", &f.RequireAllWarningsHandledByWarnError, true},
		{"require_batched_execution_for_custom_microbatch_strategy", &f.RequireBatchedExecutionForCustomMicrobatchStrategy, true},
		{"require_corrected_analysis_fqns", &f.RequireCorrectedAnalysisFQNs, false},
		{"require_explicit_package_overrides_for_builtin_materializations", &f.RequireExplicitPackageOverridesForBuiltinMaterializations, true},
		{"require_generic_test_arguments_property", &f.RequireGenericTestArgumentsProperty, true},
		{"require_nested_cumulative_type_params", &f.RequireNestedCumulativeTypeParams, true},
		{"require_ref_searches_node_package_before_root", &f.RequireRefSearchesNodePackageBeforeRoot, false},
		{"require_resource_names_without_spaces", &f.RequireResourceNamesWithoutSpaces, true},
		{"require_source_and_semantic_model_names_without_spaces", &f.RequireSourceAndSemanticModelNamesWithoutSpaces, false},
		{"require_sql_header_in_test_configs", &f.RequireSQLHeaderInTestConfigs, false},
		{"require_unique_project_resource_names", &f.RequireUniqueProjectResourceNames, false},
		{"require_valid_schema_from_generate_schema_name", &f.RequireValidSchemaFromGenerateSchemaName, false},
		{"require_yaml_configuration_for_mf_time_spines", &f.RequireYAMLConfigurationForMFTimeSpines, true},
		{"skip_nodes_if_on_run_start_fails", &f.SkipNodesIfOnRunStartFails, true},
		{"source_freshness_run_project_hooks", &f.SourceFreshnessRunProjectHooks, true},
		{"state_modified_compare_more_unrendered_values", &f.StateModifiedCompareMoreUnrenderedValues, true},
		{"state_modified_compare_vars", &f.StateModifiedCompareVars, false},
		{"support_custom_ref_kwargs", &f.SupportCustomRefKwargs, false},
		{"use_catalogs_v2", &f.UseCatalogsV2, false},
		{"validate_macro_args", &f.ValidateMacroArgs, true},
	}
}

// DefaultFlags returns the flags of a project that sets none.
func DefaultFlags() Flags {
	var flags Flags
	for _, flag := range flags.behaviours() {
		*flag.field = flag.fallback
	}
	return flags
}

// Behaviours returns the value of each behaviour flag, by dbt's name.
func (f *Flags) Behaviours() map[string]bool {
	values := map[string]bool{}
	for _, flag := range f.behaviours() {
		values[flag.name] = *flag.field
	}
	return values
}

// readFlags fills r.Flags. Its warnings wait, because these flags decide what becomes of warnings.
func (r *Root) readFlags() error {
	node := r.file.node.Get("flags")
	// A broken profiles.yml is reported when a profile is wanted, which is not for every command.
	if old := r.profiles.node.Get("config"); old.IsMapping() && len(old.Entries) > 0 && old.Get("outputs") == nil {
		if py.Truth(node.Value()) {
			return diag.New(diag.Runtime, old.Pos, "flags are set both here, under `config`, and under `flags` in %s", ProjectFile).
				WithHint("move these into `flags`; `config` in %s is deprecated", ProfilesFile)
		}
		node = old
		r.pending = append(r.pending, events.Event{
			Kind:    events.Kind{Name: "ProjectFlagsMovedDeprecation", Code: "D013"},
			Message: fmt.Sprintf("%s: `config` is deprecated here. Move its keys under `flags` in %s.", old.Pos, ProjectFile),
		})
	}
	if !node.IsMapping() {
		return nil
	}
	r.Flags.Node, r.Flags.Values = node, node.Value().(*py.Dict)
	for _, flag := range r.Flags.behaviours() {
		value := node.Get(flag.name)
		if value.IsNull() {
			continue
		}
		if on, ok := value.Scalar.(bool); ok {
			*flag.field = on
		} else {
			r.log.Notef(events.Warn, "%s: the flag %s is ignored, since it is %s and not true or false. Jinja is not rendered in flags.",
				value.Pos, flag.name, value.Describe())
		}
	}
	return nil
}
