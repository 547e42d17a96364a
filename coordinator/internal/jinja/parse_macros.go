package jinja

import "slices"

func (p *parser) macroDefinition() []statement {
	p.definesMacro = true
	return p.body()
}

// macroBlock reads a macro, or one of dbt's blocks that define one.
func (p *parser) macroBlock(tag token) statement {
	p.advance()
	name := p.variableName()
	fn := p.openFunction(name.text)
	switch tag.text {
	case "macro":
		p.parameters(fn)
	case "test", "data_test":
		fn.name = "test_" + name.text
		p.parameters(fn)
	case "materialization":
		p.materializationOptions(fn)
	}
	p.functionBody(fn, tag)
	definition := &macroStmt{function: fn}
	if !p.definesMacro || len(p.open) > 0 {
		definition.name = &nameExpr{at: name.at, name: fn.name}
		definition.prefixed = &nameExpr{at: name.at, name: "dbt_macro__" + fn.name}
		p.mention(definition.name, useMaybeStore)
		p.mention(definition.prefixed, p.storeUse())
	}
	return definition
}

func (p *parser) callBlock(tag token) statement {
	p.advance()
	fn := p.openFunction("caller")
	if p.token.kind == tokLeftParen {
		p.parameters(fn)
	}
	p.closeScope()
	at := p.token.at
	call, ok := p.expression().(*callExpr)
	if !ok {
		p.fail(p.errorAt(at, "'call' must be followed by a call").WithHint("write {%% call name(...) %%}"))
	}
	call.caller, p.scope = fn, fn.scope
	p.functionBody(fn, tag)
	return &outputStmt{at: at, value: call}
}

func (p *parser) openFunction(name string) *function {
	fn := &function{name: name, scope: p.openScope()}
	fn.scope.function, fn.scope.inLoop = true, false
	return fn
}

func (p *parser) addParameter(fn *function, name token) *parameter {
	if fn.parameterIndex(name.text) >= 0 {
		p.addFlaw(name.at, "the parameter '%s' is named twice", name.text)
	}
	param := &parameter{nameExpr: nameExpr{at: name.at, name: name.text}}
	fn.params = append(fn.params, param)
	p.mention(&param.nameExpr, useParam)
	return param
}

func (p *parser) parameters(fn *function) {
	p.expect(tokLeftParen, "'(' and the parameters")
	for optional := false; !p.take(tokRightParen); {
		if len(fn.params) > 0 {
			p.expect(tokComma, "',' or ')'")
		}
		if p.token.kind == tokPower || p.token.text == "*" {
			p.fail(p.errorAt(p.token.at, "a macro cannot declare %s parameters", p.token.text).
				WithHint("leave it out: the body can read extra arguments from varargs and kwargs"))
		}
		param := p.addParameter(fn, p.variableName())
		if p.take(tokColon) {
			p.skipType()
		}
		if p.take(tokAssign) {
			param.fallback, optional = p.expression(), true
		} else if optional {
			p.fail(p.errorAt(param.at, "the parameter '%s' has no default, but follows one that has", param.name).
				WithHint("give it a default, such as %s=none, or move it forward", param.name))
		}
	}
}

// skipType reads a parameter's type, such as Dict[str, int], which dbt accepts and does not enforce.
func (p *parser) skipType() {
	p.nest()
	p.expectName("the name of a type")
	if p.take(tokLeftBracket) {
		for first := true; !p.take(tokRightBracket); first = false {
			if !first {
				p.expect(tokComma, "',' or ']'")
			}
			p.skipType()
		}
	}
	p.nesting--
}

func (p *parser) materializationOptions(fn *function) {
	fn.adapter = "default"
	var languages expr = &listExpr{items: []expr{&constExpr{"sql"}}}
	for p.take(tokComma) {
		switch option := p.expectName("default, adapter or supported_languages"); option.text {
		case "default":
		case "adapter":
			p.expect(tokAssign, "'='")
			at := p.token.at
			value, _ := literal(p.expression())
			if fn.adapter, _ = value.(string); fn.adapter == "" {
				p.fail(p.errorAt(at, "a materialization's adapter must be a name in quotes"))
			}
		case "supported_languages":
			p.expect(tokAssign, "'='")
			languages = p.expression()
		default:
			p.fail(p.errorAt(option.at, "the materialization '%s' has the unknown option '%s'", fn.name, option.text).
				WithHint("the options are default, adapter and supported_languages").
				Suggest(option.text, []string{"default", "adapter", "supported_languages"}))
		}
	}
	fn.name = "materialization_" + fn.name + "_" + fn.adapter
	p.addParameter(fn, token{at: p.token.at, text: "supported_languages"}).fallback = languages
}

// functionBody reads the body and closes the function's scope.
func (p *parser) functionBody(fn *function, tag token) {
	mentioned := len(p.specials)
	fn.body, _ = p.block(tag, "end"+tag.text)
	specials := p.specials[mentioned:]
	// A function takes each of these only if its body reads the name before assigning to it.
	special := func(name string) *nameExpr {
		first := slices.IndexFunc(specials, func(n *nameExpr) bool { return n.name == name })
		if first < 0 || specials[first].use != useLoad || fn.parameterIndex(name) >= 0 {
			return nil
		}
		param := &nameExpr{name: name, use: useParam}
		p.scope.add(param)
		return param
	}
	fn.caller, fn.varargs, fn.kwargs = special("caller"), special("varargs"), special("kwargs")
	p.closeScope()
}
