package jinja

import (
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// awkward returns a new one of the values that built-ins are least likely to expect.
func awkward(random *rand.Rand) py.Value {
	circular := &py.List{}
	circular.Append(circular)
	set, _ := py.NewSet("a", int64(1))
	values := []py.Value{
		nil, true, int64(0), int64(-1), int64(2), int64(math.MaxInt64), int64(math.MinInt64), new(big.Int).Lsh(big.NewInt(1), 80),
		0.5, math.NaN(), math.Inf(-1), "", "é\xff b-c\t", "%s {0}", "upper", py.Bytes("\xff"), py.Undefined{Name: "u"},
		py.Tuple{}, py.ListOf([]any{1, "a", nil}), circular, py.DictOf("a", circular), set,
		py.Range{Start: 3, Step: -1}, py.NewGenerator("generator", py.IterSlice(py.Tuple{"a"}).Next),
	}
	return values[random.IntN(len(values))]
}

func TestBuiltinsAnswerAnyArgumentsWithoutPanicking(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	try := func(source string, receiver func() py.Value) {
		for count, arguments := range []string{"()", "(a)", "(a, b)", "(a, b, c)"} {
			template, err := Parse("m.sql", "{% set r = "+source+arguments+" %}{{ r | list if r is iterable and r is not sequence else r }}", 1)
			if err != nil {
				t.Fatal(err)
			}
			for range 20 + 60*min(count, 2) {
				vars := py.DictOf("v", receiver(), "a", awkward(random), "b", awkward(random), "c", awkward(random))
				if _, err := template.Render(t.Context(), Vars(vars, nil), Options{}); diag.KindOf(err) == diag.Internal {
					t.Errorf("%s%s with %s: %v", source, arguments, py.Repr(vars), err)
					return
				}
			}
		}
	}
	anything := func() py.Value { return awkward(random) }
	for _, name := range slices.Sorted(maps.Keys(filterKind().table)) {
		try("v | "+name, anything)
	}
	for _, name := range slices.Sorted(maps.Keys(globals())) {
		try(name, anything)
	}
	for _, operation := range []string{"v + a", "v - a", "v * a", "v / a", "v // a", "v % a", "v ** a", "v < a", "v in a", "v[a]", "v[a:b:c]"} {
		try("["+operation+"] | default", anything)
	}
	set, _ := py.NewSet("a")
	for _, receiver := range []py.Value{"é\xff b-c\t", py.Bytes("\xff"), py.ListOf([]int{1, 2}), &py.Dict{}, set, math.Inf(1), true} {
		for _, name := range slices.Sorted(slices.Values(py.AttrNames(receiver))) {
			try("v."+name, func() py.Value { return py.DeepCopy(receiver) })
		}
	}
}
