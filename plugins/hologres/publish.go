package hologres

import (
	"cmp"

	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

func (t *target) publish(p *sqladapter.Plan, publish *pb.Publish) {
	to := publish.GetTarget()
	scratch := sqladapter.WithKind(publish.GetScratch(), cmp.Or(to.GetKind(), publish.GetScratch().GetKind(), kindTable))
	if p.CheckName(to); p.Name(scratch) == p.Name(to) {
		return
	}
	if p.Rendering() {
		plainSwap(p, scratch, to, publish.GetExisting())
	}
	t.then(p, func(w *work) error { return w.swap(scratch, to, w.Existing(publish), publish.GetExpendable()) })
}

// plainSwap has no CASCADE, so it fails if anything reads the old relation.
func plainSwap(p *sqladapter.Plan, scratch, to, existing *pb.Relation) {
	if existing == nil {
		p.Add(p.RenameSQL(scratch, to))
		return
	}
	transaction(p, func(p *sqladapter.Plan) {
		p.Add("drop " + sqladapter.Keyword(existing) + " " + p.Name(to))
		p.Add(p.RenameSQL(scratch, to))
	})
}

// swap gives scratch the name to. existing is what is thought to have that name, or nil.
func (w *work) swap(scratch, to, existing *pb.Relation, expendable []*pb.Relation) (err error) {
	_, unread := w.target.unread.Load(keyOf(w.Plan, to))
	if unread || existing == nil {
		err = w.Now(func(p *sqladapter.Plan) { plainSwap(p, scratch, to, existing) })
	}
	if !unread && existing != nil || refused(err) {
		err = w.swapUnderReaders(scratch, to, expendable)
	}
	if err == nil {
		w.ForgetDrop(scratch)
		w.target.noteWritten(w.Plan, to)
	}
	return err
}

func (w *work) swapUnderReaders(scratch, to *pb.Relation, expendable []*pb.Relation) error {
	graph, err := w.survey(to)
	switch {
	case err != nil:
		return err
	case graph.root == nil:
		return w.Now(func(p *sqladapter.Plan) { plainSwap(p, scratch, to, nil) })
	case len(graph.root.readers) == 0:
		return w.Now(func(p *sqladapter.Plan) { plainSwap(p, scratch, to, graph.root.relation) })
	}
	if graph.root.feedsDynamicTable() && graph.root.relation.GetKind() == kindTable && scratch.GetKind() == kindTable {
		if done, err := w.overwrite(to, scratch); done || err != nil {
			return err
		}
	}
	return graph.replaceRoot(scratch, expendable)
}

// overwrite moves scratch's rows into a table of the same shape. Unlike a rename,
// it is sure to leave the dynamic tables that read the table refreshing.
func (w *work) overwrite(table, scratch *pb.Relation) (done bool, err error) {
	shapes, err := w.readShapes(table, scratch)
	if err != nil || !shapes[0].equal(shapes[1]) {
		return false, err
	}
	if s := shapes[0]; len(s.partitionKey) == 0 {
		err = w.exec("insert overwrite " + w.Name(table) + "\nselect " + commas(w.QuoteAll(s.names())) + " from " + w.Name(scratch))
	} else if err = w.overwritePartitions(table, scratch, s); pastLoadLimit(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, w.discard(scratch)
}

// overwritePartitions deletes and inserts, since INSERT OVERWRITE takes only one partition.
func (w *work) overwritePartitions(table, scratch *pb.Relation, s *shape) error {
	partitions, err := w.partitionsOf(s, w.Name(scratch))
	if err != nil {
		return err
	}
	return w.transaction(func(p *sqladapter.Plan) {
		p.Add("delete from " + p.Name(table))
		insertPartitions(p, table, s, s.names(), p.Name(scratch), partitions)
	})
}

// remake replaces a table by a copy of shape s, which fill loads, with the same grants and comments.
func (w *work) remake(table *pb.Relation, s *shape, expendable []*pb.Relation, fill func(copied *pb.Relation) error) error {
	copied := w.aside(table, "copy", kindTable)
	annotations, err := w.annotations(table, copied, s)
	if err != nil {
		return err
	}
	if err := w.create(copied, func() error { return w.transaction(statements(s.createSQL(w.Plan, copied), annotations...)) }); err != nil {
		return err
	}
	if err := fill(copied); err != nil {
		return err
	}
	return w.swap(copied, table, sqladapter.WithKind(table, kindTable), expendable)
}

func statements(first string, more ...string) func(*sqladapter.Plan) {
	return func(p *sqladapter.Plan) {
		p.Add(first)
		for _, sql := range more {
			p.Add(sql)
		}
	}
}
