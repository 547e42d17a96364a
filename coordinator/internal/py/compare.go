package py

import (
	"cmp"
	"math"
	"math/big"
	"reflect"
	"slices"
)

// Same is Python's `a is b`.
func Same(a, b Value) bool {
	if x, ok := a.(Tuple); ok {
		y, ok := b.(Tuple)
		return ok && len(x) == len(y) && (len(x) == 0 || &x[0] == &y[0])
	}
	return (a == nil || reflect.ValueOf(a).Comparable()) && a == b
}

// Equal is Python's a == b. Values that nest deeper than MaxDepth are unequal.
func Equal(a, b Value) bool { return equal(a, b, 0) }

func equal(a, b Value, depth int) bool {
	if depth > MaxDepth {
		return false
	}
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			return x == y
		}
	case nil:
		if b == nil {
			return true
		}
	case bool, int64, float64, *big.Int:
		if order, ok := compareNumbers(a, b); ok {
			return order == 0
		}
	case Undefined:
		return IsUndefined(b)
	case *List:
		if y, ok := b.(*List); ok {
			return x == y || equalItems(x.Items(), y.Items(), depth)
		}
	case Tuple:
		if y, ok := b.(Tuple); ok {
			return equalItems(x, y, depth)
		}
	case *Dict:
		if y, ok := b.(*Dict); ok {
			return x == y || equalDicts(x, y, depth)
		}
	case *Set, *view:
		left, leftOK := asSet(a)
		right, rightOK := asSet(b)
		if leftOK && rightOK {
			return left.Len() == right.Len() && left.isSubset(right)
		}
		return Same(a, b)
	default:
		if same, ok := objectEquals(a, b); ok {
			return same
		}
		if Same(a, b) {
			return true
		}
	}
	same, _ := objectEquals(b, a)
	return same
}

func objectEquals(object, other Value) (same, answered bool) {
	switch object := object.(type) {
	case Equaler:
		return object.Equal(other), true
	case Comparer:
		order, ok := object.Compare(other)
		return ok && order == 0, ok
	}
	return false, false
}

func equalItems(a, b []Value, depth int) bool {
	return slices.EqualFunc(a, b, func(x, y Value) bool { return equal(x, y, depth+1) })
}

func equalDicts(a, b *Dict, depth int) bool {
	if a.Len() != b.Len() {
		return false
	}
	for e, i := a.next(0); i > 0; e, i = a.next(i) {
		if other, ok := b.Get(e.hash); !ok || !equal(e.value, other, depth+1) {
			return false
		}
	}
	return true
}

// Unordered is what Compare returns when neither value is less and they are
// not equal, as with NaN or sets that overlap.
const Unordered = 2

// Compare orders a and b as Python's < does: it returns -1, 0, 1 or Unordered.
func Compare(a, b Value) (int, error) { return compare(a, b, 0) }

func compare(a, b Value, depth int) (int, error) {
	if depth > MaxDepth {
		return 0, tooDeep()
	}
	if order, ok := compareNumbers(a, b); ok {
		return order, nil
	}
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			return cmp.Compare(x, y), nil
		}
	case Bytes:
		if y, ok := b.(Bytes); ok {
			return cmp.Compare(x, y), nil
		}
	case *List:
		if y, ok := b.(*List); ok {
			return compareItems(x.Items(), y.Items(), depth)
		}
	case Tuple:
		if y, ok := b.(Tuple); ok {
			return compareItems(x, y, depth)
		}
	case *Set, *view:
		left, leftOK := asSet(a)
		if right, rightOK := asSet(b); leftOK && rightOK {
			return compareSets(left, right), nil
		}
	case Undefined:
		return 0, x.Err()
	case Comparer:
		if order, ok := x.Compare(b); ok {
			return cmp.Compare(order, 0), nil
		}
	}
	switch y := b.(type) {
	case Undefined:
		return 0, y.Err()
	case Comparer:
		if order, ok := y.Compare(a); ok {
			return cmp.Compare(0, order), nil
		}
	}
	return 0, TypeError("%s and %s cannot be put in order", Describe(a), Describe(b))
}

func compareItems(a, b []Value, depth int) (int, error) {
	for i := range min(len(a), len(b)) {
		if !equal(a[i], b[i], depth+1) {
			return compare(a[i], b[i], depth+1)
		}
	}
	return cmp.Compare(len(a), len(b)), nil
}

func compareSets(a, b *Set) int {
	if a.isSubset(b) || b.isSubset(a) {
		return cmp.Compare(a.Len(), b.Len())
	}
	return Unordered
}

// compareNumbers is exact: a large integer is not rounded to a float first.
func compareNumbers(a, b Value) (int, bool) {
	if x, ok := AsInt(a); ok {
		if y, ok := AsInt(b); ok {
			return cmp.Compare(x, y), true
		}
	}
	if !isReal(a) || !isReal(b) {
		return 0, false
	}
	x, xIsFloat := a.(float64)
	y, yIsFloat := b.(float64)
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return Unordered, true
	case xIsFloat && yIsFloat:
		return cmp.Compare(x, y), true
	}
	return exactly(a).Cmp(exactly(b)), true
}

func exactly(number Value) *big.Float {
	if f, ok := number.(float64); ok {
		return big.NewFloat(f)
	}
	n, _ := AsBigInt(number)
	return new(big.Float).SetInt(n)
}

// Sorted returns items in the stable order of their keys, as Python's sorted does. key may be nil.
func Sorted(items []Value, key func(Value) (Value, error), reverse bool) ([]Value, error) {
	type keyed struct{ key, item Value }
	rows := make([]keyed, len(items))
	var err error
	for i, item := range items {
		rows[i] = keyed{item, item}
		if key != nil {
			if rows[i].key, err = key(item); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b keyed) (order int) {
		if reverse {
			a, b = b, a
		}
		if err == nil {
			order, err = Compare(a.key, b.key)
		}
		return order % Unordered
	})
	sorted := make([]Value, len(rows))
	for i, row := range rows {
		sorted[i] = row.item
	}
	return sorted, err
}
