package scope

import (
	"fmt"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// newestVersions maps the name of each versioned model to its highest version.
func (rt *Runtime) newestVersions() map[[2]string]string {
	newest := map[[2]string]string{}
	for _, node := range rt.manifest.Nodes {
		if node.IsVersioned() {
			key, version := [2]string{node.Package, node.Name}, py.Str(node.Model.Version)
			if known, ok := newest[key]; !ok || manifest.CompareVersions(version, known) > 0 {
				newest[key] = version
			}
		}
	}
	return newest
}

// noteUnpinnedRef tells a node that follows a model's latest version when a newer one is on its way.
func (c *Context) noteUnpinnedRef(latest *manifest.Node) {
	version, newest := py.Str(latest.Model.Version), c.Runtime.newest()[[2]string{latest.Package, latest.Name}]
	if manifest.CompareVersions(newest, version) <= 0 {
		return
	}
	c.Runtime.Log.Emit(events.Event{
		Kind: events.Kind{Name: "UnpinnedRefNewVersionAvailable", Code: "I064"}, Level: events.Info, Source: c.Source,
		Message: fmt.Sprintf("%s has an unpinned reference to versioned model '%s', which now means v%s and will change when v%s becomes the latest. "+
			"To choose, write ref('%[2]s', v='%[3]s') or ref('%[2]s', v='%[4]s').", c.owner(), latest.Name, version, newest),
		Data: events.Data{"ref_node_name": latest.Name, "ref_node_package": latest.Package, "ref_node_version": version, "ref_max_version": newest},
	})
}
