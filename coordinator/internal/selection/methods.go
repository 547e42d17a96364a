package selection

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/selector"
)

// match returns the nodes that a term's method finds, before its graph operators.
func (s *search) match(term *selector.Term) (set, error) {
	value := py.Str(term.Value)
	switch term.Method {
	case "fqn":
		return s.byFQN(value), nil
	case "tag":
		return s.lookup("tag", tagsOf, value), nil
	case "group":
		return s.lookup("group", groupOf, value), nil
	case "file":
		return s.lookup("file", fileNamesOf, value), nil
	case "test_name":
		return s.lookup("test_name", testNameOf, value), nil
	case "access":
		return s.index("access", accessOf)[value], nil
	case "package":
		if value == "this" {
			value = s.Set.Root.Name
		}
		return s.lookup("package", func(node *manifest.Node) []string { return []string{node.Package} }, value), nil
	case "path":
		return s.byPath(value), nil
	case "config":
		return s.byConfig(term.Arguments, term.Value), nil
	case "source":
		return s.bySource(term, value)
	case "exposure", "metric", "semantic_model", "saved_query", "unit_test":
		return s.byName(term, value)
	case "resource_type":
		return s.ofType(manifest.ResourceType(value)), checkChoice(term, resourceTypes()...)
	case "test_type":
		return s.index("test_type", testTypesOf)[value], checkChoice(term, "generic", "singular", "unit", "data", "schema")
	case "version":
		return s.index("version", versionOf)[value], checkChoice(term, "latest", "prerelease", "old", "none")
	case "selector":
		return s.bySelector(term, value)
	}
	return s.byState(term, value)
}

func checkChoice(term *selector.Term, choices ...string) error {
	value := py.Str(term.Value)
	if slices.Contains(choices, value) {
		return nil
	}
	return diag.New(diag.Runtime, term.Pos, "invalid %s selector %q", term.Method, value).
		WithHint("expected one of: %s", strings.Join(choices, ", ")).Suggest(value, choices)
}

func resourceTypes() []string {
	return []string{
		"model", "seed", "snapshot", "test", "unit_test", "source", "analysis", "function", "exposure", "metric",
		"semantic_model", "saved_query", "operation", "sql_operation", "rpc", "macro", "doc", "group", "fixture",
	}
}

// index holds nodes under the values by which one method finds them.
type index map[string]set

// index returns the named index, which it builds from keysOf at first use.
func (s *search) index(name string, keysOf func(*manifest.Node) []string) index {
	built, ok := s.indexes[name]
	if ok {
		return built
	}
	built = index{}
	for _, n := range s.all {
		for _, key := range keysOf(s.nodes[n]) {
			if nodes := built[key]; len(nodes) == 0 || nodes[len(nodes)-1] != n {
				built[key] = append(nodes, n)
			}
		}
	}
	s.indexes[name] = built
	return built
}

// lookup finds a value, which may hold wildcards, in an index.
func (s *search) lookup(name string, keysOf func(*manifest.Node) []string, value string) set {
	nodes := s.index(name, keysOf)
	if !hasWildcard(value) {
		return nodes[value]
	}
	return s.where(nodes, pattern(value))
}

func (s *search) where(nodes index, matches func(key string) bool) set {
	var found []set
	for key, under := range nodes {
		if matches(key) {
			found = append(found, under)
		}
	}
	return s.union(found...)
}

func (s *search) ofType(kind manifest.ResourceType) set {
	return s.index("resource_type", func(node *manifest.Node) []string { return []string{string(node.Type)} })[string(kind)]
}

func tagsOf(node *manifest.Node) []string {
	if node.Type != manifest.TypeUnitTest {
		return node.Tags
	}
	return node.Config.Strings("tags")
}

func groupOf(node *manifest.Node) []string {
	if group := node.Config.Get("group"); py.Truth(group) && (isParsedNode(node) || node.Type == manifest.TypeMetric) {
		return []string{py.Str(group)}
	}
	return nil
}

func accessOf(node *manifest.Node) []string {
	if node.Model == nil {
		return nil
	}
	return []string{node.Model.Access}
}

func fileNamesOf(node *manifest.Node) []string {
	name := path.Base(node.OriginalFilePath)
	return []string{name, strings.TrimSuffix(name, path.Ext(name))}
}

func testNameOf(node *manifest.Node) []string {
	switch {
	case node.Test != nil:
		return []string{node.Test.Name}
	case node.Type == manifest.TypeUnitTest:
		return []string{node.Name}
	}
	return nil
}

func testTypesOf(node *manifest.Node) []string {
	switch {
	case node.Test != nil:
		return []string{"generic", "schema", "data"}
	case node.Type == manifest.TypeTest:
		return []string{"singular", "data"}
	case node.Type == manifest.TypeUnitTest:
		return []string{"unit"}
	}
	return nil
}

func versionOf(node *manifest.Node) []string {
	switch {
	case node.Model == nil:
		return nil
	case !node.IsVersioned():
		return []string{"none"}
	case node.IsLatestVersion():
		return []string{"latest"}
	case node.Model.LatestVersion == nil:
		return nil
	case manifest.CompareVersions(node.Model.Version, node.Model.LatestVersion) > 0:
		return []string{"prerelease"}
	}
	return []string{"old"}
}

func pathsOf(node *manifest.Node) []string {
	var paths []string
	for at := path.Clean(node.OriginalFilePath); at != "." && at != "/"; at = path.Dir(at) {
		paths = append(paths, at)
	}
	if _, properties, ok := strings.Cut(node.PatchPath, "://"); ok {
		paths = append(paths, path.Clean(properties))
	}
	return append(paths, ".")
}

// byPath finds the nodes in a file or below a folder of the root project. As in
// dbt, a package's nodes count too if they have that path in their own project.
func (s *search) byPath(value string) set {
	root := s.Set.Root
	if filepath.IsAbs(value) {
		if relative, err := filepath.Rel(root.Dir, value); err == nil {
			value = relative
		}
	}
	exists := func(at string) bool {
		_, err := os.Lstat(root.Abs(at))
		return err == nil
	}
	paths, wanted := s.index("path", pathsOf), path.Clean(filepath.ToSlash(value))
	if nodes := paths[wanted]; value != "" && len(nodes) > 0 && exists(wanted) {
		return nodes
	}
	if !hasWildcard(wanted) {
		return nil
	}
	wanted = project.EscapeBraces(wanted)
	return s.where(paths, func(at string) bool {
		matches, err := doublestar.Match(wanted, at)
		return at != "." && err == nil && matches && exists(at)
	})
}

func (s *search) byConfig(keys []string, wanted py.Value) set {
	if len(keys) == 0 {
		return nil
	}
	text, isText := wanted.(string)
	matches := func(value py.Value) bool {
		switch value := value.(type) {
		case bool:
			return strings.EqualFold(py.Str(wanted), py.Str(value))
		case string:
			return isText && (value == text || keys[0] == "severity" && strings.EqualFold(value, text))
		}
		return py.Equal(value, wanted)
	}
	return s.filter(s.all, func(node *manifest.Node) bool {
		if !isParsedNode(node) && node.Type != manifest.TypeSource {
			return false
		}
		value, ok := node.Config.Lookup(keys[0])
		for _, key := range keys[1:] {
			dict, _ := value.(*py.Dict)
			value, ok = dict.Get(key)
		}
		if list, isList := value.(*py.List); isList {
			return slices.ContainsFunc(list.Items(), matches)
		}
		return ok && matches(value)
	})
}

func nameOf(node *manifest.Node) []string { return []string{node.Name} }

// withName returns the nodes of one type whose own name matches.
func (s *search) withName(kind manifest.ResourceType, name string) set {
	candidates := s.ofType(kind)
	if !hasWildcard(name) {
		candidates = s.index("name", nameOf)[name]
	}
	matches := pattern(name)
	return s.filter(candidates, func(node *manifest.Node) bool { return node.Type == kind && matches(node.Name) })
}

func (s *search) bySource(term *selector.Term, value string) (set, error) {
	parts := strings.Split(value, ".")
	switch len(parts) {
	case 1:
		parts = []string{"*", parts[0], "*"}
	case 2:
		parts = []string{"*", parts[0], parts[1]}
	case 3:
	default:
		return nil, diag.New(diag.Runtime, term.Pos, "invalid source selector %q", value).
			WithHint("write SOURCE, SOURCE.TABLE or PACKAGE.SOURCE.TABLE")
	}
	inPackage, inSource := pattern(parts[0]), pattern(parts[1])
	return s.filter(s.withName(manifest.TypeSource, parts[2]), func(node *manifest.Node) bool {
		return inPackage(node.Package) && inSource(node.Source.SourceName)
	}), nil
}

// byName serves the methods that are called after a resource type.
func (s *search) byName(term *selector.Term, value string) (set, error) {
	pkg, name, qualified := strings.Cut(value, ".")
	if !qualified {
		pkg, name = "*", value
	}
	if strings.Contains(name, ".") {
		return nil, diag.New(diag.Runtime, term.Pos, "invalid %s selector %q", term.Method, value).WithHint("write NAME or PACKAGE.NAME")
	}
	inPackage := pattern(pkg)
	return s.filter(s.withName(manifest.ResourceType(term.Method), name), func(node *manifest.Node) bool {
		return inPackage(node.Package)
	}), nil
}

// named is a selector of selectors.yml that a term refers to. Each is worked out once.
type named struct {
	nodes set
	done  bool
}

func (s *search) bySelector(term *selector.Term, value string) (set, error) {
	file := s.Set.Selectors
	names := []string{value}
	if hasWildcard(value) {
		matches := pattern(value)
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(file.Named)), func(name string) bool { return !matches(name) })
	}
	if len(names) == 0 || file.Named[names[0]] == nil {
		return nil, unknownSelector(term.Pos, value, file)
	}
	var found []set
	for _, name := range names {
		result := s.named[name]
		if result == nil {
			result = &named{}
			s.named[name] = result
			result.nodes, result.done = s.keep(s.evaluate(file.Named[name]).direct), true
		}
		if !result.done {
			return nil, diag.New(diag.Runtime, term.Pos, "Circular dependency detected in selector: %s is defined by way of itself", name)
		}
		found = append(found, result.nodes)
	}
	return s.union(found...), nil
}
