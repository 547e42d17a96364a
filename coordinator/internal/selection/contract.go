package selection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
)

// sameContract also reports the changes that would break those who rely on the contract.
func (c *changes) sameContract(old, node *manifest.Node) bool {
	switch {
	case old.Model == nil || node.Model == nil:
		return true
	case !old.Contract.Enforced:
		return !node.Contract.Enforced
	case node.Contract.Enforced && samePromise(old, node):
		return true
	}
	c.reportBreaks(node, c.breaks(old, node))
	return false
}

// holdsConstraints reports whether the model's relation is one that can have constraints.
func holdsConstraints(node *manifest.Node) bool {
	materialized := node.Config.Materialized()
	return materialized == "table" || materialized == "incremental"
}

func columnsByName(node *manifest.Node) map[string]*manifest.Column {
	columns := make(map[string]*manifest.Column, len(node.Columns))
	for _, column := range node.Columns {
		columns[column.Name] = column
	}
	return columns
}

// samePromise looks at the contracts themselves, since engines take their checksums differently.
func samePromise(old, node *manifest.Node) bool {
	columns := columnsByName(node)
	if len(old.Columns) != len(columns) {
		return false
	}
	for _, was := range old.Columns {
		is := columns[was.Name]
		if is == nil || is.DataType != was.DataType || !slices.EqualFunc(was.Constraints, is.Constraints, sameConstraint) {
			return false
		}
	}
	if !holdsConstraints(old) && !holdsConstraints(node) {
		return true
	}
	return old.Config.Materialized() == node.Config.Materialized() && slices.EqualFunc(old.Model.Constraints, node.Model.Constraints, sameConstraint)
}

func sameConstraint(a, b manifest.Constraint) bool {
	// After a run, dbt's manifest has a relation's name in place of a foreign key's ref().
	sameTarget := a.To == b.To || strings.Contains(a.To, "(") != strings.Contains(b.To, "(") && a.To != "" && b.To != ""
	return sameTarget && a.Type == b.Type && a.Name == b.Name && a.Expression == b.Expression &&
		slices.Equal(a.Columns, b.Columns) && slices.Equal(a.ToColumns, b.ToColumns)
}

// baseType drops a type's size, which may change without breaking a reader.
func baseType(dataType string) string {
	base, _, _ := strings.Cut(dataType, "(")
	return strings.ToLower(strings.TrimSpace(base))
}

func (c *changes) breaks(old, node *manifest.Node) []string {
	var breaks []string
	if !node.Contract.Enforced {
		breaks = append(breaks, "Contract enforcement was removed")
	}
	dropped := func(was, is []manifest.Constraint, owner string) {
		for _, constraint := range was {
			kept := slices.ContainsFunc(is, func(other manifest.Constraint) bool { return sameConstraint(constraint, other) })
			if !kept && holdsConstraints(old) && c.Enforces != nil && c.Enforces(constraint.Type) {
				breaks = append(breaks, fmt.Sprintf("The enforced '%s' constraint on %s was removed", cmp.Or(constraint.Name, constraint.Type), owner))
			}
		}
	}
	hadConstraints := len(old.Model.Constraints) > 0
	columns := columnsByName(node)
	for _, was := range old.Columns {
		hadConstraints = hadConstraints || len(was.Constraints) > 0
		is := columns[was.Name]
		if is == nil {
			breaks = append(breaks, fmt.Sprintf("The column %s was removed", was.Name))
			continue
		}
		if baseType(was.DataType) != baseType(is.DataType) {
			breaks = append(breaks, fmt.Sprintf("A column changed its data_type: %s (%s -> %s)", was.Name, was.DataType, is.DataType))
		}
		dropped(was.Constraints, is.Constraints, "column "+was.Name)
	}
	dropped(old.Model.Constraints, node.Model.Constraints, "the model")
	if hadConstraints && holdsConstraints(old) && !holdsConstraints(node) {
		breaks = append(breaks, fmt.Sprintf("Materialization changed to one that holds no constraints: %s -> %s",
			old.Config.Materialized(), node.Config.Materialized()))
	}
	return breaks
}

// checkRemovedContracts reports the models that had a contract and are gone before their deprecation date.
func (c *changes) checkRemovedContracts() {
	for _, old := range manifest.Sorted(c.before.Nodes) {
		if old.Model == nil || !old.Contract.Enforced || c.Manifest.Nodes[old.UniqueID] != nil {
			continue
		}
		last, fate := old, "deleted or renamed"
		if disabled := c.Manifest.Disabled[old.UniqueID]; len(disabled) > 0 && disabled[0].Model != nil {
			last, fate = disabled[0], "disabled"
		}
		if due := last.Model.DeprecationDate; due.IsZero() || due.After(c.Set.Invocation.StartedAt) {
			c.reportBreaks(last, []string{fmt.Sprintf("Contracted model '%s' was %s.", old.UniqueID, fate)})
		}
	}
}

// reportBreaks fails a versioned model, whose owner has promised stability, and warns of any other.
func (c *changes) reportBreaks(node *manifest.Node, breaks []string) {
	if len(breaks) == 0 {
		return
	}
	list := "\n  - " + strings.Join(breaks, "\n  - ")
	if node.IsVersioned() {
		c.mistakes.Add(diag.New(diag.Runtime, diag.Pos{File: node.OriginalFilePath}, "Breaking change to the contract of %s:%s", node.SearchName(), list).
			WithHint("make the change additive, or put it in a new version of the model"))
		return
	}
	c.warnOnce(node, events.Event{
		Kind:    events.Kind{Name: "UnversionedBreakingChange", Code: "I071"},
		Message: fmt.Sprintf("Breaking change to contracted, unversioned model %s (%s):%s", node.Name, node.OriginalFilePath, list),
		Data:    events.Data{"breaking_changes": breaks, "model_name": node.Name, "model_file_path": node.OriginalFilePath},
	})
}
