package polarsql

import (
	"fmt"
	"regexp"
	"strings"

	"tenon/plugins/duckfamily"
	"tenon/sdk/sqltext"
)

// MaxDepth is how deep brackets and CASE expressions may nest.
const MaxDepth = 500

type kind int

const (
	word kind = iota
	quotedName
	text
	number
	operator
	// group is brackets, or CASE and its END, with all between them.
	group
)

// item is a token or a group.
type item struct {
	kind kind
	// text is a token as written, and key is that in lower case. A group has its opening.
	text, key  string
	start, end int
	inside     items
}

type items []*item

var nothing = &item{kind: operator}

// at gives an item that matches nothing for an index out of range.
func (list items) at(i int) *item {
	if i < 0 || i >= len(list) {
		return nothing
	}
	return list[i]
}

// is tells whether the item is one of these words, operators or openings.
func (it *item) is(keys ...string) bool {
	for _, key := range keys {
		if it.key == key {
			return true
		}
	}
	return false
}

func (it *item) isName() bool { return it.kind == word || it.kind == quotedName }

// name gives a name or a string without its quotes.
func (it *item) name() string {
	if len(it.text) < 2 || it.text[0] != '"' && it.text[0] != '\'' {
		return it.text
	}
	mark := it.text[:1]
	return strings.ReplaceAll(it.text[1:len(it.text)-1], mark+mark, mark)
}

// split cuts a list at its own commas.
func (list items) split() []items {
	parts := []items{nil}
	for _, it := range list {
		if it.is(",") {
			parts = append(parts, nil)
		} else {
			parts[len(parts)-1] = append(parts[len(parts)-1], it)
		}
	}
	return parts
}

var (
	numberPattern   = regexp.MustCompile(`^(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	operatorPattern = regexp.MustCompile(`^(::|:=|=>|\|\||->>?|//|\*\*|!?~+\*?|[<>!=]=|<>|<<|>>|.)`)
	closings        = map[string]string{"(": ")", "[": "]", "{": "}", "case": "end"}
)

// read nests a statement's tokens. Brackets that do not pair are left for DuckDB to refuse.
func read(sql string) (items, error) {
	open := items{{}}
	taken := 0
	for token := range duckfamily.Syntax().Tokens(sql) {
		if token.Start < taken {
			continue
		}
		top := open[len(open)-1]
		previous := top.inside.at(len(top.inside) - 1)
		it := scan(sql, token, previous)
		taken = it.end
		isLabel := it.kind == word && previous.is(".", "as")
		switch {
		case closings[it.key] != "" && !isLabel:
			if len(open) > MaxDepth {
				return nil, fmt.Errorf("the SQL nests more than %d levels deep", MaxDepth)
			}
			it.kind = group
			top.inside, open = append(top.inside, it), append(open, it)
		case len(open) > 1 && it.key == closings[top.key] && !isLabel:
			top.end, open = it.end, open[:len(open)-1]
		default:
			top.inside = append(top.inside, it)
		}
	}
	for _, unclosed := range open {
		unclosed.end = len(sql)
	}
	return open[0].inside, nil
}

// scan joins the tokens that make up one number or operator.
func scan(sql string, token sqltext.Token, previous *item) *item {
	it, rest := &item{kind: word, text: token.Text, start: token.Start}, sql[token.Start:]
	var digits string
	if first := rest[0]; '0' <= first && first <= '9' || first == '.' && previous.end != token.Start {
		digits = numberPattern.FindString(rest)
	}
	switch {
	case token.Kind == sqltext.Quoted && rest[0] == '"':
		it.kind = quotedName
	case token.Kind == sqltext.Quoted:
		it.kind = text
	case digits != "":
		it.kind, it.text = number, rest[:max(len(digits), len(token.Text))]
	case token.Kind == sqltext.Mark:
		it.kind = operator
		if strings.Contains(":=|-/*!~<>", token.Text) {
			it.text = operatorPattern.FindString(rest)
		}
	}
	if it.kind == word || it.kind == operator {
		it.key = strings.ToLower(it.text)
	}
	it.end = it.start + len(it.text)
	return it
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for each := range strings.FieldsSeq(words) {
		set[each] = true
	}
	return set
}
