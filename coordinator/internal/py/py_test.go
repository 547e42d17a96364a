package py

// Python's behaviour as templates meet it is tested against Jinja2's output, in
// package jinja. These tests cover what only Go code can reach.

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestDictKeepsOrderThroughRandomEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	d, values := &Dict{}, map[string]Value{}
	var order []string
	for step := range 20_000 {
		key := fmt.Sprint(random.IntN(150))
		_, present := values[key]
		// The dict grows and shrinks in turn, across the sizes at which it is indexed and compacted.
		if random.IntN(10) < 1+8*(step/1000%2) {
			if _, ok := d.Delete(key); ok != present {
				t.Fatalf("step %d: Delete(%s) is %v", step, key, ok)
			}
			delete(values, key)
			order = slices.DeleteFunc(order, func(k string) bool { return k == key })
		} else {
			if d.Set(key, step); !present {
				order = append(order, key)
			}
			values[key] = step
		}
		if d.Value(key) != values[key] || d.Len() != len(order) || step%50 == 0 && !slices.Equal(d.Copy().Names(), order) {
			t.Fatalf("step %d: the dict has %v, want %v", step, d.Names(), order)
		}
	}
}

func TestNilContainersReadAsEmpty(t *testing.T) {
	var d *Dict
	var l *List
	if got := Repr(Tuple{d, l, d.Copy(), l.Copy(), d.Has("a"), Truth(d), Equal(d, &Dict{})}); got != "({}, [], {}, [], False, False, True)" {
		t.Error(got)
	}
}

func TestItemsOutliveChanges(t *testing.T) {
	l := ListOf([]int{1, 2, 3})
	before, duplicate := l.Items(), l.Copy()
	l.removeAt(1)
	l.Append("a")
	duplicate.Append("b")
	if got := Repr(Tuple{Tuple(before), l, duplicate}); got != "((1, 2, 3), [1, 3, 'a'], [1, 2, 3, 'b'])" {
		t.Error(got)
	}
}

func TestContainersAreSharedSafely(t *testing.T) {
	shared := &Dict{}
	var running sync.WaitGroup
	for worker := range 4 {
		running.Go(func() {
			for i := range 100 {
				log, _ := shared.SetDefault("log", &List{})
				log.(*List).Append(int64(i))
				shared.Set(fmt.Sprint(worker, i), Brief(shared))
			}
		})
	}
	if running.Wait(); shared.Len() != 401 || shared.Value("log").(*List).Len() != 400 {
		t.Errorf("entries were lost: %d remain", shared.Len())
	}
}

func TestDeepCopy(t *testing.T) {
	original := From(map[string]any{"b": []any{1, map[string]string{"k": "v"}}, "a": uint64(1 << 63)}).(*Dict)
	duplicate := DeepCopy(original).(*Dict)
	inner, _ := duplicate.Value("b").(*List).At(1)
	inner.(*Dict).Clear()
	if got := Repr(Tuple{original, duplicate}); got != "({'a': 9223372036854775808, 'b': [1, {'k': 'v'}]}, {'a': 9223372036854775808, 'b': [1, {}]})" {
		t.Error(got)
	}
	circular := &List{}
	circular.Append(circular, circular)
	if copied := DeepCopy(circular).(*List); copied == circular || copied.Len() != 2 {
		t.Error("a list that contains itself was not copied")
	}
}

func TestBind(t *testing.T) {
	for _, c := range []struct {
		args Args
		want string
	}{
		{Args{Positional: Tuple{"a"}}, "a 7 [] []"},
		{Args{Positional: Tuple{"a", nil, 1.5}}, "a 7 [1.5] []"},
		{Args{Keywords: []Keyword{{"tags", Tuple{"x"}}, {"size", true}, {"name", "a"}}}, "a 1 [] [x]"},
		{Args{}, "f() needs the argument 'name'"},
		{Args{Keywords: []Keyword{{"nme", "a"}}}, "f() has no argument named 'nme'\n  hint: did you mean \"name\"?"},
		{Args{Positional: Tuple{"a"}, Keywords: []Keyword{{"name", "b"}}}, "f() got the argument 'name' twice, by position and by name"},
		{Args{Positional: Tuple{nil}}, "the argument 'name' of f() must be a string, not None"},
		{Args{Positional: Tuple{Undefined{Name: "x"}}}, "'x' is undefined"},
		{Args{Positional: Tuple{"a"}, Keywords: []Keyword{{"tags", "x"}}}, "the argument 'tags' of f() must be a list of strings, not a str"},
	} {
		name, size := "", 7
		var rest []Value
		var tags []string
		err := c.args.Bind("f", "name", &name, "size?", &size, "*", &rest, "tags?", &tags)
		got := fmt.Sprintf("%s %d %v %v", name, size, rest, tags)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%v gives %q, want %q", c.args, got, c.want)
		}
	}
	var first Value
	var others *Dict
	if err := (Args{Keywords: []Keyword{{"b", "x"}, {"a", nil}}}).Bind("f", "a", &first, "**", &others); err != nil || Repr(others) != "{'b': 'x'}" {
		t.Errorf("** takes %s, %v", Repr(others), err)
	}
}

// cents is a number of another package.
type cents int64

func (c cents) HashKey() Value { return float64(c) / 100 }
func (c cents) JSON() Value    { return c.HashKey() }

func (c cents) Compare(other Value) (int, bool) {
	n, ok := other.(int64)
	return cmp.Compare(int64(c), n*100), ok
}

func (c cents) Binary(op Op, _ Value, reversed bool) (Value, bool, error) {
	return reversed, op == Add, nil
}

// record is a mapping of another package.
type record struct{}

func (record) Keys() []Value                { return Tuple{"id"} }
func (record) Item(key Value) (Value, bool) { return int64(1), key == "id" }

func TestObjectsGainAbilities(t *testing.T) {
	must := func(v Value, err error) Value {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return From(v)
	}
	items, _ := GetAttr(record{}, "items")
	got := Repr(Tuple{
		Equal(int64(2), cents(200)), must(Compare(int64(1), cents(150))), must(NewSet(int64(2), cents(200))),
		must(Binary(Add, "a", cents(1))), must(AppendJSON(nil, Tuple{cents(50)}, JSONOptions{})),
		must(Len(record{})), must(Contains(record{}, "id")), must(Call(items, Args{})), must(ToDict(record{})),
	})
	if want := "(True, -1, {2}, True, b'[0.5]', 1, True, dict_items([('id', 1)]), {'id': 1})"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if _, err := Binary(Sub, cents(1), int64(1)); !errors.Is(err, ErrType) {
		t.Errorf("an unsupported operation gives %v", err)
	}
}

var jsonSamples = map[string]string{
	` {"b": [1, -0, 2.50, 1E2, true, null], "a": {}, "b": []} `: `{"b": [], "a": {}}`,
	`[1, -0, 2.50, 1E2, 12345678901234567890, NaN, -Infinity]`:  `[1, 0, 2.5, 100.0, 12345678901234567890, NaN, -Infinity]`,
	`"é\u00e9\ud83d\ude00\/\n\u007f\ud800x"`:                    `"\u00e9\u00e9\ud83d\ude00/\n\u007f\ufffdx"`,
	``:                        "invalid JSON at line 1, column 1: expected a value",
	"[1,\n ]":                 "invalid JSON at line 2, column 2: expected a value",
	`{'a': 1}`:                "invalid JSON at line 1, column 2: expected a key in double quotes",
	`01`:                      "invalid JSON at line 1, column 2: there is more text after the value",
	`"\x"`:                    "invalid JSON at line 1, column 3: this is not an escape that JSON has",
	strings.Repeat("[", 2000): "invalid JSON at line 1, column 1002: it nests deeper than the limit of 1000 levels",
}

func rewriteJSON(text string) (string, error) {
	v, err := ParseJSON(text)
	if err != nil {
		return err.Error(), err
	}
	out, err := AppendJSON(nil, v, JSONOptions{})
	return string(out), err
}

func TestJSON(t *testing.T) {
	for text, want := range jsonSamples {
		if got, _ := rewriteJSON(text); got != want {
			t.Errorf("%.60s gives %s, want %s", text, got, want)
		}
	}
	opts := JSONOptions{Compact: true, SortKeys: true, Unicode: true, Default: func(v Value) (Value, error) { return Str(v), nil }}
	out, err := AppendJSON([]byte("x="), DictOf("é", Range{0, 2, 1}, "a", big.NewInt(1)), opts)
	if want := `x={"a":1,"é":"range(0, 2)"}`; string(out) != want || err != nil {
		t.Errorf("got %s, %v; want %s", out, err, want)
	}
}

func FuzzJSON(f *testing.F) {
	for text := range jsonSamples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, err := rewriteJSON(text)
		if err != nil {
			if !errors.Is(err, ErrValue) {
				t.Errorf("%q gives %v", text, err)
			}
			return
		}
		if twice, err := rewriteJSON(once); err != nil || twice != once && !strings.Contains(once, `\ufffd`) {
			t.Errorf("%q becomes %s and then %s", text, once, twice)
		}
	})
}

func FuzzFormat(f *testing.F) {
	for _, format := range []string{"%-5s %+.2f %#x", "%(a)r %%", "{0!r:>{1}} {a[0].b}", "{:*^+#012,.3f}"} {
		f.Add(format)
	}
	f.Fuzz(func(t *testing.T, format string) {
		values := Tuple{"é", int64(-12), 0.5}
		percent, percentErr := Interpolate(format, values[:min(strings.Count(format, "%"), len(values))])
		braces, bracesErr := formatMethod(format, "format", Args{Positional: values, Keywords: []Keyword{{"a", values}}})
		if !strings.ContainsAny(format, "%{}") && (percent != format || braces != format) {
			t.Errorf("plain text %q became %q, %v and %q, %v", format, percent, percentErr, braces, bracesErr)
		}
	})
}
