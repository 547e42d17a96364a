package jinja

import (
	"fmt"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
)

// parser reads text between tags itself, and tokens inside them through advance.
// It stops at the first syntax error, by a panic that parse recovers.
type parser struct {
	t      *Template
	source string
	offset int
	token  token
	// closing is the delimiter that ends the tag that starts at tagAt.
	closing  string
	tagAt    int
	brackets int
	// python reads Python's literals instead of Jinja's.
	python bool

	nesting, chain int
	open           []openBlock
	scope          *scope
	// definesMacro means that the source is one Macro, whose name is bound by its callers' Resolver.
	definesMacro bool
	// specials are the mentions of caller, varargs and kwargs so far.
	specials []*nameExpr
	// flaws are the mistakes that Jinja reports when it compiles.
	flaws []flaw

	// statements and exprs gather the open lists, so that each is allocated once at its size.
	statements    []statement
	exprs         []expr
	statementRoom [16]statement
	exprRoom      [8]expr

	names     slab[nameExpr]
	constants slab[constExpr]
	attrs     slab[attrExpr]
	texts     slab[textStmt]
}

// slab allocates the commonest nodes several at a time.
type slab[T any] []T

func (s *slab[T]) add(node T) *T {
	if len(*s) == cap(*s) {
		*s = make([]T, 0, min(cap(*s)+4, 32))
	}
	*s = append(*s, node)
	return &(*s)[len(*s)-1]
}

type openBlock struct {
	tag  string
	at   int
	ends []string
}

// flaw is a mistake found after parsing. Jinja excuses an unknown filter or test under a condition until it is reached.
type flaw struct {
	err       error
	excusable bool
}

type syntaxError struct{ err *diag.Diagnostic }

func parse(start diag.Pos, source string, rule func(*parser) []statement) (t *Template, err error) {
	if strings.IndexByte(source, '\r') >= 0 {
		source = strings.ReplaceAll(strings.ReplaceAll(source, "\r\n", "\n"), "\r", "\n")
	}
	t = &Template{start: start, source: strings.TrimSuffix(source, "\n"), scope: &scope{function: true}}
	defer diag.Recover(&err)
	defer func() {
		switch stopped := recover().(type) {
		case nil:
		case syntaxError:
			t, err = nil, stopped.err
		default:
			panic(stopped)
		}
	}()
	p := parser{t: t, source: t.source, scope: t.scope}
	p.statements, p.exprs = p.statementRoom[:0], p.exprRoom[:0]
	t.body = rule(&p)
	t.scope.bind(t.scope)
	if len(p.flaws) > 0 {
		t.flaw = p.flaws[0].err
	}
	return t, nil
}

func (p *parser) errorAt(at int, format string, args ...any) *diag.Diagnostic {
	return diag.New(diag.Compilation, p.t.pos(at), format, args...)
}

func (p *parser) fail(err *diag.Diagnostic) { panic(syntaxError{err}) }

func (p *parser) addFlaw(at int, format string, args ...any) {
	if !slices.ContainsFunc(p.flaws, func(f flaw) bool { return !f.excusable }) {
		p.flaws = append(p.flaws, flaw{err: p.errorAt(at, format, args...)})
	}
}

// failExpected reports that the current token is not what was wanted.
func (p *parser) failExpected(wanted string) {
	found, rest := "'"+p.token.text+"'", p.source[p.token.at:]
	switch p.token.kind {
	case tokEOF:
		found = "the end of the text"
	case tokString:
		found = "a string"
	}
	err := p.errorAt(p.token.at, "expected %s, but found %s", wanted, found)
	switch {
	case strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "{%"):
		err.Hint = "tags do not nest: inside one, write a value without {{ }}, or close the tag before this"
	case p.token.kind == tokAssign:
		err.Hint = "to compare two values, write =="
	case p.token.kind == tokPipe && strings.HasSuffix(p.source[:p.token.at], "|"):
		err.Hint = "write 'or' for a condition, or ~ to join text"
	case p.brackets > 0 && (p.token.kind == tokName || p.token.kind == tokString):
		err.Hint = "a comma or a quote may be missing before this"
	default:
		err.Hint = p.unclosedTagHint()
	}
	p.fail(err)
}

func (p *parser) unclosedTagHint() string {
	if p.closing == "" || p.token.kind == tokOutputEnd || p.token.kind == tokTagEnd {
		return ""
	}
	opened := p.t.pos(p.tagAt)
	return fmt.Sprintf("check the brackets and the closing %s of the tag that opens at line %d, column %d", p.closing, opened.Line, opened.Column)
}

func (p *parser) take(kind tokenKind) bool {
	found := p.token.kind == kind
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(kind tokenKind, wanted string) {
	if !p.take(kind) {
		p.failExpected(wanted)
	}
}

func (p *parser) isWord(word string) bool { return p.token.kind == tokName && p.token.text == word }

func (p *parser) takeWord(word string) bool { return p.isWord(word) && p.take(tokName) }

func (p *parser) expectName(wanted string) token {
	name := p.token
	p.expect(tokName, wanted)
	return name
}

// expectClosing checks that the tag ends here. What follows is text, so it reads no further token.
func (p *parser) expectClosing() {
	if p.token.kind != tokTagEnd && p.token.kind != tokOutputEnd {
		p.failExpected("'" + p.closing + "'")
	}
}

func (p *parser) nest() {
	if p.nesting++; p.nesting > MaxNesting {
		p.fail(p.errorAt(p.token.at, "blocks and brackets nest deeper here than the limit of %d levels", MaxNesting))
	}
}

func (p *parser) template() []statement { return p.body() }

func (p *parser) loneExpression() []statement {
	p.advance()
	output := &outputStmt{at: p.token.at, value: p.tuple(true, false)}
	if p.token.kind != tokEOF {
		p.failExpected("the end of the expression")
	}
	return []statement{output}
}

func (p *parser) addText(from, to int) {
	text := p.source[from:to]
	if byteAt(p.source, to+2) == '-' {
		text = trimRight(text)
	}
	if text != "" {
		p.statements = append(p.statements, p.texts.add(textStmt{text}))
	}
}

// body reads statements up to the end of the source, or up to a tag that ends
// the innermost open block, whose word is then the current token.
func (p *parser) body() []statement {
	base := len(p.statements)
	for p.bodyPart() {
	}
	body := slices.Clone(p.statements[base:])
	p.statements = p.statements[:base]
	return body
}

func (p *parser) bodyPart() (more bool) {
	at := nextOpener(p.source, p.offset)
	p.addText(p.offset, at)
	if at == len(p.source) {
		if len(p.open) > 0 {
			block := p.open[len(p.open)-1]
			p.fail(p.errorAt(block.at, "this '%s' block is never closed", block.tag).WithHint("add {%% %s %%}", block.ends[0]))
		}
		return false
	}
	p.tagAt, p.offset, p.brackets, p.chain = at, at+2, 0, 0
	if sign := byteAt(p.source, p.offset); sign == '-' || sign == '+' {
		p.offset++
	}
	switch p.source[at+1] {
	case '#':
		p.skipComment()
	case '{':
		p.closing = "}}"
		p.advance()
		output := p.output(p.token.at, p.tuple(true, false))
		p.expectClosing()
		p.statements = append(p.statements, output)
	default:
		p.closing = "%}"
		p.advance()
		if len(p.open) > 0 && p.token.kind == tokName && slices.Contains(p.open[len(p.open)-1].ends, p.token.text) {
			return false
		}
		if p.isWord("raw") {
			p.rawBlock()
			break
		}
		parsed := p.statement()
		p.expectClosing()
		p.statements = append(p.statements, parsed)
	}
	return true
}

func (p *parser) skipComment() {
	length := strings.Index(p.source[p.offset:], "#}")
	if length < 0 {
		p.fail(unclosedComment(p.t.pos(p.tagAt)))
	}
	p.offset += length + 2
	if length > 0 && p.source[p.offset-3] == '-' {
		p.offset = skipSpace(p.source, p.offset)
	}
}

func unclosedComment(pos diag.Pos) *diag.Diagnostic {
	return diag.New(diag.Compilation, pos, "this comment is never closed").WithHint("add #}")
}

func unclosedRaw(pos diag.Pos) *diag.Diagnostic {
	return diag.New(diag.Compilation, pos, "this 'raw' block is never closed").WithHint("add {%% endraw %%}")
}

func (p *parser) rawBlock() {
	p.advance()
	p.expectClosing()
	start, end, ok := findEndRaw(p.source, p.offset)
	if !ok {
		p.fail(unclosedRaw(p.t.pos(p.tagAt)))
	}
	p.addText(p.offset, start)
	p.offset = end
}

// block reads the end of an opening tag and the body after it, and returns the
// word of the tag that ended the body, which is one of ends; ends[0] closes the block.
func (p *parser) block(opening token, ends ...string) ([]statement, string) {
	p.take(tokColon)
	p.expectClosing()
	p.nest()
	p.open = append(p.open, openBlock{opening.text, opening.at, ends})
	body := p.body()
	p.open = p.open[:len(p.open)-1]
	p.nesting--
	return body, p.expectName("").text
}

func (p *parser) failUnknownTag(tag token) {
	known := strings.Fields("if for set do macro call filter with raw break continue print block autoescape test materialization docs")
	err := p.errorAt(tag.at, "there is no tag named '%s'", tag.text)
	if strings.HasPrefix(tag.text, "end") || tag.text == "else" || tag.text == "elif" {
		err.Message = fmt.Sprintf("'%s' does not belong to any block that is open here", tag.text)
	}
	if len(p.open) > 0 {
		block := p.open[len(p.open)-1]
		known = append(known, block.ends...)
		err.Hint = fmt.Sprintf("the '%s' block that opens at line %d needs its {%% %s %%} first", block.tag, p.t.pos(block.at).Line, block.ends[0])
		if slices.ContainsFunc(p.open, func(outer openBlock) bool { return slices.Contains(outer.ends, tag.text) }) {
			p.fail(err)
		}
	}
	switch following := byteAt(p.source, tag.at+len(tag.text)); {
	case tag.text == "snapshot":
		err.Hint = "a snapshot block belongs at the top level of a file under snapshot-paths"
	case following == '(' || following == '.':
		err.Hint = "to call something, write {% do ... %} or {{ ... }}"
	default:
		err = err.Suggest(tag.text, known)
	}
	p.fail(err)
}
