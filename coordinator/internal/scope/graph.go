package scope

import (
	"slices"
	"sync"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// graphValue returns Jinja's `graph`: one dict for the whole run, in which
// packages keep state of their own. While parsing it has no sections.
func (rt *Runtime) graphValue(executing bool) *py.Dict {
	if !executing || rt.manifest == nil {
		return rt.graph
	}
	rt.fillGraph.Do(func() {
		all := rt.manifest
		groups := py.NewDict(len(all.Groups))
		for _, group := range manifest.Sorted(all.Groups) {
			groups.Set(group.UniqueID, group.Value())
		}
		rt.graph.Update(py.DictOf(
			"exposures", newSection(all.Exposures), "functions", newSection(all.Functions), "groups", groups,
			"metrics", newSection(all.Metrics), "nodes", newSection(all.Nodes), "sources", newSection(all.Sources),
			"semantic_models", newSection(all.SemanticModels), "saved_queries", newSection(all.SavedQueries),
			"unit_tests", newSection(all.UnitTests),
		))
	})
	return rt.graph
}

// section is a mapping such as `graph.nodes`. A node becomes a dict when it is
// first read, and that dict follows the node's compiled code.
type section struct {
	nodes map[string]*manifest.Node
	keys  func() []py.Value

	mu    sync.Mutex
	shown map[string]shownNode
}

type shownNode struct {
	value    *py.Dict
	compiled *manifest.Compiled
}

func newSection(nodes map[string]*manifest.Node) *section {
	keys := sync.OnceValue(func() (ids []py.Value) {
		for _, node := range manifest.InOrder(nodes) {
			ids = append(ids, node.UniqueID)
		}
		return ids
	})
	return &section{nodes: nodes, keys: keys, shown: map[string]shownNode{}}
}

func (*section) TypeName() string { return "dict" }

func (s *section) Len() int { return len(s.nodes) }

func (s *section) Keys() []py.Value { return slices.Clone(s.keys()) }

func (s *section) Item(key py.Value) (py.Value, bool) {
	id, _ := key.(string)
	node := s.nodes[id]
	if node == nil {
		return nil, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	shown, compiled := s.shown[id], node.Compiled()
	switch {
	case shown.value == nil:
		shown.value = node.Value()
	case shown.compiled != compiled:
		shown.value.Update(node.Value())
	default:
		return shown.value, true
	}
	s.shown[id] = shownNode{shown.value, compiled}
	return shown.value, true
}

func (s *section) JSON() py.Value {
	all, _ := py.AsDict(s)
	return all
}

func (s *section) Repr() string { return py.Repr(s.JSON()) }

// nodeValue is a node as an object, such as the `node` of generate_schema_name.
// Most macros read only its name or type, which cost nothing.
type nodeValue struct {
	node *manifest.Node
	// lenient makes a missing attribute "", as query comments expect.
	lenient bool
	fields  func() *py.Dict
}

// NodeValue returns a node as Jinja sees it in naming macros, query comments and results.
func (rt *Runtime) NodeValue(node *manifest.Node) py.Value { return newNodeValue(node) }

func newNodeValue(node *manifest.Node) *nodeValue {
	return &nodeValue{node: node, fields: sync.OnceValue(node.Value)}
}

func (v *nodeValue) TypeName() string { return string(v.node.Type) }

func (v *nodeValue) Repr() string { return py.Repr(v.fields()) }

func (v *nodeValue) JSON() py.Value { return v.fields() }

func (v *nodeValue) AttrNames() []string { return v.fields().Names() }

func (v *nodeValue) Item(key py.Value) (py.Value, bool) {
	name, _ := key.(string)
	return v.Attr(name)
}

func (v *nodeValue) Attr(name string) (py.Value, bool) {
	node := v.node
	switch name {
	case "name":
		return node.Name, true
	case "unique_id":
		return node.UniqueID, true
	case "resource_type":
		return string(node.Type), true
	case "package_name":
		return node.Package, true
	case "path":
		return node.Path, true
	case "original_file_path":
		return node.OriginalFilePath, true
	case "fqn":
		return py.ListOf(node.FQN), true
	case "version":
		if node.Model != nil {
			return node.Model.Version, true
		}
		return "", v.lenient
	case "identifier":
		return node.Alias, true
	case "is_relational":
		return node.IsRelational(), true
	case "is_ephemeral", "is_ephemeral_model":
		return node.IsEphemeral(), true
	case "is_versioned":
		return node.IsVersioned(), true
	case "is_latest_version":
		return node.IsLatestVersion(), true
	case "to_dict":
		return py.NewFunc(name, func(args py.Args) (py.Value, error) {
			var compact bool
			if err := args.Bind(name, "omit_none?", &compact); err != nil || compact {
				return node.CompactValue(), err
			}
			return node.Value(), nil
		}), true
	}
	value, ok := v.fields().Get(name)
	if !ok {
		return "", v.lenient
	}
	if config, isDict := value.(*py.Dict); isDict && name == "config" {
		return nodeConfig{config}, true
	}
	return value, true
}

// nodeConfig is the config of a nodeValue. Unlike a dict, it has None for any key that it lacks.
type nodeConfig struct{ values *py.Dict }

func (nodeConfig) TypeName() string { return "NodeConfig" }

func (c nodeConfig) Repr() string { return py.Repr(c.values) }

func (c nodeConfig) JSON() py.Value { return c.values }

func (c nodeConfig) Keys() []py.Value { return c.values.Keys() }

func (c nodeConfig) Contains(key py.Value) bool {
	_, found := c.lookup(key)
	return found
}

func (c nodeConfig) Item(key py.Value) (py.Value, bool) {
	value, _ := c.lookup(key)
	return value, true
}

func (c nodeConfig) lookup(key py.Value) (py.Value, bool) {
	return manifest.NewConfig(c.values).Lookup(py.Str(key))
}

func (c nodeConfig) Attr(name string) (py.Value, bool) {
	lookup := c.lookup
	switch name {
	case "to_dict":
		return py.NewFunc(name, func(py.Args) (py.Value, error) { return py.DeepCopy(c.values), nil }), true
	case "meta_get":
		lookup = manifest.NewConfig(c.values).Sub("meta").Item
	case "get":
	default:
		return nil, false
	}
	return py.NewFunc(name, func(args py.Args) (py.Value, error) {
		var key, fallback py.Value
		err := args.Bind(name, "key", &key, "default?", &fallback)
		if value, found := lookup(key); found {
			return value, err
		}
		return fallback, err
	}), true
}

// object is a plain Python object: attributes, and to_dict for all of them.
type object struct {
	typeName string
	// text is what it prints, if not its attributes.
	text  string
	attrs *py.Dict
	// dict, if set, gives to_dict in place of a copy of attrs.
	dict func() *py.Dict
}

func (o *object) TypeName() string { return o.typeName }

func (o *object) AttrNames() []string { return o.attrs.Names() }

func (o *object) String() string {
	if o.text != "" {
		return o.text
	}
	return o.typeName + "(" + py.Repr(o.attrs) + ")"
}

func (o *object) Attr(name string) (py.Value, bool) {
	if name != "to_dict" {
		return o.attrs.Get(name)
	}
	return py.NewFunc(name, func(py.Args) (py.Value, error) {
		if o.dict != nil {
			return o.dict(), nil
		}
		return o.attrs.Copy(), nil
	}), true
}

// metricValue is what metric() gives while running.
type metricValue struct {
	runtime *Runtime
	node    *manifest.Node
}

func (metricValue) TypeName() string { return "ResolvedMetricReference" }

func (v metricValue) String() string { return v.node.Name }

func (v metricValue) Attr(name string) (py.Value, bool) {
	switch name {
	case "metric_name":
		return v.node.Name, true
	case "full_metric_dependency", "base_metric_dependency", "derived_metric_dependency", "derived_metric_dependency_depth":
		return py.NewFunc(name, func(py.Args) (py.Value, error) { return v.dependencies(name), nil }), true
	}
	return newNodeValue(v.node).Attr(name)
}

// dependencies answers one of the questions about the metrics that this one is made from, itself included.
func (v metricValue) dependencies(question string) py.Value {
	found := py.NewList()
	seen := map[string]bool{}
	var visit func(metric *manifest.Node, depth int)
	visit = func(metric *manifest.Node, depth int) {
		if metric == nil || seen[metric.UniqueID] {
			return
		}
		seen[metric.UniqueID] = true
		kind := metric.Semantic.Value("type")
		derived := kind == "derived" || kind == "ratio"
		switch {
		case question == "derived_metric_dependency_depth" && derived:
			found.Append(py.DictOf(metric.Name, depth))
		case question == "full_metric_dependency", question == "derived_metric_dependency" && derived, question == "base_metric_dependency" && !derived:
			found.Append(metric.Name)
		}
		for _, id := range metric.DependsOn.Nodes {
			visit(v.runtime.manifest.Metrics[id], depth+1)
		}
	}
	visit(v.node, 1)
	return found
}
