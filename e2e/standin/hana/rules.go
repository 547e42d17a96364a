package hana

import (
	"regexp"
	"strings"

	"tenon/e2e/standin/hana/wire"
	"tenon/sdk/sqltext"
)

// foreignFunctions are those of PostgreSQL that HANA lacks, and that dbt projects often call.
const foreignFunctions = `any_value array_agg array_append array_cat bool_and bool_or date_part date_trunc dateadd datediff
	generate_series listagg md5 position regexp_replace split_part strpos try_cast unnest`

// clauseEnds are the words that end a select list or a FROM clause.
const clauseEnds = "where group having order limit union intersect except"

var zonedTime = regexp.MustCompile(`^'\d{4}-\d\d-\d\d[ T]\d\d:\d\d:[\d.]+(Z|[-+]\d\d(:\d\d)?)'$`)

// checkWords refuses what no statement may hold.
func checkWords(statement *cursor) error {
	for c := *statement; !c.done(); c.at++ {
		switch token := c.peek(0); {
		case token.Is(";"):
			return syntaxError("a call takes one statement")
		case token.Is(":"), token.Is("ilike"), c.sees("if exists"), c.sees("if not exists"), c.sees("with recursive"),
			c.sees("is distinct from"), c.sees("is not distinct from"), c.sees("time zone"), c.sees("distinct on"):
			return c.unexpected()
		case zonedTime.MatchString(token.Text):
			return wire.Errorf(303, "invalid DATE, TIME or TIMESTAMP value: %s", token.Text)
		case isName(token) && len(strings.Trim(token.Text, `"`)) > maxNameBytes:
			return syntaxError("identifier is too long: %s", token.Text)
		case c.peek(1).Is("(") && oneOf(token, foreignFunctions):
			return wire.Errorf(328, "invalid name of function or procedure: %s", strings.ToUpper(token.Text))
		}
	}
	return nil
}

// checkQuery refuses the queries and changes of rows that PostgreSQL would take and HANA does not.
func checkQuery(statement *cursor) error {
	c := *statement
	verb := strings.ToLower(c.peek(0).Text)
	return (&level{verb: verb, top: true}).check(&c)
}

// level is the state of the text within one pair of parentheses.
type level struct {
	// verb is the statement's first word, at the top.
	verb string
	// top is set outside all parentheses, where alone WITH may stand.
	top bool
	// listing is set from SELECT to its FROM, and values wherever no predicate may stand.
	listing, values bool
	cases           int
	between         bool
	// merged counts a MERGE's clauses: 1 after WHEN MATCHED, 2 after WHEN NOT MATCHED.
	merged int
}

func (l *level) check(c *cursor) error {
	for !c.done() {
		if err := l.checkToken(c); err != nil {
			return err
		}
		if !c.sees("(") {
			c.at++
			continue
		}
		afterValues := c.peek(-1).Is("values")
		inner := level{values: l.values && l.cases == 0}
		if err := inner.check(c.group()); err != nil {
			return err
		}
		if afterValues && c.sees(",") {
			return syntaxError("VALUES takes one row")
		}
	}
	if l.listing {
		return syntaxError("a SELECT needs FROM")
	}
	return c.err
}

func (l *level) checkToken(c *cursor) error {
	switch token := c.peek(0); {
	case c.peek(-1).Is("."):
	case token.Is("with") && !l.top && !c.sees("with hint ("):
		return syntaxError("WITH may only lead a query")
	case l.verb == "with" && oneOf(token, "insert update delete merge"),
		l.verb == "update" && token.Is("from"), l.verb == "delete" && token.Is("using"):
		return c.unexpected()
	case l.verb == "merge" && l.cases == 0 && token.Is("when"):
		return l.checkMergeClause(c)
	case token.Is("select"):
		l.listing, l.values = true, true
	case token.Is("from") && l.listing:
		l.listing, l.values = false, false
	case l.listing && oneOf(token, clauseEnds):
		return syntaxError("a SELECT needs FROM")
	case token.Is("case"):
		l.cases++
	case token.Is("end"):
		l.cases--
	case l.values && l.cases == 0 && oneOf(token, "= < > is like in"):
		return syntaxError("a predicate is not a value, near %q", token.Text)
	case token.Is("between"):
		l.between = true
	case token.Is("and") && l.between:
		l.between = false
	case oneOf(token, "where on having and or") && isBareValue(*c):
		return syntaxError("a value is not a predicate, after %q", token.Text)
	}
	return nil
}

func (l *level) checkMergeClause(c *cursor) error {
	place := 1
	if c.sees("when not matched") {
		place = 2
	}
	if place <= l.merged || c.sees("when not matched by") {
		return c.unexpected()
	}
	l.merged = place
	return nil
}

// isBareValue reports whether the condition after the cursor's token is a lone name, TRUE or FALSE.
func isBareValue(c cursor) bool {
	c.at++
	open := 0
	for c.sees("(") || c.sees("not") {
		if c.next().Is("(") {
			open++
		}
	}
	for isName(c.peek(0)) && c.peek(1).Is(".") {
		c.at += 2
	}
	if c.sees("case") || !isName(c.next()) {
		return false
	}
	for ; open > 0 && c.take(")"); open-- {
	}
	return c.done() || c.peek(0).Kind == sqltext.Word && oneOf(c.peek(0), "and or when then "+clauseEnds)
}
