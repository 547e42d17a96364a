package jinja

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
)

// The levels of binary operators, loosest first.
const (
	levelOr = iota + 1
	levelAnd
	levelNot
	levelCompare
	levelSum
	levelConcat
	levelProduct
	levelPower
)

func (p *parser) takeExprs(base int) []expr {
	exprs := slices.Clone(p.exprs[base:])
	p.exprs = p.exprs[:base]
	return exprs
}

func (p *parser) pushExpr(e expr) { p.exprs = append(p.exprs, e) }

// link counts a node that deepens the tree without deepening the parser's own recursion.
func (p *parser) link() {
	if p.chain++; p.chain > MaxChain {
		p.fail(p.errorAt(p.token.at, "this expression strings together more than the limit of %d operations", MaxChain))
	}
}

func (p *parser) atTupleEnd() bool {
	kind := p.token.kind
	return kind == tokOutputEnd || kind == tokTagEnd || kind == tokRightParen || kind == tokEOF
}

// tuple reads one expression, or several between commas. Where an `if` may follow, conditional is false.
func (p *parser) tuple(conditional, parenthesized bool) expr {
	if parenthesized && p.token.kind == tokRightParen {
		return &listExpr{tuple: true}
	}
	first := p.item(conditional)
	if p.token.kind != tokComma {
		return first
	}
	base := len(p.exprs)
	p.pushExpr(first)
	for p.take(tokComma) && !p.atTupleEnd() {
		p.pushExpr(p.item(conditional))
	}
	return &listExpr{items: p.takeExprs(base), tuple: true}
}

func (p *parser) expression() expr { return p.item(true) }

func (p *parser) item(conditional bool) expr {
	p.nest()
	outerChain, flaws, calls := p.chain, len(p.flaws), len(p.t.calls)
	p.chain = 0
	value := p.binary(levelOr)
	for conditional && p.takeWord("if") {
		p.link()
		beforeTest := len(p.t.calls)
		choice := &conditionalExpr{then: value, test: p.binary(levelOr)}
		p.moveCallsLast(calls, beforeTest)
		if p.takeWord("else") {
			choice.otherwise = p.expression()
		}
		p.flaws = p.flaws[:flaws+len(slices.DeleteFunc(p.flaws[flaws:], func(f flaw) bool { return f.excusable }))]
		value = choice
	}
	p.chain = max(p.chain, outerChain)
	p.nesting--
	return value
}

// operatorLevel returns the level of the binary operator that the current token starts, or 0.
func (p *parser) operatorLevel() int {
	switch p.token.kind {
	case tokSum:
		return levelSum
	case tokTilde:
		return levelConcat
	case tokProduct:
		return levelProduct
	case tokPower:
		return levelPower
	case tokCompare:
		return levelCompare
	case tokName:
		switch p.token.text {
		case "or":
			return levelOr
		case "and":
			return levelAnd
		case "in", "not":
			return levelCompare
		}
	}
	return 0
}

// binary reads operators of the given level and tighter ones. All group to the left, even **.
func (p *parser) binary(loosest int) expr {
	var left expr
	if loosest <= levelNot && p.takeWord("not") {
		p.nest()
		left = &notExpr{p.binary(levelNot)}
		p.nesting--
	} else {
		left = p.filters(p.unary())
	}
	for level := p.operatorLevel(); level >= loosest; level = p.operatorLevel() {
		p.link()
		operator := p.token
		switch level {
		case levelCompare:
			left = p.comparisons(left)
		case levelConcat:
			left = p.concatenation(left)
		case levelOr, levelAnd:
			p.advance()
			left = &logicExpr{stopOn: level == levelOr, left: left, right: p.binary(level + 1)}
		default:
			p.advance()
			left = &binaryExpr{at: operator.at, op: py.Op(operator.text), left: left, right: p.binary(level + 1)}
		}
	}
	return left
}

func (p *parser) comparisons(first expr) expr {
	chain := &compareExpr{first: first}
	for p.operatorLevel() == levelCompare {
		operator := p.token
		if p.advance(); operator.text == "not" {
			if operator.text = "not in"; !p.takeWord("in") {
				p.failExpected("'in'")
			}
		}
		chain.steps = append(chain.steps, comparison{operator.at, operator.text, p.binary(levelSum)})
	}
	return chain
}

func (p *parser) concatenation(first expr) expr {
	at, base := p.token.at, len(p.exprs)
	p.pushExpr(first)
	for p.take(tokTilde) {
		p.pushExpr(p.binary(levelProduct))
	}
	return &concatExpr{at: at, parts: p.takeExprs(base)}
}

func (p *parser) unary() expr {
	sign := p.token
	if !p.take(tokSum) {
		return p.postfix(p.primary())
	}
	p.nest()
	signed := &signExpr{at: sign.at, op: py.Neg, operand: p.unary()}
	p.nesting--
	if sign.text == "+" {
		signed.op = py.Pos
	}
	return signed
}

func (p *parser) constant(name string) (py.Value, bool) {
	switch name {
	case "True", "False":
		return name == "True", true
	case "true", "false":
		return name == "true", !p.python
	case "None", "none":
		return nil, name == "None" || !p.python
	}
	return nil, false
}

func (p *parser) primary() expr {
	first := p.token
	switch first.kind {
	case tokName:
		p.advance()
		if value, ok := p.constant(first.text); ok {
			return p.constants.add(constExpr{value})
		}
		name := p.names.add(nameExpr{at: first.at, name: first.text})
		p.mention(name, useLoad)
		return name
	case tokString:
		return p.adjacentStrings()
	case tokInteger, tokFloat:
		return p.number()
	case tokLeftParen:
		p.advance()
		inner := p.tuple(true, true)
		p.expect(tokRightParen, "')'")
		return inner
	case tokLeftBracket:
		p.advance()
		base := len(p.exprs)
		for p.moreItems(tokRightBracket, "',' or ']'", len(p.exprs) == base) {
			p.pushExpr(p.expression())
		}
		return &listExpr{items: p.takeExprs(base)}
	case tokLeftBrace:
		return p.dict()
	}
	p.failExpected("an expression")
	return nil
}

func (p *parser) adjacentStrings() expr {
	value := p.unquote()
	if p.advance(); p.token.kind != tokString {
		return p.constants.add(constExpr{value})
	}
	parts := []string{value}
	for ; p.token.kind == tokString; p.advance() {
		parts = append(parts, p.unquote())
	}
	return &constExpr{strings.Join(parts, "")}
}

func (p *parser) number() expr {
	var value py.Value
	var err error
	if p.token.kind == tokFloat {
		value, err = py.ParseFloat(p.token.text)
	} else {
		value, err = py.ParseInt(p.token.text, 0)
	}
	if err != nil {
		p.fail(p.errorAt(p.token.at, "this number has too many digits"))
	}
	p.advance()
	return p.constants.add(constExpr{value})
}

// moreItems reads the comma before an item, or else the closing bracket.
func (p *parser) moreItems(closing tokenKind, wanted string, first bool) bool {
	if !first && p.token.kind != closing {
		p.expect(tokComma, wanted)
	}
	return !p.take(closing)
}

func (p *parser) dict() expr {
	opening, base := p.token, len(p.exprs)
	p.advance()
	if p.token.kind == tokLeftBrace && p.token.at == opening.at+1 {
		p.token = opening
		p.failExpected("an expression")
	}
	for p.moreItems(tokRightBrace, "',' or '}'", len(p.exprs) == base) {
		p.pushExpr(p.expression())
		p.expect(tokColon, "':'")
		p.pushExpr(p.expression())
	}
	return &dictExpr{at: opening.at, keysAndValues: p.takeExprs(base)}
}

func (p *parser) postfix(value expr) expr {
	for {
		switch at := p.token.at; p.token.kind {
		case tokDot:
			if p.advance(); p.token.kind == tokInteger {
				value = &itemExpr{at: at, owner: value, key: p.number()}
				break
			}
			name := p.expectName("the name of an attribute")
			value = p.attrs.add(attrExpr{at: name.at, owner: value, name: name.text})
		case tokLeftBracket:
			value = &itemExpr{at: at, owner: value, key: p.subscript()}
		case tokLeftParen:
			value = p.call(value)
		default:
			return value
		}
		p.link()
	}
}

func (p *parser) subscript() expr {
	p.advance()
	base := len(p.exprs)
	for !p.take(tokRightBracket) {
		if len(p.exprs) > base {
			p.expect(tokComma, "']'")
		}
		p.pushExpr(p.keyOrSlice())
	}
	if len(p.exprs) != base+1 {
		return &listExpr{items: p.takeExprs(base), tuple: true}
	}
	key := p.exprs[base]
	p.exprs = p.exprs[:base]
	return key
}

func (p *parser) keyOrSlice() expr {
	var bounds [3]expr
	if p.token.kind != tokColon {
		if bounds[0] = p.expression(); p.token.kind != tokColon {
			return bounds[0]
		}
	}
	for i := 1; i < len(bounds) && p.take(tokColon); i++ {
		if kind := p.token.kind; kind != tokColon && kind != tokRightBracket && kind != tokComma {
			bounds[i] = p.expression()
		}
	}
	return &sliceExpr{bounds}
}

func (p *parser) call(callee expr) expr {
	call := &callExpr{at: p.token.at, callee: callee}
	switch callee := callee.(type) {
	case *nameExpr:
		call.at = callee.at
	case *attrExpr:
		call.at = callee.at
		if owner, ok := callee.owner.(*nameExpr); ok {
			call.at = owner.at
		}
	}
	p.t.calls = append(p.t.calls, call)
	p.arguments(&call.arguments)
	return call
}

func (p *parser) arguments(args *arguments) {
	p.advance()
	base := len(p.exprs)
	for first := true; p.moreItems(tokRightParen, "',' or ')'", first); first = false {
		start, inOrder := p.token, args.starStar == nil
		switch after := skipSpace(p.source, p.offset); {
		case p.take(tokPower):
			args.starStar = p.expression()
		case start.text == "*" && p.take(tokProduct):
			inOrder, args.star = inOrder && args.star == nil, p.expression()
		case start.kind == tokName && byteAt(p.source, after) == '=' && byteAt(p.source, after+1) != '=':
			if slices.ContainsFunc(args.keywords, func(k keywordExpr) bool { return k.name == start.text }) {
				p.addFlaw(start.at, "the argument '%s' is given twice", start.text)
			}
			p.advance()
			p.advance()
			args.keywords = append(args.keywords, keywordExpr{start.text, p.expression()})
		default:
			inOrder = inOrder && args.star == nil && args.keywords == nil
			p.pushExpr(p.expression())
		}
		if !inOrder {
			p.fail(p.errorAt(start.at, "this argument is out of order").
				WithHint("arguments without a name come first, then those with a name; *list and **dict come last, once each"))
		}
	}
	args.positional = p.takeExprs(base)
}

func (p *parser) filters(value expr) expr {
	for {
		switch {
		case p.take(tokPipe):
			value = p.filter(value)
		case p.takeWord("is"):
			value = p.test(value)
		case p.token.kind == tokLeftParen:
			p.link()
			value = p.call(value)
		default:
			return value
		}
	}
}

// builtin reads the name of a filter or test, and its arguments if they are in parentheses.
func (p *parser) builtin(kind *builtinKind, operand expr) (applied *filterExpr, parenthesized bool) {
	p.link()
	name := p.token
	if !p.take(tokName) {
		p.failExpected("the name of a " + kind.noun)
	}
	for p.take(tokDot) {
		p.link()
		name.text += "." + p.expectName("a name").text
	}
	applied = &filterExpr{at: name.at, kind: kind, name: name.text, apply: kind.table[name.text], operand: operand}
	if applied.apply == nil && p.scope.conditions == 0 && len(p.flaws) < MaxChain {
		err := kind.unknown(name.text)
		err.Pos = p.t.pos(name.at)
		p.flaws = append(p.flaws, flaw{err: err, excusable: true})
	}
	if parenthesized = p.token.kind == tokLeftParen; parenthesized {
		p.arguments(&applied.arguments)
	}
	return applied, parenthesized
}

func (p *parser) filter(operand expr) expr {
	applied, _ := p.builtin(filterKind(), operand)
	if (applied.name == "e" || applied.name == "escape") && isMarkup(operand) {
		applied.apply = filterKind().table["string"]
	}
	return applied
}

func (p *parser) test(operand expr) expr {
	negated := p.takeWord("not")
	applied, parenthesized := p.builtin(testKind(), operand)
	if applied.name == "escaped" && isMarkup(operand) {
		applied.apply = testKind().table["string"]
	}
	switch p.token.kind {
	case tokName, tokString, tokInteger, tokFloat, tokLeftBracket, tokLeftBrace:
		if parenthesized || p.isWord("else") || p.isWord("or") || p.isWord("and") {
			break
		}
		if p.isWord("is") {
			p.fail(p.errorAt(p.token.at, "one test cannot follow another").WithHint("join them with 'and'"))
		}
		applied.positional = []expr{p.postfix(p.primary())}
	}
	if negated {
		return &notExpr{applied}
	}
	return applied
}
