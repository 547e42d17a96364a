package scope

import (
	"slices"
	"time"

	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
)

// NodeResult is how one node ended, as on-run-end hooks see it.
type NodeResult struct {
	Node *manifest.Node
	// Status is dbt's word, such as "success", "pass" or "skipped".
	Status string
	// Message is "" for none.
	Message string
	Thread  string
	Elapsed time.Duration
	Timing  []Timing
	// Failures is nil but for tests.
	Failures *int64
	// AdapterResponse may be nil.
	AdapterResponse *py.Dict
}

// Timing is one phase of a node's run: "compile" or "execute".
type Timing struct {
	Name               string
	Started, Completed time.Time
}

// SetResults gives an on-run-end hook `results`, `schemas` and `database_schemas`.
func (c *Context) SetResults(results []NodeResult) {
	values := make([]py.Value, len(results))
	var schemas []string
	var places [][2]string
	for i, result := range results {
		values[i] = result.value()
		node := result.Node
		inSchema := node.IsRelational() || node.Type == manifest.TypeFunction
		if !inSchema || result.Status == "error" || result.Status == "fail" || result.Status == "skipped" {
			continue
		}
		if place := [2]string{node.Database, node.Schema}; !slices.Contains(places, place) {
			places = append(places, place)
		}
		if !slices.Contains(schemas, node.Schema) {
			schemas = append(schemas, node.Schema)
		}
	}
	pairs := py.NewList()
	for _, place := range places {
		pairs.Append(py.Tuple{optional(place[0]), place[1]})
	}
	c.Set("results", py.NewList(values...))
	c.Set("schemas", py.ListOf(schemas))
	c.Set("database_schemas", pairs)
}

func (r NodeResult) value() py.Value {
	var failures py.Value
	if r.Failures != nil {
		failures = *r.Failures
	}
	timing := py.NewList()
	for _, phase := range r.Timing {
		attrs := py.DictOf("name", phase.Name, "started_at", naiveTimeValue(phase.Started), "completed_at", naiveTimeValue(phase.Completed))
		timing.Append(&object{typeName: "TimingInfo", attrs: attrs, dict: phase.dict})
	}
	attrs := py.DictOf(
		"status", r.Status, "timing", timing, "thread_id", r.Thread, "execution_time", r.Elapsed.Seconds(),
		"adapter_response", r.AdapterResponse.Copy(), "message", optional(r.Message), "failures", failures,
		"node", newNodeValue(r.Node), "agate_table", nil, "batch_results", nil, "skipped", r.Status == "skipped",
	)
	return &object{typeName: "RunResult", attrs: attrs, dict: func() *py.Dict {
		dict, phases := attrs.Copy(), py.NewList()
		for _, phase := range r.Timing {
			phases.Append(phase.dict())
		}
		dict.Delete("skipped")
		dict.Set("timing", phases)
		dict.Set("node", r.Node.Value())
		return dict
	}}
}

func (t Timing) dict() *py.Dict {
	const layout = "2006-01-02T15:04:05.000000Z"
	return py.DictOf("name", t.Name, "started_at", t.Started.UTC().Format(layout), "completed_at", t.Completed.UTC().Format(layout))
}
