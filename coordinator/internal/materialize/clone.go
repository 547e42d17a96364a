package materialize

import (
	"slices"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	"tenon/coordinator/internal/scope"
	pb "tenon/sdk/adapterv1"
)

func (j *job) runClone() error {
	b := j.start(j.Node, j.session)
	b.lockEarly()
	j.compile(b)
	return j.execute(b, func() {
		if original, deferred := b.c.Value("defer_relation").(*relation.Relation); deferred {
			b.c.SetCompiled("select * from " + original.Render())
		}
		j.materialize(b, "clone")
		if b.release() == nil && b.c.Result(scope.MainResult) != nil {
			j.reportMain(b)
		} else {
			j.outcome.Message = "No-op"
		}
	})
}

// clone copies the relation that the node has in another environment: as a table
// where the warehouse can do so without moving rows, and else as a view.
func (b *build) clone() []*relation.Relation {
	original, deferred := b.c.Value("defer_relation").(*relation.Relation)
	target := b.c.This().WithKind(relation.KindTable)
	existing := b.lookup(target)
	switch {
	case !deferred:
		b.note(events.Info, "The state has no relation for %s, so there is nothing to clone", b.node.UniqueID)
		return nil
	case existing != nil && !b.c.Runtime.Invocation.Flags.FullRefresh:
		b.note(events.Info, "%s already exists; --full-refresh would replace it", target.Render())
		return nil
	case original.Render() == target.Render():
		// A view over itself would take the place of the rows.
		b.note(events.Info, "The state and the target name the same relation, so skipping clone for relation %s", target.Render())
		return nil
	}
	if source := b.lookup(original); source == nil || source.Kind != relation.KindTable || !py.Truth(b.callPure("can_clone_table")) {
		return b.view()
	}
	b.lock(target)
	if b.shadowed("create_or_replace_clone") {
		if existing != nil && existing.Kind != relation.KindTable {
			b.drop(existing)
		}
		b.run(scope.MainResult, b.sqlFrom("create_or_replace_clone", target, original))
		b.afterCommit = append(b.afterCommit, func() { b.session.NoteCreated(target.Proto()) })
	} else {
		scratch := b.scratch(target)
		b.act(scope.MainResult, &pb.Prepare{Target: target.Proto(), Scratch: scratch.Proto(), CloneOf: original.Proto()})
		b.publish(target, scratch)
	}
	b.grantsAndDocs(target, existing, true)
	b.commit()
	return []*relation.Relation{target}
}

func cloneMacros() []macro {
	return slices.Concat(
		file("materializations/models/clone/can_clone_table.sql", dispatched(pure("can_clone_table", "", func(b *build, _ []py.Value) py.Value {
			return b.target.Can(pb.Capability_CAPABILITY_CLONE)
		}))),
		file("materializations/models/clone/create_or_replace_clone.sql", dispatched(template("create_or_replace_clone", "this_relation, defer_relation",
			`{{ "create or replace table %s clone %s" % (this_relation.render(), defer_relation.render()) }}`))),
	)
}
