package yaml

import (
	"errors"
	"io"
	"strings"

	goyaml "go.yaml.in/yaml/v4"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

const (
	// MaxDepth bounds how deep lists and mappings nest, through aliases too.
	MaxDepth = 200
	// MaxAliasedValues bounds the values that all of a file's aliases stand for together.
	MaxAliasedValues = 2_000_000
)

// Duplicate is a key written twice in one mapping. The later value is kept.
type Duplicate struct {
	Name          string
	First, Second diag.Pos
}

// Parse reads the one document in text. An empty file gives a null node.
func Parse(file, text string) (*Node, error) {
	root, _, err := ParseChecked(file, text)
	return root, err
}

// ParseChecked is Parse, and also lists the keys that were written twice, of which dbt warns.
func ParseChecked(file, text string) (root *Node, duplicates []Duplicate, err error) {
	defer diag.Recover(&err)
	text = strings.TrimPrefix(text, "\uFEFF")
	document, err := composeLeniently(file, text)
	if err != nil {
		return nil, nil, err
	}
	if document == nil {
		return &Node{Pos: diag.Pos{File: file, Line: 1, Column: 1}}, nil, nil
	}
	b := builder{file: file, slabSize: min(len(text)/8+1, 256)}
	root, err = b.build(document, 0)
	return root, b.duplicates, err
}

// compose returns the library's untyped tree of the file's document, or nil if it has none.
func compose(file, text string) (*goyaml.Node, error) {
	loader, err := goyaml.NewLoader(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	var found *goyaml.Node
	for {
		var document goyaml.Node
		if err := loader.Load(&document); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		content := document.Content[0]
		switch {
		case content.Kind == goyaml.ScalarNode && content.Value == "" && content.Style == 0:
			// A stray `---` with nothing after it has only one meaning.
		case found != nil:
			return nil, diag.New(diag.Parsing, diag.Pos{File: file, Line: document.Line, Column: document.Column},
				"a second YAML document begins here, and a file may hold only one").
				WithHint("remove the `---` line, or move what follows it to a file of its own")
		default:
			found = content
		}
	}
}

// builder turns the library's tree into ours.
type builder struct {
	file       string
	duplicates []Duplicate
	anchors    map[*goyaml.Node]anchored
	// values counts the nodes so far as if aliases were written out; aliased is the part due to aliases.
	values, aliased int
	deepest         int
	// slab hands out nodes, to spare an allocation for each.
	slab     []Node
	slabSize int
}

// anchored is a finished node that aliases may name.
type anchored struct {
	node           *Node
	values, height int
}

func (b *builder) pos(source *goyaml.Node) diag.Pos {
	return diag.Pos{File: b.file, Line: source.Line, Column: source.Column}
}

func (b *builder) fail(source *goyaml.Node, format string, args ...any) *diag.Diagnostic {
	return diag.New(diag.Parsing, b.pos(source), format, args...)
}

func (b *builder) build(source *goyaml.Node, depth int) (*Node, error) {
	if source.Kind == goyaml.AliasNode {
		return b.alias(source, depth)
	}
	if source.Anchor == "" {
		return b.node(source, depth)
	}
	valuesBefore, deepestBefore := b.values, b.deepest
	b.deepest = depth
	node, err := b.node(source, depth)
	if b.anchors == nil {
		b.anchors = map[*goyaml.Node]anchored{}
	}
	b.anchors[source] = anchored{node: node, values: b.values - valuesBefore, height: b.deepest - depth}
	b.deepest = max(b.deepest, deepestBefore)
	return node, err
}

func (b *builder) alias(source *goyaml.Node, depth int) (*Node, error) {
	anchor, finished := b.anchors[source.Alias]
	if !finished {
		return nil, b.fail(source, "the alias *%s stands inside the value that it names", source.Value)
	}
	b.values += anchor.values
	if b.aliased += anchor.values; b.aliased > MaxAliasedValues {
		return nil, b.fail(source, "this file's aliases expand to more than the limit of %d values", MaxAliasedValues)
	}
	return anchor.node, b.reach(source, depth+anchor.height)
}

func (b *builder) reach(source *goyaml.Node, depth int) error {
	if b.deepest = max(b.deepest, depth); depth > MaxDepth {
		return b.fail(source, tooDeep, MaxDepth)
	}
	return nil
}

const tooDeep = "lists and mappings nest deeper than the limit of %d levels"

func (b *builder) node(source *goyaml.Node, depth int) (*Node, error) {
	if err := b.reach(source, depth); err != nil {
		return nil, err
	}
	if len(b.slab) == 0 {
		b.slab = make([]Node, b.slabSize)
	}
	node := &b.slab[0]
	b.slab = b.slab[1:]
	b.values++
	node.Pos = b.pos(source)
	switch {
	case source.Kind == goyaml.ScalarNode:
		return node, b.scalar(node, source)
	case source.Kind == goyaml.MappingNode && (source.Tag == "!!map" || source.Tag == "!!set"):
		return node, b.mapping(node, source, depth+1)
	case source.Kind == goyaml.SequenceNode && (source.Tag == "!!seq" || source.Tag == "!!omap" || source.Tag == "!!pairs"):
		return node, b.sequence(node, source, depth+1)
	}
	return nil, b.unknownTag(source)
}

func (b *builder) unknownTag(source *goyaml.Node) error {
	return b.fail(source, "the YAML tag %s cannot be used here", source.Tag).
		WithHint("put quotes around a value that begins with `!`")
}

func (b *builder) sequence(node *Node, source *goyaml.Node, depth int) (err error) {
	node.Kind, node.Items = Sequence, make([]*Node, len(source.Content))
	for i, item := range source.Content {
		if node.Items[i], err = b.build(item, depth); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) mapping(node *Node, source *goyaml.Node, depth int) error {
	own := entrySet{entries: make([]Entry, 0, len(source.Content)/2)}
	var merged entrySet
	for i := 0; i < len(source.Content); i += 2 {
		key, err := b.build(source.Content[i], depth)
		if err != nil {
			return err
		}
		if key.Kind != Scalar {
			return b.compoundKey(source, key)
		}
		value, err := b.build(source.Content[i+1], depth)
		if err != nil {
			return err
		}
		if key.Text == "<<" && !key.Quoted {
			if err := merged.merge(key, value); err != nil {
				return err
			}
		} else if earlier := own.put(Entry{Name: key.Text, Key: key, Value: value}); earlier != nil {
			b.duplicates = append(b.duplicates, Duplicate{Name: key.Text, First: earlier.Pos, Second: key.Pos})
		}
	}
	node.Kind, node.Entries = Mapping, own.entries
	if len(merged.entries) > 0 {
		merged.putAll(own.entries)
		node.Entries = merged.entries
	}
	return nil
}

// compoundKey explains a key that is a list or mapping, which is how YAML reads a bare `{{ x }}`.
func (b *builder) compoundKey(mapping *goyaml.Node, key *Node) error {
	if key.Kind == Mapping && mapping.Style&goyaml.FlowStyle != 0 {
		return b.fail(mapping, "a value that begins with `{{` must be in quotes").WithHint(quoteJinja)
	}
	return diag.New(diag.Parsing, key.Pos, "a key must be a single value, not %s", key.Describe()).
		WithHint("put quotes around the key")
}

// entrySet keeps pairs as a Python dict does: a repeated key keeps its place and takes the new value.
type entrySet struct {
	entries []Entry
	// index is made once searching would be slower.
	index map[py.Value]int
}

const searchedEntries = 16

// put adds a pair and returns the key that it replaced, if any.
func (s *entrySet) put(entry Entry) (earlier *Node) {
	if at := s.find(entry.Key); at >= 0 {
		earlier = s.entries[at].Key
		s.entries[at] = entry
		return earlier
	}
	s.entries = append(s.entries, entry)
	if len(s.entries) > searchedEntries {
		if s.index == nil {
			s.index = make(map[py.Value]int, cap(s.entries))
		}
		for i := len(s.index); i < len(s.entries); i++ {
			s.index[identity(s.entries[i].Key)] = i
		}
	}
	return nil
}

func (s *entrySet) find(key *Node) int {
	wanted := identity(key)
	if s.index != nil {
		if at, found := s.index[wanted]; found {
			return at
		}
		return -1
	}
	for i, entry := range s.entries {
		if identity(entry.Key) == wanted {
			return i
		}
	}
	return -1
}

// identity is a key in a form that == compares.
func identity(key *Node) py.Value {
	switch key.Scalar.(type) {
	case string, int64, bool, nil:
		return key.Scalar
	}
	return [1]string{py.Repr(key.Scalar)}
}

func (s *entrySet) putAll(entries []Entry) {
	for _, entry := range entries {
		s.put(entry)
	}
}

// merge applies `<<: value`. In a list of mappings, the first wins.
func (s *entrySet) merge(key, value *Node) error {
	sources := []*Node{value}
	if value.Kind == Sequence {
		sources = value.Items
	}
	for i := len(sources) - 1; i >= 0; i-- {
		if sources[i].Kind != Mapping {
			return diag.New(diag.Parsing, key.Pos, "`<<` merges a mapping or a list of mappings, not %s", sources[i].Describe())
		}
		s.putAll(sources[i].Entries)
	}
	return nil
}
