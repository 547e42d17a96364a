package jinja

import (
	"slices"

	"tenon/coordinator/internal/py"
)

// lazyFilter starts the work of a filter that returns a generator.
type lazyFilter func(f *frame, v py.Value, args py.Args) (py.Iterator, error)

// lazy delays all of a filter's work, its errors included, until its first item is asked for, as Python does.
func lazy(start lazyFilter) builtin {
	return func(f *frame, v py.Value, args py.Args) (py.Value, error) {
		f.dynamic = true
		var it py.Iterator
		return py.NewGenerator("generator", func() (_ py.Value, _ bool, err error) {
			// Generators can be stacked in a loop, so they count as calls.
			if err := f.enter(); err != nil {
				return nil, false, err
			}
			defer f.leave()
			if it == nil {
				if it, err = start(f, v, args); err != nil {
					return nil, false, err
				}
			}
			return it.Next()
		}), nil
	}
}

// iteratorFunc is a function as an iterator.
type iteratorFunc func() (py.Value, bool, error)

func (next iteratorFunc) Next() (py.Value, bool, error) { return next() }

// selection yields the items of it that keep accepts.
func (s *state) selection(it py.Iterator, keep func(py.Value) (bool, error)) py.Iterator {
	return iteratorFunc(func() (py.Value, bool, error) {
		for {
			item, ok, err := it.Next()
			if !ok || err != nil {
				return nil, false, err
			}
			if ok, err = keep(item); ok || err != nil {
				return item, err == nil, err
			}
			if err := s.step(); err != nil {
				return nil, false, err
			}
		}
	})
}

// named returns the filter or test that the first argument names, with the other arguments bound.
func (k *builtinKind) named(f *frame, args py.Args) func(py.Value) (py.Value, error) {
	name := py.Str(args.Positional[0])
	apply := k.table[name]
	args.Positional = args.Positional[1:]
	return func(item py.Value) (py.Value, error) {
		if apply == nil {
			return nil, k.unknown(name)
		}
		return apply(f, item, args)
	}
}

func filterMap(f *frame, v py.Value, args py.Args) (py.Iterator, error) {
	if !py.Truth(v) {
		return py.IterSlice(nil), nil
	}
	var convert func(py.Value) (py.Value, error)
	if len(args.Positional) > 0 {
		convert = filterKind().named(f, args)
	} else {
		var attribute, fallback py.Value
		if err := args.Bind("map", "attribute", &attribute, "default?", &fallback); err != nil {
			return nil, err
		}
		g := f.getter(attribute, false)
		g.fallback = fallback
		convert = g.get
	}
	it, err := py.Iterate(v)
	return iteratorFunc(func() (py.Value, bool, error) {
		item, ok, err := it.Next()
		if ok && err == nil {
			item, err = convert(item)
		}
		return item, ok, err
	}), err
}

// selector returns select, reject, selectattr or rejectattr.
func selector(name string, byAttribute, wanted bool) lazyFilter {
	return func(f *frame, v py.Value, args py.Args) (py.Iterator, error) {
		if !py.Truth(v) {
			return py.IterSlice(nil), nil
		}
		var subject getter
		if byAttribute {
			if len(args.Positional) == 0 {
				return nil, py.TypeError("%s needs the name of an attribute", name)
			}
			subject, args.Positional = f.getter(args.Positional[0], false), args.Positional[1:]
		}
		var test func(py.Value) (py.Value, error)
		if len(args.Positional) > 0 {
			test = testKind().named(f, args)
		}
		it, err := py.Iterate(v)
		return f.selection(it, func(item py.Value) (bool, error) {
			tested, err := subject.get(item)
			if err == nil && test != nil {
				tested, err = test(tested)
			}
			return py.Truth(tested) == wanted, err
		}), err
	}
}

func filterUnique(f *frame, v py.Value, args py.Args) (py.Iterator, error) {
	var caseSensitive bool
	var attribute py.Value
	if err := args.Bind("unique", "case_sensitive?", &caseSensitive, "attribute?", &attribute); err != nil {
		return nil, err
	}
	g, seen := f.getter(attribute, !caseSensitive), &py.Set{}
	it, err := py.Iterate(v)
	return f.selection(it, func(item py.Value) (bool, error) {
		before := seen.Len()
		key, err := g.get(item)
		if err == nil {
			err = seen.Add(key)
		}
		return seen.Len() > before, err
	}), err
}

func filterItems(_ *frame, v py.Value, args py.Args) (py.Iterator, error) {
	if mapping, ok := v.(py.Mapping); ok {
		return py.IterSlice(itemPairs(mapping)), args.Bind("items")
	}
	if py.IsUndefined(v) {
		return py.IterSlice(nil), nil
	}
	return nil, wrongType(v, "items needs a dict, not %s")
}

func filterBatch(_ *frame, v py.Value, args py.Args) (py.Iterator, error) {
	var size int
	var fill py.Value
	if err := args.Bind("batch", "linecount", &size, "fill_with?", &fill); err != nil {
		return nil, err
	}
	if size < 1 {
		return nil, py.ValueError("batch needs a size of 1 or more")
	}
	it, err := py.Iterate(v)
	return iteratorFunc(func() (py.Value, bool, error) {
		var batch []py.Value
		for len(batch) < size {
			item, ok, err := it.Next()
			if err == nil {
				err = py.CheckItems(len(batch))
			}
			if err != nil {
				return nil, false, err
			}
			if !ok {
				if item = fill; fill == nil || batch == nil {
					break
				}
			}
			batch = append(batch, item)
		}
		return py.NewList(batch...), batch != nil, nil
	}), err
}

func filterSlice(_ *frame, v py.Value, args py.Args) (py.Iterator, error) {
	var count int
	var fill py.Value
	if err := args.Bind("slice", "slices", &count, "fill_with?", &fill); err != nil {
		return nil, err
	}
	if count < 1 || count > MaxRange {
		return nil, py.ValueError("slice needs a count from 1 to %d", MaxRange)
	}
	items, err := py.Items(v)
	size, longer := len(items)/count, len(items)%count
	columns := make([]py.Value, count)
	for i := range columns {
		column := slices.Clone(items[:size+choose(i < longer, 1, 0)])
		if items = items[len(column):]; i >= longer && fill != nil {
			column = append(column, fill)
		}
		columns[i] = py.NewList(column...)
	}
	return py.IterSlice(columns), err
}
