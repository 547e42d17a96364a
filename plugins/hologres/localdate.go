package hologres

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

const (
	localDateType = "LocalDate"
	// maxShift is more days than lie between the first and last dates, and keeps sums from overflowing.
	maxShift = 4_000_000
)

// A LocalDate is a time.Time at midnight UTC here, and its ISO text on the wire.

// dateMethod takes at most one argument.
type dateMethod struct {
	parameter string
	// run is given nil for an argument that was left out.
	run func(date time.Time, argument *pb.Value) (any, error)
}

func dateFields(date time.Time) map[string]any {
	return map[string]any{
		"year": date.Year(), "month": int(date.Month()), "day": date.Day(), "quarter": (int(date.Month()) + 2) / 3,
		"day_of_week": dayOfWeek(date), "day_of_year": date.YearDay(),
	}
}

// dayOfWeek is 0 for Monday.
func dayOfWeek(date time.Time) int { return (int(date.Weekday()) + 6) % 7 }

func firstOfMonth(year int, month time.Month) time.Time {
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

// addMonths gives the month's last day where it has none of the same number.
func addMonths(date time.Time, months int) time.Time {
	first := firstOfMonth(date.Year(), date.Month()+time.Month(months))
	return first.AddDate(0, 0, min(date.Day(), first.AddDate(0, 1, -1).Day())-1)
}

func dateMethods() map[string]dateMethod {
	text := func(format string) dateMethod {
		return plain(func(d time.Time) any { return fmt.Sprintf(format, d.Format(time.DateOnly)) })
	}
	weekStart := func(d time.Time, start int) time.Time { return d.AddDate(0, 0, -((dayOfWeek(d)-start)%7+7)%7) }
	methods := map[string]dateMethod{
		"start_of_week":  counted("start_day", 0, weekStart),
		"end_of_week":    counted("start_day", 0, func(d time.Time, start int) time.Time { return weekStart(d, start).AddDate(0, 0, 6) }),
		"format":         {"fmt", formatDate},
		"str":            text("%s"),
		"to_date_string": text("%s"),
		"to_sql":         text("DATE '%s'"),
		"to_date":        plain(func(d time.Time) any { return &pb.Value{Kind: &pb.Value_Time{Time: d.Format(time.DateOnly)}} }),
		"is_before":      compared(func(a, b time.Time) any { return a.Before(b) }),
		"is_after":       compared(func(a, b time.Time) any { return a.After(b) }),
		"is_equal":       compared(func(a, b time.Time) any { return a.Equal(b) }),
		"days_between":   compared(func(a, b time.Time) any { return (b.Unix() - a.Unix()) / int64(day.Seconds()) }),
	}
	for unit, add := range map[string]func(time.Time, int) time.Time{
		"days":   func(d time.Time, n int) time.Time { return d.AddDate(0, 0, n) },
		"months": addMonths,
		"years":  func(d time.Time, n int) time.Time { return addMonths(d, 12*n) },
	} {
		methods["add_"+unit] = counted(unit, 1, add)
		methods["sub_"+unit] = counted(unit, 1, func(d time.Time, n int) time.Time { return add(d, -n) })
	}
	for period, months := range map[string]time.Month{"month": 1, "quarter": 3, "year": 12} {
		start := func(d time.Time) time.Time { return firstOfMonth(d.Year(), d.Month()-(d.Month()-1)%months) }
		methods["start_of_"+period] = plain(func(d time.Time) any { return start(d) })
		methods["end_of_"+period] = plain(func(d time.Time) any { return start(d).AddDate(0, int(months), -1) })
	}
	for name := range dateFields(time.Time{}) {
		methods[name] = plain(func(d time.Time) any { return dateFields(d)[name] })
	}
	return methods
}

func localDateMethodNames() []string { return slices.Sorted(maps.Keys(dateMethods())) }

func plain(run func(time.Time) any) dateMethod {
	return dateMethod{run: func(d time.Time, _ *pb.Value) (any, error) { return run(d), nil }}
}

func counted(parameter string, fallback int, run func(time.Time, int) time.Time) dateMethod {
	return dateMethod{parameter, func(d time.Time, argument *pb.Value) (any, error) {
		if argument == nil {
			return run(d, fallback), nil
		}
		n, whole := sdk.GoValue(argument).(int64)
		if !whole {
			return nil, fmt.Errorf("`%s` must be a whole number, but is %s", parameter, describeValue(argument))
		}
		return run(d, int(max(min(n, maxShift), -maxShift))), nil
	}}
}

func compared(run func(a, b time.Time) any) dateMethod {
	return dateMethod{"other", func(d time.Time, argument *pb.Value) (any, error) {
		other, err := time.Parse(time.DateOnly, string(argument.GetPlugin().GetPayload()))
		if err != nil {
			return nil, fmt.Errorf("`other` must be a LocalDate, but is %s", describeValue(argument))
		}
		return run(d, other), nil
	}}
}

func formatDate(date time.Time, argument *pb.Value) (any, error) {
	if argument == nil {
		return date.Format(time.DateOnly), nil
	}
	format, isText := sdk.GoValue(argument).(string)
	if !isText {
		return nil, fmt.Errorf("`fmt` must be text, but is %s", describeValue(argument))
	}
	// A date has no zone, so Python prints nothing for these.
	return strftime.Format(strings.NewReplacer("%%", "%%", "%z", "", "%Z", "").Replace(format), date), nil
}

func describeValue(value *pb.Value) string {
	switch v := sdk.GoValue(value).(type) {
	case nil:
		return "none"
	case string:
		return fmt.Sprintf("the text %q", v)
	case *pb.PluginValue:
		return "a " + v.GetType()
	case int64, float64:
		return fmt.Sprint("the number ", v)
	default:
		return fmt.Sprint(v)
	}
}

// callLocalDate answers adapter.parse_date, adapter.today and the methods of what they give.
func callLocalDate(request *pb.CallRequest, zone string) (*pb.Value, error) {
	answer, err := runDateMethod(request, zone)
	date, isDate := answer.(time.Time)
	if isDate && err == nil && (date.Year() < 1 || date.Year() > 9999) {
		err = errors.New("the date would lie outside the years 1 to 9999")
	}
	switch {
	case err != nil:
		return nil, sdk.ConfigErrorf("", "%s(): %v", request.GetMethod(), err)
	case !isDate:
		return sdk.ValueOf(answer), nil
	}
	text := date.Format(time.DateOnly)
	return sdk.ValueOf(&pb.PluginValue{
		Type: localDateType, Payload: []byte(text), Order: []byte(text), Text: text, Repr: localDateType + "('" + text + "')",
		Attributes: sdk.MapOf(dateFields(date)),
	}), nil
}

func runDateMethod(request *pb.CallRequest, zone string) (any, error) {
	methods, date := map[string]dateMethod{
		"today":      plain(func(d time.Time) any { return d }),
		"parse_date": {"date_input", parseDateValue},
	}, today(zone)
	if receiver := request.GetReceiver(); receiver != nil {
		var err error
		if date, err = time.Parse(time.DateOnly, string(receiver.GetPayload())); err != nil {
			return nil, err
		}
		methods = dateMethods()
	}
	method, known := methods[request.GetMethod()]
	if !known {
		return nil, errors.New("there is no such method")
	}
	arguments := slices.Clone(request.GetArguments())
	for _, keyword := range request.GetKeywords().GetEntries() {
		if keyword.GetKey() != method.parameter {
			return nil, fmt.Errorf("there is no argument named `%s`", keyword.GetKey())
		}
		arguments = append(arguments, keyword.GetValue())
	}
	if most := min(len(method.parameter), 1); len(arguments) > most {
		return nil, fmt.Errorf("%d arguments were given, and the most is %d", len(arguments), most)
	}
	return method.run(date, append(arguments, nil)[0])
}

// today follows the caller's zone, or else this machine's.
func today(zone string) time.Time {
	now := time.Now()
	if location, err := time.LoadLocation(strings.TrimPrefix(zone, ":")); zone != "" && err == nil {
		now = now.In(location)
	}
	return time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.UTC)
}

func parseDateValue(today time.Time, argument *pb.Value) (any, error) {
	switch value := argument.GetKind().(type) {
	case nil:
		return today, nil
	case *pb.Value_Time:
		return parseDate(value.Time)
	case *pb.Value_Text:
		return parseDate(value.Text)
	case *pb.Value_Integer:
		return nil, fmt.Errorf("%d is a number; put it in quotes to make it a date", value.Integer)
	}
	return nil, fmt.Errorf("a date, a datetime or text is needed, but was given %s", describeValue(argument))
}

// parseDate ignores a time of day and its offset.
func parseDate(text string) (time.Time, error) {
	written, layouts := strings.TrimSpace(text), []string{"2006-1-2", "2006/1/2", "20060102"}
	if at := strings.IndexAny(written, "T "); at >= 0 && isClock(written[at+1:]) {
		written, layouts = written[:at], []string{time.DateOnly, "20060102"}
	}
	for _, layout := range layouts {
		if date, err := time.Parse(layout, written); err == nil {
			return date, nil
		}
	}
	if date, isWeek := parseWeekDate(written); isWeek {
		return date, nil
	}
	return time.Time{}, fmt.Errorf("%q is not a date such as 2024-01-15, 2024/01/15 or 20240115", text)
}

func isClock(text string) bool {
	for _, clock := range []string{"15:04:05", "15:04", "150405", "1504", "15"} {
		for _, offset := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if _, err := time.Parse(clock+offset, text); err == nil {
				return true
			}
		}
	}
	return false
}

// parseWeekDate reads ISO's 2024-W03-1, whose day and hyphens may be left out.
func parseWeekDate(text string) (time.Time, bool) {
	year, week, weekday := 0, 0, 1
	_, _ = fmt.Sscanf(strings.ReplaceAll(text, "-", ""), "%4dW%2d%1d", &year, &week, &weekday) // Printing it again finds any fault.
	// The fourth of January is always in the first week.
	fourth := time.Date(year, time.January, 4, 0, 0, 0, 0, time.UTC)
	date := fourth.AddDate(0, 0, 7*(week-1)+weekday-1-dayOfWeek(fourth))
	year, week = date.ISOWeek()
	forms := []string{fmt.Sprintf("%04d-W%02d-%d", year, week, dayOfWeek(date)+1), fmt.Sprintf("%04d-W%02d", year, week)}
	return date, slices.ContainsFunc(forms, func(form string) bool { return text == form || text == strings.ReplaceAll(form, "-", "") })
}
