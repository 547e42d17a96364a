package pylib

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"tenon/coordinator/internal/py"
)

// match is re.Match.
type match struct {
	pattern *pattern
	subject string
	text    []rune
	start   int
	// spans holds each group's start and end in text, or -1 for one that took no part.
	spans [][2]int
}

func (m *match) group(number int, absent py.Value) py.Value {
	if span := m.spans[number]; span[0] >= 0 {
		return string(m.text[span[0]:span[1]])
	}
	return absent
}

func (m *match) groups(absent py.Value) py.Tuple {
	groups := make(py.Tuple, len(m.spans)-1)
	for i := range groups {
		groups[i] = m.group(i+1, absent)
	}
	return groups
}

func (m *match) TypeName() string { return "re.Match" }

func (m *match) Repr() string {
	shown := []rune(py.Repr(m.group(0, nil)))
	return fmt.Sprintf("<re.Match object; span=(%d, %d), match=%s>", m.spans[0][0], m.spans[0][1], string(shown[:min(len(shown), 50)]))
}

func (m *match) Item(key py.Value) (py.Value, bool) {
	number, err := m.pattern.groupNumber(key)
	return m.group(number, nil), err == nil
}

func (m *match) Attr(name string) (py.Value, bool) {
	switch name {
	case "string":
		return m.subject, true
	case "re":
		return m.pattern, true
	case "pos":
		return int64(m.start), true
	case "endpos":
		return int64(len(m.text)), true
	case "lastindex":
		return m.lastIndex(), true
	case "lastgroup":
		for groupName, number := range m.pattern.names.All() {
			if py.Equal(number, m.lastIndex()) {
				return groupName, true
			}
		}
		return nil, true
	case "group":
		return method(name, m.selectGroups)
	case "groups":
		return unary(name, "default?", func(absent py.Value) (py.Value, error) { return m.groups(absent), nil })
	case "groupdict":
		return unary(name, "default?", func(absent py.Value) (py.Value, error) {
			named := py.NewDict(0)
			for groupName, number := range m.pattern.names.All() {
				named.Set(groupName, m.group(int(number.(int64)), absent))
			}
			return named, nil
		})
	case "start", "end", "span":
		return unary(name, "group?", func(group py.Value) (py.Value, error) { return m.position(name, group) })
	case "expand":
		return unary(name, "template", func(source string) (py.Value, error) {
			pieces, err := m.pattern.parseTemplate(source)
			if err != nil {
				return nil, err
			}
			return pieces.expand(m)
		})
	}
	return nil, false
}

// lastIndex is the group that ended last, the outermost of those that ended together.
func (m *match) lastIndex() (last py.Value) {
	end := -1
	for number, span := range m.spans[1:] {
		if span[1] > end {
			last, end = int64(number+1), span[1]
		}
	}
	return last
}

func (m *match) selectGroups(args py.Args) (py.Value, error) {
	var wanted []py.Value
	if err := args.Bind("group", "*", &wanted); err != nil || len(wanted) == 0 {
		return m.group(0, nil), err
	}
	groups := make(py.Tuple, len(wanted))
	for i, group := range wanted {
		number, err := m.pattern.groupNumber(group)
		if err != nil {
			return nil, err
		}
		groups[i] = m.group(number, nil)
	}
	if len(groups) == 1 {
		return groups[0], nil
	}
	return groups, nil
}

func (m *match) position(which string, group py.Value) (py.Value, error) {
	if group == nil {
		group = int64(0)
	}
	number, err := m.pattern.groupNumber(group)
	span := py.Tuple{int64(m.spans[number][0]), int64(m.spans[number][1])}
	switch which {
	case "start":
		return span[0], err
	case "end":
		return span[1], err
	}
	return span, err
}

// template is a replacement: texts, each followed by a group unless that is -1.
type template []templatePiece

type templatePiece struct {
	text  string
	group int
}

func (t template) expand(m *match) (string, error) {
	var expanded strings.Builder
	for _, piece := range t {
		if expanded.WriteString(piece.text); piece.group >= 0 {
			expanded.WriteString(m.group(piece.group, "").(string))
		}
		if err := py.CheckText(expanded.Len()); err != nil {
			return "", err
		}
	}
	return expanded.String(), nil
}

func (p *pattern) parseTemplate(source string) (template, error) {
	var pieces template
	for rest := source; ; {
		literal, after, escaped := strings.Cut(rest, `\`)
		piece := templatePiece{text: literal, group: -1}
		if !escaped {
			return append(pieces, piece), nil
		}
		var group py.Value
		if char, length := characterEscape(after, false); length > 0 {
			piece.text, rest = literal+string(char), after[length:]
		} else if name, tail, closed := strings.Cut(after, ">"); closed && strings.HasPrefix(name, "g<") {
			group, rest = name[2:], tail
			if number, err := strconv.ParseInt(name[2:], 10, 64); err == nil {
				group = number
			}
		} else if c := (cursor{rest: after}); c.atDigit() {
			group = int64(c.number(1, 2, 99))
			rest = c.rest
		} else if after == "" || after[0] < unicode.MaxASCII && unicode.IsLetter(rune(after[0])) {
			return nil, py.ValueError(`the replacement %s has the unknown escape \%.1s`, py.Brief(source), after)
		} else {
			piece.text, rest = literal+`\`, after
		}
		if group != nil {
			var err error
			if piece.group, err = p.groupNumber(group); err != nil {
				return nil, err
			}
		}
		pieces = append(pieces, piece)
	}
}
