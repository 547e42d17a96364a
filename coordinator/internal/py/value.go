// Package py holds Python's values and their behaviour, as templates see them.
//
// A Value is one of nil (None), bool, int64 (never int), *big.Int (only past
// int64), float64, string, Bytes, *List, Tuple, *Dict, *Set, Range, Undefined,
// or any other Go value, which gains abilities by implementing the small
// interfaces in abilities.go. Functions such as Str, Truth, Equal, Iterate,
// GetAttr, Binary and Call apply Python's rules to all of them. Go functions
// become values through Func and read their arguments with Args.Bind.
//
// Never compare two Values with ==, which panics on tuples: use Equal or Same.
package py

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
)

// Value is a Python value. The package comment lists its forms.
type Value = any

// Tuple is Python's tuple. Nothing changes it once it is made.
type Tuple []Value

// Bytes is Python's bytes.
type Bytes string

// Limits on values, far above what projects need. They turn runaway templates into errors.
const (
	// MaxDepth is how deeply containers may nest when printed, compared or copied.
	MaxDepth = 1000
	// MaxText is the size in bytes of the longest string that an operation builds.
	MaxText = 256 << 20
	// MaxItems is the length of the longest list that an operation builds.
	MaxItems = 10_000_000
	// MaxIntBits is the size of the largest integer that arithmetic builds.
	MaxIntBits = 1 << 20
)

// From converts common Go values: int, []string, []any, and maps with string
// keys, which it sorts. Anything else is returned as it is.
func From(v any) Value {
	switch v := v.(type) {
	case int:
		return int64(v)
	case int32:
		return int64(v)
	case uint32:
		return int64(v)
	case uint64:
		return Int(new(big.Int).SetUint64(v))
	case float32:
		return float64(v)
	case *big.Int:
		return Int(v)
	case []byte:
		return Bytes(v)
	case []string:
		return ListOf(v)
	case []any:
		return ListOf(v)
	case map[string]any:
		return dictFromMap(v)
	case map[string]string:
		return dictFromMap(v)
	}
	return v
}

func dictFromMap[T any](m map[string]T) *Dict {
	d := NewDict(len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		d.Set(key, From(m[key]))
	}
	return d
}

// Int returns n as an int64 if it fits, and as itself otherwise.
func Int(n *big.Int) Value {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// TypeName returns the name of v's Python type.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int64, *big.Int:
		return "int"
	case float64:
		return "float"
	case string:
		return "str"
	case Bytes:
		return "bytes"
	case *List:
		return "list"
	case Tuple:
		return "tuple"
	case *Dict:
		return "dict"
	case *Set:
		return "set"
	case Object:
		return v.TypeName()
	}
	return fmt.Sprintf("%T", v)
}

// Truth is Python's bool(v).
func Truth(v Value) bool {
	switch v := v.(type) {
	case bool:
		return v
	case nil, Undefined:
		return false
	case string:
		return v != ""
	case int64:
		return v != 0
	case float64:
		return v != 0
	case Truther:
		return v.Truth()
	}
	n, sized := length(v)
	return !sized || n > 0
}

// DeepCopy copies the lists, dicts, sets and tuples in v, and objects that are Copiers.
func DeepCopy(v Value) Value {
	var c copier
	return c.copy(v, 0)
}

// copier remembers containers only after the first few, which spares ordinary
// values the cost and still ends on those that contain themselves.
type copier struct {
	count int
	seen  map[Value]Value
}

const unremembered = 100

func (c *copier) remember(original, duplicate Value) {
	if c.count++; c.count > unremembered {
		if c.seen == nil {
			c.seen = map[Value]Value{}
		}
		c.seen[original] = duplicate
	}
}

func (c *copier) copy(v Value, depth int) Value {
	if depth > MaxDepth {
		return v
	}
	switch original := v.(type) {
	case *List:
		if duplicate, ok := c.seen[v]; ok {
			return duplicate
		}
		duplicate := &List{}
		c.remember(v, duplicate)
		duplicate.items = c.copyAll(original.Items(), depth)
		return duplicate
	case *Dict:
		if duplicate, ok := c.seen[v]; ok {
			return duplicate
		}
		duplicate := original.Copy()
		c.remember(v, duplicate)
		for i := range duplicate.entries {
			duplicate.entries[i].value = c.copy(duplicate.entries[i].value, depth+1)
		}
		return duplicate
	case Tuple:
		return Tuple(c.copyAll(original, depth))
	case *Set:
		return original.Copy()
	case Copier:
		return original.DeepCopy()
	}
	return v
}

func (c *copier) copyAll(items []Value, depth int) []Value {
	copies := make([]Value, len(items))
	for i, item := range items {
		copies[i] = c.copy(item, depth+1)
	}
	return copies
}
