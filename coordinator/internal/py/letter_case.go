package py

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func isUpper(r rune) bool { return unicode.IsUpper(r) || unicode.Is(unicode.Other_Uppercase, r) }

func isLower(r rune) bool { return unicode.IsLower(r) || unicode.Is(unicode.Other_Lowercase, r) }

func isCased(r rune) bool { return isLower(r) || isUpper(r) || unicode.IsTitle(r) }

// spelledOut returns the letters of a character that has no capital of its own, or "".
func spelledOut(r rune) string {
	if r == 'ß' {
		return "ss"
	}
	if 'ﬀ' <= r && r <= 'ﬆ' {
		return [...]string{"ff", "fi", "fl", "ffi", "ffl", "st", "st"}[r-'ﬀ']
	}
	return ""
}

// recase gives each character the case that pick chooses from it and the one before, which is -1 at the start.
func recase(s string, pick func(previous, r rune) int) string {
	var out strings.Builder
	out.Grow(len(s))
	previous := rune(-1)
	for i, r := range s {
		following, _ := utf8.DecodeRuneInString(s[min(i+utf8.RuneLen(r), len(s)):])
		switch to, letters := pick(previous, r), spelledOut(r); {
		case to == unicode.LowerCase && r == 'İ':
			out.WriteString("i\u0307")
		case to == unicode.LowerCase && r == 'Σ' && isCased(previous) && !isCased(following):
			out.WriteRune('ς')
		case to == unicode.UpperCase && letters != "":
			out.WriteString(strings.ToUpper(letters))
		case to == unicode.TitleCase && letters != "":
			out.WriteString(strings.ToUpper(letters[:1]) + letters[1:])
		default:
			out.WriteRune(unicode.To(to, r))
		}
		previous = r
	}
	return out.String()
}

// Upper is Python's s.upper().
func Upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return recase(s, func(_, _ rune) int { return unicode.UpperCase })
}

// Lower is Python's s.lower().
func Lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return recase(s, func(_, _ rune) int { return unicode.LowerCase })
}

func lowerIf(condition bool, otherwise int) int {
	if condition {
		return unicode.LowerCase
	}
	return otherwise
}

// Capitalize is Python's s.capitalize().
func Capitalize(s string) string {
	return recase(s, func(previous, _ rune) int { return lowerIf(previous >= 0, unicode.TitleCase) })
}

func title(s string) string {
	return recase(s, func(previous, _ rune) int { return lowerIf(isCased(previous), unicode.TitleCase) })
}

func swapCase(s string) string {
	return recase(s, func(_, r rune) int { return lowerIf(isUpper(r), unicode.UpperCase) })
}

func caseFold(s string) string { return strings.Map(unicode.ToLower, Upper(s)) }

// hasOnlyCase reports whether s has cased letters, all of which are in the case that is asks for.
func hasOnlyCase(s string, is func(rune) bool) bool {
	return strings.ContainsFunc(s, is) && !strings.ContainsFunc(s, func(r rune) bool { return isCased(r) && !is(r) })
}

// IsLower is Python's s.islower().
func IsLower(s string) bool { return hasOnlyCase(s, isLower) }

// IsUpper is Python's s.isupper().
func IsUpper(s string) bool { return hasOnlyCase(s, isUpper) }
