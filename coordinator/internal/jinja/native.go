package jinja

import (
	"math/big"
	"slices"
	"strings"
	"unsafe"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// nativeOutput follows a native render, whose result is a value if its output is one piece.
type nativeOutput struct {
	pieces pieces
	marks  []mark
}

type pieces struct {
	count int
	// last is the last piece, which is written at the offset at.
	last py.Value
	at   int
}

// mark is a text that went through as_bool, as_number or as_native. In dbt it is
// a subclass of str. Here it stays a plain string, which every function accepts,
// and is recognized by the address of its bytes.
type mark struct {
	text   string
	filter string
}

func (n *nativeOutput) add(at int, v py.Value) { n.pieces = pieces{n.pieces.count + 1, v, at} }

// save and restore surround output that is captured instead of written. n may be nil.
func (n *nativeOutput) save() pieces {
	if n == nil {
		return pieces{}
	}
	return n.pieces
}

func (n *nativeOutput) restore(saved pieces) {
	if n != nil {
		n.pieces = saved
	}
}

// marker returns one of dbt's as_ filters, which do nothing in a render of text.
func marker(name string) builtin {
	return func(f *frame, v py.Value, args py.Args) (py.Value, error) {
		if err := args.Bind(name); err != nil || f.env.native == nil {
			return v, err
		}
		f.dynamic = true
		text := strings.Clone(py.Str(v))
		if name != "as_text" {
			f.env.native.marks = append(f.env.native.marks, mark{text, name})
		}
		return text, nil
	}
}

func (n *nativeOutput) result() (py.Value, error) {
	text, isText := n.pieces.last.(string)
	i := slices.IndexFunc(n.marks, func(m mark) bool {
		return isText && len(m.text) == len(text) && (text == "" || unsafe.StringData(m.text) == unsafe.StringData(text))
	})
	if i < 0 {
		return n.pieces.last, nil
	}
	v := pythonLiteral(text)
	switch v.(type) {
	case bool:
		if n.marks[i].filter == "as_bool" {
			return v, nil
		}
	case int64, float64, *big.Int:
		if n.marks[i].filter == "as_number" {
			return v, nil
		}
	}
	switch n.marks[i].filter {
	case "as_bool":
		return nil, py.ValueError("as_bool cannot convert %s into a bool", py.Brief(text)).
			WithHint("it takes True or False, with a capital; for other text, compare it, as in (value == 'true') | as_bool")
	case "as_number":
		return nil, py.ValueError("as_number cannot convert %s into a number", py.Brief(text))
	}
	return v, nil
}

// pythonLiteral returns the value that text spells in Python, or else text itself.
func pythonLiteral(text string) py.Value {
	t, err := parse(diag.Pos{}, strings.TrimSpace(text), func(p *parser) []statement {
		p.python = true
		return p.loneExpression()
	})
	if err == nil {
		if v, ok := literal(t.body[0].(*outputStmt).value); ok {
			return v
		}
	}
	return text
}
