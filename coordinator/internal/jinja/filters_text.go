package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"tenon/coordinator/internal/py"
)

func callMethod(text, name string, args ...py.Value) (py.Value, error) {
	var receiver py.Value = text
	return py.FindMethod(receiver, name)(receiver, name, py.Args{Positional: args})
}

func filterTrim(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	var chars py.Value
	if err := args.Bind("trim", "chars?", &chars); err != nil || chars == nil {
		return py.Strip(py.Str(v)), err
	}
	return callMethod(py.Str(v), "strip", chars)
}

func filterCenter(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	width := int64(80)
	if err := args.Bind("center", "width?", &width); err != nil {
		return nil, err
	}
	return callMethod(py.Str(v), "center", width)
}

func filterReplace(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	var old, replacement py.Value
	count := -1
	if err := args.Bind("replace", "old", &old, "new", &replacement, "count?", &count); err != nil {
		return nil, err
	}
	return py.Replace(py.Str(v), py.Str(old), py.Str(replacement), count)
}

func filterFormat(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	switch {
	case len(args.Keywords) == 0:
		return py.Interpolate(py.Str(v), py.Tuple(args.Positional))
	case len(args.Positional) == 0:
		return py.Interpolate(py.Str(v), args.KeywordDict())
	}
	return nil, py.TypeError("format takes its values by position or by name, not both")
}

// titleCase differs from str.title: words start only after white space, a hyphen or an opening bracket.
func titleCase(s string) string {
	separates := func(r rune) bool { return py.IsSpace(r) || strings.ContainsRune("-({[<", r) }
	var out strings.Builder
	for s != "" {
		word := strings.TrimLeftFunc(s, separates)
		out.WriteString(s[:len(s)-len(word)])
		s = strings.TrimLeftFunc(word, func(r rune) bool { return !separates(r) })
		word = word[:len(word)-len(s)]
		_, size := utf8.DecodeRuneInString(word)
		out.WriteString(py.Upper(word[:size]) + py.Lower(word[size:]))
	}
	return out.String()
}

func isWordCharacter(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func countWords(s string) int64 {
	return int64(len(strings.FieldsFunc(s, func(r rune) bool { return !isWordCharacter(r) })))
}

// indentation reads a width, or the text to indent with.
func indentation(width py.Value) (string, error) {
	if text, ok := width.(string); ok {
		return text, nil
	}
	spaces, err := py.Binary(py.Mul, " ", width)
	return py.Str(spaces), err
}

func filterIndent(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	var width py.Value = int64(4)
	var first, blank bool
	if err := args.Bind("indent", "width?", &width, "first?", &first, "blank?", &blank); err != nil {
		return nil, err
	}
	text, ok := v.(string)
	if !ok {
		return nil, wrongType(v, "indent needs a string, not %s")
	}
	indent, err := indentation(width)
	lines := py.SplitLines(text+"\n", false)
	if err == nil {
		err = py.CheckText(len(text) + len(lines)*len(indent))
	}
	if err != nil {
		return nil, err
	}
	for i, line := range lines {
		if choose(i == 0, first, blank || line != "") {
			lines[i] = indent + line
		}
	}
	return strings.Join(lines, "\n"), nil
}

func filterTruncate(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	length, end, leeway, midWord := 255, "...", 5, false
	if err := args.Bind("truncate", "length?", &length, "killwords?", &midWord, "end?", &end, "leeway?", &leeway); err != nil {
		return nil, err
	}
	if length < utf8.RuneCountInString(end) || leeway < 0 {
		return nil, py.ValueError("truncate needs a length that leaves room for %s, and a leeway of 0 or more", py.Brief(end))
	}
	size, err := py.Len(v)
	if err != nil || size-leeway <= length {
		return v, err
	}
	text, ok := v.(string)
	if !ok {
		return nil, wrongType(v, "truncate needs a string, not %s")
	}
	kept := string([]rune(text)[:length-utf8.RuneCountInString(end)])
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !midWord {
		kept = kept[:space]
	}
	return kept + end, nil
}

func filterWordWrap(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	w, separator := wrapper{width: 79, breakLong: true, hyphens: true}, "\n"
	err := args.Bind("wordwrap", "width?", &w.width, "break_long_words?", &w.breakLong, "wrapstring?", &separator, "break_on_hyphens?", &w.hyphens)
	if err != nil {
		return nil, err
	}
	text, ok := v.(string)
	if !ok {
		return nil, wrongType(v, "wordwrap needs a string, not %s")
	}
	if w.width < 1 {
		return nil, py.ValueError("wordwrap needs a width of 1 or more")
	}
	var lines []py.Value
	for _, paragraph := range py.SplitLines(text, false) {
		wrapped := w.wrap([]rune(paragraph))
		lines = append(lines, choose(wrapped == nil, []py.Value{""}, wrapped)...)
	}
	return py.Join(separator, lines)
}

// wrapper fills lines as Python's textwrap does.
type wrapper struct {
	width              int
	breakLong, hyphens bool
}

// breaksAt reports whether a line may end before text[i].
func (w wrapper) breaksAt(text []rune, i int) bool {
	at := func(offset int) rune {
		if j := i + offset; j >= 0 && j < len(text) {
			return text[j]
		}
		return ' '
	}
	letter := func(offset int) bool { return isWordCharacter(at(offset)) && !unicode.IsDigit(at(offset)) }
	if i == len(text) || isBlank(at(-1)) != isBlank(at(0)) {
		return true
	}
	if !w.hyphens {
		return false
	}
	afterHyphen := at(-1) == '-' && letter(-2) && (letter(-3) || at(-3) == '-' && letter(-4)) && letter(0) && (letter(1) || at(1) == '-' && letter(2))
	dashAt := func(offset int) bool {
		return isWordCharacter(at(offset-1)) && at(offset) == '-' && at(offset+1) == '-' && isWordCharacter(at(offset+2))
	}
	return afterHyphen || dashAt(0) || dashAt(-2)
}

func isBlank(r rune) bool { return r == ' ' || '\t' <= r && r <= '\r' }

func (w wrapper) wrap(text []rune) (lines []py.Value) {
	// pieceEnd returns the next break after i. It looks no further than a line's length unless it has to.
	pieceEnd := func(i int) int {
		end := i + 1
		for !w.breaksAt(text, end) && (end-i <= w.width || !w.breakLong || isBlank(text[i])) {
			end++
		}
		return end
	}
	for start := 0; start < len(text); {
		if lines != nil && isBlank(text[start]) {
			start = pieceEnd(start)
		}
		end, next := start, start
		for end < len(text) {
			if next = pieceEnd(end); next-start > w.width {
				break
			}
			end = next
		}
		cutLong := next-end > w.width && w.breakLong
		if cutLong {
			end = w.cutLongWord(text, end, start+w.width)
		} else if end == start {
			end = next
		}
		line := string(text[start:end])
		if !cutLong || end > start && end < len(text) && isBlank(text[end]) {
			line = strings.TrimRightFunc(line, isBlank)
		}
		if line != "" {
			lines = append(lines, line)
		}
		start = end
	}
	return lines
}

// cutLongWord returns where to cut a word that starts at from and passes limit: after its last hyphen, if it has one.
func (w wrapper) cutLongWord(text []rune, from, limit int) int {
	for i := limit - 1; i > from && w.hyphens; i-- {
		if text[i] == '-' && strings.Trim(string(text[from:i]), "-") != "" {
			return i + 1
		}
	}
	return limit
}
