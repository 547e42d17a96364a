package py

// Method is a method of a built-in type, not yet bound to its receiver.
type Method func(receiver Value, name string, args Args) (Value, error)

// FindMethod returns the built-in method of v that has this name, or nil.
func FindMethod(v Value, name string) Method { return nil }

type boundMethod struct {
	receiver Value
	name     string
	method   Method
}

func builtinAttr(v Value, name string) (Value, bool) { return nil, false }

// AttrNames lists what v.name can find, for suggestions.
func AttrNames(v Value) []string { return nil }

// Interpolate is Python's format % values.
func Interpolate(format string, values Value) (string, error) { return format, nil }

// Format is Python's format(v, spec).
func Format(v Value, spec string) (string, error) { return Str(v), nil }
