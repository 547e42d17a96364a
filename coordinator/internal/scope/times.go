package scope

import (
	"time"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/pylib"
)

func timeValue(t time.Time) py.Value { return pylib.NewDateTime(t.UTC(), pylib.UTC()) }

// naiveTimeValue is the time in UTC with no zone, as dbt keeps a node's timings.
func naiveTimeValue(t time.Time) py.Value { return pylib.NewDateTime(t.UTC(), nil) }

// parseTime reads a plugin's ISO 8601 date or time. Text that is neither stays text.
func parseTime(text string) py.Value {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return pylib.NewDate(day)
	}
	if moment, err := pylib.ParseDateTime(text); err == nil {
		return moment
	}
	return text
}
