package materialize

import (
	"slices"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	pb "tenon/sdk/adapterv1"
)

func (b *build) dropSQLShadowed() bool {
	return b.shadowed("get_drop_sql", "drop_table", "drop_view", "drop_materialized_view", "statement")
}

func (b *build) dropShadowed() bool {
	return b.shadowedForAdapter("drop_relation") || b.shadowed("drop_relation_if_exists") || b.dropSQLShadowed()
}

func (b *build) renameShadowed() bool {
	return b.shadowedForAdapter("rename_relation") || b.shadowed("statement")
}

// drop removes a relation, which may be nil.
func (b *build) drop(name *relation.Relation) {
	switch {
	case name == nil:
	case b.dropShadowed():
		b.call("drop_relation_if_exists", name)
	default:
		b.queue(&pb.Drop{Relation: name.Proto()})
	}
}

func (b *build) rename(from, to *relation.Relation) { b.method("adapter", "rename_relation", from, to) }

func (b *build) backupOf(name *relation.Relation) py.Value {
	return b.callPure("make_backup_relation", name, name.Kind)
}

// editMacros drop and rename relations, or return the SQL that does.
func editMacros() []macro {
	macros := slices.Concat(
		file("relations/drop.sql",
			dispatched(gives("get_drop_sql", "relation", func(b *build, args []py.Value) py.Value {
				name := b.relation(args[0])
				if hasOwnMacros(name.Kind) {
					return b.call("drop_"+name.Kind, name)
				}
				return b.render(&pb.Drop{Relation: name.Proto()})
			})),
			dispatched(acts("drop_relation", "relation", func(b *build, args []py.Value) {
				if name := b.relation(args[0]); b.dropSQLShadowed() {
					b.statement("drop_relation", &pb.Execute{Sql: b.sqlFrom("get_drop_sql", name)}, false)
				} else {
					b.queue(&pb.Drop{Relation: name.Proto()})
				}
			})),
			acts("drop_relation_if_exists", "relation", func(b *build, args []py.Value) {
				if args[0] != nil {
					b.method("adapter", "drop_relation", args[0])
				}
			})),
		file("relations/rename.sql",
			dispatched(gives("get_rename_sql", "relation, new_name", func(b *build, args []py.Value) py.Value {
				kind := b.relation(args[0]).Kind
				if !hasOwnMacros(kind) {
					b.failf("get_rename_sql cannot rename a relation of the type %q", kind)
				}
				return b.call("get_rename_"+kind+"_sql", args...)
			})),
			dispatched(acts("rename_relation", "from_relation, to_relation", func(b *build, args []py.Value) {
				b.act("rename_relation", &pb.Rename{From: b.relation(args[0]).Proto(), To: b.relation(args[1]).Proto()})
			}))),
		file("relations/create_backup.sql", dispatched(gives("get_create_backup_sql", "relation", func(b *build, args []py.Value) py.Value {
			backup := b.relation(b.backupOf(b.relation(args[0])))
			return joinStatements([]string{b.sqlFrom("get_drop_sql", backup), b.sqlFrom("get_rename_sql", args[0], backup.Identifier)})
		}))),
		file("relations/drop_backup.sql", dispatched(gives("get_drop_backup_sql", "relation", func(b *build, args []py.Value) py.Value {
			return b.call("get_drop_sql", b.backupOf(b.relation(args[0])))
		}))),
		file("relations/rename_intermediate.sql", dispatched(gives("get_rename_intermediate_sql", "relation", func(b *build, args []py.Value) py.Value {
			target := b.relation(args[0])
			return b.call("get_rename_sql", b.scratch(target), target.Identifier)
		}))),
		file("relations/schema.sql", dispatched(acts("drop_schema_named", "schema_name", func(b *build, args []py.Value) {
			database := textOf(attribute(b.c.Value("target"), "database"))
			b.method("adapter", "drop_schema", b.c.Runtime.Relations.New(database, py.Str(args[0]), "", ""))
		}))),
	)
	for _, kind := range []string{relation.KindTable, relation.KindView, relation.KindMaterializedView} {
		macros = slices.Concat(macros,
			file("relations/"+kind+"/drop.sql", dispatched(gives("drop_"+kind, "relation", func(b *build, args []py.Value) py.Value {
				return b.render(&pb.Drop{Relation: b.relation(args[0]).WithKind(kind).Proto()})
			}))),
			file("relations/"+kind+"/rename.sql", dispatched(gives("get_rename_"+kind+"_sql", "relation, new_name", func(b *build, args []py.Value) py.Value {
				from := b.relation(args[0]).WithKind(kind)
				to := from.Clone()
				to.Identifier = py.Str(args[1])
				return b.render(&pb.Rename{From: from.Proto(), To: to.Proto()})
			}))))
	}
	return macros
}

// hasOwnMacros reports whether dbt has a drop and a rename macro for a kind of relation.
func hasOwnMacros(kind string) bool {
	return kind == relation.KindTable || kind == relation.KindView || kind == relation.KindMaterializedView
}
