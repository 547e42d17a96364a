// Package sqlform puts a statement into the form that HANA's grammar has.
//
// dbt wraps one query in another, and writes selects of no table. HANA allows
// WITH only at the start of a query, and needs a FROM. [Conform] mends just
// that, and leaves all other text, comments included, as it was.
package sqlform

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"tenon/sdk/sqltext"
)

// maxDepth bounds the nesting of parentheses. A deeper statement is left alone.
const maxDepth = 1000

// Conform gives a query, an INSERT or a CREATE ... AS with all its CTEs in one
// leading list and FROM DUMMY where a select has no table. Any other statement
// comes back unchanged, as does one whose parentheses do not match.
func Conform(sql string) string {
	s := &statement{sql: sql, tokens: slices.Collect(sqltext.Syntax{}.Tokens(sql)), visible: map[string][]*cte{}, taken: map[string]bool{}}
	if !s.matchParentheses() {
		return sql
	}
	start, end := s.findQuery()
	if start >= end {
		return sql
	}
	s.walk(start, end, false)
	if s.recursive {
		return sql
	}
	lifts := slices.ContainsFunc(s.lists, func(list edit) bool { return list.start != s.tokens[start].Start })
	lifts = lifts || len(s.lists) > 0 && s.isEnclosedInsert(end)
	if lifts {
		s.edits = append(s.edits, s.lists...)
		s.rename()
	}
	slices.SortStableFunc(s.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	if !lifts {
		return s.render(0, len(sql))
	}
	return s.lifted(start, end)
}

type statement struct {
	sql    string
	tokens []sqltext.Token
	// closing gives the place of the parenthesis that closes the one at a place.
	closing map[int]int

	// ctes has each after those that it reads.
	ctes []*cte
	// visible holds the CTEs in scope by stored name, the innermost last.
	visible map[string][]*cte
	// taken holds the stored names that a lifted CTE must not have.
	taken map[string]bool
	// lists removes each WITH and its CTEs.
	edits, lists []edit
	recursive    bool
}

// cte is one entry of a WITH, by the places of its tokens.
type cte struct {
	name, end int
	readers   []int
	// lifted is its name as SQL in the leading list.
	lifted string
}

// edit replaces a range of bytes.
type edit struct {
	start, end int
	text       string
}

func (s *statement) token(at int) sqltext.Token {
	if at < 0 || at >= len(s.tokens) {
		return sqltext.Token{Kind: sqltext.Mark}
	}
	return s.tokens[at]
}

func (s *statement) is(at int, words ...string) bool {
	return slices.ContainsFunc(words, s.token(at).Is)
}

func (s *statement) isName(at int) bool { return sqltext.Syntax{}.IsName(s.token(at).Text) }

func (s *statement) endOf(at int) int { return s.tokens[at].Start + len(s.tokens[at].Text) }

func (s *statement) matchParentheses() bool {
	s.closing = map[int]int{}
	var open []int
	for at, token := range s.tokens {
		switch {
		case token.Is("("):
			open = append(open, at)
		case token.Is(")") && len(open) > 0:
			s.closing[open[len(open)-1]], open = at, open[:len(open)-1]
		case token.Is(")"):
			return false
		}
		if len(open) > maxDepth {
			return false
		}
	}
	return len(open) == 0
}

// findQuery gives the range of tokens that is the statement's query, or an empty one.
func (s *statement) findQuery() (start, end int) {
	end = len(s.tokens)
	kind := slices.IndexFunc(s.tokens[:min(end, 6)], func(token sqltext.Token) bool { return token.Is("table") || token.Is("view") || token.Is("(") })
	switch {
	case s.is(0, "select", "with", "("):
		return 0, end
	case !s.is(0, "insert") && (!s.is(0, "create") || !s.is(kind, "table", "view")):
		return 0, 0
	}
	for at := 1; at < end; at++ {
		switch {
		case s.is(at, "values"):
			return 0, 0
		case s.is(at, "select", "with"):
			return at, end
		case !s.is(at, "("):
		case !s.is(at+1, "select", "with", "("):
			at = s.closing[at]
		case s.is(s.closing[at]+1, "union", "intersect", "except", "minus"):
			return at, end
		default:
			return at + 1, s.closing[at]
		}
	}
	return 0, 0
}

func stored(name string) string {
	if inner, quoted := strings.CutPrefix(name, `"`); quoted {
		return strings.TrimSuffix(inner, `"`)
	}
	return strings.ToUpper(name)
}

// walk reads what stands in one pair of parentheses, which may start with a table.
func (s *statement) walk(at, end int, table bool) {
	at, defined := s.walkCTEs(at, end)
	inFrom, selected, needsFrom := table, false, false
	for ; at < end; at++ {
		wasTable := table
		switch table = false; {
		case s.is(at, "("):
			s.walk(at+1, s.closing[at], wasTable)
			at = s.closing[at]
		case s.is(at-1, "."):
		case s.is(at, "select"):
			inFrom, selected, needsFrom = false, true, true
		case wasTable && s.isName(at) && !s.is(at+1, ".", "("):
			s.read(at)
		case s.is(at, "from") && selected, s.is(at, "join"), s.is(at, ",") && inFrom:
			inFrom, table, needsFrom = true, true, false
		case s.endsClause(at):
			s.addDummy(at-1, needsFrom)
			inFrom, needsFrom = false, false
		case s.is(at-1, "where") && s.is(at, "false") && s.is(at+1, "limit"):
			// This is how dbt writes a ref under --empty.
			s.edits = append(s.edits, edit{s.tokens[at].Start, s.endOf(at), "1 = 0"})
		}
	}
	s.addDummy(end-1, needsFrom)
	for _, name := range defined {
		s.visible[name] = s.visible[name][:len(s.visible[name])-1]
	}
}

func (s *statement) endsClause(at int) bool {
	return s.is(at, "where", "group", "having", "order", "limit", "union", "intersect", "except", "minus", ";") && !s.is(at-1, "within")
}

func (s *statement) addDummy(after int, needed bool) {
	if needed {
		s.edits = append(s.edits, edit{s.endOf(after), s.endOf(after), " from dummy"})
	}
}

// walkCTEs reads a WITH, if one is there. It gives the place after it and the names that it defines.
func (s *statement) walkCTEs(start, end int) (next int, defined []string) {
	if !s.is(start, "with") {
		return start, nil
	}
	s.recursive = s.recursive || s.is(start+1, "recursive") && s.isName(start+2) && !s.is(start+2, "as")
	for next = start; next == start || s.is(next, ","); {
		as := next + 2
		if s.is(as, "(") {
			as = s.closing[as] + 1
		}
		if as >= end || !s.isName(next+1) || !s.is(as, "as") || !s.is(as+1, "(") {
			break
		}
		entry := &cte{name: next + 1, end: s.closing[as+1]}
		s.walk(as+2, entry.end, false)
		name := stored(s.tokens[entry.name].Text)
		s.ctes, s.visible[name], defined = append(s.ctes, entry), append(s.visible[name], entry), append(defined, name)
		next = entry.end + 1
	}
	if defined != nil {
		s.lists = append(s.lists, edit{s.tokens[start].Start, s.endOf(next - 1), ""})
	}
	return next, defined
}

func (s *statement) read(at int) {
	name := stored(s.tokens[at].Text)
	if inScope := s.visible[name]; len(inScope) > 0 {
		entry := inScope[len(inScope)-1]
		entry.readers = append(entry.readers, at)
	} else {
		s.taken[name] = true
	}
}

// rename gives a new name to each CTE whose own would mean something else once it is lifted.
func (s *statement) rename() {
	clashes := 0
	for _, entry := range s.ctes {
		written := s.tokens[entry.name].Text
		for entry.lifted = written; s.taken[stored(entry.lifted)]; {
			clashes++
			entry.lifted = `"` + stored(written) + "_" + strconv.Itoa(clashes) + `"`
		}
		s.taken[stored(entry.lifted)] = true
		if entry.lifted == written {
			continue
		}
		for _, at := range entry.readers {
			text := entry.lifted
			if !s.isName(at+1) || s.endsClause(at+1) || s.is(at+1, "join", "inner", "left", "right", "full", "cross", "on", "using", "with", "for") {
				// Its columns may be qualified by the old name.
				text += " " + s.tokens[at].Text
			}
			s.edits = append(s.edits, edit{s.tokens[at].Start, s.endOf(at), text})
		}
	}
}

// render gives a range of bytes with the edits that lie wholly inside it.
func (s *statement) render(start, end int) string {
	var text strings.Builder
	from := func(offset int) int {
		at, _ := slices.BinarySearchFunc(s.edits, offset, func(e edit, offset int) int { return cmp.Compare(e.start, offset) })
		return at
	}
	for at := from(start); at < len(s.edits) && s.edits[at].end <= end; at = max(at+1, from(start)) {
		e := s.edits[at]
		text.WriteString(s.sql[start:e.start])
		text.WriteString(e.text)
		start = e.end
	}
	return text.String() + s.sql[start:end]
}

// isEnclosedInsert reports whether the query is an INSERT's and in parentheses, where it takes no WITH.
func (s *statement) isEnclosedInsert(end int) bool {
	return s.is(0, "insert") && end == len(s.tokens)-1
}

func (s *statement) lifted(start, end int) string {
	definitions := make([]string, len(s.ctes))
	for i, entry := range s.ctes {
		definitions[i] = entry.lifted + s.render(s.endOf(entry.name), s.endOf(entry.end))
	}
	before, after := s.sql[:s.tokens[start].Start], s.sql[s.endOf(end-1):]
	if s.isEnclosedInsert(end) {
		before, after = s.sql[:s.tokens[start-1].Start], s.sql[s.endOf(end):]
	}
	return before + "with " + strings.Join(definitions, ",\n") + "\n" + s.render(s.tokens[start].Start, s.endOf(end-1)) + after
}
