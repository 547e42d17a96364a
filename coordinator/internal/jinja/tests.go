package jinja

import (
	"math/big"
	"strings"

	"tenon/coordinator/internal/py"
)

func newTests() map[string]builtin {
	table := map[string]builtin{}
	for name, holds := range map[string]func(py.Value) bool{
		"defined":   func(v py.Value) bool { return !py.IsUndefined(v) },
		"undefined": py.IsUndefined,
		"none":      func(v py.Value) bool { return v == nil },
		"true":      func(v py.Value) bool { return is[bool](v) && py.Truth(v) },
		"false":     func(v py.Value) bool { return is[bool](v) && !py.Truth(v) },
		"boolean":   is[bool],
		"integer":   func(v py.Value) bool { return is[int64](v) || is[*big.Int](v) },
		"float":     is[float64],
		"number":    py.IsNumber,
		"string":    is[string],
		"mapping":   is[py.Mapping],
		"iterable":  func(v py.Value) bool { return py.IsIterable(v) || is[*loop](v) },
		"sequence":  isSequence,
		"callable":  func(v py.Value) bool { return is[py.Callable](v) || py.IsUndefined(v) },
		"lower":     func(v py.Value) bool { return py.IsLower(py.Str(v)) },
		"upper":     func(v py.Value) bool { return py.IsUpper(py.Str(v)) },
		"filter":    func(v py.Value) bool { return is[string](v) && filterKind().table[v.(string)] != nil },
		"test":      func(v py.Value) bool { return is[string](v) && testKind().table[v.(string)] != nil },
		// The parser answers for what is marked safe: see isMarkup.
		"escaped": func(py.Value) bool { return false },
	} {
		table[name] = simple(name, holds)
	}
	for _, line := range []string{"== eq equalto", "!= ne", "< lt lessthan", "<= le", "> gt greaterthan", ">= ge", "in"} {
		names := strings.Fields(line)
		for _, name := range names {
			table[name] = relation(name, choose(name == "in", "seq", "other"), func(a, b py.Value) (bool, error) { return compare(names[0], a, b) })
		}
	}
	table["sameas"] = relation("sameas", "other", func(a, b py.Value) (bool, error) { return py.Same(a, b) && !py.IsUndefined(a), nil })
	table["divisibleby"] = relation("divisibleby", "num", func(a, b py.Value) (bool, error) { return leaves(a, b, 0) })
	table["even"] = fallible("even", func(v py.Value) (bool, error) { return leaves(v, int64(2), 0) })
	table["odd"] = fallible("odd", func(v py.Value) (bool, error) { return leaves(v, int64(2), 1) })
	return table
}

func is[T any](v py.Value) bool {
	_, ok := v.(T)
	return ok
}

// isSequence holds for what has both a length and items, as in Jinja: so for a dict, and not for a set.
func isSequence(v py.Value) bool {
	switch v.(type) {
	case string, *py.List, py.Tuple, py.Bytes, py.Range, py.Undefined, py.Sequence, py.Mapping:
		return true
	}
	return is[py.Sized](v) && is[py.HasItems](v)
}

func leaves(dividend, divisor py.Value, remainder int64) (bool, error) {
	rest, err := py.Binary(py.Mod, dividend, divisor)
	return py.Equal(rest, remainder), err
}

func relation(name, parameter string, holds func(a, b py.Value) (bool, error)) builtin {
	return func(_ *frame, v py.Value, args py.Args) (py.Value, error) {
		var other py.Value
		if err := args.Bind(name, parameter, &other); err != nil {
			return nil, err
		}
		return holds(v, other)
	}
}
