package jinja

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"tenon/coordinator/internal/py"
)

func newFilters() map[string]builtin {
	length := fallible("length", func(v py.Value) (int64, error) {
		n, err := py.Len(v)
		return int64(n), err
	})
	escape := textual("escape", escapeHTML)
	return map[string]builtin{
		"default": filterDefault, "d": filterDefault, "attr": filterAttr,
		"string": simple("string", py.Str), "pprint": simple("pprint", prettyPrint), "tojson": filterToJSON,
		"int": filterInt, "float": filterFloat, "round": filterRound, "filesizeformat": filterFileSize,
		"abs": fallible("abs", func(v py.Value) (py.Value, error) { return py.Unary(py.Abs, v) }),

		"upper": textual("upper", py.Upper), "lower": textual("lower", py.Lower),
		"capitalize": textual("capitalize", py.Capitalize), "title": textual("title", titleCase),
		"trim": filterTrim, "replace": filterReplace, "format": filterFormat, "center": filterCenter,
		"indent": filterIndent, "truncate": filterTruncate, "wordwrap": filterWordWrap, "wordcount": textual("wordcount", countWords),

		"escape": escape, "e": escape, "forceescape": escape, "safe": simple("safe", py.Str),
		"striptags": textual("striptags", stripTags), "urlencode": fallible("urlencode", urlEncode),
		"urlize": filterURLize, "xmlattr": filterXMLAttr,

		"length": length, "count": length, "list": fallible("list", toList), "join": filterJoin, "sum": filterSum,
		"first": filterFirst, "last": filterLast, "random": filterRandom, "reverse": fallible("reverse", reverse),
		"sort": filterSort, "dictsort": filterDictSort, "groupby": filterGroupBy,
		"min": extreme("min", -1), "max": extreme("max", 1),

		"map": lazy(filterMap), "unique": lazy(filterUnique), "items": lazy(filterItems),
		"batch": lazy(filterBatch), "slice": lazy(filterSlice),
		"select": lazy(selector("select", false, true)), "reject": lazy(selector("reject", false, false)),
		"selectattr": lazy(selector("selectattr", true, true)), "rejectattr": lazy(selector("rejectattr", true, false)),

		"as_text": marker("as_text"), "as_bool": marker("as_bool"), "as_number": marker("as_number"), "as_native": marker("as_native"),
		"is_list": simple("is_list", is[*py.List]),
	}
}

// fallible adapts a filter or test that takes no arguments.
func fallible[T any](name string, apply func(py.Value) (T, error)) builtin {
	return func(_ *frame, v py.Value, args py.Args) (py.Value, error) {
		if err := args.Bind(name); err != nil {
			return nil, err
		}
		return apply(v)
	}
}

// simple adapts one that also cannot fail.
func simple[T any](name string, apply func(py.Value) T) builtin {
	return fallible(name, func(v py.Value) (T, error) { return apply(v), nil })
}

// textual adapts one that also works on the text of any value.
func textual[T any](name string, apply func(string) T) builtin {
	return fallible(name, func(v py.Value) (T, error) { return apply(py.Str(v)), nil })
}

func filterDefault(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	fallback := py.Value("")
	var whenFalse bool
	err := args.Bind("default", "default_value?", &fallback, "boolean?", &whenFalse)
	if py.IsUndefined(v) || whenFalse && !py.Truth(v) {
		return fallback, err
	}
	return v, err
}

func filterAttr(f *frame, v py.Value, args py.Args) (py.Value, error) {
	var name string
	if err := args.Bind("attr", "name", &name); err != nil {
		return nil, err
	}
	if py.IsUndefined(v) {
		return f.item(v, name)
	}
	if attr, ok := py.GetAttr(v, name); ok {
		return attr, nil
	}
	return f.missingAttr(v, name), nil
}

// inconvertible reports the errors after which int and float give their default. An undefined value is not one.
func inconvertible(err error) bool { return errors.Is(err, py.ErrType) || errors.Is(err, py.ErrValue) }

func filterInt(_ *frame, v py.Value, args py.Args) (n py.Value, err error) {
	var fallback py.Value = int64(0)
	base := 10
	if err := args.Bind("int", "default?", &fallback, "base?", &base); err != nil {
		return nil, err
	}
	if text, ok := v.(string); !ok {
		n, err = py.ToInt(v)
	} else if n, err = py.ParseInt(text, base); err != nil {
		if number, floatErr := py.ParseFloat(text); floatErr == nil {
			n, err = py.ToInt(number)
		}
	}
	if inconvertible(err) {
		return fallback, nil
	}
	return n, err
}

func filterFloat(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	fallback := py.Value(0.0)
	if err := args.Bind("float", "default?", &fallback); err != nil {
		return nil, err
	}
	number, err := py.ToFloat(v)
	if inconvertible(err) {
		return fallback, nil
	}
	return number, err
}

func filterRound(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	digits, method := 0, "common"
	if err := args.Bind("round", "precision?", &digits, "method?", &method); err != nil {
		return nil, err
	}
	if method == "common" {
		return py.Round(v, digits)
	}
	if method != "ceil" && method != "floor" {
		return nil, py.ValueError("round's method must be 'common', 'ceil' or 'floor', not %s", py.Brief(method))
	}
	if !py.IsNumber(v) {
		return nil, wrongType(v, "round needs a number, not %s")
	}
	scale, err := py.Binary(py.Pow, int64(10), int64(digits))
	if err != nil {
		return nil, err
	}
	scaled, err := py.Binary(py.Mul, v, scale)
	if err != nil {
		return nil, err
	}
	whole, err := py.ToInt(scaled)
	if err != nil {
		return nil, err
	}
	direction := choose(method == "ceil", 1, -1)
	if order, _ := py.Compare(scaled, whole); order == direction {
		whole, _ = py.Binary(py.Add, whole, int64(direction))
	}
	return py.Binary(py.Div, whole, scale)
}

func filterFileSize(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	var binary bool
	if err := args.Bind("filesizeformat", "binary?", &binary); err != nil {
		return nil, err
	}
	size, err := py.ToFloat(v)
	base, prefixes := choose(binary, 1024.0, 1000.0), choose(binary, "KMGTPEZY", "kMGTPEZY")
	switch {
	case err != nil:
		return nil, err
	case size == 1:
		return "1 Byte", nil
	case size < base:
		whole, err := py.ToInt(size)
		return py.Str(whole) + " Bytes", err
	}
	power := 1
	for power < len(prefixes) && size >= math.Pow(base, float64(power+1)) {
		power++
	}
	return fmt.Sprintf("%.1f %c%s", size/math.Pow(base, float64(power)), prefixes[power-1], choose(binary, "iB", "B")), nil
}

// filterToJSON differs from dbt's tojson function: it sorts keys and is safe inside HTML.
func filterToJSON(_ *frame, v py.Value, args py.Args) (py.Value, error) {
	var indent py.Value
	if err := args.Bind("tojson", "indent?", &indent); err != nil {
		return nil, err
	}
	opts := py.JSONOptions{SortKeys: true, Multiline: indent != nil}
	var err error
	if opts.Multiline {
		if opts.Indent, err = indentation(indent); err != nil {
			return nil, err
		}
	}
	text, err := py.AppendJSON(nil, v, opts)
	return strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`).Replace(string(text)), err
}
