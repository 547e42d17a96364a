package py

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSONError is a mistake in JSON text. It is an ErrValue.
type JSONError struct {
	Line, Column int
	Problem      string
}

func (e *JSONError) Error() string {
	return fmt.Sprintf("invalid JSON at line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

func (e *JSONError) Unwrap() error { return ErrValue }

// ParseJSON is Python's json.loads. Its strings share text's memory. A mistake is a *JSONError.
func ParseJSON(text string) (Value, error) {
	r := jsonReader{text: text}
	v, err := r.value(0)
	if err != nil {
		return nil, err
	}
	if r.skipSpace(); r.pos < len(text) {
		return nil, r.fail("there is more text after the value")
	}
	return v, nil
}

type jsonReader struct {
	text string
	pos  int
	// items and entries gather the open containers' contents, so that each is allocated once at its size.
	items   []Value
	entries []entry
}

func (r *jsonReader) fail(problem string) error {
	before := r.text[:r.pos]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return &JSONError{strings.Count(before, "\n") + 1, column, problem}
}

func (r *jsonReader) skipSpace() {
	for c := r.peek(); c == ' ' || c == '\n' || c == '\t' || c == '\r'; c = r.peek() {
		r.pos++
	}
}

func (r *jsonReader) peek() byte {
	if r.pos < len(r.text) {
		return r.text[r.pos]
	}
	return 0
}

func (r *jsonReader) take(word string) bool {
	found := strings.HasPrefix(r.text[r.pos:], word)
	if found {
		r.pos += len(word)
	}
	return found
}

func (r *jsonReader) takeMark(mark byte) bool {
	r.skipSpace()
	found := r.peek() == mark
	if found {
		r.pos++
	}
	return found
}

func (r *jsonReader) value(depth int) (Value, error) {
	switch {
	case depth > MaxDepth:
		return nil, r.fail(fmt.Sprintf("it nests deeper than the limit of %d levels", MaxDepth))
	case r.takeMark('"'):
		return r.stringRest()
	case r.takeMark('{'):
		return r.objectRest(depth)
	case r.takeMark('['):
		return r.arrayRest(depth)
	case r.take("null"):
		return nil, nil
	case r.take("true"):
		return true, nil
	case r.take("false"):
		return false, nil
	case r.take("NaN"):
		return math.NaN(), nil
	case r.take("Infinity"):
		return math.Inf(1), nil
	case r.take("-Infinity"):
		return math.Inf(-1), nil
	}
	return r.number()
}

func (r *jsonReader) arrayRest(depth int) (Value, error) {
	base := len(r.items)
	for !r.takeMark(']') {
		if len(r.items) > base && !r.takeMark(',') {
			return nil, r.fail("expected ',' or ']'")
		}
		item, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		r.items = append(r.items, item)
	}
	list := NewList(append([]Value(nil), r.items[base:]...)...)
	r.items = r.items[:base]
	return list, nil
}

func (r *jsonReader) objectRest(depth int) (Value, error) {
	base := len(r.entries)
	for !r.takeMark('}') {
		if len(r.entries) > base && !r.takeMark(',') {
			return nil, r.fail("expected ',' or '}'")
		}
		if !r.takeMark('"') {
			return nil, r.fail("expected a key in double quotes")
		}
		key, err := r.stringRest()
		if err != nil {
			return nil, err
		}
		if !r.takeMark(':') {
			return nil, r.fail("expected ':'")
		}
		value, err := r.value(depth + 1)
		if err != nil {
			return nil, err
		}
		r.entries = append(r.entries, entry{hash: key, value: value})
	}
	d := NewDict(len(r.entries) - base)
	for _, e := range r.entries[base:] {
		d.put(e)
	}
	r.entries = r.entries[:base]
	return d, nil
}

func (r *jsonReader) digits() bool {
	start := r.pos
	for isDigit(r.peek()) {
		r.pos++
	}
	return r.pos > start
}

func (r *jsonReader) number() (Value, error) {
	start := r.pos
	r.take("-")
	if !r.take("0") && !r.digits() {
		r.pos = start
		return nil, r.fail("expected a value")
	}
	wholeEnd := r.pos
	if r.take(".") && !r.digits() {
		return nil, r.fail("expected a digit")
	}
	if r.take("e") || r.take("E") {
		if _ = r.take("+") || r.take("-"); !r.digits() {
			return nil, r.fail("expected a digit")
		}
	}
	if r.pos > wholeEnd {
		return ParseFloat(r.text[start:r.pos])
	}
	n, err := ParseInt(r.text[start:r.pos], 10)
	if err != nil {
		return nil, r.fail("this number has too many digits")
	}
	return n, nil
}

func (r *jsonReader) stringRest() (string, error) {
	var unescaped []byte
	for plain := r.pos; r.pos < len(r.text); {
		switch c := r.text[r.pos]; {
		case c == '"':
			tail := r.text[plain:r.pos]
			r.pos++
			if unescaped == nil {
				return tail, nil
			}
			return string(append(unescaped, tail...)), nil
		case c == '\\':
			unescaped = append(unescaped, r.text[plain:r.pos]...)
			char, ok := r.escape()
			if !ok {
				return "", r.fail("this is not an escape that JSON has")
			}
			unescaped, plain = utf8.AppendRune(unescaped, char), r.pos
		case c < ' ':
			return "", r.fail("a control character in a string must be escaped")
		default:
			r.pos++
		}
	}
	return "", r.fail("a string is not closed")
}

func (r *jsonReader) escape() (rune, bool) {
	if char, ok := r.codeUnit(); ok {
		if afterHigh := r.pos; utf16.IsSurrogate(char) {
			low, _ := r.codeUnit()
			if char = utf16.DecodeRune(char, low); char == utf8.RuneError {
				r.pos = afterHigh
			}
		}
		return char, true
	}
	r.pos++
	short := strings.IndexByte(`n"\/trbf`, r.peek())
	if short < 0 {
		return 0, false
	}
	r.pos++
	return rune("\n\"\\/\t\r\b\f"[short]), true
}

func (r *jsonReader) codeUnit() (rune, bool) {
	rest := r.text[r.pos:]
	if len(rest) < 6 || rest[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(rest[2:6], 16, 16)
	if err == nil {
		r.pos += 6
	}
	return rune(unit), err == nil
}
