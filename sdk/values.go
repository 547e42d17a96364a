package sdk

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"tenon/sdk/adapterv1"
)

// Lookup gives the value of a key, or nil if the mapping lacks it.
func Lookup(mapping *adapterv1.ValueMap, key string) *adapterv1.Value {
	for _, entry := range mapping.GetEntries() {
		if entry.GetKey() == key {
			return entry.GetValue()
		}
	}
	return nil
}

// MapOf makes a mapping with its keys in sorted order.
func MapOf(values map[string]any) *adapterv1.ValueMap {
	mapping := &adapterv1.ValueMap{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		mapping.Entries = append(mapping.Entries, &adapterv1.Entry{Key: key, Value: ValueOf(values[key])})
	}
	return mapping
}

// ValueOf converts nil, booleans, numbers, strings, times, the protocol's own
// values, tagged structs (less their secret fields), and slices, string-keyed
// maps and pointers of those. Anything else becomes its printed text.
func ValueOf(value any) *adapterv1.Value {
	v := reflect.ValueOf(value)
	if value == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return &adapterv1.Value{}
	}
	switch value := value.(type) {
	case *adapterv1.Value:
		return value
	case *adapterv1.ValueMap:
		return &adapterv1.Value{Kind: &adapterv1.Value_Map{Map: value}}
	case *adapterv1.PluginValue:
		return &adapterv1.Value{Kind: &adapterv1.Value_Plugin{Plugin: value}}
	case *adapterv1.Relation:
		return &adapterv1.Value{Kind: &adapterv1.Value_Relation{Relation: value}}
	case time.Time:
		return &adapterv1.Value{Kind: &adapterv1.Value_Time{Time: value.Format("2006-01-02T15:04:05.999999-07:00")}}
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return ValueOf(v.Elem().Interface())
	case kind == reflect.Bool:
		return &adapterv1.Value{Kind: &adapterv1.Value_Boolean{Boolean: v.Bool()}}
	case v.CanInt():
		return &adapterv1.Value{Kind: &adapterv1.Value_Integer{Integer: v.Int()}}
	case v.CanUint() && int64(v.Uint()) >= 0:
		return ValueOf(int64(v.Uint()))
	case v.CanFloat():
		return &adapterv1.Value{Kind: &adapterv1.Value_Real{Real: v.Float()}}
	case kind == reflect.Slice:
		list := &adapterv1.ValueList{}
		for i := range v.Len() {
			list.Items = append(list.Items, ValueOf(v.Index(i).Interface()))
		}
		return &adapterv1.Value{Kind: &adapterv1.Value_List{List: list}}
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		values := make(map[string]any, v.Len())
		for key, item := range v.Seq2() {
			values[key.String()] = item.Interface()
		}
		return ValueOf(MapOf(values))
	case kind == reflect.Struct:
		return ValueOf(ProfileValues(value))
	}
	return &adapterv1.Value{Kind: &adapterv1.Value_Text{Text: fmt.Sprint(value)}}
}

// GoValue gives nil, bool, int64, float64, string (for times too), []any,
// map[string]any, *adapterv1.PluginValue or *adapterv1.Relation.
func GoValue(value *adapterv1.Value) any {
	switch kind := value.GetKind().(type) {
	case *adapterv1.Value_Boolean:
		return kind.Boolean
	case *adapterv1.Value_Integer:
		return kind.Integer
	case *adapterv1.Value_Real:
		return kind.Real
	case *adapterv1.Value_Text:
		return kind.Text
	case *adapterv1.Value_Time:
		return kind.Time
	case *adapterv1.Value_Plugin:
		return kind.Plugin
	case *adapterv1.Value_Relation:
		return kind.Relation
	case *adapterv1.Value_List:
		items := make([]any, len(kind.List.GetItems()))
		for i, item := range kind.List.GetItems() {
			items[i] = GoValue(item)
		}
		return items
	case *adapterv1.Value_Map:
		values := make(map[string]any, len(kind.Map.GetEntries()))
		for _, entry := range kind.Map.GetEntries() {
			values[entry.GetKey()] = GoValue(entry.GetValue())
		}
		return values
	}
	return nil
}

// Mapped converts each of the items.
func Mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
