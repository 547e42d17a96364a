package sdk

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"tenon/sdk/adapterv1"
)

// DecodeProfile fills the struct that profile points to. Fields are declared by tags:
//
//	Port     int    `key:"port,prompt" default:"5432" help:"the server's port"`
//	Password string `key:"password,required,secret" alias:"pass"`
//	Mode     string `key:"mode" oneof:"fast,safe"`
//
// A field is a string, bool, int, float64, any, *adapterv1.Value,
// *adapterv1.ValueMap, tagged struct, or a slice, string-keyed map or pointer of
// those. A pointer stays nil when its key is missing or null. Numbers and
// booleans may be given as text, as env_var gives them, and a lone value stands
// for a list of one. A map tagged `key:",rest"` takes a struct's undeclared
// keys; without one they are ignored at the top and refused further in.
//
// The error is an *Error that holds every mistake. It never repeats a value.
func DecodeProfile(values *adapterv1.ValueMap, profile any) error {
	d := &decoder{noun: "profile key"}
	d.fields(values, reflect.ValueOf(profile).Elem(), "")
	return d.mistakes.Err()
}

// DecodeConfig is DecodeProfile for a node's config. The node may be nil.
func DecodeConfig(node *adapterv1.Node, config any) error {
	d := &decoder{noun: "config"}
	d.fields(node.GetConfig(), reflect.ValueOf(config).Elem(), "")
	return d.mistakes.Err()
}

type decoder struct {
	noun     string
	mistakes Mistakes
}

func (d *decoder) fail(path, problem string) *adapterv1.Failure {
	key := path
	if end := strings.IndexAny(path, ".["); end >= 0 {
		key = path[:end]
	}
	return d.mistakes.Add(key, "the %s %q %s", d.noun, path, problem).Failure
}

func (d *decoder) fields(values *adapterv1.ValueMap, into reflect.Value, prefix string) {
	fields := fieldsOf(into.Type())
	given := make([]*adapterv1.Entry, len(fields))
	undeclared := &adapterv1.ValueMap{}
	for _, entry := range values.GetEntries() {
		switch i := slices.IndexFunc(fields, func(f field) bool { return f.answersTo(entry.GetKey()) }); {
		case i < 0:
			undeclared.Entries = append(undeclared.Entries, entry)
		case entry.GetValue().GetKind() == nil:
		case given[i] != nil:
			d.fail(prefix+entry.GetKey(), fmt.Sprintf("is another name for %q, which is also set", given[i].GetKey())).Hint = "keep one of them"
		default:
			given[i] = entry
		}
	}
	var names []string
	for i, f := range fields {
		target := into.FieldByIndex(f.index)
		switch {
		case f.rest:
			d.value(ValueOf(undeclared), target, strings.TrimSuffix(prefix, "."))
			undeclared = nil
		case given[i] != nil:
			d.value(given[i].GetValue(), target, prefix+given[i].GetKey())
			d.choose(f.choices, reflect.Indirect(target), prefix+given[i].GetKey())
		case f.fallback != "":
			d.value(ValueOf(f.fallback), target, prefix+f.name)
		case f.required:
			d.fail(prefix+f.name, "is missing").Hint = missingHint(f, undeclared)
		}
		names = append(names, f.name)
	}
	if prefix != "" {
		for _, entry := range undeclared.GetEntries() {
			d.fail(prefix+entry.GetKey(), "is not known").Hint = DidYouMean(entry.GetKey(), names)
		}
	}
}

func missingHint(f field, undeclared *adapterv1.ValueMap) string {
	for _, entry := range undeclared.GetEntries() {
		if near := nearest(entry.GetKey(), append([]string{f.name}, f.aliases...)); near != "" {
			return fmt.Sprintf("%q is set; did you mean %q?", entry.GetKey(), near)
		}
	}
	if f.help != "" {
		return "add it: " + f.help
	}
	return ""
}

// choose checks a string against its choices, and gives it the choice's own letter case.
func (d *decoder) choose(choices []string, target reflect.Value, path string) {
	if len(choices) == 0 || target.Kind() != reflect.String || target.String() == "" {
		return
	}
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, target.String()) }); i >= 0 {
		target.SetString(choices[i])
		return
	}
	d.fail(path, "must be one of "+strings.Join(choices, ", ")).Hint = DidYouMean(target.String(), choices)
}

func (d *decoder) value(value *adapterv1.Value, into reflect.Value, path string) {
	switch kind := into.Kind(); {
	case value.GetKind() == nil:
	case into.Type() == reflect.TypeFor[*adapterv1.Value]():
		into.Set(reflect.ValueOf(value))
	case kind == reflect.Interface:
		into.Set(reflect.ValueOf(GoValue(value)))
	case kind == reflect.Map || kind == reflect.Struct || into.Type() == reflect.TypeFor[*adapterv1.ValueMap]():
		d.mapping(value.GetMap(), into, path)
	case kind == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(value, into.Elem(), path)
	case kind == reflect.Slice:
		items := []*adapterv1.Value{value}
		if value.GetList() != nil {
			items = value.GetList().GetItems()
		}
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			d.value(item, into.Index(i), fmt.Sprintf("%s[%d]", path, i))
		}
	default:
		if wanted := setScalar(value, into); wanted != "" {
			d.fail(path, "must be "+wanted)
		}
	}
}

func (d *decoder) mapping(values *adapterv1.ValueMap, into reflect.Value, path string) {
	switch {
	case values == nil:
		d.fail(path, "must be a mapping of keys to values")
	case into.Kind() == reflect.Struct:
		d.fields(values, into, path+".")
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.ValueOf(values))
	default:
		into.Set(reflect.MakeMap(into.Type()))
		for _, entry := range values.GetEntries() {
			item := reflect.New(into.Type().Elem()).Elem()
			d.value(entry.GetValue(), item, strings.TrimPrefix(path+"."+entry.GetKey(), "."))
			into.SetMapIndex(reflect.ValueOf(entry.GetKey()), item)
		}
	}
}

// setScalar sets a string, bool or number, or says what was wanted instead.
func setScalar(value *adapterv1.Value, into reflect.Value) (wanted string) {
	text, isScalar := scalarText(value)
	trimmed := strings.TrimSpace(text)
	switch {
	case into.Kind() == reflect.Bool:
		switch strings.ToLower(trimmed) {
		case "true", "yes", "on", "1":
			into.SetBool(true)
		case "false", "no", "off", "0":
			into.SetBool(false)
		default:
			return "true or false"
		}
	case into.CanInt():
		n, err := strconv.ParseInt(trimmed, 10, into.Type().Bits())
		if err != nil {
			return "a whole number"
		}
		into.SetInt(n)
	case into.CanFloat():
		x, err := strconv.ParseFloat(trimmed, 64)
		if err != nil {
			return "a number"
		}
		into.SetFloat(x)
	case !isScalar:
		return "text"
	default:
		into.SetString(text)
	}
	return ""
}

func scalarText(value *adapterv1.Value) (text string, isScalar bool) {
	switch v := GoValue(value).(type) {
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case string, int64, bool:
		return fmt.Sprint(v), true
	}
	return "", false
}
