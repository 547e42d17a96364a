// Package manifest holds a parsed project in the shape of dbt's manifest.
//
// A Manifest maps unique ids to resources. Node is the one type for all that
// can stand in the graph, from models to saved queries; what only one kind has
// hangs from it by a pointer (Model, Test, Source and so on). Macro, Doc and
// Group stand outside the graph. Config is a node's resolved configuration.
//
// Once parsing is over a manifest is read-only, and so safe for concurrent use,
// but for Node.SetCompiled and Node.SetBuildPath, which are atomic.
//
// Each resource describes its fields once, to an encoder, which gives either
// manifest.json (Manifest.WriteJSON) or a value for Jinja (Node.Value). Read
// loads a manifest.json back.
package manifest

import (
	"maps"
	"slices"
	"time"

	"tenon/coordinator/internal/py"
)

// Manifest is every resource of a project and its packages. Each map is keyed
// by unique id and holds enabled resources only, with one exception that is
// dbt's: a test of something missing or disabled stays in Nodes, with its config
// disabled. All and Children leave such tests out.
type Manifest struct {
	Metadata Metadata

	// Nodes holds models, seeds, snapshots, analyses, data tests and operations.
	Nodes          map[string]*Node
	Sources        map[string]*Node
	Exposures      map[string]*Node
	Functions      map[string]*Node
	UnitTests      map[string]*Node
	Metrics        map[string]*Node
	SemanticModels map[string]*Node
	SavedQueries   map[string]*Node
	// Disabled may hold several resources of one id.
	Disabled map[string][]*Node

	Macros map[string]*Macro
	Docs   map[string]*Doc
	Groups map[string]*Group
	// Selectors is selectors.yml by selector name, as manifest.json shows it.
	Selectors *py.Dict

	// Rules decide what a ref may find.
	Rules Rules

	added int
	index index
}

// Metadata says where a manifest came from.
type Metadata struct {
	// SchemaVersion is the number in dbt_schema_version.
	SchemaVersion int
	DbtVersion    string
	InvocationID  string
	StartedAt     time.Time
	ProjectName   string
	AdapterType   string
	// Env holds the DBT_ENV_CUSTOM_ENV_ variables, without that prefix.
	Env     map[string]string
	Quoting Quoting
}

// New returns an empty manifest.
func New() *Manifest {
	return &Manifest{
		Metadata:       Metadata{SchemaVersion: SchemaVersion},
		Nodes:          map[string]*Node{},
		Sources:        map[string]*Node{},
		Exposures:      map[string]*Node{},
		Functions:      map[string]*Node{},
		UnitTests:      map[string]*Node{},
		Metrics:        map[string]*Node{},
		SemanticModels: map[string]*Node{},
		SavedQueries:   map[string]*Node{},
		Disabled:       map[string][]*Node{},
		Macros:         map[string]*Macro{},
		Docs:           map[string]*Doc{},
		Groups:         map[string]*Group{},
	}
}

// SchemaVersion is the version of dbt's manifest schema that WriteJSON follows.
const SchemaVersion = 12

// Section returns the map that holds enabled resources of a type.
func (m *Manifest) Section(kind ResourceType) map[string]*Node {
	switch kind {
	case TypeSource:
		return m.Sources
	case TypeExposure:
		return m.Exposures
	case TypeFunction:
		return m.Functions
	case TypeUnitTest:
		return m.UnitTests
	case TypeMetric:
		return m.Metrics
	case TypeSemanticModel:
		return m.SemanticModels
	case TypeSavedQuery:
		return m.SavedQueries
	default:
		return m.Nodes
	}
}

func (m *Manifest) sections() []map[string]*Node {
	return []map[string]*Node{m.Nodes, m.Sources, m.Exposures, m.Functions, m.UnitTests, m.Metrics, m.SemanticModels, m.SavedQueries}
}

// Add files a node under its id, or among the disabled if its config says so.
// Lookups see it after the next call of Index.
func (m *Manifest) Add(node *Node) {
	m.added++
	if node.place = m.added; node.Config.Enabled() {
		m.Section(node.Type)[node.UniqueID] = node
	} else {
		m.Disabled[node.UniqueID] = append(m.Disabled[node.UniqueID], node)
	}
}

// Node returns the enabled resource of any type that has this id, or nil.
func (m *Manifest) Node(id string) *Node {
	return m.Section(TypeOfID(id))[id]
}

// Sorted returns the values of one of a manifest's maps in order of id.
func Sorted[T any](section map[string]T) []T {
	values := make([]T, 0, len(section))
	for _, id := range sortedKeys(section) {
		values = append(values, section[id])
	}
	return values
}

// InOrder returns the nodes of one of a manifest's maps as they were added: file by file, as they are written.
func InOrder(section map[string]*Node) []*Node {
	nodes := slices.AppendSeq(make([]*Node, 0, len(section)), maps.Values(section))
	slices.SortFunc(nodes, func(a, b *Node) int { return a.place - b.place })
	return nodes
}

func sortedKeys[T any](section map[string]T) []string {
	keys := slices.AppendSeq(make([]string, 0, len(section)), maps.Keys(section))
	slices.Sort(keys)
	return keys
}
