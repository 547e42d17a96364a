package project

import (
	"slices"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/yaml"
)

// checker reads typed values from YAML and gathers every mistake. A null or
// missing value is no mistake, and gives the zero value or the fallback.
type checker struct{ diag.Collector }

func (c *checker) fail(at *yaml.Node, format string, args ...any) {
	c.Add(diag.New(diag.Runtime, at.Pos, format, args...))
}

func (c *checker) wrongType(key string, node *yaml.Node, wanted string) {
	c.fail(node, "`%s` must be %s, not %s", key, wanted, node.Describe())
}

func (c *checker) keys(node *yaml.Node, known ...string) {
	if node == nil {
		return
	}
	for _, entry := range node.Entries {
		if !slices.Contains(known, entry.Name) {
			c.Add(diag.New(diag.Runtime, entry.Key.Pos, "unknown key %q", entry.Name).Suggest(entry.Name, known))
		}
	}
}

func (c *checker) text(key string, node *yaml.Node, fallback string) string {
	if text, ok := node.Str(); ok {
		return text
	}
	if !node.IsNull() {
		c.wrongType(key, node, "text")
	}
	return fallback
}

func (c *checker) boolean(key string, node *yaml.Node) *bool {
	if node.IsNull() {
		return nil
	}
	value, ok := node.Scalar.(bool)
	if !ok {
		c.wrongType(key, node, "true or false")
		return nil
	}
	return &value
}

func (c *checker) isTrue(key string, node *yaml.Node) bool {
	value := c.boolean(key, node)
	return value != nil && *value
}

func (c *checker) mapping(key string, node *yaml.Node) *yaml.Node {
	if node.IsMapping() {
		return node
	}
	if !node.IsNull() {
		c.wrongType(key, node, "a mapping")
	}
	return nil
}

func (c *checker) list(key string, node *yaml.Node) []*yaml.Node {
	if node.IsSequence() {
		return node.Items
	}
	if !node.IsNull() {
		c.wrongType(key, node, "a list")
	}
	return nil
}

// textNodes takes a list of text, or one text as a list of one.
func (c *checker) textNodes(key string, node *yaml.Node) []*yaml.Node {
	if _, single := node.Str(); single {
		return []*yaml.Node{node}
	}
	var texts []*yaml.Node
	for _, item := range c.list(key, node) {
		if _, ok := item.Str(); ok {
			texts = append(texts, item)
		} else {
			c.fail(item, "each entry of `%s` must be text, not %s; put this one in quotes", key, item.Describe())
		}
	}
	return texts
}

func (c *checker) texts(key string, node *yaml.Node, fallback ...string) []string {
	if node.IsNull() {
		return fallback
	}
	var texts []string
	for _, item := range c.textNodes(key, node) {
		text, _ := item.Str()
		texts = append(texts, text)
	}
	return texts
}
