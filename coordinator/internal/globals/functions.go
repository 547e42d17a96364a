package globals

import (
	"crypto/md5"
	"encoding/hex"
	"errors"
	"strings"

	"tenon/coordinator/internal/jinja"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

func fromJSON(args py.Args) (py.Value, error) {
	var text string
	var fallback py.Value
	if err := args.Bind("fromjson", "string", &text, "default?", &fallback); err != nil {
		return nil, err
	}
	value, err := py.ParseJSON(text)
	return orFallback(value, err, py.ErrValue, fallback)
}

func toJSON(args py.Args) (py.Value, error) {
	var value, fallback py.Value
	var options py.JSONOptions
	if err := args.Bind("tojson", "value", &value, "default?", &fallback, "sort_keys?", &options.SortKeys); err != nil {
		return nil, err
	}
	text, err := py.AppendJSON(nil, value, options)
	return orFallback(string(text), err, py.ErrValue, fallback)
}

// orFallback gives the caller's default in place of the one class of error that dbt forgives.
func orFallback(value py.Value, err, forgiven error, fallback py.Value) (py.Value, error) {
	if errors.Is(err, forgiven) {
		return fallback, nil
	}
	return value, err
}

func fromYAML(args py.Args) (py.Value, error) {
	var value, fallback py.Value
	if err := args.Bind("fromyaml", "value", &value, "default?", &fallback); err != nil {
		return nil, err
	}
	if text, ok := value.(string); ok {
		if node, err := yaml.Parse("fromyaml", text); err == nil {
			return node.Value(), nil
		}
	}
	return fallback, nil
}

func toYAML(args py.Args) (py.Value, error) {
	var value, fallback py.Value
	var sortKeys bool
	if err := args.Bind("toyaml", "value", &value, "default?", &fallback, "sort_keys?", &sortKeys); err != nil {
		return nil, err
	}
	if text, err := yaml.Dump(value, sortKeys); err == nil {
		return text, nil
	}
	return fallback, nil
}

func newSet(value py.Value) (py.Value, error) {
	items, err := py.Items(value)
	if err != nil {
		return nil, err
	}
	return py.NewSet(items...)
}

func lenientSet(args py.Args) (py.Value, error) {
	var value, fallback py.Value
	if err := args.Bind("set", "value", &value, "default?", &fallback); err != nil {
		return nil, err
	}
	set, err := newSet(value)
	return orFallback(set, err, py.ErrType, fallback)
}

func strictSet(args py.Args) (py.Value, error) {
	var value py.Value
	if err := args.Bind("set_strict", "value", &value); err != nil {
		return nil, err
	}
	return newSet(value)
}

func newZip(iterables []py.Value) (py.Value, error) {
	iterators := make([]py.Iterator, len(iterables))
	for i, iterable := range iterables {
		var err error
		if iterators[i], err = py.Iterate(iterable); err != nil {
			return nil, err
		}
	}
	return py.NewGenerator("zip", func() (py.Value, bool, error) {
		row := make(py.Tuple, len(iterators))
		for i, iterator := range iterators {
			item, ok, err := iterator.Next()
			if !ok || err != nil {
				return nil, false, err
			}
			row[i] = item
		}
		return row, len(row) > 0, nil
	}), nil
}

func lenientZip(args py.Args) (py.Value, error) {
	var iterables []py.Value
	var fallback py.Value
	if err := args.Bind("zip", "*", &iterables, "default?", &fallback); err != nil {
		return nil, err
	}
	zip, err := newZip(iterables)
	return orFallback(zip, err, py.ErrType, fallback)
}

func strictZip(args py.Args) (py.Value, error) {
	var iterables []py.Value
	if err := args.Bind("zip_strict", "*", &iterables); err != nil {
		return nil, err
	}
	return newZip(iterables)
}

func localMD5(args py.Args) (py.Value, error) {
	var text string
	if err := args.Bind("local_md5", "value", &text); err != nil {
		return nil, err
	}
	sum := md5.Sum([]byte(text))
	return hex.EncodeToString(sum[:]), nil
}

// diffOfTwoDicts gives what the first dict of lists has and the second lacks, whatever the letter case.
func diffOfTwoDicts(args py.Args) (py.Value, error) {
	var first, second *py.Dict
	if err := args.Bind("diff_of_two_dicts", "dict_a", &first, "dict_b", &second); err != nil {
		return nil, err
	}
	known := map[string]map[string]bool{}
	for key, list := range second.All() {
		items, err := py.Items(list)
		if err != nil {
			return nil, err
		}
		members := map[string]bool{}
		for _, item := range items {
			members[strings.ToLower(py.Str(item))] = true
		}
		known[strings.ToLower(key)] = members
	}
	difference := py.NewDict(0)
	for key, list := range first.All() {
		members, shared := known[strings.ToLower(key)]
		if !shared {
			difference.Set(key, list)
			continue
		}
		items, err := py.Items(list)
		if err != nil {
			return nil, err
		}
		extra := py.NewList()
		for _, item := range items {
			if !members[strings.ToLower(py.Str(item))] {
				extra.Append(item)
			}
		}
		if extra.Len() > 0 {
			difference.Set(key, extra)
		}
	}
	return difference, nil
}

func returnValue(args py.Args) (py.Value, error) {
	var value py.Value
	if err := args.Bind("return", "data", &value); err != nil {
		return nil, err
	}
	return nil, jinja.Return(value)
}
