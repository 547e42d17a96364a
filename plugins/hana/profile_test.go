package hana

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

func decode(keys map[string]any, services string) (*profile, error) {
	return decodeProfile(&adapterv1.OpenRequest{Profile: sdk.MapOf(keys), Environment: map[string]string{bindingsVariable: services}})
}

func TestProfile(t *testing.T) {
	sound := map[string]any{"host": "db.example", "port": "443", "user": "U", "pass": "p", "dbname": "d", "schema": "S"}
	p, err := decode(sound, "")
	if err != nil || p.address() != "db.example:443" || p.tlsConfig().ServerName != "db.example" || p.tlsConfig().InsecureSkipVerify {
		t.Fatalf("got %+v, %v", p, err)
	}
	for key, value := range map[string]any{"port": 70000, "host": "db.example:443", "user": nil, "retries": -1, "connect_timeout": "soon", "ssl_trust_store": "profile.go"} {
		keys := maps.Clone(sound)
		keys[key] = value
		if _, err := decode(keys, ""); len(sdk.MistakesOf(err)) != 1 || sdk.FailureOf(err).GetKey() != key {
			t.Errorf("%s: %v gave %v", key, value, err)
		}
	}
	_, err = decode(nil, "")
	if got := sdk.Mapped(sdk.MistakesOf(err), (*adapterv1.Failure).GetKey); !slices.Equal(got, []string{"database", "host", "port", "user", "password", "schema"}) {
		t.Errorf("an empty profile lacks %q", got)
	}
}

func TestBinding(t *testing.T) {
	keys := map[string]any{"database": "d", "cf_service_name": "depot", "host": "overruled"}
	const credentials = `"credentials": {"host": "first", "port": "443", "user": "U", "password": "hunter2", "schema": "S", "url": "x"}`
	p, err := decode(keys, `{"user-provided": [{"name": "Depot"}, {"name": "depot", `+credentials+`}], "hana": [{"name": "depot"}]}`)
	if err != nil || p.address() != "first:443" || p.Password != "hunter2" || p.Schema != "S" {
		t.Errorf("got %+v, %v", p, err)
	}
	for services, want := range map[string]string{
		"":                             "the variable VCAP_SERVICES is not",
		`{"hana": [hunter2`:            "is not a JSON object",
		`{"hana": [{"name": "depo"}]}`: `no service named "depot"`,
		`{"hana": [{"name": "depot", "credentials": {"host": "h", "port": "hunter2", "user": "U", "password": "p"}}]}`: "lack a usable port, schema",
	} {
		if _, err := decode(keys, services); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(sdk.FailureOf(err).String(), "hunter2") {
			t.Errorf("%s gave %v, want %q", services, err, want)
		}
	}
}
