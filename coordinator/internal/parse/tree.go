package parse

import (
	"slices"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// This file reads and combines YAML trees. All of it takes a nil node as null,
// and none of it changes the trees that it is given.

func text(node *yaml.Node) string {
	value, _ := node.Str()
	return value
}

func isTrue(node *yaml.Node) bool { return node != nil && node.Scalar == true }

func optionalBool(node *yaml.Node) *bool {
	if node.IsNull() {
		return nil
	}
	return new(isTrue(node))
}

func scalar(node *yaml.Node) py.Value {
	if node == nil {
		return nil
	}
	return node.Scalar
}

// isEmpty reports whether Python would take the value as false.
func isEmpty(node *yaml.Node) bool {
	return node == nil || len(node.Items) == 0 && len(node.Entries) == 0 && !py.Truth(node.Scalar)
}

// items returns a list's items, nothing for null, and any other value alone.
func items(node *yaml.Node) []*yaml.Node {
	switch {
	case node.IsNull():
		return nil
	case node.IsSequence():
		return node.Items
	}
	return []*yaml.Node{node}
}

func entries(node *yaml.Node) []yaml.Entry {
	if node == nil {
		return nil
	}
	return node.Entries
}

// texts returns the text of each of items(node).
func texts(node *yaml.Node) []string {
	var all []string
	for _, item := range items(node) {
		all = append(all, py.Str(item.Value()))
	}
	return all
}

// dict returns a mapping as a new dict, and nil for an empty one or any other value.
func dict(node *yaml.Node) *py.Dict {
	if len(entries(node)) == 0 {
		return nil
	}
	value, _ := node.Value().(*py.Dict)
	return value
}

// firstSet returns the first node that is not empty, or nil.
func firstSet(nodes ...*yaml.Node) *yaml.Node {
	for _, node := range nodes {
		if !isEmpty(node) {
			return node
		}
	}
	return nil
}

// treeOf returns a value as a tree whose every node is at pos.
func treeOf(value py.Value, pos diag.Pos) *yaml.Node { return treeAtDepth(value, pos, 0) }

func treeAtDepth(value py.Value, pos diag.Pos, depth int) *yaml.Node {
	node := &yaml.Node{Pos: pos}
	if depth > yaml.MaxDepth {
		return node
	}
	switch value := value.(type) {
	case *py.Dict:
		node.Kind = yaml.Mapping
		for key, item := range value.Pairs() {
			node.Entries = append(node.Entries, yaml.Entry{Name: py.Str(key), Key: &yaml.Node{Pos: pos, Scalar: key}, Value: treeAtDepth(item, pos, depth+1)})
		}
	case *py.List, py.Tuple:
		node.Kind = yaml.Sequence
		all, _ := py.Items(value)
		for _, item := range all {
			node.Items = append(node.Items, treeAtDepth(item, pos, depth+1))
		}
	case py.Undefined:
	case string:
		node.Scalar, node.Text = value, value
	default:
		node.Scalar = value
	}
	return node
}

func listOf(pos diag.Pos, items []*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.Sequence, Pos: pos, Items: items}
}

// mappingLike returns a shallow copy of a mapping, to be changed with put.
func mappingLike(node *yaml.Node) *yaml.Node {
	if node == nil {
		return &yaml.Node{Kind: yaml.Mapping}
	}
	return &yaml.Node{Kind: yaml.Mapping, Pos: node.Pos, Entries: slices.Clone(node.Entries)}
}

// put sets a key of a mapping that came from mappingLike.
func put(mapping *yaml.Node, name string, value *yaml.Node) {
	for i := range mapping.Entries {
		if mapping.Entries[i].Name == name {
			mapping.Entries[i].Value = value
			return
		}
	}
	mapping.Entries = append(mapping.Entries, yaml.Entry{Name: name, Key: treeOf(name, value.Pos), Value: value})
}

// remove takes a key out of a mapping that came from mappingLike, and returns its value or nil.
func remove(mapping *yaml.Node, name string) *yaml.Node {
	for i, entry := range mapping.Entries {
		if entry.Name == name {
			mapping.Entries = slices.Delete(mapping.Entries, i, i+1)
			return entry.Value
		}
	}
	return nil
}

// overlay returns a mapping with the entries of all, later ones winning.
func overlay(all ...*yaml.Node) *yaml.Node {
	merged := mappingLike(all[0])
	for _, mapping := range all[1:] {
		if merged.Pos.File == "" && mapping != nil {
			merged.Pos = mapping.Pos
		}
		for _, entry := range entries(mapping) {
			if old := slices.IndexFunc(merged.Entries, func(e yaml.Entry) bool { return e.Name == entry.Name }); old >= 0 {
				merged.Entries[old] = entry
			} else {
				merged.Entries = append(merged.Entries, entry)
			}
		}
	}
	return merged
}

// deepMerge lays one mapping over another, mappings within them too. As in
// dbt, a list is put in front of the one that it meets.
func deepMerge(under, over *yaml.Node) *yaml.Node {
	merged := mappingLike(under)
	for _, entry := range entries(over) {
		value := entry.Value
		switch old := under.Get(entry.Name); {
		case value.IsMapping() && old.IsMapping():
			value = deepMerge(old, value)
		case value.IsSequence() && old != nil:
			value = listOf(value.Pos, slices.Concat(value.Items, items(old)))
		}
		put(merged, entry.Name, value)
	}
	return merged
}

// addNew appends the values that list does not yet hold.
func addNew[T comparable](list []T, values ...T) []T {
	for _, value := range values {
		if !slices.Contains(list, value) {
			list = append(list, value)
		}
	}
	return list
}

// sortedSet returns the texts of all lists in order, each once.
func sortedSet(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
