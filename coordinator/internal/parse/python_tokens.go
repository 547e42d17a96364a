package parse

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"tenon/coordinator/internal/diag"
)

// This file cuts Python into tokens: enough to find calls and read their
// literal arguments without running anything.

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenName
	tokenNumber
	tokenString
	// tokenFormat is an f-string; its text is as written.
	tokenFormat
	tokenSymbol
)

type token struct {
	kind tokenKind
	text string
	pos  diag.Pos
	// startsStatement is set for the first token of a logical line.
	startsStatement bool
}

func (t token) is(text string) bool {
	return t.text == text && (t.kind == tokenName || t.kind == tokenSymbol)
}

// maxBrackets is how deeply Python's own parser lets brackets nest.
const maxBrackets = 200

type pythonLexer struct {
	source    string
	at        int
	pos       diag.Pos
	lineStart int
	open      []token
}

// tokenize returns the tokens of source, which starts at start, and then a tokenEnd.
func tokenize(source string, start diag.Pos) ([]token, error) {
	lexer := pythonLexer{source: source, pos: start}
	// Most sources are one short call.
	tokens := make([]token, 0, 8)
	for fresh := true; ; fresh = false {
		fresh = lexer.skipSpace() || fresh
		lexer.pos.Column = lexer.at - lexer.lineStart + 1
		next, err := lexer.next()
		if err != nil {
			return nil, err
		}
		next.startsStatement = fresh || next.kind == tokenEnd
		if tokens = append(tokens, next); next.kind == tokenEnd {
			return tokens, nil
		}
	}
}

func (x *pythonLexer) advance() {
	if x.source[x.at] == '\n' {
		x.pos.Line, x.lineStart = x.pos.Line+1, x.at+1
	}
	x.at++
}

// skipSpace passes white space and comments, and reports whether a logical line ended.
func (x *pythonLexer) skipSpace() (ended bool) {
	for joined := false; x.at < len(x.source); x.advance() {
		switch x.source[x.at] {
		case '#':
			for x.at+1 < len(x.source) && x.source[x.at+1] != '\n' {
				x.at++
			}
		case '\\':
			joined = true
		case '\n':
			ended, joined = ended || !joined && len(x.open) == 0, false
		case ' ', '\t', '\r', '\f':
		default:
			return ended
		}
	}
	return ended
}

func (x *pythonLexer) next() (token, error) {
	next, start := token{pos: x.pos}, x.at
	if x.at == len(x.source) {
		if len(x.open) > 0 {
			last := x.open[len(x.open)-1]
			return next, parseError(last.pos, "this %s is never closed", last.text)
		}
		return next, nil
	}
	isNumber := isDigit(x.source[start])
	for ; x.at < len(x.source); x.at++ {
		if b := x.source[x.at]; !isWordByte(b) && b < utf8.RuneSelf && (!isNumber || b != '.') {
			break
		}
	}
	next.text = x.source[start:x.at]
	switch prefix := strings.ToLower(next.text); {
	case x.at < len(x.source) && (x.source[x.at] == '"' || x.source[x.at] == '\'') && len(prefix) <= 2 && strings.Trim(prefix, "rbuf") == "":
		return x.quoted(next, prefix)
	case isNumber:
		next.kind = tokenNumber
	case next.text != "":
		next.kind = tokenName
	default:
		x.at++
		next.kind, next.text = tokenSymbol, x.source[start:x.at]
		return next, x.matchBracket(next)
	}
	return next, nil
}

func (x *pythonLexer) matchBracket(symbol token) error {
	const opening, closing = "([{", ")]}"
	if strings.Contains(opening, symbol.text) {
		if x.open = append(x.open, symbol); len(x.open) > maxBrackets {
			return parseError(symbol.pos, "brackets nest more than %d deep", maxBrackets)
		}
	} else if i := strings.Index(closing, symbol.text); i >= 0 {
		if len(x.open) == 0 || x.open[len(x.open)-1].text != opening[i:i+1] {
			return parseError(symbol.pos, "this %s closes nothing", symbol.text)
		}
		x.open = x.open[:len(x.open)-1]
	}
	return nil
}

func (x *pythonLexer) quoted(next token, prefix string) (token, error) {
	quote := x.source[x.at : x.at+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(x.source[x.at:], triple) {
		quote = triple
	}
	x.at += len(quote)
	start := x.at
	for ; !strings.HasPrefix(x.source[x.at:], quote); x.advance() {
		if x.at == len(x.source) || x.source[x.at] == '\n' && len(quote) == 1 {
			return next, parseError(next.pos, "this string is never closed")
		}
		if x.source[x.at] == '\\' && x.at+1 < len(x.source) {
			x.at++
		}
	}
	next.kind, next.text = tokenString, x.source[start:x.at]
	x.at += len(quote)
	if strings.Contains(prefix, "f") {
		next.kind = tokenFormat
	} else if !strings.Contains(prefix, "r") {
		next.text = unescape(next.text)
	}
	return next, nil
}

// unescape reads backslash escapes, and keeps the backslash of one that means nothing.
func unescape(text string) string {
	var plain strings.Builder
	for {
		before, rest, found := strings.Cut(text, `\`)
		if !found && plain.Len() == 0 {
			return text
		}
		if plain.WriteString(before); !found || rest == "" {
			return plain.String()
		}
		quote := byte('"')
		if rest[0] == '\'' {
			quote = '\''
		}
		letter, _, tail, err := strconv.UnquoteChar(text[len(before):], quote)
		switch {
		case rest[0] == '\n':
			text = rest[1:]
		case err != nil:
			plain.WriteByte('\\')
			text = rest
		default:
			plain.WriteRune(letter)
			text = tail
		}
	}
}
