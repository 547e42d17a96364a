package selection

import (
	"bytes"
	"maps"
	"slices"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// sameContents compares what dbt holds to matter in each type of resource.
func (c *changes) sameContents(old, node *manifest.Node) bool {
	sameFQN := slices.Equal(old.FQN, node.FQN)
	switch node.Type {
	case manifest.TypeSource:
		return sameFQN && sameConfig(old, node) && c.sameRelation(old, node) &&
			sameFields(old, node, "quoting", "freshness", "loaded_at_field", "external")
	case manifest.TypeExposure:
		return sameFQN && sameConfig(old, node) && sameFields(old, node, "type", "owner", "maturity", "url", "description", "label") &&
			slices.Equal(slices.Sorted(slices.Values(old.DependsOn.Nodes)), slices.Sorted(slices.Values(node.DependsOn.Nodes)))
	case manifest.TypeMetric:
		return sameConfig(old, node) && sameFields(old, node, "type", "description", "label")
	case manifest.TypeSemanticModel:
		return sameFields(old, node, "model", "description", "defaults", "entities", "dimensions", "measures", "config", "primary_entity", "group")
	case manifest.TypeSavedQuery:
		return sameFields(old, node, "query_params", "description", "label", "config", "group", "tags") && sameValue(exportsOf(old), exportsOf(node))
	case manifest.TypeUnitTest:
		// Engines take the checksum differently, so a mismatch proves nothing.
		return old.Checksum == node.Checksum && node.Checksum.Value != "" || sameFields(old, node, "model", "versions", "given", "expect", "overrides")
	default:
	}
	if !sameFQN || !sameConfig(old, node) {
		return false
	}
	if node.Test != nil {
		// A generic test's arguments are part of its id.
		return true
	}
	if node.Type == manifest.TypeFunction && !sameSignatures(old, node) {
		return false
	}
	return c.sameBody(old, node) && samePersistedDocs(old, node) && c.sameRelation(old, node) && sameInterface(old.Model, node.Model)
}

// sameInterface compares what decides whether and how others may ref a model.
func sameInterface(old, model *manifest.Model) bool {
	return old == nil || model == nil ||
		old.Access == model.Access && old.DeprecationDate.Equal(model.DeprecationDate) && py.Equal(old.LatestVersion, model.LatestVersion)
}

// sameValue also holds for a value and what it becomes in JSON, such as a date and its text.
func sameValue(a, b py.Value) bool {
	if py.Equal(a, b) {
		return true
	}
	options := py.JSONOptions{SortKeys: true, Default: func(v py.Value) (py.Value, error) { return py.Str(v), nil }}
	first, firstErr := py.AppendJSON(nil, a, options)
	second, secondErr := py.AppendJSON(nil, b, options)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// sameFields compares fields by their names in manifest.json.
func sameFields(old, node *manifest.Node, names ...string) bool {
	before, now := old.Value(), node.Value()
	return !slices.ContainsFunc(names, func(name string) bool { return !sameValue(before.Value(name), now.Value(name)) })
}

func field(value py.Value, path ...string) py.Value {
	for _, name := range path {
		value, _ = py.GetItem(value, name)
	}
	return value
}

// pick returns the given fields of each item of a list.
func pick(list py.Value, paths ...[]string) py.Value {
	items, _ := py.Items(list) // a missing list is an empty one
	picked := py.NewList()
	for _, item := range items {
		for _, path := range paths {
			picked.Append(field(item, path...))
		}
	}
	return picked
}

func exportsOf(node *manifest.Node) py.Value {
	const config = "unrendered_config"
	return pick(field(node.Value(), "exports"), []string{"name"}, []string{config, "export_as"}, []string{config, "schema"}, []string{config, "alias"})
}

func overloadsOf(node *manifest.Node) py.Value {
	return pick(field(node.Value(), "overloads"), []string{"defined_in"}, []string{"arguments"}, []string{"returns"}, []string{"raw_body"})
}

// sameConfig compares configs as they are written, so that a value which merely differs by environment is no change.
func sameConfig(old, node *manifest.Node) bool {
	if node.Type == manifest.TypeSemanticModel || node.Type == manifest.TypeSavedQuery {
		return sameFields(old, node, "config")
	}
	keys := slices.Concat(old.UnrenderedConfig.Names(), node.UnrenderedConfig.Names())
	return !slices.ContainsFunc(keys, func(key string) bool {
		was, had := old.UnrenderedConfig.Get(key)
		is, has := node.UnrenderedConfig.Get(key)
		return configMatters(node.Type, key) && (had != has || !sameValue(was, is))
	})
}

func configMatters(kind manifest.ResourceType, key string) bool {
	switch kind {
	case manifest.TypeTest:
		return slices.Contains([]string{
			"severity", "where", "limit", "fail_calc", "warn_if", "error_if", "store_failures", "store_failures_as", "sql_header",
		}, key)
	case manifest.TypeSource, manifest.TypeExposure:
		return true
	case manifest.TypeMetric:
		return key != "group"
	default:
		// The relation's name is compared apart.
		return key != "database" && key != "schema" && key != "alias" && key != "tags" && key != "group"
	}
}

func (c *changes) sameRelation(old, node *manifest.Node) bool {
	switch {
	case node.Source == nil || old.Source == nil:
		return !slices.ContainsFunc([]string{"database", "schema", "alias"}, func(key string) bool {
			return !sameValue(old.UnrenderedConfig.Value(key), node.UnrenderedConfig.Value(key))
		})
	case old.Alias != node.Alias:
		return false
	case c.Set.Flags.StateModifiedCompareMoreUnrenderedValues:
		return old.Source.UnrenderedDatabase == node.Source.UnrenderedDatabase && old.Source.UnrenderedSchema == node.Source.UnrenderedSchema
	}
	return old.Database == node.Database && old.Schema == node.Schema
}

// samePersistedDocs compares only the descriptions that reach the warehouse.
func samePersistedDocs(old, node *manifest.Node) bool {
	persisted := node.Config.Sub("persist_docs")
	if py.Truth(persisted.Value("relation")) && old.Description != node.Description {
		return false
	}
	descriptions := func(node *manifest.Node) map[string]string {
		byColumn := map[string]string{}
		for _, column := range node.Columns {
			byColumn[column.Name] = column.Description
		}
		return byColumn
	}
	return !py.Truth(persisted.Value("columns")) || maps.Equal(descriptions(old), descriptions(node))
}

func sameSignatures(old, node *manifest.Node) bool {
	return sameFields(old, node, "arguments", "returns") && sameValue(overloadsOf(old), overloadsOf(node))
}
