package options

import (
	"strconv"
	"strings"
	"time"

	"tenon/coordinator/internal/invocation"
)

// parseInstant reads a date, or a date and time. One with no offset is in UTC.
func parseInstant(label, text string) (time.Time, error) {
	iso := strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if t, err := time.Parse(layout, iso); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, usage("%s cannot be %q", label, text).WithHint("write 2026-01-31 or '2026-01-31 14:00:00'")
}

func parseWindow(startLabel, start, endLabel, end string) (window *invocation.Window, err error) {
	window = &invocation.Window{}
	if window.Start, err = parseInstant(startLabel, start); err != nil {
		return nil, err
	}
	if window.End, err = parseInstant(endLabel, end); err != nil {
		return nil, err
	}
	if !window.Start.Before(window.End) {
		return nil, usage("%s must be before %s", startLabel, endLabel)
	}
	return window, nil
}

func (l *Line) eventTime() (*invocation.Window, error) {
	start, end := l.Text("event_time_start"), l.Text("event_time_end")
	switch {
	case start == "" && end == "":
		return nil, nil
	case start == "" || end == "":
		return nil, usage("--event-time-start and --event-time-end must be given together")
	}
	return parseWindow("--event-time-start", start, "--event-time-end", end)
}

func (l *Line) sample(now time.Time) (*invocation.Window, error) {
	text := strings.TrimSpace(l.Text("sample"))
	if text == "" {
		return nil, nil
	}
	if text[0] == '{' {
		node, err := l.yamlMapping("sample")
		if err != nil {
			return nil, err
		}
		start, end := node.Get("start"), node.Get("end")
		if start.IsNull() || end.IsNull() {
			return nil, usage("--sample needs both a start and an end")
		}
		return parseWindow("the start of --sample", start.Text, "its end", end.Text)
	}
	amount, unit, _ := strings.Cut(text, " ")
	count, err := strconv.Atoi(amount)
	end := now.UTC().Truncate(time.Microsecond)
	start, known := back(end, count, strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "s"))
	if err != nil || count < 0 || !known {
		return nil, usage("--sample cannot be %q", text).
			WithHint("write a number of hours, days, months or years, such as '3 days', or '{start: 2026-01-01, end: 2026-02-01}'")
	}
	return &invocation.Window{Start: start, End: end}, nil
}

// back steps back by whole units. A month that lacks the day gives its last.
func back(t time.Time, count int, unit string) (_ time.Time, known bool) {
	switch unit {
	case "hour":
		return t.Add(-time.Duration(count) * time.Hour), true
	case "day":
		return t.AddDate(0, 0, -count), true
	case "year":
		return back(t, 12*count, "month")
	case "month":
		earlier := t.AddDate(0, -count, 0)
		if earlier.Day() != t.Day() {
			earlier = earlier.AddDate(0, 0, -earlier.Day())
		}
		return earlier, true
	}
	return t, false
}
