package pylib

import (
	"fmt"
	"strings"

	"tenon/coordinator/internal/py"
)

// expansion returns the format that a directive is short for in the C locale, or "".
func expansion(directive byte) string {
	switch directive {
	case 'c':
		return "%a %b %e %H:%M:%S %Y"
	case 'D', 'x':
		return "%m/%d/%y"
	case 'F':
		return "%Y-%m-%d"
	case 'r':
		return "%I:%M:%S %p"
	case 'R':
		return "%H:%M"
	case 'T', 'X':
		return "%H:%M:%S"
	}
	return ""
}

// strftime follows glibc, whose flags (%-d) projects use. An unknown directive stays as it is.
func (d DateTime) strftime(format string) string {
	var text strings.Builder
	for {
		literal, rest, found := strings.Cut(format, "%")
		text.WriteString(literal)
		after := strings.TrimLeft(rest, "-_0^:")
		if after == "" {
			if found {
				text.WriteString("%" + rest)
			}
			return text.String()
		}
		flags := rest[:len(rest)-len(after)]
		piece, known := d.directive(after[0], flags)
		if !known {
			piece = "%" + flags + after[:1]
		} else if strings.Contains(flags, "^") {
			piece = strings.ToUpper(piece)
		}
		text.WriteString(piece)
		format = after[1:]
	}
}

func (d DateTime) directive(letter byte, flags string) (string, bool) {
	clock := d.clock
	number := func(value, width int, pad byte) (string, bool) {
		if given := strings.Trim(flags, "^:"); given != "" {
			pad = given[len(given)-1]
		}
		switch pad {
		case '-':
			return fmt.Sprint(value), true
		case '_':
			return fmt.Sprintf("%*d", width, value), true
		}
		return fmt.Sprintf("%0*d", width, value), true
	}
	isoYear, isoWeek := clock.ISOWeek()
	switch letter {
	case 'Y':
		return number(clock.Year(), 4, '0')
	case 'y':
		return number(clock.Year()%100, 2, '0')
	case 'C':
		return number(clock.Year()/100, 2, '0')
	case 'G':
		return number(isoYear, 4, '0')
	case 'g':
		return number(isoYear%100, 2, '0')
	case 'V':
		return number(isoWeek, 2, '0')
	case 'm':
		return number(int(clock.Month()), 2, '0')
	case 'd':
		return number(clock.Day(), 2, '0')
	case 'e':
		return number(clock.Day(), 2, '_')
	case 'j':
		return number(clock.YearDay(), 3, '0')
	case 'H':
		return number(clock.Hour(), 2, '0')
	case 'k':
		return number(clock.Hour(), 2, '_')
	case 'I':
		return number((clock.Hour()+11)%12+1, 2, '0')
	case 'l':
		return number((clock.Hour()+11)%12+1, 2, '_')
	case 'M':
		return number(clock.Minute(), 2, '0')
	case 'S':
		return number(clock.Second(), 2, '0')
	case 'f':
		return number(clock.Nanosecond()/1000, 6, '0')
	case 'w':
		return number(int(clock.Weekday()), 1, '0')
	case 'u':
		return number(weekday(clock)+1, 1, '0')
	case 'U':
		return number((clock.YearDay()+6-int(clock.Weekday()))/7, 2, '0')
	case 'W':
		return number((clock.YearDay()+6-weekday(clock))/7, 2, '0')
	case 's':
		return fmt.Sprint(d.Time().Unix()), true
	case 'a':
		return clock.Format("Mon"), true
	case 'A':
		return clock.Format("Monday"), true
	case 'b', 'h':
		return clock.Format("Jan"), true
	case 'B':
		return clock.Format("January"), true
	case 'p':
		return clock.Format("PM"), true
	case 'P':
		return clock.Format("pm"), true
	case 'z':
		return d.zone.offsetText(strings.Trim(flags, "-_0^")), true
	case 'Z':
		if name := d.zone.tzname(); name != nil {
			return py.Str(name), true
		}
		return "", true
	case 'n':
		return "\n", true
	case 't':
		return "\t", true
	case '%':
		return "%", true
	}
	format := expansion(letter)
	return d.strftime(format), format != ""
}
