package materialize

import (
	"fmt"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	pb "tenon/sdk/adapterv1"
)

// The values of `on_schema_change`.
const (
	schemaIgnore = "ignore"
	schemaFail   = "fail"
	schemaAppend = "append_new_columns"
	schemaSync   = "sync_all_columns"
)

// fitSchema does what `on_schema_change` asks, and returns the columns to write.
func (b *build) fitSchema(mode string, stage, target *relation.Relation, staged, stored columnList) columnList {
	if (mode == schemaIgnore || mode == schemaAppend) && !b.node.Contract.Enforced {
		b.refuseRoundedRows(stage, staged, stored)
	}
	var written py.Value
	switch {
	case b.shadowed("process_schema_changes"):
		if written = b.call("process_schema_changes", mode, stage, target); !py.Truth(written) {
			return b.columns(target)[0]
		}
	case mode == schemaIgnore:
		return stored
	case b.shadowed("check_for_schema_changes"):
		written = b.applySchemaChanges(mode, target, b.call("check_for_schema_changes", stage, target))
	default:
		written = b.applySchemaChanges(mode, target, b.schemaChanges(staged, stored))
	}
	return py.NewList(b.items(written)...)
}

// schemaChanges compares columns, and answers in the form of check_for_schema_changes.
func (b *build) schemaChanges(staged, stored columnList) *py.Dict {
	// Where case does not matter, a name that changed only its case is the same column.
	known := b.byName(stored)
	staged = py.NewList(mapped(staged.Items(), func(item py.Value) py.Value {
		column, isColumn := item.(*relation.Column)
		if twin := known[b.nameKey(nameOf(item))]; isColumn && twin != nil && nameOf(twin) != column.Name {
			renamed := *column
			renamed.Name = nameOf(twin)
			return &renamed
		}
		return item
	})...)
	added, removed := b.callPure("diff_columns", staged, stored), b.callPure("diff_columns", stored, staged)
	retyped := b.callPure("diff_column_data_types", staged, stored)
	return py.DictOf(
		"schema_changed", py.Truth(added) || py.Truth(removed) || py.Truth(retyped),
		"source_not_in_target", added, "target_not_in_source", removed,
		"source_columns", staged, "target_columns", stored, "new_target_types", retyped)
}

// applySchemaChanges returns the staged columns.
func (b *build) applySchemaChanges(mode string, target *relation.Relation, changes py.Value) py.Value {
	staged := attribute(changes, "source_columns")
	switch {
	case !py.Truth(staged):
		// Going on would take every column for removed.
		b.failf("the columns of the rows staged for %s could not be read, so on_schema_change=%q cannot be applied", target.Render(), mode)
	case !py.Truth(attribute(changes, "schema_changed")):
	case mode == schemaFail:
		b.failf("the columns of %s and of its query are out of sync, and on_schema_change is 'fail':%s", target.Render(), b.describeChanges(changes)).
			WithHint("run with --full-refresh, alter the table by hand, or set on_schema_change to %s or %s", schemaAppend, schemaSync)
	default:
		b.note(events.Debug, "The columns of %s change by %s:%s", target.Render(), mode, b.describeChanges(changes))
		b.call("sync_column_schemas", mode, target, changes)
	}
	return staged
}

func (b *build) describeChanges(changes py.Value) string {
	var text strings.Builder
	list := func(label, key string, describe func(py.Value) string) {
		if items := b.items(attribute(changes, key)); len(items) > 0 {
			text.WriteString("\n  " + label + ": " + strings.Join(mapped(items, describe), ", "))
		}
	}
	list("only in the query", "source_not_in_target", nameOf)
	list("only in the table", "target_not_in_source", nameOf)
	list("of another type", "new_target_types", func(change py.Value) string {
		return py.Str(attribute(change, "column_name")) + " (now " + py.Str(attribute(change, "new_type")) + ")"
	})
	return text.String()
}

func syncColumns(b *build, args []py.Value) {
	mode, target, changes := args[0], args[1], args[2]
	if mode != schemaAppend && mode != schemaSync {
		return
	}
	var removed, retyped py.Value
	if mode == schemaSync {
		removed, retyped = attribute(changes, "target_not_in_source"), attribute(changes, "new_target_types")
		b.refuseRounding(b.relation(target), changes)
	}
	if added := attribute(changes, "source_not_in_target"); py.Truth(added) || py.Truth(removed) {
		b.call("alter_relation_add_remove_columns", target, added, removed)
	}
	for _, change := range b.items(retyped) {
		b.call("alter_column_type", target, attribute(change, "column_name"), attribute(change, "new_type"))
	}
}

// refuseRounding fails if a column's new type would change a value that the table holds.
func (b *build) refuseRounding(target *relation.Relation, changes py.Value) {
	stored := b.byName(py.NewList(b.items(attribute(changes, "target_columns"))...))
	for _, change := range b.items(attribute(changes, "new_target_types")) {
		name, newType := py.Str(attribute(change, "column_name")), py.Str(attribute(change, "new_type"))
		old, known := stored[b.nameKey(name)].(*relation.Column)
		if !known {
			continue
		}
		if value := b.roundedValue(target, old, b.c.Runtime.Relations.NewColumn(name, newType), newType); value != nil {
			b.fail(diag.Runtime, "the column %s of %s is now of type %s, which would round stored values such as %s", name, b.node.Name, newType, cellText(value)).
				WithHint("cast it to %s in the model, or round those values first, or run with --full-refresh", old.DataType())
		}
	}
}

// refuseRoundedRows fails if a column that keeps its type would change a staged value.
func (b *build) refuseRoundedRows(stage *relation.Relation, staged, stored columnList) {
	known := b.byName(stored)
	for _, item := range staged.Items() {
		fresh, isColumn := item.(*relation.Column)
		kept, isKept := known[b.nameKey(nameOf(item))].(*relation.Column)
		if !isColumn || !isKept || fresh.DataType() == kept.DataType() {
			continue
		}
		if value := b.roundedValue(stage, fresh, kept, kept.DataType()); value != nil {
			b.fail(diag.Runtime, "the column %s of %s is stored as %s, which would round new values such as %s", kept.Name, b.node.Name, kept.DataType(), cellText(value)).
				WithHint("cast it to that type in the model, or set on_schema_change to %s, or run with --full-refresh", schemaSync)
		}
	}
}

// roundedValue finds a value of a column that a cast to the other's type, written as toType, would change. It returns nil if there is none.
func (b *build) roundedValue(rows *relation.Relation, from, to *relation.Column, toType string) py.Value {
	if !from.RoundsTo(to) {
		return nil
	}
	sql := fmt.Sprintf("select %[1]s from %[2]s where cast(%[1]s as %[3]s) <> %[1]s", from.Quoted(), rows.Render(), toType)
	if found := b.fetched(b.do(&pb.Execute{Sql: sql, Fetch: true, Limit: 1, QueryOnly: true})); found != nil && found.Len() > 0 {
		return found.Rows()[0][0]
	}
	return nil
}

func schemaChangeMacros() []macro {
	return file("materializations/models/incremental/on_schema_change.sql",
		pure("incremental_validate_on_schema_change", "on_schema_change, default='ignore'", func(b *build, args []py.Value) py.Value {
			modes := []string{schemaIgnore, schemaFail, schemaAppend, schemaSync}
			if slices.Contains(modes, py.Str(args[0])) {
				return args[0]
			}
			if py.Truth(args[0]) {
				b.warnf("on_schema_change is %s in %s, which is none of %s; %s is used instead", py.Repr(args[0]), b.node.Name, strings.Join(modes, ", "), py.Repr(args[1]))
			}
			return args[1]
		}),
		dispatched(reads("check_for_schema_changes", "source_relation, target_relation", func(b *build, args []py.Value) py.Value {
			read := b.columns(b.relation(args[0]), b.relation(args[1]))
			return b.schemaChanges(read[0], read[1])
		})),
		dispatched(acts("sync_column_schemas", "on_schema_change, target_relation, schema_changes_dict", syncColumns)),
		dispatched(reads("process_schema_changes", "on_schema_change, source_relation, target_relation", func(b *build, args []py.Value) py.Value {
			if args[0] == schemaIgnore {
				return py.NewDict(0)
			}
			return b.applySchemaChanges(py.Str(args[0]), b.relation(args[2]), b.call("check_for_schema_changes", args[1], args[2]))
		})),
	)
}
