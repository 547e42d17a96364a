package jinja

import (
	"context"
	"sync"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// Macro is a macro that is parsed once, when first needed. It is safe for concurrent use.
type Macro struct {
	start  diag.Pos
	source string

	once     sync.Once
	template *Template
	function *function
	err      error
}

// NewMacro returns the macro whose whole block is source. It parses nothing yet.
func NewMacro(start diag.Pos, source string) *Macro { return &Macro{start: start, source: source} }

func (m *Macro) parse() {
	if m.template, m.err = parse(m.start, m.source, (*parser).macroDefinition); m.err != nil {
		return
	}
	for _, each := range m.template.body {
		if definition, ok := each.(*macroStmt); ok {
			m.function = definition.function
			return
		}
	}
	m.template, m.err = nil, diag.New(diag.Compilation, m.start, "this block defines no macro")
}

// Template parses the macro and returns it for inspection (Calls, Mentions), or its syntax error.
// As in dbt, a mistake such as an unknown filter is reported only when the macro is called.
func (m *Macro) Template() (*Template, error) {
	m.once.Do(m.parse)
	return m.template, m.err
}

// Signature is what a macro's opening tag says.
type Signature struct {
	// Name is dbt's name for it: NAME, test_NAME or materialization_NAME_ADAPTER.
	Name   string
	Params []string
	// Adapter ("default" unless given) and Languages (["sql"] unless given) are set for a materialization.
	Adapter   string
	Languages []string
}

// Signature parses the macro and returns its signature, or its syntax error.
func (m *Macro) Signature() (Signature, error) {
	t, err := m.Template()
	if err != nil {
		return Signature{}, err
	}
	fn := m.function
	signature := Signature{Name: fn.name, Params: fn.parameterNames(), Adapter: fn.adapter}
	if fn.adapter != "" {
		languages, _ := literal(fn.params[0].fallback)
		var ok bool
		if signature.Languages, ok = py.AsStrings(languages); !ok {
			return Signature{}, diag.New(diag.Compilation, t.pos(fn.params[0].at), "supported_languages must be a list of names in quotes")
		}
	}
	return signature, nil
}

// Call runs the macro, with names as the source of its free names, and returns
// its text or the value given to Return. Hand args on as you got them: their
// Origin carries the context, the macro stack and the limit on recursion.
func (m *Macro) Call(ctx context.Context, names Resolver, args py.Args) (result py.Value, err error) {
	t, err := m.Template()
	if err != nil {
		return nil, err
	}
	if t.flaw != nil {
		return nil, t.flaw
	}
	defer diag.Recover(&err)
	s := stateOf(ctx, args.Origin, len(t.source))
	env := &environment{template: t, names: names}
	var top *frame
	if t.scope.slots > 0 {
		top = newFrame(s, env, nil, t.scope)
	}
	s.macros = append(s.macros, m.function)
	text, err := m.function.call(newFrame(s, env, top, m.function.scope), args)
	s.macros = s.macros[:len(s.macros)-1]
	switch early := err.(type) { //nolint:errorlint // a return is never wrapped
	case nil:
		return text, nil
	case *returned:
		return early.value, nil
	}
	if s.site.env == nil {
		// No template is there to give a position to a mistake in the arguments.
		err = (&frame{env: env}).place(skipSpace(t.source, 0), err)
	}
	return nil, err
}

// Bind returns the macro as a value that is called with names.
func (m *Macro) Bind(names Resolver) py.Callable { return &boundMacro{m, names} }

type boundMacro struct {
	macro *Macro
	names Resolver
}

func (b *boundMacro) Call(args py.Args) (py.Value, error) {
	return b.macro.Call(args.Context(), b.names, args)
}

func (b *boundMacro) TypeName() string { return "Macro" }

// Return is the error by which a Go function ends the Macro that called it with a value, as dbt's return() does.
func Return(v py.Value) error { return &returned{value: v} }

type returned struct {
	value py.Value
	site  site
}

func (*returned) Error() string { return "return() is used outside a macro" }
