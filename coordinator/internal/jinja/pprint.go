package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"tenon/coordinator/internal/py"
)

const (
	prettyWidth = 80
	// prettyDepth is how deeply containers are sorted and spread over lines; the rest print as they are.
	prettyDepth = 16
	// prettySize is the size in bytes past which a value prints on one line.
	prettySize = 16 << 20
)

// prettyPrint is Python's pprint.pformat.
func prettyPrint(v py.Value) string {
	if flat := py.Repr(v); len(flat) > prettySize {
		return flat
	}
	var p prettyPrinter
	p.print(withSortedKeys(v, nil), 0, 0, 0)
	return p.String()
}

// withSortedKeys returns a copy of v in which dicts and sets are in order. open holds the containers around v.
func withSortedKeys(v py.Value, open []py.Value) py.Value {
	if len(open) > prettyDepth || slices.ContainsFunc(open, func(outer py.Value) bool { return py.Same(outer, v) }) {
		return v
	}
	each := func(items []py.Value) []py.Value {
		copies := make([]py.Value, len(items))
		for i, item := range items {
			copies[i] = withSortedKeys(item, append(open, v))
		}
		return copies
	}
	switch x := v.(type) {
	case *py.List:
		return py.NewList(each(x.Items())...)
	case py.Tuple:
		return py.Tuple(each(x))
	case *py.Dict:
		keys, err := py.Sorted(x.Keys(), nil, false)
		if err != nil {
			keys = x.Keys()
		}
		sorted := py.NewDict(len(keys))
		for _, key := range keys {
			value, _ := x.Item(key)
			_ = sorted.SetItem(key, withSortedKeys(value, append(open, v))) // it was a key already
		}
		return sorted
	}
	return v
}

type prettyPrinter struct{ strings.Builder }

// print writes v from the column indent, keeping reserved columns free after its last line.
func (p *prettyPrinter) print(v py.Value, indent, reserved, depth int) {
	flat := py.Repr(v)
	if utf8.RuneCountInString(flat) <= prettyWidth-indent-reserved || depth > prettyDepth {
		p.WriteString(flat)
		return
	}
	spread := func(opening, closing string, count int, item func(i, reserved int)) {
		p.WriteString(opening)
		for i := range count {
			if i > 0 {
				p.WriteString(",\n" + strings.Repeat(" ", indent+1))
			}
			item(i, choose(i == count-1, reserved+len(closing), 1))
		}
		p.WriteString(closing)
	}
	sequence := func(opening, closing string, items []py.Value) {
		spread(opening, closing, len(items), func(i, reserved int) { p.print(items[i], indent+1, reserved, depth+1) })
	}
	switch x := v.(type) {
	case *py.List:
		sequence("[", "]", x.Items())
	case py.Tuple:
		sequence("(", choose(len(x) == 1, ",)", ")"), x)
	case *py.Dict:
		pairs := py.Pairs(x)
		spread("{", "}", len(pairs), func(i, reserved int) {
			key := py.Repr(pairs[i][0]) + ": "
			p.WriteString(key)
			p.print(pairs[i][1], indent+1+utf8.RuneCountInString(key), reserved, depth+1)
		})
	case string:
		p.longText(x, indent, reserved, depth == 0)
	default:
		p.WriteString(flat)
	}
}

// longText writes a string as adjacent literals, cut at line ends and after white space.
func (p *prettyPrinter) longText(text string, indent, reserved int, bracketed bool) {
	if bracketed {
		indent, reserved = indent+1, reserved+1
	}
	var literals []string
	lines := py.SplitLines(text, true)
	for i, line := range lines {
		for taken := 0; line != ""; {
			rest := strings.TrimLeftFunc(strings.TrimLeftFunc(line[taken:], func(r rune) bool { return !py.IsSpace(r) }), py.IsSpace)
			end := len(line) - len(rest)
			room := prettyWidth - indent - choose(rest == "" && i == len(lines)-1, reserved, 0)
			if taken > 0 && utf8.RuneCountInString(py.Repr(line[:end])) > room {
				end = taken
			} else if taken = end; rest != "" {
				continue
			}
			literals, line, taken = append(literals, py.Repr(line[:end])), line[end:], 0
		}
	}
	joined := strings.Join(literals, "\n"+strings.Repeat(" ", indent))
	switch {
	case len(literals) < 2:
		joined = py.Repr(text)
	case bracketed:
		joined = "(" + joined + ")"
	}
	p.WriteString(joined)
}
