package pylib

import (
	"math"
	"slices"

	"tenon/coordinator/internal/py"
)

// next yields an iterator's values, as py.Iterator's Next does.
type next = func() (py.Value, bool, error)

func itertoolsModule() *py.Dict {
	module := py.DictOf("tee", py.NewFunc("tee", tee))
	for _, tool := range []struct {
		name string
		make func(py.Args) (next, error)
	}{
		{"count", count}, {"cycle", cycle}, {"repeat", repeat}, {"accumulate", accumulate}, {"compress", compress},
		{"islice", islice}, {"starmap", starmap}, {"zip_longest", zipLongest}, {"product", product},
		{"permutations", permutations}, {"combinations", combinations("combinations", 1)},
		{"combinations_with_replacement", combinations("combinations_with_replacement", 0)},
	} {
		module.Set(tool.name, py.NewFunc(tool.name, func(args py.Args) (py.Value, error) {
			values, err := tool.make(args)
			return generator(tool.name, values), err
		}))
	}
	module.Set("chain", &class{"itertools.chain", func(args py.Args) (py.Value, error) {
		var sources []py.Value
		if err := args.Bind("chain", "*", &sources); err != nil {
			return nil, err
		}
		return chain(py.Tuple(sources))
	}, func(name string) (py.Value, bool) {
		if name != "from_iterable" {
			return nil, false
		}
		return unary(name, "iterable", chain)
	}})
	return module
}

// generator refuses to go on without end, which a loop over count() would.
func generator(name string, values next) py.Value {
	yielded := 0
	return py.NewGenerator("itertools."+name, func() (py.Value, bool, error) {
		if yielded++; yielded > py.MaxItems {
			return nil, false, py.CheckItems(yielded)
		}
		return values()
	})
}

func count(args py.Args) (next, error) {
	var upcoming, step py.Value = int64(0), int64(1)
	return func() (value py.Value, ok bool, err error) {
		value = upcoming
		upcoming, err = py.Binary(py.Add, value, step)
		return value, err == nil, err
	}, args.Bind("count", "start?", &upcoming, "step?", &step)
}

func cycle(args py.Args) (next, error) {
	var items []py.Value
	at := -1
	return func() (py.Value, bool, error) {
		if len(items) == 0 {
			return nil, false, nil
		}
		at = (at + 1) % len(items)
		return items[at], true, nil
	}, args.Bind("cycle", "iterable", &items)
}

func repeat(args py.Args) (next, error) {
	var value py.Value
	times := math.MaxInt
	return func() (py.Value, bool, error) {
		times = max(times, 0) - 1
		return value, times >= 0, nil
	}, args.Bind("repeat", "object", &value, "times?", &times)
}

// bindIterable binds the arguments, of which *source is one, and iterates over that.
func bindIterable(fn string, args py.Args, source *py.Value, params ...any) (py.Iterator, error) {
	if err := args.Bind(fn, params...); err != nil {
		return nil, err
	}
	return py.Iterate(*source)
}

func accumulate(args py.Args) (next, error) {
	var source, combine, total py.Value
	items, err := bindIterable("accumulate", args, &source, "iterable", &source, "func?", &combine, "initial?", &total)
	started := false
	return func() (py.Value, bool, error) {
		first := !started
		if started = true; first && total != nil {
			return total, true, nil
		}
		item, ok, err := items.Next()
		switch {
		case !ok || first:
			total = item
		case combine == nil:
			total, err = py.Binary(py.Add, total, item)
		default:
			total, err = py.Call(combine, args.With(total, item))
		}
		return total, ok && err == nil, err
	}, err
}

func chain(sources py.Value) (py.Value, error) {
	outer, err := py.Iterate(sources)
	inner := py.IterSlice(nil)
	return generator("chain", func() (py.Value, bool, error) {
		for {
			if item, ok, err := inner.Next(); ok || err != nil {
				return item, ok, err
			}
			source, ok, err := outer.Next()
			if !ok {
				return nil, false, err
			}
			items, err := py.Iterate(source)
			if err != nil {
				return nil, false, err
			}
			inner = items
		}
	}), err
}

func compress(args py.Args) (next, error) {
	var data, selectors py.Value
	items, err := bindIterable("compress", args, &data, "data", &data, "selectors", &selectors)
	if err != nil {
		return nil, err
	}
	choices, err := py.Iterate(selectors)
	return func() (py.Value, bool, error) {
		for {
			item, ok, err := items.Next()
			if !ok {
				return nil, false, err
			}
			if chosen, ok, err := choices.Next(); !ok || py.Truth(chosen) {
				return item, ok, err
			}
		}
	}, err
}

func islice(args py.Args) (next, error) {
	var source py.Value
	wanted, stop, step := 0, math.MaxInt, 1
	params := []any{"iterable", &source, "start?", &wanted, "stop?", &stop, "step?", &step}
	if len(args.Positional) == 2 {
		params = []any{"iterable", &source, "stop?", &stop}
	}
	items, err := bindIterable("islice", args, &source, params...)
	if err == nil && (wanted < 0 || stop < 0 || step < 1) {
		err = py.ValueError("islice() takes no negative position, and a step of at least 1")
	}
	at := 0
	return func() (py.Value, bool, error) {
		for at < stop {
			item, ok, err := items.Next()
			if at++; !ok || at > wanted {
				wanted += min(step, stop-wanted)
				return item, ok, err
			}
		}
		return nil, false, nil
	}, err
}

func starmap(args py.Args) (next, error) {
	var function, source py.Value
	items, err := bindIterable("starmap", args, &source, "function", &function, "iterable", &source)
	return func() (py.Value, bool, error) {
		item, ok, err := items.Next()
		if !ok {
			return nil, false, err
		}
		arguments, err := py.Items(item)
		if err == nil {
			item, err = py.Call(function, args.With(slices.Clone(arguments)...))
		}
		return item, err == nil, err
	}, err
}

func tee(args py.Args) (py.Value, error) {
	var items []py.Value
	copies := 2
	if err := args.Bind("tee", "iterable", &items, "n?", &copies); err != nil {
		return nil, err
	} else if err := py.CheckItems(copies); err != nil {
		return nil, err
	}
	iterators := make(py.Tuple, max(copies, 0))
	for i := range iterators {
		iterators[i] = generator("_tee", py.IterSlice(items).Next)
	}
	return iterators, nil
}

// bindPools takes each positional argument's items, and then the named parameters.
func bindPools(fn string, args py.Args, named ...any) ([][]py.Value, error) {
	var sources []py.Value
	err := args.Bind(fn, append([]any{"*", &sources}, named...)...)
	pools := make([][]py.Value, len(sources))
	for i := 0; i < len(pools) && err == nil; i++ {
		pools[i], err = py.Items(sources[i])
	}
	return pools, err
}

func zipLongest(args py.Args) (next, error) {
	var fill py.Value
	pools, err := bindPools("zip_longest", args, "fillvalue?", &fill)
	return func() (py.Value, bool, error) {
		row, more := make(py.Tuple, len(pools)), false
		for i, pool := range pools {
			if row[i] = fill; len(pool) > 0 {
				row[i], pools[i], more = pool[0], pool[1:], true
			}
		}
		return row, more, nil
	}, err
}

// maxPlaces bounds the length of the tuples that product and its kin make.
const maxPlaces = 10_000

// arrangements yields, in order, each way to fill places from their pools. choose gives the first
// index from `from` on that may follow those already chosen; one past the pool's end means none.
func arrangements(places int, pool func(place int) []py.Value, choose func(chosen []int, from int) int) (next, error) {
	if places < 0 || places > maxPlaces {
		return nil, py.ValueError("the length of each tuple must be from 0 to %d, not %d", maxPlaces, places)
	}
	var chosen []int
	started := false
	return func() (py.Value, bool, error) {
		from, back := 0, started
		for started = true; back || len(chosen) < places; {
			if back {
				if len(chosen) == 0 {
					return nil, false, nil
				}
				from, chosen = chosen[len(chosen)-1]+1, chosen[:len(chosen)-1]
			}
			index := choose(chosen, from)
			if back = index >= len(pool(len(chosen))); !back {
				chosen, from = append(chosen, index), 0
			}
		}
		row := make(py.Tuple, places)
		for place, index := range chosen {
			row[place] = pool(place)[index]
		}
		return row, true, nil
	}, nil
}

func product(args py.Args) (next, error) {
	times := 1
	pools, err := bindPools("product", args, "repeat?", &times)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(pools, func(pool []py.Value) bool { return len(pool) == 0 }) {
		pools = [][]py.Value{nil}
	}
	return arrangements(len(pools)*min(times, maxPlaces+1), func(place int) []py.Value { return pools[place%len(pools)] },
		func(_ []int, from int) int { return from })
}

func permutations(args py.Args) (next, error) {
	var items []py.Value
	places := math.MinInt
	if err := args.Bind("permutations", "iterable", &items, "r?", &places); err != nil {
		return nil, err
	}
	if places == math.MinInt {
		places = len(items)
	} else if places > len(items) {
		items = nil
	}
	return arrangements(places, func(int) []py.Value { return items }, func(chosen []int, from int) int {
		for slices.Contains(chosen, from) {
			from++
		}
		return from
	})
}

// combinations keeps each index at least gap above the one before.
func combinations(name string, gap int) func(py.Args) (next, error) {
	return func(args py.Args) (next, error) {
		var items []py.Value
		var places int
		if err := args.Bind(name, "iterable", &items, "r", &places); err != nil {
			return nil, err
		}
		// Each place leaves enough items for those after it.
		pool := func(place int) []py.Value { return items[:max(len(items)-gap*(places-1-place), 0)] }
		return arrangements(places, pool, func(chosen []int, from int) int {
			if len(chosen) == 0 {
				return from
			}
			return max(from, chosen[len(chosen)-1]+gap)
		})
	}
}
