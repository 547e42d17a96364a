package py

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// FormatSpec is a parsed format specification, such as ">10,.2f". A part that is absent is zero.
type FormatSpec struct {
	Fill rune
	// Align is one of "<>^=", Sign one of "+- ", and Grouping one of ",_".
	Align, Sign, Grouping byte
	// Alternate is "#"; PositiveZero is "z"; ZeroPadded is a "0" before the width.
	Alternate, PositiveZero, ZeroPadded bool
	Width                               int
	// Precision is -1 if it is absent.
	Precision int
	Type      byte
}

// maxPrecision is far beyond the digits that a float has.
const maxPrecision = 1 << 20

// ParseFormatSpec reads the part of a replacement field after its colon.
func ParseFormatSpec(text string) (FormatSpec, error) {
	spec, rest := FormatSpec{Fill: ' ', Precision: -1}, text
	take := func(choices string) (c byte) {
		if rest != "" && strings.IndexByte(choices, rest[0]) >= 0 {
			c, rest = rest[0], rest[1:]
		}
		return c
	}
	fill, size := utf8.DecodeRuneInString(rest)
	filled := strings.IndexAny(rest[size:], "<>^=") == 0
	if filled {
		spec.Fill, rest = fill, rest[size:]
	}
	spec.Align, spec.Sign = take("<>^="), take("+- ")
	spec.PositiveZero, spec.Alternate = take("z") != 0, take("#") != 0
	if !filled && take("0") != 0 {
		spec.Fill, spec.ZeroPadded = '0', true
	}
	spec.Width, rest = leadingNumber(rest)
	spec.Grouping = take(",_")
	if len(rest) > 1 && isDigit(rest[1]) && take(".") != 0 {
		spec.Precision, rest = leadingNumber(rest)
	}
	if spec.Type = take("sbcdoxXneEfFgG%"); rest != "" {
		return spec, ValueError("%s is not a format specification", Brief(text))
	}
	return spec, nil
}

// leadingNumber reads the digits that s starts with, and stops counting past MaxText.
func leadingNumber(s string) (n int, rest string) {
	for ; s != "" && isDigit(s[0]); s = s[1:] {
		n = min(n*10+int(s[0]-'0'), MaxText+1)
	}
	return n, s
}

// Pad brings prefix and body to the width. Alignment "=" fills between them; none fills on the left.
func (spec FormatSpec) Pad(prefix, body string) (string, error) {
	if spec.Width <= 0 {
		return prefix + body, nil
	}
	if err := CheckText(spec.Width); err != nil {
		return "", err
	}
	missing := max(spec.Width-len(prefix)-utf8.RuneCountInString(body), 0)
	fill := func(n int) string { return strings.Repeat(string(spec.Fill), n) }
	switch spec.Align {
	case '<':
		return prefix + body + fill(missing), nil
	case '^':
		return fill(missing/2) + prefix + body + fill(missing-missing/2), nil
	case '=':
		return prefix + fill(missing) + body, nil
	}
	return fill(missing) + prefix + body, nil
}

// PadNumber lays out a number from its base prefix, the digits of its whole part, and the rest.
func (spec FormatSpec) PadNumber(negative bool, prefix, whole, rest string) (string, error) {
	if negative {
		prefix = "-" + prefix
	} else if spec.Sign == '+' || spec.Sign == ' ' {
		prefix = string(spec.Sign) + prefix
	}
	if spec.ZeroPadded && spec.Align == 0 {
		spec.Align = '='
	}
	if spec.Grouping != 0 && whole != "" && spec.Width <= MaxText {
		group, width := 3, 0
		if strings.IndexByte("boxX", spec.Type) >= 0 {
			group = 4
		}
		if spec.Fill == '0' && spec.Align == '=' {
			width = spec.Width - len(prefix) - len(rest)
		}
		whole = grouped(whole, spec.Grouping, group, width)
	}
	return spec.Pad(prefix, whole+rest)
}

// grouped separates groups of digits, after adding zeros enough to reach width.
func grouped(digits string, separator byte, group, width int) string {
	digits = strings.Repeat("0", max(width-(width-1)/(group+1)-len(digits), 0)) + digits
	out := make([]byte, 0, len(digits)*2)
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%group == 0 {
			out = append(out, separator)
		}
		out = append(out, digits[i])
	}
	return string(out)
}

// Format is Python's format(v, spec).
func Format(v Value, text string) (string, error) {
	if object, ok := v.(Formatter); ok {
		return object.Format(text)
	}
	if text == "" {
		return Str(v), nil
	}
	spec, err := ParseFormatSpec(text)
	if err != nil {
		return "", err
	}
	is := func(types string) bool { return strings.IndexByte(types, spec.Type) >= 0 }
	s, isText := v.(string)
	n, isInteger := AsBigInt(v)
	switch {
	case isText && is("\x00s") && spec.Sign == 0 && spec.Align != '=' && spec.Grouping == 0 && !spec.Alternate:
		if spec.Align == 0 {
			spec.Align = '<'
		}
		return spec.text(s)
	case isInteger && is("\x00bcdoxXn"):
		if spec.Precision < 0 && (spec.Grouping != ',' || is("\x00d")) {
			return spec.integer(n)
		}
	case isReal(v) && is("\x00eEfFgGn%"):
		f, err := ToFloat(v)
		if err != nil {
			return "", err
		}
		return spec.float(f)
	case IsUndefined(v):
		return "", v.(Undefined).Err()
	}
	return "", ValueError("the format %s does not fit %s", Brief(text), Describe(v))
}

func (spec FormatSpec) text(s string) (string, error) {
	if spec.Precision >= 0 {
		s = s[:byteOffset(s, spec.Precision)]
	}
	return spec.Pad("", s)
}

// integer formats n. A precision, which only % allows, is the least number of digits.
func (spec FormatSpec) integer(n *big.Int) (string, error) {
	base, prefix := 10, ""
	if i := strings.IndexByte("boxX", spec.Type); i >= 0 {
		if base = [...]int{2, 8, 16, 16}[i]; spec.Alternate {
			prefix = "0" + string(spec.Type)
		}
	}
	if spec.Type == 'c' {
		if n.Sign() < 0 || n.Cmp(big.NewInt(unicode.MaxRune)) > 0 {
			return "", ValueError("there is no character with the code %s", Brief(n))
		}
		return spec.Pad("", string(rune(n.Int64())))
	}
	digits := strings.TrimPrefix(n.Text(base), "-")
	if spec.Type == 'X' {
		digits = strings.ToUpper(digits)
	}
	digits = strings.Repeat("0", max(min(spec.Precision, maxPrecision)-len(digits), 0)) + digits
	return spec.PadNumber(n.Sign() < 0, prefix, digits, "")
}

func (spec FormatSpec) float(f float64) (string, error) {
	if spec.Precision > maxPrecision {
		return "", LimitError("this precision is above the limit of %d digits", maxPrecision)
	}
	suffix := ""
	if spec.Type == '%' {
		f, suffix = f*100, "%"
	}
	text := spec.floatDigits(math.Abs(f))
	if strings.IndexByte("EFG", spec.Type) >= 0 {
		text = strings.ToUpper(text)
	}
	shown, _ := strconv.ParseFloat(text, 64)
	negative := math.Signbit(f) && !math.IsNaN(f) && (shown != 0 || !spec.PositiveZero)
	rest := strings.TrimLeft(text, "0123456789")
	whole := text[:len(text)-len(rest)]
	if spec.Alternate && whole != "" && !strings.HasPrefix(rest, ".") {
		rest = "." + rest
	}
	return spec.PadNumber(negative, "", whole, rest+suffix)
}

func (spec FormatSpec) floatDigits(f float64) string {
	precision := spec.Precision
	if math.IsNaN(f) || math.IsInf(f, 0) || spec.Type == 0 && precision < 0 {
		return FormatFloat(f)
	}
	if precision < 0 {
		precision = 6
	}
	switch spec.Type {
	case 'e', 'E':
		return strconv.FormatFloat(f, 'e', precision, 64)
	case 'f', 'F', '%':
		return strconv.FormatFloat(f, 'f', precision, 64)
	}
	// The general form counts significant digits. With no type it keeps room for one after the point.
	precision = max(precision, 1)
	digits, exponentText, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision-1, 64), "e")
	exponent, _ := strconv.Atoi(exponentText)
	suffix := "e" + exponentText
	if exponent >= -4 && exponent < precision-int(boolToInt(spec.Type == 0)) {
		digits, suffix = strconv.FormatFloat(f, 'f', precision-1-exponent, 64), ""
	}
	if !spec.Alternate && strings.Contains(digits, ".") {
		digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	}
	if spec.Type == 0 && suffix == "" && !strings.Contains(digits, ".") {
		suffix = ".0"
	}
	return digits + suffix
}
