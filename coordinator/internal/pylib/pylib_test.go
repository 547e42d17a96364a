package pylib

import (
	"errors"
	"strings"
	"testing"
	"time"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/pylib/exprtest"
)

func testNames() *py.Dict {
	names := Modules()
	names.Update(names.Value("datetime").(*py.Dict))
	decimal, _ := unary("D", "text", func(text string) (py.Value, error) { return ParseDecimal(text) })
	names.Set("D", decimal)
	return names
}

func TestExpressionsGivePythonsResults(t *testing.T) {
	ctx := WithEnvironment(t.Context(), map[string]string{"TZ": "America/New_York"})
	for _, subject := range []string{"datetime", "re", "itertools", "decimal"} {
		t.Run(subject, func(t *testing.T) {
			names := testNames()
			exprtest.Run(t, "testdata/"+subject+".txt", func(expression string) (string, error) {
				value, err := exprtest.Eval(ctx, expression, names)
				return py.Repr(value), err
			})
		})
	}
}

func TestLocalTimeComesFromTheEnvironment(t *testing.T) {
	for tz, want := range map[string]string{
		"Asia/Tokyo":                       "2024-07-01 09:00:00",
		":/usr/share/zoneinfo/Europe/Rome": "2024-07-01 02:00:00",
		"JST-9":                            "2024-07-01 09:00:00",
		"AAA5BBB,M3.2.0,M11.1.0":           "2024-06-30 20:00:00",
		"":                                 "2024-07-01 00:00:00",
		"no/such":                          "2024-07-01 00:00:00",
	} {
		ctx := WithEnvironment(t.Context(), map[string]string{"TZ": tz})
		got, err := exprtest.Eval(ctx, "datetime.fromtimestamp(1719792000)", testNames())
		if err != nil || py.Str(got) != want {
			t.Errorf("TZ=%s: got %v, %v; want %s", tz, got, err, want)
		}
	}
}

func TestRunawayPatternIsStopped(t *testing.T) {
	compiled, err := compilePattern(`(a+)+\1$`, 0)
	if err != nil {
		t.Fatal(err)
	}
	compiled.timeLimit = 10 * time.Millisecond
	text := strings.Repeat("a", 60) + "!"
	if _, err := compiled.find(atStart, text, []rune(text), 0); !errors.Is(err, py.ErrLimit) {
		t.Errorf("got %v, want the limit", err)
	}
}

func TestMessagesNameTheCause(t *testing.T) {
	for expression, want := range map[string]string{
		`date(2023, 2, 29)`:                      "day must be from 1 to 28, not 29",
		`timedelta(days='1')`:                    "`int` filter",
		`pytz.timezone('Mars/Olympus')`:          `no time zone named "Mars/Olympus"`,
		`re.compile('(a')`:                       "a ( is never closed",
		`re.compile('(' * 300)`:                  "limit of 200",
		`D('1') * 0.5`:                           "`float` filter",
		`D('9') ** 999999999`:                    "limit",
		`D('1e999999999')`:                       "limit",
		`itertools.product('a', repeat=1e9|int)`: "from 0 to 10000",
	} {
		if _, err := exprtest.Eval(t.Context(), expression, testNames()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`(?P<a>x+?)(?P=a)|[^\d-]{,2}+`, `\g<a>\1\n`, "xx ab")
	f.Add(`(?xi) (a)? (?(1)b|\x41) # c`, `\0`, "ab A")
	f.Fuzz(func(t *testing.T, source, replacement, text string) {
		compiled, err := compilePattern(source, 0)
		if err != nil || len(text) > 12 {
			return
		}
		call := patternCall{name: "sub", text: text, replacement: replacement}
		_, _ = call.run(compiled, []rune(text), py.Args{}) // a bad replacement is an error, never a panic
		call.replacement = `\g<0>`
		if same, err := call.run(compiled, []rune(text), py.Args{}); err == nil && same != string([]rune(text)) {
			t.Errorf("replacing each match of %q by itself turned %q into %q", source, text, same)
		}
	})
}

func FuzzDatesAndDecimals(f *testing.F) {
	f.Add("2024-03-09T01:02:03.5+01:00", "%Y-%m-%dT%H:%M:%S.%f%z")
	f.Add("-12.50e3", "+,.2f")
	f.Fuzz(func(t *testing.T, text, format string) {
		_, _ = strptime(text, format) // an error, never a panic
		if moment, err := ParseDateTime(text); err == nil {
			moment.strftime(format)
			if again, err := ParseDateTime(moment.ISO()); err != nil || !py.Equal(again, moment) {
				t.Errorf("%q reads as %s, which reads back as %v, %v", text, moment, again, err)
			}
		}
		if number, err := ParseDecimal(text); err == nil {
			_, _ = number.Format(format) // likewise
			if again, err := ParseDecimal(number.String()); err != nil || again.String() != number.String() {
				t.Errorf("%q reads as %s, which reads back as %v, %v", text, number, again, err)
			}
		}
	})
}
