// Package events carries all that the engine tells its caller. An Event has
// dbt's name and fields, so that programs which read dbt's log can read ours; a
// Log scrubs secrets from events and hands them to sinks.
package events

import "time"

// Level is how much an event matters.
type Level int

// The levels, in rising order. None is above them all and silences a sink.
const (
	Debug Level = iota
	Info
	Warn
	Error
	None
)

func (l Level) String() string { return [...]string{"debug", "info", "warn", "error", "none"}[l] }

// Kind is dbt's name and code for an event, such as {"LogModelResult", "Q012"}.
// A package declares the kinds that it emits.
type Kind struct {
	Name string
	Code string
}

// IsDeprecation reports whether the kind warns of an old spelling.
func (k Kind) IsDeprecation() bool { return len(k.Code) > 0 && k.Code[0] == 'D' }

// Kinds that many packages emit.
var (
	Note = Kind{"Note", "Z050"}
	// Print is output that the user asked for. It is shown bare, even under --quiet.
	Print = Kind{"PrintEvent", "Z052"}
	// CompiledNode and ShowNode are the output of `compile` and `show`.
	CompiledNode = Kind{"CompiledNode", "Q042"}
	ShowNode     = Kind{"ShowNode", "Q041"}
	// Formatting is a blank line.
	Formatting = Kind{"Formatting", "Z017"}

	// Concurrency, NodeStart, StartLine, NodeFinished and RunFinished mark a run's progress.
	Concurrency  = Kind{"ConcurrencyLine", "Q027"}
	NodeStart    = Kind{"NodeStart", "Q024"}
	StartLine    = Kind{"LogStartLine", "Q011"}
	NodeFinished = Kind{"NodeFinished", "Q025"}
	RunFinished  = Kind{"EndRunResult", "Q037"}
)

// Data is an event's fields under dbt's names. Values must suit encoding/json.
type Data = map[string]any

// Event is one thing that happened.
type Event struct {
	Kind    Kind
	Level   Level
	Message string
	// Accent is the end-most part of Message to colour, if any.
	Accent Accent
	// Source is nil for an event of the invocation as a whole.
	Source *Source
	Data   Data
	// Time is set by the log.
	Time time.Time
}

// Accent is a piece of a message and how it should look.
type Accent struct {
	Text string
	Tone Tone
}

// Tone is what an accent conveys.
type Tone int

// The tones.
const (
	Good Tone = iota
	Doubtful
	Bad
)

// Source is the node that an event is about and the thread that works on it:
// dbt's `node_info`. Events keep the pointer, so change a copy.
type Source struct {
	Thread       string
	UniqueID     string
	Name         string
	Path         string
	ResourceType string
	Materialized string
	Checksum     string
	Database     string
	Schema       string
	Alias        string
	RelationName string
	// Meta must suit encoding/json.
	Meta       any
	Status     string
	StartedAt  time.Time
	FinishedAt time.Time
}

// Sink receives events one at a time, in order.
type Sink interface {
	// Wants reports whether events of this level are of any use to the sink.
	Wants(Level) bool
	Write(*Event)
}
