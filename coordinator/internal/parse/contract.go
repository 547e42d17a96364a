package parse

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/manifest"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
	"tenon/sdk/adapterv1"
)

// setConstraints gives a model its constraints, once it has its columns and config.
func (l *loader) setConstraints(d *draft, declared *yaml.Node) {
	d.Model.Constraints = l.readConstraints(declared)
	var primary *manifest.Constraint
	for constraint := range constraintsOf(d.Node) {
		switch {
		case constraint.Type == "foreign_key" && constraint.To != "" && !addStaticCall(d.Node, constraint.To, constraint.Pos):
			l.report(parseError(constraint.Pos, "a foreign key's `to` must be one call of ref() or source(), but model '%s' has %q", d.Name, constraint.To).
				WithHint("write it without braces, as in ref('orders')"))
		case constraint.Type == "primary_key" && primary != nil && !isModelLevel(d, constraint):
			l.report(parseError(constraint.Pos, "model '%s' has a primary key already, at %s", d.Name, primary.Pos).
				WithHint("for a key of several columns, list them under `columns` in one constraint of the model"))
		case constraint.Type == "primary_key":
			primary = constraint
		}
	}
	if d.Contract.Enforced {
		l.checkContract(d)
		d.Contract.Checksum = contractChecksum(d.Node)
	}
}

func isModelLevel(d *draft, constraint *manifest.Constraint) bool {
	return slices.ContainsFunc(d.Model.Constraints, func(c manifest.Constraint) bool { return c.Pos == constraint.Pos })
}

// constraintsOf yields a model's own constraints, then its columns'.
func constraintsOf(node *manifest.Node) func(func(*manifest.Constraint) bool) {
	return func(yield func(*manifest.Constraint) bool) {
		for i := range node.Model.Constraints {
			if !yield(&node.Model.Constraints[i]) {
				return
			}
		}
		for _, column := range node.Columns {
			for i := range column.Constraints {
				if !yield(&column.Constraints[i]) {
					return
				}
			}
		}
	}
}

func enforcesConstraints(node *manifest.Node) bool {
	return node.Config.Materialized() == "table" || node.Config.Materialized() == "incremental"
}

func (l *loader) checkContract(d *draft) {
	if len(d.Columns) == 0 {
		l.report(parseError(d.patchPos, "model '%s' has an enforced contract but no `columns`", d.Name).
			WithHint("list every column with its `name` and `data_type`"))
	}
	if d.Language != "sql" && !slices.Contains(l.runtime.Description.GetCapabilities(), adapterv1.Capability_CAPABILITY_PYTHON) {
		l.report(parseError(d.patchPos, "model '%s' is written in %s, and only a SQL model can have an enforced contract", d.Name, d.Language))
	}
	// An adapter's materialization that names a strategy is built as an incremental model is.
	if enforcesConstraints(d.Node) || slices.ContainsFunc(l.runtime.Description.GetMaterializations(), func(m *adapterv1.Materialization) bool {
		return m.GetName() == d.Config.Materialized() && m.GetStrategy() != ""
	}) {
		return
	}
	for constraint := range constraintsOf(d.Node) {
		if constraint.WarnUnsupported && !isModelLevel(d, constraint) {
			materialized := d.Config.Materialized()
			l.warn(constraint.Pos, unsupportedConstraint, events.Data{"materialized": materialized},
				"the constraints of model '%s' have no effect on the %s materialization; set `warn_unsupported: false` on them to hide this warning", d.Name, materialized)
			return
		}
	}
}

// contractChecksum hashes the text that dbt hashes, so that state can be
// compared with a manifest that dbt wrote.
func contractChecksum(node *manifest.Node) string {
	var state strings.Builder
	for _, column := range slices.SortedFunc(slices.Values(node.Columns), func(a, b *manifest.Column) int { return strings.Compare(a.Name, b.Name) }) {
		state.WriteString("|" + column.Name + py.Str(noneIfEmpty(column.DataType)) + constraintsRepr(column.Constraints, false))
	}
	if enforcesConstraints(node) {
		state.WriteString(node.Config.Materialized() + constraintsRepr(node.Model.Constraints, true))
	}
	return sha256Hex(state.String())
}

func constraintsRepr(constraints []manifest.Constraint, ofModel bool) string {
	parts := make([]string, len(constraints))
	for i, c := range constraints {
		class, columns := "Column", ""
		if ofModel {
			class, columns = "Model", ", columns="+py.Repr(py.ListOf(c.Columns))
		}
		parts[i] = fmt.Sprintf("%sLevelConstraint(type=<ConstraintType.%s: '%[2]s'>, name=%s, expression=%s, warn_unenforced=%s, warn_unsupported=%s, to=%s, to_columns=%s%s)",
			class, c.Type, py.Repr(noneIfEmpty(c.Name)), py.Repr(noneIfEmpty(c.Expression)), py.Repr(c.WarnUnenforced),
			py.Repr(c.WarnUnsupported), py.Repr(noneIfEmpty(c.To)), py.Repr(py.ListOf(c.ToColumns)), columns)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func noneIfEmpty(text string) py.Value {
	if text == "" {
		return nil
	}
	return text
}

func sha256Hex(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// keyEvidence is what a model's tests say of its columns.
type keyEvidence struct {
	unique, uniqueDisabled, notNull []string
}

// inferPrimaryKeys takes each model's key from its constraints, or else from its tests.
func (l *loader) inferPrimaryKeys() {
	evidence := map[string]keyEvidence{}
	for _, d := range l.drafts {
		if d.Test == nil || d.Test.AttachedNode == "" {
			continue
		}
		columns := manifest.Strings(d.Test.Kwargs.Value("combination_of_columns"))
		if name, ok := d.Test.Kwargs.Value("column_name").(string); ok {
			columns = []string{name}
		}
		known := evidence[d.Test.AttachedNode]
		switch unique := d.Test.Name == "unique" || d.Test.Name == "unique_combination_of_columns"; {
		case unique && d.Config.Enabled():
			known.unique = append(known.unique, columns...)
		case unique:
			known.uniqueDisabled = append(known.uniqueDisabled, columns...)
		case d.Test.Name == "not_null":
			known.notNull = append(known.notNull, columns...)
		}
		evidence[d.Test.AttachedNode] = known
	}
	for _, d := range l.drafts {
		if d.Model != nil && d.Config.Enabled() {
			d.Model.PrimaryKey = sortedSet(primaryKey(d.Node, evidence[d.UniqueID]))
		}
	}
}

func primaryKey(node *manifest.Node, tests keyEvidence) []string {
	isKey := func(c manifest.Constraint) bool { return c.Type == "primary_key" }
	if i := slices.IndexFunc(node.Model.Constraints, isKey); i >= 0 {
		return node.Model.Constraints[i].Columns
	}
	for _, column := range node.Columns {
		if slices.ContainsFunc(column.Constraints, isKey) {
			return []string{column.Name}
		}
	}
	both := slices.DeleteFunc(tests.notNull, func(name string) bool {
		return !slices.Contains(tests.unique, name) && !slices.Contains(tests.uniqueDisabled, name)
	})
	for _, key := range [][]string{both, tests.unique} {
		if len(key) > 0 {
			return key
		}
	}
	return tests.uniqueDisabled
}
