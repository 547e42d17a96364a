package pylib

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
)

// namedTuple is a tuple whose items are attributes too.
type namedTuple struct {
	name   string
	fields []string
	items  py.Tuple
}

// newNamedTuple takes the names of the fields with spaces between them.
func newNamedTuple(name, fields string, items ...any) *namedTuple {
	return &namedTuple{name, strings.Fields(fields), py.ListOf(items).Items()}
}

func (t *namedTuple) TypeName() string          { return t.name }
func (t *namedTuple) Elements() []py.Value      { return t.items }
func (t *namedTuple) JSON() py.Value            { return t.items }
func (t *namedTuple) HashKey() py.Value         { return t.items }
func (t *namedTuple) Equal(other py.Value) bool { return py.Equal(t.items, other) }

func (t *namedTuple) Attr(name string) (py.Value, bool) {
	if at := slices.Index(t.fields, name); at >= 0 {
		return t.items[at], true
	}
	return nil, false
}

func (t *namedTuple) Repr() string {
	parts := make([]string, len(t.items))
	for i, item := range t.items {
		parts[i] = t.fields[i] + "=" + py.Repr(item)
	}
	return t.name + "(" + strings.Join(parts, ", ") + ")"
}
