package py

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
)

// hashOf returns a text that two keys share exactly when they are equal. A
// string is its own; the rest start with a byte that UTF-8 never holds.
func hashOf(key Value) (string, error) {
	if name, ok := key.(string); ok {
		return name, nil
	}
	if object, ok := key.(Hashable); ok {
		return hashOf(object.HashKey())
	}
	hash, err := appendHash(append(make([]byte, 0, 32), 0xff), key, 0)
	return string(hash), err
}

func appendHash(buf []byte, key Value, depth int) ([]byte, error) {
	if depth > MaxDepth || len(buf) > MaxText {
		return nil, tooDeep()
	}
	switch key := key.(type) {
	case nil:
		return append(buf, 'N'), nil
	case Undefined:
		return append(buf, 'U'), nil
	case bool:
		return appendHash(buf, boolToInt(key), depth)
	case int64:
		return strconv.AppendInt(append(buf, 'i'), key, 10), nil
	case *big.Int:
		return key.Append(append(buf, 'i'), 10), nil
	case float64:
		if key == math.Trunc(key) && !math.IsInf(key, 0) {
			whole, _ := big.NewFloat(key).Int(nil)
			return whole.Append(append(buf, 'i'), 10), nil
		}
		return strconv.AppendFloat(append(buf, 'f'), key, 'g', -1, 64), nil
	case string:
		return strconv.AppendQuote(buf, key), nil
	case Bytes:
		return strconv.AppendQuote(append(buf, 'b'), string(key)), nil
	case Tuple:
		buf = append(buf, '(')
		for _, item := range key {
			var err error
			if buf, err = appendHash(buf, item, depth+1); err != nil {
				return nil, err
			}
			buf = append(buf, ',')
		}
		return append(buf, ')'), nil
	case *List, *Dict, *Set, *view:
		return nil, TypeError("a %s cannot be a dict key or a set member, because it can change", TypeName(key))
	case Hashable:
		return appendHash(buf, key.HashKey(), depth+1)
	}
	if reflect.TypeOf(key).Kind() == reflect.Pointer {
		return fmt.Appendf(buf, "%T@%p", key, key), nil
	}
	return fmt.Appendf(buf, "%T=%s", key, Repr(key)), nil
}
