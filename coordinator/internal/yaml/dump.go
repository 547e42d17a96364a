package yaml

import (
	"fmt"
	"math/big"
	"strings"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/pylib"
)

// Dump writes v as PyYAML's safe_dump does, with keys in their own order unless
// sortKeys is set. It fails on a value that YAML has no type for.
func Dump(v py.Value, sortKeys bool) (string, error) {
	d := dumper{sortKeys: sortKeys, shared: map[py.Value]*anchor{}}
	if err := d.findShared(v, 0); err != nil {
		return "", err
	}
	if err := d.value(v, 0, atRoot); err != nil {
		return "", err
	}
	if d.breakLine(0); d.openEnded {
		d.write("...\n")
	}
	return d.text.String(), nil
}

// place is what comes before a value on its line.
type place uint8

const (
	atRoot place = iota
	// afterKey follows `key:`, and afterMark follows `-`, `?` or the `:` of a long key.
	afterKey
	afterMark
	asKey
)

// longestKey is the length from which a key is written on a `?` line.
const longestKey = 123

type dumper struct {
	writer
	sortKeys bool
	// shared holds each list and dict met, with an anchor if it was met again.
	shared  map[py.Value]*anchor
	anchors int
	// openEnded is set when the document is one plain scalar.
	openEnded bool
}

type anchor struct {
	name    string
	written bool
}

// children returns a sequence's items, or a mapping's keys and values in turn.
func (d *dumper) children(v py.Value) (items []py.Value, kind Kind) {
	var keys []py.Value
	lookup := func(py.Value) (py.Value, bool) { return nil, true }
	switch v := v.(type) {
	case *py.List:
		return v.Items(), Sequence
	case py.Tuple:
		return v, Sequence
	case *py.Dict:
		keys, lookup = v.Keys(), v.Item
	case *py.Set:
		keys = v.Items()
	default:
		return nil, Scalar
	}
	if d.sortKeys {
		// Keys with no order among them stay as they are.
		if sorted, err := py.Sorted(keys, nil, false); err == nil {
			keys = sorted
		}
	}
	for _, key := range keys {
		value, _ := lookup(key)
		items = append(items, key, value)
	}
	return items, Mapping
}

func hasIdentity(v py.Value) bool {
	switch v.(type) {
	case *py.List, *py.Dict, *py.Set:
		return true
	}
	return false
}

func (d *dumper) findShared(v py.Value, depth int) error {
	if depth > MaxDepth {
		return py.LimitError(tooDeep, MaxDepth)
	}
	if hasIdentity(v) {
		if named, met := d.shared[v]; met {
			if named == nil {
				d.anchors++
				d.shared[v] = &anchor{name: fmt.Sprintf("id%03d", d.anchors)}
			}
			return nil
		}
		d.shared[v] = nil
	}
	items, _ := d.children(v)
	for _, item := range items {
		if err := d.findShared(item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// value writes v, whose further lines are indented by indent.
func (d *dumper) value(v py.Value, indent int, at place) error {
	if err := py.CheckText(d.text.Len()); err != nil {
		return err
	}
	items, kind := d.children(v)
	if kind == Scalar {
		return d.scalar(v, max(indent, 2), at)
	}
	sameLine := at == afterMark
	if hasIdentity(v) && d.shared[v] != nil {
		named := d.shared[v]
		if named.written {
			d.word("*" + named.name)
			return nil
		}
		d.word("&" + named.name)
		named.written, sameLine = true, false
	}
	if _, isSet := v.(*py.Set); isSet {
		d.word("!!set")
		sameLine = false
	}
	switch {
	case len(items) == 0 && kind == Sequence:
		d.word("[]")
	case len(items) == 0:
		d.word("{}")
	case kind == Sequence && at == afterKey:
		indent -= 2
	}
	for i := 0; i < len(items); i++ {
		if i > 0 || !sameLine {
			d.breakLine(indent)
		}
		var err error
		if kind == Sequence {
			d.word("-")
			err = d.value(items[i], indent+2, afterMark)
		} else {
			err = d.pair(items[i], items[i+1], indent)
			i++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *dumper) pair(key, value py.Value, indent int) error {
	text, isText := key.(string)
	_, isTuple := key.(py.Tuple)
	if isTuple || isText && (text == "" || len([]rune(text)) >= longestKey || strings.ContainsAny(text, "\n\u0085\u2028\u2029")) {
		d.word("?")
		if err := d.value(key, indent+2, afterMark); err != nil {
			return err
		}
		d.breakLine(indent)
		d.word(":")
		return d.value(value, indent+2, afterMark)
	}
	if err := d.value(key, indent+2, asKey); err != nil {
		return err
	}
	d.write(":")
	return d.value(value, indent+2, afterKey)
}

func (d *dumper) scalar(v py.Value, indent int, at place) error {
	switch v := v.(type) {
	case string:
		d.openEnded = d.string(v, indent, at != asKey) && at == atRoot
		return nil
	case nil:
		d.word("null")
	case bool:
		d.word(fmt.Sprint(v))
	case int64, *big.Int, pylib.Date, pylib.DateTime:
		d.word(py.Str(v))
	case float64:
		d.word(floatText(v))
	default:
		return py.TypeError("YAML has no form for %s", py.Describe(v))
	}
	d.openEnded = at == atRoot
	return nil
}

func floatText(f float64) string {
	text := py.FormatFloat(f)
	if strings.Contains(text, ".") {
		return text
	}
	return strings.NewReplacer("e", ".0e", "inf", ".inf", "nan", ".nan").Replace(text)
}
