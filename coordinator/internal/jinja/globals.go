package jinja

import (
	"math/rand/v2"
	"strings"
	"sync"

	"tenon/coordinator/internal/py"
)

// tables is filled on first use, so that starting the program costs nothing.
var tables struct {
	once           sync.Once
	globals        map[string]py.Value
	filters, tests builtinKind
}

func fillTables() {
	tables.filters = builtinKind{"filter", newFilters()}
	tables.tests = builtinKind{"test", newTests()}
	tables.globals = map[string]py.Value{
		"range":     py.NewFunc("range", newRange),
		"dict":      dictClass{},
		"namespace": py.NewFunc("namespace", newNamespace),
		"cycler":    py.NewFunc("cycler", newCycler),
		"joiner":    py.NewFunc("joiner", newJoiner),
		"lipsum":    py.NewFunc("lipsum", lipsum),
	}
}

func globals() map[string]py.Value {
	tables.once.Do(fillTables)
	return tables.globals
}

func filterKind() *builtinKind {
	tables.once.Do(fillTables)
	return &tables.filters
}

func testKind() *builtinKind {
	tables.once.Do(fillTables)
	return &tables.tests
}

func newRange(args py.Args) (py.Value, error) {
	r := py.Range{Step: 1}
	var err error
	switch len(args.Positional) {
	case 0, 1:
		err = args.Bind("range", "stop", &r.Stop)
	case 2:
		err = args.Bind("range", "start", &r.Start, "stop", &r.Stop)
	default:
		err = args.Bind("range", "start", &r.Start, "stop", &r.Stop, "step", &r.Step)
	}
	switch {
	case err != nil:
		return nil, err
	case r.Step == 0:
		return nil, py.ValueError("a range's step cannot be zero")
	case r.Len() > MaxRange:
		return nil, py.LimitError("this range is longer than the limit of %d items", MaxRange)
	}
	return r, nil
}

// dictClass is the global dict.
type dictClass struct{}

func (dictClass) TypeName() string { return "type" }

func (dictClass) Repr() string { return "<class 'dict'>" }

func (dictClass) Call(args py.Args) (py.Value, error) {
	d := &py.Dict{}
	return d, d.UpdateFrom("dict", args)
}

func (dictClass) Attr(name string) (py.Value, bool) {
	if name != "fromkeys" {
		return nil, false
	}
	return py.GetAttr(&py.Dict{}, name)
}

// namespace is the one object whose attributes a set tag can assign.
type namespace struct{ attrs py.Dict }

func newNamespace(args py.Args) (py.Value, error) {
	ns := &namespace{}
	return ns, ns.attrs.UpdateFrom("namespace", args)
}

func (ns *namespace) TypeName() string { return "Namespace" }

func (ns *namespace) Attr(name string) (py.Value, bool) { return ns.attrs.Get(name) }

func (ns *namespace) AttrNames() []string { return ns.attrs.Names() }

func (ns *namespace) Wrapped() (string, py.Value, string) { return "<Namespace ", &ns.attrs, ">" }

type cycler struct {
	items py.Tuple
	pos   int
}

func newCycler(args py.Args) (py.Value, error) {
	if len(args.Positional) == 0 {
		return nil, py.TypeError("cycler() needs the values to cycle through")
	}
	return &cycler{items: args.Positional}, nil
}

func (c *cycler) TypeName() string { return "Cycler" }

func (c *cycler) AttrNames() []string { return []string{"current", "items", "pos", "next", "reset"} }

func (c *cycler) Attr(name string) (py.Value, bool) {
	switch name {
	case "current":
		return c.items[c.pos], true
	case "items":
		return c.items, true
	case "pos":
		return int64(c.pos), true
	case "next":
		return py.NewFunc(name, func(args py.Args) (py.Value, error) {
			current := c.items[c.pos]
			c.pos = (c.pos + 1) % len(c.items)
			return current, args.Bind(name)
		}), true
	case "reset":
		return py.NewFunc(name, func(args py.Args) (py.Value, error) {
			c.pos = 0
			return nil, args.Bind(name)
		}), true
	}
	return nil, false
}

func newJoiner(args py.Args) (py.Value, error) {
	var separator py.Value = ", "
	if err := args.Bind("joiner", "sep?", &separator); err != nil {
		return nil, err
	}
	next := py.Value("")
	return py.NewFunc("joiner", func(args py.Args) (py.Value, error) {
		current := next
		next = separator
		return current, args.Bind("joiner")
	}), nil
}

// lipsum returns paragraphs of random filler.
func lipsum(args py.Args) (py.Value, error) {
	count, html, fewest, most := 5, true, 20, 100
	if err := args.Bind("lipsum", "n?", &count, "html?", &html, "min?", &fewest, "max?", &most); err != nil {
		return nil, err
	}
	if fewest < 0 || most <= fewest {
		return nil, py.ValueError("lipsum() needs 0 <= min < max")
	}
	if err := py.CheckItems(min(max(count, 0), py.MaxItems+1) * min(most, py.MaxItems+1)); err != nil {
		return nil, err
	}
	vocabulary := strings.Fields("lorem ipsum dolor sit amet elit sed tempor ut labore et magna enim ad minim veniam quis nisi")
	paragraphs := make([]string, max(count, 0))
	for i := range paragraphs {
		words := make([]string, fewest+rand.IntN(most-fewest))
		for j := range words {
			words[j] = vocabulary[rand.IntN(len(vocabulary))]
		}
		paragraphs[i] = choose(html, "<p>", "") + py.Capitalize(strings.Join(words, " ")) + choose(html, ".</p>", ".")
	}
	return strings.Join(paragraphs, choose(html, "\n", "\n\n")), nil
}
