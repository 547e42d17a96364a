package py

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
)

func boolToInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// AsInt returns an int64, or a bool as 0 or 1.
func AsInt(v Value) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case bool:
		return boolToInt(v), true
	}
	return 0, false
}

// AsBigInt returns any integer. Callers only read the result.
func AsBigInt(v Value) (*big.Int, bool) {
	if n, ok := AsInt(v); ok {
		return big.NewInt(n), true
	}
	n, ok := v.(*big.Int)
	return n, ok
}

// AsFloat returns any number as a float.
func AsFloat(v Value) (float64, bool) {
	if !IsNumber(v) {
		return 0, false
	}
	f, err := ToFloat(v)
	return f, err == nil
}

func isReal(v Value) bool {
	switch v.(type) {
	case int64, float64, bool, *big.Int:
		return true
	}
	return false
}

// IsNumber reports whether v is a bool, an integer, a float or a Number.
func IsNumber(v Value) bool {
	_, ok := v.(Number)
	return ok || isReal(v)
}

// ToInt is Python's int(v).
func ToInt(v Value) (Value, error) {
	switch n := v.(type) {
	case int64, *big.Int:
		return v, nil
	case bool:
		return boolToInt(n), nil
	case float64:
		if math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, ValueError("%s cannot be made an integer", FormatFloat(n))
		}
		if math.Abs(n) < 1<<62 {
			return int64(n), nil
		}
		whole, _ := big.NewFloat(n).Int(nil)
		return Int(whole), nil
	case string:
		return ParseInt(n, 10)
	case Number:
		return n.Int()
	}
	return nil, unsupported(v, "a value of type %s cannot be made an integer")
}

// ToFloat is Python's float(v).
func ToFloat(v Value) (float64, error) {
	switch n := v.(type) {
	case float64:
		return n, nil
	case int64:
		return float64(n), nil
	case bool:
		return float64(boolToInt(n)), nil
	case *big.Int:
		f, _ := new(big.Float).SetInt(n).Float64()
		if math.IsInf(f, 0) {
			return 0, LimitError("this integer is too large to be a float")
		}
		return f, nil
	case string:
		return ParseFloat(n)
	case Number:
		return n.Float()
	}
	return 0, unsupported(v, "a value of type %s cannot be made a float")
}

// maxIntDigits is the longest text that is read as an integer, as in Python.
const maxIntDigits = 4300

// ParseInt is Python's int(text, base). Base 0 goes by the prefix.
func ParseInt(text string, base int) (Value, error) {
	digits, sign := strings.TrimFunc(text, IsSpace), ""
	if digits != "" && (digits[0] == '-' || digits[0] == '+') {
		sign, digits = digits[:1], digits[1:]
	}
	if len(digits) > 2 && digits[0] == '0' {
		if i := strings.IndexByte("box", digits[1]|0x20); i >= 0 && (base == 0 || base == [...]int{2, 8, 16}[i]) {
			base, digits = [...]int{2, 8, 16}[i], strings.TrimPrefix(digits[2:], "_")
		}
	}
	if base == 0 && (!strings.HasPrefix(digits, "0") || strings.Trim(digits, "0_") == "") {
		base = 10
	}
	digits, ok := withoutUnderscores(digits, isAlphanumeric)
	if ok && digits != "" && isAlphanumeric(digits[0]) && base >= 2 && base <= 36 && len(digits) <= maxIntDigits {
		if n, err := strconv.ParseInt(sign+digits, base, 64); err == nil {
			return n, nil
		}
		if n, ok := new(big.Int).SetString(sign+digits, base); ok {
			return Int(n), nil
		}
	}
	return nil, ValueError("%s is not an integer", Brief(text))
}

// ParseFloat is Python's float(text).
func ParseFloat(text string) (float64, error) {
	digits, ok := withoutUnderscores(strings.TrimFunc(text, IsSpace), isDigit)
	if strings.EqualFold(digits, "-nan") || strings.EqualFold(digits, "+nan") {
		return math.NaN(), nil
	}
	if ok && !strings.ContainsAny(digits, "xX") {
		if f, err := strconv.ParseFloat(digits, 64); err == nil || errors.Is(err, strconv.ErrRange) {
			return f, nil
		}
	}
	return 0, ValueError("%s is not a number", Brief(text))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }

// withoutUnderscores drops the underscores of a number; each must stand between two digits.
func withoutUnderscores(s string, digit func(byte) bool) (string, bool) {
	for i := range len(s) {
		if s[i] == '_' && (i == 0 || i == len(s)-1 || !digit(s[i-1]) || !digit(s[i+1])) {
			return "", false
		}
	}
	return strings.ReplaceAll(s, "_", ""), true
}

// FormatFloat is Python's repr of a float.
func FormatFloat(f float64) string { return string(appendFloat(nil, f)) }

func appendFloat(buf []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(buf, "nan"...)
	case math.IsInf(f, 1):
		return append(buf, "inf"...)
	case math.IsInf(f, -1):
		return append(buf, "-inf"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(buf, f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.AppendFloat(buf, f, 'f', 1, 64)
	}
	return strconv.AppendFloat(buf, f, 'f', -1, 64)
}

// Round is Python's round(v, digits): halves go to the even neighbour.
func Round(v Value, digits int) (Value, error) {
	if object, ok := v.(Rounder); ok {
		return object.Round(digits)
	}
	// No float has a digit further than this from the point.
	const reach = 400
	digits = min(max(digits, -maxIntDigits), reach)
	if n, ok := AsBigInt(v); ok {
		if digits >= 0 {
			return Int(n), nil
		}
		return Int(roundToTens(new(big.Rat).SetInt(n), -digits)), nil
	}
	f, ok := v.(float64)
	switch {
	case !ok:
		return nil, unsupported(v, "a value of type %s cannot be rounded")
	case math.IsNaN(f) || math.IsInf(f, 0):
		return f, nil
	case digits >= 0:
		return ParseFloat(strconv.FormatFloat(f, 'f', digits, 64))
	}
	rounded, err := ToFloat(roundToTens(new(big.Rat).SetFloat64(f), -digits))
	return math.Copysign(rounded, f), err
}

// roundToTens rounds x to a multiple of 10^zeros.
func roundToTens(x *big.Rat, zeros int) *big.Int {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(zeros)), nil)
	divisor := new(big.Int).Mul(unit, x.Denom())
	quotient, rest := new(big.Int).DivMod(x.Num(), divisor, new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(divisor); half > 0 || half == 0 && quotient.Bit(0) == 1 {
		quotient.Add(quotient, big.NewInt(1))
	}
	return quotient.Mul(quotient, unit)
}
