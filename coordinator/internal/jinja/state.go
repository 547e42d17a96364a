package jinja

import (
	"context"
	"errors"
	"maps"
	"slices"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// state is what a render shares with the macros and renders that it sets off. It is their py.Origin.
type state struct {
	ctx context.Context
	// out holds the output of every open macro and block, the innermost last.
	out   []byte
	depth int
	steps uint
	// macros are the running Macros; site is the call being made.
	macros []*function
	site   site
	// dynamic is set when an expression does what Jinja could not have done while compiling.
	dynamic bool
}

type site struct {
	env *environment
	at  int
}

func (s site) pos() diag.Pos {
	if s.env == nil {
		return diag.Pos{}
	}
	return s.env.template.pos(s.at)
}

// stateOf returns the state of the render that origin is, or else a new one.
func stateOf(ctx context.Context, origin py.Origin, expectedOutput int) *state {
	if s, ok := origin.(*state); ok {
		return s
	}
	return &state{ctx: ctx, out: make([]byte, 0, expectedOutput+64)}
}

func (s *state) Context() context.Context { return s.ctx }

func (s *state) Pos() diag.Pos { return s.site.pos() }

// step counts a unit of work, and now and then looks whether the render was cancelled.
func (s *state) step() error {
	const between = 64
	if s.steps++; s.steps%between == 0 {
		return s.ctx.Err()
	}
	return nil
}

func (s *state) enter() error {
	if s.depth >= MaxCallDepth {
		return py.LimitError("calls nest deeper than the limit of %d levels", MaxCallDepth).
			WithHint("look for a macro that calls itself without end")
	}
	if err := s.step(); err != nil {
		return err
	}
	s.depth++
	return nil
}

func (s *state) leave() { s.depth-- }

// ResolverOf returns the names of the template or Macro that makes a call, or nil.
func ResolverOf(args py.Args) Resolver {
	if s, ok := args.Origin.(*state); ok && s.site.env != nil {
		return s.site.env.names
	}
	return nil
}

// StackOf returns the names of the Macros that are running when a call is made, outermost first.
func StackOf(args py.Args) []string {
	s, ok := args.Origin.(*state)
	if !ok {
		return nil
	}
	names := make([]string, len(s.macros))
	for i, fn := range s.macros {
		names[i] = fn.name
	}
	return names
}

// environment is what one render or Macro call gives to its template's code.
type environment struct {
	template *Template
	names    Resolver
	lenient  bool
	// native is nil in a render of text.
	native *nativeOutput
}

func (e *environment) resolve(name string) (py.Value, bool) {
	if e.names != nil {
		if v, ok := e.names.Resolve(name); ok {
			return v, true
		}
	}
	v, ok := globals()[name]
	return v, ok
}

// frame holds the variables of one run of a function scope.
type frame struct {
	*state
	env *environment
	// outer is the frame in which the function was defined.
	outer *frame
	// slots holds nil for a variable with no value, and none for None.
	slots []py.Value
}

type none struct{}

func newFrame(s *state, env *environment, outer *frame, of *scope) *frame {
	const small = 6
	var f *frame
	if of.slots <= small {
		both := &struct {
			frame
			room [small]py.Value
		}{}
		f = &both.frame
		f.slots = both.room[:]
	} else {
		f = &frame{slots: make([]py.Value, of.slots)}
	}
	f.state, f.env, f.outer = s, env, outer
	return f
}

func (f *frame) cell(a address) *py.Value {
	for range a.hops {
		f = f.outer
	}
	return &f.slots[a.slot]
}

func (f *frame) store(n *nameExpr, v py.Value) {
	if v == nil {
		v = none{}
	}
	*f.cell(n.address) = v
}

func (f *frame) enterScope(s *scope) {
	for _, r := range s.resets {
		if r.from.hops < 0 {
			f.slots[r.slot] = nil
		} else {
			f.slots[r.slot] = *f.cell(r.from)
		}
	}
}

func (f *frame) run(body []statement) error {
	for _, each := range body {
		if err := each.run(f); err != nil {
			return err
		}
	}
	return nil
}

// capture runs body and returns its output instead of writing it.
func (f *frame) capture(body []statement) (string, error) {
	start := len(f.out)
	err := f.run(body)
	return f.cut(start, err)
}

// cut removes the output after start, and returns it if all went well.
func (s *state) cut(start int, err error) (string, error) {
	output := s.out[start:]
	s.out = s.out[:start]
	if err == nil {
		err = py.CheckText(len(output))
	}
	if err != nil {
		return "", err
	}
	return string(output), nil
}

func (f *frame) undefined(reason string) py.Value {
	return py.Undefined{Reason: reason, Lenient: f.env.lenient}
}

// place gives err a position, unless it has one or is no mistake.
func (f *frame) place(at int, err error) error {
	switch err := err.(type) { //nolint:errorlint // only errors that are not wrapped pass as they are
	case nil, loopControl, diag.List:
		return err
	case *returned:
		if err.site.env == nil {
			err.site = site{f.env, at}
		}
		return err
	case *diag.Diagnostic:
		if err.Pos != (diag.Pos{}) {
			return err
		}
	}
	placed := diag.At(diag.Compilation, f.env.template.pos(at), err)
	if missing, ok := errors.AsType[*py.UndefinedName](err); ok && placed.Hint == "" {
		placed.Hint = "check its spelling, that it is set before this point, and that the package that defines it is installed"
		return placed.Suggest(missing.Name, f.namesInReach())
	}
	return placed
}

func (f *frame) namesInReach() []string {
	names := slices.AppendSeq(slices.Clone(namesOf(f.env.names)), maps.Keys(globals()))
	f.env.template.scope.anyMention(func(n *nameExpr) bool {
		if n.use != useLoad {
			names = append(names, n.name)
		}
		return false
	})
	return names
}
