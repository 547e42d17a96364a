// Package sqltext reads and writes SQL at the level of quotes, comments and
// words. A Syntax says how one warehouse spells those; its methods split scripts
// and lists, bind values and quote text.
package sqltext

import (
	"iter"
	"strings"
)

// Syntax is a warehouse's departures from standard SQL's quotes and comments.
type Syntax struct {
	// DollarQuotes allows $$text$$ and $tag$text$tag$.
	DollarQuotes bool
	// EscapeStrings allows E'text', in which a backslash escapes.
	EscapeStrings bool
	// BackslashEscapes makes a backslash escape in all 'text' and "text".
	BackslashEscapes bool
	// Backticks allows `name`.
	Backticks bool
	// NestedComments lets /* comments */ nest.
	NestedComments bool
	// Blocks makes any BEGIN inside a statement open a block that holds
	// semicolons, as BEGIN ATOMIC does everywhere.
	Blocks bool
}

// Kind is the sort of a Token.
type Kind int

// The kinds of token. A Word is a keyword, bare name or number; Quoted is a
// string or quoted name; a Mark is one byte of punctuation.
const (
	Word Kind = iota
	Quoted
	Mark
)

// Token is a piece of SQL that is neither white space nor a comment.
type Token struct {
	Kind Kind
	Text string
	// Start is the byte offset of Text.
	Start int
}

// Is reports whether the token is that word, in any letter case, or that mark.
func (t Token) Is(text string) bool { return strings.EqualFold(t.Text, text) }

// Tokens yields the tokens of sql. A quote or comment that is never closed runs
// to the end as one Quoted token, for the warehouse to complain of.
func (s Syntax) Tokens(sql string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for at := 0; at < len(sql); {
			length := s.blank(sql[at:])
			if length == 0 {
				var kind Kind
				kind, length = s.token(sql[at:])
				if !yield(Token{Kind: kind, Text: sql[at : at+length], Start: at}) {
					return
				}
			}
			at += length
		}
	}
}

// blank measures the white space or closed comment that text starts with.
func (s Syntax) blank(text string) int {
	switch {
	case text[0] == ' ' || '\t' <= text[0] && text[0] <= '\r':
		return 1
	case strings.HasPrefix(text, "--"):
		if end := strings.IndexAny(text, "\r\n"); end >= 0 {
			return end
		}
		return len(text)
	case strings.HasPrefix(text, "/*"):
		for at, depth := 2, 1; at+1 < len(text); at++ {
			if pair := text[at : at+2]; pair == "*/" {
				if at, depth = at+1, depth-1; depth == 0 {
					return at + 1
				}
			} else if pair == "/*" && s.NestedComments {
				at, depth = at+1, depth+1
			}
		}
	}
	return 0
}

func (s Syntax) token(text string) (Kind, int) {
	switch c := text[0]; {
	case strings.HasPrefix(text, "/*"):
		return Quoted, len(text)
	case c == '\'' || c == '"':
		return Quoted, quotedLength(text, s.BackslashEscapes)
	case c == '`' && s.Backticks:
		return Quoted, quotedLength(text, false)
	case (c == 'e' || c == 'E') && s.EscapeStrings && strings.HasPrefix(text[1:], "'"):
		return Quoted, 1 + quotedLength(text[1:], true)
	case c == '$' && s.DollarQuotes:
		if length := dollarQuotedLength(text); length > 0 {
			return Quoted, length
		}
	case isWordByte(c):
		length := 1
		for length < len(text) && (isWordByte(text[length]) || text[length] == '$') {
			length++
		}
		return Word, length
	}
	return Mark, 1
}

func quotedLength(text string, backslashes bool) int {
	for at := 1; at < len(text); at++ {
		switch {
		case text[at] == '\\' && backslashes:
			at++
		case text[at] != text[0]:
		case at+1 < len(text) && text[at+1] == text[0]:
			at++
		default:
			return at + 1
		}
	}
	return len(text)
}

// dollarQuotedLength gives 0 if text starts with a dollar that opens no quote, as in $1.
func dollarQuotedLength(text string) int {
	end := 1
	for end < len(text) && isWordByte(text[end]) {
		end++
	}
	if end == len(text) || text[end] != '$' || isDigit(text[1]) {
		return 0
	}
	tag := text[:end+1]
	if body := strings.Index(text[len(tag):], tag); body >= 0 {
		return body + 2*len(tag)
	}
	return len(text)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}
