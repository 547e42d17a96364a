package manifest

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// oldestSchemaVersion is that of dbt 1.0, the oldest that dbt 1.12 itself reads.
const oldestSchemaVersion = 4

// Read loads the text of a manifest.json that dbt or tenon wrote. The file's
// name serves messages.
func Read(file, text string) (*Manifest, error) {
	refuse := func(format string, args ...any) error {
		return diag.New(diag.Runtime, diag.Pos{File: file}, format, args...).
			WithHint("write it again with `tenon parse` or `dbt parse`")
	}
	value, err := py.ParseJSON(text)
	if err != nil {
		return nil, refuse("this is not a whole manifest: %w", err)
	}
	root := fields{dictOf(value)}
	metadata := root.sub("metadata")
	address := metadata.str("dbt_schema_version")
	number, isManifest := strings.CutPrefix(address, schemaAddress)
	version, err := strconv.Atoi(strings.TrimSuffix(number, ".json"))
	if !isManifest || err != nil {
		return nil, refuse("this is not a manifest: its metadata.dbt_schema_version is %q", address)
	}
	if version < oldestSchemaVersion {
		return nil, refuse("expected a schema version of %d or later, but this manifest has version %d", oldestSchemaVersion, version)
	}

	m := New()
	m.Metadata = readMetadata(metadata, version)
	m.Selectors = root.dict("selectors")
	for _, section := range []string{"nodes", "sources", "exposures", "functions", "unit_tests", "metrics", "semantic_models", "saved_queries"} {
		for _, each := range root.members(section) {
			node := readNode(each)
			m.added++
			node.place, m.Section(node.Type)[node.UniqueID] = m.added, node
		}
	}
	for id, nodes := range root.dict("disabled").All() {
		for _, each := range Items(nodes) {
			m.Disabled[id] = append(m.Disabled[id], readNode(fields{dictOf(each)}))
		}
	}
	for _, each := range root.members("macros") {
		m.Macros[each.str("unique_id")] = readMacro(each)
	}
	for _, each := range root.members("docs") {
		m.Docs[each.str("unique_id")] = readDoc(each)
	}
	for _, each := range root.members("groups") {
		m.Groups[each.str("unique_id")] = readGroup(each)
	}
	if err := m.restoreVars(); err != nil {
		return nil, refuse("%s is damaged: %w", varsDocID, err)
	}
	m.Index()
	return m, nil
}

// fields reads a JSON object leniently: a field that is missing or of another
// type gives the zero value, as the fields vary with the version that wrote them.
type fields struct{ *py.Dict }

func dictOf(value py.Value) *py.Dict {
	dict, _ := value.(*py.Dict)
	return dict
}

func (f fields) get(name string) py.Value { return f.Value(name) }

// str returns the first of the fields that is a string.
func (f fields) str(names ...string) string {
	for _, name := range names {
		if text, ok := f.get(name).(string); ok {
			return text
		}
	}
	return ""
}

func (f fields) strings(name string) []string { return Strings(f.get(name)) }
func (f fields) dict(name string) *py.Dict    { return dictOf(f.get(name)) }
func (f fields) sub(name string) fields       { return fields{f.dict(name)} }

func (f fields) optionalBool(name string) *bool {
	if value, ok := f.get(name).(bool); ok {
		return &value
	}
	return nil
}

func (f fields) time(name string) time.Time {
	parsed, _ := time.Parse(time.RFC3339Nano, f.str(name))
	return parsed
}

func (f fields) members(name string) []fields {
	var members []fields
	for _, value := range f.dict(name).All() {
		members = append(members, fields{dictOf(value)})
	}
	return members
}

// without returns a copy that lacks the named fields, or nil if no other is left.
func (f fields) without(names ...string) *py.Dict {
	var rest *py.Dict
	for key, value := range f.All() {
		if !slices.Contains(names, key) {
			if rest == nil {
				rest = py.NewDict(0)
			}
			rest.Set(key, value)
		}
	}
	return rest
}

func readEach[T any](f fields, name string, read func(fields) T) []T {
	var all []T
	for _, item := range Items(f.get(name)) {
		all = append(all, read(fields{dictOf(item)}))
	}
	return all
}

func readMetadata(f fields, version int) Metadata {
	env := map[string]string{}
	for name, value := range f.dict("env").All() {
		env[name] = py.Str(value)
	}
	return Metadata{
		SchemaVersion: version, DbtVersion: f.str("dbt_version"), InvocationID: f.str("invocation_id"),
		StartedAt: f.time("invocation_started_at"), ProjectName: f.str("project_name"),
		AdapterType: f.str("adapter_type"), Env: env, Quoting: QuotingOf(f.dict("quoting")),
	}
}

// QuotingOf reads dbt's `quoting` dict.
func QuotingOf(dict *py.Dict) Quoting {
	f := fields{dict}
	return Quoting{f.optionalBool("database"), f.optionalBool("schema"), f.optionalBool("identifier"), f.optionalBool("column")}
}

// DocsOf reads dbt's `docs` dict.
func DocsOf(dict *py.Dict) Docs {
	f := fields{dict}
	return Docs{Hide: f.get("show") == false, NodeColor: f.str("node_color")}
}

// FreshnessOf reads dbt's `freshness` dict. A threshold that is absent is empty, and one that is null is nil.
func FreshnessOf(dict *py.Dict) *Freshness {
	if dict == nil {
		return nil
	}
	f := fields{dict}
	age := func(name string) *Age {
		if value, ok := f.Get(name); ok && value == nil {
			return nil
		}
		age := &Age{Period: f.sub(name).str("period")}
		if count, ok := f.sub(name).get("count").(int64); ok {
			age.Count = &count
		}
		return age
	}
	return &Freshness{WarnAfter: age("warn_after"), ErrorAfter: age("error_after"), Filter: f.str("filter")}
}

func readMacro(f fields) *Macro {
	return &Macro{
		UniqueID: f.str("unique_id"), Name: f.str("name"), Package: f.str("package_name"),
		Path: f.str("path"), OriginalFilePath: f.str("original_file_path"), SQL: f.str("macro_sql"),
		DependsOn: f.sub("depends_on").strings("macros"), Description: f.str("description"),
		Meta: f.dict("meta"), Docs: DocsOf(f.dict("docs")), PatchPath: f.str("patch_path"),
		SupportedLanguages: f.strings("supported_languages"),
		Arguments: readEach(f, "arguments", func(f fields) MacroArgument {
			return MacroArgument{Name: f.str("name"), Type: f.str("type"), Description: f.str("description")}
		}),
	}
}

func readDoc(f fields) *Doc {
	return &Doc{
		UniqueID: f.str("unique_id"), Name: f.str("name"), Package: f.str("package_name"),
		Path: f.str("path"), OriginalFilePath: f.str("original_file_path"), Contents: f.str("block_contents"),
	}
}

func readGroup(f fields) *Group {
	return &Group{
		UniqueID: f.str("unique_id"), Name: f.str("name"), Package: f.str("package_name"),
		Path: f.str("path"), OriginalFilePath: f.str("original_file_path"),
		Description: f.str("description"), Owner: f.dict("owner"), Config: f.dict("config"),
	}
}
