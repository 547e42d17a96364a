package materialize

import (
	"fmt"
	"time"

	"tenon/coordinator/internal/invocation"
)

// MaxBatches is the most batches that one run of a microbatch model makes: over a century of hours.
const MaxBatches = 1_000_000

// batchSize is "hour", "day", "month" or "year". Its times are in UTC.
type batchSize string

// floor returns the start of the period that holds t.
func (s batchSize) floor(t time.Time) time.Time {
	t = t.UTC()
	switch s {
	case "year":
		return time.Date(t.Year(), time.January, 1, 0, 0, 0, 0, time.UTC)
	case "month":
		return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)
	case "day":
		return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
	}
	return t.Truncate(time.Hour)
}

// shift moves the start of a period by a number of periods.
func (s batchSize) shift(start time.Time, periods int) time.Time {
	switch s {
	case "year":
		return start.AddDate(periods, 0, 0)
	case "month":
		return start.AddDate(0, periods, 0)
	case "day":
		return start.AddDate(0, 0, periods)
	}
	return start.Add(time.Duration(periods) * time.Hour)
}

// ceiling returns the first start of a period that is not before t.
func (s batchSize) ceiling(t time.Time) time.Time {
	if start := s.floor(t); start.Before(t) {
		return s.shift(start, 1)
	}
	return t.UTC()
}

// label names the period that starts at start.
func (s batchSize) label(start time.Time) string {
	layout := map[batchSize]string{"year": "2006", "month": "2006-01", "day": time.DateOnly, "hour": "2006-01-02T15"}[s]
	return start.UTC().Format(layout)
}

// cover returns the whole periods that hold the span from start to end.
func (s batchSize) cover(start, end time.Time) ([]invocation.Window, error) {
	var batches []invocation.Window
	for at := s.floor(start); at.Before(end); at = s.shift(at, 1) {
		if len(batches) == MaxBatches {
			return nil, fmt.Errorf("the span from %s to %s takes more than %d batches", s.label(start), s.label(end), MaxBatches)
		}
		batches = append(batches, invocation.Window{Start: at, End: s.shift(at, 1)})
	}
	return batches, nil
}

// recent returns the period that ends at or after now, and the lookback periods before it.
func (s batchSize) recent(now time.Time, lookback int) ([]invocation.Window, error) {
	end := s.ceiling(now)
	return s.cover(s.shift(end, -1-min(max(lookback, 0), MaxBatches)), end)
}
