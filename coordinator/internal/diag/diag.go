// Package diag holds the one error type that users read. A Diagnostic says
// where a mistake is, what it is and how to fix it; a List reports independent
// mistakes together.
package diag

import (
	"errors"
	"fmt"
	"strings"
)

// Kind is the class of a mistake, in the words that dbt prints before it.
type Kind string

// The classes of mistake.
const (
	Compilation Kind = "Compilation Error"
	Parsing     Kind = "Parsing Error"
	Database    Kind = "Database Error"
	Runtime     Kind = "Runtime Error"
	Usage       Kind = "Usage Error"
	Internal    Kind = "Internal Error"
)

// Pos is a place in a file. Line and Column count from 1; zero means unknown.
type Pos struct {
	// File is the path as the user knows it, most often from the project's folder.
	File   string
	Line   int
	Column int
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Frame is one macro call on the way to a mistake.
type Frame struct {
	Macro string
	// Call is where the macro was called.
	Call Pos
}

// Diagnostic is one mistake.
type Diagnostic struct {
	Kind    Kind
	Pos     Pos
	Message string
	// Hint is the likely fix.
	Hint string
	// Stack lists the macro calls that led here, innermost first.
	Stack []Frame
	// Cause serves errors.Is and errors.As, and is not printed.
	Cause error
}

// New returns a diagnostic with a formatted message; %w sets its cause.
func New(kind Kind, pos Pos, format string, args ...any) *Diagnostic {
	err := fmt.Errorf(format, args...)
	return &Diagnostic{Kind: kind, Pos: pos, Message: err.Error(), Cause: errors.Unwrap(err)}
}

// WithHint sets the likely fix and returns d.
func (d *Diagnostic) WithHint(format string, args ...any) *Diagnostic {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

// Suggest makes the candidate nearest to a misspelt name the hint, if one is near, and returns d.
func (d *Diagnostic) Suggest(name string, candidates []string) *Diagnostic {
	if nearest := Nearest(name, candidates); nearest != "" {
		d.Hint = fmt.Sprintf("did you mean %q?", nearest)
	}
	return d
}

// shownFrames bounds a printed stack, which runaway recursion makes long.
const shownFrames = 10

func (d *Diagnostic) Error() string {
	var text strings.Builder
	if d.Pos.File != "" {
		text.WriteString(d.Pos.String() + ": ")
	}
	text.WriteString(d.Message)
	if d.Hint != "" {
		text.WriteString("\n  hint: " + d.Hint)
	}
	for _, frame := range d.Stack[:min(len(d.Stack), shownFrames)] {
		text.WriteString("\n  in macro " + frame.Macro)
		if frame.Call.File != "" {
			text.WriteString(", called at " + frame.Call.String())
		}
	}
	if hidden := len(d.Stack) - shownFrames; hidden > 0 {
		fmt.Fprintf(&text, "\n  and %d more calls", hidden)
	}
	return text.String()
}

func (d *Diagnostic) Unwrap() error { return d.Cause }

// At returns err as a diagnostic, with the kind and position given where it has none of its own.
func At(kind Kind, pos Pos, err error) *Diagnostic {
	inner, ok := errors.AsType[*Diagnostic](err)
	if !ok {
		return &Diagnostic{Kind: kind, Pos: pos, Message: err.Error(), Cause: err}
	}
	placed := *inner
	if placed.Kind == "" {
		placed.Kind = kind
	}
	if placed.Pos.File == "" {
		placed.Pos = pos
	}
	return &placed
}

// KindOf returns the class of err. An error that is no diagnostic is a runtime error.
func KindOf(err error) Kind {
	if d, ok := errors.AsType[*Diagnostic](err); ok && d.Kind != "" {
		return d.Kind
	}
	return Runtime
}

// Recover turns a panic into an internal error in *err. It must be deferred.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = New(Internal, Pos{}, "tenon failed in %s: %v", panicSite(), cause).
			WithHint("this is a bug in tenon; please report it with the file that set it off")
	}
}
