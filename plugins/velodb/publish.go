package velodb

import (
	"cmp"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// view is a definition that the session has sent. A view cannot be renamed or
// commented on, so both are done by creating it again.
type view struct {
	query   string
	comment string
	// columns is a list in SQL, or empty if they have no comments.
	columns string
}

// putView creates a view, or replaces one atomically.
func (w *work) putView(name *adapterv1.Relation, v *view, replace bool) {
	verb, comment := "create or replace view ", ""
	if v.comment != "" {
		comment = " comment " + w.Text(v.comment)
	}
	if s := w.target.server.Load(); s != nil && !s.atLeast(2, 1, 7) {
		if verb = "create view "; replace {
			verb, comment = "alter view ", ""
		}
	}
	w.main(verb + w.Name(name) + v.columns + comment + " as\n" + v.query + "\n")
	w.note(name, kindView)
	w.conn.views[w.Name(name)] = v
}

func (w *work) prepareView(prepare *adapterv1.Prepare, scratch *adapterv1.Relation) {
	clear(w.conn.views)
	v := &view{query: prepare.GetQuery()}
	if publish := w.Following(prepare); publish != nil {
		target, existing := publish.GetTarget(), w.kind(publish.GetTarget())
		if existing == "" || existing == kindView {
			err := w.try(func() { w.putView(target, v, existing == kindView) })
			if !w.misled(err, target, existing) {
				w.check(err)
				w.SkipFollowing()
				return
			}
		}
	}
	// A view under the scratch name proves the query sound before a table gives way to it.
	w.create(scratch, func() { w.putView(scratch, v, false) })
}

// misled reports whether a refusal came of an outdated belief about what has a name.
func (w *work) misled(err error, relation *adapterv1.Relation, believed string) bool {
	if sdk.FailureOf(err).GetKind() != adapterv1.FailureKind_FAILURE_KIND_DATABASE {
		return false
	}
	actual := believed
	return w.try(func() { w.relist(relation); actual = w.kind(relation) }) == nil && actual != believed
}

func (w *work) publish(publish *adapterv1.Publish) {
	kind := cmp.Or(publish.GetTarget().GetKind(), publish.GetScratch().GetKind(), kindTable)
	target, scratch := sqladapter.WithKind(publish.GetTarget(), kind), sqladapter.WithKind(publish.GetScratch(), kind)
	if w.checkLoaded(scratch); w.Name(scratch) == w.Name(target) {
		return
	}
	existing := w.kind(target)
	if w.Rendering() {
		existing = publish.GetExisting().GetKind()
	}
	backup := cmp.Or(publish.GetBackup(), sqladapter.Sibling(target, target.GetIdentifier()+backupSuffix, ""))
	err := w.try(func() { w.swap(target, scratch, backup, existing) })
	if w.misled(err, target, existing) && w.kind(scratch) == kind {
		w.swap(target, scratch, backup, w.kind(target))
	} else {
		w.check(err)
	}
}

// swap puts scratch in the target's place. Only a change of kind has no atomic form.
func (w *work) swap(target, scratch, backup *adapterv1.Relation, existing string) {
	kind := target.GetKind()
	place := func() { w.rename(scratch, target) }
	if kind == kindView {
		v := w.definitionOf(scratch)
		place = func() { w.putView(target, v, existing == kindView) }
	}
	switch {
	case existing == "" || existing == kindView && kind == kindView:
		place()
	case existing == kind:
		keyword := sqladapter.Keyword(target)
		w.exec("alter " + keyword + " " + w.Name(target) + " replace with " + keyword + " " + w.Identifier(scratch) + " properties ('swap' = 'false')")
		w.note(scratch, "")
		w.note(target, kind)
	case existing == kindView:
		w.drop(sqladapter.WithKind(target, kindView))
		place()
	default:
		// The old rows wait under the backup's name until the new relation stands.
		old, backup := sqladapter.WithKind(target, existing), sqladapter.WithKind(backup, existing)
		w.discard(backup)
		w.rename(old, backup)
		if err := w.try(place); err != nil {
			_ = w.try(func() { w.rename(backup, old) }) // If this fails too, the next run's lock does it.
			w.check(err)
		}
		w.drop(backup)
	}
	if kind == kindView {
		w.discard(scratch)
	}
}

// definitionOf gives a view's definition, from the server if the project's own SQL created it.
func (w *work) definitionOf(name *adapterv1.Relation) *view {
	if v := w.conn.views[w.Name(name)]; v != nil && !w.target.doubts(name) {
		return v
	}
	for _, row := range w.show("show create view " + w.Name(name)) {
		for token := range w.Syntax.Tokens(row["create view"]) {
			if token.Is("as") {
				return &view{query: append(w.Syntax.Split(row["create view"][token.Start+len(token.Text):]), "")[0]}
			}
		}
	}
	w.refuse("the definition of the view %s cannot be read", w.Name(name))
	return &view{}
}

func (w *work) rename(from, to *adapterv1.Relation) {
	kind := cmp.Or(w.kind(from), from.GetKind(), kindTable)
	if kind == kindView {
		w.putView(to, w.definitionOf(from), false)
		w.drop(sqladapter.WithKind(from, kind))
		return
	}
	w.exec(w.RenameSQL(sqladapter.WithKind(from, kind), to))
	w.note(from, "")
	w.note(to, kind)
}

// drop leaves a table in Doris's recycle bin, from which it can be recovered.
func (w *work) drop(relation *adapterv1.Relation) {
	w.check(checkWritable(relation))
	w.exec(w.DropSQL(sqladapter.WithKind(relation, cmp.Or(w.kind(relation), relation.GetKind()))))
	w.note(relation, "")
}

// discard removes whatever has a working name, for good.
func (w *work) discard(relation *adapterv1.Relation) {
	if kind := w.kind(relation); kind != "" {
		sql := w.DropSQL(sqladapter.WithKind(relation, kind))
		if kind == kindTable {
			sql += " force"
		}
		w.tidy(sql)
		w.note(relation, "")
	}
	if w.err == nil {
		w.ForgetDrop(relation)
		delete(w.conn.loads, w.Name(relation))
	}
}

func (w *work) discardOnFailure(relation *adapterv1.Relation) {
	if err := w.err; err != nil {
		w.err = nil
		w.discard(relation)
		w.err = err
	}
}
