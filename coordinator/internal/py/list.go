package py

import (
	"slices"
	"sync"
)

// List is Python's list. It is safe for concurrent use, its zero value is
// empty, and its read methods work on a nil *List.
type List struct {
	mu sync.Mutex
	// lent means that Items has handed items out, so it is copied before it is changed in place.
	lent  bool
	items []Value
}

// NewList returns a list that takes over items.
func NewList(items ...Value) *List { return &List{items: items} }

// ListOf returns a list of the items of a Go slice, each converted by From.
func ListOf[T any](items []T) *List {
	values := make([]Value, len(items))
	for i, item := range items {
		values[i] = From(item)
	}
	return &List{items: values}
}

// Len returns the number of items.
func (l *List) Len() int {
	if l == nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.items)
}

// At returns the item at index i, counted from 0, if there is one.
func (l *List) At(i int) (Value, bool) {
	if l == nil {
		return nil, false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if i < 0 || i >= len(l.items) {
		return nil, false
	}
	return l.items[i], true
}

// Items returns the items as they are now, without copying. Callers only read the result.
func (l *List) Items() []Value {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lent = true
	return slices.Clip(l.items)
}

// Append adds items at the end.
func (l *List) Append(items ...Value) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, items...)
}

// Copy returns a shallow copy.
func (l *List) Copy() *List { return &List{items: l.Items(), lent: true} }

// Edit replaces the items with what change makes of them, in one step. change
// may work in place, and must not use the list or look inside its items.
func (l *List) Edit(change func(items []Value) []Value) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lent {
		l.items, l.lent = slices.Clone(l.items), false
	}
	l.items = change(l.items)
}
