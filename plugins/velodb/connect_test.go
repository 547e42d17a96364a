package velodb

import (
	"slices"
	"strings"
	"testing"

	"tenon/sdk"
)

func TestProfileMistakesNameTheirKey(t *testing.T) {
	for key, profile := range map[string]keys{
		"port":              {"port": 70000},
		"query_timeout":     {"query_timeout": 0},
		"replication_num":   {"replication_num": -1},
		"ssl_cert":          {"ssl_key": "key.pem"},
		"ssl_mode":          {"ssl_mode": "disable", "ssl_ca": "ca.pem"},
		"session_variables": {"session_variables": keys{"a": []any{1}}},
	} {
		if _, err := open(t, profile); err == nil || sdk.FailureOf(err).GetKey() != key {
			t.Errorf("%v: got %v, want a mistake in %s", profile, err, key)
		}
	}
}

func TestReleases(t *testing.T) {
	for comment, want := range map[string][]int{
		"Doris version doris-3.0.3-rc04-62a58bff4c (Cloud Mode)": {3, 0, 3},
		"Doris version selectdb-doris-2.1.11-rc01":               {2, 1, 11},
		"Doris version doris-0.0.0-trunk":                        nil,
		"":                                                       nil,
	} {
		if got := parseRelease(comment); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", comment, got, want)
		}
	}
}

func TestOnlyKnownVariablesAreSet(t *testing.T) {
	opened, err := open(t, keys{"query_timeout": 60, "session_variables": keys{"Time_Zone": "it's", "enable_insert_strict": false}})
	if err != nil {
		t.Fatal(err)
	}
	variables := map[string]string{"time_zone": "", "query_timeout": "900", "enable_insert_strict": "true", "enable_insert_value_auto_cast": "true"}
	s, err := opened.newServer(variables)
	if err != nil {
		t.Fatal(err)
	}
	const want = "enable_insert_strict = false, enable_insert_value_auto_cast = false, query_timeout = 60, time_zone = 'it''s'"
	if got := commas(s.settings); got != want || s.refusesLongText || s.traces {
		t.Errorf("got %+v, want only %s", s, want)
	}
	variables["version_comment"] = "Doris version doris-2.0.15"
	if _, err := opened.newServer(variables); err == nil || !strings.Contains(err.Error(), "2.1 or later") {
		t.Errorf("Doris 2.0: got %v", err)
	}
}
