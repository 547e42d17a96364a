package hologres

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

type keys = map[string]any

func nodeOf(config keys) *pb.Node { return &pb.Node{Config: sdk.MapOf(config)} }

func open(t *testing.T, changes keys) (*target, error) {
	profile := keys{"host": "example.invalid", "user": "BASIC$Ann", "pass": "Pa$$word", "dbname": "shop"}
	maps.Copy(profile, changes)
	opened, err := Adapter{}.Open(t.Context(), &pb.OpenRequest{Profile: sdk.MapOf(profile)})
	if err != nil {
		return nil, err
	}
	return opened.(*target), nil
}

func TestProfileDefaults(t *testing.T) {
	opened, err := open(t, keys{"schema": ""})
	if err != nil {
		t.Fatal(err)
	}
	settings := opened.profile.settings()
	for key, want := range map[string]string{"port": "80", "sslmode": "disable", "connect_timeout": "10", "user": "BASIC$Ann", "password": "Pa$$word"} {
		if settings[key] != want {
			t.Errorf("%s is %q, want %q", key, settings[key], want)
		}
	}
	if values := opened.Values(); sdk.Lookup(values, "schema").GetText() != "public" || strings.Contains(values.String(), "Pa$$word") {
		t.Errorf("target is %v", values)
	}
	for key, value := range (keys{"port": -1, "retries": "often", "sslmode": "yes"}) {
		if _, err := open(t, keys{key: value}); sdk.FailureOf(err).GetKey() != key {
			t.Errorf("%s: %v gives %v", key, value, err)
		}
	}
}

func TestProperties(t *testing.T) {
	for _, each := range []struct {
		config keys
		want   string
	}{
		{keys{"orientation": "Row, Column", "bitmap_columns": []any{"a", "b:off"}}, "(bitmap_columns = 'a,b:off', orientation = 'row,column')"},
		{keys{"segment_key": "a", "event_time_column": "b"}, "(event_time_column = 'b')"},
		{keys{"segment_key": "a", "distribution_key": ""}, "(event_time_column = 'a')"},
		{keys{"clustering_key": `"It's, late":asc, b`}, `(clustering_key = '"It''s, late":asc,b')`},
		{keys{"materialized": "view", "orientation": "diagonal"}, "()"},
		{
			keys{"materialized": "dynamic_table", "target_lag": "1 Hour", "partition_key": "day", "partition_key_time_format": "YYYYMM"},
			"(auto_refresh_enable = 'true', auto_refresh_mode = 'auto', auto_refresh_partition_active_time = '32 days', " +
				"computing_resource = 'serverless', freshness = '1 hours', orientation = 'column', partition_key_time_format = 'YYYYMM')",
		},
	} {
		if c, err := decodeConfig(nodeOf(each.config)); err != nil || c.properties.list() != each.want {
			t.Errorf("%v\n got %s, %v\nwant %s", each.config, c.properties.list(), err, each.want)
		}
	}
}

func TestAllMistakesComeAtOnce(t *testing.T) {
	_, err := decodeConfig(nodeOf(keys{"materialized": "dynamic_table", "orientation": "x", "storage_mode": "warm", "time_to_live_in_seconds": 0}))
	got := sdk.Mapped(sdk.MistakesOf(err), (*pb.Failure).GetKey)
	if want := []string{orientation, freshness, storageMode, timeToLive}; !slices.Equal(got, want) {
		t.Errorf("got mistakes in %q, want %q", got, want)
	}
}

func TestSameOption(t *testing.T) {
	for _, each := range []struct {
		key, a, b string
		same      bool
	}{
		{freshness, "2 hours", "120 minutes", true},
		{freshness, "2 hours", "2 minutes", false},
		{autoRefresh, "true", "t", true},
		{autoRefresh, "true", "false", false},
		{clusteringKey, "a,b", "a:asc, B:asc", true},
		{clusteringKey, "a,b", "b,a", false},
		{bitmapColumns, "a,b", "b:on,a", true},
		{bitmapColumns, "a", "a:off", false},
		{distributionKey, `"A"`, "a", false},
	} {
		if sameOption(each.key, each.a, each.b) != each.same {
			t.Errorf("%s: %q and %q: want the same: %t", each.key, each.a, each.b, each.same)
		}
	}
}

func TestBeyondIncremental(t *testing.T) {
	for query, want := range map[string]string{
		"select rank() over (order by a) from t":                         "a window function",
		"select a from t where a in (select a from u)":                   "an IN subquery",
		"select a from t where not exists (select 1)":                    "an EXISTS subquery",
		"select * from (select a from t order by a) q":                   "ORDER BY",
		"select a from t limit 1":                                        "LIMIT",
		"select array_agg(a order by a) from t where a in (1, 2)":        "",
		`select t.limit, 'order by' as "except" from t -- intersect all`: "",
	} {
		if got := beyondIncremental(query); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestWidens(t *testing.T) {
	for _, each := range []struct {
		from, to string
		want     bool
	}{
		{"character varying(5)", "character varying(9)", true},
		{"character varying(5)", "text", true},
		{"character(5)", "varchar(5)", true},
		{"json", "text", true},
		{"character varying(5)[]", "text[]", true},
		{"character varying(9)", "character varying(5)", false},
		{"character varying", "character varying(256)", false},
		{"integer", "bigint", false},
		{"jsonb", "text", false},
	} {
		if widens(each.from, each.to) != each.want {
			t.Errorf("%s to %s: want %t", each.from, each.to, each.want)
		}
	}
}

// FuzzConfig checks that no text leaves the quotes of its property.
func FuzzConfig(f *testing.F) {
	for _, text := range []string{`"A,b":asc, c`, `a'), x = ('`, `"`, `a\`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := decodeConfig(nodeOf(keys{"clustering_key": text}))
		if err != nil || len(c.properties) == 0 {
			return
		}
		if tokens := slices.Collect((&target{}).dialect().Syntax.Tokens(c.properties.list())); len(tokens) != len([]string{"(", "key", "=", "value", ")"}) {
			t.Errorf("%q gives %s", text, c.properties.list())
		}
	})
}
