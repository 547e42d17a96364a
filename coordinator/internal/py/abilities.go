package py

// Object names its Python type, for messages. Every value of another package should be one.
// An object's str() is its String method (fmt.Stringer), or failing that its Repr.
type Object interface{ TypeName() string }

// HasAttrs has attributes. A method is an attribute that is Callable.
type HasAttrs interface {
	Attr(name string) (Value, bool)
}

// AttrLister lists its attributes, from which a misspelt one gets its suggestion.
type AttrLister interface{ AttrNames() []string }

// HasItems answers v[key]. The key of v[a:b:c] is a Slice.
type HasItems interface {
	Item(key Value) (Value, bool)
}

// Mapping passes `is mapping`. It has a length, iterates over its keys, unpacks
// with **, and has the methods get, keys, values and items unless Attr answers first.
type Mapping interface {
	HasItems
	Keys() []Value
}

// Sequence has a length, iterates, and is indexed and sliced by position
// wherever its own Item, if it has one, finds nothing. Callers only read the result.
type Sequence interface{ Elements() []Value }

// Iterable can be looped over.
type Iterable interface{ Iter() Iterator }

// Iterator yields values until ok is false or there is an error.
type Iterator interface {
	Next() (v Value, ok bool, err error)
}

// Sized answers len(v), and is false when empty.
type Sized interface{ Len() int }

// Container answers `item in v` itself.
type Container interface{ Contains(item Value) bool }

// Callable can be called. It may keep the slices in args.
type Callable interface {
	Call(args Args) (Value, error)
}

// Reprer answers repr(v), which is also how it prints inside a container.
type Reprer interface{ Repr() string }

// Truther answers bool(v).
type Truther interface{ Truth() bool }

// Equaler answers == from either side. Other objects equal only themselves.
type Equaler interface{ Equal(other Value) bool }

// Comparer is ordered; ok is false if it cannot be ordered against other.
// It is asked from either side, and answers == too unless it is an Equaler.
type Comparer interface {
	Compare(other Value) (order int, ok bool)
}

// Hashable stands, as a dict key or set member, for the string, number or Tuple
// that it returns. Other objects are keys by identity.
type Hashable interface{ HashKey() Value }

// Operand takes part in arithmetic: `v op other`, or `other op v` if reversed.
// ok is false if it does not support that operation with other.
type Operand interface {
	Binary(op Op, other Value, reversed bool) (result Value, ok bool, err error)
}

// Signed answers -v (Neg), +v (Pos) and abs(v) (Abs).
type Signed interface {
	Unary(op Op) (Value, error)
}

// Number passes `is number`, and converts as int(v) and float(v) do.
type Number interface {
	// Int returns an int64 or a *big.Int, rounded toward zero.
	Int() (Value, error)
	Float() (float64, error)
}

// Rounder answers round(v, digits).
type Rounder interface {
	Round(digits int) (Value, error)
}

// Formatter answers format(v, spec), as "{:spec}".format(v) asks.
type Formatter interface {
	Format(spec string) (string, error)
}

// HasMethods has names that mean one thing when read and another when called at once.
type HasMethods interface {
	Method(name string) (Value, bool)
}

// JSONer gives the value that stands for it in JSON.
type JSONer interface{ JSON() Value }

// Copier is copied by DeepCopy, which shares other objects.
type Copier interface{ DeepCopy() Value }

// Op is an arithmetic operator, as it is written.
type Op string

// The operators.
const (
	Add      Op = "+"
	Sub      Op = "-"
	Mul      Op = "*"
	Div      Op = "/"
	FloorDiv Op = "//"
	Mod      Op = "%"
	Pow      Op = "**"
	Neg      Op = "unary -"
	Pos      Op = "unary +"
	Abs      Op = "abs()"
)
