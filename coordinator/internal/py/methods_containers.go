package py

import (
	"maps"
	"slices"
)

func tupleMethods() methodTable { return methodTable{"count": countItem, "index": indexItem} }

func countItem(sequence Value, name string, args Args) (Value, error) {
	var wanted Value
	if err := args.Bind(name, "value", &wanted); err != nil {
		return nil, err
	}
	items, err := Items(sequence)
	count := int64(0)
	for _, item := range items {
		count += boolToInt(Equal(item, wanted))
	}
	return count, err
}

func indexItem(sequence Value, name string, args Args) (Value, error) {
	var wanted Value
	var within Slice
	if err := args.Bind(name, "value", &wanted, "start?", &within.Start, "stop?", &within.Stop); err != nil {
		return nil, err
	}
	items, err := Items(sequence)
	if err != nil {
		return nil, err
	}
	span, err := within.Indices(len(items))
	if err != nil {
		return nil, err
	}
	if i := indexOf(items[span.Start:max(span.Start, span.Stop)], wanted); i >= 0 {
		return span.Start + int64(i), nil
	}
	return nil, ValueError("%s is not in the %s", Brief(wanted), TypeName(sequence))
}

func listMethods() methodTable {
	table := methodTable{
		"append": on(listAppend), "extend": on(listExtend), "insert": on(listInsert),
		"pop": on(listPop), "remove": on(listRemove), "sort": on(listSort),
		"copy": plain((*List).Copy),
		"clear": plain(func(l *List) Value {
			l.Edit(func([]Value) []Value { return nil })
			return nil
		}),
		"reverse": plain(func(l *List) Value {
			l.Edit(func(items []Value) []Value {
				slices.Reverse(items)
				return items
			})
			return nil
		}),
	}
	maps.Copy(table, tupleMethods())
	return table
}

func (l *List) grow(items ...Value) error {
	if err := CheckItems(l.Len() + len(items)); err != nil {
		return err
	}
	l.Append(items...)
	return nil
}

func listAppend(l *List, name string, args Args) (Value, error) {
	var item Value
	if err := args.Bind(name, "item", &item); err != nil {
		return nil, err
	}
	return nil, l.grow(item)
}

func listExtend(l *List, name string, args Args) (Value, error) {
	var iterable Value
	if err := args.Bind(name, "iterable", &iterable); err != nil {
		return nil, err
	}
	items, err := Items(iterable)
	if err != nil {
		return nil, err
	}
	return nil, l.grow(items...)
}

func listInsert(l *List, name string, args Args) (Value, error) {
	var i int
	var item Value
	if err := args.Bind(name, "index", &i, "item", &item); err != nil {
		return nil, err
	}
	l.Edit(func(items []Value) []Value {
		if i < 0 {
			i += len(items)
		}
		return slices.Insert(items, min(max(i, 0), len(items)), item)
	})
	return nil, CheckItems(l.Len())
}

func (l *List) removeAt(i int) (item Value, ok bool) {
	l.Edit(func(items []Value) []Value {
		if item, ok = itemAt(items, int64(i)); !ok {
			return items
		}
		if i = (i + len(items)) % len(items); i == 0 {
			return items[1:]
		}
		return slices.Delete(items, i, i+1)
	})
	return item, ok
}

func listPop(l *List, name string, args Args) (Value, error) {
	i := -1
	if err := args.Bind(name, "index?", &i); err != nil {
		return nil, err
	}
	item, ok := l.removeAt(i)
	if !ok {
		return nil, LookupError("there is nothing to pop at index %d of a list of %d items", i, l.Len())
	}
	return item, nil
}

func listRemove(l *List, name string, args Args) (Value, error) {
	var item Value
	if err := args.Bind(name, "value", &item); err != nil {
		return nil, err
	}
	i := indexOf(l.Items(), item)
	if i < 0 {
		return nil, ValueError("%s is not in the list", Brief(item))
	}
	l.removeAt(i)
	return nil, nil
}

func listSort(l *List, name string, args Args) (Value, error) {
	var keyFunction Value
	var reverse bool
	if err := args.Bind(name, "key?", &keyFunction, "reverse?", &reverse); err != nil {
		return nil, err
	}
	var key func(Value) (Value, error)
	if keyFunction != nil {
		key = func(item Value) (Value, error) { return Call(keyFunction, args.With(item)) }
	}
	sorted, err := Sorted(l.Items(), key, reverse)
	if err == nil {
		l.Edit(func([]Value) []Value { return sorted })
	}
	return nil, err
}

func mappingMethods() methodTable {
	table := methodTable{"get": on(mappingGet)}
	for _, kind := range []string{"keys", "values", "items"} {
		table[kind] = plain(func(m Mapping) Value { return &view{m, kind} })
	}
	return table
}

func mappingGet(m Mapping, name string, args Args) (Value, error) {
	var key, fallback Value
	if err := args.Bind(name, "key", &key, "default?", &fallback); err != nil {
		return nil, err
	}
	if v, ok := m.Item(key); ok {
		return v, nil
	}
	_, err := hashOf(key)
	return fallback, err
}

func dictMethods() methodTable {
	table := methodTable{
		"update": on(dictUpdate), "pop": on(dictPop), "popitem": on(dictPopItem),
		"setdefault": on(dictSetDefault), "fromkeys": on(dictFromKeys),
		"copy": plain((*Dict).Copy),
		"clear": plain(func(d *Dict) Value {
			d.Clear()
			return nil
		}),
	}
	maps.Copy(table, mappingMethods())
	return table
}

// UpdateFrom is Python's d.update(...): it takes a mapping or pairs, and keywords.
func (d *Dict) UpdateFrom(fn string, args Args) error {
	if len(args.Positional) > 1 {
		return TypeError("%s() takes at most 1 positional argument, and got %d", fn, len(args.Positional))
	}
	for _, source := range args.Positional {
		other, ok := source.(*Dict)
		if !ok {
			var err error
			if other, err = ToDict(source); err != nil {
				return err
			}
		}
		d.Update(other)
	}
	for _, keyword := range args.Keywords {
		d.Set(keyword.Name, keyword.Value)
	}
	return CheckItems(d.Len())
}

func dictUpdate(d *Dict, name string, args Args) (Value, error) { return nil, d.UpdateFrom(name, args) }

func dictPop(d *Dict, name string, args Args) (Value, error) {
	var key, fallback Value
	if err := args.Bind(name, "key", &key, "default?", &fallback); err != nil {
		return nil, err
	}
	if v, ok := d.DeleteItem(key); ok {
		return v, nil
	}
	if len(args.Positional)+len(args.Keywords) == 1 {
		return nil, LookupError("the dict has no key %s", Brief(key)).Suggest(Str(key), d.Names())
	}
	return fallback, nil
}

func dictPopItem(d *Dict, name string, args Args) (Value, error) {
	if err := args.Bind(name); err != nil {
		return nil, err
	}
	e, ok := d.removeLast()
	if !ok {
		return nil, LookupError("there is nothing to pop")
	}
	return Tuple{e.keyValue(), e.value}, nil
}

func dictSetDefault(d *Dict, name string, args Args) (Value, error) {
	var key, value Value
	if err := args.Bind(name, "key", &key, "default?", &value); err != nil {
		return nil, err
	}
	return d.SetDefault(key, value)
}

func dictFromKeys(_ *Dict, name string, args Args) (Value, error) {
	var keys []Value
	var value Value
	err := args.Bind(name, "iterable", &keys, "value?", &value)
	d := NewDict(len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		err = d.SetItem(keys[i], value)
	}
	return d, err
}

func setMethods() methodTable {
	table := methodTable{
		"add": on(setChangeMember), "discard": on(setChangeMember), "remove": on(setChangeMember),
		"issubset":   setRelation(func(s, other *Set) bool { return s.isSubset(other) }),
		"issuperset": setRelation(func(s, other *Set) bool { return other.isSubset(s) }),
		"isdisjoint": setRelation(func(s, other *Set) bool { return s.filter(other, true).Len() == 0 }),
		"copy":       plain((*Set).Copy),
		"clear": plain(func(s *Set) Value {
			s.members.Clear()
			return nil
		}),
		"pop": on(func(s *Set, name string, args Args) (Value, error) {
			for member := range s.members.Pairs() {
				s.members.DeleteItem(member)
				return member, args.Bind(name)
			}
			return nil, LookupError("there is nothing to pop")
		}),
	}
	union := func(s, other *Set) *Set {
		both := s.Copy()
		both.members.Update(&other.members)
		return both
	}
	add := func(name, inPlace string, combine func(s, other *Set) *Set) {
		table[name], table[inPlace] = setAlgebra(combine, false), setAlgebra(combine, true)
	}
	add("union", "update", union)
	add("intersection", "intersection_update", func(s, other *Set) *Set { return s.filter(other, true) })
	add("difference", "difference_update", func(s, other *Set) *Set { return s.filter(other, false) })
	add("symmetric_difference", "symmetric_difference_update", func(s, other *Set) *Set {
		return union(s.filter(other, false), other.filter(s, false))
	})
	return table
}

func setChangeMember(s *Set, name string, args Args) (Value, error) {
	var member Value
	if err := args.Bind(name, "item", &member); err != nil {
		return nil, err
	}
	if name == "add" {
		return nil, s.Add(member)
	}
	if _, found := s.members.DeleteItem(member); !found && name == "remove" {
		return nil, LookupError("%s is not in the set", Brief(member))
	}
	return nil, nil
}

func setRelation(holds func(s, other *Set) bool) Method {
	return on(func(s *Set, name string, args Args) (Value, error) {
		var items []Value
		if err := args.Bind(name, "other", &items); err != nil {
			return nil, err
		}
		other, err := NewSet(items...)
		return err == nil && holds(s, other), err
	})
}

func setAlgebra(combine func(s, other *Set) *Set, inPlace bool) Method {
	return on(func(s *Set, name string, args Args) (Value, error) {
		var others []Value
		if err := args.Bind(name, "*", &others); err != nil {
			return nil, err
		}
		result := s.Copy()
		for _, iterable := range others {
			other, err := setOf(iterable)
			if err != nil {
				return nil, err
			}
			result = combine(result, other)
		}
		if !inPlace {
			return result, nil
		}
		s.members.Clear()
		s.members.Update(&result.members)
		return nil, nil
	})
}
