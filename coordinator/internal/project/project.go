// Package project loads what surrounds the nodes: dbt_project.yml, profiles.yml,
// vars, installed packages and the list of source files.
//
// Loading goes in stages, so that the adapter can start while files are read:
//
//	Locate           -> Root     the project's folder and its `flags:`
//	Root.LoadProfile -> Profile  the selected target's keys
//	Root.Load        -> Set      the root Project and each installed package
//	ReadFiles        -> File     every source file, by role
//
// All of them are read-only once made, and so safe for concurrent use.
package project

import (
	"path/filepath"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// The names of the files that dbt looks for.
const (
	ProjectFile      = "dbt_project.yml"
	ProfilesFile     = "profiles.yml"
	VarsFile         = "vars.yml"
	CatalogsFile     = "catalogs.yml"
	SelectorsFile    = "selectors.yml"
	PackagesFile     = "packages.yml"
	DependenciesFile = "dependencies.yml"
	LockFile         = "package-lock.yml"
	IgnoreFile       = ".dbtignore"
)

// Project is one dbt_project.yml: the user's own or an installed package's.
type Project struct {
	Name string
	// Version is nil, a string or a number.
	Version py.Value
	// Dir is the absolute folder.
	Dir string
	// Prefix leads from the root project's folder to Dir, for messages. It is "" for the root.
	Prefix string
	Paths  Paths
	// TargetPath, PackagesPath and CleanTargets are as written; see Abs.
	TargetPath   string
	PackagesPath string
	CleanTargets []string

	// Vars is unrendered. For the root project it may come from vars.yml.
	Vars       *py.Dict
	OnRunStart []Hook
	OnRunEnd   []Hook
	// Dispatch holds each macro namespace's search order. Only the root project's counts.
	Dispatch       map[string][]string
	Quoting        Quoting
	QueryComment   QueryComment
	RestrictAccess bool
	// Source is the text of dbt_project.yml.
	Source string
	// ManifestSelectors is the root project's selectors.yml as manifest.json shows it.
	ManifestSelectors *py.Dict

	configs map[ConfigKind]ConfigTree
}

// Paths lists the folders of each kind of file, as written.
type Paths struct {
	Models, Macros, Seeds, Tests, Analyses, Snapshots, Functions, Docs, Assets, OSI []string
}

// Hook is one unrendered entry of on-run-start or on-run-end.
type Hook struct {
	SQL string
	Pos diag.Pos
}

// Quoting says which parts of a relation's name are quoted; nil leaves it to the adapter.
type Quoting struct {
	Database, Schema, Identifier *bool
}

// QueryComment is the `query-comment` setting.
type QueryComment struct {
	// Default is set when the comment is the standard one, a JSON object that names the node.
	Default bool
	// Template is the unrendered comment. Unless Default is set, "" means none.
	Template string
	// Append puts the comment after the query, not before it.
	Append bool
	Pos    diag.Pos
}

// ConfigKind is a key of dbt_project.yml that configures resources by their path.
type ConfigKind string

// The kinds of configuration. The old spelling `tests` is read as DataTests.
const (
	Models         ConfigKind = "models"
	Seeds          ConfigKind = "seeds"
	Snapshots      ConfigKind = "snapshots"
	Sources        ConfigKind = "sources"
	DataTests      ConfigKind = "data_tests"
	UnitTests      ConfigKind = "unit_tests"
	Metrics        ConfigKind = "metrics"
	SemanticModels ConfigKind = "semantic-models"
	SavedQueries   ConfigKind = "saved-queries"
	Exposures      ConfigKind = "exposures"
	Functions      ConfigKind = "functions"
	Analyses       ConfigKind = "analyses"
)

func configKinds() []ConfigKind {
	return []ConfigKind{
		Models, Seeds, Snapshots, Sources, DataTests, UnitTests, Metrics, SemanticModels, SavedQueries, Exposures, Functions, Analyses,
	}
}

// ConfigTree is what stands under one ConfigKind. All fields are nil if nothing does.
type ConfigTree struct {
	// Rendered has its Jinja rendered, but for hooks, which render when they run.
	Rendered   *py.Dict
	Unrendered *py.Dict
	// Node is Rendered with positions.
	Node *yaml.Node
}

// Config returns the project's configuration for one kind of resource.
func (p *Project) Config(kind ConfigKind) ConfigTree { return p.configs[kind] }

// IsRoot reports whether p is the user's own project.
func (p *Project) IsRoot() bool { return p.Prefix == "" }

// Abs resolves a path that is written from the project's folder.
func (p *Project) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.Dir, path)
}

// Shown returns one of the project's paths as the user would open it, for messages.
func (p *Project) Shown(path string) string {
	if p.IsRoot() || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.Prefix, path)
}
