package pylib

import (
	"fmt"
	"time"

	"tenon/coordinator/internal/py"
)

// Date is datetime.date.
type Date struct {
	// midnight is in UTC.
	midnight time.Time
}

// NewDate returns the date that t shows in its own location.
func NewDate(t time.Time) Date {
	year, month, day := t.Date()
	return Date{time.Date(year, month, day, 0, 0, 0, 0, time.UTC)}
}

// Time returns the start of the day in UTC.
func (d Date) Time() time.Time { return d.midnight }

// fields are the parts of a date and time, as constructors and replace take them.
type fields struct {
	year, month, day, hour, minute, second, microsecond int
	tzinfo                                              py.Value
}

func fieldsOf(clock time.Time, zone *Zone) fields {
	return fields{clock.Year(), int(clock.Month()), clock.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond() / 1000, zone.value()}
}

// dateParams lists parameters for Bind; a suffix of "?" makes them optional.
func (f *fields) dateParams(suffix string) []any {
	return []any{"year" + suffix, &f.year, "month" + suffix, &f.month, "day" + suffix, &f.day}
}

func (f *fields) timeParams() []any {
	// No zone here reads fold.
	return []any{"hour?", &f.hour, "minute?", &f.minute, "second?", &f.second, "microsecond?", &f.microsecond, "tzinfo?", &f.tzinfo, "fold?", new(int)}
}

// bind takes the arguments of fn into f and returns the time that results.
func (f *fields) bind(fn string, args py.Args, params []any) (DateTime, error) {
	if err := args.Bind(fn, params...); err != nil {
		return DateTime{}, err
	}
	return f.build()
}

func (f *fields) build() (DateTime, error) {
	daysInMonth := time.Date(f.year, time.Month(f.month+1), 0, 0, 0, 0, 0, time.UTC).Day()
	for _, part := range []struct {
		name                  string
		value, lowest, latest int
	}{
		{"year", f.year, 1, 9999}, {"month", f.month, 1, 12}, {"day", f.day, 1, daysInMonth}, {"hour", f.hour, 0, 23},
		{"minute", f.minute, 0, 59}, {"second", f.second, 0, 59}, {"microsecond", f.microsecond, 0, microsPerSecond - 1},
	} {
		if part.value < part.lowest || part.value > part.latest {
			return DateTime{}, py.ValueError("%s must be from %d to %d, not %d", part.name, part.lowest, part.latest, part.value)
		}
	}
	zone, err := asZone(f.tzinfo)
	return DateTime{time.Date(f.year, time.Month(f.month), f.day, f.hour, f.minute, f.second, f.microsecond*1000, time.UTC), zone}, err
}

func checkYear(clock time.Time) (time.Time, error) {
	if year := clock.Year(); year < 1 || year > 9999 {
		return clock, py.ValueError("the result falls outside the years 1 to 9999")
	}
	return clock, nil
}

func newDate(args py.Args) (py.Value, error) {
	var f fields
	built, err := f.bind("date", args, f.dateParams(""))
	return built.date(), err
}

// dateClassAttr gives datetime's constructors, less the time of day.
func dateClassAttr(name string) (py.Value, bool) {
	switch name {
	case "min", "max":
		limit, _ := dateTimeClassAttr(name)
		return limit.(DateTime).date(), true
	case "resolution":
		return Delta{days: 1}, true
	case "fromisoformat":
		return unary(name, "date_string", func(text string) (py.Value, error) {
			day, rest, ok := parseISODate(text)
			if !ok || rest != "" {
				return nil, errNotISO(text, "2024-03-09")
			}
			return NewDate(day), nil
		})
	case "today", "fromtimestamp", "fromordinal", "fromisocalendar":
		construct, _ := dateTimeClassAttr(name)
		return method(name, func(args py.Args) (py.Value, error) {
			built, err := py.Call(construct, args)
			if err != nil {
				return nil, err
			}
			return built.(DateTime).date(), nil
		})
	}
	return unbound(name)
}

// unbound serves calls such as datetime.strftime(value, format).
func unbound(name string) (py.Value, bool) {
	if _, exists := (DateTime{}).instanceAttr(name); !exists {
		return nil, false
	}
	return method(name, func(args py.Args) (py.Value, error) {
		if len(args.Positional) > 0 {
			if bound, ok := py.GetAttr(args.Positional[0], name); ok {
				args.Positional = args.Positional[1:]
				return py.Call(bound, args)
			}
		}
		return nil, py.TypeError("%s() takes a date or datetime as its first argument", name)
	})
}

// TypeName implements py.Object.
func (Date) TypeName() string { return "datetime.date" }

func (d Date) String() string { return d.midnight.Format(time.DateOnly) }

// Repr implements py.Reprer.
func (d Date) Repr() string {
	return fmt.Sprintf("datetime.date(%d, %d, %d)", d.midnight.Year(), d.midnight.Month(), d.midnight.Day())
}

// JSON implements py.JSONer.
func (d Date) JSON() py.Value { return d.String() }

// HashKey implements py.Hashable.
func (d Date) HashKey() py.Value { return py.Tuple{d.TypeName(), d.midnight.Unix()} }

// Format implements py.Formatter.
func (d Date) Format(spec string) (string, error) {
	return DateTime{clock: d.midnight}.formatAs(d, spec), nil
}

// Compare implements py.Comparer.
func (d Date) Compare(other py.Value) (int, bool) {
	o, ok := other.(Date)
	return d.midnight.Compare(o.midnight), ok
}

// Binary implements py.Operand.
func (d Date) Binary(op py.Op, other py.Value, reversed bool) (py.Value, bool, error) {
	switch o := other.(type) {
	case Date:
		return between(d.midnight, o.midnight), op == py.Sub && !reversed, nil
	case Delta:
		moved, ok, err := DateTime{clock: d.midnight}.moved(op, Delta{days: o.days}, reversed)
		return moved.date(), ok, err
	}
	return nil, false, nil
}

// Attr implements py.HasAttrs.
func (d Date) Attr(name string) (py.Value, bool) {
	switch name {
	case "isoformat":
		return getter(name, d.String)
	case "replace":
		return method(name, func(args py.Args) (py.Value, error) {
			f := fieldsOf(d.midnight, nil)
			built, err := f.bind(name, args, f.dateParams("?"))
			return built.date(), err
		})
	case "today", "fromisoformat", "fromtimestamp", "fromordinal", "fromisocalendar", "min", "max", "resolution":
		return dateClassAttr(name)
	}
	return DateTime{clock: d.midnight}.calendarAttr(name)
}

// epochOrdinal is 1970-01-01, counting 0001-01-01 as 1.
const epochOrdinal = 719_163

func weekday(clock time.Time) int { return (int(clock.Weekday()) + 6) % 7 }

// calendarAttr gives what dates and datetimes both have.
func (d DateTime) calendarAttr(name string) (py.Value, bool) {
	switch name {
	case "year":
		return int64(d.clock.Year()), true
	case "month":
		return int64(d.clock.Month()), true
	case "day":
		return int64(d.clock.Day()), true
	case "weekday":
		return getter(name, func() int { return weekday(d.clock) })
	case "isoweekday":
		return getter(name, func() int { return weekday(d.clock) + 1 })
	case "toordinal":
		return getter(name, func() int64 { return d.date().midnight.Unix()/secondsPerDay + epochOrdinal })
	case "ctime":
		return getter(name, func() string { return d.strftime("%c") })
	case "strftime":
		return unary(name, "format", func(format string) (py.Value, error) { return d.strftime(format), nil })
	case "isocalendar":
		return getter(name, func() *namedTuple {
			year, week := d.clock.ISOWeek()
			return newNamedTuple("datetime.IsoCalendarDate", "year week weekday", year, week, weekday(d.clock)+1)
		})
	case "timetuple":
		return getter(name, func() *namedTuple {
			f, isDST := fieldsOf(d.clock, nil), -1
			if d.zone.dst() != nil {
				isDST = min(d.zone.saving, 1)
			}
			return newNamedTuple("time.struct_time", "tm_year tm_mon tm_mday tm_hour tm_min tm_sec tm_wday tm_yday tm_isdst",
				f.year, f.month, f.day, f.hour, f.minute, f.second, weekday(d.clock), d.clock.YearDay(), isDST)
		})
	}
	return nil, false
}

// isoWeekDate returns the given day, from 1 for Monday, of an ISO week.
func isoWeekDate(year, week, day int) (time.Time, bool) {
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	date := fourth.AddDate(0, 0, (week-1)*7+day-1-weekday(fourth))
	gotYear, gotWeek := date.ISOWeek()
	return date, gotYear == year && gotWeek == week && date.Year() >= 1 && date.Year() <= 9999
}
