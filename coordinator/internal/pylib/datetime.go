package pylib

import (
	"fmt"
	"math"
	"time"

	"tenon/coordinator/internal/py"
)

// DateTime is datetime.datetime.
type DateTime struct {
	// clock is what a clock on the wall shows, kept in UTC whatever the zone.
	clock time.Time
	// zone is nil for a naive datetime.
	zone *Zone
}

// NewDateTime returns the date and time of day that clock shows in its own
// location, labelled with zone, or naive if zone is nil. For an instant t in
// UTC, such as run_started_at, use NewDateTime(t.UTC(), UTC()).
func NewDateTime(clock time.Time, zone *Zone) DateTime {
	_, offset := clock.Zone()
	return DateTime{clock.UTC().Add(time.Duration(offset) * time.Second).Truncate(time.Microsecond), zone}
}

// Time returns the instant, in UTC. A naive datetime is taken to be in UTC.
func (d DateTime) Time() time.Time {
	if d.zone == nil {
		return d.clock
	}
	return d.clock.Add(-d.zone.duration())
}

// HasZone reports whether d is aware.
func (d DateTime) HasZone() bool { return d.zone != nil }

// ISO is isoformat().
func (d DateTime) ISO() string { return d.date().String() + "T" + d.timeOfDay().String() }

func (d DateTime) date() Date { return NewDate(d.clock) }

func (d DateTime) timeOfDay() Time { return Time{d.clock.Sub(d.date().midnight), d.zone} }

// instant takes a naive datetime to be in local time, as Python does.
func (d DateTime) instant(args py.Args) time.Time {
	if d.zone != nil {
		return d.Time()
	}
	// A time that clocks show twice or never has the offset from before the change.
	local := localZone(args)
	_, before := d.clock.AddDate(0, 0, -1).In(local).Zone()
	_, after := d.clock.AddDate(0, 0, 1).In(local).Zone()
	for _, offset := range []int{before, after} {
		instant := d.clock.Add(-time.Duration(offset) * time.Second)
		if _, actual := instant.In(local).Zone(); actual == offset {
			return instant
		}
	}
	return d.clock.Add(-time.Duration(before) * time.Second)
}

func inZone(instant time.Time, zone *Zone) (py.Value, error) {
	zone = zone.at(instant)
	clock, err := checkYear(instant.UTC().Add(zone.duration()))
	return NewDateTime(clock, zone), err
}

// inZoneOrLocal gives a naive local time if tz is None.
func inZoneOrLocal(instant time.Time, tz py.Value, args py.Args) (py.Value, error) {
	zone, err := asZone(tz)
	if err != nil {
		return nil, err
	} else if zone != nil {
		return inZone(instant, zone)
	}
	clock, err := checkYear(instant.In(localZone(args)))
	return NewDateTime(clock, nil), err
}

func newDateTime(args py.Args) (py.Value, error) {
	var f fields
	return f.bind("datetime", args, append(f.dateParams(""), f.timeParams()...))
}

func dateTimeClassAttr(name string) (py.Value, bool) {
	switch name {
	case "min":
		return DateTime{}, true
	case "max":
		return DateTime{clock: time.Date(9999, 12, 31, 23, 59, 59, 999_999_000, time.UTC)}, true
	case "resolution":
		return Delta{micros: 1}, true
	case "utcnow":
		return getter(name, func() DateTime { return NewDateTime(time.Now().UTC(), nil) })
	case "now", "today":
		return method(name, func(args py.Args) (py.Value, error) {
			var tz py.Value
			if err := args.Bind(name, "tz?", &tz); err != nil {
				return nil, err
			}
			return inZoneOrLocal(time.Now(), tz, args)
		})
	case "fromtimestamp", "utcfromtimestamp":
		return method(name, func(args py.Args) (py.Value, error) { return fromTimestamp(name, args) })
	case "fromordinal":
		return unary(name, "ordinal", func(ordinal int64) (py.Value, error) {
			clock, err := Delta{days: min(max(ordinal, 0), maxDeltaDays) - 1}.shift(time.Time{}, 1)
			return DateTime{clock: clock}, err
		})
	case "fromisocalendar":
		return method(name, fromISOCalendar)
	case "fromisoformat":
		return unary(name, "date_string", func(text string) (py.Value, error) { return ParseDateTime(text) })
	case "strptime":
		return method(name, func(args py.Args) (py.Value, error) {
			var text, format string
			if err := args.Bind(name, "date_string", &text, "format", &format); err != nil {
				return nil, err
			}
			return strptime(text, format)
		})
	case "combine":
		return method(name, combine)
	}
	return unbound(name)
}

func fromTimestamp(name string, args py.Args) (py.Value, error) {
	var seconds float64
	var tz py.Value
	if err := args.Bind(name, "timestamp", &seconds, "tz?", &tz); err != nil {
		return nil, err
	}
	if !(math.Abs(seconds) < 1e12) {
		return nil, py.ValueError("the timestamp %s falls outside the years 1 to 9999", py.FormatFloat(seconds)).
			WithHint("a timestamp counts seconds; divide one in milliseconds by 1000")
	}
	whole, fraction := math.Modf(seconds)
	instant := time.Unix(int64(whole), int64(math.RoundToEven(fraction*microsPerSecond))*1000).UTC()
	if name == "fromtimestamp" {
		return inZoneOrLocal(instant, tz, args)
	}
	clock, err := checkYear(instant)
	return DateTime{clock: clock}, err
}

func fromISOCalendar(args py.Args) (py.Value, error) {
	var year, week, day int
	if err := args.Bind("fromisocalendar", "year", &year, "week", &week, "day", &day); err != nil {
		return nil, err
	}
	clock, ok := isoWeekDate(year, week, day)
	if !ok {
		return nil, py.ValueError("the year %d has no day %d in week %d", year, day, week)
	}
	return DateTime{clock: clock}, nil
}

func combine(args py.Args) (py.Value, error) {
	var day, clock, tzinfo py.Value = nil, nil, py.Undefined{}
	if err := args.Bind("combine", "date", &day, "time", &clock, "tzinfo?", &tzinfo); err != nil {
		return nil, err
	}
	if whole, ok := day.(DateTime); ok {
		day = whole.date()
	}
	date, isDate := day.(Date)
	timeOfDay, isTime := clock.(Time)
	if !isDate || !isTime {
		return nil, py.TypeError("combine() takes a date and a time, not %s and %s", py.Describe(day), py.Describe(clock))
	}
	if py.IsUndefined(tzinfo) {
		tzinfo = timeOfDay.zone.value()
	}
	zone, err := asZone(tzinfo)
	return DateTime{date.midnight.Add(timeOfDay.sinceMidnight), zone}, err
}

// TypeName implements py.Object.
func (DateTime) TypeName() string { return "datetime.datetime" }

func (d DateTime) String() string { return d.date().String() + " " + d.timeOfDay().String() }

// Repr implements py.Reprer.
func (d DateTime) Repr() string {
	return fmt.Sprintf("datetime.datetime(%d, %d, %d, %s)", d.clock.Year(), d.clock.Month(), d.clock.Day(), d.timeOfDay().arguments())
}

// JSON implements py.JSONer.
func (d DateTime) JSON() py.Value { return d.ISO() }

// HashKey implements py.Hashable.
func (d DateTime) HashKey() py.Value {
	return py.Tuple{d.TypeName(), d.HasZone(), d.Time().UnixMicro()}
}

// Format implements py.Formatter.
func (d DateTime) Format(spec string) (string, error) { return d.formatAs(d, spec), nil }

func (d DateTime) formatAs(value fmt.Stringer, spec string) string {
	if spec == "" {
		return value.String()
	}
	return d.strftime(spec)
}

// Compare implements py.Comparer. A naive and an aware datetime have no order.
func (d DateTime) Compare(other py.Value) (int, bool) {
	o, ok := other.(DateTime)
	return d.Time().Compare(o.Time()), ok && d.HasZone() == o.HasZone()
}

// Binary implements py.Operand.
func (d DateTime) Binary(op py.Op, other py.Value, reversed bool) (py.Value, bool, error) {
	switch o := other.(type) {
	case Delta:
		return d.moved(op, o, reversed)
	case DateTime:
		if op == py.Sub && d.HasZone() != o.HasZone() {
			return nil, true, py.TypeError("cannot subtract datetimes of which only one has a time zone").
				WithHint("give the other one with replace(tzinfo=modules.pytz.utc)")
		}
		return between(d.Time(), o.Time()), op == py.Sub && !reversed, nil
	}
	return nil, false, nil
}

func (d DateTime) moved(op py.Op, by Delta, reversed bool) (_ DateTime, ok bool, err error) {
	switch {
	case op == py.Add:
		d.clock, err = by.shift(d.clock, 1)
	case op == py.Sub && !reversed:
		d.clock, err = by.shift(d.clock, -1)
	default:
		return d, false, nil
	}
	return d, true, err
}

// Attr implements py.HasAttrs.
func (d DateTime) Attr(name string) (py.Value, bool) {
	if value, ok := d.instanceAttr(name); ok {
		return value, true
	}
	return dateTimeClassAttr(name)
}

func (d DateTime) instanceAttr(name string) (py.Value, bool) {
	switch name {
	case "date":
		return getter(name, d.date)
	case "time":
		return getter(name, DateTime{clock: d.clock}.timeOfDay)
	case "timetz":
		return getter(name, d.timeOfDay)
	case "utctimetuple":
		return DateTime{d.Time(), UTC()}.calendarAttr("timetuple")
	case "timestamp":
		return method(name, func(args py.Args) (py.Value, error) {
			return between(d.instant(args), time.Unix(0, 0)).seconds(), args.Bind(name)
		})
	case "astimezone":
		return method(name, d.astimezone)
	case "replace":
		return method(name, func(args py.Args) (py.Value, error) {
			f := fieldsOf(d.clock, d.zone)
			return f.bind(name, args, append(f.dateParams("?"), f.timeParams()...))
		})
	case "isoformat":
		return method(name, func(args py.Args) (py.Value, error) {
			separator, timespec := "T", "auto"
			if err := args.Bind(name, "sep?", &separator, "timespec?", &timespec); err != nil {
				return nil, err
			}
			clock, err := d.timeOfDay().iso(timespec)
			return d.date().String() + separator + clock, err
		})
	}
	if value, ok := d.calendarAttr(name); ok {
		return value, true
	}
	return d.timeOfDay().clockAttr(name)
}

func (d DateTime) astimezone(args py.Args) (py.Value, error) {
	var tz py.Value
	if err := args.Bind("astimezone", "tz?", &tz); err != nil {
		return nil, err
	}
	zone, err := asZone(tz)
	if err != nil {
		return nil, err
	}
	instant := d.instant(args)
	if zone == nil {
		zone = &Zone{}
		zone.abbreviation, zone.offset = instant.In(localZone(args)).Zone()
	}
	return inZone(instant, zone)
}
