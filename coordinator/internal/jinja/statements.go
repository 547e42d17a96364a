package jinja

import "tenon/coordinator/internal/py"

type statement interface {
	run(f *frame) error
}

type textStmt struct{ text string }

func (s *textStmt) run(f *frame) error {
	f.out = append(f.out, s.text...)
	if f.env.native != nil {
		f.env.native.add(0, s.text)
	}
	return nil
}

type outputStmt struct {
	at     int
	value  expr
	escape bool
}

func (s *outputStmt) run(f *frame) error {
	native := f.env.native
	if native != nil {
		f.dynamic = false
	}
	v, err := s.value.eval(f)
	if err != nil {
		return err
	}
	if s.escape {
		v = escapeHTML(py.Str(v))
	}
	if native != nil {
		// Jinja works a constant out while compiling, and keeps only its text.
		if !f.dynamic {
			v = py.Str(v)
		}
		native.add(s.at, v)
	}
	if err := f.write(v); err != nil {
		return f.place(s.at, err)
	}
	return nil
}

type doStmt struct{ value expr }

func (s *doStmt) run(f *frame) error {
	_, err := s.value.eval(f)
	return err
}

// failStmt ends the statements around it: with a mistake, or with a loopControl.
type failStmt struct{ err error }

func (s *failStmt) run(*frame) error { return s.err }

// ifStmt is one branch; next is the elif after it, and the last holds the else.
type ifStmt struct {
	test      expr
	body      []statement
	next      *ifStmt
	otherwise []statement
}

func (s *ifStmt) run(f *frame) error {
	for ; ; s = s.next {
		test, err := s.test.eval(f)
		switch {
		case err != nil:
			return err
		case py.Truth(test):
			return f.run(s.body)
		case s.next == nil:
			return f.run(s.otherwise)
		}
	}
}

type scopedStmt struct {
	scope *scope
	body  []statement
}

func (s *scopedStmt) run(f *frame) error {
	f.enterScope(s.scope)
	return f.run(s.body)
}

type setStmt struct {
	target *target
	value  expr
}

func (s *setStmt) run(f *frame) error {
	v, err := s.value.eval(f)
	if err != nil {
		return err
	}
	return s.target.assign(f, v)
}

// target is a variable, an attribute of the namespace in a variable, or a tuple of targets.
type target struct {
	at        int
	name      nameExpr
	attribute string
	parts     []*target
}

func (t *target) clone() *target {
	duplicate := *t
	duplicate.parts = nil
	for _, part := range t.parts {
		duplicate.parts = append(duplicate.parts, part.clone())
	}
	return &duplicate
}

func (t *target) assign(f *frame, v py.Value) error {
	switch {
	case t.parts != nil:
		return f.place(t.at, t.unpack(f, v))
	case t.attribute != "":
		owner, _ := t.name.eval(f)
		ns, ok := owner.(*namespace)
		if !ok {
			return f.place(t.at, py.TypeError("only a namespace's attributes can be set, and '%s' is %s", t.name.name, py.Describe(owner)).
				WithHint("make it one with {%% set %s = namespace() %%}; to change a dict, use its update method", t.name.name))
		}
		ns.attrs.Set(t.attribute, v)
	default:
		f.store(&t.name, v)
	}
	return nil
}

func (t *target) unpack(f *frame, v py.Value) error {
	if !py.IsIterable(v) {
		return py.TypeError("%s cannot be unpacked into %d names", py.Describe(v), len(t.parts))
	}
	items, err := py.Items(v)
	if err != nil {
		return err
	}
	if len(items) != len(t.parts) {
		return py.ValueError("there are %d names to fill, but %s holds %d value(s)", len(t.parts), py.Brief(v), len(items))
	}
	for i, part := range t.parts {
		if err := part.assign(f, items[i]); err != nil {
			return err
		}
	}
	return nil
}
