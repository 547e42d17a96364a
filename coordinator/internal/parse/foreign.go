package parse

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/upstream"
)

// startUpstreams reads other projects' manifests while this one is parsed.
func (l *loader) startUpstreams() *errgroup.Group {
	var reading errgroup.Group
	reading.Go(func() (err error) {
		defer diag.Recover(&err)
		l.upstreams, err = upstream.Load(l.ctx, l.projects)
		return err
	})
	return &reading
}

// addForeignModels gives each node of the other projects a model without code,
// as dbt-loom does. All come, and not only the public ones, so that lineage
// reaches back and a ref to the wrong one can be told why.
func (l *loader) addForeignModels() {
	if len(l.upstreams) == 0 {
		return
	}
	originals := map[string]*manifest.Node{}
	for _, other := range l.upstreams {
		if l.projects.Project(other.Name) == nil {
			l.manifest.Rules.Restricted[other.Name] = true
		}
		for _, node := range other.Nodes {
			// A project knows its own models best. So a model that was deleted here does not come back.
			ours := node.Package == l.projects.Root.Name || l.manifest.Nodes[node.UniqueID] != nil || l.manifest.Disabled[node.UniqueID] != nil
			if !ours && (node.Package == other.Name || originals[node.UniqueID] == nil) {
				originals[node.UniqueID] = node
			}
		}
	}
	defaults, _ := l.mergeLayers(manifest.TypeModel, nil)
	for _, original := range manifest.Sorted(originals) {
		node := foreignModel(original, defaults.config)
		node.DependsOn.Nodes = slices.DeleteFunc(slices.Clone(original.DependsOn.Nodes), func(id string) bool {
			return originals[id] == nil && l.manifest.Nodes[id] == nil
		})
		l.manifest.Add(node)
		l.foreign = append(l.foreign, node)
	}
}

func foreignModel(original *manifest.Node, config *manifest.Config) *manifest.Node {
	node := &manifest.Node{
		Type: manifest.TypeModel, UniqueID: original.UniqueID, Name: original.Name, Package: original.Package,
		FQN: []string{original.Package, original.Name}, Group: original.Group, Language: "sql",
		Database: original.Database, Schema: original.Schema, Alias: original.Alias, RelationName: original.RelationName,
		Config: config, UnrenderedConfig: py.DictOf("alias", original.Alias, "schema", original.Schema),
		Checksum: manifest.Checksum{Name: "sha256", Value: project.Checksum(original.UniqueID)},
		Model:    &manifest.Model{Access: cmp.Or(original.Config.String("access"), manifest.AccessProtected)},
	}
	if original.Database != "" {
		node.UnrenderedConfig.Set("database", original.Database)
	}
	if eventTime := original.Config.Get("event_time"); eventTime != nil {
		node.Config = config.With("event_time", eventTime)
	}
	if model := original.Model; model != nil {
		node.Model.Access, node.Model.DeprecationDate = model.Access, model.DeprecationDate
	}
	if original.IsVersioned() {
		version := versionText(original.Model.Version)
		node.Model.Version, node.Model.LatestVersion = version, versionText(original.Model.LatestVersion)
		node.FQN = append(node.FQN, "v"+version)
	}
	return node
}
