package pylib

import (
	"strings"
	"sync"

	"tenon/coordinator/internal/py"
)

// The re module's flags, with Python's values.
const (
	flagIgnoreCase = 2
	flagLocale     = 4
	flagMultiline  = 8
	flagDotAll     = 16
	flagUnicode    = 32
	flagVerbose    = 64
	flagASCII      = 256
)

type flagName struct {
	value       int
	short, long string
}

func flagNames() []flagName {
	return []flagName{
		{flagIgnoreCase, "I", "IGNORECASE"}, {flagLocale, "L", "LOCALE"}, {flagMultiline, "M", "MULTILINE"},
		{flagDotAll, "S", "DOTALL"}, {flagUnicode, "U", "UNICODE"}, {flagVerbose, "X", "VERBOSE"}, {flagASCII, "A", "ASCII"},
	}
}

// cachedPatterns bounds the compiled patterns that one re module keeps.
const cachedPatterns = 512

type patternKey struct {
	source string
	flags  int
}

type patternCache struct {
	mu       sync.Mutex
	patterns map[patternKey]*pattern
}

func (c *patternCache) compile(given py.Value, flags int) (*pattern, error) {
	if compiled, ok := given.(*pattern); ok {
		if flags != 0 {
			return nil, py.ValueError("a compiled pattern takes no more flags")
		}
		return compiled, nil
	}
	source, ok := given.(string)
	if !ok {
		return nil, py.TypeError("a pattern must be a string, not %s", py.Describe(given))
	}
	key := patternKey{source, flags}
	c.mu.Lock()
	defer c.mu.Unlock()
	if compiled := c.patterns[key]; compiled != nil {
		return compiled, nil
	}
	compiled, err := compilePattern(source, flags)
	if err != nil {
		return nil, err
	}
	if c.patterns == nil || len(c.patterns) >= cachedPatterns {
		c.patterns = map[patternKey]*pattern{}
	}
	c.patterns[key] = compiled
	return compiled, nil
}

func reModule() *py.Dict {
	cache := &patternCache{}
	module := py.DictOf("NOFLAG", 0)
	for _, name := range []string{"compile", "match", "fullmatch", "search", "findall", "finditer", "split", "sub", "subn"} {
		module.Set(name, py.NewFunc(name, func(args py.Args) (py.Value, error) {
			var source py.Value
			var flags int
			call := patternCall{name: name}
			if err := args.Bind(name, append(append([]any{"pattern", &source}, call.params()...), "flags?", &flags)...); err != nil {
				return nil, err
			}
			compiled, err := cache.compile(source, flags)
			if err != nil || name == "compile" {
				return compiled, err
			}
			return call.run(compiled, []rune(call.text), args)
		}))
	}
	escape, _ := unary("escape", "pattern", escapePattern)
	module.Set("escape", escape)
	purge, _ := getter("purge", func() py.Value {
		cache.mu.Lock()
		defer cache.mu.Unlock()
		cache.patterns = nil
		return nil
	})
	module.Set("purge", purge)
	for _, flag := range flagNames() {
		module.Set(flag.short, int64(flag.value))
		module.Set(flag.long, int64(flag.value))
	}
	return module
}

func escapePattern(text string) (py.Value, error) {
	var escaped strings.Builder
	for _, r := range text {
		if strings.ContainsRune("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String(), nil
}

// patternCall is a call of one of the functions that the module and a compiled pattern share.
type patternCall struct {
	name        string
	text        string
	replacement py.Value
	// limit is count or maxsplit; 0 means all.
	limit int
	start int
}

func (c *patternCall) params() []any {
	switch c.name {
	case "compile":
		return nil
	case "sub", "subn":
		return []any{"repl", &c.replacement, "string", &c.text, "count?", &c.limit}
	case "split":
		return []any{"string", &c.text, "maxsplit?", &c.limit}
	}
	return []any{"string", &c.text}
}

func (c *patternCall) run(p *pattern, text []rune, args py.Args) (py.Value, error) {
	switch c.name {
	case "match":
		return c.first(p, atStart, text)
	case "fullmatch":
		return c.first(p, wholly, text)
	case "search":
		return c.first(p, anywhere, text)
	}
	matches, err := p.findAll(c.text, text, c.start, c.limit)
	if err != nil {
		return nil, err
	}
	var items []py.Value
	switch c.name {
	case "finditer":
		return py.NewGenerator("callable_iterator", py.IterSlice(py.ListOf(matches).Items()).Next), nil
	case "findall":
		for _, m := range matches {
			if p.groups > 1 {
				items = append(items, m.groups(""))
			} else {
				items = append(items, m.group(p.groups, ""))
			}
		}
	case "split":
		end := 0
		for _, m := range matches {
			items = append(append(items, string(text[end:m.spans[0][0]])), m.groups(nil)...)
			end = m.spans[0][1]
		}
		items = append(items, string(text[end:]))
	default:
		replaced, err := c.substitute(p, text, matches, args)
		if c.name == "subn" {
			return py.Tuple{replaced, int64(len(matches))}, err
		}
		return replaced, err
	}
	return py.NewList(items...), nil
}

// first gives a match or None.
func (c *patternCall) first(p *pattern, how anchoring, text []rune) (py.Value, error) {
	found, err := p.find(how, c.text, text, c.start)
	if found == nil {
		return nil, err
	}
	return found, nil
}

func (c *patternCall) substitute(p *pattern, text []rune, matches []*match, args py.Args) (string, error) {
	replace := func(m *match) (string, error) {
		result, err := py.Call(c.replacement, args.With(m))
		return py.Str(result), err
	}
	if source, isText := c.replacement.(string); isText {
		pieces, err := p.parseTemplate(source)
		if err != nil {
			return "", err
		}
		replace = pieces.expand
	} else if _, callable := c.replacement.(py.Callable); !callable {
		return "", py.TypeError("a replacement must be a string or a macro, not %s", py.Describe(c.replacement))
	}
	var replaced strings.Builder
	end := 0
	for _, m := range matches {
		piece, err := replace(m)
		if err != nil {
			return "", err
		}
		replaced.WriteString(string(text[end:m.spans[0][0]]))
		replaced.WriteString(piece)
		if err := py.CheckText(replaced.Len()); err != nil {
			return "", err
		}
		end = m.spans[0][1]
	}
	replaced.WriteString(string(text[end:]))
	return replaced.String(), nil
}
