package selection

import (
	"fmt"
	"regexp"
	"strings"
)

func hasWildcard(text string) bool { return strings.ContainsAny(text, "*?[]") }

// pattern returns a matcher for a shell pattern by the rules of Python's fnmatch:
// `*` matches any text, slashes and dots too, and a stray `[` is itself.
func pattern(text string) func(string) bool {
	if text == "*" {
		return func(string) bool { return true }
	}
	if !hasWildcard(text) {
		return func(name string) bool { return name == text }
	}
	var expression strings.Builder
	letters := []rune(text)
	unclosed := false
	for i := 0; i < len(letters); i++ {
		end := -1
		if letters[i] == '[' && !unclosed {
			end = classEnd(letters, i)
			unclosed = end < 0
		}
		switch {
		case letters[i] == '*':
			expression.WriteString(".*")
		case letters[i] == '?':
			expression.WriteString(".")
		case end > 0:
			expression.WriteString(class(letters[i+1 : end]))
			i = end
		default:
			expression.WriteString(regexp.QuoteMeta(string(letters[i])))
		}
	}
	compiled, err := regexp.Compile(`(?s)\A` + expression.String() + `\z`)
	if err != nil {
		// Only a pattern past the regexp package's size limit fails, and no name is that long.
		return func(string) bool { return false }
	}
	return compiled.MatchString
}

// classEnd returns the place of the `]` that closes the `[` at start, or -1.
func classEnd(letters []rune, start int) int {
	first := start + 1
	if first < len(letters) && letters[first] == '!' {
		first++
	}
	// The first member may itself be a `]`.
	for i := first + 1; i < len(letters); i++ {
		if letters[i] == ']' {
			return i
		}
	}
	return -1
}

func class(members []rune) string {
	var text strings.Builder
	text.WriteByte('[')
	if members[0] == '!' {
		text.WriteByte('^')
		members = members[1:]
	}
	// No name holds a NUL, which keeps the class valid when its ranges are all backwards.
	text.WriteString(`\x00`)
	for i := 0; i < len(members); i++ {
		low, high := members[i], members[i]
		if i+2 < len(members) && members[i+1] == '-' {
			high = members[i+2]
			i += 2
		}
		if low <= high {
			fmt.Fprintf(&text, `\x{%x}-\x{%x}`, low, high)
		}
	}
	return text.String() + "]"
}
