package parse

import (
	"errors"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
)

// link fills the manifest with the drafts, and turns their refs into edges.
func (l *loader) link() {
	l.drafts = slices.DeleteFunc(l.drafts, func(d *draft) bool { return d.dropped })
	var enabled []*manifest.Node
	for _, d := range l.drafts {
		if d.Type == manifest.TypeUnitTest {
			continue
		}
		if d.dropped = !l.add(d.Node); !d.dropped && d.Config.Enabled() {
			enabled = append(enabled, d.Node)
		}
	}
	l.addForeignModels()
	l.manifest.IndexNames()
	for _, node := range enabled {
		l.linkNode(node)
	}
	for _, d := range l.drafts {
		if d.Type == manifest.TypeUnitTest {
			l.linkUnitTest(d)
		}
	}
	l.linkSemantics()
	l.inferPrimaryKeys()
	l.manifest.Index()
}

// add puts a node in the manifest, unless it repeats one that is there.
func (l *loader) add(node *manifest.Node) bool {
	first := l.manifest.Section(node.Type)[node.UniqueID]
	if first == nil || !node.Config.Enabled() {
		l.manifest.Add(node)
		return true
	}
	l.reportDuplicate(node.Type, node.SearchName(), node.Pos, first.Pos)
	return false
}

func (l *loader) reportDuplicate(kind manifest.ResourceType, name string, pos, first diag.Pos) {
	mistake := compileError(pos, "there are two %ss with the name \"%s\": this one and the one at %s", strings.Replace(noun(kind), "analysis", "analyse", 1), name, first)
	if kind == manifest.TypeTest {
		l.report(mistake.WithHint("remove one, or give one a `name` of its own"))
	} else {
		l.report(mistake.WithHint("rename or remove one of them"))
	}
}

func missingCause(err error) *manifest.MissingError {
	cause, _ := errors.AsType[*manifest.MissingError](err)
	return cause
}

func (l *loader) linkNode(node *manifest.Node) {
	for _, source := range node.Sources {
		target, err := l.manifest.ResolveSource(node.Package, source)
		l.depend(node, target, err, source.Table)
	}
	for _, ref := range node.Refs {
		target, err := l.manifest.ResolveRef(node.Package, ref)
		if target == node && isForeignKey(node, ref) {
			continue
		}
		if l.depend(node, target, err, ref.Name) {
			l.checkRef(node, target, ref)
		}
	}
	for _, call := range node.Metrics {
		target, err := l.manifest.Resolve(manifest.TypeMetric, node.Package, call)
		l.depend(node, target, err, call.Name)
	}
	for _, call := range node.Functions {
		target, err := l.manifest.Resolve(manifest.TypeFunction, node.Package, call)
		l.depend(node, target, err, call.Name)
	}
	if node.Model != nil {
		l.linkForeignKeys(node)
	}
}

// isForeignKey reports whether a ref comes from a constraint, which may point at its own model.
func isForeignKey(node *manifest.Node, ref manifest.Ref) bool {
	if node.Model != nil {
		for constraint := range constraintsOf(node) {
			if constraint.Pos == ref.Pos {
				return true
			}
		}
	}
	return false
}

func (l *loader) linkForeignKeys(node *manifest.Node) {
	for constraint := range constraintsOf(node) {
		var call manifest.Node
		var target *manifest.Node
		switch {
		case constraint.Type != "foreign_key" || !addStaticCall(&call, constraint.To, constraint.Pos):
		case len(call.Refs) > 0:
			target, _ = l.manifest.ResolveRef(node.Package, call.Refs[0])
		default:
			target, _ = l.manifest.ResolveSource(node.Package, call.Sources[0])
		}
		if target != nil {
			constraint.ToID = target.UniqueID
		}
	}
}

// depend adds an edge to what a lookup found, and reports whether there was
// anything. A test of something that is missing or disabled is disabled itself.
func (l *loader) depend(node, target *manifest.Node, err error, name string) bool {
	if err == nil {
		node.DependsOn.Nodes = addNew(node.DependsOn.Nodes, target.UniqueID)
		return true
	}
	mistake, missing := diag.At(diag.Compilation, node.Pos, err), missingCause(err)
	switch {
	case missing == nil:
		l.report(mistake)
	case node.Type == manifest.TypeTest:
		node.Config = node.Config.With("enabled", false)
		l.warnOfStrandedTest(node, missing, mistake)
	case missing.Disabled != nil || !l.mayBeLost(name):
		mistake.Message = node.UniqueID + " depends on " + describeMissing(missing)
		l.report(mistake)
	}
	return false
}

func describeMissing(missing *manifest.MissingError) string {
	what := "a " + targetKind(missing) + " named '" + missing.Name + "'"
	if missing.Package != "" {
		what += " in package '" + missing.Package + "'"
	}
	if missing.Disabled != nil {
		return what + " which is disabled"
	}
	return what + " which was not found"
}

func targetKind(missing *manifest.MissingError) string {
	if missing.Kind == manifest.TypeModel {
		return "node"
	}
	return noun(missing.Kind)
}

func (l *loader) warnOfStrandedTest(test *manifest.Node, missing *manifest.MissingError, mistake *diag.Diagnostic) {
	data := events.Data{
		"resource_type_title": "Test", "unique_id": test.UniqueID, "original_file_path": test.OriginalFilePath,
		"target_kind": targetKind(missing), "target_name": missing.Name, "target_package": missing.Package,
	}
	message := "test '" + test.Name + "' is left out: it depends on " + describeMissing(missing)
	switch {
	case missing.Disabled == nil && mistake.Hint != "":
		l.warn(mistake.Pos, nodeNotFoundOrDisabled, data, "%s; %s", message, mistake.Hint)
	case missing.Disabled == nil:
		l.warn(mistake.Pos, nodeNotFoundOrDisabled, data, "%s", message)
	case missing.Kind == manifest.TypeSource || missing.Kind == manifest.TypeMetric:
		l.warn(mistake.Pos, disabledTargetInTest, data, "%s", message)
	default:
		// Disabling a model is the usual way to do without its tests.
		event := newEvent(mistake.Pos, disabledTargetInTest, data, "%s", message)
		event.Level = events.Debug
		l.hold(mistake.Pos, event)
	}
}

func (l *loader) checkRef(node, target *manifest.Node, ref manifest.Ref) {
	if mistake := l.manifest.CheckAccess(node, target); mistake != nil {
		l.report(diag.At(diag.Parsing, ref.Pos, mistake))
	}
	if root := l.projects.Root.Name; !l.manifest.Rules.OwnPackageFirst && node.Package != root && target.Package == root && ref.Package != root {
		l.warn(ref.Pos, packageDependsOnRoot, events.Data{"node_name": node.Name, "package_name": node.Package, "root_project_unique_id": target.UniqueID},
			"'%s' of package '%s' depends on %s of the root project; the flag require_ref_searches_node_package_before_root makes a package look in itself first",
			node.Name, node.Package, target.UniqueID)
	}
}

// checkCycles reports one cycle in each knot of the graph.
func (l *loader) checkCycles() {
	const onPath, done = 1, 2
	state := make(map[*manifest.Node]int8, len(l.manifest.Nodes))
	var path []*manifest.Node
	var visit func(*manifest.Node) (found bool)
	visit = func(node *manifest.Node) (found bool) {
		state[node], path = onPath, append(path, node)
		for _, id := range node.DependsOn.Nodes {
			switch parent := l.manifest.Node(id); {
			case found || parent == nil || state[parent] == done:
			case state[parent] == onPath:
				l.reportCycle(path[slices.Index(path, parent):])
				found = true
			default:
				found = visit(parent)
			}
		}
		state[node], path = done, path[:len(path)-1]
		return found
	}
	for _, node := range l.manifest.All() {
		if node.Type != manifest.TypeTest && state[node] == 0 {
			visit(node)
		}
	}
}

func (l *loader) reportCycle(cycle []*manifest.Node) {
	first, second := cycle[0], cycle[1%len(cycle)]
	ids := make([]string, 0, len(cycle)+1)
	for _, node := range cycle {
		ids = append(ids, node.UniqueID)
	}
	pos := first.Pos
	if i := slices.IndexFunc(first.Refs, func(ref manifest.Ref) bool { return ref.Name == second.Name }); i >= 0 {
		pos = first.Refs[i].Pos
	}
	mistake := diag.New(diag.Runtime, pos, "Found a cycle: %s", strings.Join(append(ids, first.UniqueID), " --> "))
	if first == second {
		l.report(mistake.WithHint("write {{ this }} for a node's own relation"))
	} else {
		l.report(mistake.WithHint("each of these depends on the next; remove one of the refs"))
	}
}
