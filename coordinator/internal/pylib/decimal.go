package pylib

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"

	"tenon/coordinator/internal/py"
)

const (
	// precision is the digits that arithmetic keeps, as in Python's default context.
	precision = 28
	// MaxDecimalExponent bounds a Decimal's exponent, which is above any warehouse's.
	MaxDecimalExponent = 200_000
)

// Decimal is decimal.Decimal. Its zero value is 0.
type Decimal struct {
	// The value is digits * 10^exponent. digits is never negative or changed, and nil for zero.
	digits   *big.Int
	exponent int
	negative bool
	// special is "NaN", "Infinity" or "".
	special string
}

// ParseDecimal is Decimal(text).
func ParseDecimal(text string) (Decimal, error) {
	var d Decimal
	body := strings.ToLower(strings.TrimSpace(text))
	if body, d.negative = strings.CutPrefix(body, "-"); !d.negative {
		body = strings.TrimPrefix(body, "+")
	}
	switch body {
	case "nan":
		return Decimal{special: "NaN"}, nil
	case "inf", "infinity":
		d.special = "Infinity"
		return d, nil
	}
	mantissa, power, hasPower := strings.Cut(body, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	var err error
	if hasPower {
		d.exponent, err = strconv.Atoi(power)
	}
	digits := whole + fraction
	if err != nil || digits == "" || strings.Trim(digits, "0123456789") != "" {
		return Decimal{}, py.ValueError("%s is not a decimal number", py.Brief(text))
	}
	d.digits, _ = new(big.Int).SetString(digits, 10)
	d.exponent -= len(fraction)
	return d.checked()
}

// ToDecimal converts a Decimal, an integer or a float. A float gives the digits that it prints, as in a query's result.
func ToDecimal(v py.Value) (Decimal, bool) {
	switch v := v.(type) {
	case Decimal:
		return v, true
	case float64:
		d, err := ParseDecimal(py.FormatFloat(v))
		return d, err == nil
	}
	n, ok := py.AsBigInt(v)
	if !ok {
		return Decimal{}, false
	}
	return signedDecimal(n, 0), true
}

func signedDecimal(n *big.Int, exponent int) Decimal {
	return Decimal{digits: new(big.Int).Abs(n), exponent: exponent, negative: n.Sign() < 0}
}

func (d Decimal) checked() (Decimal, error) {
	if d.exponent < -MaxDecimalExponent || d.exponent > MaxDecimalExponent {
		return Decimal{}, py.LimitError("a decimal's exponent is past the limit of %d", MaxDecimalExponent)
	}
	return d, nil
}

func (d Decimal) magnitude() *big.Int {
	if d.digits == nil {
		return new(big.Int)
	}
	return d.digits
}

func (d Decimal) isZero() bool { return d.special == "" && d.magnitude().Sign() == 0 }

func (d Decimal) length() int { return len(d.magnitude().String()) }

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// scaled returns the signed digits at an exponent no greater than d's own.
func (d Decimal) scaled(exponent int) *big.Int {
	n := new(big.Int).Mul(d.magnitude(), powerOfTen(d.exponent-exponent))
	if d.negative {
		n.Neg(n)
	}
	return n
}

func (d Decimal) rat() *big.Rat {
	exponent := min(d.exponent, 0)
	return new(big.Rat).SetFrac(d.scaled(exponent), powerOfTen(-exponent))
}

// IsFinite reports whether d is neither NaN nor infinite.
func (d Decimal) IsFinite() bool { return d.special == "" }

// Places counts the digits after the point, less trailing zeros.
func (d Decimal) Places() int { return max(-d.trimmed(0).exponent, 0) }

// trimmed drops trailing zeros until the exponent reaches limit.
func (d Decimal) trimmed(limit int) Decimal {
	if d.magnitude().Sign() == 0 {
		d.exponent = max(d.exponent, limit)
		return d
	}
	text := d.digits.String()
	if zeros := min(len(text)-len(strings.TrimRight(text, "0")), limit-d.exponent); zeros > 0 {
		d.digits, d.exponent = new(big.Int).Quo(d.digits, powerOfTen(zeros)), d.exponent+zeros
	}
	return d
}

// TypeName implements py.Object.
func (Decimal) TypeName() string { return "decimal.Decimal" }

func (d Decimal) sign() string {
	if d.negative {
		return "-"
	}
	return ""
}

func (d Decimal) String() string {
	digits := d.magnitude().String()
	adjusted := d.exponent + len(digits) - 1
	if d.special != "" || d.exponent <= 0 && adjusted >= -6 {
		return d.sign() + d.plain()
	}
	return d.sign() + d.scientific("E")
}

// plain writes the magnitude with no exponent.
func (d Decimal) plain() string {
	if d.special != "" {
		return d.special
	}
	if d.exponent >= 0 {
		return strings.TrimPrefix(d.scaled(0).String(), "-")
	}
	digits := d.magnitude().String()
	digits = strings.Repeat("0", max(1-d.exponent-len(digits), 0)) + digits
	return digits[:len(digits)+d.exponent] + "." + digits[len(digits)+d.exponent:]
}

func (d Decimal) scientific(letter string) string {
	digits := d.magnitude().String()
	adjusted := d.exponent + len(digits) - 1
	if adjusted >= 0 {
		letter += "+"
	}
	return strings.TrimSuffix(digits[:1]+"."+digits[1:], ".") + letter + strconv.Itoa(adjusted)
}

// Repr implements py.Reprer.
func (d Decimal) Repr() string { return "Decimal('" + d.String() + "')" }

// Truth implements py.Truther.
func (d Decimal) Truth() bool { return !d.isZero() }

// Int implements py.Number.
func (d Decimal) Int() (py.Value, error) {
	if d.special != "" {
		return nil, py.ValueError("%s cannot be an integer", d)
	}
	return py.Int(d.rescaled(0, down).scaled(0)), nil
}

// Float implements py.Number.
func (d Decimal) Float() (float64, error) { return d.float(), nil }

func (d Decimal) float() float64 {
	// Out of range, this is the infinity that Python gives too.
	f, _ := strconv.ParseFloat(d.String(), 64)
	return f
}

// JSON implements py.JSONer as dbt's encoder does.
func (d Decimal) JSON() py.Value { return d.float() }

// HashKey implements py.Hashable: equal numbers are one key.
func (d Decimal) HashKey() py.Value {
	if d.special != "" {
		return d.float()
	}
	exact := d.rat()
	if exact.IsInt() {
		return py.Int(exact.Num())
	}
	if f, same := exact.Float64(); same {
		return f
	}
	return py.Tuple{d.TypeName(), exact.String()}
}

// Compare implements py.Comparer, exactly.
func (d Decimal) Compare(other py.Value) (int, bool) {
	o, ok := ToDecimal(other)
	switch {
	case !ok:
		return 0, false
	case d.special == "NaN" || o.special == "NaN":
		return py.Unordered, true
	case d.special != "" || o.special != "":
		return cmp.Compare(d.infinity(), o.infinity()), true
	}
	if f, isFloat := other.(float64); isFloat {
		return d.rat().Cmp(new(big.Rat).SetFloat64(f)), true
	}
	exponent := min(d.exponent, o.exponent)
	return d.scaled(exponent).Cmp(o.scaled(exponent)), true
}

// infinity is 0 for a finite number.
func (d Decimal) infinity() float64 {
	if d.special == "" {
		return 0
	}
	return d.float()
}

// Format implements py.Formatter with exact digits, for the types f, % and none; others go through a float.
func (d Decimal) Format(spec string) (string, error) {
	layout, kind := spec, byte(0)
	if at := len(spec) - 1; at >= 0 && strings.IndexByte("fF%eEgGn", spec[at]) >= 0 {
		layout, kind = spec[:at], spec[at]
	}
	places := -1
	if at := strings.LastIndexByte(layout, '.'); at >= 0 {
		if given, err := strconv.ParseUint(layout[at+1:], 10, 16); err == nil {
			layout, places = layout[:at], int(given)
		}
	}
	if spec == "" {
		return d.String(), nil
	} else if d.special != "" || kind != 'f' && kind != 'F' && kind != '%' && (kind != 0 || places >= 0) {
		// A Decimal's exponent has no leading zero.
		text, err := py.Format(d.float(), spec)
		return strings.NewReplacer("e+0", "e+", "e-0", "e-", "E+0", "E+", "E-0", "E-").Replace(text), err
	}
	suffix := ""
	if kind == '%' {
		d.exponent, suffix = d.exponent+2, "%"
	}
	if places >= 0 {
		d = d.rescaled(-places, halfEven)
	}
	// A float of the same shape gets the sign, grouping and padding; then its digits are replaced.
	exact := d.plain()
	whole, fraction, _ := strings.Cut(exact, ".")
	model := math.Copysign(2.2*math.Pow10(len(whole)-1), d.float())
	if kind == '%' {
		model /= 100
	}
	text, err := py.Format(model, layout+"."+strconv.Itoa(len(fraction))+cmp.Or(suffix, "f"))
	start := strings.IndexByte(text, '2')
	if err != nil || start < 0 {
		return text, err
	}
	filled, digits := []byte(text), whole+fraction
	for i := start; i < len(filled) && digits != ""; i++ {
		if isDigit(filled[i]) {
			filled[i], digits = digits[0], digits[1:]
		}
	}
	return string(filled), nil
}

// Attr implements py.HasAttrs.
func (d Decimal) Attr(name string) (py.Value, bool) {
	switch name {
	case "normalize":
		return getter(name, func() Decimal {
			if d.isZero() {
				return Decimal{negative: d.negative}
			}
			return d.rounded().trimmed(MaxDecimalExponent)
		})
	case "as_tuple":
		return getter(name, d.asTuple)
	case "quantize":
		return method(name, d.quantize)
	case "to_integral", "to_integral_value", "to_integral_exact":
		return method(name, func(args py.Args) (py.Value, error) {
			mode, err := bindRounding(name, args)
			return d.rescaled(max(d.exponent, 0), mode), err
		})
	case "adjusted":
		return getter(name, func() int { return d.exponent + d.length() - 1 })
	case "is_nan":
		return getter(name, func() bool { return d.special == "NaN" })
	case "is_infinite":
		return getter(name, func() bool { return d.special == "Infinity" })
	case "is_finite":
		return getter(name, d.IsFinite)
	case "is_zero":
		return getter(name, d.isZero)
	case "is_signed":
		return getter(name, func() bool { return d.negative })
	case "copy_abs", "copy_negate":
		d.negative = name == "copy_negate" && !d.negative
		return getter(name, func() Decimal { return d })
	case "sqrt":
		return method(name, func(args py.Args) (py.Value, error) {
			if err := args.Bind(name); err != nil {
				return nil, err
			}
			return d.sqrt()
		})
	}
	return nil, false
}

func (d Decimal) asTuple() *namedTuple {
	digits, exponent := py.Tuple{}, py.Value(d.exponent)
	for _, digit := range d.magnitude().String() {
		digits = append(digits, int64(digit-'0'))
	}
	switch d.special {
	case "NaN":
		digits, exponent = py.Tuple{}, "n"
	case "Infinity":
		exponent = "F"
	}
	return newNamedTuple("DecimalTuple", "sign digits exponent", len(d.sign()), digits, exponent)
}
