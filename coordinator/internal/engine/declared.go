package engine

import (
	"tenon/coordinator/internal/adapter"
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/sdk/adapterv1"
)

// declareStorage gathers what an adapter must know to read the project's relations, such as their file formats.
func (w *workspace) declareStorage() error {
	keys := w.target.Description.GetReadConfigKeys()
	if len(keys) == 0 {
		return nil
	}
	// Of two nodes with one name the later counts, so this project's own follow the deferred ones.
	var deferred, sources, own []*manifest.Node
	for _, node := range w.manifest.All() {
		switch {
		case node.Source != nil:
			sources = append(sources, node)
		case node.IsRelational() && !node.IsEphemeral():
			own = append(own, node)
		}
		if node.Deferred != nil {
			deferred = append(deferred, node.Deferred)
		}
	}
	w.target.Declared = nil
	named := map[[3]string]bool{}
	for _, node := range append(append(deferred, sources...), own...) {
		config, external := py.NewDict(0), py.NewDict(0)
		for _, key := range keys {
			if value := node.Config.Get(key); value != nil {
				config.Set(key, value)
			}
		}
		if node.Source != nil && node.Source.External != nil {
			external = node.Source.External
		}
		name := [3]string{node.Database, node.Schema, node.Alias}
		if config.Len()+external.Len() == 0 && !named[name] {
			continue
		}
		named[name] = true
		values, err := adapter.ToValueMap(py.DictOf("config", config, "external", external))
		if err != nil {
			return diag.At(diag.Runtime, node.Pos, err)
		}
		w.target.Declared = append(w.target.Declared, &adapterv1.Declared{
			Relation: w.runtime.RelationOf(node).Proto(),
			Config:   values.GetEntries()[0].GetValue().GetMap(), External: values.GetEntries()[1].GetValue().GetMap(),
		})
	}
	return nil
}
