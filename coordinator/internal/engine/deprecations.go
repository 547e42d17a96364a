package engine

import (
	"cmp"
	"maps"
	"slices"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/report"
)

func (c *call) warnOfOptions() error {
	var problems diag.Collector
	for _, warning := range c.Line.Warnings(c.Env) {
		problems.Add(c.log.Warn(warning))
	}
	return problems.Err()
}

func (c *call) sumUpDeprecations() {
	counts := c.log.Deprecations()
	kind := events.Kind{Name: "DeprecationsSummary", Code: "D028"}
	if len(counts) == 0 || c.log.Treatment(kind) == events.None {
		return
	}
	message := events.WarningTag + "the project uses spellings that dbt has deprecated; tenon accepts them"
	var summaries []events.Data
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		message += "\n- " + name + ": " + report.Plural(counts[name], "occurrence")
		summaries = append(summaries, events.Data{"event_name": name, "occurrences": counts[name]})
	}
	hidden := !c.Line.Bool("show_all_deprecations") && slices.MaxFunc(slices.Collect(maps.Values(counts)), cmp.Compare) > 1
	if hidden {
		message += "\n--show-all-deprecations shows each one"
	}
	c.log.Emit(events.Event{Kind: kind, Level: events.Warn, Message: message, Data: events.Data{"summaries": summaries, "show_all_hint": hidden}})
}
