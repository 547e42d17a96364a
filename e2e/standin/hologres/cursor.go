package hologres

import (
	"slices"
	"strings"

	"tenon/sdk/sqltext"
)

var syntax = sqltext.Syntax{DollarQuotes: true, EscapeStrings: true, NestedComments: true}

// cursor reads a statement's tokens from the left.
type cursor struct {
	sql    string
	tokens []sqltext.Token
}

func newCursor(sql string) *cursor { return &cursor{sql, slices.Collect(syntax.Tokens(sql))} }

func (c *cursor) at(words ...string) bool {
	return len(c.tokens) >= len(words) && slices.EqualFunc(c.tokens[:len(words)], words, sqltext.Token.Is)
}

func (c *cursor) atAny(words ...string) bool {
	return len(c.tokens) > 0 && slices.ContainsFunc(words, c.tokens[0].Is)
}

// take moves past the words if they come next.
func (c *cursor) take(words ...string) bool {
	found := c.at(words...)
	if found {
		c.tokens = c.tokens[len(words):]
	}
	return found
}

func (c *cursor) next() string {
	if len(c.tokens) == 0 {
		return ""
	}
	text := c.tokens[0].Text
	c.tokens = c.tokens[1:]
	return text
}

// rest gives the text of the tokens that are left.
func (c *cursor) rest() string {
	if len(c.tokens) == 0 {
		return ""
	}
	last := c.tokens[len(c.tokens)-1]
	return c.sql[c.tokens[0].Start : last.Start+len(last.Text)]
}

// find gives a cursor just past the words' first place, or nil. With outer set it looks only outside parentheses.
func (c *cursor) find(outer bool, words ...string) *cursor {
	depth := 0
	for scan := *c; len(scan.tokens) > 0; scan.next() {
		if (!outer || depth == 0) && scan.take(words...) {
			return &scan
		}
		depth += nesting(scan.tokens[0])
	}
	return nil
}

func (c *cursor) has(words ...string) bool { return c.find(false, words...) != nil }

func nesting(token sqltext.Token) int {
	switch token.Text {
	case "(", "[":
		return 1
	case ")", "]":
		return -1
	}
	return 0
}

// name reads a dotted name, and gives it as SQL with its parts as stored.
func (c *cursor) name() (sql string, parts []string) {
	for more := true; more; more = c.take(".") {
		part := c.next()
		sql, parts = sql+"."+part, append(parts, stored(part))
	}
	return sql[1:], parts
}

// group reads what is in parentheses. It gives nil if none come next.
func (c *cursor) group() *cursor {
	if !c.at("(") {
		return nil
	}
	depth := 0
	for i, token := range c.tokens {
		if depth += nesting(token); depth == 0 {
			inside := &cursor{c.sql, c.tokens[1:i]}
			c.tokens = c.tokens[i+1:]
			return inside
		}
	}
	return nil
}

// items cuts what is left at its outer commas. The cursor may be nil.
func (c *cursor) items() []*cursor {
	if c == nil {
		return nil
	}
	var items []*cursor
	start, depth := 0, 0
	for i, token := range c.tokens {
		if depth += nesting(token); depth == 0 && token.Is(",") {
			items, start = append(items, &cursor{c.sql, c.tokens[start:i]}), i+1
		}
	}
	return append(items, &cursor{c.sql, c.tokens[start:]})
}

// names reads a list of columns in parentheses.
func (c *cursor) names() []string {
	var names []string
	for _, item := range c.group().items() {
		names = append(names, stored(item.next()))
	}
	return names
}

// settings reads (key = value, ...).
func (c *cursor) settings() (map[string]string, error) {
	items := c.group().items()
	if items == nil {
		return nil, fail("42601", "syntax error at or near %q", c.next())
	}
	settings := map[string]string{}
	for _, item := range items {
		key := stored(item.next())
		if !item.take("=") || len(item.tokens) != 1 {
			return nil, fail("42601", "syntax error at or near %q", key)
		}
		settings[key] = unquoted(item.next(), "'")
	}
	return settings, nil
}

func unquoted(text, quote string) string {
	if inner, quoted := strings.CutPrefix(text, quote); quoted {
		return strings.ReplaceAll(strings.TrimSuffix(inner, quote), quote+quote, quote)
	}
	return text
}

func stored(name string) string {
	if strings.HasPrefix(name, `"`) {
		return unquoted(name, `"`)
	}
	return strings.ToLower(name)
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// id writes a relation's OID.
func id(name string) string { return syntax.Quote(name) + "::regclass::oid" }
