package py

// Set is Python's set, except that it keeps the order of insertion, so that
// output does not change from run to run. Its zero value is empty.
type Set struct{ members Dict }

// NewSet returns a set of items. It fails if one is not hashable.
func NewSet(items ...Value) (*Set, error) {
	s := &Set{}
	for _, item := range items {
		if err := s.Add(item); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Add makes item a member. It fails if item is not hashable.
func (s *Set) Add(item Value) error { return s.members.SetItem(item, nil) }

// Contains reports whether item is a member.
func (s *Set) Contains(item Value) bool {
	_, ok := s.members.Item(item)
	return ok
}

// Len returns the number of members.
func (s *Set) Len() int { return s.members.Len() }

// Items returns the members.
func (s *Set) Items() []Value { return s.members.Keys() }

// Copy returns a copy.
func (s *Set) Copy() *Set {
	duplicate := &Set{}
	duplicate.members.Update(&s.members)
	return duplicate
}

// filter returns the members that are, or that are not, in other.
func (s *Set) filter(other *Set, inOther bool) *Set {
	kept := &Set{}
	for _, e := range s.members.snapshot() {
		if other.members.Has(e.hash) == inOther {
			kept.members.put(e)
		}
	}
	return kept
}

func (s *Set) isSubset(other *Set) bool { return s.filter(other, false).Len() == 0 }

// asSet returns the values that compare and subtract as sets do.
func asSet(v Value) (*Set, bool) {
	switch v := v.(type) {
	case *Set:
		return v, true
	case *view:
		if v.kind != "values" {
			s, err := NewSet(v.items()...)
			return s, err == nil
		}
	}
	return nil, false
}

// view is what a mapping's keys, values and items methods return.
type view struct {
	of   Mapping
	kind string
}

func (v *view) TypeName() string { return "dict_" + v.kind }

func (v *view) Len() int {
	n, _ := length(v.of)
	return n
}

func (v *view) items() []Value {
	if v.kind == "keys" {
		return v.of.Keys()
	}
	pairs := Pairs(v.of)
	items := make([]Value, len(pairs))
	for i, pair := range pairs {
		if v.kind == "values" {
			items[i] = pair[1]
		} else {
			items[i] = Tuple(pairs[i][:])
		}
	}
	return items
}

// Pairs returns the keys and values of a mapping, in order.
func Pairs(m Mapping) [][2]Value {
	if d, ok := m.(*Dict); ok {
		pairs := make([][2]Value, 0, d.Len())
		for key, value := range d.Pairs() {
			pairs = append(pairs, [2]Value{key, value})
		}
		return pairs
	}
	keys := m.Keys()
	pairs := make([][2]Value, len(keys))
	for i, key := range keys {
		value, _ := m.Item(key)
		pairs[i] = [2]Value{key, value}
	}
	return pairs
}
