package events

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"tenon/coordinator/internal/diag"
)

// Log is safe for concurrent use. The zero value drops every event.
type Log struct {
	Secrets Secrets

	mu      sync.Mutex
	sinks   []Sink
	policy  WarnPolicy
	history []*Event
	holding bool
	// deprecations counts each kind's occurrences, by name.
	deprecations map[string]int
}

// WarnPolicy is --warn-error and --warn-error-options. Lists hold event names;
// "all" or "*" in Error stands for every warning, and "Deprecations" in any list
// for every deprecation.
type WarnPolicy struct {
	Error, Warn, Silence []string
	// EveryDeprecation shows each occurrence of a deprecation, not only the first.
	EveryDeprecation bool
}

// Hold keeps events back until Release, since the project's own flags decide where they go.
func (l *Log) Hold() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holding = true
}

// Release adds sinks and hands them the events that were held.
func (l *Log) Release(sinks ...Sink) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sinks = append(l.sinks, sinks...)
	for _, event := range l.history {
		l.deliver(event)
	}
	l.history, l.holding = nil, false
}

// SetWarnPolicy applies to later warnings.
func (l *Log) SetWarnPolicy(policy WarnPolicy) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.policy = policy
}

// Wants lets a caller skip building an event that no sink would take.
func (l *Log) Wants(level Level) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.holding || slices.ContainsFunc(l.sinks, func(sink Sink) bool { return sink.Wants(level) })
}

// Emit takes ownership of the event's Data.
func (l *Log) Emit(event Event) {
	event.Time = time.Now()
	l.Secrets.scrubEvent(&event)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holding {
		l.history = append(l.history, &event)
		return
	}
	l.deliver(&event)
}

func (l *Log) deliver(event *Event) {
	for _, sink := range l.sinks {
		if sink.Wants(event.Level) || event.IsOutput() {
			sink.Write(event)
		}
	}
}

// IsOutput reports whether the user asked for this text, so that no level hides it.
func (e *Event) IsOutput() bool {
	return e.Kind == Print || e.Kind == CompiledNode || e.Kind == ShowNode
}

// Notef emits a plain message.
func (l *Log) Notef(level Level, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	l.Emit(Event{Kind: Note, Level: level, Message: message, Data: Data{"msg": message}})
}

// WarningTag and ErrorTag start messages as they do in dbt, where other programs look for them.
const (
	WarningTag = "[WARNING]: "
	ErrorTag   = "[ERROR]: "
)

// ErrWarning is the cause of a warning that the policy made an error.
var ErrWarning = errors.New("warning treated as an error")

// Warn emits a warning, drops it, or returns it as an error, as the policy says.
func (l *Log) Warn(event Event) error {
	switch l.Treatment(event.Kind) {
	case Error:
		return &diag.Diagnostic{Kind: diag.Compilation, Message: event.Message, Cause: ErrWarning}
	case Warn:
		event.Level, event.Message = Warn, WarningTag+strings.TrimPrefix(event.Message, WarningTag)
		if !event.Kind.IsDeprecation() || l.countDeprecation(event.Kind) {
			l.Emit(event)
		}
	default:
	}
	return nil
}

// countDeprecation reports whether this occurrence is to be shown.
func (l *Log) countDeprecation(kind Kind) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.deprecations == nil {
		l.deprecations = map[string]int{}
	}
	l.deprecations[kind.Name]++
	return l.policy.EveryDeprecation || l.deprecations[kind.Name] == 1
}

// Deprecations returns how often each deprecation was warned of, by event name.
func (l *Log) Deprecations() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.deprecations)
}

// Blank emits an empty line.
func (l *Log) Blank() { l.Emit(Event{Kind: Formatting, Level: Info, Data: Data{"msg": ""}}) }

// Treatment returns what the policy makes of a kind of warning: Error, Warn or None.
func (l *Log) Treatment(kind Kind) Level {
	l.mu.Lock()
	policy := l.policy
	l.mu.Unlock()
	names := []string{kind.Name}
	if kind.IsDeprecation() {
		names = append(names, "Deprecations")
	}
	// An event's own name outranks its group, which outranks "all".
	for _, name := range names {
		switch {
		case slices.Contains(policy.Silence, name):
			return None
		case slices.Contains(policy.Warn, name):
			return Warn
		case slices.Contains(policy.Error, name):
			return Error
		}
	}
	if slices.Contains(policy.Error, "all") || slices.Contains(policy.Error, "*") {
		return Error
	}
	return Warn
}
