package jinja

import (
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// Calls returns every call that is written in the template, an outer one before those in its arguments.
func (t *Template) Calls() []Call {
	calls := make([]Call, len(t.calls))
	for i, call := range t.calls {
		calls[i] = t.describe(call)
	}
	return calls
}

// Mentions reports whether name occurs as a variable.
func (t *Template) Mentions(name string) bool {
	return t.scope.anyMention(func(n *nameExpr) bool { return n.name == name })
}

// Expression returns the expression of a template that is one {{ ... }} and nothing else.
func (t *Template) Expression() (Expr, bool) {
	if len(t.body) == 1 {
		if output, ok := t.body[0].(*outputStmt); ok {
			return Expr{t, output.value}, true
		}
	}
	return Expr{}, false
}

// Call is a call as it is written.
type Call struct {
	// Name is f in f() and in a.f(); Receiver is a. Both are empty for any other callee.
	Receiver, Name string
	Args           []Expr
	Keywords       []KeywordExpr
	// Unpacks reports that there is also a *args or **kwargs.
	Unpacks bool

	template *Template
	at       int
}

// Pos returns where the call is written.
func (c Call) Pos() diag.Pos { return c.template.pos(c.at) }

// KeywordExpr is an argument written with its name.
type KeywordExpr struct {
	Name  string
	Value Expr
}

func (t *Template) describe(e *callExpr) Call {
	call := Call{
		Args:     make([]Expr, len(e.positional)),
		Keywords: make([]KeywordExpr, len(e.keywords)),
		Unpacks:  e.star != nil || e.starStar != nil,
		template: t, at: e.at,
	}
	switch callee := e.callee.(type) {
	case *nameExpr:
		call.Name = callee.name
	case *attrExpr:
		if owner, ok := callee.owner.(*nameExpr); ok {
			call.Receiver, call.Name = owner.name, callee.name
		}
	}
	for i, arg := range e.positional {
		call.Args[i] = Expr{t, arg}
	}
	for i, keyword := range e.keywords {
		call.Keywords[i] = KeywordExpr{keyword.name, Expr{t, keyword.value}}
	}
	return call
}

// Expr is an expression as it is written.
type Expr struct {
	template *Template
	node     expr
}

// Call returns the call that the expression is, if it is one.
func (e Expr) Call() (Call, bool) {
	if call, ok := e.node.(*callExpr); ok {
		return e.template.describe(call), true
	}
	return Call{}, false
}

// Literal returns the value of a constant, or of a list, tuple or dict of literals.
func (e Expr) Literal() (py.Value, bool) { return literal(e.node) }

// Unrendered returns literals as values, tuples as lists, and any other part as
// its String: the form of dbt's unrendered_config.
func (e Expr) Unrendered() py.Value { return unrendered(e.node) }

// String returns the expression in a normal form, the same that dbt records.
func (e Expr) String() string { return spell(e.node) }

func literal(e expr) (py.Value, bool) {
	switch e := e.(type) {
	case *constExpr:
		return e.value, true
	case *signExpr:
		if number, ok := e.operand.(*constExpr); ok {
			v, err := py.Unary(e.op, number.value)
			return v, err == nil
		}
	case *listExpr:
		items, ok := literals(e.items)
		if e.tuple {
			return py.Tuple(items), ok
		}
		return py.NewList(items...), ok
	case *dictExpr:
		parts, ok := literals(e.keysAndValues)
		d := py.NewDict(len(parts) / 2)
		for i := 0; i < len(parts) && ok; i += 2 {
			ok = d.SetItem(parts[i], parts[i+1]) == nil
		}
		return d, ok
	}
	return nil, false
}

func literals(exprs []expr) ([]py.Value, bool) {
	values := make([]py.Value, len(exprs))
	for i, e := range exprs {
		var ok bool
		if values[i], ok = literal(e); !ok {
			return nil, false
		}
	}
	return values, true
}

func unrendered(e expr) py.Value {
	switch e := e.(type) {
	case *listExpr:
		list := &py.List{}
		for _, item := range e.items {
			list.Append(unrendered(item))
		}
		return list
	case *dictExpr:
		d := &py.Dict{}
		for i := 0; i < len(e.keysAndValues); i += 2 {
			if d.SetItem(unrendered(e.keysAndValues[i]), unrendered(e.keysAndValues[i+1])) != nil {
				return spell(e)
			}
		}
		return d
	}
	if v, ok := literal(e); ok {
		return v
	}
	return spell(e)
}
