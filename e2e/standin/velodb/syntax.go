package velodb

import (
	"slices"
	"strconv"
	"strings"

	"tenon/sdk"
	"tenon/sdk/sqltext"
)

// node is a token, or a pair of parentheses with all between them.
type node struct {
	sqltext.Token
	// spaced is set if white space or a comment comes before it.
	spaced bool
	inside nodes
}

// nodes is the unread part of a statement. Its methods read from the front.
type nodes []node

func read(sql string) nodes {
	stack, end := []nodes{nil}, 0
	for token := range (sqltext.Syntax{Backticks: true, BackslashEscapes: true}).Tokens(sql) {
		top := len(stack) - 1
		n := node{Token: token, spaced: token.Start > end}
		end = token.Start + len(token.Text)
		switch {
		case token.Is(";"):
		case token.Is(")"):
			stack[top-1][len(stack[top-1])-1].inside = stack[top]
			stack = stack[:top]
		// A partition's range opens with a bracket and closes with a parenthesis.
		case token.Is("("), token.Is("[") && len(stack[top]) > 0 && stack[top][len(stack[top])-1].Is("values"):
			n.Text = "("
			stack = append(stack[:top], append(stack[top], n), nil)
		default:
			stack[top] = append(stack[top], n)
		}
	}
	return stack[0]
}

func (n node) isString() bool { return n.Kind == sqltext.Quoted && n.Text[0] != '`' }

func (n node) isName() bool {
	return n.Kind == sqltext.Word && (n.Text[0] < '0' || n.Text[0] > '9') || n.Kind == sqltext.Quoted && !n.isString()
}

// value gives a word as it is, and a name or a string without its quotes.
func (n node) value() string {
	if n.Kind != sqltext.Quoted {
		return n.Text
	}
	quote, text := n.Text[0], n.Text[1:len(n.Text)-1]
	var value strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == quote {
			i++
		} else if c == '\\' && quote != '`' {
			i++
			if at := strings.IndexByte("0bnrtZ", text[i]); at >= 0 {
				c = "\x00\b\n\r\t\x1a"[at]
			} else if c = text[i]; c == '%' || c == '_' {
				value.WriteByte('\\')
			}
		}
		value.WriteByte(c)
	}
	return value.String()
}

// starts reports whether those words, separated by spaces, come next.
func (n nodes) starts(words string) bool {
	i := 0
	for word := range strings.FieldsSeq(words) {
		if i >= len(n) || !n[i].Is(word) {
			return false
		}
		i++
	}
	return true
}

// take reads the words if they come next.
func (n *nodes) take(words string) bool {
	found := n.starts(words)
	if found {
		*n = (*n)[strings.Count(words, " ")+1:]
	}
	return found
}

func (n *nodes) next() node {
	first := (*n)[0]
	*n = (*n)[1:]
	return first
}

func (n *nodes) value() string {
	if n.take("-") {
		return "-" + n.value()
	}
	return n.next().value()
}

func (n *nodes) word() string { return strings.ToLower(n.value()) }

func (n *nodes) number() int {
	text := n.value()
	number, err := strconv.Atoi(text)
	require(err == nil, "%q is not a number", text)
	return number
}

func (n *nodes) dotted() []string {
	parts := []string{n.value()}
	for len(*n) > 1 && (*n)[0].Is(".") && (*n)[1].isName() {
		n.next()
		parts = append(parts, n.value())
	}
	return parts
}

// split cuts at the commas.
func (n nodes) split() (items []nodes) {
	for len(n) > 0 {
		end := slices.IndexFunc(n, func(each node) bool { return each.Is(",") })
		if end < 0 {
			return append(items, n)
		}
		items, n = append(items, n[:end]), n[end+1:]
	}
	return items
}

// list reads a pair of parentheses.
func (n *nodes) list() []nodes { return n.next().inside.split() }

func (n *nodes) values() []string {
	return sdk.Mapped(n.list(), func(item nodes) string { return item.value() })
}

func (n *nodes) properties() map[string]string {
	properties := map[string]string{}
	for _, item := range n.list() {
		properties[item[0].value()] = item[2].value()
	}
	return properties
}

// isQuery reports whether a query comes next, perhaps in parentheses.
func (n nodes) isQuery() bool {
	return n.starts("select") || n.starts("with") || n.starts("values") || n.starts("(") && n[0].inside.isQuery()
}

// compared gives what a WHERE clause at this level compares a column with, or "".
func (n nodes) compared(column string) string {
	for i := range n {
		if n[i:].starts(column+" =") && i+2 < len(n) && (n[i+2].isString() || n[i+2].Kind == sqltext.Word && !n[i+2].isName()) {
			return n[i+2].value()
		}
	}
	return ""
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
