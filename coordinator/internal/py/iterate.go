package py

import (
	"fmt"
	"unicode/utf8"
)

// Generator is an iterator as a value: it yields each item once, and has no length.
type Generator struct {
	name    string
	next    func() (Value, bool, error)
	running bool
}

// NewGenerator returns a generator of what next yields. name is its Python type.
func NewGenerator(name string, next func() (Value, bool, error)) *Generator {
	return &Generator{name: name, next: next}
}

// Next implements Iterator.
func (g *Generator) Next() (Value, bool, error) {
	if g.next == nil {
		return nil, false, nil
	}
	if g.running {
		return nil, false, ValueError("this %s reads from itself", g.name)
	}
	g.running = true
	v, ok, err := g.next()
	g.running = false
	if !ok || err != nil {
		g.next = nil
	}
	return v, ok && err == nil, err
}

// Iter implements Iterable.
func (g *Generator) Iter() Iterator { return g }

// TypeName implements Object.
func (g *Generator) TypeName() string { return g.name }

type sliceIterator struct{ rest []Value }

func (it *sliceIterator) Next() (Value, bool, error) {
	if len(it.rest) == 0 {
		return nil, false, nil
	}
	v := it.rest[0]
	it.rest = it.rest[1:]
	return v, true, nil
}

// IterSlice returns an iterator over items.
func IterSlice(items []Value) Iterator { return &sliceIterator{items} }

// listIterator sees items that are appended while it runs, as Python's does.
type listIterator struct {
	list *List
	next int
}

func (it *listIterator) Next() (Value, bool, error) {
	v, ok := it.list.At(it.next)
	it.next++
	return v, ok, nil
}

// Iterate is Python's iter(v).
func Iterate(v Value) (Iterator, error) {
	switch v := v.(type) {
	case *List:
		return &listIterator{list: v}, nil
	case Iterable:
		return v.Iter(), nil
	}
	items, err := Items(v)
	if err != nil {
		return nil, err
	}
	return IterSlice(items), nil
}

// IsIterable reports whether Iterate accepts v.
func IsIterable(v Value) bool {
	switch v.(type) {
	case *List, Tuple, string, Bytes, *Set, *view, Undefined, Iterable, Sequence, Mapping:
		return true
	}
	return false
}

// Items returns all that iterating over v yields. Callers only read the result.
func Items(v Value) ([]Value, error) {
	switch v := v.(type) {
	case *List:
		return v.Items(), nil
	case Tuple:
		return v, nil
	case Undefined:
		return nil, nil
	case string:
		return characters(v)
	case Bytes:
		return drain(Range{Stop: int64(len(v)), Step: 1}.Iter(), func(i Value) Value { return int64(v[i.(int64)]) })
	case *Set:
		return v.Items(), nil
	case *view:
		return v.items(), nil
	case Iterable:
		return drain(v.Iter(), func(item Value) Value { return item })
	case Sequence:
		return v.Elements(), nil
	case Mapping:
		return v.Keys(), nil
	}
	return nil, TypeError("'%s' object is not iterable", TypeName(v))
}

func characters(s string) ([]Value, error) {
	if err := CheckItems(len(s)); err != nil {
		return nil, err
	}
	items := make([]Value, 0, len(s))
	for s != "" {
		_, size := utf8.DecodeRuneInString(s)
		items, s = append(items, s[:size]), s[size:]
	}
	return items, nil
}

func drain(it Iterator, convert func(Value) Value) ([]Value, error) {
	var items []Value
	for {
		item, ok, err := it.Next()
		if !ok || err != nil {
			return items, err
		}
		items = append(items, convert(item))
		if err := CheckItems(len(items)); err != nil {
			return nil, err
		}
	}
}

// Len is Python's len(v).
func Len(v Value) (int, error) {
	if n, ok := length(v); ok {
		return n, nil
	}
	err := TypeError("a value of type %s has no length", TypeName(v))
	if _, lazy := v.(*Generator); lazy {
		err.Hint = "make it a list first, with | list"
	}
	return 0, err
}

func length(v Value) (int, bool) {
	switch v := v.(type) {
	case string:
		return utf8.RuneCountInString(v), true
	case Tuple:
		return len(v), true
	case Bytes:
		return len(v), true
	case Undefined:
		return 0, true
	case Sized:
		return v.Len(), true
	case Sequence:
		return len(v.Elements()), true
	case Mapping:
		return len(v.Keys()), true
	}
	return 0, false
}

// Range is Python's range. Step is not zero.
type Range struct{ Start, Stop, Step int64 }

// TypeName implements Object.
func (Range) TypeName() string { return "range" }

// Len implements Sized. It stops counting at 2^62.
func (r Range) Len() int {
	span, step := uint64(r.Stop-r.Start), uint64(r.Step)
	if r.Step < 0 {
		span, step = -span, -step
	}
	if r.Start == r.Stop || (r.Start < r.Stop) != (r.Step > 0) {
		return 0
	}
	return int(min((span-1)/step+1, 1<<62))
}

// Iter implements Iterable.
func (r Range) Iter() Iterator { return &rangeIterator{r.Start, r.Step, r.Len()} }

// Repr implements Reprer.
func (r Range) Repr() string {
	if r.Step == 1 {
		return fmt.Sprintf("range(%d, %d)", r.Start, r.Stop)
	}
	return fmt.Sprintf("range(%d, %d, %d)", r.Start, r.Stop, r.Step)
}

// Equal implements Equaler.
func (r Range) Equal(other Value) bool {
	o, ok := other.(Range)
	n := r.Len()
	return ok && n == o.Len() && (n == 0 || r.Start == o.Start && (n == 1 || r.Step == o.Step))
}

type rangeIterator struct {
	next, step int64
	left       int
}

func (it *rangeIterator) Next() (Value, bool, error) {
	if it.left == 0 {
		return nil, false, nil
	}
	v := it.next
	it.next, it.left = it.next+it.step, it.left-1
	return v, true, nil
}
