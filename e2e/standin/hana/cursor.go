package hana

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"tenon/e2e/standin/hana/wire"
	"tenon/sdk/sqltext"
)

const (
	maxNameBytes         = 127
	maxPostgresNameBytes = 63
)

// cursor reads a statement's tokens. Its first mistake sticks.
type cursor struct {
	source string
	tokens []sqltext.Token
	at     int
	err    error
}

func newCursor(sql string) *cursor {
	tokens := slices.Collect(sqltext.Syntax{}.Tokens(sql))
	if last := len(tokens) - 1; last >= 0 && tokens[last].Is(";") {
		tokens = tokens[:last]
	}
	return &cursor{source: sql, tokens: tokens}
}

// peek gives an empty mark outside the statement.
func (c *cursor) peek(offset int) sqltext.Token {
	if at := c.at + offset; at >= 0 && at < len(c.tokens) {
		return c.tokens[at]
	}
	return sqltext.Token{Kind: sqltext.Mark}
}

func (c *cursor) next() sqltext.Token {
	c.at++
	return c.peek(-1)
}

func (c *cursor) done() bool { return c.at >= len(c.tokens) }

// sees reports whether the words, which have spaces between them, come next.
func (c *cursor) sees(words string) bool {
	offset := 0
	for word := range strings.FieldsSeq(words) {
		if !c.peek(offset).Is(word) {
			return false
		}
		offset++
	}
	return true
}

// is reports whether the words are all that is left.
func (c *cursor) is(words string) bool {
	return c.sees(words) && c.at+len(strings.Fields(words)) == len(c.tokens)
}

func (c *cursor) take(words string) bool {
	found := c.sees(words)
	if found {
		c.at += len(strings.Fields(words))
	}
	return found
}

// takeOne takes the first choice that comes next, and gives it in upper case, or "".
func (c *cursor) takeOne(choices ...string) string {
	if i := slices.IndexFunc(choices, c.take); i >= 0 {
		return strings.ToUpper(choices[i])
	}
	return ""
}

func (c *cursor) need(words string) {
	if !c.take(words) {
		c.fail(c.unexpected())
	}
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *cursor) unexpected() error {
	return syntaxError("incorrect syntax near %q", c.peek(0).Text)
}

// finish gives the first mistake, which may be that tokens are left.
func (c *cursor) finish() error {
	if !c.done() {
		c.fail(c.unexpected())
	}
	return c.err
}

// oneOf reports whether the token is among the words, which have spaces between them.
func oneOf(token sqltext.Token, words string) bool {
	for word := range strings.FieldsSeq(words) {
		if token.Is(word) {
			return true
		}
	}
	return false
}

func isName(token sqltext.Token) bool {
	return token.Kind == sqltext.Word && (token.Text[0] < '0' || token.Text[0] > '9') || strings.HasPrefix(token.Text, `"`)
}

// seesAlias reports whether the table before the cursor is given another name.
func (c *cursor) seesAlias() bool {
	return isName(c.peek(0)) && !oneOf(c.peek(0), clauseEnds+" join inner left right full cross on using with")
}

func unquote(text string) string {
	quote := text[:1]
	return strings.ReplaceAll(strings.TrimSuffix(text[1:], quote), quote+quote, quote)
}

// name reads a name and gives it as HANA stores it.
func (c *cursor) name() string {
	if !isName(c.peek(0)) {
		c.fail(c.unexpected())
		return ""
	}
	token := c.next()
	if token.Kind == sqltext.Word {
		return strings.Map(func(r rune) rune {
			if 'a' <= r && r <= 'z' {
				return r ^ ' '
			}
			return r
		}, token.Text)
	}
	return unquote(token.Text)
}

// text reads a string.
func (c *cursor) text() string {
	if !strings.HasPrefix(c.peek(0).Text, "'") {
		c.fail(c.unexpected())
		return ""
	}
	return unquote(c.next().Text)
}

// group reads what stands in parentheses.
func (c *cursor) group() *cursor {
	c.need("(")
	start := c.at
	for depth := 1; !c.done(); c.at++ {
		if c.sees("(") {
			depth++
		} else if c.sees(")") {
			if depth--; depth == 0 {
				c.at++
				return &cursor{source: c.source, tokens: c.tokens[start : c.at-1]}
			}
		}
	}
	c.fail(c.unexpected())
	return &cursor{}
}

// rest reads all that is left.
func (c *cursor) rest() *cursor {
	rest := &cursor{source: c.source, tokens: c.tokens[min(c.at, len(c.tokens)):]}
	c.at = len(c.tokens)
	return rest
}

// list reads items in parentheses, with commas between, and joins what item gives for each.
func (c *cursor) list(item func() string) []string {
	c.need("(")
	items := []string{item()}
	for c.take(",") {
		items = append(items, item())
	}
	c.need(")")
	return items
}

// columns reads a list of names, and gives them for PostgreSQL.
func (c *cursor) columns() []string { return c.list(func() string { return physical(c.name()) }) }

// String gives the source of all the tokens.
func (c *cursor) String() string {
	if len(c.tokens) == 0 {
		return ""
	}
	last := c.tokens[len(c.tokens)-1]
	return c.source[c.tokens[0].Start : last.Start+len(last.Text)]
}

func (c *cursor) isScript() bool {
	return slices.ContainsFunc([]string{"do", "call", "create procedure", "create or replace procedure"}, c.sees)
}

// function tells a query or a change of rows from other statements.
func (c *cursor) function() (function wire.Function, isQuery bool) {
	switch first := c.peek(0); {
	case oneOf(first, "select with ("):
		return wire.Select, true
	case oneOf(first, "insert upsert"):
		return wire.Insert, true
	case oneOf(first, "update merge"):
		return wire.Update, true
	case first.Is("delete"):
		return wire.Delete, true
	}
	return wire.DDL, false
}

// object is the stored name of a table, view or index.
type object struct{ schema, name string }

func (s *session) object(c *cursor) object {
	o := object{s.schema, c.name()}
	if c.take(".") {
		o = object{o.name, c.name()}
	}
	if c.sees(".") {
		c.fail(unsupported("a name with a database in it"))
	}
	return o
}

func (o object) String() string { return o.schema + "." + o.name }

func (o object) physical() string { return physical(o.schema) + "." + physical(o.name) }

// id is SQL for the number by which the catalog knows a relation.
func (o object) id() string { return literal(o.physical()) + "::regclass" }

func (o object) match() string {
	return "schema_name = " + literal(o.schema) + " and name = " + literal(o.name)
}

func swapCase(name string) string {
	return strings.Map(func(r rune) rune {
		if lower := r | ' '; 'a' <= lower && lower <= 'z' {
			return r ^ ' '
		}
		return r
	}, name)
}

// physical writes the name under which PostgreSQL keeps something.
func physical(name string) string {
	if len(name) > maxPostgresNameBytes {
		name = fmt.Sprintf("%.24x", sha256.Sum256([]byte(name)))
	}
	return `"` + strings.ReplaceAll(swapCase(name), `"`, `""`) + `"`
}

func literal(text string) string { return sqltext.Syntax{}.Quote(text) }

func commas(items []string) string { return strings.Join(items, ", ") }
