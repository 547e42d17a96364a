// Package yaml reads and writes YAML as PyYAML does, because that is what dbt
// projects are written for: `yes` is true, `0o17` is text, the last of two equal
// keys wins and `<<` merges mappings.
//
// Parse gives a tree of Node, each with its place in the file. Node.Value turns
// a tree into Python values, and Dump turns those into text.
package yaml

import (
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/pylib"
)

// Kind is the shape of a Node.
type Kind uint8

// The shapes of a Node.
const (
	Scalar Kind = iota
	Sequence
	Mapping
)

// Node is one value in a YAML file. Aliases share the node of their anchor, so
// treat a tree as read-only. A nil *Node reads as null, which lets calls chain:
// root.Get("config").Get("tags").
type Node struct {
	Kind Kind
	// Quoted is set for a scalar in quotes or in a `|` or `>` block.
	Quoted bool
	block  bool
	Pos    diag.Pos
	// Text is a scalar before it was given a type: "1.10" where Scalar is 1.1.
	Text string
	// Scalar is nil, a bool, an integer, a float64, a string, a pylib.Date or a pylib.DateTime.
	Scalar py.Value
	// Items holds a sequence's values.
	Items []*Node
	// Entries holds a mapping's pairs in order, with merges applied and each key once.
	Entries []Entry
}

// Entry is one pair of a mapping.
type Entry struct {
	// Name is the key's text, whatever its type.
	Name string
	// Key is always a scalar.
	Key   *Node
	Value *Node
}

// IsNull reports whether the value is absent, empty, `~` or `null`.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Scalar && n.Scalar == nil }

// IsMapping reports whether n is a mapping.
func (n *Node) IsMapping() bool { return n != nil && n.Kind == Mapping }

// IsSequence reports whether n is a sequence.
func (n *Node) IsSequence() bool { return n != nil && n.Kind == Sequence }

// Str returns the value if it is a string.
func (n *Node) Str() (string, bool) {
	if n == nil {
		return "", false
	}
	text, ok := n.Scalar.(string)
	return text, ok
}

// Entry returns the pair with the given key, or nil.
func (n *Node) Entry(name string) *Entry {
	if n == nil {
		return nil
	}
	for i := range n.Entries {
		if n.Entries[i].Name == name {
			return &n.Entries[i]
		}
	}
	return nil
}

// Get returns the value of the given key, or nil if n has no such key or is no mapping.
func (n *Node) Get(name string) *Node {
	if entry := n.Entry(name); entry != nil {
		return entry.Value
	}
	return nil
}

// Names returns a mapping's keys in order.
func (n *Node) Names() []string {
	if n == nil {
		return nil
	}
	names := make([]string, len(n.Entries))
	for i, entry := range n.Entries {
		names[i] = entry.Name
	}
	return names
}

// TextLine is the line on which a scalar's text begins, which is below the `|` or `>` of a block.
func (n *Node) TextLine() int {
	if n.block {
		return n.Pos.Line + 1
	}
	return n.Pos.Line
}

// Describe names the type of the value for a message: "a list", "a mapping", "text" and so on.
func (n *Node) Describe() string {
	switch {
	case n.IsNull():
		return "nothing"
	case n.Kind == Sequence:
		return "a list"
	case n.Kind == Mapping:
		return "a mapping"
	}
	switch n.Scalar.(type) {
	case string:
		return "text"
	case bool:
		return "a boolean"
	case pylib.Date, pylib.DateTime:
		return "a date"
	}
	return "a number"
}

// Value returns the tree as Python values. Each call makes new lists and dicts, which the caller owns.
func (n *Node) Value() py.Value {
	switch {
	case n == nil:
		return nil
	case n.Kind == Sequence:
		items := make([]py.Value, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return py.NewList(items...)
	case n.Kind == Mapping:
		dict := py.NewDict(len(n.Entries))
		for _, entry := range n.Entries {
			_ = dict.SetItem(entry.Key.Scalar, entry.Value.Value()) // every scalar is hashable
		}
		return dict
	}
	return n.Scalar
}
