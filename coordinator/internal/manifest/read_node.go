package manifest

import (
	"cmp"

	"tenon/coordinator/internal/py"
)

// readNode also knows the names that fields had before dbt 1.3, such as raw_sql.
func readNode(f fields) *Node {
	contract := f.sub("contract")
	node := &Node{
		Type: ResourceType(f.str("resource_type")), UniqueID: f.str("unique_id"), Name: f.str("name"),
		Package: f.str("package_name"), Path: f.str("path"), OriginalFilePath: f.str("original_file_path"),
		FQN: f.strings("fqn"), Database: f.str("database"), Schema: f.str("schema"),
		Alias: f.str("alias", "identifier"), RelationName: f.str("relation_name"),
		Config: NewConfig(f.dict("config")), UnrenderedConfig: f.dict("unrendered_config"),
		Tags: f.strings("tags"), Meta: f.dict("meta"), Group: f.str("group"), Docs: DocsOf(f.dict("docs")),
		Description: f.str("description"), DocBlocks: f.strings("doc_blocks"), PatchPath: f.str("patch_path"),
		Contract: Contract{contract.get("enforced") == true, contract.get("alias_types") == false, contract.str("checksum")},
		Language: cmp.Or(f.str("language"), "sql"), RawCode: f.str("raw_code", "raw_sql"),
		Checksum: Checksum{f.sub("checksum").str("name"), f.sub("checksum").str("checksum")},
		Refs:     readCalls(f, "refs"), Metrics: readCalls(f, "metrics"), Functions: readCalls(f, "functions"),
		DependsOn: DependsOn{f.sub("depends_on").strings("macros"), f.sub("depends_on").strings("nodes")},
		RootPath:  f.str("root_path"),
	}
	node.Pos.File = node.OriginalFilePath
	for _, call := range readCalls(f, "sources") {
		node.Sources = append(node.Sources, SourceRef{Source: call.Package, Table: call.Name})
	}
	for _, column := range f.members("columns") {
		node.Columns = append(node.Columns, readColumn(column))
	}
	if path := f.str("build_path"); path != "" {
		node.SetBuildPath(path)
	}
	if f.get("compiled") == true {
		node.SetCompiled(readCompiled(f))
	}
	readTypeFields(node, f)
	return node
}

func readTypeFields(node *Node, f fields) {
	switch node.Type {
	case TypeModel:
		node.Model = &Model{
			Access: cmp.Or(f.str("access"), AccessProtected), Constraints: readEach(f, "constraints", readConstraint),
			Version: f.get("version"), LatestVersion: f.get("latest_version"), DeprecationDate: f.time("deprecation_date"),
			PrimaryKey: f.strings("primary_key"), TimeSpine: f.dict("time_spine"),
		}
	case TypeTest:
		if test := f.sub("test_metadata"); test.Dict != nil {
			node.Test = &GenericTest{
				Name: test.str("name"), Namespace: test.str("namespace"), Kwargs: test.dict("kwargs"),
				ColumnName: f.str("column_name"), FileKeyName: f.str("file_key_name"), AttachedNode: f.str("attached_node"),
			}
		}
	case TypeOperation:
		index, _ := f.get("index").(int64)
		node.Index = int(index)
	case TypeSource:
		node.Source = &Source{
			SourceName: f.str("source_name"), SourceDescription: f.str("source_description"), SourceMeta: f.dict("source_meta"),
			Loader: f.str("loader"), Quoting: QuotingOf(f.dict("quoting")), LoadedAtField: f.str("loaded_at_field"),
			LoadedAtQuery: f.str("loaded_at_query"), Freshness: FreshnessOf(f.dict("freshness")), External: f.dict("external"),
			UnrenderedDatabase: f.str("unrendered_database"), UnrenderedSchema: f.str("unrendered_schema"),
		}
	case TypeExposure:
		node.Exposure = &Exposure{Type: f.str("type"), Label: f.str("label"), Maturity: f.str("maturity"), URL: f.str("url"), Owner: f.dict("owner")}
	case TypeFunction:
		node.Function = FunctionOf(f.Dict)
	case TypeUnitTest:
		node.UnitTest = readUnitTest(f)
		node.Checksum = Checksum{"sha256", f.str("checksum")}
		node.Tags = node.Config.Strings("tags")
	case TypeMetric, TypeSemanticModel, TypeSavedQuery:
		node.Semantic = f.without("name", "resource_type", "package_name", "path", "original_file_path", "unique_id", "fqn",
			"description", "meta", "sources", "metrics", "tags", "config", "unrendered_config", "group", "depends_on", "refs", "created_at")
		for _, dimension := range Items(f.get("dimensions")) {
			// dbt 1.12 writes this field although its schema has none, and it would count as a change.
			if dimension := dictOf(dimension); dimension != nil {
				dimension.Delete("datatype")
			}
		}
		if node.Type != TypeMetric && f.get("description") == "" {
			node.Semantic = node.Semantic.Copy()
			node.Semantic.Set("description", "")
		}
	default:
	}
}

// readCalls reads calls that are written as objects or as lists of arguments.
func readCalls(f fields, name string) []Ref {
	var calls []Ref
	for _, item := range Items(f.get(name)) {
		if call := (fields{dictOf(item)}); call.Dict != nil {
			calls = append(calls, Ref{Name: call.str("name"), Package: call.str("package"), Version: call.get("version")})
		} else if args := Strings(item); len(args) == 1 {
			calls = append(calls, Ref{Name: args[0]})
		} else if len(args) == 2 {
			calls = append(calls, Ref{Package: args[0], Name: args[1]})
		}
	}
	return calls
}

func readCompiled(f fields) *Compiled {
	return &Compiled{
		Code: f.str("compiled_code", "compiled_sql"), Path: f.str("compiled_path"),
		CTEs:      readEach(f, "extra_ctes", func(f fields) CTE { return CTE{f.str("id"), f.str("sql")} }),
		Overloads: readEach(f, "overloads", func(f fields) string { return f.str("compiled_body") }),
	}
}

func readColumn(f fields) *Column {
	return &Column{
		Name: f.str("name"), Description: f.str("description"), DataType: f.str("data_type"), Quote: f.optionalBool("quote"),
		Constraints: readEach(f, "constraints", readConstraint), Meta: f.dict("meta"), Tags: f.strings("tags"),
		Granularity: f.str("granularity"), Dimension: f.get("dimension"), Entity: f.get("entity"), DocBlocks: f.strings("doc_blocks"),
		Extra: f.without("name", "description", "data_type", "quote", "constraints", "meta", "tags", "config",
			"granularity", "dimension", "entity", "doc_blocks"),
	}
}

// ConstraintOf reads one of dbt's `constraints`.
func ConstraintOf(dict *py.Dict) Constraint { return readConstraint(fields{dict}) }

func readConstraint(f fields) Constraint {
	return Constraint{
		Type: f.str("type"), Name: f.str("name"), Expression: f.str("expression"),
		WarnUnenforced: f.get("warn_unenforced") != false, WarnUnsupported: f.get("warn_unsupported") != false,
		To: f.str("to"), ToColumns: f.strings("to_columns"), Columns: f.strings("columns"),
	}
}

// FunctionOf reads a function's `arguments`, `returns` and `overloads`.
func FunctionOf(dict *py.Dict) *Function {
	f := fields{dict}
	return &Function{
		Arguments: readEach(f, "arguments", readArgument),
		Returns:   readReturns(f.sub("returns")),
		Overloads: readEach(f, "overloads", func(f fields) FunctionOverload {
			overload := FunctionOverload{
				DefinedIn: f.str("defined_in"), Arguments: readEach(f, "arguments", readArgument),
				Description: f.str("description"), RawBody: f.str("raw_body"),
			}
			if returns := f.sub("returns"); returns.Dict != nil {
				overload.Returns = new(readReturns(returns))
			}
			return overload
		}),
	}
}

func readArgument(f fields) FunctionArgument {
	return FunctionArgument{Name: f.str("name"), DataType: f.str("data_type"), Description: f.str("description"), Default: f.get("default_value")}
}

func readReturns(f fields) FunctionReturns {
	return FunctionReturns{DataType: f.str("data_type"), Description: f.str("description")}
}

func readUnitTest(f fields) *UnitTest {
	test := &UnitTest{
		Model: f.str("model"), Given: readEach(f, "given", readFixture), Expect: readFixture(f.sub("expect")),
		Versions: f.dict("versions"), Version: f.get("version"),
	}
	if overrides := f.sub("overrides"); overrides.Dict != nil {
		test.Overrides = &Overrides{overrides.dict("macros"), overrides.dict("vars"), overrides.dict("env_vars")}
	}
	return test
}

func readFixture(f fields) Fixture {
	return Fixture{Input: f.str("input"), Format: f.str("format"), Rows: f.get("rows"), File: f.str("fixture")}
}
