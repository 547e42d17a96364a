// Package versions compares semantic versions and reads the requirements that
// `require-dbt-version` and packages.yml put on them, such as ">=1.2.0".
package versions

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// Version is major.minor.patch, with an optional prerelease and build.
type Version struct {
	// Text is the version as it was written.
	Text string
	// comparable is the form that package semver takes.
	comparable string
}

// Parse reads a version. As in dbt, the hyphen before a prerelease may be left out: 1.0.0b1.
func Parse(text string) (Version, error) {
	numbers := len(text) - len(strings.TrimLeft(text, "0123456789."))
	rest := text[numbers:]
	if rest != "" && rest[0] != '-' && rest[0] != '+' {
		rest = "-" + rest
	}
	version := Version{Text: text, comparable: "v" + text[:numbers] + rest}
	if strings.Count(text[:numbers], ".") != 2 || !semver.IsValid(version.comparable) {
		return Version{}, fmt.Errorf("%q is not a valid semantic version, such as 1.2.0", text)
	}
	return version, nil
}

// Compare orders versions as cmp.Compare orders numbers.
func Compare(a, b Version) int { return semver.Compare(a.comparable, b.comparable) }

// IsPrerelease reports whether v comes before a release, as 1.0.0-rc1 does.
func (v Version) IsPrerelease() bool { return semver.Prerelease(v.comparable) != "" }

// Bound is one condition on a version.
type Bound struct {
	// Operator is "=", "<", "<=", ">" or ">=".
	Operator string
	Version  Version
}

func (b Bound) allows(v Version) bool {
	order := Compare(v, b.Version)
	switch b.Operator {
	case "<":
		// "<2.0.0" means to keep out what 2.0.0 breaks, which its prereleases break too.
		leadsToBound := strings.HasPrefix(v.comparable, semver.Canonical(b.Version.comparable)+"-")
		return order < 0 && !leadsToBound
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	}
	return order == 0
}

// Requirement is bounds that must all hold. The empty one allows every version.
type Requirement []Bound

// ParseRequirement reads bounds, of which each text may hold several between commas.
func ParseRequirement(texts ...string) (Requirement, error) {
	var requirement Requirement
	for text := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		bound := Bound{Operator: "="}
		for _, operator := range []string{">=", "<=", ">", "<", "="} {
			if rest, ok := strings.CutPrefix(text, operator); ok {
				bound.Operator, text = operator, strings.TrimSpace(rest)
				break
			}
		}
		var err error
		if bound.Version, err = Parse(text); err != nil {
			return nil, err
		}
		requirement = append(requirement, bound)
	}
	return requirement, nil
}

// Allows reports whether v meets every bound.
func (r Requirement) Allows(v Version) bool {
	return !slices.ContainsFunc(r, func(b Bound) bool { return !b.allows(v) })
}

// NamesPrerelease reports whether any bound is a prerelease.
func (r Requirement) NamesPrerelease() bool {
	return slices.ContainsFunc(r, func(b Bound) bool { return b.Version.IsPrerelease() })
}

func (r Requirement) String() string {
	bounds := make([]string, len(r))
	for i, bound := range r {
		bounds[i] = bound.Operator + bound.Version.Text
	}
	return strings.Join(bounds, ", ")
}
