package jinja

import (
	"slices"

	"tenon/coordinator/internal/py"
)

func (p *parser) statement() statement {
	tag := p.token
	if tag.kind != tokName {
		p.failExpected("the name of a tag")
	}
	switch tag.text {
	case "if":
		return p.ifBlock(tag)
	case "set":
		return p.set(tag)
	case "for":
		return p.forBlock(tag)
	case "do":
		p.advance()
		return &doStmt{p.tuple(true, false)}
	case "macro", "test", "data_test", "materialization", "docs":
		return p.macroBlock(tag)
	case "call":
		return p.callBlock(tag)
	case "filter":
		p.advance()
		return p.output(tag.at, p.capturedBlock(tag, "endfilter"))
	case "with":
		return p.withBlock(tag)
	case "break", "continue":
		return p.loopControl(tag)
	case "print":
		return p.print()
	case "block":
		return p.namedBlock(tag)
	case "autoescape":
		return p.autoescapeBlock(tag)
	case "include", "import", "from", "extends":
		for p.token.kind != tokTagEnd && p.token.kind != tokEOF {
			p.advance()
		}
		return &failStmt{p.errorAt(tag.at, "'%s' cannot be used, because a template cannot load another", tag.text).
			WithHint("put the shared code in a macro; every macro can be called without being imported")}
	}
	p.failUnknownTag(tag)
	return nil
}

func (p *parser) output(at int, value expr) *outputStmt {
	return &outputStmt{at: at, value: value, escape: p.scope.escape && !isMarkup(value)}
}

func (p *parser) print() statement {
	p.advance()
	outputs := &scopedStmt{scope: &scope{}}
	for p.token.kind != tokTagEnd {
		if len(outputs.body) > 0 {
			p.expect(tokComma, "',' or '%}'")
		}
		outputs.body = append(outputs.body, p.output(p.token.at, p.expression()))
	}
	return outputs
}

func (p *parser) ifBlock(tag token) statement {
	p.advance()
	p.scope.conditions++
	first := &ifStmt{}
	var end string
	for branch := first; ; branch = branch.next {
		branch.test = p.tuple(false, false)
		if branch.body, end = p.block(tag, "endif", "elif", "else"); end != "elif" {
			if end == "else" {
				p.rejectElseIf()
				branch.otherwise, _ = p.block(tag, "endif")
			}
			break
		}
		branch.next = &ifStmt{}
	}
	p.scope.conditions--
	return first
}

func (p *parser) rejectElseIf() {
	if p.isWord("if") {
		p.fail(p.errorAt(p.token.at, "'else' takes no condition").WithHint("write {%% elif ... %%}"))
	}
}

func (p *parser) set(tag token) statement {
	p.advance()
	assignment := &setStmt{target: p.target(true)}
	if p.take(tokAssign) {
		assignment.value = p.tuple(true, false)
	} else {
		if p.token.kind != tokTagEnd && p.token.kind != tokPipe && p.token.kind != tokColon {
			p.failExpected("'=' or '%}'")
		}
		assignment.value = p.capturedBlock(tag, "endset")
	}
	p.declare(assignment.target, p.storeUse())
	return assignment
}

// capturedBlock reads the filters and body of a set or filter block, as an expression.
func (p *parser) capturedBlock(tag token, end string) expr {
	captured := &captureExpr{scope: p.openScope()}
	var value expr = captured
	if tag.text == "filter" {
		value = p.filter(value)
	}
	for p.take(tokPipe) {
		value = p.filter(value)
	}
	captured.body, _ = p.block(tag, end)
	p.closeScope()
	return value
}

// target reads what a set, for or with assigns to.
func (p *parser) target(attributes bool) *target {
	at, first := p.token.at, p.singleTarget(attributes)
	if p.token.kind != tokComma {
		return first
	}
	tuple := &target{at: at, parts: []*target{first}}
	for p.take(tokComma) && !p.atTupleEnd() {
		tuple.parts = append(tuple.parts, p.singleTarget(attributes))
	}
	return tuple
}

func (p *parser) singleTarget(attributes bool) *target {
	if p.take(tokLeftParen) {
		p.nest()
		inner := p.target(false)
		p.nesting--
		p.expect(tokRightParen, "',' or ')'")
		return inner
	}
	name := p.variableName()
	t := &target{at: name.at, name: nameExpr{at: name.at, name: name.text}}
	if attributes && p.take(tokDot) {
		t.attribute = p.expectName("the name of an attribute").text
	}
	if p.token.kind == tokLeftBracket || p.token.kind == tokDot {
		p.fail(p.errorAt(p.token.at, "only a variable or a namespace's attribute can be assigned to").
			WithHint("to change a dict, write {%% do %s.update({key: value}) %%}", name.text))
	}
	return t
}

func (p *parser) variableName() token {
	name := p.expectName("the name of a variable")
	if _, constant := p.constant(name.text); constant {
		p.fail(p.errorAt(name.at, "'%s' is a constant, so it cannot be assigned to", name.text))
	}
	return name
}

func (p *parser) declare(t *target, use use) {
	switch {
	case t.parts != nil:
		for _, part := range t.parts {
			p.declare(part, use)
		}
	case t.attribute != "":
		p.mention(&t.name, useLoad)
	default:
		if t.name.name == "loop" && p.scope.inFor {
			p.addFlaw(t.at, "inside a for block, 'loop' cannot be assigned to")
		}
		p.mention(&t.name, use)
	}
}

func (p *parser) forBlock(tag token) statement {
	p.advance()
	loop := &forStmt{target: p.target(false)}
	if !p.takeWord("in") {
		p.failExpected("'in'")
	}
	loop.at, loop.items = p.token.at, p.tuple(false, false)
	loop.outer = p.openScope()
	loop.outer.inFor = true
	beforeFilter := len(p.t.calls)
	if p.takeWord("if") {
		loop.filterScope, loop.filterTarget = p.openScope(), loop.target.clone()
		p.declare(loop.filterTarget, useParam)
		loop.filter = p.expression()
		p.closeScope()
	}
	afterFilter := len(p.t.calls)
	if p.takeWord("recursive") {
		loop.outer.function, loop.outer.inLoop = true, false
	}

	loop.bodyScope = p.openScope()
	loop.bodyScope.inLoop = true
	loop.variable = nameExpr{name: "loop"}
	p.mention(&loop.variable, useParam)
	p.declare(loop.target, useParam)
	var end string
	loop.body, end = p.block(tag, "endfor", "else")
	p.closeScope()
	if end == "else" {
		loop.otherwise = &scopedStmt{scope: p.openScope()}
		loop.otherwise.body, _ = p.block(tag, "endfor")
		p.closeScope()
	}
	p.closeScope()
	p.moveCallsLast(beforeFilter, afterFilter)
	return loop
}

// moveCallsLast keeps Template.calls in the order of Jinja's tree, which is the order of dbt's depends_on.
func (p *parser) moveCallsLast(from, to int) {
	if calls := p.t.calls; from < to {
		moved := slices.Clone(calls[from:to])
		p.t.calls = append(slices.Delete(calls, from, to), moved...)
	}
}

func (p *parser) loopControl(tag token) statement {
	p.advance()
	if !p.scope.inLoop {
		p.addFlaw(tag.at, "'%s' is used outside a for block", tag.text)
	}
	if tag.text == "break" {
		return &failStmt{errBreak}
	}
	return &failStmt{errContinue}
}

func (p *parser) withBlock(tag token) statement {
	p.advance()
	var assignments []*setStmt
	for p.token.kind != tokTagEnd {
		if len(assignments) > 0 {
			p.expect(tokComma, "',' or '%}'")
		}
		assignment := &setStmt{target: p.target(false)}
		p.expect(tokAssign, "'='")
		assignment.value = p.expression()
		assignments = append(assignments, assignment)
	}
	with := &scopedStmt{scope: p.openScope()}
	for _, assignment := range assignments {
		p.declare(assignment.target, useParam)
		with.body = append(with.body, assignment)
	}
	body, _ := p.block(tag, "endwith")
	with.body = append(with.body, body...)
	p.closeScope()
	return with
}

// namedBlock reads {% block %}. With no template to extend, it renders where it stands.
func (p *parser) namedBlock(tag token) statement {
	p.advance()
	name := p.expectName("the block's name").text
	around := p.scope
	if !p.takeWord("scoped") {
		for !p.scope.function {
			p.scope = p.scope.parent
		}
	}
	required := p.takeWord("required")
	named := &scopedStmt{scope: p.openScope()}
	named.scope.inLoop = false
	named.body, _ = p.block(tag, "endblock")
	p.scope = around
	p.takeWord(name)
	if required {
		return &failStmt{p.errorAt(tag.at, "the block '%s' is required, but no template can fill it", name)}
	}
	return named
}

func (p *parser) autoescapeBlock(tag token) statement {
	p.advance()
	escaped := &scopedStmt{scope: p.openScope()}
	at := p.token.at
	setting, constant := p.expression().(*constExpr)
	if !constant {
		p.fail(p.errorAt(at, "'autoescape' takes true or false"))
	}
	escaped.scope.escape = py.Truth(setting.value)
	escaped.body, _ = p.block(tag, "endautoescape")
	p.closeScope()
	return escaped
}
