package py

import (
	"errors"
	"fmt"

	"tenon/coordinator/internal/diag"
)

// The classes of error, after Python's exceptions, for errors.Is.
var (
	ErrType      = errors.New("wrong type")
	ErrValue     = errors.New("wrong value")
	ErrLookup    = errors.New("no such key or index")
	ErrUndefined = errors.New("undefined")
	ErrLimit     = errors.New("limit passed")
)

func classified(class error, format string, args []any) *diag.Diagnostic {
	return &diag.Diagnostic{Kind: diag.Compilation, Message: fmt.Sprintf(format, args...), Cause: class}
}

// TypeError returns an ErrType with no position; the template that meets it adds its own.
func TypeError(format string, args ...any) *diag.Diagnostic {
	return classified(ErrType, format, args)
}

// ValueError returns an ErrValue with no position.
func ValueError(format string, args ...any) *diag.Diagnostic {
	return classified(ErrValue, format, args)
}

// LookupError returns an ErrLookup with no position.
func LookupError(format string, args ...any) *diag.Diagnostic {
	return classified(ErrLookup, format, args)
}

// LimitError returns an ErrLimit with no position.
func LimitError(format string, args ...any) *diag.Diagnostic {
	return classified(ErrLimit, format, args)
}

// CheckText refuses a string of more than MaxText bytes.
func CheckText(size int) error {
	if size > MaxText || size < 0 {
		return LimitError("this text would be longer than the limit of %d MiB", MaxText>>20)
	}
	return nil
}

// CheckItems refuses a list of more than MaxItems items.
func CheckItems(count int) error {
	if count > MaxItems || count < 0 {
		return LimitError("this list would be longer than the limit of %d items", MaxItems)
	}
	return nil
}

func tooDeep() error {
	return LimitError("this value contains itself, or nests deeper than the limit of %d levels", MaxDepth)
}

// unsupported reports that v cannot do something. An undefined value is blamed on its absence.
func unsupported(v Value, format string) error {
	if u, ok := v.(Undefined); ok {
		return u.Err()
	}
	return TypeError(format, TypeName(v))
}
