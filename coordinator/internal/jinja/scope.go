package jinja

// scope is a region with variables of its own: a template, a macro, the body of
// a for, with, set or filter block. An if block is not one.
//
// Jinja settles what a name means before running. A scope that assigns to a name
// has its own variable throughout, which starts as a copy of the outer one. Inner
// scopes see that variable even where they are written before the assignment. A
// name that no scope has assigned yet comes from the Resolver, unless its first
// mention is an unconditional assignment.
type scope struct {
	parent, firstChild, nextSibling *scope
	// first and last are the ends of the list of its mentions, in the order in which they run.
	first, last *nameExpr
	// function scopes get a frame each time that they run; the rest share the frame around them.
	function bool

	// These describe the parser's place.
	inFor, inLoop, escape bool
	conditions            int

	// level counts the functions around the scope; slots is the size of a function's frame.
	level, slots int32
	// variables holds the first mention of each variable, by which the others are bound.
	variables []*nameExpr
	index     map[string]*nameExpr
	// resets are the variables that start afresh each time that the scope is entered.
	resets []reset
}

type reset struct {
	slot int32
	// from is the outer variable that it copies, if hops >= 0.
	from address
}

// address is a slot in the frame that lies hops functions outward.
type address struct{ hops, slot int32 }

type use uint8

const (
	useLoad use = iota
	useStore
	// useMaybeStore is an assignment under a condition.
	useMaybeStore
	useParam
)

// absence says what a variable's empty slot means.
type absence uint8

const (
	askResolver absence = iota
	notAssigned
	notPassed
)

func (p *parser) openScope() *scope {
	outer := p.scope
	p.scope = &scope{parent: outer, nextSibling: outer.firstChild, inFor: outer.inFor, inLoop: outer.inLoop, escape: outer.escape}
	outer.firstChild = p.scope
	return p.scope
}

func (p *parser) closeScope() { p.scope = p.scope.parent }

func (p *parser) storeUse() use {
	if p.scope.conditions > 0 {
		return useMaybeStore
	}
	return useStore
}

func (p *parser) mention(n *nameExpr, how use) {
	n.use = how
	p.scope.add(n)
	if n.name == "caller" || n.name == "kwargs" || n.name == "varargs" {
		p.specials = append(p.specials, n)
	}
}

func (s *scope) add(n *nameExpr) {
	if s.first == nil {
		s.first = n
	} else {
		s.last.next = n
	}
	s.last = n
}

// scannedVariables is how many variables a scope searches without an index.
const scannedVariables = 32

func (s *scope) own(name string) *nameExpr {
	if s.index != nil {
		return s.index[name]
	}
	for _, variable := range s.variables {
		if variable.name == name {
			return variable
		}
	}
	return nil
}

// find returns the variable that name means in s, and the scope that has it.
func (s *scope) find(name string) (*nameExpr, *scope) {
	for ; s != nil; s = s.parent {
		if variable := s.own(name); variable != nil {
			return variable, s
		}
	}
	return nil, nil
}

func (s *scope) define(n *nameExpr, function *scope, missing absence) {
	n.slot, n.missing = function.slots, missing
	function.slots++
	if s.variables == nil {
		s.variables = make([]*nameExpr, 0, 8)
	}
	s.variables = append(s.variables, n)
	if s.index != nil {
		s.index[n.name] = n
	} else if len(s.variables) > scannedVariables {
		s.index = map[string]*nameExpr{}
		for _, variable := range s.variables {
			s.index[variable.name] = variable
		}
	}
}

// bind gives every mention in s and its inner scopes an address. function is the scope that owns the frame.
func (s *scope) bind(function *scope) {
	if s.parent != nil {
		s.level = s.parent.level
	}
	if s.function {
		s.level, function = s.level+1, s
	}
	for n := s.first; n != nil; n = n.next {
		if n.use == useParam && s.own(n.name) == nil {
			s.define(n, function, notPassed)
		}
	}
	for n := s.first; n != nil; n = n.next {
		if n.use != useParam {
			s.meet(n, function)
		}
	}
	for n := s.first; n != nil; n = n.next {
		variable, owner := s.find(n.name)
		n.address, n.missing = address{s.level - owner.level, variable.slot}, variable.missing
		variable.read = variable.read || n.use == useLoad
	}
	for child := s.firstChild; child != nil; child = child.nextSibling {
		child.bind(function)
	}
}

// meet defines the variable that a mention calls for, if there is none yet.
func (s *scope) meet(n *nameExpr, function *scope) {
	variable, owner := s.find(n.name)
	from := address{hops: -1}
	switch {
	case variable == nil && n.use == useStore:
		variable = n
		s.define(n, function, notAssigned)
	case variable == nil:
		variable = n
		s.define(n, function, askResolver)
	case owner != s && n.use != useLoad:
		from, variable.read = address{s.level - owner.level, variable.slot}, true
		s.define(n, function, variable.missing)
		variable = n
	}
	if n.use != useLoad && variable.use != useParam && !variable.assigned {
		variable.assigned = true
		// A new frame is empty already.
		if from.hops >= 0 || !s.function {
			s.resets = append(s.resets, reset{variable.slot, from})
		}
	}
}

// anyMention reports whether match holds for a mention in s or its inner scopes.
func (s *scope) anyMention(match func(*nameExpr) bool) bool {
	for n := s.first; n != nil; n = n.next {
		if match(n) {
			return true
		}
	}
	for child := s.firstChild; child != nil; child = child.nextSibling {
		if child.anyMention(match) {
			return true
		}
	}
	return false
}
