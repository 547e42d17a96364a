package parse

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// testSubject is what a list of generic tests is about.
type testSubject struct {
	*entry
	// node is nil if the entry describes nothing that exists.
	node    *draft
	version py.Value
	// tags are those that a source and its table hand on.
	tags []string
	// quotesColumns is what a column without `quote` does.
	quotesColumns bool
}

func (s *testSubject) isSource() bool { return s.section == "sources" }

// testSpec is one item of a `data_tests` list.
type testSpec struct {
	subject *testSubject
	// column is nil for a test of the whole relation.
	column *yaml.Node
	item   *yaml.Node
}

// testsOf returns the items under `data_tests`, or under its older name.
func (l *loader) testsOf(owner *yaml.Node) []*yaml.Node {
	older, newer := owner.Get("tests"), owner.Get("data_tests")
	if !isEmpty(older) && !isEmpty(newer) {
		l.report(parseError(owner.Entry("tests").Key.Pos, "cannot have both 'tests' and 'data_tests' defined").WithHint("list them all under `data_tests`"))
	}
	return items(firstSet(newer, older))
}

func (l *loader) declareTests(subject testSubject, columns, ofRelation []*yaml.Node) {
	subject.quotesColumns = isTrue(subject.Get("quote_columns"))
	if subject.isSource() {
		quoted := subject.node.Source.Quoting.Column
		subject.quotesColumns = quoted != nil && *quoted
	}
	for _, column := range columns {
		for _, item := range l.testsOf(column) {
			l.tests = append(l.tests, testSpec{&subject, column, item})
		}
	}
	for _, item := range ofRelation {
		l.tests = append(l.tests, testSpec{&subject, nil, item})
	}
}

func (l *loader) makeTests() {
	made := make([]*draft, len(l.tests))
	l.each(len(l.tests), func(i int) { made[i] = l.makeTest(l.tests[i]) })
	for _, d := range made {
		if d != nil {
			l.register(d)
		}
	}
	l.tests = nil
}

// testCall is a test's item taken apart.
type testCall struct {
	name, namespace string
	// args and config are mappings of their own.
	args, config *yaml.Node
}

func (l *loader) makeTest(spec testSpec) *draft {
	subject, file := spec.subject, spec.subject.file
	columnName := text(spec.column.Get("name"))
	if quote := spec.column.Get("quote"); isTrue(quote) || spec.column != nil && quote.IsNull() && subject.quotesColumns {
		columnName = l.runtime.Relations.Quote(columnName)
	}
	call, err := l.readTestCall(spec, columnName)
	if err != nil {
		l.report(err)
		return nil
	}

	description, customName := remove(call.args, "description"), remove(call.args, "name")
	name, shortName := text(customName), text(customName)
	if customName == nil {
		name, shortName = call.names(subject)
		if name != shortName && call.config.Entry("alias") == nil {
			put(call.config, "alias", treeOf(shortName, spec.item.Pos))
		}
	} else if !l.reportAll(aText.check(customName, "name")) {
		return nil
	}

	d := l.newDraft(file.Project, manifest.TypeTest, name, belowTopFolder(file.Path), file.Path)
	d.UniqueID += "." + call.hash(name)
	d.Path, d.Pos, d.Checksum, d.RawCode = shortName+".sql", spec.item.Pos, manifest.Checksum{Name: "none"}, call.rawCode()
	d.Tags = sortedSet(subject.tags, columnTags(spec.column), texts(call.config.Get("tags")))
	d.Test = &manifest.GenericTest{
		Name: call.name, Namespace: call.namespace, Kwargs: dict(call.args), ColumnName: columnName, FileKeyName: subject.section + "." + subject.name,
	}
	d.describe(description, &d.Description, &d.DocBlocks)
	l.readTestDependencies(d, call, subject)
	l.configure(d)
	if subject.node != nil && !subject.isSource() {
		d.Test.AttachedNode, d.Group = subject.node.UniqueID, subject.node.Group
	}
	return d
}

// readTestCall reads the forms `- NAME`, `- NAME: {...}` and `- {test_name: NAME, ...}`.
func (l *loader) readTestCall(spec testSpec, columnName string) (*testCall, error) {
	item, subject := spec.item, spec.subject
	name, body := item, mappingLike(nil)
	switch {
	case item.Entry("test_name") != nil:
		body = mappingLike(item)
		name = remove(body, "test_name")
	case item.IsMapping() && len(item.Entries) != 1:
		return nil, parseError(item.Pos, "a test must be a name with its settings below it, but this has %d keys side by side", len(item.Entries)).
			WithHint("indent the test's settings further than its name")
	case item.IsMapping():
		if name, body = item.Entries[0].Key, item.Entries[0].Value; !body.IsMapping() {
			return nil, parseError(name.Pos, "the settings of test `%s` must be a mapping, but this is %s", item.Entries[0].Name, body.Describe()).
				WithHint("for a test with no settings, leave out the colon")
		}
		body = mappingLike(body)
	}
	call := &testCall{args: body}
	if call.namespace, call.name = splitTestName(text(name)); call.name == "" {
		return nil, parseError(name.Pos, "%s is not the name of a test", py.Brief(name.Value()))
	}
	if spec.column != nil {
		put(body, "column_name", treeOf(columnName, spec.column.Pos))
	}
	call.args = l.withArguments(text(name), body, subject)
	if model := call.args.Entry("model"); model != nil {
		return nil, parseError(model.Key.Pos, "a test cannot have an argument named `model`: that one is the relation under test").WithHint("rename the argument")
	}
	put(call.args, "model", treeOf("{{ get_where_subquery("+subject.call()+") }}", item.Pos))
	var err error
	call.config, err = l.takeTestConfig(call.args, subject)
	return call, err
}

// splitTestName reads "package.name" or "name". Like dbt, it ignores what follows.
func splitTestName(written string) (namespace, name string) {
	first := leadingName(written)
	if rest, dotted := strings.CutPrefix(written[len(first):], "."); dotted && first != "" && leadingName(rest) != "" {
		return first, leadingName(rest)
	}
	return "", first
}

func leadingName(text string) string {
	end := 0
	for end < len(text) && isWordByte(text[end]) && (end > 0 || !isDigit(text[0])) {
		end++
	}
	return text[:end]
}

// call returns the Jinja that names the relation under test.
func (s *testSubject) call() string {
	switch {
	case s.isSource():
		return "source('" + s.name + "', '" + s.node.Name + "')"
	case s.version != nil:
		return "ref('" + s.name + "', version='" + py.Str(s.version) + "')"
	}
	return "ref('" + s.name + "')"
}

// testConfigKeys are the config keys that may also stand among a test's arguments.
var testConfigKeys = []string{
	"severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc",
	"store_failures", "store_failures_as", "sql_header", "meta", "database", "schema", "alias",
}

// withArguments lifts what is under `arguments` to where older projects write it, and warns of the older way.
func (l *loader) withArguments(name string, body *yaml.Node, subject *testSubject) *yaml.Node {
	if !l.flags.RequireGenericTestArgumentsProperty {
		if arguments := body.Entry("arguments"); arguments != nil {
			l.warn(arguments.Key.Pos, argumentsDeprecation, events.Data{"test_name": name},
				"test `%s` gets `arguments` as one argument of that name, because the flag require_generic_test_arguments_property is off", name)
		}
		return body
	}
	arguments := remove(body, "arguments")
	warned := !isEmpty(arguments)
	for _, entry := range body.Entries {
		switch key := entry.Name; {
		case slices.Contains(testConfigKeys, key):
			l.warn(entry.Key.Pos, movedToConfigDeprecation, events.Data{"key": key, "file": subject.file.Path, "key_path": "data_tests." + name + "." + key},
				"`%s` of test `%s` should be under `config`", key, name)
		case !warned && key != "config" && key != "column_name" && key != "description" && key != "name":
			warned = true
			l.warn(entry.Key.Pos, noArgumentsDeprecation, events.Data{"test_name": name},
				"the arguments of test `%s` on '%s' should be under `arguments`", name, subject.name)
		}
	}
	if arguments == nil {
		return body
	}
	return overlay(body, arguments)
}

// takeTestConfig moves a test's config out of its arguments, and renders it.
func (l *loader) takeTestConfig(args *yaml.Node, subject *testSubject) (*yaml.Node, error) {
	nested := remove(args, "config")
	if nested != nil && !nested.IsMapping() {
		return nil, parseError(nested.Pos, "a test's `config` must be a dict of settings, but this is %s", nested.Describe()).
			WithHint("write it as in `config: {severity: warn}`")
	}
	config := mappingLike(nil)
	for _, key := range testConfigKeys {
		beside, within := remove(args, key), nested.Get(key)
		switch {
		case !isEmpty(beside) && within != nil:
			return nil, compileError(beside.Pos, "`%s` is given both in the test's `config` and beside it", key).WithHint("keep the one in `config`")
		case within != nil:
			put(config, key, within)
		case beside != nil:
			put(config, key, beside)
		}
	}
	for _, entry := range entries(nested) {
		if config.Entry(entry.Name) == nil {
			put(config, entry.Name, entry.Value)
		}
	}
	for i, entry := range config.Entries {
		if entry.Value.Kind != yaml.Scalar {
			continue
		}
		rendered, err := l.renderer(subject.file.Project).Node(l.ctx, entry.Value)
		if err != nil {
			return nil, err
		}
		config.Entries[i].Value = rendered
	}
	config.Entries = slices.DeleteFunc(config.Entries, func(entry yaml.Entry) bool { return entry.Value.IsNull() })
	if header := config.Get("sql_header"); header != nil && !l.flags.RequireSQLHeaderInTestConfigs {
		l.warn(header.Pos, customConfigDeprecation, events.Data{"key": "sql_header", "file": subject.file.Path, "key_path": "models.config"},
			"a test's `sql_header` has no effect unless the flag require_sql_header_in_test_configs is on")
	}
	return config, nil
}

// readTestDependencies finds what a test refers to and the config that its macro sets.
func (l *loader) readTestDependencies(d *draft, call *testCall, subject *testSubject) {
	macro := ""
	if found := l.findMacro(d.Package, "test_"+call.name); found != nil {
		macro, d.DependsOn.Macros = found.UniqueID, []string{found.UniqueID}
	}
	hasConfig := len(call.config.Entries) > 0
	if hasConfig {
		d.given.calls = []*yaml.Node{call.config}
	}
	if macro == "macro.dbt.test_unique" || macro == "macro.dbt.test_not_null" {
		subject.addTo(d.Node, subject.version)
	} else {
		if !l.readPlainTest(d, macro, call, subject) {
			l.evaluateTest(d, call)
		}
		if hasConfig {
			// The raw code's own call of config() comes last, so it outranks the macro's.
			d.given.calls = append(d.given.calls, call.config)
		}
	}
	if hasConfig {
		d.given.unrenderedCalls = dict(call.config)
	} else {
		d.given.unrenderedCalls = joinCalls(d.given.calls)
	}
}

func (s *testSubject) addTo(test *manifest.Node, version py.Value) {
	if s.isSource() {
		test.Sources = append(test.Sources, manifest.SourceRef{Source: s.name, Table: s.node.Name, Pos: test.Pos})
	} else {
		test.Refs = append(test.Refs, manifest.Ref{Name: s.name, Version: version, Pos: test.Pos})
	}
}

// readPlainTest does without Jinja for the built-in accepted_values and
// relationships, when nothing that they use is overridden and their arguments
// are plain. It reports whether it could.
func (l *loader) readPlainTest(d *draft, macro string, call *testCall, subject *testSubject) bool {
	var parameters []string
	switch macro {
	case "macro.dbt.test_accepted_values":
		parameters = []string{"column_name", "values", "quote"}
	case "macro.dbt.test_relationships":
		parameters = []string{"column_name", "field"}
	}
	if parameters == nil || call.namespace != "" || l.overridesAny("test_"+call.name, "get_where_subquery", "ref", "source") {
		return false
	}
	var found manifest.Node
	for _, arg := range call.args.Entries {
		switch {
		case arg.Name == "model":
		case arg.Name == "to" && call.name == "relationships":
			if !addStaticCall(&found, text(arg.Value), arg.Value.Pos) {
				return false
			}
		case !slices.Contains(parameters, arg.Name) || slices.ContainsFunc(items(arg.Value), mayRender):
			return false
		}
	}
	d.Refs, d.Sources = found.Refs, found.Sources
	subject.addTo(d.Node, noneIfEmpty(versionText(subject.version)))
	d.DependsOn.Macros = append(d.DependsOn.Macros, "macro.dbt.get_where_subquery")
	return true
}

// mayRender reports whether a test's argument could be Jinja, which a bare call such as var('x') is too.
func mayRender(node *yaml.Node) bool {
	return node.Kind != yaml.Scalar || strings.ContainsAny(text(node), "{(")
}
