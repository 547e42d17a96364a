package jinja

import (
	"strings"

	"tenon/coordinator/internal/py"
)

type expr interface {
	eval(f *frame) (py.Value, error)
}

type constExpr struct{ value py.Value }

func (e *constExpr) eval(*frame) (py.Value, error) { return e.value, nil }

// nameExpr is one mention of a variable.
type nameExpr struct {
	at   int
	name string
	next *nameExpr
	address
	use     use
	missing absence
	// read and assigned are kept on a variable's first mention.
	read, assigned bool
}

func (e *nameExpr) eval(f *frame) (py.Value, error) {
	f.dynamic = true
	cell := f.cell(e.address)
	switch (*cell).(type) {
	case nil:
		return e.absent(f), nil
	case none:
		return nil, nil
	}
	return *cell, nil
}

func (e *nameExpr) absent(f *frame) py.Value {
	undefined := py.Undefined{Name: e.name, Lenient: f.env.lenient}
	switch e.missing {
	case askResolver:
		if v, ok := f.env.resolve(e.name); ok {
			f.store(e, v)
			return v
		}
	case notPassed:
		undefined.Reason = "the argument '" + e.name + "' was not given in the call of this macro"
		if e.name == "caller" {
			undefined.Reason = "'caller' is undefined, because this macro was not called from a {% call %} block"
		}
	}
	return undefined
}

type listExpr struct {
	items []expr
	tuple bool
}

func evalAll(f *frame, exprs []expr) ([]py.Value, error) {
	values := make([]py.Value, len(exprs))
	for i, e := range exprs {
		var err error
		if values[i], err = e.eval(f); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (e *listExpr) eval(f *frame) (py.Value, error) {
	items, err := evalAll(f, e.items)
	if e.tuple {
		return py.Tuple(items), err
	}
	return py.NewList(items...), err
}

type dictExpr struct {
	at            int
	keysAndValues []expr
}

func evalBoth(f *frame, a, b expr) (first, second py.Value, err error) {
	if first, err = a.eval(f); err == nil {
		second, err = b.eval(f)
	}
	return first, second, err
}

func (e *dictExpr) eval(f *frame) (py.Value, error) {
	d := py.NewDict(len(e.keysAndValues) / 2)
	for i := 0; i < len(e.keysAndValues); i += 2 {
		key, value, err := evalBoth(f, e.keysAndValues[i], e.keysAndValues[i+1])
		if err == nil {
			err = d.SetItem(key, value)
		}
		if err != nil {
			return nil, f.place(e.at, err)
		}
	}
	return d, nil
}

type attrExpr struct {
	at    int
	owner expr
	name  string
}

func (e *attrExpr) eval(f *frame) (py.Value, error) {
	owner, err := e.owner.eval(f)
	if err != nil {
		return nil, err
	}
	return e.of(f, owner)
}

// of returns the attribute of owner, or failing that its item.
func (e *attrExpr) of(f *frame, owner py.Value) (py.Value, error) {
	if undefined, ok := owner.(py.Undefined); ok {
		switch {
		case !undefined.Lenient:
			return nil, f.place(e.at, undefined.Err())
		case e.name == "name" && undefined.Name != "":
			// dbt's lenient value has this one real attribute.
			return undefined.Name, nil
		}
		return py.Undefined{Name: e.name, Lenient: true}, nil
	}
	if v, ok := py.GetAttr(owner, e.name); ok {
		return v, nil
	}
	if d, isDict := owner.(*py.Dict); isDict {
		if v, ok := d.Get(e.name); ok {
			return v, nil
		}
	} else if v, ok := py.GetItem(owner, e.name); ok {
		return v, nil
	}
	return f.missingAttr(owner, e.name), nil
}

func (f *frame) missingAttr(owner py.Value, name string) py.Value {
	return py.Undefined{Name: name, Owner: owner, Owned: true, Lenient: f.env.lenient}
}

type itemExpr struct {
	at         int
	owner, key expr
}

func (e *itemExpr) eval(f *frame) (py.Value, error) {
	owner, key, err := evalBoth(f, e.owner, e.key)
	if err != nil {
		return nil, err
	}
	v, err := f.item(owner, key)
	if err != nil {
		return nil, f.place(e.at, err)
	}
	return v, nil
}

// item returns the item of owner, or failing that its attribute.
func (f *frame) item(owner, key py.Value) (py.Value, error) {
	if undefined, ok := owner.(py.Undefined); ok {
		if undefined.Lenient {
			return owner, nil
		}
		return nil, undefined.Err()
	}
	if slice, ok := key.(py.Slice); ok {
		return py.GetSlice(owner, slice)
	}
	if v, ok := py.GetItem(owner, key); ok {
		return v, nil
	}
	name, ok := key.(string)
	if !ok {
		return f.undefined(py.TypeName(owner) + " object has no element " + py.Brief(key)), nil
	}
	if v, ok := py.GetAttr(owner, name); ok {
		return v, nil
	}
	return f.missingAttr(owner, name), nil
}

// sliceExpr holds start, stop and step, each of which may be nil.
type sliceExpr struct{ bounds [3]expr }

func (e *sliceExpr) eval(f *frame) (py.Value, error) {
	var values [3]py.Value
	for i, bound := range e.bounds {
		if bound != nil {
			var err error
			if values[i], err = bound.eval(f); err != nil {
				return nil, err
			}
		}
	}
	return py.Slice{Start: values[0], Stop: values[1], Step: values[2]}, nil
}

type signExpr struct {
	at      int
	op      py.Op
	operand expr
}

func (e *signExpr) eval(f *frame) (py.Value, error) {
	v, err := e.operand.eval(f)
	if err == nil {
		v, err = py.Unary(e.op, v)
	}
	return v, f.place(e.at, err)
}

type binaryExpr struct {
	at          int
	op          py.Op
	left, right expr
}

func (e *binaryExpr) eval(f *frame) (py.Value, error) {
	left, right, err := evalBoth(f, e.left, e.right)
	if err != nil {
		return nil, err
	}
	v, err := py.Binary(e.op, left, right)
	return v, f.place(e.at, err)
}

type concatExpr struct {
	at    int
	parts []expr
}

func (e *concatExpr) eval(f *frame) (py.Value, error) {
	start := len(f.out)
	var err error
	for i := 0; i < len(e.parts) && err == nil; i++ {
		var v py.Value
		if v, err = e.parts[i].eval(f); err == nil {
			err = f.write(v)
		}
	}
	text, err := f.cut(start, err)
	return text, f.place(e.at, err)
}

func (s *state) write(v py.Value) error {
	s.out = py.AppendStr(s.out, v)
	return py.CheckText(len(s.out))
}

type notExpr struct{ operand expr }

func (e *notExpr) eval(f *frame) (py.Value, error) {
	v, err := e.operand.eval(f)
	return !py.Truth(v), err
}

// logicExpr is `or` if it stops on true, and `and` if it stops on false.
type logicExpr struct {
	stopOn      bool
	left, right expr
}

func (e *logicExpr) eval(f *frame) (py.Value, error) {
	v, err := e.left.eval(f)
	if err != nil || py.Truth(v) == e.stopOn {
		return v, err
	}
	return e.right.eval(f)
}

type conditionalExpr struct{ test, then, otherwise expr }

func (e *conditionalExpr) eval(f *frame) (py.Value, error) {
	test, err := e.test.eval(f)
	switch {
	case err != nil:
		return nil, err
	case py.Truth(test):
		return e.then.eval(f)
	case e.otherwise != nil:
		return e.otherwise.eval(f)
	}
	f.dynamic = true
	return py.Undefined{Reason: "this value comes from an inline 'if' that was false and has no 'else'"}, nil
}

// compareExpr is a chain such as a < b <= c.
type compareExpr struct {
	first expr
	steps []comparison
}

type comparison struct {
	at       int
	operator string
	operand  expr
}

func (e *compareExpr) eval(f *frame) (py.Value, error) {
	left, err := e.first.eval(f)
	if err != nil {
		return nil, err
	}
	for _, step := range e.steps {
		right, err := step.operand.eval(f)
		if err != nil {
			return nil, err
		}
		if holds, err := compare(step.operator, left, right); !holds || err != nil {
			return false, f.place(step.at, err)
		}
		left = right
	}
	return true, nil
}

func compare(operator string, a, b py.Value) (bool, error) {
	switch operator {
	case "==", "!=":
		return py.Equal(a, b) == (operator == "=="), nil
	case "in", "not in":
		found, err := py.Contains(b, a)
		return found == (operator == "in"), err
	}
	order, err := py.Compare(a, b)
	if order == 0 {
		return strings.HasSuffix(operator, "="), err
	}
	return order == -1 && operator[0] == '<' || order == 1 && operator[0] == '>', err
}

// captureExpr is the body of a set or filter block.
type captureExpr struct {
	scope *scope
	body  []statement
}

func (e *captureExpr) eval(f *frame) (py.Value, error) {
	f.enterScope(e.scope)
	defer f.env.native.restore(f.env.native.save())
	return f.capture(e.body)
}
