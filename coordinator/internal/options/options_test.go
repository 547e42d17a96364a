package options

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"tenon/coordinator/internal/py"
)

func mustParse(t *testing.T, env map[string]string, args ...string) *Line {
	t.Helper()
	line, err := Parse(args, env)
	if err != nil {
		t.Fatal(err)
	}
	return line
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		args, name string
		want       any
	}{
		{"run -s a b --exclude c -s d", "select", []string{"a", "b", "d"}},
		{"run --select=a b", "select", []string{"a", "b"}},
		{"run -m a", "select", []string{"a"}},
		{"--no-partial-parse run", "partial_parse", false},
		{"-t prod source freshness", "target", "prod"},
		{"run -tprod", "target", "prod"},
		{"run -xf", "full_refresh", true},
		{"show --limit -1", "limit", int64(-1)},
		{"run --log-format JSON", "log_format", "json"},
		{"ls", "output", "selector"},
		{"run-operation --args {} grant", "macro", "grant"},
		{"run", "limit", nil},
	} {
		if got := mustParse(t, nil, strings.Fields(c.args)...).Value(c.name); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %s is %#v, want %#v", c.args, c.name, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"rum":                               `did you mean "run"?`,
		"docs":                              "`docs generate`",
		"run --selct a":                     `did you mean "--select"?`,
		"run orders":                        "--select orders",
		"run --select":                      "needs a value",
		"run --select --full-refresh":       "needs a value",
		"run --threads many":                "whole number",
		"run --threads 0":                   "at least 1",
		"run --full-refresh=yes":            "takes no value",
		"--full-refresh run":                "after the command",
		"ls --resource-type modle":          `did you mean "model"?`,
		"run --macro-debugging":             "does not support --macro-debugging",
		"show -s a --inline b":              "cannot be used together",
		"run --vars a":                      "YAML mapping",
		"run --event-time-start 2026-01-01": "together",
		"run --sample soon":                 "3 days",
		"run --event-time-start 2026-01-02 --event-time-end 2026-01-01": "must be before",
	} {
		line, err := Parse(strings.Fields(args), nil)
		if err == nil {
			_, err = line.Flags(time.Now())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestCommandLineOutranksEnvironmentOutranksProject(t *testing.T) {
	env := map[string]string{"DBT_LOG_LEVEL": "warn", "DBT_PRINTER_WIDTH": "1", "DBT_ENGINE_PRINTER_WIDTH": "99"}
	line := mustParse(t, env, "run", "--log-level", "error")
	if err := line.ApplyProject(py.DictOf("log_level", "debug", "printer_width", 50, "fail_fast", true, "quiet", true)); err != nil {
		t.Fatal(err)
	}
	got := []any{line.Text("log_level"), line.Int("printer_width"), line.Bool("fail_fast"), line.Bool("quiet")}
	if want := []any{"error", 99, true, false}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSampleWindow(t *testing.T) {
	now := time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)
	for sample, want := range map[string]string{
		"2 hours": "2026-03-31 10:00:00", "1 day": "2026-03-30 12:00:00", "1 Month": "2026-02-28 12:00:00", "2 years": "2024-03-31 12:00:00",
		"{start: 2026-01-05, end: '2026-01-06 08:00:00'}": "2026-01-05 00:00:00",
	} {
		flags, err := mustParse(t, nil, "run", "--sample", sample).Flags(now)
		if err != nil {
			t.Fatal(err)
		}
		if got := flags.Sample.Start.Format(time.DateTime); got != want {
			t.Errorf("%s starts at %s, want %s", sample, got, want)
		}
	}
}

func TestRetryResumesTheEarlierLine(t *testing.T) {
	first, err := mustParse(t, nil, "build", "-s", "a", "--vars", "{code: '007'}", "--sample", "1 day", "--threads", "2", "--log-format", "json").Flags(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	resumed, err := mustParse(t, nil, "retry", "--threads", "8").Resume(py.From(first.All).(*py.Dict))
	if err != nil {
		t.Fatal(err)
	}
	second, err := resumed.Flags(time.Now().Add(time.Hour))
	if err != nil {
		t.Fatal(err)
	}
	got := []any{resumed.Command.Name, second.Select, py.Str(second.All["vars"]), *second.Sample, second.Threads, resumed.Text("log_format")}
	if want := []any{"build", []string{"a"}, "{'code': '007'}", *first.Sample, 8, "default"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWarnings(t *testing.T) {
	env := map[string]string{"DBT_DEFER_TO_STATE": "1", "DBT_ENGINE_FAIL_FAST": "1", "DBT_ENGINE_FAILFAST": "1"}
	var got []string
	for _, warning := range mustParse(t, env, "run", "-m", "a", "--selector", "b", "--warn-error-options", "{include: all}").Warnings(env) {
		got = append(got, warning.Kind.Code)
		if strings.Contains(warning.Message, "spelling of warn") || warning.Kind.Code == "D036" && warning.Data["env_var"] != "DBT_ENGINE_FAILFAST" {
			t.Errorf("%q with %v is not about what was given", warning.Message, warning.Data)
		}
	}
	if want := []string{"D032", "D009", "D036", "D031", "Z064"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWarnPolicy(t *testing.T) {
	for choices, want := range map[string]string{
		"{error: all, warn: [NothingToDo]}":                    "",
		"{silence: [Deprecations], warn: [DeprecatedModel]}":   "",
		"{error: [SeedExceedsLimitSamePath], silence: [Note]}": "",
		"{error: [NothingTodo]}":                               `did you mean "NothingToDo"?`,
		"{silence: [all]}":                                     "not the name of an event",
		"{warn: [NothingToDo]}":                                "makes exceptions",
	} {
		_, err := mustParse(t, nil, "run", "--warn-error-options", choices).WarnPolicy()
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", choices, err, want)
		}
	}
}
