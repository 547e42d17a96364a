package py

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"sync"
)

// Method is a method of a built-in type, not yet bound to its receiver.
type Method func(receiver Value, name string, args Args) (Value, error)

type methodTable map[string]Method

// tables is filled on first use, so that starting the program costs nothing.
var tables struct {
	once                                                         sync.Once
	text, bytes, list, tuple, mapping, dict, set, integer, float methodTable
}

// on adapts a method that is written for one type of receiver.
func on[T any](method func(receiver T, name string, args Args) (Value, error)) Method {
	return func(receiver Value, name string, args Args) (Value, error) { return method(receiver.(T), name, args) }
}

// plain adapts a method that takes no arguments and cannot fail.
func plain[T, R any](method func(receiver T) R) Method {
	return func(receiver Value, name string, args Args) (Value, error) {
		if err := args.Bind(name); err != nil {
			return nil, err
		}
		return method(receiver.(T)), nil
	}
}

func methodsOf(v Value) methodTable {
	tables.once.Do(func() {
		tables.text, tables.bytes = textMethods(), bytesMethods()
		tables.list, tables.tuple = listMethods(), tupleMethods()
		tables.mapping, tables.dict, tables.set = mappingMethods(), dictMethods(), setMethods()
		tables.integer, tables.float = integerMethods(), floatMethods()
	})
	switch v.(type) {
	case string:
		return tables.text
	case *List:
		return tables.list
	case *Dict:
		return tables.dict
	case *Set:
		return tables.set
	case Bytes:
		return tables.bytes
	case bool, int64, *big.Int:
		return tables.integer
	case float64:
		return tables.float
	case Mapping:
		return tables.mapping
	case Tuple, Range, Sequence:
		return tables.tuple
	}
	return nil
}

// FindMethod returns the built-in method of v that has this name, or nil.
func FindMethod(v Value, name string) Method { return methodsOf(v)[name] }

type boundMethod struct {
	receiver Value
	name     string
	method   Method
}

func (m *boundMethod) Call(args Args) (Value, error) { return m.method(m.receiver, m.name, args) }

func (m *boundMethod) TypeName() string { return "builtin_function_or_method" }

func (m *boundMethod) Repr() string {
	return "<built-in method " + m.name + " of " + TypeName(m.receiver) + " object>"
}

func builtinAttr(v Value, name string) (Value, bool) {
	switch x := v.(type) {
	case bool, int64, *big.Int:
		switch name {
		case "real", "numerator":
			n, _ := ToInt(v)
			return n, true
		case "imag":
			return int64(0), true
		case "denominator":
			return int64(1), true
		}
	case float64:
		switch name {
		case "real":
			return v, true
		case "imag":
			return 0.0, true
		}
	case Range:
		if i := slices.Index([]string{"start", "stop", "step"}, name); i >= 0 {
			return [...]int64{x.Start, x.Stop, x.Step}[i], true
		}
	}
	return nil, false
}

// AttrNames lists what v.name can find, for suggestions.
func AttrNames(v Value) []string {
	names := slices.Collect(maps.Keys(methodsOf(v)))
	if lister, ok := v.(AttrLister); ok {
		names = append(names, lister.AttrNames()...)
	}
	if mapping, ok := v.(Mapping); ok {
		for _, key := range mapping.Keys() {
			names = append(names, Str(key))
		}
	}
	return names
}

func integerMethods() methodTable {
	of := func(method func(n *big.Int) Value) Method {
		return plain(func(v Value) Value {
			n, _ := AsBigInt(v)
			return method(n)
		})
	}
	return methodTable{
		"bit_length": of(func(n *big.Int) Value { return int64(n.BitLen()) }),
		"bit_count": of(func(n *big.Int) Value {
			ones, size := int64(0), new(big.Int).Abs(n)
			for i := range size.BitLen() {
				ones += int64(size.Bit(i))
			}
			return ones
		}),
		"conjugate":        of(Int),
		"as_integer_ratio": of(func(n *big.Int) Value { return Tuple{Int(n), int64(1)} }),
	}
}

func floatMethods() methodTable {
	return methodTable{
		"is_integer": plain(func(f float64) bool { return f == math.Trunc(f) && !math.IsInf(f, 0) }),
		"conjugate":  plain(func(f float64) float64 { return f }),
		"as_integer_ratio": on(func(f float64, name string, args Args) (Value, error) {
			ratio := new(big.Rat).SetFloat64(f)
			if ratio == nil {
				return nil, ValueError("%s has no ratio of integers", FormatFloat(f))
			}
			return Tuple{Int(ratio.Num()), Int(ratio.Denom())}, args.Bind(name)
		}),
	}
}
