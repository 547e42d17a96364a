package delta

import (
	"fmt"
	"slices"
	"strings"

	"tenon/plugins/duckfamily"
)

// conform gives a query of the rows of another under exactly the table's fields, in their order.
func conform(query string, given []Column, fields []field) (string, error) {
	sources := make(map[string]Column, len(given))
	for _, column := range given {
		f := findField(fields, column.Name)
		if f == nil {
			return "", fmt.Errorf("the rows have the column %q, which the table lacks", column.Name)
		}
		sources[f.Name] = column
	}
	values := make([]string, len(fields))
	for i, f := range fields {
		source, found := sources[f.Name]
		value := "null::" + f.Type.sql()
		if found {
			var err error
			if value, err = converted(source, f); err != nil {
				return "", err
			}
		}
		if missing := nullWhereRequired(value, f, 0); missing != "" {
			value = guarded(value, missing, duckfamily.Literal(fmt.Sprintf("the column %q holds NULL where the table forbids it (NOT NULL)", f.Name)))
		}
		values[i] = value + " as " + duckfamily.Quote(f.Name)
	}
	return "select " + strings.Join(values, ", ") + " from " + duckfamily.Enclosed(query) + " given", nil
}

func guarded(value, fault, message string) string {
	return "case when " + fault + " then error(" + message + ") else " + value + " end"
}

// converted casts a column to a field's type, but fails where the cast would quietly lose something.
func converted(source Column, f field) (string, error) {
	given := "given." + duckfamily.Quote(source.Name)
	if source.Type == f.Type.sql() && f.Type.kind != "void" {
		return given, nil
	}
	value := given + "::" + f.Type.sql()
	lost := fmt.Sprintf("the column %q has the type %s in the table, which cannot hold ", f.Name, f.Type.sql())
	from, err := parseSQLType(source.Type, 1)
	if err != nil {
		return value, nil //nolint:nilerr // A type that Delta lacks may still cast to the table's.
	}
	if name := droppedMember(from, f.Type); name != "" {
		return "", fmt.Errorf("%sthe member %q", lost, name)
	}
	switch {
	case f.Type.kind == "void":
		return guarded("null::integer", given+" is not null", duckfamily.Literal(fmt.Sprintf("the column %q has the type void in the table, and holds only NULL", f.Name))), nil
	case rounds(from, f.Type):
		return guarded(value, value+"::"+from.sql()+" <> "+given, duckfamily.Literal(lost)+" || "+given+"::varchar"), nil
	}
	return value, nil
}

// rounds tells whether a cast can drop a fraction. A float's fraction is seldom exact, so it may go into a decimal.
func rounds(from, to dataType) bool {
	if from.kind == "decimal" && (to.isInteger() || to.kind == "decimal") {
		return from.scale > to.scale
	}
	return from.isFloat() && to.isInteger() || from.isTimestamp() && to.kind == "date"
}

func droppedMember(from, to dataType) string {
	if from.kind != to.kind {
		return ""
	}
	for _, part := range from.parts {
		target := findField(to.parts, part.Name)
		if target == nil {
			return part.Name
		}
		if name := droppedMember(part.Type, target.Type); name != "" {
			return name
		}
	}
	return ""
}

// nullWhereRequired is a condition for a NULL in a value where its field allows none, or "" if it allows all.
func nullWhereRequired(value string, f field, depth int) string {
	var faults []string
	item := fmt.Sprint("item", depth)
	for _, part := range f.Type.parts {
		if f.Type.kind == "struct" {
			if fault := nullWhereRequired(member(value, part.Name), part, depth+1); fault != "" {
				faults = append(faults, value+" is not null and ("+fault+")")
			}
		} else if fault := nullWhereRequired(item, part, depth+1); fault != "" {
			list := map[string]string{"element": "", "key": "map_keys", "value": "map_values"}[part.Name] + "(" + value + ")"
			faults = append(faults, fmt.Sprintf("len(list_filter(%s, lambda %s: %s)) > 0", list, item, fault))
		}
	}
	if !f.Nullable {
		faults = slices.Insert(faults, 0, value+" is null")
	}
	return strings.Join(faults, " or ")
}
