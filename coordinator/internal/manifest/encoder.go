package manifest

import (
	"slices"
	"strconv"

	"tenon/coordinator/internal/py"
)

// encoder takes a resource field by field. jsonEncoder makes text of it and
// valueEncoder Python values.
type encoder interface {
	// field starts a field whose name needs no escaping, and key any other.
	field(name string)
	key(name string)
	beginObject()
	endObject()
	beginArray()
	endArray()
	null()
	boolean(bool)
	// name is a string that identifies something, and so is never masked.
	name(string)
	// text is a string that may hold a secret.
	text(string)
	value(py.Value)
	config(*Config)
}

// writer adds the shapes of field that recur to an encoder.
type writer struct {
	encoder
	// createdAt is every resource's `created_at`, in seconds since 1970.
	createdAt py.Value
	// artifact leaves out what dbt keeps only in memory.
	artifact bool
}

func (w *writer) nameField(field, name string) {
	w.field(field)
	w.name(name)
}

func (w *writer) textField(field, text string) {
	w.field(field)
	w.text(text)
}

// optional writes "" as null.
func (w *writer) optional(field, name string) {
	w.field(field)
	if name == "" {
		w.null()
	} else {
		w.name(name)
	}
}

func (w *writer) boolField(field string, value bool) {
	w.field(field)
	w.boolean(value)
}

func (w *writer) optionalBool(field string, value *bool) {
	w.field(field)
	if value == nil {
		w.null()
	} else {
		w.boolean(*value)
	}
}

func (w *writer) valueField(field string, value py.Value) {
	w.field(field)
	if value == nil {
		w.null()
	} else {
		w.value(value)
	}
}

// dictField writes nil as an empty object.
func (w *writer) dictField(field string, dict *py.Dict) {
	w.field(field)
	if dict == nil {
		w.beginObject()
		w.endObject()
	} else {
		w.value(dict)
	}
}

// optionalDict writes nil as null.
func (w *writer) optionalDict(field string, dict *py.Dict) {
	w.field(field)
	if dict == nil {
		w.null()
	} else {
		w.value(dict)
	}
}

// inline writes a dict's entries as fields of the open object.
func (w *writer) inline(dict *py.Dict) {
	for key, value := range dict.All() {
		w.key(key)
		w.value(value)
	}
}

func (w *writer) names(names ...string) {
	w.beginArray()
	for _, name := range names {
		w.name(name)
	}
	w.endArray()
}

func (w *writer) namesField(field string, names []string) {
	w.field(field)
	w.beginArray()
	for _, name := range names {
		w.name(name)
	}
	w.endArray()
}

func (w *writer) objectField(field string) {
	w.field(field)
	w.beginObject()
}

func (w *writer) arrayField(field string) {
	w.field(field)
	w.beginArray()
}

func (w *writer) nullField(field string) {
	w.field(field)
	w.null()
}

// jsonEncoder appends JSON with the separators of Python's json.dumps.
type jsonEncoder struct {
	buf []byte
	// comma is set after a value, when the next one needs a separator.
	comma bool
	scrub func(string) string
	// configs remembers the text of configs, which many nodes share.
	configs map[*Config][]byte
}

func (e *jsonEncoder) separate() {
	if e.comma {
		e.buf = append(e.buf, ',', ' ')
	}
	e.comma = true
}

func (e *jsonEncoder) field(name string) {
	e.separate()
	e.buf = append(append(append(e.buf, '"'), name...), '"', ':', ' ')
	e.comma = false
}

func (e *jsonEncoder) key(name string) {
	e.name(name)
	e.buf = append(e.buf, ':', ' ')
	e.comma = false
}

func (e *jsonEncoder) begin(bracket byte) {
	e.separate()
	e.buf = append(e.buf, bracket)
	e.comma = false
}

func (e *jsonEncoder) end(bracket byte) {
	e.buf = append(e.buf, bracket)
	e.comma = true
}

func (e *jsonEncoder) beginObject() { e.begin('{') }
func (e *jsonEncoder) endObject()   { e.end('}') }
func (e *jsonEncoder) beginArray()  { e.begin('[') }
func (e *jsonEncoder) endArray()    { e.end(']') }

func (e *jsonEncoder) null() {
	e.separate()
	e.buf = append(e.buf, "null"...)
}

func (e *jsonEncoder) boolean(value bool) {
	e.separate()
	e.buf = strconv.AppendBool(e.buf, value)
}

func (e *jsonEncoder) name(name string) {
	e.separate()
	e.buf = py.AppendJSONString(e.buf, name)
}

func (e *jsonEncoder) text(text string) {
	if e.scrub != nil && text != "" {
		text = e.scrub(text)
	}
	e.name(text)
}

func (e *jsonEncoder) value(value py.Value) { e.nested(value, 0) }

func (e *jsonEncoder) nested(value py.Value, depth int) {
	if depth > py.MaxDepth {
		e.null()
		return
	}
	switch value := value.(type) {
	case nil, py.Undefined:
		e.null()
	case bool:
		e.boolean(value)
	case string:
		e.text(value)
	case *py.Dict:
		e.beginObject()
		for key, item := range value.Pairs() {
			e.key(jsonKey(key))
			e.nested(item, depth+1)
		}
		e.endObject()
	case *py.List, py.Tuple:
		e.beginArray()
		for _, item := range Items(value) {
			e.nested(item, depth+1)
		}
		e.endArray()
	default:
		e.other(value)
	}
}

// other writes a number or an object in its JSON form, or else as its text.
func (e *jsonEncoder) other(value py.Value) {
	encoded, err := py.AppendJSON(nil, value, py.JSONOptions{})
	if err != nil {
		e.text(py.Str(value))
		return
	}
	e.separate()
	e.buf = append(e.buf, encoded...)
}

func jsonKey(key py.Value) string {
	switch key := key.(type) {
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(key)
	}
	return py.Str(key)
}

func (e *jsonEncoder) config(config *Config) {
	e.separate()
	if known, ok := e.configs[config]; ok {
		e.buf = append(e.buf, known...)
		return
	}
	start := len(e.buf)
	e.comma = false
	e.value(config.Dict())
	if len(e.configs) >= rememberedConfigs {
		clear(e.configs)
	}
	e.configs[config] = slices.Clone(e.buf[start:])
}

// rememberedConfigs bounds the memory spent on projects whose nodes share no configs.
const rememberedConfigs = 256

// valueEncoder builds values that share nothing with the manifest.
type valueEncoder struct {
	// open holds the dicts and lists that are not yet ended, outermost first.
	open     []py.Value
	pending  string
	result   py.Value
	omitNone bool
}

func (e *valueEncoder) add(value py.Value) {
	if len(e.open) == 0 {
		e.result = value
		return
	}
	switch parent := e.open[len(e.open)-1].(type) {
	case *py.Dict:
		parent.Set(e.pending, value)
	case *py.List:
		parent.Append(value)
	}
}

func (e *valueEncoder) begin(container py.Value) {
	e.add(container)
	e.open = append(e.open, container)
}

func (e *valueEncoder) field(name string)    { e.pending = name }
func (e *valueEncoder) key(name string)      { e.pending = name }
func (e *valueEncoder) beginObject()         { e.begin(py.NewDict(0)) }
func (e *valueEncoder) endObject()           { e.open = e.open[:len(e.open)-1] }
func (e *valueEncoder) beginArray()          { e.begin(py.NewList()) }
func (e *valueEncoder) endArray()            { e.endObject() }
func (e *valueEncoder) boolean(value bool)   { e.add(value) }
func (e *valueEncoder) name(name string)     { e.add(name) }
func (e *valueEncoder) text(text string)     { e.add(text) }
func (e *valueEncoder) value(value py.Value) { e.add(py.DeepCopy(value)) }

func (e *valueEncoder) null() {
	if !e.omitNone {
		e.add(nil)
	}
}

func (e *valueEncoder) config(config *Config) {
	e.beginObject()
	for key, value := range config.Dict().All() {
		if e.pending = key; value == nil {
			e.null()
		} else {
			e.value(value)
		}
	}
	e.endObject()
}

func valueOf(omitNone bool, describe func(*writer)) *py.Dict {
	values := &valueEncoder{omitNone: omitNone}
	describe(&writer{encoder: values, createdAt: 0.0})
	return dictOf(values.result)
}

// Value returns the node as a new dict with the fields of manifest.json, as
// Jinja's `graph` and `ls --output json` show it.
func (n *Node) Value() *py.Dict { return valueOf(false, n.describe) }

// CompactValue is Value without the fields that are null, as Jinja's `model` shows it.
func (n *Node) CompactValue() *py.Dict { return valueOf(true, n.describe) }

// Value returns the macro as a new dict with the fields of manifest.json.
func (m *Macro) Value() *py.Dict { return valueOf(false, m.describe) }

// Value returns the group as a new dict with the fields of manifest.json.
func (g *Group) Value() *py.Dict { return valueOf(false, g.describe) }

// Value returns the column as a new dict with the fields of manifest.json.
func (c *Column) Value() *py.Dict {
	return valueOf(false, func(w *writer) { c.describe(w, nil) })
}
