package py

import (
	"math"
	"math/big"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSONOptions are the choices of json.dumps. The zero value gives its default form.
type JSONOptions struct {
	// Multiline puts each item on its own line, after one Indent a level.
	Multiline bool
	Indent    string
	// Compact drops the spaces after commas and colons.
	Compact  bool
	SortKeys bool
	// Unicode keeps characters beyond ASCII as they are, instead of escaping them.
	Unicode bool
	// Default, if set, gives what stands for a value that has no JSON form.
	Default func(v Value) (Value, error)
}

// AppendJSON appends v as json.dumps writes it. It also writes any JSONer.
func AppendJSON(buf []byte, v Value, opts JSONOptions) ([]byte, error) {
	w := jsonWriter{JSONOptions: opts, buf: buf, start: len(buf)}
	err := w.value(v, 0)
	return w.buf, err
}

type jsonWriter struct {
	JSONOptions
	buf   []byte
	start int
}

func (w *jsonWriter) value(v Value, depth int) error {
	if depth > MaxDepth {
		return tooDeep()
	}
	if err := CheckText(len(w.buf) - w.start); err != nil {
		return err
	}
	switch x := v.(type) {
	case string:
		w.buf = appendJSONString(w.buf, x, w.Unicode)
		return nil
	case nil, bool, int64, float64, *big.Int:
		w.buf = appendJSONScalar(w.buf, v)
		return nil
	case *List:
		return w.array(x.Items(), depth)
	case Tuple:
		return w.array(x, depth)
	case *Dict:
		return w.object(x, depth)
	case JSONer:
		return w.standIn(x.JSON(), depth)
	}
	if w.Default == nil {
		return unsupported(v, "a value of type %s cannot be written as JSON")
	}
	standIn, err := w.Default(v)
	if err != nil {
		return err
	}
	return w.standIn(standIn, depth)
}

// standIn writes v at the depth of the object that it stands for, unless it needs a stand-in too.
func (w *jsonWriter) standIn(v Value, depth int) error {
	switch v.(type) {
	case *List, Tuple, *Dict:
		return w.value(v, depth)
	}
	return w.value(v, depth+1)
}

func (w *jsonWriter) separate(first bool, depth int) {
	if !first {
		w.buf = append(w.buf, ',')
	}
	if w.Multiline {
		w.buf = append(w.buf, '\n')
		for range depth {
			w.buf = append(w.buf, w.Indent...)
		}
	} else if !first && !w.Compact {
		w.buf = append(w.buf, ' ')
	}
}

func (w *jsonWriter) close(bracket byte, empty bool, depth int) {
	if !empty {
		w.separate(true, depth)
	}
	w.buf = append(w.buf, bracket)
}

func (w *jsonWriter) array(items []Value, depth int) error {
	w.buf = append(w.buf, '[')
	for i, item := range items {
		w.separate(i == 0, depth+1)
		if err := w.value(item, depth+1); err != nil {
			return err
		}
	}
	w.close(']', len(items) == 0, depth)
	return nil
}

func (w *jsonWriter) object(d *Dict, depth int) error {
	if w.SortKeys {
		keys, err := Sorted(d.Keys(), nil, false)
		if err != nil {
			return err
		}
		sorted := NewDict(len(keys))
		for _, key := range keys {
			value, _ := d.Item(key)
			_ = sorted.SetItem(key, value) // it was a key already
		}
		d = sorted
	}
	w.buf = append(w.buf, '{')
	first := true
	for e, i := d.next(0); i > 0; e, i = d.next(i) {
		w.separate(first, depth+1)
		first = false
		name, err := w.key(e)
		if err != nil {
			return err
		}
		w.buf = append(appendJSONString(w.buf, name, w.Unicode), ':')
		if !w.Compact {
			w.buf = append(w.buf, ' ')
		}
		if err := w.value(e.value, depth+1); err != nil {
			return err
		}
	}
	w.close('}', first, depth)
	return nil
}

func (w *jsonWriter) key(e entry) (string, error) {
	switch {
	case e.key == nil:
		return e.hash, nil
	case *e.key == nil || isReal(*e.key):
		return string(appendJSONScalar(nil, *e.key)), nil
	case w.Default != nil:
		return Str(*e.key), nil
	}
	return "", TypeError("%s cannot be a key in JSON", Describe(*e.key))
}

func appendJSONScalar(buf []byte, v Value) []byte {
	switch v := v.(type) {
	case nil:
		return append(buf, "null"...)
	case bool:
		if v {
			return append(buf, "true"...)
		}
		return append(buf, "false"...)
	case float64:
		switch {
		case math.IsNaN(v):
			return append(buf, "NaN"...)
		case math.IsInf(v, 1):
			return append(buf, "Infinity"...)
		case math.IsInf(v, -1):
			return append(buf, "-Infinity"...)
		}
	}
	return appendScalar(buf, v)
}

// AppendJSONString appends s quoted as json.dumps quotes it, in ASCII.
func AppendJSONString(buf []byte, s string) []byte { return appendJSONString(buf, s, false) }

func appendJSONString(buf []byte, s string, keepUnicode bool) []byte {
	buf = append(buf, '"')
	plain := 0
	for i := 0; i < len(s); {
		c := s[i]
		if c-' ' < 0x7f-' ' && c != '"' && c != '\\' {
			i++
			continue
		}
		buf = append(buf, s[plain:i]...)
		r, size := utf8.DecodeRuneInString(s[i:])
		if short := strings.IndexByte("\n\"\\\t\r\b\f", c); short >= 0 {
			buf = append(buf, '\\', `n"\trbf`[short])
		} else if keepUnicode && r >= 0x7f {
			buf = utf8.AppendRune(buf, r)
		} else if r > 0xffff {
			high, low := utf16.EncodeRune(r)
			buf = appendCodeUnit(appendCodeUnit(buf, high), low)
		} else {
			buf = appendCodeUnit(buf, r)
		}
		i += size
		plain = i
	}
	return append(append(buf, s[plain:]...), '"')
}

func appendCodeUnit(buf []byte, r rune) []byte {
	const hex = "0123456789abcdef"
	return append(buf, '\\', 'u', hex[r>>12&15], hex[r>>8&15], hex[r>>4&15], hex[r&15])
}
