package py

import (
	"strings"
	"unicode/utf8"
)

// Interpolate is Python's format % values.
func Interpolate(format string, values Value) (string, error) {
	in := interpolation{rest: format, values: values, unused: Tuple{values}}
	if tuple, ok := values.(Tuple); ok {
		in.unused = tuple
	}
	var out []byte
	for {
		plain, rest, found := strings.Cut(in.rest, "%")
		if out, in.rest = append(out, plain...), rest; !found {
			break
		}
		text, err := in.conversion()
		if out = append(out, text...); err == nil {
			err = CheckText(len(out))
		}
		if err != nil {
			return "", err
		}
	}
	switch values.(type) {
	case HasItems, *List, Undefined:
		// Python takes anything with items for a mapping, whose entries need not all be used.
	default:
		if len(in.unused) > 0 {
			return "", TypeError("the format %s has no place for %d of its values", Brief(format), len(in.unused))
		}
	}
	return string(out), nil
}

type interpolation struct {
	rest   string
	values Value
	unused Tuple
}

func (in *interpolation) take(choices string) (c byte) {
	if in.rest != "" && strings.IndexByte(choices, in.rest[0]) >= 0 {
		c, in.rest = in.rest[0], in.rest[1:]
	}
	return c
}

func (in *interpolation) next() (Value, error) {
	if len(in.unused) == 0 {
		return nil, TypeError("the format has more places than there are values").WithHint("for a percent sign itself, write %%%%")
	}
	v := in.unused[0]
	in.unused = in.unused[1:]
	return v, nil
}

func (in *interpolation) number() (n int, err error) {
	if in.take("*") == 0 {
		n, in.rest = leadingNumber(in.rest)
		return n, nil
	}
	v, err := in.next()
	given, ok := AsInt(v)
	if err == nil && !ok {
		err = unsupported(v, "* in a format takes an integer, not %s")
	}
	return int(min(max(given, -MaxText-1), MaxText+1)), err
}

func (in *interpolation) selectKey() error {
	key, rest, closed := strings.Cut(in.rest, ")")
	if !closed {
		return ValueError("a key in the format lacks its ')'")
	}
	mapping, ok := in.values.(HasItems)
	if !ok {
		return unsupported(in.values, "a format with keys needs a dict, not %s")
	}
	v, ok := mapping.Item(key)
	if !ok {
		return LookupError("the format's key '%s' is not in the dict", key)
	}
	in.rest, in.unused = rest, Tuple{v}
	return nil
}

func (in *interpolation) spec() (spec FormatSpec, err error) {
	spec = FormatSpec{Fill: ' ', Precision: -1}
	for flag := in.take("-+ #0"); flag != 0; flag = in.take("-+ #0") {
		switch flag {
		case '-':
			spec.Align = '<'
		case '#':
			spec.Alternate = true
		case '0':
			spec.ZeroPadded = true
		default:
			spec.Sign = max(spec.Sign, flag)
		}
	}
	if spec.Width, err = in.number(); spec.Width < 0 {
		spec.Width, spec.Align = -spec.Width, '<'
	}
	if err == nil && in.take(".") != 0 {
		spec.Precision, err = in.number()
		spec.Precision = max(spec.Precision, 0)
	}
	in.take("hlL")
	if spec.Type = in.take("sracdiuoxXeEfFgG"); spec.Type == 0 && err == nil {
		err = ValueError("a %% in the format is followed by %s, which is no conversion", Brief(in.rest[:byteOffset(in.rest, 1)])).
			WithHint("for a percent sign itself, write %%%%")
	}
	return spec, err
}

func (in *interpolation) conversion() (string, error) {
	switch in.take("%(") {
	case '%':
		return "%", nil
	case '(':
		if err := in.selectKey(); err != nil {
			return "", err
		}
	}
	spec, err := in.spec()
	if err != nil {
		return "", err
	}
	v, err := in.next()
	if err != nil {
		return "", err
	}
	if text, ok := converted(v, spec.Type); ok {
		return spec.text(text)
	}
	if text, ok := v.(string); ok && spec.Type == 'c' && utf8.RuneCountInString(text) == 1 {
		return spec.Pad("", text)
	}
	if spec.ZeroPadded && spec.Align == 0 && spec.Type != 'c' {
		spec.Fill = '0'
	}
	return spec.percentNumber(v)
}

func (spec FormatSpec) percentNumber(v Value) (string, error) {
	if IsNumber(v) && strings.IndexByte("eEfFgG", spec.Type) >= 0 {
		f, err := ToFloat(v)
		if err != nil {
			return "", err
		}
		return spec.float(f)
	}
	if IsNumber(v) && strings.IndexByte("diu", spec.Type) >= 0 {
		var err error
		if v, err = ToInt(v); err != nil {
			return "", err
		}
	}
	if n, ok := AsBigInt(v); ok {
		return spec.integer(n)
	}
	return "", unsupported(v, "%%"+string(spec.Type)+" cannot format a value of type %s")
}

// converted applies the conversion s, r or a.
func converted(v Value, conversion byte) (string, bool) {
	switch conversion {
	case 's':
		return Str(v), true
	case 'r':
		return Repr(v), true
	case 'a':
		var out []byte
		for _, r := range Repr(v) {
			if r < utf8.RuneSelf {
				out = append(out, byte(r))
			} else {
				out = appendEscape(out, r)
			}
		}
		return string(out), true
	}
	return "", false
}
