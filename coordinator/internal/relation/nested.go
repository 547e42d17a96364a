package relation

import "strings"

// fields returns the members of a column whose type is "STRUCT(name type, ...)", or nil.
func (c *Column) fields() []*Column {
	kind, rest, _ := strings.Cut(c.DType, "(")
	members, closed := strings.CutSuffix(rest, ")")
	if !closed || !strings.EqualFold(kind, "struct") {
		return nil
	}
	var fields []*Column
	for members != "" {
		var member string
		member, members = cutOutside(members, ',')
		name, dtype := cutOutside(strings.TrimSpace(member), ' ')
		if len(name) > 1 && name[0] == '"' {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
		fields = append(fields, c.rules.NewColumn(name, dtype))
	}
	return fields
}

// cutOutside cuts text at the first separator that is inside neither quotes nor parentheses.
func cutOutside(text string, separator byte) (before, after string) {
	var quote byte
	depth := 0
	for i := range len(text) {
		switch b := text[i]; {
		case quote != 0:
			if b == quote {
				quote = 0
			}
		case b == '"' || b == '\'':
			quote = b
		case b == '(':
			depth++
		case b == ')':
			depth--
		case b == separator && depth == 0:
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

// flatten returns the innermost members of a struct under dotted names, and any other column alone.
func (c *Column) flatten() []*Column {
	fields := c.fields()
	if fields == nil {
		return []*Column{c}
	}
	var leaves []*Column
	for _, field := range fields {
		leaves = append(leaves, c.rules.NewColumn(c.Name+"."+field.Name, field.DType).flatten()...)
	}
	return leaves
}
