package pylib

import (
	"math"
	"math/big"
	"slices"

	"tenon/coordinator/internal/py"
)

// rounding is one of the decimal module's modes, by its name there.
type rounding string

const (
	halfEven rounding = "ROUND_HALF_EVEN"
	halfUp   rounding = "ROUND_HALF_UP"
	halfDown rounding = "ROUND_HALF_DOWN"
	up       rounding = "ROUND_UP"
	down     rounding = "ROUND_DOWN"
	ceiling  rounding = "ROUND_CEILING"
	floor    rounding = "ROUND_FLOOR"
)

// bindRounding binds the given parameters and then an optional rounding mode.
func bindRounding(fn string, args py.Args, params ...any) (rounding, error) {
	name := string(halfEven)
	if err := args.Bind(fn, append(params, "rounding?", &name)...); err != nil {
		return halfEven, err
	}
	if !slices.Contains([]rounding{halfEven, halfUp, halfDown, up, down, ceiling, floor}, rounding(name)) {
		return halfEven, py.ValueError("there is no rounding named %q", name).WithHint("use one such as %q", halfUp)
	}
	return rounding(name), nil
}

// divideRounding divides two magnitudes; negative is the sign that the quotient will have.
func divideRounding(dividend, divisor *big.Int, mode rounding, negative bool) *big.Int {
	quotient, rest := new(big.Int).QuoRem(dividend, divisor, new(big.Int))
	if rest.Sign() == 0 {
		return quotient
	}
	half := rest.Lsh(rest, 1).Cmp(divisor)
	var away bool
	switch mode {
	case halfEven, halfUp, halfDown:
		away = half > 0 || half == 0 && (mode == halfUp || mode == halfEven && quotient.Bit(0) == 1)
	default:
		away = mode == up || mode == ceiling && !negative || mode == floor && negative
	}
	if away {
		quotient.Add(quotient, big.NewInt(1))
	}
	return quotient
}

func (d Decimal) rescaled(exponent int, mode rounding) Decimal {
	switch {
	case d.special != "":
		return d
	case exponent <= d.exponent:
		d.digits = new(big.Int).Abs(d.scaled(exponent))
	default:
		d.digits = divideRounding(d.magnitude(), powerOfTen(exponent-d.exponent), mode, d.negative)
	}
	d.exponent = exponent
	return d
}

// rounded keeps as many digits as arithmetic does.
func (d Decimal) rounded() Decimal {
	for extra := d.length() - precision; extra > 0; extra = d.length() - precision {
		d = d.rescaled(d.exponent+extra, halfEven)
	}
	return d
}

// Round implements py.Rounder.
func (d Decimal) Round(digits int) (py.Value, error) {
	if _, err := (Decimal{exponent: -digits}).checked(); err != nil {
		return nil, err
	}
	return d.rescaled(-digits, halfEven), nil
}

func (d Decimal) quantize(args py.Args) (py.Value, error) {
	var given py.Value
	mode, err := bindRounding("quantize", args, "exp", &given)
	if err != nil {
		return nil, err
	}
	model, ok := ToDecimal(given)
	if !ok {
		return nil, py.TypeError("quantize() takes a number, not %s", py.Describe(given))
	}
	return d.rescaled(model.exponent, mode), nil
}

// Unary implements py.Signed.
func (d Decimal) Unary(op py.Op) (py.Value, error) {
	d.negative = op != py.Abs && d.negative != (op == py.Neg) && !d.isZero() && d.special != "NaN"
	return d.rounded(), nil
}

// Binary implements py.Operand. As in Python, a Decimal does not mix with a float.
func (d Decimal) Binary(op py.Op, other py.Value, reversed bool) (py.Value, bool, error) {
	if _, isFloat := other.(float64); isFloat {
		return nil, true, py.TypeError("cannot use %s between a Decimal and a float", op).
			WithHint("numbers from a query are Decimals; convert one with the `float` filter")
	}
	o, ok := ToDecimal(other)
	if !ok {
		return nil, false, nil
	}
	if reversed {
		d, o = o, d
	}
	result, err := d.apply(op, o)
	if err == nil {
		result, err = result.rounded().checked()
	}
	return result, true, err
}

func (d Decimal) apply(op py.Op, o Decimal) (Decimal, error) {
	if d.special != "" || o.special != "" {
		return throughFloats(op, d, o)
	}
	if o.isZero() && (op == py.Div || op == py.FloorDiv || op == py.Mod) {
		return Decimal{}, errDivision()
	}
	opposite, exponent := d.negative != o.negative, min(d.exponent, o.exponent)
	switch op {
	case py.Mul:
		return Decimal{digits: new(big.Int).Mul(d.magnitude(), o.magnitude()), exponent: d.exponent + o.exponent, negative: opposite}, nil
	case py.Div:
		return d.divide(o), nil
	case py.Pow:
		return d.power(o)
	}
	left, right := d.scaled(exponent), o.scaled(exponent)
	switch op {
	case py.Add:
		return signedDecimal(left.Add(left, right), exponent), nil
	case py.Sub:
		return signedDecimal(left.Sub(left, right), exponent), nil
	case py.FloorDiv:
		// Unlike an integer's, a Decimal's quotient is cut toward zero.
		return Decimal{digits: left.Abs(left.Quo(left, right)), negative: opposite}, nil
	}
	return Decimal{digits: left.Abs(left.Rem(left, right)), exponent: exponent, negative: d.negative}, nil
}

func throughFloats(op py.Op, d, o Decimal) (Decimal, error) {
	result, err := py.Binary(op, d.float(), o.float())
	converted, _ := ToDecimal(result)
	return converted, err
}

// inexact appends a digit, so that a result that was cut short never rounds as an exact half.
func (d Decimal) inexact() Decimal {
	digits := new(big.Int).Mul(d.digits, big.NewInt(10))
	d.digits, d.exponent = digits.Add(digits, big.NewInt(1)), d.exponent-1
	return d
}

func (d Decimal) divide(o Decimal) Decimal {
	natural, extra := d.exponent-o.exponent, max(precision+1+o.length()-d.length(), 0)
	dividend := new(big.Int).Mul(d.magnitude(), powerOfTen(extra))
	digits, rest := dividend.QuoRem(dividend, o.magnitude(), new(big.Int))
	quotient := Decimal{digits: digits, exponent: natural - extra, negative: d.negative != o.negative}
	if rest.Sign() != 0 {
		return quotient.inexact()
	}
	return quotient.trimmed(natural)
}

// power is exact for a whole exponent, and has a float's digits otherwise.
func (d Decimal) power(o Decimal) (Decimal, error) {
	times := o.float()
	if o.Places() > 0 {
		return throughFloats(py.Pow, d, o)
	}
	if math.Abs(times)*float64(d.length()+max(d.exponent, -d.exponent)) > MaxDecimalExponent {
		return Decimal{}, py.LimitError("the power has more than the limit of %d digits", MaxDecimalExponent)
	}
	count := int64(math.Abs(times))
	result := signedDecimal(new(big.Int).Exp(d.scaled(d.exponent), big.NewInt(count), nil), d.exponent*int(count))
	if times < 0 {
		return signedDecimal(big.NewInt(1), 0).apply(py.Div, result)
	}
	return result, nil
}

func (d Decimal) sqrt() (py.Value, error) {
	if d.negative && !d.isZero() {
		return nil, py.ValueError("%s has no square root", d)
	} else if d.special != "" {
		return d, nil
	}
	natural := d.exponent >> 1
	square := d.scaled(2 * (natural - precision - 1))
	root := Decimal{digits: new(big.Int).Sqrt(square), exponent: natural - precision - 1}
	if new(big.Int).Mul(root.digits, root.digits).Cmp(square) != 0 {
		return root.inexact().rounded(), nil
	}
	return root.trimmed(natural).rounded(), nil
}
