package scope

import (
	"strconv"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// BuiltinPackage is the package of the built-in macros.
const BuiltinPackage = "dbt"

// Library is what one Go package adds to Jinja.
type Library struct {
	Macros []Builtin
	// Functions are further names of every context, such as load_agate_table.
	Functions []Method
	// AdapterMethods are further methods of `adapter`.
	AdapterMethods []Method
}

// Builtin is a macro that tenon brings. Exactly one of Body, Func and Dispatch is set.
type Builtin struct {
	// Path is the file that holds the macro in dbt, such as "macros/utils/hash.sql".
	Path string
	Name string
	// Params is the text between the macro's parentheses. Unless Body is set, a
	// default must be none, a boolean, an integer, a plain string, [] or {}.
	Params string

	// Body is the Jinja between the macro's tags.
	Body string
	Func Func
	// Dispatch hands the arguments to `adapter.dispatch(Name, 'dbt')`.
	Dispatch bool

	// Calls names the macros that Func stands for or may call, for the manifest.
	Calls []string
	// Languages is a materialization's `supported_languages`.
	Languages []string
	// InAdapter puts the macro in the adapter's package, unless the plugin brings one of that name.
	InAdapter bool
}

// Dispatched returns a macro that dispatches under b's name, and b as its default__ form.
func Dispatched(b Builtin) []Builtin {
	front := Builtin{Path: b.Path, Name: b.Name, Params: b.Params, Dispatch: true}
	b.Name = defaultPrefix + "__" + b.Name
	return []Builtin{front, b}
}

// Method is a function of the context or of `adapter`.
type Method struct {
	Name string
	// Params is as in Builtin, but a parameter with no default is required.
	Params string
	Func   Func
	// WhenParsing, if set, gives the result in place of Func while `execute` is false.
	WhenParsing func() py.Value
}

// Func is the body of a macro or method in Go.
type Func func(c *Context, call *Call) (py.Value, error)

// Call is one call of a Func.
type Call struct {
	// Args holds a value for each parameter. One that was left out and has no default is Undefined.
	Args []py.Value
	// Caller is the body of a `call` block, or nil.
	Caller py.Value
	// Origin is the render that makes the call, or nil.
	Origin py.Origin

	name   string
	params []param
}

// Text returns an argument as it prints, and "" for none.
func (call *Call) Text(i int) string {
	if call.Args[i] == nil {
		return ""
	}
	return py.Str(call.Args[i])
}

// Body renders the body of the `call` block.
func (call *Call) Body() (string, error) {
	if call.Caller == nil {
		return "", mistake("%s needs a body", call.name).WithHint("write {%% call %s(...) %%} ... {%% endcall %%}", call.name)
	}
	body, err := py.Call(call.Caller, py.Args{Origin: call.Origin})
	return py.Str(body), err
}

// Arg returns an argument that must be a T. The noun, such as "a relation", is for the error.
func Arg[T any](call *Call, i int, noun string) (T, error) {
	value, ok := call.Args[i].(T)
	if ok {
		return value, nil
	}
	name := strings.TrimPrefix(call.name, defaultPrefix+"__")
	return value, py.TypeError("the argument `%s` of %s() must be %s, not %s", call.params[i].name, name, noun, py.Describe(call.Args[i]))
}

type param struct {
	name string
	// fallback is the default as written, or "".
	fallback string
}

func parseParams(text string) []param {
	var params []param
	var quote rune
	start := 0
	for i, c := range text + "," {
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == ',':
			if name, fallback, _ := strings.Cut(text[start:i], "="); strings.TrimSpace(name) != "" {
				params = append(params, param{strings.TrimSpace(name), strings.TrimSpace(fallback)})
			}
			start = i + 1
		}
	}
	return params
}

func (p param) defaultValue() py.Value {
	switch p.fallback {
	case "":
		return py.Undefined{Name: p.name}
	case "none", "None":
		return nil
	case "true", "True":
		return true
	case "false", "False":
		return false
	case "[]":
		return py.NewList()
	case "{}":
		return py.NewDict(0)
	}
	if number, err := strconv.ParseInt(p.fallback, 10, 64); err == nil {
		return number
	}
	return p.fallback[1 : len(p.fallback)-1]
}

// absent marks a parameter that no argument has filled yet.
type absent struct{}

// bind matches arguments to parameters. Macros may leave any out; methods, which are strict, may not.
func bind(name string, params []param, args py.Args, strict bool) (*Call, error) {
	if len(args.Positional) > len(params) {
		return nil, py.TypeError("%s() takes at most %d arguments, but was given %d", name, len(params), len(args.Positional))
	}
	call := &Call{Args: args.Positional, Origin: args.Origin, name: name, params: params}
	if len(args.Positional) == len(params) && len(args.Keywords) == 0 {
		return call, nil
	}
	call.Args = make([]py.Value, len(params))
	for i := copy(call.Args, args.Positional); i < len(params); i++ {
		call.Args[i] = absent{}
	}
	for _, keyword := range args.Keywords {
		if err := call.setKeyword(keyword); err != nil {
			return nil, err
		}
	}
	for i, value := range call.Args {
		if _, left := value.(absent); !left {
			continue
		}
		if strict && params[i].fallback == "" {
			return nil, py.TypeError("%s() needs the argument `%s`", name, params[i].name)
		}
		call.Args[i] = params[i].defaultValue()
	}
	return call, nil
}

func (call *Call) setKeyword(keyword py.Keyword) error {
	for i, p := range call.params {
		if p.name != keyword.Name {
			continue
		}
		if _, free := call.Args[i].(absent); !free {
			return py.TypeError("%s() was given the argument `%s` twice", call.name, p.name)
		}
		call.Args[i] = keyword.Value
		return nil
	}
	if keyword.Name == "caller" {
		call.Caller = keyword.Value
		return nil
	}
	return py.TypeError("%s() takes no keyword argument '%s'", call.name, keyword.Name).Suggest(keyword.Name, paramNames(call.params))
}

func paramNames(params []param) []string {
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.name
	}
	return names
}

// method is a Method whose parameters have been read.
type method struct {
	Method
	params []param
}

func indexMethods(into map[string]*method, methods []Method) {
	for _, m := range methods {
		into[m.Name] = &method{m, parseParams(m.Params)}
	}
}

// boundMethod is a method as a value of one context.
type boundMethod struct {
	context *Context
	*method
}

func (boundMethod) TypeName() string { return "method" }

func (b boundMethod) Call(args py.Args) (py.Value, error) {
	if b.WhenParsing != nil && !b.context.Executing() {
		return b.WhenParsing(), nil
	}
	call, err := bind(b.Name, b.params, args, true)
	if err != nil {
		return nil, err
	}
	defer b.context.enter(args.Origin)()
	return b.Func(b.context, call)
}

// mistake is an error in a project's Jinja. The template that meets it adds the position.
func mistake(format string, args ...any) *diag.Diagnostic {
	return diag.New(diag.Compilation, diag.Pos{}, format, args...)
}
