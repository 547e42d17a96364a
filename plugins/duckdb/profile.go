package duckdb

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

const inMemory = ":memory:"

// profile holds dbt-duckdb's keys, lock_timeout and python.
type profile struct {
	Database              string       `key:"database" help:"the database to build in: the file's own, which is the default, or an attached one"`
	Schema                string       `key:"schema,prompt" default:"main" help:"the schema to build in"`
	Path                  string       `key:"path,prompt" default:":memory:" help:"the database file, such as dev.duckdb"`
	ConfigOptions         *pb.ValueMap `key:"config_options" help:"options to open the database with"`
	Extensions            []*pb.Value  `key:"extensions" help:"extensions to install and load, each a name or a name and a repo"`
	Settings              *pb.ValueMap `key:"settings" help:"settings for each connection"`
	Secrets               []secret     `key:"secrets" help:"secrets to create, each with a type and its own keys"`
	Attach                []attachment `key:"attach" help:"other databases to attach"`
	ExternalRoot          string       `key:"external_root" default:"." help:"where external models with no location go"`
	UseCredentialProvider *string      `key:"use_credential_provider" oneof:"aws" help:"aws, to find S3 credentials as AWS's tools do"`
	DisableTransactions   bool         `key:"disable_transactions" help:"commit each hook and write by itself"`
	KeepOpen              bool         `key:"keep_open" default:"true" help:"keep the file open while no thread is connected"`
	Retries               *retries     `key:"retries" help:"how often to try again, and on which errors"`
	LockTimeout           float64      `key:"lock_timeout" default:"30" help:"seconds to wait for a file that another process holds"`
	IsDuckLake            bool         `key:"is_ducklake" help:"whether the database is a DuckLake"`
	Python                string       `key:"python" help:"the Python, or the virtual environment, that runs Python models"`
	ModulePaths           []string     `key:"module_paths" help:"folders that Python models import from"`

	Plugins               *pb.Value `key:"plugins" help:"not supported"`
	Filesystems           *pb.Value `key:"filesystems" help:"not supported"`
	ExtensionRepositories *pb.Value `key:"extension_repositories" help:"not supported"`
	Capabilities          *pb.Value `key:"capabilities" help:"not supported"`
	Flights               *pb.Value `key:"flights" help:"not supported"`
	Remote                *pb.Value `key:"remote" help:"not supported"`
	MotherDuckToken       *pb.Value `key:"motherduck_token,secret" help:"not supported"`
}

type attachment struct {
	Path         string       `key:"path,required"`
	Type         *string      `key:"type"`
	Alias        *string      `key:"alias"`
	Secret       *string      `key:"secret"`
	ReadOnly     bool         `key:"read_only"`
	Options      *pb.ValueMap `key:"options"`
	IsDuckLake   *bool        `key:"is_ducklake"`
	Capabilities *pb.Value    `key:"capabilities"`
}

type secret struct {
	Type       string       `key:"type,required"`
	Name       string       `key:"name"`
	Provider   string       `key:"provider"`
	Persistent bool         `key:"persistent"`
	Scope      []string     `key:"scope"`
	Parameters *pb.ValueMap `key:",rest"`
}

type retries struct {
	ConnectAttempts int      `key:"connect_attempts" default:"1"`
	QueryAttempts   int      `key:"query_attempts" default:"1"`
	Exceptions      []string `key:"retryable_exceptions" default:"IOException"`
}

// mistakes gathers a profile's or a config's independent faults into one error.
type mistakes []*pb.Failure

func (m *mistakes) add(err *sdk.Error) { *m = append(*m, err.Failure) }

func (m mistakes) err() error {
	if len(m) == 0 {
		return nil
	}
	m[0].Others = m[1:]
	return &sdk.Error{Failure: m[0]}
}

func readProfile(values *pb.ValueMap) (*profile, error) {
	p := &profile{}
	if err := sdk.DecodeProfile(values, p); err != nil {
		return nil, err
	}
	var found mistakes
	p.refuseUnsupported(&found)
	p.Path = cmp.Or(p.Path, inMemory)
	names := []string{databaseName(p.Path)}
	for _, attached := range p.Attach {
		names = append(names, attached.name())
	}
	p.Database = cmp.Or(p.Database, names[0])
	if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, p.Database) }) {
		found.add(sdk.ConfigErrorf("database", "the database %q is neither the one at `path` nor an attached one", p.Database).
			WithHint("DuckDB names a database after its file: leave `database` out, or use one of: %s", strings.Join(names, ", ")))
	}
	if p.LockTimeout < 0 {
		found.add(sdk.ConfigErrorf("lock_timeout", "the profile key \"lock_timeout\" must not be negative"))
	}
	return p, found.err()
}

func (p *profile) refuseUnsupported(found *mistakes) {
	refuse := func(key string, set bool, why string) {
		if set {
			found.add(sdk.ConfigErrorf(key, "the profile key %q is not supported", key).WithHint("%s", why))
		}
	}
	const noMotherDuck = "tenon builds in DuckDB files, and not on MotherDuck"
	const noOverrides = "tenon replaces relations with `create or replace`, and takes no overrides of a catalog's abilities"
	refuse("plugins", isSet(p.Plugins), "those plugins are Python modules; read such data through a DuckDB extension, `attach` or `external_location`")
	refuse("filesystems", isSet(p.Filesystems), "fsspec is a Python library; reach object storage with `extensions` and `secrets`")
	refuse("extension_repositories", isSet(p.ExtensionRepositories), "it needs DuckDB 2; give the extension's `repo` as a URL instead")
	refuse("capabilities", isSet(p.Capabilities), noOverrides)
	refuse("flights", isSet(p.Flights), noMotherDuck)
	refuse("motherduck_token", isSet(p.MotherDuckToken), noMotherDuck)
	refuse("remote", isSet(p.Remote), "this adapter embeds DuckDB; give the file's `path`")
	if scheme := schemeOf(p.Path); scheme == "md" || scheme == "motherduck" {
		found.add(sdk.ConfigErrorf("path", "the profile key \"path\" names a MotherDuck database").WithHint(noMotherDuck))
	}
	for i, attached := range p.Attach {
		if isSet(attached.Capabilities) {
			found.add(sdk.ConfigErrorf("attach", "the profile key \"attach[%d].capabilities\" is not supported", i).WithHint(noOverrides))
		}
	}
}

// isSet tells whether a value is true, as Jinja would judge it.
func isSet(value *pb.Value) bool {
	return value.GetBoolean() || value.GetInteger() != 0 || value.GetReal() != 0 || value.GetText() != "" ||
		len(value.GetList().GetItems()) > 0 || len(value.GetMap().GetEntries()) > 0
}

// plainText spells a scalar.
func plainText(value *pb.Value) string { return fmt.Sprint(sdk.GoValue(value)) }

// schemeOf gives the "s3" of "s3://bucket" or the "ducklake" of "ducklake:lake.db",
// in lower case. One letter is a drive, not a scheme.
func schemeOf(location string) string {
	scheme, _, found := strings.Cut(location, ":")
	if !found || len(scheme) < 2 || !isWord(scheme) {
		return ""
	}
	return strings.ToLower(scheme)
}

// databaseName gives the name under which DuckDB knows the database at a path.
func databaseName(location string) string {
	if strings.HasPrefix(location, inMemory) {
		return "memory"
	}
	if scheme := schemeOf(location); scheme != "" {
		location, _, _ = strings.Cut(location[len(scheme)+1:], "?")
	}
	name, _, _ := strings.Cut(strings.TrimLeft(path.Base(filepath.ToSlash(location)), "."), ".")
	// These names are taken by DuckDB's own schema and catalogs.
	if slices.Contains([]string{"main", "temp", "system"}, name) {
		return name + "_db"
	}
	return name
}

func (a attachment) name() string {
	if a.Alias != nil && *a.Alias != "" {
		return strings.Trim(*a.Alias, `"`)
	}
	return databaseName(a.Path)
}

// kind gives the attached database's type in lower case, or "" for DuckDB's own.
func (a attachment) kind() string {
	kind := cmp.Or(sdk.Lookup(a.Options, "type").GetText(), schemeOf(a.Path))
	if a.Type != nil {
		kind = *a.Type
	}
	if a.IsDuckLake != nil && *a.IsDuckLake {
		kind = "ducklake"
	}
	return strings.TrimPrefix(strings.ToLower(kind), "duckdb")
}

// kindOf gives the type of a database by its name, or "" for DuckDB's own.
func (p *profile) kindOf(database string) string {
	for _, attached := range p.Attach {
		if strings.EqualFold(attached.name(), database) {
			return attached.kind()
		}
	}
	if p.IsDuckLake {
		return "ducklake"
	}
	return schemeOf(p.Path)
}

// resolve makes a relative path of a local file start in the base directory.
// URLs, connection strings and what DuckDB itself expands stay as they are.
func resolve(base, location string) string {
	switch scheme := schemeOf(location); {
	case scheme == "sqlite" || scheme == "ducklake" || scheme == "duckdb":
		return location[:len(scheme)+1] + resolve(base, location[len(scheme)+1:])
	case scheme != "" || location == "" || filepath.IsAbs(location) || strings.HasPrefix(location, "~") || strings.HasPrefix(location, inMemory):
		return location
	}
	return filepath.Join(base, location)
}

// covers tells whether the profile asks for another try after an error of this type.
func (r *retries) covers(errorType string) bool {
	// The profile uses the names of the Python client's exceptions.
	name := strings.TrimSuffix(strings.ReplaceAll(errorType, " ", ""), "Context") + "Exception"
	return slices.ContainsFunc(r.Exceptions, func(listed string) bool { return strings.EqualFold(listed, name) })
}
