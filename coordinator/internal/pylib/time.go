package pylib

import (
	"fmt"
	"time"

	"tenon/coordinator/internal/py"
)

// Time is datetime.time.
type Time struct {
	sinceMidnight time.Duration
	zone          *Zone
}

// NewTime returns a naive time of day.
func NewTime(sinceMidnight time.Duration) Time { return Time{sinceMidnight: sinceMidnight} }

// dated puts the time on the day that strftime gives it.
func (t Time) dated() DateTime {
	return DateTime{time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC).Add(t.sinceMidnight), t.zone}
}

func newTime(args py.Args) (py.Value, error) { return Time{}.replace("time", args) }

func (t Time) replace(fn string, args py.Args) (py.Value, error) {
	f := fieldsOf(t.dated().clock, t.zone)
	built, err := f.bind(fn, args, f.timeParams())
	return built.timeOfDay(), err
}

func timeClassAttr(name string) (py.Value, bool) {
	switch name {
	case "min":
		return Time{}, true
	case "max":
		return NewTime(24*time.Hour - time.Microsecond), true
	case "fromisoformat":
		return unary(name, "time_string", func(text string) (py.Value, error) {
			parsed, ok := parseISOTime(text)
			if !ok {
				return nil, errNotISO(text, "14:30:00")
			}
			return parsed, nil
		})
	}
	return Delta{micros: 1}, name == "resolution"
}

// TypeName implements py.Object.
func (Time) TypeName() string { return "datetime.time" }

func (t Time) String() string {
	text, _ := t.iso("auto")
	return text
}

func (t Time) iso(timespec string) (string, error) {
	layout := "15:04:05.000000"
	switch timespec {
	case "auto":
		if t.sinceMidnight%time.Second == 0 {
			layout = time.TimeOnly
		}
	case "hours":
		layout = "15"
	case "minutes":
		layout = "15:04"
	case "seconds":
		layout = time.TimeOnly
	case "milliseconds":
		layout = "15:04:05.000"
	case "microseconds":
	default:
		return "", py.ValueError("there is no timespec named %q", timespec).
			Suggest(timespec, []string{"auto", "hours", "minutes", "seconds", "milliseconds", "microseconds"})
	}
	return t.dated().clock.Format(layout) + t.zone.offsetText(":"), nil
}

// Repr implements py.Reprer.
func (t Time) Repr() string { return "datetime.time(" + t.arguments() + ")" }

func (t Time) arguments() string {
	f := fieldsOf(t.dated().clock, nil)
	text := fmt.Sprintf("%d, %d", f.hour, f.minute)
	if f.microsecond != 0 {
		text += fmt.Sprintf(", %d, %d", f.second, f.microsecond)
	} else if f.second != 0 {
		text += fmt.Sprintf(", %d", f.second)
	}
	if t.zone != nil {
		text += ", tzinfo=" + t.zone.Repr()
	}
	return text
}

// JSON implements py.JSONer.
func (t Time) JSON() py.Value { return t.String() }

// HashKey implements py.Hashable.
func (t Time) HashKey() py.Value { return py.Tuple{t.TypeName(), t.dated().HashKey()} }

// Format implements py.Formatter.
func (t Time) Format(spec string) (string, error) { return t.dated().formatAs(t, spec), nil }

// Compare implements py.Comparer.
func (t Time) Compare(other py.Value) (int, bool) {
	if o, ok := other.(Time); ok {
		return t.dated().Compare(o.dated())
	}
	return 0, false
}

// Attr implements py.HasAttrs.
func (t Time) Attr(name string) (py.Value, bool) {
	switch name {
	case "strftime":
		return t.dated().calendarAttr(name)
	case "replace":
		return method(name, func(args py.Args) (py.Value, error) { return t.replace(name, args) })
	case "isoformat":
		return method(name, func(args py.Args) (py.Value, error) {
			timespec := "auto"
			if err := args.Bind(name, "timespec?", &timespec); err != nil {
				return nil, err
			}
			return t.iso(timespec)
		})
	}
	if value, ok := t.clockAttr(name); ok {
		return value, true
	}
	return timeClassAttr(name)
}

// clockAttr gives what times and datetimes both have.
func (t Time) clockAttr(name string) (py.Value, bool) {
	switch name {
	case "hour":
		return int64(t.sinceMidnight / time.Hour), true
	case "minute":
		return int64(t.sinceMidnight / time.Minute % 60), true
	case "second":
		return int64(t.sinceMidnight / time.Second % 60), true
	case "microsecond":
		return t.sinceMidnight.Microseconds() % microsPerSecond, true
	case "fold":
		return int64(0), true
	case "tzinfo":
		return t.zone.value(), true
	}
	if describe := describer(name); describe != nil {
		return getter(name, func() py.Value { return describe(t.zone) })
	}
	return nil, false
}
