package manifest

// FieldReader gives the JSON of single fields of nodes, at far less cost than
// Node.Value. It serves one goroutine.
type FieldReader struct {
	spans spanEncoder
}

// spanEncoder notes where the value of each of a resource's own fields lies in the text.
type spanEncoder struct {
	jsonEncoder
	depth  int
	fields []span
}

type span struct {
	name       string
	start, end int
}

// NewFieldReader returns a reader that has no node yet.
func NewFieldReader() *FieldReader {
	return &FieldReader{spanEncoder{jsonEncoder: jsonEncoder{configs: map[*Config][]byte{}}}}
}

// Load makes Field answer for node.
func (r *FieldReader) Load(node *Node) {
	e := &r.spans
	e.buf, e.comma, e.fields = e.buf[:0], false, e.fields[:0]
	node.describe(&writer{encoder: e, createdAt: 0.0})
}

// Field returns a field's JSON, which is good until the next Load, or nil if the node has no such field.
func (r *FieldReader) Field(name string) []byte {
	for _, field := range r.spans.fields {
		if field.name == name {
			return r.spans.buf[field.start:field.end]
		}
	}
	return nil
}

func (e *spanEncoder) field(name string) { e.start(name, e.jsonEncoder.field) }
func (e *spanEncoder) key(name string)   { e.start(name, e.jsonEncoder.key) }

func (e *spanEncoder) start(name string, write func(string)) {
	e.finish()
	write(name)
	if e.depth == 1 {
		e.fields = append(e.fields, span{name: name, start: len(e.buf)})
	}
}

func (e *spanEncoder) finish() {
	if e.depth == 1 && len(e.fields) > 0 {
		e.fields[len(e.fields)-1].end = len(e.buf)
	}
}

func (e *spanEncoder) beginObject() {
	e.depth++
	e.jsonEncoder.beginObject()
}

func (e *spanEncoder) endObject() {
	e.finish()
	e.depth--
	e.jsonEncoder.endObject()
}
