package scope

import (
	"os"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
)

// SourceRelation is RelationOf for a source, which some adapters let name a file or a query instead.
func (rt *Runtime) SourceRelation(source *manifest.Node) (*relation.Relation, error) {
	name := rt.RelationOf(source)
	key := rt.Description.GetNaming().GetSourceLocationKey()
	if key == "" {
		return name, nil
	}
	fields := py.DictOf("name", source.Name, "identifier", source.Alias, "schema", source.Schema, "database", optional(source.Database), "tags", source.Tags)
	for _, layer := range [...]*py.Dict{source.Source.SourceMeta, source.Meta, source.Config.Sub("meta")} {
		fields.Update(layer)
	}
	for setting, value := range source.Config.Dict().All() {
		if value != nil && setting != "tags" {
			fields.Set(setting, value)
		}
	}
	if fields.Has("plugin") {
		return nil, diag.New(diag.Compilation, source.Pos, "source '%s' sets `plugin`, but tenon runs no Python plugins", source.SearchName()).
			WithHint("read the data through `%s` instead", key)
	}
	pattern, ok := fields.Value(key).(string)
	if !ok {
		return name, nil
	}
	columns := py.NewDict(len(source.Columns))
	for _, column := range source.Columns {
		columns.Set(column.Name, column.Value())
	}
	fields.Set("columns", columns)
	location, err := fillPattern(pattern, fields)
	if err != nil {
		return nil, diag.New(diag.Compilation, source.Pos, "the `%s` of source '%s' cannot be filled in: %w", key, source.SearchName(), err)
	}
	if !strings.Contains(location, "(") && !strings.HasPrefix(location, "'") {
		location = "'" + strings.ReplaceAll(location, "'", "''") + "'"
	}
	name.Location = location
	return name, nil
}

// fillPattern formats in whichever of Python's three styles the field `formatter` names.
func fillPattern(pattern string, fields *py.Dict) (string, error) {
	switch style := fields.Value("formatter"); style {
	case nil, "newstyle":
		var args py.Args
		for name, value := range fields.All() {
			args.Keywords = append(args.Keywords, py.Keyword{Name: name, Value: value})
		}
		text, err := py.FindMethod(pattern, "format")(pattern, "format", args)
		return py.Str(text), err
	case "oldstyle":
		return py.Interpolate(pattern, fields)
	case "template":
		var err error
		text := os.Expand(pattern, func(name string) string {
			value, ok := fields.Get(name)
			if name == "$" {
				return name
			} else if !ok {
				err = py.LookupError("it has no field '%s'", name)
			}
			return py.Str(value)
		})
		return text, err
	default:
		return "", py.ValueError("its `formatter` must be newstyle, oldstyle or template, not %s", py.Repr(style))
	}
}
