package engine

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/selection"
)

func (w *workspace) list() error {
	usual := []manifest.ResourceType{
		manifest.TypeModel, manifest.TypeSnapshot, manifest.TypeSeed, manifest.TypeTest, manifest.TypeSource, manifest.TypeExposure,
		manifest.TypeMetric, manifest.TypeSavedQuery, manifest.TypeSemanticModel, manifest.TypeUnitTest, manifest.TypeFunction,
	}
	all := append(slices.Clone(usual), manifest.TypeAnalysis)
	nodes, err := w.selectNodes(selection.Types(w.inv.Flags.ResourceTypes, w.inv.Flags.ExcludeResourceTypes, all, usual), true)
	if err != nil {
		return err
	}
	return w.besideManifest(func() error {
		if len(nodes) == 0 {
			return w.log.Warn(events.Event{Kind: events.Kind{Name: "NoNodesSelected", Code: "Q038"}, Message: "No nodes selected"})
		}
		output, keys := w.Line.Text("output"), strings.Fields(strings.Join(w.Line.List("output_keys"), " "))
		for _, node := range nodes {
			switch output {
			case "name":
				w.print(node.SearchName())
			case "path":
				w.print(node.OriginalFilePath)
			case "json":
				w.print(jsonText(listedFields(node, keys), py.JSONOptions{}))
			default:
				w.print(selectorOf(node))
			}
		}
		return nil
	})
}

// selectorOf returns the text that selects exactly this node.
func selectorOf(node *manifest.Node) string {
	switch node.Type {
	case manifest.TypeSource, manifest.TypeExposure, manifest.TypeMetric, manifest.TypeSavedQuery, manifest.TypeSemanticModel:
		return string(node.Type) + ":" + node.Package + "." + node.SearchName()
	case manifest.TypeUnitTest:
		if version := node.UnitTest.Version; version != nil {
			return "unit_test:" + node.Package + "." + node.Name + "_v" + py.Str(version)
		}
		return "unit_test:" + node.Package + "." + node.Name
	default:
		return strings.Join(node.FQN, ".")
	}
}

var usualKeys = []string{
	"name", "resource_type", "package_name", "original_file_path", "unique_id",
	"alias", "source_name", "config", "tags", "depends_on", "direct_parents",
}

// listedFields picks keys, such as "config.materialized", from a node.
func listedFields(node *manifest.Node, keys []string) *py.Dict {
	if len(keys) == 0 {
		keys = usualKeys
	}
	all, picked := node.Value(), py.NewDict(len(keys))
	if node.Type == manifest.TypeModel {
		all.Set("direct_parents", py.ListOf(node.DependsOn.Nodes))
	}
	for _, key := range keys {
		value, found := py.Value(all), true
		for step := range strings.SplitSeq(key, ".") {
			dict, _ := value.(*py.Dict)
			value, found = dict.Get(step)
		}
		if found && (value != nil || !strings.Contains(key, ".")) {
			picked.Set(key, value)
		}
	}
	return picked
}
