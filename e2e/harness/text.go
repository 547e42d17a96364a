package harness

import (
	"regexp"
	"strings"
	"testing"
)

// Model is a model's text. config is what goes inside config(), and may be empty.
func Model(config, query string) string {
	if config == "" {
		return query + "\n"
	}
	return "{{ config(" + config + ") }}\n" + query + "\n"
}

// FirstThen is a query that gives one thing on a first build and another afterwards.
func FirstThen(first, then string) string {
	return "{% if is_incremental() %}" + then + "{% else %}" + first + "{% endif %}"
}

// WantText checks that the text holds each of the parts.
func WantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Matching counts the statements that match a pattern, in any letter case and across lines.
func Matching(statements []string, pattern string) (count int) {
	matcher := regexp.MustCompile("(?is)" + pattern)
	for _, sql := range statements {
		if matcher.MatchString(sql) {
			count++
		}
	}
	return count
}
