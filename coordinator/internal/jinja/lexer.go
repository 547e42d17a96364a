package jinja

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tenon/coordinator/internal/py"
)

type tokenKind uint8

const (
	tokEOF tokenKind = iota
	tokName
	tokString
	tokInteger
	tokFloat
	tokOutputEnd
	tokTagEnd
	tokLeftParen
	tokRightParen
	tokLeftBracket
	tokRightBracket
	tokLeftBrace
	tokRightBrace
	tokComma
	tokDot
	tokColon
	tokPipe
	tokAssign
	tokTilde
	tokSum     // + and -
	tokProduct // *, /, // and %
	tokPower
	tokCompare
)

type token struct {
	kind tokenKind
	at   int
	text string
}

// nextOpener returns the offset of the next {{, {% or {#, or len(s).
func nextOpener(s string, from int) int {
	for {
		i := strings.IndexByte(s[from:], '{')
		if i < 0 || from+i+1 == len(s) {
			return len(s)
		}
		from += i + 1
		if c := s[from]; c == '{' || c == '%' || c == '#' {
			return from - 1
		}
	}
}

func byteAt(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func skipSpace(s string, i int) int {
	for i < len(s) {
		c := s[i]
		if c == ' ' || c == '\n' {
			i++
			continue
		}
		if c > ' ' && c < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if !py.IsSpace(r) {
			break
		}
		i += size
	}
	return i
}

func trimRight(s string) string {
	for s != "" && (s[len(s)-1] == ' ' || s[len(s)-1] == '\n') {
		s = s[:len(s)-1]
	}
	return strings.TrimRightFunc(s, py.IsSpace)
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' }

// bareTag matches a tag that holds only word, such as {% raw %}, at offset i,
// and returns the offset after it and the white space that it swallows.
func bareTag(s string, i int, word string) (end int, ok bool) {
	if !strings.HasPrefix(s[i:], "{%") {
		return 0, false
	}
	i += 2
	if c := byteAt(s, i); c == '-' || c == '+' {
		i++
	}
	if i = skipSpace(s, i); !strings.HasPrefix(s[i:], word) {
		return 0, false
	}
	return closer(s, skipSpace(s, i+len(word)), "%}")
}

// closer matches a closing delimiter with its optional sign at offset i.
func closer(s string, i int, delimiter string) (end int, ok bool) {
	sign := byteAt(s, i)
	if sign == '-' || sign == '+' && delimiter != "}}" {
		i++
	}
	if !strings.HasPrefix(s[i:], delimiter) {
		return 0, false
	}
	if sign == '-' {
		return skipSpace(s, i+2), true
	}
	return i + 2, true
}

// findEndRaw returns where the next {% endraw %} starts and ends.
func findEndRaw(s string, from int) (start, end int, ok bool) {
	for start = nextOpener(s, from); start < len(s); start = nextOpener(s, start+1) {
		if end, ok = bareTag(s, start, "endraw"); ok {
			return start, end, true
		}
	}
	return 0, 0, false
}

// stringEnd returns the offset after the string literal that starts at i, or -1 if it is not closed.
func stringEnd(s string, i int) int {
	quote := s[i]
	for i++; i < len(s); i++ {
		switch s[i] {
		case quote:
			return i + 1
		case '\\':
			i++
		}
	}
	return -1
}

// advance reads the next token inside a tag.
func (p *parser) advance() {
	s := p.source
	start := skipSpace(s, p.offset)
	kind, end := tokEOF, start
	switch c := byteAt(s, start); {
	case start == len(s):
	case isLetter(c) || c >= utf8.RuneSelf:
		kind, end = tokName, p.nameEnd(start)
	case c == '\'' || c == '"':
		if kind, end = tokString, stringEnd(s, start); end < 0 {
			p.fail(p.errorAt(start, "this string is not closed").WithHint("add the closing %c", c))
		}
	case isDigit(c) || p.python && c == '.' && isDigit(byteAt(s, start+1)):
		kind, end = p.numberEnd(start)
	default:
		if p.brackets == 0 && p.closing != "" {
			if after, ok := closer(s, start, p.closing); ok {
				p.token, p.offset = token{tokTagEnd, start, p.closing}, after
				if p.closing == "}}" {
					p.token.kind = tokOutputEnd
				}
				return
			}
		}
		kind, end = p.operatorEnd(start)
	}
	p.token, p.offset = token{kind, start, s[start:end]}, end
}

func (p *parser) nameEnd(start int) int {
	s, end := p.source, start
	for end < len(s) {
		if c := s[end]; c < utf8.RuneSelf {
			if !isLetter(c) && !isDigit(c) {
				break
			}
			end++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[end:])
		if !unicode.In(r, unicode.L, unicode.Nl) && (end == start || !unicode.In(r, unicode.Mn, unicode.Mc, unicode.Nd, unicode.Pc)) {
			break
		}
		end += size
	}
	if end == start {
		p.failCharacter(start)
	}
	return end
}

func (p *parser) operatorEnd(start int) (tokenKind, int) {
	c, following := p.source[start], byteAt(p.source, start+1)
	switch {
	case following == '=' && (c == '=' || c == '!' || c == '<' || c == '>'):
		return tokCompare, start + 2
	case c == '*' && following == '*':
		return tokPower, start + 2
	case c == '/' && following == '/':
		return tokProduct, start + 2
	}
	var kind tokenKind
	switch c {
	case '(', '[', '{':
		kind = tokLeftParen + 2*tokenKind(strings.IndexByte("([{", c))
		p.brackets++
	case ')', ']', '}':
		kind = tokRightParen + 2*tokenKind(strings.IndexByte(")]}", c))
		p.brackets--
	case ',':
		kind = tokComma
	case '.':
		kind = tokDot
	case ':':
		kind = tokColon
	case '|':
		kind = tokPipe
	case '=':
		kind = tokAssign
	case '~':
		kind = tokTilde
	case '+', '-':
		kind = tokSum
	case '*', '/', '%':
		kind = tokProduct
	case '<', '>':
		kind = tokCompare
	default:
		p.failCharacter(start)
	}
	return kind, start + 1
}

func (p *parser) failCharacter(at int) {
	r, _ := utf8.DecodeRuneInString(p.source[at:])
	err := p.errorAt(at, "the character %q has no meaning in Jinja", r)
	switch r {
	case '&':
		err.Hint = "write 'and'"
	case '!':
		err.Hint = "write 'not'"
	case '#':
		err.Hint = "a comment, {# ... #}, must stand outside {{ }} and {% %}"
	case '‘', '’', '“', '”', '`':
		err.Hint = `put strings between plain quotes, ' or "`
	default:
		err.Hint = p.unclosedTagHint()
	}
	p.fail(err)
}

// digitsEnd skips digits of the base, each of which may follow one underscore.
func digitsEnd(s string, i int, digits string) int {
	for {
		next := i
		if byteAt(s, next) == '_' {
			next++
		}
		if strings.IndexByte(digits, byteAt(s, next)) < 0 {
			return i
		}
		i = next + 1
	}
}

func (p *parser) numberEnd(start int) (tokenKind, int) {
	const decimal = "0123456789"
	s := p.source
	whole := digitsEnd(s, start, decimal)
	// In a.0.1 the numbers are indexes.
	if end := whole; byteAt(s, start-1) != '.' {
		if byteAt(s, end) == '.' && (p.python || isDigit(byteAt(s, end+1))) {
			end = digitsEnd(s, end+1, decimal)
		}
		if exponent := end + 1; byteAt(s, end)|0x20 == 'e' {
			if c := byteAt(s, exponent); c == '+' || c == '-' {
				exponent++
			}
			if isDigit(byteAt(s, exponent)) {
				end = digitsEnd(s, exponent, decimal)
			}
		}
		if end > whole {
			return tokFloat, end
		}
	}
	if s[start] != '0' {
		return tokInteger, max(whole, start+1)
	}
	if base := strings.IndexByte("box", byteAt(s, start+1)|0x20); base >= 0 {
		if end := digitsEnd(s, start+2, [...]string{"01", "01234567", decimal + "abcdefABCDEF"}[base]); end > start+2 {
			return tokInteger, end
		}
	}
	return tokInteger, digitsEnd(s, start, "0")
}

// unquote returns the value of the current string token, by Python's escapes.
func (p *parser) unquote() string {
	rest := p.token.text[1 : len(p.token.text)-1]
	if strings.IndexByte(rest, '\\') < 0 {
		return rest
	}
	value := make([]byte, 0, len(rest))
	for {
		plain, escaped, found := strings.Cut(rest, `\`)
		if value = append(value, plain...); !found {
			return string(value)
		}
		value, rest = p.appendEscape(value, escaped)
	}
}

// appendEscape reads the escape that s, the text after a backslash, starts with.
func (p *parser) appendEscape(value []byte, s string) (longer []byte, rest string) {
	c := s[0]
	if i := strings.IndexByte(`\'"abfnrtv`, c); i >= 0 {
		return append(value, "\\'\"\a\b\f\n\r\t\v"[i]), s[1:]
	}
	if octal := len(s[:min(3, len(s))]) - len(strings.TrimLeft(s[:min(3, len(s))], "01234567")); octal > 0 {
		code, _ := strconv.ParseUint(s[:octal], 8, 32)
		return utf8.AppendRune(value, rune(code)), s[octal:]
	}
	if i := strings.IndexByte("xuU", c); i >= 0 {
		end := 1 + 2<<i
		code, err := strconv.ParseUint(s[1:min(end, len(s))], 16, 32)
		if err != nil || end > len(s) || code > unicode.MaxRune {
			p.fail(p.errorAt(p.token.at, `in this string, \%c must be followed by the %d hexadecimal digits of a character`, c, end-1).
				WithHint(`for a backslash itself, write \\`))
		}
		return utf8.AppendRune(value, rune(code)), s[end:]
	}
	switch c {
	case '\n':
		return value, s[1:]
	case 'N':
		p.fail(p.errorAt(p.token.at, `in this string, \N starts the name of a character, which is not supported`).
			WithHint(`for a backslash itself, write \\; for a character, write it or its \u code`))
	}
	return append(value, '\\'), s
}
