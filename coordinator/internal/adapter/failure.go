package adapter

import (
	"errors"
	"fmt"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/sdk/adapterv1"
)

// excerptRadius is how many characters of a long line are shown on each side of a mistake.
const excerptRadius = 60

// failureCause keeps a plugin's Failure inside the diagnostic made from it.
type failureCause struct{ failure *adapterv1.Failure }

func (c failureCause) Error() string { return c.failure.GetMessage() }

// FailureOf returns the plugin's Failure behind err, or nil.
func FailureOf(err error) *adapterv1.Failure {
	cause, _ := errors.AsType[failureCause](err)
	return cause.failure
}

// scrubbedError is failureError for a failure from a plugin, which knows only the profile's secrets.
func scrubbedError(failure *adapterv1.Failure, secrets *events.Secrets) *diag.Diagnostic {
	// An excerpt could cut a secret in two, and scrubbing moves the position.
	if sql := secrets.Scrub(failure.Sql); sql != failure.Sql {
		failure.Sql, failure.Position = sql, 0
	}
	failure.Message = secrets.Scrub(failure.Message)
	failure.Detail = secrets.Scrub(failure.Detail)
	failure.Hint = secrets.Scrub(failure.Hint)
	return failureError(failure)
}

func failureError(failure *adapterv1.Failure) *diag.Diagnostic {
	message := failure.GetMessage() + excerpt(failure.GetSql(), int(failure.GetPosition()))
	if failure.GetDetail() != "" {
		message += "\nDETAIL:  " + failure.GetDetail()
	}
	pos := diag.Pos{File: failure.GetFile(), Line: int(failure.GetLine())}
	return &diag.Diagnostic{Kind: kindOf(failure.GetKind()), Pos: pos, Message: message, Hint: failure.GetHint(), Cause: failureCause{failure}}
}

func kindOf(kind adapterv1.FailureKind) diag.Kind {
	switch kind {
	case adapterv1.FailureKind_FAILURE_KIND_CONFIG, adapterv1.FailureKind_FAILURE_KIND_UNSUPPORTED, adapterv1.FailureKind_FAILURE_KIND_CANCELED,
		adapterv1.FailureKind_FAILURE_KIND_CODE:
		return diag.Runtime
	case adapterv1.FailureKind_FAILURE_KIND_INTERNAL:
		return diag.Internal
	default:
		return diag.Database
	}
}

// excerpt shows the line of sql that holds a position, with a caret under it.
func excerpt(sql string, position int) string {
	text := []rune(sql)
	if position < 1 || position > len(text)+1 {
		return ""
	}
	before, after := string(text[:position-1]), string(text[position-1:])
	label := fmt.Sprintf("LINE %d: ", strings.Count(before, "\n")+1)
	after, _, _ = strings.Cut(after, "\n")
	left, right := []rune(before[strings.LastIndexByte(before, '\n')+1:]), []rune(strings.TrimRight(after, "\r"))
	if len(left) > excerptRadius {
		left = append([]rune("..."), left[len(left)-excerptRadius:]...)
	}
	if len(right) > excerptRadius {
		right = append(right[:excerptRadius], []rune("...")...)
	}
	line := strings.ReplaceAll(string(left)+string(right), "\t", " ")
	return "\n" + label + line + "\n" + strings.Repeat(" ", len(label)+len(left)) + "^"
}

func canceled(cause error) error {
	return &diag.Diagnostic{Kind: diag.Runtime, Message: "the run was canceled", Cause: cause}
}
