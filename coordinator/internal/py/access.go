package py

import (
	"math/big"
	"strings"
	"unicode/utf8"
)

// GetAttr is Python's getattr(v, name): a method or an attribute, but not a mapping's item.
func GetAttr(v Value, name string) (Value, bool) {
	if object, ok := v.(HasAttrs); ok {
		if attr, ok := object.Attr(name); ok {
			return attr, true
		}
	}
	if method := FindMethod(v, name); method != nil {
		return &boundMethod{v, name, method}, true
	}
	return builtinAttr(v, name)
}

// GetItem is Python's v[key]; ok is false where Python would fail.
func GetItem(v, key Value) (Value, bool) {
	if object, ok := v.(HasItems); ok {
		if item, ok := object.Item(key); ok {
			return item, true
		}
	}
	if slice, ok := key.(Slice); ok {
		part, err := sliceOf(v, slice)
		return part, err == nil
	}
	i, ok := AsInt(key)
	if !ok {
		return nil, false
	}
	switch v := v.(type) {
	case *List:
		if i < 0 {
			i += int64(v.Len())
		}
		return v.At(int(i))
	case Tuple:
		return itemAt(v, i)
	case string:
		return characterAt(v, i)
	case Bytes:
		b, ok := itemAt([]byte(v), i)
		return int64(b), ok
	case Range:
		if i < 0 {
			i += int64(v.Len())
		}
		return v.Start + i*v.Step, i >= 0 && i < int64(v.Len())
	case Sequence:
		return itemAt(v.Elements(), i)
	}
	return nil, false
}

func itemAt[T any](items []T, i int64) (item T, ok bool) {
	if i < 0 {
		i += int64(len(items))
	}
	if i < 0 || i >= int64(len(items)) {
		return item, false
	}
	return items[i], true
}

func characterAt(s string, i int64) (Value, bool) {
	if i < 0 {
		i += int64(utf8.RuneCountInString(s))
	}
	if i < 0 {
		return nil, false
	}
	rest := s[byteOffset(s, int(i)):]
	_, size := utf8.DecodeRuneInString(rest)
	return rest[:size], size > 0
}

// byteOffset returns where the character at index n starts, or len(s).
func byteOffset(s string, n int) int {
	for offset := range s {
		if n <= 0 {
			return offset
		}
		n--
	}
	return len(s)
}

// Slice is the key in v[Start:Stop:Step]. A part that is left out is nil.
type Slice struct{ Start, Stop, Step Value }

// TypeName implements Object.
func (Slice) TypeName() string { return "slice" }

// Indices returns the positions that s picks from a sequence of the given length.
func (s Slice) Indices(length int) (Range, error) {
	n := int64(length)
	step, err := sliceBound(s.Step, 1)
	if err != nil {
		return Range{}, err
	}
	if step == 0 {
		return Range{}, ValueError("a slice's step cannot be zero")
	}
	low, high, first, last := int64(0), n, int64(0), n
	if step < 0 {
		low, high, first, last = -1, n-1, n, -n-1
	}
	clamp := func(i int64) int64 {
		if i < 0 {
			i += n
		}
		return min(max(i, low), high)
	}
	if first, err = sliceBound(s.Start, first); err != nil {
		return Range{}, err
	}
	last, err = sliceBound(s.Stop, last)
	return Range{clamp(first), clamp(last), step}, err
}

func sliceBound(v Value, absent int64) (int64, error) {
	if v == nil {
		return absent, nil
	}
	if huge, ok := v.(*big.Int); ok {
		return int64(huge.Sign()) << 62, nil
	}
	if n, ok := AsInt(v); ok {
		return n, nil
	}
	return 0, unsupported(v, "a slice's bounds must be integers, not %s")
}

// GetSlice is Python's v[start:stop:step].
func GetSlice(v Value, s Slice) (Value, error) {
	if object, ok := v.(HasItems); ok {
		if part, ok := object.Item(s); ok {
			return part, nil
		}
	}
	return sliceOf(v, s)
}

func sliceOf(v Value, s Slice) (Value, error) {
	n, _ := length(v)
	picked, err := s.Indices(n)
	if err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case *List:
		items := v.Items()
		picked, _ = s.Indices(len(items))
		return NewList(pick(items, picked)...), nil
	case Tuple:
		return Tuple(pick(v, picked)), nil
	case string:
		if picked.Step != 1 {
			return string(pick([]rune(v), picked)), nil
		}
		rest := v[byteOffset(v, int(picked.Start)):]
		return rest[:byteOffset(rest, picked.Len())], nil
	case Bytes:
		return Bytes(pick([]byte(v), picked)), nil
	case Range:
		step := v.Step * picked.Step
		if step == 0 {
			return nil, LimitError("this slice's step is too large")
		}
		return Range{v.Start + picked.Start*v.Step, v.Start + picked.Stop*v.Step, step}, nil
	case Sequence:
		items := v.Elements()
		picked, _ = s.Indices(len(items))
		return Tuple(pick(items, picked)), nil
	}
	return nil, unsupported(v, "a value of type %s cannot be sliced")
}

func pick[T any](items []T, positions Range) []T {
	picked := make([]T, positions.Len())
	for i := range picked {
		picked[i] = items[positions.Start+int64(i)*positions.Step]
	}
	return picked
}

// Contains is Python's `item in container`.
func Contains(container, item Value) (bool, error) {
	switch c := container.(type) {
	case string:
		part, ok := item.(string)
		if !ok {
			return false, unsupported(item, "only a string can be looked for in a string, not %s")
		}
		return strings.Contains(c, part), nil
	case *Dict:
		hash, err := hashOf(item)
		return err == nil && c.Has(hash), err
	case *Set:
		return Contains(&c.members, item)
	case *view:
		if c.kind == "keys" {
			return Contains(c.of, item)
		}
	case *List:
		return indexOf(c.Items(), item) >= 0, nil
	case Bytes:
		if part, ok := item.(Bytes); ok {
			return strings.Contains(string(c), string(part)), nil
		}
	case Container:
		return c.Contains(item), nil
	case Mapping:
		_, ok := c.Item(item)
		return ok, nil
	}
	if !IsIterable(container) {
		return false, TypeError("'in' needs a list, dict or string on its right, not %s", Describe(container))
	}
	it, err := Iterate(container)
	for seen := 0; err == nil; seen++ {
		each, ok, nextErr := it.Next()
		if !ok || nextErr != nil || Equal(each, item) {
			return ok, nextErr
		}
		err = CheckItems(seen)
	}
	return false, err
}

func indexOf(items []Value, item Value) int {
	for i, each := range items {
		if Equal(each, item) {
			return i
		}
	}
	return -1
}
