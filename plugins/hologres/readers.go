package hologres

import (
	"slices"
	"strings"
	"sync"

	"tenon/plugins/pgfamily"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// fate is what must happen to a reader when something that it reads is replaced.
// Each is tried only once the one before has failed.
type fate int

const (
	// rebound readers are given their query again, and keep all else.
	rebound fate = iota
	// recreated readers are made anew, since their columns change.
	recreated
	// dropped readers have a query that no longer works.
	dropped
)

// reader is a view or dynamic table, or the relation that they all come down to.
type reader struct {
	relation *pb.Relation
	// options is a view's WITH clause.
	query, options string
	// readers is filled once surveyed is set.
	readers  []*reader
	surveyed bool

	fate fate
	// For a recreated reader: the CREATE, the statements after it, and what a dynamic table was.
	create      string
	annotations []string
	dynamic     *dynamicState
}

func (r *reader) isDynamic() bool { return r.relation.GetKind() == kindDynamic }

func (r *reader) feedsDynamicTable() bool { return slices.ContainsFunc(r.readers, (*reader).isDynamic) }

// readerGraph is what reads a relation, as far as it has been asked for.
type readerGraph struct {
	*work
	// root is nil if nothing has the relation's name.
	root  *reader
	known map[relationKey]*reader
}

// survey finds a relation and its direct readers, in one round trip.
func (w *work) survey(relation *pb.Relation) (*readerGraph, error) {
	root := &reader{relation: relation, fate: recreated}
	g := &readerGraph{work: w, known: map[relationKey]*reader{keyOf(w.Plan, relation): root}}
	answers, err := w.query(append(g.readerQueries(root), w.Catalog.Relations(w.Plan, w.Stored(relation)))...)
	if err == nil && len(answers[2]) > 0 {
		g.root, root.relation = root, sqladapter.WithKind(relation, answers[2][0].Text(1))
		g.addReaders(root, answers)
	}
	return g, err
}

// readerQueries give schema, name, kind, query and options, of dynamic tables and then of views.
func (g *readerGraph) readerQueries(of *reader) []string {
	return []string{
		`select distinct dynamic_table_namespace, dynamic_table_name, '` + kindDynamic + `'::text, p.property_value
from hologres.hg_dynamic_table_dependencies d join hologres.hg_dynamic_table_properties p using (dynamic_table_namespace, dynamic_table_name)
where ` + g.named("d.table", of.relation) + ` and d.dependency <> 'internal_table' and p.property_key = 'task_definition' order by 1, 2`,
		`select n.nspname, c.relname, '` + kindView + `'::text, pg_get_viewdef(c.oid), array_to_string(c.reloptions, ', ') from ` + pgfamily.Classes + `
where c.relkind = 'v' and c.oid in (
  select r.ev_class from pg_catalog.pg_depend d join pg_catalog.pg_rewrite r on r.oid = d.objid
  where d.classid = 'pg_rewrite'::regclass and d.refclassid = 'pg_class'::regclass and d.refobjid = ` + pgfamily.ClassID(g.Plan, g.Stored(of.relation)) + `)
order by 1, 2`,
	}
}

func (g *readerGraph) addReaders(of *reader, answers [][]sqladapter.Row) {
	of.surveyed = true
	for _, row := range slices.Concat(answers[0], answers[1]) {
		key := relationKey{row.Text(0), row.Text(1)}
		if g.known[key] == nil {
			g.known[key] = &reader{
				relation: &pb.Relation{Database: of.relation.GetDatabase(), Schema: key[0], Identifier: key[1], Kind: row.Text(2)},
				query:    strings.TrimRight(row.Text(3), "; \n"), options: row.Text(4),
			}
		}
		if r := g.known[key]; r != of && !slices.Contains(of.readers, r) {
			of.readers = append(of.readers, r)
		}
	}
}

// extend finds the readers of readers, in one round trip.
func (g *readerGraph) extend(readers []*reader) error {
	readers = slices.DeleteFunc(slices.Clone(readers), func(r *reader) bool { return r.surveyed })
	answers, err := g.query(slices.Concat(sdk.Mapped(readers, g.readerQueries)...)...)
	for i := 0; err == nil && i < len(readers); i++ {
		g.addReaders(readers[i], answers[2*i:])
	}
	return err
}

// allAbove gives all that read a relation, however indirectly.
func (g *readerGraph) allAbove(r *reader) ([]*reader, error) {
	var all []*reader
	seen := map[*reader]bool{r: true}
	for level := []*reader{r}; len(level) > 0; {
		if err := g.extend(level); err != nil {
			return nil, err
		}
		start := len(all)
		for _, each := range level {
			for _, above := range each.readers {
				if !seen[above] {
					seen[above], all = true, append(all, above)
				}
			}
		}
		level = all[start:]
	}
	return all, nil
}

// reportCascade puts what a drop will take with it in the result.
func (w *work) reportCascade(relation *pb.Relation) error {
	g, err := w.survey(relation)
	if err != nil || g.root == nil {
		return err
	}
	above, err := g.allAbove(g.root)
	w.Result.Dropped = sdk.Mapped(above, func(r *reader) *pb.Relation { return r.relation })
	return err
}

// affected gives the readers that have a fate, each after those that it reads.
func (g *readerGraph) affected() []*reader {
	var order []*reader
	seen := map[*reader]bool{}
	var visit func(*reader)
	visit = func(r *reader) {
		for _, above := range r.readers {
			if !seen[above] {
				if seen[above] = true; above.fate != rebound {
					visit(above)
				}
				order = append(order, above)
			}
		}
	}
	visit(g.root)
	slices.Reverse(order)
	return order
}

// takeTurns keeps this run's swaps from deadlocking over a reader that they share.
func (g *readerGraph) takeTurns() (done func()) {
	keys := sdk.Mapped(g.root.readers, func(r *reader) relationKey { return keyOf(g.Plan, r.relation) })
	slices.SortFunc(keys, func(a, b relationKey) int { return slices.Compare(a[:], b[:]) })
	held := sdk.Mapped(keys, func(key relationKey) *sync.Mutex {
		mutex, _ := g.target.rebinding.LoadOrStore(key, &sync.Mutex{})
		mutex.(*sync.Mutex).Lock()
		return mutex.(*sync.Mutex)
	})
	return func() {
		for _, mutex := range held {
			mutex.Unlock()
		}
	}
}

// replaceRoot swaps scratch in and turns the readers to it, in one transaction.
// With no savepoints, a reader that does not fit means starting again.
func (g *readerGraph) replaceRoot(scratch *pb.Relation, expendable []*pb.Relation) error {
	defer g.takeTurns()()
	for {
		readers := g.affected()
		failure := g.transaction(func(p *sqladapter.Plan) { g.planSwap(p, scratch, readers) })
		if failure == nil {
			return g.finish(readers)
		}
		unfit := slices.IndexFunc(readers, func(r *reader) bool { return g.misfits(r, failure) })
		if unfit < 0 {
			return failure
		}
		var err error
		if r := readers[unfit]; r.fate == rebound {
			err = g.recreate(r, readers)
		} else {
			err = g.giveUp(r, failure, expendable)
		}
		if err != nil {
			return err
		}
	}
}

func (g *readerGraph) planSwap(p *sqladapter.Plan, scratch *pb.Relation, readers []*reader) {
	var doomed []*pb.Relation
	moveAside := func(r *reader) {
		old := g.aside(r.relation, "old", r.relation.GetKind())
		p.Add(p.RenameSQL(r.relation, old))
		doomed = append(doomed, old)
	}
	moveAside(g.root)
	p.Add(p.RenameSQL(scratch, g.root.relation))
	for _, r := range readers {
		switch r.fate {
		case rebound:
			p.Add(g.rebindSQL(r))
		case recreated:
			moveAside(r)
			statements(r.create, r.annotations...)(p)
		case dropped:
			doomed = append(doomed, r.relation)
		}
	}
	for _, relation := range slices.Backward(doomed) {
		p.Add("drop " + sqladapter.Keyword(relation) + " " + p.Name(relation))
	}
}

func (g *readerGraph) rebindSQL(r *reader) string {
	if r.isDynamic() {
		return "alter dynamic table " + g.Name(r.relation) + " as\n" + r.query
	}
	return g.viewSQL("create or replace", r)
}

func (g *readerGraph) viewSQL(verb string, r *reader) string {
	sql := verb + " view " + g.Name(r.relation)
	if r.options != "" {
		sql += " with (" + r.options + ")"
	}
	return sql + " as\n" + r.query
}

// misfits reports whether the failure is the server's verdict on the reader's own query.
func (g *readerGraph) misfits(r *reader, err error) bool {
	failure := sdk.FailureOf(err)
	wrongQuery := strings.HasPrefix(failure.GetCode(), "42") && !pgfamily.HasCode(err, pgfamily.InsufficientPrivilege, syntaxError)
	switch r.fate {
	case rebound:
		return (wrongQuery || pgfamily.HasCode(err, pgfamily.FeatureNotSupported)) && strings.Contains(failure.GetSql(), g.rebindSQL(r))
	case recreated:
		return wrongQuery && strings.Contains(failure.GetSql(), r.create)
	}
	return false
}

// recreate changes the fate of one dynamic table, or of all views at once to save an attempt on each.
func (g *readerGraph) recreate(unfit *reader, readers []*reader) error {
	chosen := slices.DeleteFunc(slices.Clone(readers), func(r *reader) bool {
		return r != unfit && (r.fate != rebound || r.isDynamic() || unfit.isDynamic())
	})
	for _, r := range chosen {
		var err error
		if r.annotations, err = g.annotations(r.relation, r.relation, nil); err != nil {
			return err
		}
		if r.fate, r.create = recreated, g.viewSQL("create", r); r.isDynamic() {
			if r.dynamic, err = g.readDynamic(r.relation); err != nil {
				return err
			}
			r.create = r.dynamic.createSQL(g.Plan, r.relation)
		}
	}
	return g.extend(chosen)
}

// giveUp drops a reader and all above it, if the project can build them again.
func (g *readerGraph) giveUp(unfit *reader, cause error, expendable []*pb.Relation) error {
	above, err := g.allAbove(unfit)
	if err != nil {
		return err
	}
	ours := map[relationKey]bool{}
	for _, relation := range expendable {
		ours[keyOf(g.Plan, relation)] = true
	}
	for _, r := range append(above, unfit) {
		if r.fate = dropped; !ours[keyOf(g.Plan, r.relation)] {
			return sdk.Errorf(pb.FailureKind_FAILURE_KIND_DATABASE, "the %s %s is not part of this project and would break with the new columns of %s: %v",
				sqladapter.Keyword(r.relation), g.Name(r.relation), g.Name(g.root.relation), cause).WithHint("change or drop it, and run again")
		}
	}
	return nil
}

// finish reports the dropped readers, and fills the dynamic tables that were made anew.
func (g *readerGraph) finish(readers []*reader) error {
	for _, r := range readers {
		if r.fate == dropped {
			g.Result.Dropped = append(g.Result.Dropped, r.relation)
		} else if r.dynamic != nil {
			if err := g.refresh(r.relation, r.dynamic); err != nil {
				return err
			}
		}
	}
	return nil
}
