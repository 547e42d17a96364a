// Package selection decides which nodes a command works on. Select applies a
// selector.Spec to a manifest; a State holds the artifacts of an earlier run,
// for the methods that compare with one.
//
// The cost of a term is that of what it selects, after one pass over the nodes
// for each method in use; only wildcards and `config:` look at every node again.
package selection

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/selector"
)

// Request is all that a selection depends on.
type Request struct {
	Manifest *manifest.Manifest
	// Set gives the invocation's flags, selectors.yml, the project's folder and the log.
	Set *project.Set
	// Spec, if set, stands in for --select, --exclude and --selector.
	Spec *selector.Spec
	// Types lists the resource types to keep; nil keeps all. See Types.
	Types []manifest.ResourceType
	// IncludeEmpty keeps nodes that have no code, as `ls` does.
	IncludeEmpty bool
	// State is nil without --state.
	State *State
	// Enforces reports whether the warehouse enforces a type of constraint, whose
	// removal then breaks a contract. Nil means that it enforces none.
	Enforces func(constraint string) bool
}

// Select returns the selected nodes in order of id.
func Select(request Request) ([]*manifest.Node, error) {
	spec := request.Spec
	if spec == nil {
		var err error
		if spec, err = Spec(request.Set); err != nil {
			return nil, err
		}
	}
	s := &search{Request: request, graph: newGraph(request.Manifest), indexes: map[string]index{}, named: map[string]*named{}}
	s.indirect = selector.Indirect(request.Set.Invocation.Flags.IndirectSelection)
	selected := s.keep(s.evaluate(spec).direct)
	if err := s.mistakes.Err(); err != nil {
		return nil, err
	}
	// Warnings come last, so that a mistake is not buried under the empty results that it causes.
	for _, warning := range s.warnings {
		s.mistakes.Add(request.Set.Log.Warn(warning))
	}
	nodes := make([]*manifest.Node, len(selected))
	for i, n := range selected {
		nodes[i] = s.nodes[n]
	}
	slices.SortFunc(nodes, func(a, b *manifest.Node) int { return strings.Compare(a.UniqueID, b.UniqueID) })
	return nodes, s.mistakes.Err()
}

// Spec returns what the invocation asks for: --selector, else --select and
// --exclude, else the default selector, else everything.
func Spec(set *project.Set) (*selector.Spec, error) {
	flags, file := &set.Invocation.Flags, set.Selectors
	name := flags.Selector
	if name == "" && len(flags.Select)+len(flags.Exclude) == 0 && file.Default != "" {
		name = file.Default
		set.Log.Emit(events.Event{
			Kind: events.Kind{Name: "DefaultSelector", Code: "Q023"}, Level: events.Info,
			Message: "Using default selector " + name, Data: events.Data{"name": name},
		})
	}
	if name == "" {
		return selector.FromFlags(flags.Select, flags.Exclude)
	}
	if spec := file.Named[name]; spec != nil {
		return spec, nil
	}
	return nil, unknownSelector(diag.Pos{}, name, file)
}

func unknownSelector(pos diag.Pos, name string, file selector.File) error {
	unknown := diag.New(diag.Runtime, pos, "Could not find selector named %s: it did not match any selector in %s", name, project.SelectorsFile)
	names := slices.Sorted(maps.Keys(file.Named))
	if len(names) == 0 {
		return unknown.WithHint("the project defines none")
	}
	return unknown.WithHint("the selectors are: %s", strings.Join(names, ", ")).Suggest(name, names)
}

// Types applies --resource-type and --exclude-resource-type to a command's types:
// all that it can work on, and those that it does by default.
func Types(wanted, excluded []string, all, defaults []manifest.ResourceType) []manifest.ResourceType {
	expand := func(names []string) []manifest.ResourceType {
		types := []manifest.ResourceType{}
		for _, name := range names {
			switch name {
			case "all":
				types = append(types, all...)
			case "default":
				types = append(types, defaults...)
			default:
				types = append(types, manifest.ResourceType(name))
			}
		}
		return types
	}
	if len(wanted) == 0 {
		wanted = []string{"default"}
	}
	without := expand(excluded)
	return slices.DeleteFunc(expand(wanted), func(kind manifest.ResourceType) bool {
		return slices.Contains(without, kind) || !slices.Contains(all, kind)
	})
}

// search is one selection in progress.
type search struct {
	Request
	*graph
	indirect selector.Indirect
	indexes  map[string]index
	named    map[string]*named
	changes  *changes
	warnings []events.Event
	mistakes diag.Collector
}

// outcome is what a spec selects. waiting holds the tests that have some parents
// in direct, and may yet be let in once other specs bring the rest.
type outcome struct{ direct, waiting set }

func (s *search) evaluate(spec *selector.Spec) outcome {
	if spec.Operator == selector.Single {
		return s.evaluateTerm(spec.Term)
	}
	direct, possible := make([]set, len(spec.Parts)), make([]set, len(spec.Parts))
	anyWaiting := false
	for i, part := range spec.Parts {
		result := s.evaluate(part)
		direct[i], possible[i] = result.direct, s.union(result.direct, result.waiting)
		anyWaiting = anyWaiting || len(result.waiting) > 0
	}
	result := outcome{direct: s.combine(spec.Operator, direct)}
	if anyWaiting {
		result.waiting = s.difference(s.combine(spec.Operator, possible), result.direct)
		if spec.Gathers {
			result = s.gather(result)
		}
	}
	if spec.Typed != nil && len(result.direct) == 0 {
		s.warnings = append(s.warnings, events.Event{
			Kind:    events.Kind{Name: "NoNodesForSelectionCriteria", Code: "M030"},
			Message: fmt.Sprintf("The selection criterion '%s' does not match any enabled nodes%s", *spec.Typed, s.suggestion(spec)),
			Data:    events.Data{"spec_raw": *spec.Typed},
		})
	}
	return result
}

// maxSuggestions bounds the searches for a misspelt name, each of which reads every name.
const maxSuggestions = 10

func (s *search) suggestion(spec *selector.Spec) string {
	if len(spec.Parts) != 1 || spec.Parts[0].Term.Method != "fqn" || len(s.warnings) >= maxSuggestions {
		return ""
	}
	names := make([]string, len(s.nodes))
	for i, node := range s.nodes {
		names[i] = node.Name
	}
	name, _ := spec.Parts[0].Term.Value.(string)
	if nearest := diag.Nearest(name, names); nearest != "" {
		return fmt.Sprintf("; did you mean '%s'?", nearest)
	}
	return ""
}

func (s *search) combine(operator selector.Operator, sets []set) set {
	switch {
	case len(sets) == 0:
		return nil
	case operator == selector.Union:
		return s.union(sets...)
	case operator == selector.Difference:
		return s.difference(sets[0], sets[1])
	}
	common := sets[0]
	for _, other := range sets[1:] {
		common = s.intersection(common, other)
	}
	return common
}

func (s *search) evaluateTerm(term *selector.Term) outcome {
	matched, err := s.match(term)
	if err != nil {
		s.mistakes.Add(err)
		return outcome{}
	}
	selected := s.union(matched, s.reach(matched, s.parents, term.Parents), s.reach(matched, s.children, term.Children))
	if term.ChildrensParents {
		below := s.union(matched, s.reach(matched, s.children, selector.Unlimited))
		selected = s.union(selected, below, s.reach(below, s.parents, selector.Unlimited))
	}
	mode := term.Indirect
	if mode == "" {
		mode = s.indirect
	}
	if mode == selector.Empty || term.Method == "selector" {
		// A named selector has already brought its own tests.
		return outcome{direct: selected}
	}
	return s.addTests(selected, mode)
}

// addTests brings along the tests of the selected nodes.
func (s *search) addTests(selected set, mode selector.Indirect) outcome {
	tests := s.filter(s.reach(selected, s.children, 1), func(node *manifest.Node) bool {
		return node.Type == manifest.TypeTest || node.Type == manifest.TypeUnitTest
	})
	ready := tests
	if mode == selector.Cautious || mode == selector.Buildable {
		ready = s.supported(tests, selected, mode, mode == selector.Buildable)
	}
	direct := s.union(selected, ready)
	return outcome{direct: direct, waiting: s.difference(tests, direct)}
}

// gather lets in the waiting tests whose parents have now all been selected.
func (s *search) gather(result outcome) outcome {
	if s.indirect != selector.Cautious && s.indirect != selector.Buildable {
		return result
	}
	dataTests := s.filter(result.waiting, func(node *manifest.Node) bool { return node.Type != manifest.TypeUnitTest })
	ready := s.supported(dataTests, result.direct, s.indirect, false)
	return outcome{direct: s.union(result.direct, ready), waiting: s.difference(result.waiting, ready)}
}

// supported returns the tests all of whose parents are at hand: selected or, in
// the buildable mode, upstream of the selection. anySource puts every source at hand.
func (s *search) supported(tests, selected set, mode selector.Indirect, anySource bool) set {
	if len(tests) == 0 {
		return nil
	}
	if mode == selector.Buildable {
		selected = s.union(selected, s.reach(selected, s.parents, selector.Unlimited))
	}
	s.mark(selected)
	return slices.DeleteFunc(slices.Clone(tests), func(test int32) bool {
		return slices.ContainsFunc(s.parents[test], func(parent int32) bool {
			return !s.marked(parent) && (!anySource || s.nodes[parent].Type != manifest.TypeSource)
		})
	})
}

// keep drops the nodes that the command does not work on.
func (s *search) keep(selected set) set {
	return s.filter(selected, func(node *manifest.Node) bool {
		return (s.Types == nil || slices.Contains(s.Types, node.Type)) && (s.IncludeEmpty || !isEmpty(node))
	})
}

func isEmpty(node *manifest.Node) bool {
	return isParsedNode(node) && node.Type != manifest.TypeSeed && strings.TrimSpace(node.RawCode) == ""
}

// isParsedNode reports whether the node is one of the manifest's `nodes`.
func isParsedNode(node *manifest.Node) bool {
	switch node.Type {
	case manifest.TypeModel, manifest.TypeSeed, manifest.TypeSnapshot, manifest.TypeAnalysis,
		manifest.TypeTest, manifest.TypeOperation, manifest.TypeSQLOperation:
		return true
	default:
		return false
	}
}
