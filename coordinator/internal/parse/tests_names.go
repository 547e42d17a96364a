package parse

import (
	"crypto/md5"
	"encoding/hex"
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// The names, ids and code of generic tests must be dbt's to the letter: people
// select tests by them, and stored failures are tables of those names.

const (
	// longTestName is the length from which a test's file and table get a shortened name.
	longTestName = 64
	// shortTestPrefix is how much of the long name stays, before its digest.
	shortTestPrefix = 30
	testHashLength  = 10
)

func md5Hex(text string) string {
	sum := md5.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}

func sortedEntries(mapping *yaml.Node) []yaml.Entry {
	sorted := slices.Clone(mapping.Entries)
	slices.SortFunc(sorted, func(a, b yaml.Entry) int { return strings.Compare(a.Name, b.Name) })
	return sorted
}

// names returns the name of a test that has none of its own, and the same cut to fit an identifier.
func (c *testCall) names(subject *testSubject) (full, short string) {
	prefix := c.name + "_" + subject.name
	switch {
	case subject.isSource():
		prefix = "source_" + prefix + "_" + subject.node.Name
	case subject.version != nil:
		prefix += "_v" + py.Str(subject.version)
	}
	if c.namespace != "" {
		prefix = c.namespace + "_" + prefix
	}
	var parts []string
	for _, arg := range sortedEntries(c.args) {
		if arg.Name == "model" {
			continue
		}
		if arg.Value.Kind == yaml.Scalar {
			parts = append(parts, asWord(py.Str(arg.Value.Scalar)))
		}
		for _, item := range arg.Value.Items {
			parts = append(parts, asWord(py.Str(item.Value())))
		}
		for _, entry := range arg.Value.Entries {
			parts = append(parts, asWord(py.Str(entry.Value.Value())))
		}
	}
	full = prefix + "_" + strings.Join(parts, "__")
	if len(full) < longTestName || len([]rune(full)) < longTestName {
		return full, full
	}
	letters := []rune(prefix)
	return full, string(letters[:min(len(letters), shortTestPrefix)]) + "_" + md5Hex(full)
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isWordByte(b byte) bool {
	return b == '_' || isDigit(b) || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// asWord puts one underscore for each run of other characters than ASCII letters, digits and underscores.
func asWord(text string) string {
	word := make([]byte, 0, len(text))
	for i := range len(text) {
		if isWordByte(text[i]) {
			word = append(word, text[i])
		} else if i == 0 || isWordByte(text[i-1]) {
			word = append(word, '_')
		}
	}
	return string(word)
}

// hash returns the end of the test's unique id: a digest of its name and metadata.
func (c *testCall) hash(name string) string {
	var hashed strings.Builder
	hashed.Grow(256)
	hashed.WriteString(name)
	hashed.WriteString("{'kwargs': ")
	writeHashable(&hashed, c.args)
	hashed.WriteString(", 'name': '" + c.name + "', 'namespace': '" + py.Str(noneIfEmpty(c.namespace)) + "'}")
	digest := md5Hex(hashed.String())
	return digest[len(digest)-testHashLength:]
}

// writeHashable writes Python's repr of a value whose keys are sorted and whose scalars are text.
func writeHashable(out *strings.Builder, node *yaml.Node) {
	separate := func(i int) {
		if i > 0 {
			out.WriteString(", ")
		}
	}
	switch node.Kind {
	case yaml.Mapping:
		out.WriteByte('{')
		for i, entry := range sortedEntries(node) {
			separate(i)
			if kindOf(entry.Key) == isText {
				writeQuoted(out, entry.Name)
			} else {
				out.WriteString(py.Repr(entry.Key.Scalar))
			}
			out.WriteString(": ")
			writeHashable(out, entry.Value)
		}
		out.WriteByte('}')
	case yaml.Sequence:
		out.WriteByte('[')
		for i, item := range node.Items {
			separate(i)
			writeHashable(out, item)
		}
		out.WriteByte(']')
	default:
		writeQuoted(out, py.Str(node.Scalar))
	}
}

// writeQuoted writes Python's repr of a string.
func writeQuoted(out *strings.Builder, text string) {
	if leadingName(text) != text {
		out.WriteString(py.Repr(text))
		return
	}
	out.WriteByte('\'')
	out.WriteString(text)
	out.WriteByte('\'')
}

// macroCall returns the Jinja that calls the test's macro.
func (c *testCall) macroCall() string {
	macro := "test_" + c.name
	if c.namespace != "" {
		macro = c.namespace + "." + macro
	}
	return "{{ " + macro + "(**_dbt_generic_test_kwargs) }}"
}

func (c *testCall) rawCode() string {
	if len(c.config.Entries) == 0 {
		return c.macroCall()
	}
	settings := make([]string, len(c.config.Entries))
	for i, entry := range c.config.Entries {
		value, isText := entry.Value.Str()
		if isText {
			value = `"` + strings.ReplaceAll(value, `"`, `\"`) + `"`
		} else {
			value = py.Str(entry.Value.Value())
		}
		settings[i] = entry.Name + "=" + value
	}
	return c.macroCall() + "{{ config(" + strings.Join(settings, ",") + ") }}"
}
