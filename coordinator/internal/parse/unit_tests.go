package parse

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/seed"
	"tenon/coordinator/internal/yaml"
)

func (l *loader) addFixture(file *project.File) {
	key := [2]string{file.Project.Name, file.Name}
	if first := l.fixtures[key]; first != nil {
		l.reportDuplicate("fixture", file.Name, diag.Pos{File: file.Shown()}, diag.Pos{File: first.Shown()})
	}
	l.fixtures[key] = file
}

func (l *loader) addUnitTest(e *entry) {
	model := text(e.Get("model"))
	d := l.newEntryDraft(e, manifest.TypeUnitTest, e.name, e.Get("config"))
	d.UniqueID = "unit_test." + d.Package + "." + model + "." + e.name
	d.FQN = qualifiedName(d.project, belowTopFolder(e.file.Path), model, e.name)
	l.configure(d)
	d.Description, d.Tags, d.Group = text(e.Get("description")), d.resolved.tags, ""

	test := &manifest.UnitTest{Model: model, Expect: l.readFixture(d, e.Get("expect"))}
	for _, given := range items(e.Get("given")) {
		test.Given = append(test.Given, l.readFixture(d, given))
	}
	if overrides := e.Get("overrides"); !overrides.IsNull() {
		test.Overrides = &manifest.Overrides{Macros: dict(overrides.Get("macros")), Vars: dict(overrides.Get("vars")), EnvVars: dict(overrides.Get("env_vars"))}
	}
	if versions := e.Get("versions"); !versions.IsNull() {
		test.Versions = testedVersionsShape.dict(versions)
		if !isEmpty(versions.Get("include")) && !isEmpty(versions.Get("exclude")) {
			l.report(parseError(versions.Pos, "a unit test cannot both include and exclude versions"))
		}
	}
	d.UnitTest, d.Checksum = test, manifest.Checksum{Name: "sha256", Value: unitTestChecksum(test)}
	l.register(d)
}

func (l *loader) readFixture(test *draft, node *yaml.Node) manifest.Fixture {
	fixture := manifest.Fixture{
		Input: text(node.Get("input")), Format: cmp.Or(text(node.Get("format")), "dict"), File: text(node.Get("fixture")), Pos: node.Pos,
	}
	rows, err := l.fixtureRows(test, fixture, node.Get("rows"))
	if err != nil {
		l.report(diag.At(diag.Parsing, node.Pos, err))
	}
	if list, ok := rows.(*py.List); ok {
		list.Edit(fullRowFirst)
	}
	fixture.Rows = rows
	return fixture
}

func (l *loader) fixtureRows(test *draft, fixture manifest.Fixture, rows *yaml.Node) (py.Value, error) {
	written, isText := rows.Str()
	source := ""
	switch {
	case fixture.Format == "dict" && rows.IsSequence():
		return rows.Value(), nil
	case fixture.Format == "dict" && rows.IsNull() && fixture.File == "" && fixture.Input != "":
		return l.seedRows(test, fixture)
	case fixture.Format == "dict":
		return nil, parseError(fixture.Pos, "unit test '%s' has rows which do not match the format dict", test.Name).
			WithHint("give `rows` as a list of mappings, or set `format` to csv or sql")
	case fixture.File != "":
		file := l.fixtures[[2]string{test.Package, fixture.File}]
		if file == nil {
			var names []string
			for key := range l.fixtures {
				names = append(names, key[1])
			}
			return nil, parseError(fixture.Pos, "no fixture file is named '%s'", fixture.File).
				WithHint("put it in tests/fixtures/%s.%s", fixture.File, fixture.Format).Suggest(fixture.File, names)
		}
		if file.Extension != "."+fixture.Format {
			return nil, parseError(fixture.Pos, "the fixture %s does not match the format %s", file.Shown(), fixture.Format)
		}
		written, source = file.Stripped(), file.Shown()
	case !isText:
		return nil, parseError(fixture.Pos, "unit test '%s' has rows which do not match the format %s", test.Name, fixture.Format).
			WithHint("give `rows` as text, or name a file in `fixture`")
	}
	if fixture.Format == "sql" {
		return written, nil
	}
	if strings.Trim(written, ", \t\r\n") == "" {
		return py.NewList(), nil
	}
	parsed, err := csvRows(source, strings.NewReader(written), ",")
	if mistake, ok := errors.AsType[*diag.Diagnostic](err); ok && source == "" {
		mistake.Pos = diag.Pos{File: rows.Pos.File, Line: rows.TextLine() + max(mistake.Pos.Line-1, 0)}
	}
	return parsed, err
}

// seedRows reads the rows of an input that gives none, which must be a seed.
func (l *loader) seedRows(test *draft, fixture manifest.Fixture) (py.Value, error) {
	var call manifest.Node
	var seeds []*draft
	if addStaticCall(&call, fixture.Input, fixture.Pos) && len(call.Refs) == 1 {
		seeds = ofType(l.candidates(manifest.TypeSeed, cmp.Or(call.Refs[0].Package, test.Package), call.Refs[0].Name, true), manifest.TypeSeed)
	}
	if len(seeds) == 0 {
		return nil, parseError(fixture.Pos, "the input %s has no `rows`, and is not a seed that they could come from", fixture.Input).
			WithHint("write `rows: []` for an input with no rows")
	}
	file, err := os.Open(seeds[0].file.Abs())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return csvRows(seeds[0].file.Shown(), file, cmp.Or(seeds[0].Config.String("delimiter"), ","))
}

// csvRows reads CSV with a header as a list of dicts, in which an empty cell is null.
func csvRows(name string, in io.ReaderAt, delimiter string) (py.Value, error) {
	header, records, err := seed.ReadText(name, in, delimiter)
	if err != nil {
		return nil, err
	}
	rows := py.NewList()
	for _, record := range records {
		row := py.NewDict(len(header))
		for i, column := range header {
			// A separator at the end of each line adds no column.
			if column != "" || record[i] != "" {
				row.Set(column, noneIfEmpty(record[i]))
			}
		}
		rows.Append(row)
	}
	return rows, nil
}

// fullRowFirst swaps a row without nulls to the top, since some warehouses type a union by its first row.
func fullRowFirst(rows []py.Value) []py.Value {
	full := slices.IndexFunc(rows, func(row py.Value) bool {
		cells, _ := row.(*py.Dict)
		return !slices.ContainsFunc(cells.Names(), func(name string) bool { return cells.Value(name) == nil })
	})
	if full > 0 {
		rows[0], rows[full] = rows[full], rows[0]
	}
	return rows
}

// unitTestChecksum hashes the text that dbt hashes, so that state can be
// compared with a manifest that dbt wrote.
func unitTestChecksum(test *manifest.UnitTest) string {
	fields := func(f manifest.Fixture) string {
		member := strings.ToUpper(f.Format)
		if f.Format == "dict" {
			member = "Dict"
		}
		return fmt.Sprintf("rows=%s, format=<UnitTestFormat.%s: '%s'>, fixture=%s", py.Repr(f.Rows), member, f.Format, py.Repr(noneIfEmpty(f.File)))
	}
	versions, overrides, files := "None", "None", ""
	if v := test.Versions; v != nil {
		versions = fmt.Sprintf("UnitTestNodeVersions(include=%s, exclude=%s)", py.Repr(v.Value("include")), py.Repr(v.Value("exclude")))
	}
	if o := test.Overrides; o != nil {
		overrides = fmt.Sprintf("UnitTestOverrides(macros=%s, vars=%s, env_vars=%s)", py.Repr(o.Macros.Copy()), py.Repr(o.Vars.Copy()), py.Repr(o.EnvVars.Copy()))
	}
	inputs := make([]string, len(test.Given))
	for i, given := range test.Given {
		inputs[i] = fmt.Sprintf("UnitTestInputFixture(input=%s, %s)", py.Repr(given.Input), fields(given))
		if given.File != "" {
			files += "-" + py.Str(given.Rows)
		}
	}
	return sha256Hex(fmt.Sprintf("%s-%s-[%s]-UnitTestOutputFixture(%s)-%s%s", test.Model, versions, strings.Join(inputs, ", "), fields(test.Expect), overrides, files))
}

// linkUnitTest adds a unit test to the manifest, once for each version of its model that it is for.
func (l *loader) linkUnitTest(d *draft) {
	name, version, _ := strings.Cut(d.UnitTest.Model, " ")
	model, err := l.manifest.ResolveRef(d.Package, manifest.Ref{Name: name, Package: d.Package, Version: noneIfEmpty(version), Pos: d.Pos})
	switch missing := missingCause(err); {
	case !d.Config.Enabled():
		l.manifest.Add(d.Node)
		return
	case missing != nil && missing.Disabled != nil:
		d.Config = d.Config.With("enabled", false)
		l.manifest.Add(d.Node)
		return
	case err != nil:
		if !l.mayBeLost(name) {
			mistake := diag.At(diag.Parsing, d.Pos, err)
			l.report(parseError(d.Pos, "unit test '%s' has nothing to test: %s", d.Name, mistake.Message).WithHint("%s", mistake.Hint))
		}
		return
	case model.Type != manifest.TypeModel:
		l.report(parseError(d.Pos, "unit test '%s' is for %s, but only models have unit tests", d.Name, model.UniqueID))
		return
	}
	l.checkIncrementalTest(d, model)
	d.Schema, d.DependsOn.Nodes = model.Schema, []string{model.UniqueID}
	include, exclude := manifest.Strings(d.UnitTest.Versions.Value("include")), manifest.Strings(d.UnitTest.Versions.Value("exclude"))
	if !model.IsVersioned() {
		if len(include)+len(exclude) > 0 {
			l.report(parseError(d.Pos, "unit test '%s' chooses `versions`, but model '%s' has none", d.Name, model.Name))
		}
		l.add(d.Node)
		return
	}
	added := false
	for _, tested := range l.candidates(manifest.TypeModel, model.Package, model.Name, true) {
		if !tested.IsVersioned() {
			continue
		}
		label := py.Str(tested.Model.Version)
		if len(include) > 0 && !slices.Contains(include, label) || slices.Contains(exclude, label) {
			continue
		}
		node, test := d.Clone(), *d.UnitTest
		test.Version = tested.Model.Version
		node.UniqueID, node.UnitTest, node.DependsOn.Nodes = d.UniqueID+"_v"+label, &test, []string{tested.UniqueID}
		l.add(node)
		added = true
	}
	if !added {
		l.report(parseError(d.Pos, "the `versions` of unit test '%s' match no version of model '%s'", d.Name, model.Name))
	}
}

func (l *loader) checkIncrementalTest(d *draft, model *manifest.Node) {
	if !slices.Contains(model.DependsOn.Macros, "macro.dbt.is_incremental") {
		return
	}
	var override py.Value
	if d.UnitTest.Overrides != nil {
		override = d.UnitTest.Overrides.Macros.Value("is_incremental")
	}
	switch incremental, given := override.(bool); {
	case !given:
		l.report(parseError(d.Pos, "model '%s' calls is_incremental(), so unit test '%s' must say what that gives", model.Name, d.Name).
			WithHint("add `overrides: {macros: {is_incremental: false}}`, or true"))
	case incremental && !slices.ContainsFunc(d.UnitTest.Given, func(f manifest.Fixture) bool { return f.Input == "this" }):
		l.report(parseError(d.Pos, "unit test '%s' runs model '%s' incrementally, so it must give the rows that are there already", d.Name, model.Name).
			WithHint("add `- input: this` under `given`"))
	}
}
