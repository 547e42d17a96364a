package py

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

func textMethods() methodTable {
	all := func(is func(rune) bool) Method {
		return plain(func(s string) bool { return s != "" && strings.TrimFunc(s, is) == "" })
	}
	return methodTable{
		"upper": plain(Upper), "lower": plain(Lower), "capitalize": plain(Capitalize),
		"title": plain(title), "swapcase": plain(swapCase), "casefold": plain(caseFold),
		"islower": plain(IsLower), "isupper": plain(IsUpper), "isascii": plain(isASCII),
		"istitle":      plain(func(s string) bool { return strings.ContainsFunc(s, isCased) && title(s) == s }),
		"isidentifier": plain(isIdentifier),
		"isprintable":  plain(func(s string) bool { return strings.TrimFunc(s, unicode.IsPrint) == "" }),
		"isspace":      all(IsSpace), "isalpha": all(unicode.IsLetter),
		"isdecimal": all(unicode.IsDigit), "isnumeric": all(unicode.IsNumber),
		"isdigit": all(func(r rune) bool {
			return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", r)
		}),
		"isalnum": all(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }),

		"strip": on(strip), "lstrip": on(strip), "rstrip": on(strip),
		"removeprefix": on(removeAffix), "removesuffix": on(removeAffix),
		"startswith": on(hasAffix), "endswith": on(hasAffix),
		"find": on(search), "rfind": on(search), "index": on(search), "rindex": on(search), "count": on(search),
		"split": on(split), "rsplit": on(split), "splitlines": on(splitLines),
		"partition": on(partition), "rpartition": on(partition),
		"center": on(justify), "ljust": on(justify), "rjust": on(justify), "zfill": on(zeroFill),
		"join": on(join), "replace": on(replace), "expandtabs": on(expandTabs),
		"format": on(formatMethod), "format_map": on(formatMethod),
		"maketrans": on(makeTranslation), "translate": on(translate), "encode": on(encode),
	}
}

func isIdentifier(s string) bool {
	first, _ := utf8.DecodeRuneInString(s)
	return (first == '_' || unicode.In(first, unicode.L, unicode.Nl)) && !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.Nl, unicode.Nd, unicode.Mn, unicode.Mc, unicode.Pc)
	})
}

func strip(s, name string, args Args) (Value, error) {
	var chars Value
	if err := args.Bind(name, "chars?", &chars); err != nil {
		return nil, err
	}
	stripped := IsSpace
	if set, ok := chars.(string); ok {
		stripped = func(r rune) bool { return strings.ContainsRune(set, r) }
	} else if chars != nil {
		return nil, unsupported(chars, "the characters to strip must be a string, not %s")
	}
	if name != "rstrip" {
		s = strings.TrimLeftFunc(s, stripped)
	}
	if name != "lstrip" {
		s = strings.TrimRightFunc(s, stripped)
	}
	return s, nil
}

func removeAffix(s, name string, args Args) (Value, error) {
	var affix string
	err := args.Bind(name, "affix", &affix)
	if name == "removeprefix" {
		return strings.TrimPrefix(s, affix), err
	}
	return strings.TrimSuffix(s, affix), err
}

// window returns s[start:end] and the index at which it starts, which is -1 if start lies beyond the end.
func window(s string, within Slice) (part string, start int, err error) {
	if within.Start == nil && within.Stop == nil {
		return s, 0, nil
	}
	length := utf8.RuneCountInString(s)
	span, err := within.Indices(length)
	if asked, _ := AsInt(within.Start); err != nil || asked > int64(length) || span.Start > span.Stop {
		return "", -1, err
	}
	rest := s[byteOffset(s, int(span.Start)):]
	return rest[:byteOffset(rest, span.Len())], int(span.Start), nil
}

func hasAffix(s, name string, args Args) (Value, error) {
	var wanted Value
	var within Slice
	if err := args.Bind(name, "affix", &wanted, "start?", &within.Start, "end?", &within.Stop); err != nil {
		return nil, err
	}
	part, start, err := window(s, within)
	choices, several := wanted.(Tuple)
	if !several {
		choices = Tuple{wanted}
	}
	for _, choice := range choices {
		affix, ok := choice.(string)
		if !ok {
			return nil, unsupported(choice, name+"() takes a string or a tuple of strings, not %s")
		}
		if start >= 0 && (name == "startswith" && strings.HasPrefix(part, affix) || name == "endswith" && strings.HasSuffix(part, affix)) {
			return true, nil
		}
	}
	return false, err
}

func search(s, name string, args Args) (Value, error) {
	var wanted string
	var within Slice
	if err := args.Bind(name, "sub", &wanted, "start?", &within.Start, "end?", &within.Stop); err != nil {
		return nil, err
	}
	part, start, err := window(s, within)
	offset := -1
	switch {
	case err != nil:
		return nil, err
	case name == "count":
		return int64(strings.Count(part, wanted)) * boolToInt(start >= 0), nil
	case start >= 0 && name[0] == 'r':
		offset = strings.LastIndex(part, wanted)
	case start >= 0:
		offset = strings.Index(part, wanted)
	}
	if offset >= 0 {
		return int64(start + utf8.RuneCountInString(part[:offset])), nil
	}
	if strings.HasSuffix(name, "index") {
		return nil, ValueError("%s is not in the string %s", Brief(wanted), Brief(s))
	}
	return int64(-1), nil
}

func split(s, name string, args Args) (Value, error) {
	var given Value
	limit := -1
	if err := args.Bind(name, "sep?", &given, "maxsplit?", &limit); err != nil {
		return nil, err
	}
	separator, ok := given.(string)
	if given != nil && !ok {
		return nil, unsupported(given, "the separator must be a string, not %s")
	}
	if ok && separator == "" {
		return nil, ValueError("the separator cannot be empty").WithHint("to get the characters, use | list")
	}
	fromRight := name == "rsplit"
	var parts []Value
	for more := true; more; limit-- {
		part := s
		switch {
		case !ok:
			if part, s = cutWord(s, fromRight, limit == 0); part == "" {
				more = false
				continue
			}
		case limit == 0:
			more = false
		case fromRight:
			i := strings.LastIndex(s, separator)
			if more = i >= 0; more {
				s, part = s[:i], s[i+len(separator):]
			}
		default:
			part, s, more = strings.Cut(s, separator)
		}
		parts = append(parts, part)
		if err := CheckItems(len(parts)); err != nil {
			return nil, err
		}
	}
	if fromRight {
		slices.Reverse(parts)
	}
	return NewList(parts...), nil
}

// cutWord takes a word off one end of s, or all that is left if whole.
func cutWord(s string, fromRight, whole bool) (word, rest string) {
	notSpace := func(r rune) bool { return !IsSpace(r) }
	if fromRight {
		if s = strings.TrimRightFunc(s, IsSpace); !whole {
			rest = strings.TrimRightFunc(s, notSpace)
		}
		return s[len(rest):], rest
	}
	if s = strings.TrimLeftFunc(s, IsSpace); !whole {
		rest = strings.TrimLeftFunc(s, notSpace)
	}
	return s[:len(s)-len(rest)], rest
}

// SplitLines is Python's s.splitlines(keepEnds).
func SplitLines(s string, keepEnds bool) []string {
	var lines []string
	for s != "" {
		end := strings.IndexAny(s, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		next := end + size
		if keepEnds {
			end = next
		}
		lines, s = append(lines, s[:end]), s[next:]
	}
	return lines
}

func splitLines(s, name string, args Args) (Value, error) {
	var keepEnds bool
	err := args.Bind(name, "keepends?", &keepEnds)
	return ListOf(SplitLines(s, keepEnds)), err
}

func partition(s, name string, args Args) (Value, error) {
	var separator string
	if err := args.Bind(name, "sep", &separator); err != nil {
		return nil, err
	}
	if separator == "" {
		return nil, ValueError("the separator cannot be empty")
	}
	i, whole := strings.Index(s, separator), Tuple{s, "", ""}
	if name == "rpartition" {
		i, whole = strings.LastIndex(s, separator), Tuple{"", "", s}
	}
	if i < 0 {
		return whole, nil
	}
	return Tuple{s[:i], separator, s[i+len(separator):]}, nil
}

func justify(s, name string, args Args) (Value, error) {
	width, fill := 0, " "
	if err := args.Bind(name, "width", &width, "fillchar?", &fill); err != nil {
		return nil, err
	}
	if utf8.RuneCountInString(fill) != 1 {
		return nil, TypeError("the fill must be exactly one character")
	}
	if err := CheckText(max(width, 0)); err != nil {
		return nil, err
	}
	missing := max(width, utf8.RuneCountInString(s)) - utf8.RuneCountInString(s)
	left := 0
	switch name {
	case "rjust":
		left = missing
	case "center":
		left = missing/2 + missing&width&1
	}
	return strings.Repeat(fill, left) + s + strings.Repeat(fill, missing-left), nil
}

func zeroFill(s, name string, args Args) (Value, error) {
	var width int
	if err := args.Bind(name, "width", &width); err != nil {
		return nil, err
	}
	sign := ""
	if strings.IndexAny(s, "+-") == 0 {
		sign, s = s[:1], s[1:]
	}
	return FormatSpec{Fill: '0', Align: '=', Width: width}.Pad(sign, s)
}

// Join joins the Str of each item.
func Join(separator string, items []Value) (string, error) {
	var out []byte
	for i, item := range items {
		if i > 0 {
			out = append(out, separator...)
		}
		out = AppendStr(out, item)
		if err := CheckText(len(out)); err != nil {
			return "", err
		}
	}
	return string(out), nil
}

func join(separator, name string, args Args) (Value, error) {
	var iterable Value
	if err := args.Bind(name, "iterable", &iterable); err != nil {
		return nil, err
	}
	items, err := Items(iterable)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		if _, ok := item.(string); !ok {
			return nil, TypeError("join() takes only strings, and item %d is %s", i, Describe(item)).
				WithHint("the filter | join(...) takes values of any type")
		}
	}
	return Join(separator, items)
}

// Replace is Python's s.replace(old, replacement, count); a negative count means all.
func Replace(s, old, replacement string, count int) (string, error) {
	if growth := len(replacement) - len(old); growth > 0 && growth*(len(s)+1)+len(s) > MaxText {
		matches := strings.Count(s, old)
		if count >= 0 {
			matches = min(matches, count)
		}
		if err := CheckText(len(s) + growth*matches); err != nil {
			return "", err
		}
	}
	return strings.Replace(s, old, replacement, count), nil
}

func replace(s, name string, args Args) (Value, error) {
	var old, replacement string
	count := -1
	if err := args.Bind(name, "old", &old, "new", &replacement, "count?", &count); err != nil {
		return nil, err
	}
	return Replace(s, old, replacement, count)
}

func expandTabs(s, name string, args Args) (Value, error) {
	size := 8
	if err := args.Bind(name, "tabsize?", &size); err != nil {
		return nil, err
	}
	size = min(max(size, 0), MaxText)
	if err := CheckText(len(s) + size*strings.Count(s, "\t")); err != nil {
		return nil, err
	}
	var out strings.Builder
	column := 0
	for _, r := range s {
		if r != '\t' {
			out.WriteRune(r)
			column++
		} else if size > 0 {
			out.WriteString(strings.Repeat(" ", size-column%size))
		}
		if r == '\t' || r == '\n' || r == '\r' {
			column = 0
		}
	}
	return out.String(), nil
}

func makeTranslation(_, name string, args Args) (Value, error) {
	var from Value
	var to, dropped string
	if err := args.Bind(name, "x", &from, "y?", &to, "z?", &dropped); err != nil {
		return nil, err
	}
	var pairs [][2]Value
	if mapping, ok := from.(Mapping); ok {
		pairs = Pairs(mapping)
	} else {
		text, ok := from.(string)
		sources, targets := []rune(text), []rune(to)
		if !ok || len(sources) != len(targets) {
			return nil, ValueError("maketrans() takes a dict, or two strings of the same length")
		}
		for i, r := range sources {
			pairs = append(pairs, [2]Value{int64(r), int64(targets[i])})
		}
	}
	for _, r := range dropped {
		pairs = append(pairs, [2]Value{int64(r), nil})
	}
	table := NewDict(len(pairs))
	for _, pair := range pairs {
		if key, ok := pair[0].(string); ok {
			r, size := utf8.DecodeRuneInString(key)
			if size != len(key) || key == "" {
				return nil, ValueError("the keys given to maketrans() must be single characters")
			}
			pair[0] = int64(r)
		}
		if err := table.SetItem(pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	return table, nil
}

func translate(s, name string, args Args) (Value, error) {
	var table Value
	if err := args.Bind(name, "table", &table); err != nil {
		return nil, err
	}
	var out []byte
	for _, r := range s {
		replacement, found := GetItem(table, int64(r))
		if !found {
			replacement = int64(r)
		}
		switch replacement := replacement.(type) {
		case nil:
		case int64:
			out = utf8.AppendRune(out, rune(replacement))
		case string:
			out = append(out, replacement...)
		default:
			return nil, unsupported(replacement, "a character cannot be translated to a value of type %s")
		}
		if err := CheckText(len(out)); err != nil {
			return nil, err
		}
	}
	return string(out), nil
}

// bindEncoding reads the arguments of encode and decode. highest is the last character that the encoding has.
func bindEncoding(name string, args Args) (highest rune, onError string, err error) {
	encoding, onError := "utf-8", "strict"
	if err := args.Bind(name, "encoding?", &encoding, "errors?", &onError); err != nil {
		return 0, "", err
	}
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(encoding)) {
	case "utf8":
		return unicode.MaxRune, onError, nil
	case "ascii":
		return unicode.MaxASCII, onError, nil
	case "latin1", "iso88591":
		return unicode.MaxLatin1, onError, nil
	}
	return 0, "", LookupError("the encoding %s is not supported", Brief(encoding)).WithHint("use utf-8, ascii or latin-1")
}

func encode(s, name string, args Args) (Value, error) {
	highest, onError, err := bindEncoding(name, args)
	if err != nil || highest == unicode.MaxRune {
		return Bytes(s), err
	}
	var out []byte
	for _, r := range s {
		switch {
		case r <= highest:
			out = append(out, byte(r))
		case onError == "replace":
			out = append(out, '?')
		case onError != "ignore":
			return nil, ValueError("this encoding has no %q", r)
		}
	}
	return Bytes(out), nil
}

func bytesMethods() methodTable {
	return methodTable{"decode": on(decode), "hex": plain(func(b Bytes) string { return hex.EncodeToString([]byte(b)) })}
}

func decode(b Bytes, name string, args Args) (Value, error) {
	highest, onError, err := bindEncoding(name, args)
	var out []byte
	for i, size := 0, 1; i < len(b) && err == nil; i += size {
		r := rune(b[i])
		if highest == unicode.MaxRune {
			r, size = utf8.DecodeRuneInString(string(b[i:]))
		}
		switch {
		case r <= highest && (r != utf8.RuneError || size > 1):
			out = utf8.AppendRune(out, r)
		case onError == "replace":
			out = utf8.AppendRune(out, utf8.RuneError)
		case onError != "ignore":
			err = ValueError("byte %d is not valid in this encoding", i)
		}
	}
	return string(out), err
}
