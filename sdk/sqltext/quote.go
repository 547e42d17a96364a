package sqltext

import (
	"fmt"
	"strings"
)

// Quote writes text as a string literal.
func (s Syntax) Quote(text string) string {
	opening := "'"
	if (s.BackslashEscapes || s.EscapeStrings) && strings.Contains(text, `\`) {
		text = strings.ReplaceAll(text, `\`, `\\`)
		if !s.BackslashEscapes {
			// E'...' reads the same whatever standard_conforming_strings says.
			opening = "E'"
		}
	}
	return opening + strings.ReplaceAll(text, "'", "''") + "'"
}

// Bind puts a literal in place of each placeholder outside quotes and comments.
// With the placeholder "%s", "%%" stands for "%" everywhere, as in Python's drivers.
func (s Syntax) Bind(sql, placeholder string, literals []string) (string, error) {
	var bound strings.Builder
	copyText := func(text string) {
		if placeholder == "%s" {
			text = strings.ReplaceAll(text, "%%", "%")
		}
		bound.WriteString(text)
	}
	copied, skipTo, found := 0, 0, 0
	for token := range s.Tokens(sql) {
		rest := sql[token.Start:]
		switch {
		case token.Kind != Mark || token.Start < skipTo:
		case strings.HasPrefix(rest, "%%"):
			skipTo = token.Start + 2
		case strings.HasPrefix(rest, placeholder):
			copyText(sql[copied:token.Start])
			if found < len(literals) {
				if strings.HasPrefix(literals[found], "-") {
					// After a minus sign, it would start a comment.
					bound.WriteByte(' ')
				}
				bound.WriteString(literals[found])
			}
			copied, found = token.Start+len(placeholder), found+1
			skipTo = copied
		}
	}
	if found != len(literals) {
		return "", fmt.Errorf("the SQL has %d %s placeholders for %d values", found, placeholder, len(literals))
	}
	copyText(sql[copied:])
	return bound.String(), nil
}
