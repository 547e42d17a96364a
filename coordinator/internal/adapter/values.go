package adapter

import (
	"strings"

	"tenon/coordinator/internal/py"
	pb "tenon/sdk/adapterv1"
)

// maxValueDepth is how deeply a value sent to a plugin may nest.
const maxValueDepth = 100

// ToValue converts a value for a plugin. A relation gives itself through a
// method Proto, and a plugin's own value through PluginValue. Any other object,
// such as a Decimal, travels as its text.
func ToValue(value py.Value) (*pb.Value, error) { return toValue(value, 0) }

// ToValueMap converts a dict for a plugin.
func ToValueMap(dict *py.Dict) (*pb.ValueMap, error) { return toValueMap(dict, 0) }

func toValue(value py.Value, depth int) (*pb.Value, error) {
	if depth > maxValueDepth {
		return nil, py.LimitError("a value for the adapter nests more than %d levels deep", maxValueDepth)
	}
	switch value := value.(type) {
	case nil, py.Undefined:
		return &pb.Value{}, nil
	case bool:
		return &pb.Value{Kind: &pb.Value_Boolean{Boolean: value}}, nil
	case int64:
		return &pb.Value{Kind: &pb.Value_Integer{Integer: value}}, nil
	case float64:
		return &pb.Value{Kind: &pb.Value_Real{Real: value}}, nil
	case string:
		return textValue(value), nil
	case interface{ Proto() *pb.Relation }:
		return &pb.Value{Kind: &pb.Value_Relation{Relation: value.Proto()}}, nil
	case interface{ PluginValue() *pb.PluginValue }:
		return &pb.Value{Kind: &pb.Value_Plugin{Plugin: value.PluginValue()}}, nil
	case *py.List, py.Tuple, *py.Set, py.Range:
		return toValueList(value, depth)
	}
	if dict, isMapping := py.AsDict(value); isMapping {
		entries, err := toValueMap(dict, depth)
		return &pb.Value{Kind: &pb.Value_Map{Map: entries}}, err
	}
	if method, isTime := py.GetAttr(value, "isoformat"); isTime {
		text, err := py.Call(method, py.Args{})
		return &pb.Value{Kind: &pb.Value_Time{Time: py.Str(text)}}, err
	}
	return textValue(py.Str(value)), nil
}

func textValue(text string) *pb.Value {
	return &pb.Value{Kind: &pb.Value_Text{Text: strings.ToValidUTF8(text, "\uFFFD")}}
}

func toValueList(value py.Value, depth int) (*pb.Value, error) {
	items, err := py.Items(value)
	if err != nil {
		return nil, err
	}
	list := &pb.ValueList{Items: make([]*pb.Value, len(items))}
	for i, item := range items {
		if list.Items[i], err = toValue(item, depth+1); err != nil {
			return nil, err
		}
	}
	return &pb.Value{Kind: &pb.Value_List{List: list}}, nil
}

func toValueMap(dict *py.Dict, depth int) (*pb.ValueMap, error) {
	entries := make([]*pb.Entry, 0, dict.Len())
	for key, item := range dict.All() {
		value, err := toValue(item, depth+1)
		if err != nil {
			return nil, err
		}
		entries = append(entries, &pb.Entry{Key: key, Value: value})
	}
	return &pb.ValueMap{Entries: entries}, nil
}

// FromValue converts a plugin's value for Jinja. A time, a relation or a plugin's
// own value is handed to object; if that is nil, it becomes its text.
func FromValue(value *pb.Value, object func(*pb.Value) py.Value) py.Value {
	switch kind := value.GetKind().(type) {
	case nil:
		return nil
	case *pb.Value_Boolean:
		return kind.Boolean
	case *pb.Value_Integer:
		return kind.Integer
	case *pb.Value_Real:
		return kind.Real
	case *pb.Value_Text:
		return kind.Text
	case *pb.Value_List:
		items := make([]py.Value, len(kind.List.GetItems()))
		for i, item := range kind.List.GetItems() {
			items[i] = FromValue(item, object)
		}
		return py.NewList(items...)
	case *pb.Value_Map:
		return FromValueMap(kind.Map, object)
	}
	if object != nil {
		return object(value)
	}
	return value.GetTime() + value.GetPlugin().GetText() + value.GetRelation().GetIdentifier()
}

// FromValueMap is FromValue for a mapping.
func FromValueMap(entries *pb.ValueMap, object func(*pb.Value) py.Value) *py.Dict {
	dict := py.NewDict(len(entries.GetEntries()))
	for _, entry := range entries.GetEntries() {
		dict.Set(entry.GetKey(), FromValue(entry.GetValue(), object))
	}
	return dict
}
