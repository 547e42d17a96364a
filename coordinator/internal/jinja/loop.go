package jinja

import (
	"fmt"
	"strings"

	"tenon/coordinator/internal/py"
)

// loopControl travels as an error from a break or continue to its loop.
type loopControl string

func (c loopControl) Error() string { return string(c) }

const (
	errBreak    loopControl = "break"
	errContinue loopControl = "continue"
)

type forStmt struct {
	at     int
	target *target
	items  expr
	// outer surrounds the other scopes. It is a function if the loop is recursive.
	outer *scope
	// The filter has variables of its own, since loop.last runs it ahead of the body.
	filter       expr
	filterScope  *scope
	filterTarget *target
	variable     nameExpr
	bodyScope    *scope
	body         []statement
	otherwise    *scopedStmt
}

func (s *forStmt) run(f *frame) error {
	items, err := s.items.eval(f)
	if err == nil {
		err = s.iterate(f.state, f, items, 0)
	}
	return f.place(s.at, err)
}

// iterate runs the loop over items. around is the frame in which the loop is written.
func (s *forStmt) iterate(current *state, around *frame, items py.Value, depth int) error {
	f := around
	if s.outer.function {
		f = newFrame(current, around.env, around, s.outer)
	}
	it, err := py.Iterate(items)
	if err != nil {
		return err
	}
	if s.filter != nil {
		it = s.filtered(f, it)
		items = nil
	}
	if s.variable.read {
		l := &loop{statement: s, around: around, source: items, rest: it, depth: depth, index: -1}
		f.store(&s.variable, l)
		it = l
	}
	// As in Jinja, a round that ends by break or continue does not count against the else.
	completed := false
	for {
		item, ok, err := it.Next()
		if ok {
			err = s.round(f, item)
		}
		if err == nil && !ok || err == errBreak { //nolint:errorlint // a loopControl is never wrapped
			break
		}
		if err != nil && err != errContinue { //nolint:errorlint // a loopControl is never wrapped
			return err
		}
		completed = completed || err == nil
	}
	if completed || s.otherwise == nil {
		return nil
	}
	return s.otherwise.run(f)
}

func (s *forStmt) round(f *frame, item py.Value) error {
	if err := f.step(); err != nil {
		return err
	}
	if err := py.CheckText(len(f.out)); err != nil {
		return err
	}
	f.enterScope(s.bodyScope)
	if err := s.target.assign(f, item); err != nil {
		return err
	}
	return f.run(s.body)
}

func (s *forStmt) filtered(f *frame, it py.Iterator) py.Iterator {
	return f.selection(it, func(item py.Value) (bool, error) {
		if err := s.filterTarget.assign(f, item); err != nil {
			return false, err
		}
		keep, err := s.filter.eval(f)
		return py.Truth(keep), err
	})
}

// loop is the variable of that name. It reads ahead only as far as it is asked to.
type loop struct {
	statement *forStmt
	around    *frame
	// source gives the length, if it has one.
	source py.Value
	rest   py.Iterator
	ahead  []py.Value
	// failure is an error met while reading ahead, which the next round reports.
	failure error
	ended   bool

	index, length, depth int
	previous, current    py.Value
	// lastChange holds the arguments of the last call of changed.
	lastChange py.Value
}

func (l *loop) readAhead() bool {
	if l.ended {
		return false
	}
	item, ok, err := l.rest.Next()
	if ok && err == nil {
		l.ahead = append(l.ahead, item)
		err = py.CheckItems(len(l.ahead))
	}
	l.failure, l.ended = err, !ok || err != nil
	return !l.ended
}

func (l *loop) hasNext() bool { return len(l.ahead) > 0 || l.readAhead() }

func (l *loop) Next() (py.Value, bool, error) {
	if !l.hasNext() || l.failure != nil {
		return nil, false, l.failure
	}
	l.index, l.previous, l.current = l.index+1, l.current, l.ahead[0]
	if len(l.ahead) == 1 {
		l.ahead = l.ahead[:0]
	} else {
		l.ahead = l.ahead[1:]
	}
	return l.current, true, nil
}

func (l *loop) Len() int {
	if l.length == 0 {
		if _, lazy := l.source.(*py.Generator); !lazy && l.source != nil {
			l.length, _ = py.Len(l.source)
		}
	}
	if l.length == 0 {
		for l.readAhead() {
		}
		l.length = l.index + 1 + len(l.ahead)
	}
	return l.length
}

func (l *loop) TypeName() string { return "LoopContext" }

func (l *loop) Repr() string { return fmt.Sprintf("<LoopContext %d/%d>", l.index+1, l.Len()) }

func (l *loop) AttrNames() []string {
	return strings.Fields("index index0 revindex revindex0 first last length depth depth0 previtem nextitem cycle changed")
}

func (l *loop) Attr(name string) (py.Value, bool) {
	switch name {
	case "last":
		return !l.hasNext(), true
	case "first":
		return l.index == 0, true
	case "index":
		return int64(l.index + 1), true
	case "index0":
		return int64(l.index), true
	case "revindex":
		return int64(l.Len() - l.index), true
	case "revindex0":
		return int64(l.Len() - l.index - 1), true
	case "length":
		return int64(l.Len()), true
	case "depth":
		return int64(l.depth + 1), true
	case "depth0":
		return int64(l.depth), true
	case "previtem":
		if l.index == 0 {
			return l.around.undefined("the loop's first item has no item before it"), true
		}
		return l.previous, true
	case "nextitem":
		if !l.hasNext() {
			return l.around.undefined("the loop's last item has no item after it"), true
		}
		return l.ahead[0], true
	case "cycle":
		return py.NewFunc("loop.cycle", l.cycle), true
	case "changed":
		return py.NewFunc("loop.changed", l.changed), true
	}
	return nil, false
}

func (l *loop) cycle(args py.Args) (py.Value, error) {
	if len(args.Positional) == 0 {
		return nil, py.TypeError("loop.cycle() needs the values to cycle through")
	}
	return args.Positional[l.index%len(args.Positional)], nil
}

func (l *loop) changed(args py.Args) (py.Value, error) {
	before := l.lastChange
	l.lastChange = py.Tuple(args.Positional)
	return !py.Equal(before, l.lastChange), nil
}

// Call runs a recursive loop over further items.
func (l *loop) Call(args py.Args) (py.Value, error) {
	if !l.statement.outer.function {
		return nil, py.TypeError("this loop cannot be called").WithHint("add 'recursive' at the end of its for tag")
	}
	var items py.Value
	if err := args.Bind("loop", "iterable", &items); err != nil {
		return nil, err
	}
	s := stateOf(args.Context(), args.Origin, 0)
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	native := l.around.env.native
	defer native.restore(native.save())
	start := len(s.out)
	return s.cut(start, l.statement.iterate(s, l.around, items, l.depth+1))
}
