package sqltext

import (
	"slices"
	"strings"
)

const space = " \t\n\v\f\r"

// Split cuts a script into statements, without their semicolons. Pieces that
// hold only comments are left out.
func (s Syntax) Split(script string) []string {
	var (
		statements    []string
		start, tokens int
		parentheses   int
		blocks        int
		previous      Token
	)
	for token := range s.Tokens(script) {
		switch {
		case token.Is(";") && parentheses == 0 && blocks == 0:
			if tokens > 0 {
				statements = append(statements, strings.Trim(script[start:token.Start], space))
			}
			start, tokens, previous = token.Start+1, 0, Token{}
			continue
		case token.Is("("):
			parentheses++
		case token.Is(")"):
			parentheses = max(parentheses-1, 0)
		case token.Kind == Word && tokens > 0:
			blocks += s.blockChange(previous, token, blocks > 0)
		}
		tokens, previous = tokens+1, token
	}
	if tokens > 0 {
		statements = append(statements, strings.Trim(script[start:], space))
	}
	return statements
}

// blockChange gives +1 for a word that opens a block and -1 for one that closes it.
func (s Syntax) blockChange(previous, word Token, inside bool) int {
	switch {
	case s.Blocks && word.Is("begin"), !s.Blocks && word.Is("atomic") && previous.Is("begin"):
		return 1
	case s.Blocks && previous.Is("end") && slices.ContainsFunc([]string{"if", "for", "while", "loop"}, word.Is):
		// That END closed something that was never counted.
		return 1
	case !inside:
	case word.Is("end"):
		return -1
	case word.Is("case"):
		return 1
	}
	return 0
}

// SplitList cuts SQL at the commas outside parentheses and brackets.
func (s Syntax) SplitList(list string) []string {
	var items []string
	start, depth := 0, 0
	for token := range s.Tokens(list) {
		switch token.Text {
		case "(", "[":
			depth++
		case ")", "]":
			depth--
		case ",":
			if depth == 0 {
				items = append(items, strings.Trim(list[start:token.Start], space))
				start = token.Start + 1
			}
		}
	}
	return append(items, strings.Trim(list[start:], space))
}

// Leading gives up to n of a statement's first tokens, in lower case.
func (s Syntax) Leading(statement string, n int) []string {
	var words []string
	for token := range s.Tokens(statement) {
		if words = append(words, strings.ToLower(token.Text)); len(words) == n {
			break
		}
	}
	return words
}

// Mentions reports whether sql holds the bare word, outside quotes and comments.
func (s Syntax) Mentions(sql, word string) bool {
	for token := range s.Tokens(sql) {
		if token.Is(word) {
			return true
		}
	}
	return false
}

// IsName reports whether sql is one name, bare or quoted, and nothing more.
func (s Syntax) IsName(sql string) bool {
	for token := range s.Tokens(sql) {
		return token.Text == sql && (token.Kind == Word && !isDigit(sql[0]) || sql[0] == '"' || sql[0] == '`')
	}
	return false
}
