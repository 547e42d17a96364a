package hologres

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tenon/e2e/harness"
	"tenon/e2e/standin"
	"tenon/e2e/standin/hologres"
)

// TestLocalDate covers what Jinja adds; the plugin's own tests cover the calendar.
func TestLocalDate(t *testing.T) {
	t.Parallel()
	cases := [][2]string{
		{"d.year ~ d.year() ~ (d.month + 1) ~ ('%02d' % d.month)", "20242024403"},
		{"d ~ [d] ~ d.to_sql()", "2024-03-15[LocalDate('2024-03-15')]DATE '2024-03-15'"},
		{"d.sub_months(months=2).start_of_month()", "2024-01-01"},
		{"[d.add_days(), d] | sort | first", "2024-03-15"},
		{"[d < d.add_days(), d == local_date('20240315'), d == '2024-03-15', d.is_after(d)]", "[True, True, False, False]"},
		{"d | tojson", `"2024-03-15"`},
		{"d.to_date().isoweekday()", "5"},
		{"parse_date(modules.datetime.datetime(2024, 1, 2, 23, 59))", "2024-01-02"},
		{"format_date(d) ~ format_date(d, '%Y%m') ~ format_date(d, format_str='%d')", "2024-03-1520240315"},
		{"date_range(d, d.add_days(2)) | map(attribute='day') | join ~ date_range(d, d.sub_days())", "151617[]"},
		{"[months_between(d, d.add_days(59)), months_between(d, d.sub_days(59))]", "[1, -1]"},
		{"[today() == adapter.today(), parse_date() == today(), ds().days_between(today())]", "[True, True, 1]"},
	}
	text := "{% set d = adapter.parse_date('2024-03-15') %}"
	for i, each := range cases {
		text += fmt.Sprintf("{{ print('%d: ' ~ (%s) ~ ';') }}", i, each[0])
	}
	server := harness.StartStandin(t, hologres.Open)
	p := (&harness.Target{Profile: server.Profile()}).NewProject(t, files{"models/dates.sql": text + "{{ print('ds: ' ~ ds()) }}select 1"})
	// Parsing must not connect, and it is far from midnight in this zone.
	server.Inject(standin.Outage, 1)
	p.Env = []string{fmt.Sprintf("TZ=Etc/GMT%+d", time.Now().UTC().Hour()-12)}
	output := p.Run("parse")
	for i, each := range cases {
		wantText(t, output, fmt.Sprintf("%d: %s;", i, each[1]))
	}
	p.Env = append(p.Env, "EXECUTION_DATE=2020/5/6")
	wantText(t, p.Run("parse"), "ds: 2020-05-06")
	wantText(t, p.Run("parse", "--vars", "EXECUTION_DATE: '20210708'"), "ds: 2021-07-08")
	p.Fail("put it in quotes", "parse", "--vars", "EXECUTION_DATE: 20240115")

	project := files{}
	wrong := []string{"'x' + d", "d - d", "d.add_days('1')", "parse_date(d)", "d < '2024-01-01'"}
	for i, expression := range wrong {
		project[fmt.Sprintf("models/wrong%d.sql", i)] = "{% set d = today() %}{{ " + expression + " }}"
	}
	p.Write(project)
	output = p.Fail("", "parse")
	for i, expression := range wrong {
		if !strings.Contains(output, fmt.Sprintf("wrong%d.sql", i)) {
			t.Errorf("%s was not refused:\n%s", expression, output)
		}
	}
	if struck := server.Heal(); struck != "" {
		t.Errorf("parsing sent %s", struck)
	}
}
