package manifest

import (
	"cmp"
	"strings"
	"sync/atomic"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// ResourceType is dbt's `resource_type`.
type ResourceType string

// The resource types.
const (
	TypeModel         ResourceType = "model"
	TypeSeed          ResourceType = "seed"
	TypeSnapshot      ResourceType = "snapshot"
	TypeAnalysis      ResourceType = "analysis"
	TypeTest          ResourceType = "test"
	TypeOperation     ResourceType = "operation"
	TypeSQLOperation  ResourceType = "sql_operation"
	TypeFunction      ResourceType = "function"
	TypeSource        ResourceType = "source"
	TypeExposure      ResourceType = "exposure"
	TypeUnitTest      ResourceType = "unit_test"
	TypeMetric        ResourceType = "metric"
	TypeSemanticModel ResourceType = "semantic_model"
	TypeSavedQuery    ResourceType = "saved_query"
	TypeMacro         ResourceType = "macro"
	TypeDoc           ResourceType = "doc"
	TypeGroup         ResourceType = "group"
)

// TypeOfID returns the resource type that a unique id starts with.
func TypeOfID(id string) ResourceType {
	kind, _, _ := strings.Cut(id, ".")
	return ResourceType(kind)
}

// Refable reports whether ref() finds resources of this type.
func (t ResourceType) Refable() bool { return t == TypeModel || t == TypeSeed || t == TypeSnapshot }

// Node is a resource that can stand in the graph. An empty string stands for
// dbt's null, and a nil dict for an empty one. Dicts and slices may be shared
// between nodes: copy before changing one.
type Node struct {
	Type     ResourceType
	UniqueID string
	Name     string
	Package  string
	// Path is from the resource's folder (such as models/), OriginalFilePath from its package's.
	Path             string
	OriginalFilePath string
	FQN              []string
	// Pos is where the resource is defined, for messages. If RawCode is in a
	// file, it starts on this line.
	Pos diag.Pos

	Database string
	Schema   string
	// Alias is the relation's own name; for a source, its `identifier`.
	Alias        string
	RelationName string

	Config           *Config
	UnrenderedConfig *py.Dict
	Tags             []string
	Meta             *py.Dict
	Group            string
	Docs             Docs
	Description      string
	DocBlocks        []string
	Columns          []*Column
	// PatchPath is the YAML file that describes the node, as "package://path".
	PatchPath string
	Contract  Contract

	// Language is "sql", "python" or "javascript".
	Language string
	RawCode  string
	Checksum Checksum

	Refs    []Ref
	Sources []SourceRef
	// Metrics and Functions hold calls of metric() and function(), which have no version.
	Metrics   []Ref
	Functions []Ref
	DependsOn DependsOn
	// Vars maps each var that the node reads to a digest of its value. It is
	// nil in a manifest that dbt wrote, which has no record of them.
	Vars map[string]string

	// Model is set for models.
	Model *Model
	// Test is set for generic tests, and nil for singular ones.
	Test     *GenericTest
	Source   *Source
	Exposure *Exposure
	Function *Function
	UnitTest *UnitTest
	// Semantic holds the fields that only a metric, semantic model or saved
	// query has, as manifest.json shows them. It has "description" only to say
	// that one is empty and not null.
	Semantic *py.Dict
	// RootPath is the absolute folder of a seed's package.
	RootPath string
	// Index is an operation's place among its package's hooks of one kind, from 0.
	Index int

	// Deferred is the node of this id in the manifest that is deferred to. See Manifest.Defer.
	Deferred *Node

	// place is the node's rank among all that were added to its manifest.
	place     int
	compiled  atomic.Value // *Compiled
	buildPath atomic.Value // string
}

// Checksum is a digest of a resource's file. Name is "sha256", "none", or
// "path" for a seed that dbt finds too large to hash.
type Checksum struct {
	Name, Value string
}

// Docs is how a documentation site shows a resource.
type Docs struct {
	Hide      bool
	NodeColor string
}

// Contract is a model's promise about its columns.
type Contract struct {
	Enforced bool
	// KeepTypes is the opposite of dbt's `alias_types`.
	KeepTypes bool
	Checksum  string
}

// Ref is a call of ref().
type Ref struct {
	Name    string
	Package string
	// Version is nil, int64, float64 or string.
	Version py.Value
	Pos     diag.Pos
}

// SourceRef is a call of source().
type SourceRef struct {
	Source, Table string
	Pos           diag.Pos
}

// DependsOn lists unique ids, without repeats, in order of first use.
type DependsOn struct {
	Macros []string
	Nodes  []string
}

// Compiled is the outcome of compiling a node.
type Compiled struct {
	Code string
	// Path is the compiled file's, from the project's folder, or "" if none was written.
	Path string
	// CTEs are the ephemeral models injected into Code.
	CTEs []CTE
	// Macros lists the ids of macros called while compiling; they join depends_on.macros.
	Macros []string
	// Overloads holds the compiled bodies of a function's overloads, in their order.
	Overloads []string
	// ForeignKeys maps each Constraint.ToID to its relation's name, which then stands for Constraint.To.
	ForeignKeys map[string]string
}

// CTE is an ephemeral model's SQL as it is injected.
type CTE struct {
	ID, SQL string
}

// Compiled returns what SetCompiled was last given, or nil.
func (n *Node) Compiled() *Compiled {
	compiled, _ := n.compiled.Load().(*Compiled)
	return compiled
}

// SetCompiled records the outcome of compiling, which must not change afterwards.
func (n *Node) SetCompiled(compiled *Compiled) { n.compiled.Store(compiled) }

// BuildPath returns the path of the node's file under target/run, or "".
func (n *Node) BuildPath() string {
	path, _ := n.buildPath.Load().(string)
	return path
}

// SetBuildPath records the path of the node's file under target/run.
func (n *Node) SetBuildPath(path string) { n.buildPath.Store(path) }

// Clone returns a shallow copy that is neither compiled nor built. It must not
// run while the node itself is being compiled.
func (n *Node) Clone() *Node {
	clone := *n
	clone.compiled, clone.buildPath = atomic.Value{}, atomic.Value{}
	return &clone
}

// IsEphemeral reports whether the node is injected as a CTE instead of built.
func (n *Node) IsEphemeral() bool { return n.Config.Materialized() == "ephemeral" }

// IsRelational reports whether running the node leaves a relation behind.
func (n *Node) IsRelational() bool {
	if n.Type == TypeTest {
		// Under --store-failures a test is given a relation although its config asks for none.
		return n.Config.Bool("store_failures") || n.RelationName != ""
	}
	return n.Type.Refable() && !n.IsEphemeral()
}

// IsVersioned reports whether the node is one version of a model.
func (n *Node) IsVersioned() bool { return n.Model != nil && n.Model.Version != nil }

// IsLatestVersion reports whether the node is the version that an unpinned ref finds.
func (n *Node) IsLatestVersion() bool {
	return n.IsVersioned() && n.Model.LatestVersion != nil && py.Str(n.Model.Version) == py.Str(n.Model.LatestVersion)
}

// SearchName is the name by which the node is looked up: "source.table" for a
// source and "name.v2" for a version of a model.
func (n *Node) SearchName() string {
	switch {
	case n.Source != nil:
		return n.Source.SourceName + "." + n.Name
	case n.IsVersioned():
		return versionedName(n.Name, n.Model.Version)
	}
	return n.Name
}

func versionedName(name string, version py.Value) string {
	if version == nil || version == "" {
		return name
	}
	return name + ".v" + py.Str(version)
}

// Column returns the declared column of this exact name, or nil.
func (n *Node) Column(name string) *Column {
	for _, column := range n.Columns {
		if column.Name == name {
			return column
		}
	}
	return nil
}

// CompareVersions orders versions as numbers if both are, and else as text.
func CompareVersions(a, b py.Value) int {
	x, errA := py.ToFloat(a)
	y, errB := py.ToFloat(b)
	if errA != nil || errB != nil {
		return cmp.Compare(py.Str(a), py.Str(b))
	}
	return cmp.Compare(x, y)
}
