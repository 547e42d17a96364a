package py

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Str is Python's str(v).
func Str(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case Undefined:
		return ""
	case int64:
		return strconv.FormatInt(v, 10)
	case fmt.Stringer:
		return v.String()
	}
	return Repr(v)
}

// AppendStr appends Str(v) to buf.
func AppendStr(buf []byte, v Value) []byte {
	switch v.(type) {
	case nil, bool, int64, float64:
		return appendScalar(buf, v)
	}
	return append(buf, Str(v)...)
}

// Repr is Python's repr(v). It stops soon after MaxText bytes.
func Repr(v Value) string {
	p := printer{limit: MaxText}
	p.print(v)
	return string(p.buf)
}

// Brief returns the start of v's repr, for a message.
func Brief(v Value) string {
	const shown = 60
	p := printer{limit: shown}
	p.print(v)
	if len(p.buf) > shown {
		return strings.ToValidUTF8(string(p.buf[:shown]), "") + "..."
	}
	return string(p.buf)
}

// Describe names what kind of value v is, for a message: "None", "a list", "an int".
func Describe(v Value) string {
	if v == nil {
		return "None"
	}
	name := TypeName(v)
	if strings.IndexAny(name, "aeiouAEIOU") == 0 {
		return "an " + name
	}
	return "a " + name
}

type printer struct {
	buf   []byte
	limit int
	// open holds the containers being printed; one that contains itself prints as an ellipsis.
	open []Value
}

func (p *printer) write(s string) { p.buf = append(p.buf, s...) }

func (p *printer) print(v Value) {
	switch x := v.(type) {
	case nil, bool, int64, float64, *big.Int:
		p.buf = appendScalar(p.buf, v)
	case string:
		p.buf = appendQuoted(p.buf, x, false)
	case Bytes:
		p.buf = appendQuoted(append(p.buf, 'b'), string(x), true)
	case Undefined:
		p.write("Undefined")
	case *List:
		p.container(v, "[", x.Items(), "]")
	case Tuple:
		if len(x) == 1 {
			p.container(nil, "(", x, ",)")
		} else {
			p.container(nil, "(", x, ")")
		}
	case *Set:
		if x.Len() == 0 {
			p.write("set()")
		} else {
			p.container(v, "{", x.Items(), "}")
		}
	case *view:
		p.container(v, x.TypeName()+"([", x.items(), "])")
	case *Dict:
		p.container(v, "{", nil, "}")
	case Wrapper:
		before, inner, after := x.Wrapped()
		p.container(nil, before, []Value{inner}, after)
	case Reprer:
		p.write(x.Repr())
	case fmt.Stringer:
		p.write(x.String())
	default:
		p.write("<" + TypeName(v) + " object>")
	}
}

// Wrapper prints as another value between two texts. Unlike a Reprer, it may end up containing itself.
type Wrapper interface {
	Wrapped() (before string, inner Value, after string)
}

func (p *printer) container(identity Value, before string, items []Value, after string) {
	p.write(before)
	defer p.write(after)
	if len(p.open) > MaxDepth || identity != nil && slices.Contains(p.open, identity) {
		p.write("...")
		return
	}
	p.open = append(p.open, identity)
	d, _ := identity.(*Dict)
	for i, e := range d.snapshot() {
		if !p.separate(i) {
			break
		}
		p.print(e.keyValue())
		p.write(": ")
		p.print(e.value)
	}
	for i, item := range items {
		if !p.separate(i) {
			break
		}
		p.print(item)
	}
	p.open = p.open[:len(p.open)-1]
}

func (p *printer) separate(i int) (room bool) {
	if i > 0 {
		p.write(", ")
	}
	return len(p.buf) <= p.limit
}

func appendScalar(buf []byte, v Value) []byte {
	switch v := v.(type) {
	case bool:
		if v {
			return append(buf, "True"...)
		}
		return append(buf, "False"...)
	case int64:
		return strconv.AppendInt(buf, v, 10)
	case float64:
		return appendFloat(buf, v)
	case *big.Int:
		return v.Append(buf, 10)
	}
	return append(buf, "None"...)
}

func appendQuoted(buf []byte, s string, binary bool) []byte {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	buf = append(buf, byte(quote))
	for i := 0; i < len(s); {
		r, size := rune(s[i]), 1
		if !binary {
			r, size = utf8.DecodeRuneInString(s[i:])
		}
		switch {
		case r == quote || r == '\\':
			buf = append(buf, '\\', byte(r))
		case r == '\n':
			buf = append(buf, `\n`...)
		case r == '\r':
			buf = append(buf, `\r`...)
		case r == '\t':
			buf = append(buf, `\t`...)
		case unicode.IsPrint(r) && (!binary || r < utf8.RuneSelf):
			buf = append(buf, s[i:i+size]...)
		default:
			buf = appendEscape(buf, r)
		}
		i += size
	}
	return append(buf, byte(quote))
}

func appendEscape(buf []byte, r rune) []byte {
	switch {
	case r <= 0xff:
		return fmt.Appendf(buf, `\x%02x`, r)
	case r <= 0xffff:
		return fmt.Appendf(buf, `\u%04x`, r)
	}
	return fmt.Appendf(buf, `\U%08x`, r)
}

// IsSpace reports whether Python counts r as white space.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// Strip is Python's s.strip().
func Strip(s string) string { return strings.TrimFunc(s, IsSpace) }
