package pylib

import (
	"strings"
	"time"

	"tenon/coordinator/internal/py"
)

// cursor reads the parts of a date. After the first that fails, failed stays set.
type cursor struct {
	rest   string
	failed bool
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (c *cursor) atDigit() bool { return c.rest != "" && isDigit(c.rest[0]) }

// number reads shortest to longest digits, stopping before one that would pass limit.
func (c *cursor) number(shortest, longest, limit int) int {
	value, count := 0, 0
	for ; count < longest && c.atDigit() && value*10+int(c.rest[0]-'0') <= limit; count++ {
		value, c.rest = value*10+int(c.rest[0]-'0'), c.rest[1:]
	}
	c.failed = c.failed || count < shortest
	return value
}

// take ignores case.
func (c *cursor) take(text string) bool {
	found := len(c.rest) >= len(text) && strings.EqualFold(c.rest[:len(text)], text)
	if found {
		c.rest = c.rest[len(text):]
	}
	return found
}

func (c *cursor) need(found bool) { c.failed = c.failed || !found }

// name reads the first of count names that fits, and returns its index.
func (c *cursor) name(count int, nameOf func(int) string) int {
	for i := range count {
		if c.take(nameOf(i)) {
			return i
		}
	}
	c.failed = true
	return 0
}

// fraction reads up to six digits as microseconds.
func (c *cursor) fraction() int {
	before := len(c.rest)
	micros := c.number(1, 6, microsPerSecond)
	for range 6 - (before - len(c.rest)) {
		micros *= 10
	}
	return micros
}

// clock reads HH, HH:MM or HH:MM:SS, with or without the colons.
func (c *cursor) clock() time.Duration {
	total := time.Duration(c.number(2, 2, 23)) * time.Hour
	for _, unit := range []time.Duration{time.Minute, time.Second} {
		if c.take(":") || c.atDigit() {
			total += time.Duration(c.number(2, 2, 59)) * unit
		}
	}
	return total
}

// offset reads Z or a signed clock, and returns nil if neither is there.
func (c *cursor) offset() *Zone {
	switch {
	case c.take("Z"):
		return FixedZone(0)
	case c.take("+"):
		return FixedZone(c.clock())
	case c.take("-"):
		return FixedZone(-c.clock())
	}
	return nil
}

func errNotISO(text, example string) error {
	return py.ValueError("%s is not in ISO 8601 form, such as %s", py.Brief(text), example)
}

// ParseDateTime is datetime.fromisoformat. A date alone gives its midnight.
func ParseDateTime(text string) (DateTime, error) {
	day, rest, ok := parseISODate(text)
	var clock Time
	if ok && rest != "" {
		clock, ok = parseISOTime(rest[1:])
	}
	if !ok {
		return DateTime{}, errNotISO(text, "2024-03-09 14:30:00")
	}
	return DateTime{day.Add(clock.sinceMidnight), clock.zone}, nil
}

func parseISODate(text string) (day time.Time, rest string, ok bool) {
	c := cursor{rest: text}
	f := fields{year: c.number(4, 4, 9999)}
	dashed := c.take("-")
	if c.take("W") {
		week, dayOfWeek := c.number(2, 2, 53), 1
		if dashed && c.take("-") || !dashed && c.atDigit() {
			dayOfWeek = c.number(1, 1, 7)
		}
		day, ok = isoWeekDate(f.year, week, dayOfWeek)
		return day, c.rest, ok && !c.failed
	}
	f.month = c.number(2, 2, 12)
	c.need(c.take("-") == dashed)
	f.day = c.number(2, 2, 31)
	built, err := f.build()
	return built.clock, c.rest, err == nil && !c.failed
}

func parseISOTime(text string) (Time, bool) {
	c := cursor{rest: strings.TrimPrefix(text, "T")}
	parsed := Time{sinceMidnight: c.clock()}
	if c.take(".") || c.take(",") {
		parsed.sinceMidnight += time.Duration(c.fraction()) * time.Microsecond
		c.rest = strings.TrimLeft(c.rest, "0123456789")
	}
	if before := c.rest; c.take(" ") && c.rest == "" {
		c.rest = before
	}
	parsed.zone = c.offset()
	return parsed, !c.failed && c.rest == ""
}

// dateReader is the state of one strptime.
type dateReader struct {
	cursor
	fields
	// These are -1 until read. weekday counts from Monday; weekKind is the directive that gave week.
	weekday, yearDay, week int
	weekKind               byte
	twelveHour, afternoon  bool
}

func strptime(text, format string) (py.Value, error) {
	r := dateReader{cursor: cursor{rest: text}, fields: fields{year: 1900, month: 1, day: 1}, weekday: -1, yearDay: -1, week: -1}
	if err := r.read(format); err != nil {
		return nil, err
	}
	if r.failed || r.rest != "" {
		return nil, py.ValueError("%s does not match the format %s", py.Brief(text), py.Brief(format))
	}
	if r.twelveHour {
		if r.hour %= 12; r.afternoon {
			r.hour += 12
		}
	}
	day := time.Date(r.year, time.January, 1, 0, 0, 0, 0, time.UTC)
	switch {
	case r.yearDay >= 0:
		day = day.AddDate(0, 0, r.yearDay-1)
	case r.week < 0 || r.weekday < 0:
		return r.build()
	case r.weekKind == 'V':
		day, _ = isoWeekDate(r.year, r.week, r.weekday+1)
	default:
		first, wanted := weekday(day), r.weekday
		if r.weekKind == 'U' {
			first, wanted = (first+1)%7, (wanted+1)%7
		}
		if r.week == 0 {
			day = day.AddDate(0, 0, wanted-first)
		} else {
			day = day.AddDate(0, 0, (7-first)%7+(r.week-1)*7+wanted)
		}
	}
	r.year, r.month, r.day = day.Year(), int(day.Month()), day.Day()
	return r.build()
}

func (r *dateReader) read(format string) error {
	const spaces = " \t\r\n"
	for format != "" {
		switch {
		case strings.ContainsAny(format[:1], spaces):
			after := strings.TrimLeft(r.rest, spaces)
			r.need(len(after) < len(r.rest))
			r.rest, format = after, strings.TrimLeft(format, spaces)
		case format[0] != '%':
			r.need(r.take(format[:1]))
			format = format[1:]
		case len(format) == 1:
			return py.ValueError("the format ends with a lone %%")
		default:
			if err := r.directive(format[1]); err != nil {
				return err
			}
			format = format[2:]
		}
	}
	return nil
}

func (r *dateReader) directive(letter byte) error {
	shortened := func(name string) string {
		if letter >= 'a' {
			return name[:3]
		}
		return name
	}
	switch letter {
	case 'Y', 'G':
		r.year = r.number(4, 4, 9999)
	case 'y':
		if r.year = 1900 + r.number(2, 2, 99); r.year < 1969 {
			r.year += 100
		}
	case 'm':
		r.month = r.number(1, 2, 12)
	case 'd', 'e':
		r.take(" ")
		r.day = r.number(1, 2, 31)
	case 'j':
		r.yearDay = r.number(1, 3, 366)
	case 'H':
		r.hour = r.number(1, 2, 23)
	case 'I':
		r.hour, r.twelveHour = r.number(1, 2, 12), true
	case 'M':
		r.minute = r.number(1, 2, 59)
	case 'S':
		r.second = r.number(1, 2, 61)
	case 'f':
		r.microsecond = r.fraction()
	case 'p':
		r.afternoon = r.take("PM")
		r.need(r.afternoon || r.take("AM"))
	case 'b', 'B':
		r.month = 1 + r.name(12, func(i int) string { return shortened(time.Month(i + 1).String()) })
	case 'a', 'A':
		r.weekday = r.name(7, func(i int) string { return shortened(time.Weekday((i + 1) % 7).String()) })
	case 'w', 'u':
		r.weekday = (r.number(1, 1, 7) + 6) % 7
	case 'U', 'W', 'V':
		r.week, r.weekKind = r.number(1, 2, 53), letter
	case 'z':
		r.tzinfo = r.offset().value()
		r.need(r.tzinfo != nil)
	case 'Z':
		r.need(r.take("UTC") || r.take("GMT"))
	case '%':
		r.need(r.take("%"))
	default:
		if expansion(letter) == "" {
			return py.ValueError("strptime has no directive %%%c", letter)
		}
		return r.read(expansion(letter))
	}
	return nil
}
