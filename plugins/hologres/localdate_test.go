package hologres

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

func call(receiver *pb.Value, method string, arguments ...any) (*pb.Value, error) {
	return callLocalDate(&pb.CallRequest{Receiver: receiver.GetPlugin(), Method: method, Arguments: sdk.Mapped(arguments, sdk.ValueOf)}, "")
}

func mustCall(t *testing.T, receiver *pb.Value, method string, arguments ...any) *pb.Value {
	t.Helper()
	value, err := call(receiver, method, arguments...)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func printed(value *pb.Value) string {
	if date := value.GetPlugin(); date != nil {
		return date.GetText()
	}
	return fmt.Sprint(sdk.GoValue(value))
}

func TestDateMethods(t *testing.T) {
	for _, each := range []struct {
		date, method string
		argument     any
		want         string
	}{
		{"2024-01-31", "add_months", nil, "2024-02-29"},
		{"2024-01-31", "add_months", 2, "2024-03-31"},
		{"2024-01-31", "sub_months", 13, "2022-12-31"},
		{"2024-02-29", "add_months", 1, "2024-03-29"},
		{"2024-02-29", "add_years", nil, "2025-02-28"},
		{"2024-02-29", "sub_years", 4, "2020-02-29"},
		{"2024-03-01", "sub_days", nil, "2024-02-29"},
		{"2024-03-01", "add_days", -61, "2023-12-31"},
		{"2100-02-10", "end_of_month", nil, "2100-02-28"},
		{"2024-05-15", "start_of_month", nil, "2024-05-01"},
		{"2024-06-30", "start_of_quarter", nil, "2024-04-01"},
		{"2024-10-01", "end_of_quarter", nil, "2024-12-31"},
		{"2024-12-31", "start_of_year", nil, "2024-01-01"},
		{"2024-01-01", "end_of_year", nil, "2024-12-31"},
		{"2024-03-17", "start_of_week", nil, "2024-03-11"},
		{"2024-03-17", "end_of_week", nil, "2024-03-17"},
		{"2024-03-17", "start_of_week", 6, "2024-03-17"},
		{"2024-03-17", "end_of_week", -1, "2024-03-23"},
		{"2024-03-17", "day_of_week", nil, "6"},
		{"2024-12-31", "day_of_year", nil, "366"},
		{"2024-04-01", "quarter", nil, "2"},
		{"2024-03-05", "format", "%Y%m%d %j %a %B %H%z 100%%z", "20240305 065 Tue March 00 100%z"},
		{"2024-03-05", "to_sql", nil, "DATE '2024-03-05'"},
		{"2024-03-05", "str", nil, "2024-03-05"},
	} {
		var arguments []any
		if each.argument != nil {
			arguments = []any{each.argument}
		}
		if got := printed(mustCall(t, mustCall(t, nil, "parse_date", each.date), each.method, arguments...)); got != each.want {
			t.Errorf("%s.%s(%v) = %s, want %s", each.date, each.method, each.argument, got, each.want)
		}
	}
}

func TestDateInputs(t *testing.T) {
	for _, text := range []string{
		"2024-01-15", " 2024/01/15\n", "20240115", "2024-1-15", "2024-W03-1", "2024W031",
		"2024-01-15T23:59:59", "2024-01-15 23:59:59.123456", "2024-01-15T23:00:00-08:00", "2024-01-15T00:00Z",
	} {
		if got := printed(mustCall(t, nil, "parse_date", text)); got != "2024-01-15" {
			t.Errorf("%q is read as %s", text, got)
		}
	}
	for _, input := range []any{"", "2024-01", "2024-02-30", "01/15/2024", "2024/01/15 10:00:00", "202411", "2024115", "2023-W53-1", "0000-01-01", 20240115, true} {
		if value, err := call(nil, "parse_date", input); err == nil {
			t.Errorf("%#v is read as %s", input, printed(value))
		}
	}
}

func TestDateMistakes(t *testing.T) {
	date := mustCall(t, nil, "parse_date", "2024-03-15")
	for _, each := range []struct {
		method    string
		arguments []any
		want      string
	}{
		{"add_days", []any{"1"}, "must be a whole number"},
		{"add_days", []any{1, 2}, "the most is 1"},
		{"add_years", []any{int64(1) << 62}, "outside the years"},
		{"sub_months", []any{2024 * 12}, "outside the years"},
		{"is_before", []any{"2024-01-01"}, "must be a LocalDate"},
		{"days_between", nil, "must be a LocalDate"},
		{"format", []any{7}, "must be text"},
		{"to_sql", []any{1}, "the most is 0"},
	} {
		if _, err := call(date, each.method, each.arguments...); err == nil || !strings.Contains(err.Error(), each.want) {
			t.Errorf("%s(%v): got %v, want %q", each.method, each.arguments, err, each.want)
		}
	}
}

func TestCalendarLaws(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		date := mustCall(t, nil, "parse_date", time.Date(1600, 1, 1+random.IntN(300_000), 0, 0, 0, 0, time.UTC).Format(time.DateOnly))
		days := random.IntN(400_000) - 200_000
		if got := mustCall(t, date, "days_between", mustCall(t, date, "add_days", days).GetPlugin()).GetInteger(); got != int64(days) {
			t.Fatalf("%d days from %s are counted as %d", days, printed(date), got)
		}
		for _, period := range []string{"week", "month", "quarter", "year"} {
			start, end := mustCall(t, date, "start_of_"+period), mustCall(t, date, "end_of_"+period)
			next := mustCall(t, end, "add_days")
			if printed(start) > printed(date) || printed(date) > printed(end) || printed(mustCall(t, next, "start_of_"+period)) != printed(next) {
				t.Fatalf("the %s of %s is from %s to %s", period, printed(date), printed(start), printed(end))
			}
		}
	}
}

func FuzzParseDate(f *testing.F) {
	for _, text := range []string{"2024-01-15T10:00:00Z", "2024-W03-1", "20240115", "2024/1/5"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if date, err := call(nil, "parse_date", text); err == nil && printed(mustCall(t, nil, "parse_date", printed(date))) != printed(date) {
			t.Errorf("%q gives %s, which is read as another date", text, printed(date))
		}
	})
}
