package py

import "strings"

// formatMethod is str.format and str.format_map.
func formatMethod(format, name string, args Args) (Value, error) {
	f := braceFormatter{args: args}
	if name == "format_map" {
		var names *Dict
		if err := args.Bind(name, "mapping", &names); err != nil {
			return nil, err
		}
		f.args = Args{}
		for key, value := range names.All() {
			f.args.Keywords = append(f.args.Keywords, Keyword{key, value})
		}
	}
	return f.expand(format, 0)
}

type braceFormatter struct {
	args Args
	// automatic counts the fields without a name; numbered records one with a number.
	automatic int
	numbered  bool
}

func unbalancedBrace() error {
	return ValueError("a brace in the format has no partner").WithHint("for a brace itself, write it twice")
}

func (f *braceFormatter) expand(format string, depth int) (string, error) {
	if depth > 2 {
		return "", ValueError("the fields of the format nest too deeply")
	}
	var out []byte
	for {
		i := strings.IndexAny(format, "{}")
		if i < 0 {
			return string(append(out, format...)), nil
		}
		out, format = append(out, format[:i]...), format[i:]
		if len(format) > 1 && format[1] == format[0] {
			out, format = append(out, format[0]), format[2:]
			continue
		}
		end := closingBrace(format)
		if end < 0 {
			return "", unbalancedBrace()
		}
		text, err := f.field(format[1:end], depth)
		if out, format = append(out, text...), format[end+1:]; err == nil {
			err = CheckText(len(out))
		}
		if err != nil {
			return "", err
		}
	}
}

func closingBrace(s string) int {
	for i, open := 0, 0; i < len(s) && s[0] == '{'; i++ {
		switch s[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

func (f *braceFormatter) field(field string, depth int) (string, error) {
	v, rest, err := f.lookUp(field)
	if err != nil {
		return "", err
	}
	if len(rest) > 1 && rest[0] == '!' {
		if text, ok := converted(v, rest[1]); ok {
			v, rest = text, rest[2:]
		}
	}
	if rest != "" && rest[0] != ':' {
		return "", ValueError("{%s} is not a field of a format", field)
	}
	spec, err := f.expand(strings.TrimPrefix(rest, ":"), depth+1)
	if err != nil {
		return "", err
	}
	return Format(v, spec)
}

// cutName splits a field after its first name.
func cutName(field string) (name, rest string) {
	if i := strings.IndexAny(field, ".[!:"); i >= 0 {
		return field[:i], field[i:]
	}
	return field, ""
}

// lookUp follows the name, attributes and items that a field starts with.
func (f *braceFormatter) lookUp(field string) (v Value, rest string, err error) {
	name, rest := cutName(field)
	if v, err = f.argument(name); err != nil {
		return nil, "", err
	}
	for rest != "" && (rest[0] == '.' || rest[0] == '[') {
		if undefined, ok := v.(Undefined); ok && !undefined.Lenient {
			return nil, "", undefined.Err()
		}
		var found Value
		var ok bool
		if rest[0] == '.' {
			name, rest = cutName(rest[1:])
			found, ok = GetAttr(v, name)
		} else if name, rest, ok = strings.Cut(rest[1:], "]"); !ok {
			return nil, "", ValueError("{%s} lacks its ']'", field)
		} else if index, after := leadingNumber(name); after == "" {
			found, ok = GetItem(v, int64(index))
		} else {
			ok = false
		}
		if !ok {
			found, ok = GetItem(v, name)
		}
		if !ok {
			found = Undefined{Name: name, Owner: v, Owned: true}
		}
		v = found
	}
	return v, rest, nil
}

func (f *braceFormatter) argument(name string) (Value, error) {
	index, after := leadingNumber(name)
	if after != "" {
		if v, ok := f.args.Keyword(name); ok {
			return v, nil
		}
		return nil, LookupError("format() was given no value for {%s}", name).WithHint("for a brace itself, write it twice")
	}
	if name == "" {
		index = f.automatic
		f.automatic++
	} else {
		f.numbered = true
	}
	if f.numbered && f.automatic > 0 {
		return nil, ValueError("a format cannot mix {} with numbered fields")
	}
	if index >= len(f.args.Positional) {
		return nil, LookupError("the format needs at least %d value(s), and was given %d", index+1, len(f.args.Positional))
	}
	return f.args.Positional[index], nil
}
