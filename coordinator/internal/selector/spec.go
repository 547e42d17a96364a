// Package selector is the syntax of dbt's selector language. A Spec is a Term,
// such as `+tag:nightly`, or a set operation on other specs. FromFlags reads the
// command line's form and ParseFile reads selectors.yml; package selection
// applies a spec to a manifest.
package selector

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// Operator says how a Spec combines its parts.
type Operator int

// The operators. A difference is its first part without its second.
const (
	Single Operator = iota
	Union
	Intersection
	Difference
)

// Indirect says which tests come along with the nodes that they test.
type Indirect string

// The modes of indirect selection.
const (
	// Eager takes a test if any of its parents is selected.
	Eager Indirect = "eager"
	// Cautious takes a test if all of its parents are selected.
	Cautious Indirect = "cautious"
	// Buildable takes a test if all of its parents are selected or upstream of the selection.
	Buildable Indirect = "buildable"
	// Empty takes no test.
	Empty Indirect = "empty"
)

// Spec is a selection.
type Spec struct {
	Operator Operator
	// Term is set when Operator is Single, and Parts otherwise.
	Term  *Term
	Parts []*Spec
	// Gathers lets a test in once the parts together hold its parents. dbt does
	// so for the command line's operators, and not for those of selectors.yml.
	Gathers bool
	// Typed is the text that the user typed for this spec, if it should match something.
	Typed *string
}

// Unlimited is the depth of a `+` that has no number.
const Unlimited = -1

// Term is one criterion with its graph operators.
type Term struct {
	Method string
	// Arguments holds what follows the method's name: "meta" and "owner" in `config.meta.owner:`.
	Arguments []string
	// Value is a string, unless selectors.yml gives another type.
	Value py.Value
	// Parents and Children are how many generations to add, or Unlimited.
	Parents, Children int
	// ChildrensParents is the `@` operator.
	ChildrensParents bool
	// Indirect is "" where the command's flag decides.
	Indirect Indirect
	// Pos is unknown for a term from the command line.
	Pos diag.Pos
}

// Methods lists the names that may stand before the colon of a term.
func Methods() []string {
	return []string{
		"access", "config", "exposure", "file", "fqn", "group", "metric", "package", "path", "resource_type", "result",
		"saved_query", "selector", "semantic_model", "source", "source_status", "state", "tag", "test_name", "test_type",
		"unit_test", "version",
	}
}

// FromFlags reads --select and --exclude, in which spaces unite and commas
// intersect. With nothing in include, every node is a candidate.
func FromFlags(include, exclude []string) (*Spec, error) {
	var mistakes diag.Collector
	included := everything()
	if len(include) > 0 {
		included = parseUnion(include, &mistakes)
	}
	spec := &Spec{Operator: Difference, Parts: []*Spec{included, parseUnion(exclude, &mistakes)}}
	return spec, mistakes.Err()
}

func everything() *Spec {
	return &Spec{Operator: Union, Parts: []*Spec{
		{Term: &Term{Method: "fqn", Value: "*"}},
		{Term: &Term{Method: "source", Value: "*"}},
	}}
}

func parseUnion(arguments []string, mistakes *diag.Collector) *Spec {
	union := &Spec{Operator: Union, Gathers: true}
	for _, argument := range arguments {
		words := strings.Fields(argument)
		if len(words) == 0 {
			// An unset shell variable must select nothing, and say so.
			words = []string{""}
		}
		for _, word := range words {
			intersection := &Spec{Operator: Intersection, Gathers: true, Typed: &word}
			for text := range strings.SplitSeq(word, ",") {
				term, err := cut(text).term(text, diag.Pos{})
				mistakes.Add(err)
				intersection.Parts = append(intersection.Parts, &Spec{Term: term})
			}
			union.Parts = append(union.Parts, intersection)
		}
	}
	return union
}

// pieces is a term's text, cut up: [@][N+][method:]value[+N].
type pieces struct {
	at, parents, children       bool
	parentsDepth, childrenDepth string
	method, value               string
}

const digits = "0123456789"

func cut(text string) pieces {
	var p pieces
	text, p.at = strings.CutPrefix(text, "@")
	if rest := strings.TrimLeft(text, digits); strings.HasPrefix(rest, "+") {
		p.parents, p.parentsDepth, text = true, text[:len(text)-len(rest)], rest[1:]
	}
	if rest := strings.TrimLeftFunc(text, isMethodRune); rest != text && strings.HasPrefix(rest, ":") {
		p.method, text = text[:len(text)-len(rest)], rest[1:]
	}
	if rest := strings.TrimRight(text, digits); strings.HasSuffix(rest, "+") {
		p.children, p.childrenDepth, text = true, text[len(rest):], rest[:len(rest)-1]
	}
	p.value = text
	if p.method == "" {
		p.method = impliedMethod(text)
	}
	return p
}

func isMethodRune(r rune) bool {
	return r == '.' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

func impliedMethod(value string) string {
	lower := strings.ToLower(value)
	switch {
	case strings.Contains(value, "/"):
		return "path"
	case strings.HasSuffix(lower, ".sql"), strings.HasSuffix(lower, ".py"), strings.HasSuffix(lower, ".csv"):
		return "file"
	}
	return "fqn"
}

// term checks the pieces of what the user knows as text.
func (p pieces) term(text string, pos diag.Pos) (*Term, error) {
	names := strings.Split(p.method, ".")
	if !slices.Contains(Methods(), names[0]) {
		return nil, diag.New(diag.Runtime, pos, "'%s' is not a valid method name, in the selector %q", names[0], text).
			WithHint("the methods are %s", strings.Join(Methods(), ", ")).Suggest(names[0], Methods())
	}
	if p.at && p.children {
		return nil, diag.New(diag.Runtime, pos, `the selector %q has both "@" before it and "+" after it`, text).
			WithHint(`"@" already takes all children, so drop the "+"`)
	}
	parents, parentsOK := generations(p.parents, p.parentsDepth)
	children, childrenOK := generations(p.children, p.childrenDepth)
	if !parentsOK || !childrenOK {
		return nil, diag.New(diag.Runtime, pos, "the selector %q has a depth that is no count of generations", text)
	}
	return &Term{
		Method: names[0], Arguments: names[1:], Value: p.value,
		Parents: parents, Children: children, ChildrensParents: p.at, Pos: pos,
	}, nil
}

func generations(wanted bool, depth string) (count int, ok bool) {
	switch {
	case !wanted:
		return 0, true
	case depth == "":
		return Unlimited, true
	}
	count, err := strconv.Atoi(depth)
	return count, err == nil && count >= 0
}
