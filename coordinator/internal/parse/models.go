package parse

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

func (l *loader) patchModel(e *entry) {
	p := l.newPatch(e)
	if versions := items(e.Get("versions")); len(versions) > 0 {
		l.patchVersions(p, versions)
		return
	}
	if latest := e.Get("latest_version"); !isEmpty(latest) {
		l.report(parseError(latest.Pos, "model '%s' has a `latest_version` but no `versions`", e.name))
	}
	var subject *draft
	for _, d := range slices.Backward(l.targets(p, manifest.TypeModel)) {
		if !l.apply(d, p) {
			return
		}
		subject = d
		d.Model.DeprecationDate = l.readDate(e.Get("deprecation_date"))
		l.setConstraints(d, p.constraints)
		l.setTimeSpine(d, e.Get("time_spine"))
	}
	if subject != nil {
		l.addModelSemantics(e)
	}
	l.declareTests(testSubject{entry: e, node: subject}, p.columns, l.testsOf(e.Node))
}

// readDate reads a deprecation date, which is in local time unless it says otherwise.
func (l *loader) readDate(node *yaml.Node) time.Time {
	if node.IsNull() {
		return time.Time{}
	}
	date, _, ok := parseISOTime(text(node), time.Local)
	if !ok {
		l.report(parseError(node.Pos, "`deprecation_date` must be a date, but this is %q", text(node)).
			WithHint("write it as 2030-12-31 or 2030-12-31 18:00:00+01:00"))
	}
	return date
}

// parseISOTime reads the forms of ISO 8601 that people write, and says whether the text had a zone.
func parseISOTime(written string, zone *time.Location) (t time.Time, zoned, ok bool) {
	written = strings.Replace(written, " ", "T", 1)
	for _, layout := range []string{"2006-01-02", "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02T15", "20060102"} {
		for _, offset := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.ParseInLocation(layout+offset, written, zone); err == nil {
				return t, offset != "", true
			}
		}
	}
	return time.Time{}, false, false
}

func (l *loader) setTimeSpine(d *draft, spine *yaml.Node) {
	if spine.IsNull() {
		return
	}
	var names []string
	for _, column := range d.Columns {
		names = append(names, column.Name)
	}
	standard := spine.Get("standard_granularity_column")
	used := []*yaml.Node{standard}
	for _, custom := range items(spine.Get("custom_granularities")) {
		used = append(used, cmp.Or(firstSet(custom.Get("column_name")), custom.Get("name")))
	}
	for _, name := range used {
		switch column := d.Column(text(name)); {
		case column == nil:
			l.report(parseError(name.Pos, "the time spine uses the column '%s', which is not among the `columns` of model '%s'", text(name), d.Name).
				Suggest(text(name), names))
		case name == standard && column.Granularity == "":
			l.report(parseError(column.Pos, "the time spine's standard column '%s' needs a `granularity`", column.Name).WithHint("add `granularity: day`"))
		}
	}
	d.Model.TimeSpine = timeSpineShape.dict(spine)
}

// patchVersions turns the files of a model's versions into nodes of one name.
func (l *loader) patchVersions(p patch, versions []*yaml.Node) {
	latest, ok := l.latestVersion(p, versions)
	if !ok {
		l.lose(p.name)
		return
	}
	found := make([]*draft, len(versions))
	for i, version := range versions {
		found[i] = l.fileOfVersion(p, version, py.Equal(scalar(version.Get("v")), latest))
	}
	for i, version := range versions {
		v := scalar(version.Get("v"))
		own := patch{
			entry: p.entry, config: deepMerge(p.config, version.Get("config")), columns: l.columnsOfVersion(p.columns, version),
			description: firstSet(version.Get("description"), p.description), constraints: firstSet(version.Get("constraints"), p.constraints),
		}
		if unrendered := items(p.unrendered.Get("versions")); i < len(unrendered) {
			own.unrenderedConfig = unrendered[i].Get("config")
		}
		d := found[i]
		if d != nil {
			if d.Name != p.name {
				l.named[p.name] = append(l.named[p.name], d)
			}
			label := "v" + py.Str(v)
			d.Name, d.UniqueID = p.name, "model."+d.Package+"."+p.name+"."+label
			d.FQN = append(d.FQN[:len(d.FQN)-1], p.name, label)
			d.Model.Version, d.Model.LatestVersion = v, latest
			d.Model.DeprecationDate = l.readDate(version.Get("deprecation_date"))
			if !l.apply(d, own) {
				continue
			}
			if len(entries(own.config)) == 0 {
				// The new fqn can lead to other folders of dbt_project.yml.
				l.configure(d)
			}
			l.setConstraints(d, own.constraints)
		}
		tests := l.testsOf(p.Node)
		if version.Get("data_tests").IsSequence() || !isEmpty(version.Get("tests")) {
			tests = l.testsOf(version)
		}
		l.declareTests(testSubject{entry: p.entry, node: d, version: v}, own.columns, tests)
	}
}

// latestVersion checks the list of versions, and returns the one that is named latest or else the highest.
func (l *loader) latestVersion(p patch, versions []*yaml.Node) (latest py.Value, ok bool) {
	var names []string
	for _, version := range versions {
		v := version.Get("v")
		if slices.Contains(names, py.Str(v.Scalar)) {
			l.report(parseError(v.Pos, "model '%s' has version %s twice", p.name, py.Str(v.Scalar)))
			return nil, false
		}
		names = append(names, py.Str(v.Scalar))
		if latest == nil || manifest.CompareVersions(v.Scalar, latest) > 0 {
			latest = v.Scalar
		}
	}
	named := p.Get("latest_version")
	if named.IsNull() {
		return latest, true
	}
	if !slices.ContainsFunc(versions, func(version *yaml.Node) bool { return py.Equal(version.Get("v").Scalar, named.Scalar) }) {
		l.report(parseError(named.Pos, "`latest_version` is %s, which is not a version of model '%s'", py.Repr(named.Scalar), p.name).
			WithHint("its versions are %s", strings.Join(names, ", ")))
		return nil, false
	}
	return named.Scalar, true
}

// fileOfVersion finds a version's node: NAME_vV or `defined_in`, or for the latest also NAME.
func (l *loader) fileOfVersion(p patch, version *yaml.Node, isLatest bool) *draft {
	names := []string{cmp.Or(text(version.Get("defined_in")), p.name+"_v"+py.Str(scalar(version.Get("v"))))}
	if isLatest {
		names = append(names, p.name)
	}
	for _, enabled := range []bool{true, false} {
		for _, name := range names {
			if found := ofType(l.candidates(manifest.TypeModel, p.file.Project.Name, name, enabled), manifest.TypeModel); len(found) > 0 {
				return found[0]
			}
		}
	}
	at := *p.entry
	at.Node = version
	l.warnOfNoNode(&at, manifest.TypeModel, names[0])
	return nil
}

// columnsOfVersion returns the model's columns that a version includes, then its own.
func (l *loader) columnsOfVersion(common []*yaml.Node, version *yaml.Node) []*yaml.Node {
	var choice *yaml.Node
	var own []*yaml.Node
	for _, column := range items(version.Get("columns")) {
		switch {
		case column.Entry("name") != nil || column.Entry("include") == nil && column.Entry("exclude") == nil:
			if l.reportAll(columnShape.check(column, "columns")) {
				own = append(own, column)
			}
		case choice != nil:
			l.report(parseError(column.Pos, "a version can have only one item with `include` or `exclude`"))
		case l.reportAll(inheritedColumnsShape.check(column, "columns")):
			choice = column
		}
	}
	include, exclude := choice.Get("include"), choice.Get("exclude")
	if include.IsSequence() && !isEmpty(exclude) {
		l.report(parseError(exclude.Pos, "`exclude` goes only with `include: all`"))
	}
	included, excluded := texts(include), texts(exclude)
	inherited := slices.DeleteFunc(slices.Clone(common), func(column *yaml.Node) bool {
		name := text(column.Get("name"))
		return include.IsSequence() && !slices.Contains(included, name) || slices.Contains(excluded, name)
	})
	return append(inherited, own...)
}
