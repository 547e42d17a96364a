package engine

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"tenon/coordinator/internal/artifact"
	"tenon/coordinator/internal/catalog"
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
)

// generateCatalog is `docs generate`.
func (w *workspace) generateCatalog() error {
	nodes, err := w.selectNodes(append(slices.Clone(compiledTypes), manifest.TypeSource), true)
	if err != nil {
		return err
	}
	if w.Line.Bool("compile") {
		code := slices.DeleteFunc(slices.Clone(nodes), func(node *manifest.Node) bool { return node.Type == manifest.TypeSource })
		if _, err := w.compileNodes(code, executeNothing); err != nil {
			return err
		}
	}
	var found []artifact.Cataloged
	var failure error
	var problems []string
	if !w.Line.Bool("empty_catalog") {
		w.log.Emit(events.Event{Kind: events.Kind{Name: "BuildingCatalog", Code: "E044"}, Level: events.Info, Message: "Building catalog"})
		found, failure = w.readCatalog(nodes)
		if failure != nil && w.log.Treatment(events.Kind{Name: "CatalogGenerationError", Code: "E040"}) == events.Error {
			return failure
		}
		for _, problem := range diag.Flatten(failure) {
			problems = append(problems, w.log.Secrets.ScrubError(problem.Error()))
		}
	}
	path := w.artifactPath("catalog.json")
	if err := w.writeArtifact("CatalogArtifact", path, func(out io.Writer) error { return w.artifacts().Catalog(out, found, problems) }); err != nil {
		return err
	}
	if err := w.writeSite(); err != nil {
		return err
	}
	w.log.Emit(events.Event{Kind: events.Kind{Name: "CatalogWritten", Code: "E042"}, Level: events.Info, Message: "Catalog written to " + path, Data: events.Data{"path": path}})
	if failure != nil {
		w.log.Emit(events.Event{
			Kind: events.Kind{Name: "WriteCatalogFailure", Code: "E041"}, Level: events.Error,
			Message: events.ErrorTag + "the catalog is incomplete:\n" + strings.Join(problems, "\n"), Data: events.Data{"num_exceptions": len(problems)},
		})
		return cmp.Or(w.ctx.Err(), errFailed)
	}
	return nil
}

func (w *workspace) readCatalog(nodes []*manifest.Node) ([]artifact.Cataloged, error) {
	session := w.target.Session(w.ctx)
	defer session.Close()
	c, err := w.macroContext(session, nil, "generate_catalog")
	if err != nil {
		return nil, err
	}
	return catalog.Read(c, slices.DeleteFunc(nodes, func(node *manifest.Node) bool {
		return node.Type != manifest.TypeSource && !node.IsRelational()
	}))
}
