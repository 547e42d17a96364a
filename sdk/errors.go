package sdk

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"tenon/sdk/adapterv1"
)

// Error is a failure that reaches the user as it is written.
type Error struct {
	*adapterv1.Failure
}

func (e *Error) Error() string { return e.GetMessage() }

// WithHint sets the likely fix and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// Errorf makes an Error of the given kind.
func Errorf(kind adapterv1.FailureKind, format string, args ...any) *Error {
	return &Error{&adapterv1.Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}}
}

// ConfigErrorf blames a profile or config key, which may be empty.
func ConfigErrorf(key, format string, args ...any) *Error {
	e := Errorf(adapterv1.FailureKind_FAILURE_KIND_CONFIG, format, args...)
	e.Key = key
	return e
}

// Mistakes gathers what is wrong with a profile or a config, so that one run reports it all.
type Mistakes []*adapterv1.Failure

// MistakesOf gives those in an error, such as DecodeProfile's, or none for nil.
func MistakesOf(err error) Mistakes {
	first := FailureOf(err)
	if first == nil {
		return nil
	}
	return append(Mistakes{first}, first.GetOthers()...)
}

// Add notes a ConfigErrorf, and returns it to take a hint.
func (m *Mistakes) Add(key, format string, args ...any) *Error {
	mistake := ConfigErrorf(key, format, args...)
	*m = append(*m, mistake.Failure)
	return mistake
}

// Blames reports whether a mistake names the key.
func (m Mistakes) Blames(key string) bool {
	return slices.ContainsFunc(m, func(mistake *adapterv1.Failure) bool { return mistake.GetKey() == key })
}

// Err gives one Error that holds them all, or nil if there are none.
func (m Mistakes) Err() error {
	if len(m) == 0 {
		return nil
	}
	m[0].Others = m[1:]
	return &Error{m[0]}
}

// Unsupportedf says that the adapter does not implement what was asked.
func Unsupportedf(format string, args ...any) *Error {
	return Errorf(adapterv1.FailureKind_FAILURE_KIND_UNSUPPORTED, format, args...)
}

// FailureOf gives the failure to send for err, or nil for nil. An error that is
// neither an Error nor a context's is taken for the warehouse's refusal.
func FailureOf(err error) *adapterv1.Failure {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Failure
	}
	kind := adapterv1.FailureKind_FAILURE_KIND_DATABASE
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		kind = adapterv1.FailureKind_FAILURE_KIND_CANCELED
	}
	return &adapterv1.Failure{Kind: kind, Message: err.Error()}
}

// Recover turns a panic into an internal Error in *err. It must be deferred.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		e := Errorf(adapterv1.FailureKind_FAILURE_KIND_INTERNAL, "the plugin crashed: %v", cause)
		e.Detail = string(debug.Stack())
		*err = e.WithHint("this is a bug in the plugin; please report it")
	}
}

// guard runs an author's code, which may panic.
func guard(f func() error) (err error) {
	defer Recover(&err)
	return f()
}
