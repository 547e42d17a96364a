package py

import (
	"math"
	"math/big"
	"slices"
	"strings"
)

// Binary is Python's `a op b`.
func Binary(op Op, a, b Value) (Value, error) {
	if isReal(a) && isReal(b) {
		return numeric(op, a, b)
	}
	if result, ok, err := sequenceOp(op, a, b); ok {
		return result, err
	}
	for side, operands := range [2][2]Value{{a, b}, {b, a}} {
		switch operand := operands[0].(type) {
		case Undefined:
			return nil, operand.Err()
		case Operand:
			if result, ok, err := operand.Binary(op, operands[1], side == 1); ok || err != nil {
				return result, err
			}
		}
	}
	err := TypeError("'%s' does not work on %s and %s", op, Describe(a), Describe(b))
	_, textOnLeft := a.(string)
	if _, textOnRight := b.(string); op == Add && (textOnLeft || textOnRight) {
		err.Hint = "to join values as text, use ~ instead of +"
	}
	return nil, err
}

// Unary is Python's -v, +v or abs(v).
func Unary(op Op, v Value) (Value, error) {
	switch x := v.(type) {
	case float64:
		if op == Neg || op == Abs && math.Signbit(x) {
			return -x, nil
		}
		return v, nil
	case bool, int64, *big.Int:
		if sign, _ := compareNumbers(v, int64(0)); op == Neg || op == Abs && sign < 0 {
			return numeric(Sub, int64(0), v)
		}
		return ToInt(v)
	case Signed:
		return x.Unary(op)
	}
	return nil, unsupported(v, string(op)+" does not work on a value of type %s")
}

func sequenceOp(op Op, a, b Value) (result Value, ok bool, err error) {
	switch op {
	case Add:
		return concatenate(a, b)
	case Mul:
		if count, ok := AsInt(b); ok {
			return repeat(a, count)
		}
		if count, ok := AsInt(a); ok {
			return repeat(b, count)
		}
	case Mod:
		if format, ok := a.(string); ok {
			result, err = Interpolate(format, b)
			return result, true, err
		}
	case Sub:
		left, leftOK := asSet(a)
		right, rightOK := asSet(b)
		if _, isView := a.(*view); isView && leftOK && !rightOK {
			right, err = setOf(b)
			rightOK = err == nil
		}
		if leftOK && rightOK {
			return left.filter(right, false), true, nil
		}
	}
	return nil, false, nil
}

func setOf(iterable Value) (*Set, error) {
	items, err := Items(iterable)
	if err != nil {
		return nil, err
	}
	return NewSet(items...)
}

func concatenate(a, b Value) (Value, bool, error) {
	switch x := a.(type) {
	case string:
		if y, ok := b.(string); ok {
			if err := CheckText(len(x) + len(y)); err != nil {
				return nil, true, err
			}
			return x + y, true, nil
		}
	case Bytes:
		if y, ok := b.(Bytes); ok {
			return x + y, true, CheckText(len(x) + len(y))
		}
	case *List:
		if y, ok := b.(*List); ok {
			return NewList(slices.Concat(x.Items(), y.Items())...), true, CheckItems(x.Len() + y.Len())
		}
	case Tuple:
		if y, ok := b.(Tuple); ok {
			return slices.Concat(x, y), true, CheckItems(len(x) + len(y))
		}
	}
	return nil, false, nil
}

func repeat(v Value, times int64) (Value, bool, error) {
	count := int(min(max(times, 0), MaxText+1))
	switch v := v.(type) {
	case string:
		if err := CheckText(len(v) * count); err != nil {
			return nil, true, err
		}
		return strings.Repeat(v, count), true, nil
	case *List:
		items, err := repeatItems(v.Items(), count)
		return NewList(items...), true, err
	case Tuple:
		items, err := repeatItems(v, count)
		return Tuple(items), true, err
	}
	return nil, false, nil
}

func repeatItems(items []Value, count int) ([]Value, error) {
	if err := CheckItems(len(items) * count); err != nil {
		return nil, err
	}
	return slices.Repeat(items, count), nil
}

func numeric(op Op, a, b Value) (Value, error) {
	if (op == Div || op == FloorDiv || op == Mod) && !Truth(b) {
		return nil, ValueError("division by zero")
	}
	if x, ok := AsInt(a); ok {
		if y, ok := AsInt(b); ok {
			if result, ok := smallOp(op, x, y); ok {
				return result, nil
			}
		}
	}
	if x, ok := AsBigInt(a); ok {
		if y, ok := AsBigInt(b); ok && (op != Pow || y.Sign() >= 0) {
			return bigOp(op, x, y)
		}
	}
	x, err := ToFloat(a)
	if err != nil {
		return nil, err
	}
	y, err := ToFloat(b)
	if err != nil {
		return nil, err
	}
	return floatOp(op, x, y)
}

// smallOp answers where the operands are too small for the result to overflow.
func smallOp(op Op, x, y int64) (Value, bool) {
	bound := int64(1) << 53
	if op == Mul {
		bound = 1 << 31
	}
	if min(x, y) <= -bound || max(x, y) >= bound {
		return nil, false
	}
	switch op {
	case Add:
		return x + y, true
	case Sub:
		return x - y, true
	case Mul:
		return x * y, true
	case Div:
		return float64(x) / float64(y), true
	case FloorDiv, Mod:
		quotient, rest := x/y, x%y
		if rest != 0 && (rest < 0) != (y < 0) {
			quotient, rest = quotient-1, rest+y
		}
		if op == Mod {
			return rest, true
		}
		return quotient, true
	}
	return nil, false
}

func bigOp(op Op, x, y *big.Int) (Value, error) {
	result := new(big.Int)
	switch op {
	case Add:
		result.Add(x, y)
	case Sub:
		result.Sub(x, y)
	case Mul:
		if x.BitLen()+y.BitLen() > MaxIntBits {
			return nil, intTooLarge()
		}
		result.Mul(x, y)
	case Div:
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		if math.IsInf(f, 0) {
			return nil, LimitError("this quotient is too large to be a float")
		}
		return f, nil
	case FloorDiv, Mod:
		_, rest := result.QuoRem(x, y, new(big.Int))
		if rest.Sign() != 0 && rest.Sign() != y.Sign() {
			result.Sub(result, big.NewInt(1))
			rest.Add(rest, y)
		}
		if op == Mod {
			result = rest
		}
	case Pow:
		if x.BitLen() > 1 && (y.BitLen() > 31 || y.Int64()*int64(x.BitLen()-1) > MaxIntBits) {
			return nil, intTooLarge()
		}
		result.Exp(x, y, nil)
	}
	return Int(result), nil
}

func intTooLarge() error {
	return LimitError("this integer would be larger than the limit of %d bits", MaxIntBits)
}

func floatOp(op Op, x, y float64) (Value, error) {
	switch op {
	case Add:
		return x + y, nil
	case Sub:
		return x - y, nil
	case Mul:
		return x * y, nil
	case Div:
		return x / y, nil
	case Pow:
		return floatPower(x, y)
	}
	rest := math.Mod(x, y)
	quotient := math.Round((x - rest) / y)
	if rest != 0 && (rest < 0) != (y < 0) {
		quotient, rest = quotient-1, rest+y
	}
	if op == Mod {
		return math.Copysign(rest, y), nil
	}
	return math.Copysign(quotient, x/y), nil
}

func floatPower(x, y float64) (Value, error) {
	result, finite := math.Pow(x, y), !math.IsInf(x, 0) && !math.IsInf(y, 0)
	switch {
	case x == 0 && y < 0:
		return nil, ValueError("zero cannot be raised to a negative power")
	case finite && x < 0 && y != math.Trunc(y):
		return nil, ValueError("a negative number cannot be raised to a fractional power")
	case finite && math.IsInf(result, 0):
		return nil, LimitError("this power is too large to be a float")
	case finite && result != 0 && !math.IsNaN(x) && y == math.Trunc(y) && math.Abs(y) <= 1<<12:
		// math.Pow rounds at each squaring, which shows in the last digit of 10 ** -5.
		return wholePower(x, int(y)), nil
	}
	return result, nil
}

func wholePower(x float64, n int) float64 {
	const precision = 200
	result, square := big.NewFloat(1).SetPrec(precision), big.NewFloat(x).SetPrec(precision)
	for bits := max(n, -n); bits > 0; bits >>= 1 {
		if bits&1 == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	if n < 0 {
		result.Quo(big.NewFloat(1), result)
	}
	f, _ := result.Float64()
	return f
}
