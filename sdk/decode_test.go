package sdk

import (
	"reflect"
	"testing"

	"tenon/sdk/adapterv1"
)

type testProfile struct {
	Host     string  `key:"host,required,prompt" help:"where the server is"`
	Port     int     `key:"port" alias:"p" default:"5432"`
	Password string  `key:"password,secret" alias:"pass"`
	Mode     *string `key:"mode" oneof:"fast,safe"`
	Verbose  bool    `key:"verbose"`
	Attach   []struct {
		Path string `key:"path,required"`
	} `key:"attach"`
	Tags []string       `key:"tags"`
	Rest map[string]any `key:",rest"`
}

func TestDecodeProfile(t *testing.T) {
	var got testProfile
	err := DecodeProfile(MapOf(map[string]any{
		"host": "h", "port": " 99 ", "pass": 1234, "mode": "FAST", "verbose": "True", "tags": "one", "attach": nil, "other": []int{1},
	}), &got)
	want := testProfile{Host: "h", Port: 99, Password: "1234", Mode: new("fast"), Verbose: true, Tags: []string{"one"}, Rest: map[string]any{"other": []any{int64(1)}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if shown := ProfileValues(&got); Lookup(shown, "password") != nil || Lookup(shown, "pass") != nil || Lookup(shown, "p").GetInteger() != 99 {
		t.Errorf("shown: %v", shown)
	}
	if keys := ProfileKeys[testProfile](); len(keys) != 7 || !keys[0].Required || keys[1].Default.GetInteger() != 5432 || !keys[2].Secret {
		t.Errorf("declared: %v", keys)
	}
}

func TestDecodeReportsEveryMistake(t *testing.T) {
	first := FailureOf(DecodeProfile(MapOf(map[string]any{
		"hots": "h", "port": 1.5, "pass": "a", "password": "b", "mode": "fsat", "verbose": "maybe", "tags": []any{[]any{}},
		"attach": []any{map[string]any{"pth": "x"}, "y"},
	}), &testProfile{}))
	var got []string
	for _, mistake := range append([]*adapterv1.Failure{first}, first.GetOthers()...) {
		got = append(got, mistake.GetKey()+"|"+mistake.GetMessage()+"|"+mistake.GetHint())
	}
	want := []string{
		`password|the profile key "password" is another name for "pass", which is also set|keep one of them`,
		`host|the profile key "host" is missing|"hots" is set; did you mean "host"?`,
		`port|the profile key "port" must be a whole number|`,
		`mode|the profile key "mode" must be one of fast, safe|did you mean "fast"?`,
		`verbose|the profile key "verbose" must be true or false|`,
		`attach|the profile key "attach[0].path" is missing|"pth" is set; did you mean "path"?`,
		`attach|the profile key "attach[0].pth" is not known|did you mean "path"?`,
		`attach|the profile key "attach[1]" must be a mapping of keys to values|`,
		`tags|the profile key "tags[0]" must be text|`,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
