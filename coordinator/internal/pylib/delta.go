package pylib

import (
	"cmp"
	"fmt"
	"math/big"
	"strings"
	"time"

	"tenon/coordinator/internal/py"
)

const (
	microsPerSecond = 1_000_000
	secondsPerDay   = 86_400
	microsPerDay    = secondsPerDay * microsPerSecond
	maxDeltaDays    = 999_999_999
)

// Delta is datetime.timedelta.
type Delta struct {
	// micros is at least 0 and less than a day.
	days, micros int64
}

// NewDelta returns a timedelta of the whole microseconds in d.
func NewDelta(d time.Duration) Delta { return DeltaOfMicros(d.Microseconds()) }

// DeltaOfMicros returns timedelta(microseconds=micros).
func DeltaOfMicros(micros int64) Delta {
	d := Delta{micros / microsPerDay, micros % microsPerDay}
	if d.micros < 0 {
		return Delta{d.days - 1, d.micros + microsPerDay}
	}
	return d
}

// exact returns the length in microseconds.
func (d Delta) exact() *big.Rat {
	total := big.NewInt(d.days)
	return new(big.Rat).SetInt(total.Mul(total, big.NewInt(microsPerDay)).Add(total, big.NewInt(d.micros)))
}

func (d Delta) seconds() float64 {
	seconds, _ := new(big.Rat).Quo(d.exact(), big.NewRat(microsPerSecond, 1)).Float64()
	return seconds
}

// roundedDelta rounds microseconds to the nearest, halves to even.
func roundedDelta(micros *big.Rat) (py.Value, error) {
	whole := divideRounding(new(big.Int).Abs(micros.Num()), micros.Denom(), halfEven, false)
	if micros.Sign() < 0 {
		whole.Neg(whole)
	}
	days, rest := whole.DivMod(whole, big.NewInt(microsPerDay), new(big.Int))
	if days.CmpAbs(big.NewInt(maxDeltaDays)) > 0 {
		return nil, py.ValueError("a timedelta may be at most %d days", maxDeltaDays)
	}
	return Delta{days.Int64(), rest.Int64()}, nil
}

// asRat returns an integer or a finite float exactly.
func asRat(v py.Value) (*big.Rat, bool) {
	if f, ok := v.(float64); ok {
		exact := new(big.Rat).SetFloat64(f)
		return exact, exact != nil
	}
	if n, ok := py.AsBigInt(v); ok {
		return new(big.Rat).SetInt(n), true
	}
	return nil, false
}

func newDelta(args py.Args) (py.Value, error) {
	units := []struct {
		name   string
		micros int64
		amount py.Value
	}{
		{name: "days", micros: microsPerDay}, {name: "seconds", micros: microsPerSecond},
		{name: "microseconds", micros: 1}, {name: "milliseconds", micros: 1000},
		{name: "minutes", micros: 60 * microsPerSecond}, {name: "hours", micros: 3600 * microsPerSecond},
		{name: "weeks", micros: 7 * microsPerDay},
	}
	var params []any
	for i := range units {
		units[i].amount = int64(0)
		params = append(params, units[i].name+"?", &units[i].amount)
	}
	if err := args.Bind("timedelta", params...); err != nil {
		return nil, err
	}
	total := new(big.Rat)
	for _, unit := range units {
		amount, ok := asRat(unit.amount)
		if !ok {
			return nil, py.TypeError("timedelta() takes a number of %s, not %s", unit.name, py.Describe(unit.amount)).
				WithHint("convert it with the `int` filter")
		}
		total.Add(total, amount.Mul(amount, big.NewRat(unit.micros, 1)))
	}
	return roundedDelta(total)
}

func deltaClassAttr(name string) (py.Value, bool) {
	switch name {
	case "min":
		return Delta{days: -maxDeltaDays}, true
	case "max":
		return Delta{maxDeltaDays, microsPerDay - 1}, true
	}
	return Delta{micros: 1}, name == "resolution"
}

// TypeName implements py.Object.
func (Delta) TypeName() string { return "datetime.timedelta" }

func (d Delta) String() string {
	seconds := d.micros / microsPerSecond
	text := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if fraction := d.micros % microsPerSecond; fraction != 0 {
		text += fmt.Sprintf(".%06d", fraction)
	}
	switch d.days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", d.days, text)
	}
	return fmt.Sprintf("%d days, %s", d.days, text)
}

// Repr implements py.Reprer.
func (d Delta) Repr() string {
	var parts []string
	for _, name := range []string{"days", "seconds", "microseconds"} {
		if amount, _ := d.Attr(name); py.Truth(amount) {
			parts = append(parts, name+"="+py.Str(amount))
		}
	}
	return "datetime.timedelta(" + cmp.Or(strings.Join(parts, ", "), "0") + ")"
}

// Truth implements py.Truther.
func (d Delta) Truth() bool { return d != Delta{} }

// HashKey implements py.Hashable.
func (d Delta) HashKey() py.Value { return py.Tuple{d.TypeName(), d.days, d.micros} }

// Compare implements py.Comparer.
func (d Delta) Compare(other py.Value) (int, bool) {
	o, ok := other.(Delta)
	return cmp.Or(cmp.Compare(d.days, o.days), cmp.Compare(d.micros, o.micros)), ok
}

// Attr implements py.HasAttrs.
func (d Delta) Attr(name string) (py.Value, bool) {
	switch name {
	case "days":
		return d.days, true
	case "seconds":
		return d.micros / microsPerSecond, true
	case "microseconds":
		return d.micros % microsPerSecond, true
	case "total_seconds":
		return getter(name, d.seconds)
	}
	return deltaClassAttr(name)
}

// Unary implements py.Signed.
func (d Delta) Unary(op py.Op) (py.Value, error) {
	if op == py.Neg || op == py.Abs && d.days < 0 {
		return roundedDelta(new(big.Rat).Neg(d.exact()))
	}
	return d, nil
}

// Binary implements py.Operand.
func (d Delta) Binary(op py.Op, other py.Value, reversed bool) (py.Value, bool, error) {
	left := d.exact()
	right, isNumber := asRat(other)
	_, isFloat := other.(float64)
	o, isDelta := other.(Delta)
	if isDelta {
		right = o.exact()
	}
	var exact *big.Rat
	switch {
	case isNumber && op == py.Mul:
		exact = left.Mul(left, right)
	case reversed:
		return nil, false, nil
	case isDelta && op == py.Add:
		exact = left.Add(left, right)
	case isDelta && op == py.Sub:
		exact = left.Sub(left, right)
	case isDelta && (op == py.Div || op == py.FloorDiv || op == py.Mod), isNumber && (op == py.Div || op == py.FloorDiv && !isFloat):
		result, err := divideDelta(op, left, right, isDelta)
		return result, true, err
	default:
		return nil, false, nil
	}
	result, err := roundedDelta(exact)
	return result, true, err
}

func divideDelta(op py.Op, left, right *big.Rat, byDelta bool) (py.Value, error) {
	if right.Sign() == 0 {
		return nil, errDivision()
	}
	quotient := new(big.Rat).Quo(left, right)
	floor := new(big.Int).Div(quotient.Num(), quotient.Denom())
	switch {
	case op == py.Div && byDelta:
		ratio, _ := quotient.Float64()
		return ratio, nil
	case op == py.Div:
		return roundedDelta(quotient)
	case op == py.Mod:
		return roundedDelta(left.Sub(left, right.Mul(right, quotient.SetInt(floor))))
	case byDelta:
		return py.Int(floor), nil
	}
	return roundedDelta(quotient.SetInt(floor))
}

func errDivision() error { return py.ValueError("division by zero") }

// shift moves a clock by d, forward if sign is 1 and back if it is -1.
func (d Delta) shift(clock time.Time, sign int64) (time.Time, error) {
	return checkYear(clock.AddDate(0, 0, int(sign*d.days)).Add(time.Duration(sign*d.micros) * time.Microsecond))
}

func between(later, earlier time.Time) Delta {
	return DeltaOfMicros(later.UnixMicro() - earlier.UnixMicro())
}
