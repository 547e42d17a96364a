// Package artifact holds what became of each node, and writes dbt's records of a
// run: run_results.json, sources.json and catalog.json. It reads the first back
// for `retry`. The manifest has a package of its own.
package artifact

import (
	"time"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/materialize"
)

// dbt's statuses of a node.
const (
	Success        = "success"
	Pass           = "pass"
	Warn           = "warn"
	Fail           = "fail"
	Error          = "error"
	RuntimeError   = "runtime error"
	PartialSuccess = "partial success"
	Skipped        = "skipped"
	NoOp           = "no-op"
)

// Result is what became of one node. Its Message is final: that of an error is already worded.
type Result struct {
	Node *manifest.Node
	materialize.Outcome
	Thread string
	Took   time.Duration
	// Age is set when a source's freshness was measured.
	Age *Age
}

// Age is when a source was last loaded, by the warehouse's clock.
type Age struct {
	LoadedAt, CheckedAt time.Time
}

// Seconds is a float because a source with no rows counts as loaded in the year 1, past what a Duration holds.
func (a *Age) Seconds() float64 {
	return float64(a.CheckedAt.UnixMicro()-a.LoadedAt.UnixMicro()) / 1e6
}

// Failed reports whether the node itself went wrong.
func (r *Result) Failed() bool { return failed(r.Status) }

func failed(status string) bool {
	return status == Error || status == Fail || status == RuntimeError || status == PartialSuccess
}

// Succeeded reports whether a command with these results exits with 0.
func Succeeded(results []*Result) bool {
	for _, result := range results {
		if result.Failed() || result.Status == Skipped && result.Node.Type != manifest.TypeExposure {
			return false
		}
	}
	return true
}
