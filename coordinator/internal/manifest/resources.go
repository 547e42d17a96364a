package manifest

import (
	"time"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// Column is a column as a YAML file declares it.
type Column struct {
	Name        string
	Description string
	DataType    string
	// Quote is nil where the file does not say.
	Quote       *bool
	Constraints []Constraint
	Meta        *py.Dict
	Tags        []string
	Granularity string
	// Dimension and Entity are nil, a type's name or a dict.
	Dimension py.Value
	Entity    py.Value
	DocBlocks []string
	// Extra holds the keys that dbt does not define.
	Extra *py.Dict
	Pos   diag.Pos
}

// Constraint is a rule on a column or, with Columns, on a model.
type Constraint struct {
	// Type is "check", "not_null", "unique", "primary_key", "foreign_key" or "custom".
	Type            string
	Name            string
	Expression      string
	WarnUnenforced  bool
	WarnUnsupported bool
	// To is a foreign key's target as written, such as "ref('orders')", and ToID that resource's id.
	To        string
	ToID      string
	ToColumns []string
	Columns   []string
	Pos       diag.Pos
}

// The values of Model.Access.
const (
	AccessPrivate   = "private"
	AccessProtected = "protected"
	AccessPublic    = "public"
)

// Model holds what only models have.
type Model struct {
	Access      string
	Constraints []Constraint
	// Version and LatestVersion are nil, int64, float64 or string.
	Version       py.Value
	LatestVersion py.Value
	// DeprecationDate is zero if there is none.
	DeprecationDate time.Time
	PrimaryKey      []string
	// TimeSpine is nil unless the model is one.
	TimeSpine *py.Dict
}

// GenericTest holds what only generic tests have. The node's RawCode calls the
// test's macro with `**_dbt_generic_test_kwargs`, which compiling makes by
// rendering Kwargs.
type GenericTest struct {
	// Name and Namespace name the test's macro, without its "test_".
	Name      string
	Namespace string
	Kwargs    *py.Dict
	// ColumnName is "" for a test of a whole relation.
	ColumnName  string
	FileKeyName string
	// AttachedNode is the id of the model, seed or snapshot that declares the test.
	AttachedNode string
}

// Quoting says which parts of a name are quoted; nil leaves it to the adapter.
type Quoting struct {
	Database, Schema, Identifier, Column *bool
}

// Source holds what only sources have.
type Source struct {
	SourceName        string
	SourceDescription string
	SourceMeta        *py.Dict
	Loader            string
	Quoting           Quoting
	LoadedAtField     string
	LoadedAtQuery     string
	// Freshness is nil where it is switched off.
	Freshness *Freshness
	// External is nil unless the table is an external one.
	External           *py.Dict
	UnrenderedDatabase string
	UnrenderedSchema   string
}

// Freshness is how old a source's newest row may be.
type Freshness struct {
	// WarnAfter and ErrorAfter are nil where they are switched off.
	WarnAfter, ErrorAfter *Age
	Filter                string
}

// IsSet reports whether there is anything to check.
func (f *Freshness) IsSet() bool { return f != nil && (f.WarnAfter.IsSet() || f.ErrorAfter.IsSet()) }

// Age is a count of periods.
type Age struct {
	Count *int64
	// Period is "minute", "hour", "day" or "".
	Period string
}

// IsSet reports whether both the count and the period are given.
func (a *Age) IsSet() bool { return a != nil && a.Count != nil && a.Period != "" }

// Exceeded reports whether age is past this one. No age is past one that is not set.
func (a *Age) Exceeded(age time.Duration) bool {
	if !a.IsSet() {
		return false
	}
	period := time.Minute
	switch a.Period {
	case "hour":
		period = time.Hour
	case "day":
		period = 24 * time.Hour
	}
	return age.Seconds() > float64(*a.Count)*period.Seconds()
}

// Exposure holds what only exposures have.
type Exposure struct {
	Type     string
	Label    string
	Maturity string
	URL      string
	// Owner has "email", "name" and any keys of the user's.
	Owner *py.Dict
}

// Function holds what only user-defined functions have.
type Function struct {
	Arguments []FunctionArgument
	Returns   FunctionReturns
	Overloads []FunctionOverload
}

// FunctionArgument is one parameter of a function.
type FunctionArgument struct {
	Name, DataType, Description string
	Default                     py.Value
}

// FunctionReturns is the result of a function.
type FunctionReturns struct {
	DataType, Description string
}

// FunctionOverload is another signature and body under a function's name.
type FunctionOverload struct {
	DefinedIn string
	Arguments []FunctionArgument
	// Returns is nil where it is the function's own.
	Returns     *FunctionReturns
	Description string
	RawBody     string
}

// UnitTest holds what only unit tests have. The model under test is the first
// of the node's DependsOn.Nodes.
type UnitTest struct {
	Model  string
	Given  []Fixture
	Expect Fixture
	// Overrides is nil where there are none.
	Overrides *Overrides
	// Versions has "include" and "exclude", or is nil.
	Versions *py.Dict
	// Version is the version of the model under test, or nil.
	Version py.Value
}

// Fixture is the rows of a unit test's input or of its expected result.
type Fixture struct {
	// Input is the call that the rows stand in for, such as "ref('orders')" or "this".
	Input string
	// Format is "dict", "csv" or "sql".
	Format string
	// Rows is a string for the "sql" format and otherwise a *py.List of
	// *py.Dict: CSV text, fixture files and seeds are read while parsing.
	Rows py.Value
	// File is the name of the fixture file that the rows came from.
	File string
	Pos  diag.Pos
}

// Overrides are the values that a unit test puts in place of real ones.
type Overrides struct {
	Macros, Vars, EnvVars *py.Dict
}

// Macro is a macro, generic test or materialization.
type Macro struct {
	UniqueID string
	// Name is "test_unique" for a generic test and "materialization_table_default" for a materialization.
	Name             string
	Package          string
	Path             string
	OriginalFilePath string
	// SQL is the whole block, with its tags.
	SQL string
	// Pos is where the block starts.
	Pos diag.Pos
	// DependsOn lists the ids of the macros that it calls or passes on.
	DependsOn   []string
	Description string
	Meta        *py.Dict
	Docs        Docs
	PatchPath   string
	Arguments   []MacroArgument
	// SupportedLanguages is nil but for materializations.
	SupportedLanguages []string
}

// MacroArgument is a documented parameter of a macro.
type MacroArgument struct {
	Name, Type, Description string
}

// Doc is a docs block.
type Doc struct {
	UniqueID         string
	Name             string
	Package          string
	Path             string
	OriginalFilePath string
	Contents         string
	Pos              diag.Pos
}

// Group is a set of nodes with one owner.
type Group struct {
	UniqueID         string
	Name             string
	Package          string
	Path             string
	OriginalFilePath string
	Description      string
	// Owner has "email", "name" and any keys of the user's.
	Owner *py.Dict
	// Config has "meta".
	Config *py.Dict
	Pos    diag.Pos
}
