package hologres

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// The aliases that users' predicates refer to.
const (
	destAlias   = "DBT_INTERNAL_DEST"
	sourceAlias = "DBT_INTERNAL_SOURCE"
)

func (t *target) fold(p *sqladapter.Plan, fold *pb.Fold) {
	p.Header(fold.GetSqlHeader())
	fold = proto.CloneOf(fold)
	fold.Stage, fold.SqlHeader = t.placed(fold.GetStage()), ""
	merges := fold.GetStrategy() == "merge" && len(fold.GetUniqueKey()) > 0
	if p.Rendering() {
		renderFold(p, fold, merges)
	}
	t.noteWritten(p, fold.GetTarget())
	t.then(p, func(w *work) (err error) {
		var s *shape
		if merges || fold.GetStrategy() == byPartition || len(fold.GetColumns()) == 0 || len(fold.GetUnique()) > 0 {
			if s, err = w.readShape(fold.GetTarget()); err != nil {
				return err
			}
			// The server keeps the table's own key, if it has one: the vendor's adapter makes none.
			fold.Unique = slices.DeleteFunc(fold.Unique, func(c *pb.Constraint) bool { return sameSet(sdk.Mapped(c.GetColumns(), storedName), s.primaryKey) })
		}
		if len(fold.GetColumns()) == 0 {
			fold.Columns = s.names()
		}
		switch {
		case fold.GetStrategy() == byPartition:
			return w.replacePartitions(fold, s, fold.GetColumns())
		case merges:
			return w.merge(fold, s)
		}
		return w.commitFold(fold, func(p *sqladapter.Plan) { standardFold(p, fold, fold.GetStrategy()) })
	})
}

func standardFold(p *sqladapter.Plan, fold *pb.Fold, strategy string) {
	fold = proto.CloneOf(fold)
	fold.Strategy = strategy
	p.Standard(&pb.Operation{Kind: &pb.Operation_Fold{Fold: fold}})
}

func (w *work) commitFold(fold *pb.Fold, body func(p *sqladapter.Plan)) error {
	if len(fold.GetUnique()) == 0 && fold.GetStrategy() == "append" {
		return w.Now(body)
	}
	return w.transaction(func(p *sqladapter.Plan) {
		body(p)
		keepUnique(p, fold.GetTarget(), fold.GetUnique())
	})
}

// keepUnique fails the plan, and so the open transaction, if the table now repeats a key.
func keepUnique(p *sqladapter.Plan, table *pb.Relation, constraints []*pb.Constraint) {
	var broken error
	for _, constraint := range constraints {
		key := commas(constraint.GetColumns())
		p.Query("select "+key+" from "+p.Name(table)+" where "+strings.Join(constraint.GetColumns(), " is not null and ")+" is not null"+
			" group by "+key+" having count(*) > 1 limit 1", func(rows []sqladapter.Row) {
			if len(rows) > 0 {
				broken = sdk.Errorf(pb.FailureKind_FAILURE_KIND_DATABASE, "the new rows break the %s constraint (%s): the table already has (%s)",
					constraint.GetType(), key, commas(sdk.Mapped(rows[0], func(cell any) string { return fmt.Sprint(cell) })))
			}
		})
	}
	if len(constraints) > 0 {
		p.Then(func(p *sqladapter.Plan) { p.Fail(broken) })
	}
}

// updatedColumns gives the stored names of the columns that a merge changes.
func updatedColumns(fold *pb.Fold) []string {
	if fold.GetUpdate() == nil {
		return fold.GetColumns()
	}
	return sdk.Mapped(fold.GetUpdate().GetColumns(), storedName)
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// merge has no MERGE to use, and ON CONFLICT takes only the primary key.
func (w *work) merge(fold *pb.Fold, s *shape) error {
	key, updated := sdk.Mapped(listOf(fold.GetUniqueKey()), storedName), updatedColumns(fold)
	var m mistakes
	if s.find("merge_update_columns", updated, &m); len(m) > 0 && fold.GetUpdate() != nil {
		return m.err()
	}
	keepsOldValues := slices.ContainsFunc(s.names(), func(name string) bool { return !slices.Contains(updated, name) && !slices.Contains(key, name) })
	switch {
	case sameSet(key, s.primaryKey) && len(fold.GetPredicates()) == 0:
		return w.commitFold(fold, func(p *sqladapter.Plan) { p.Main(upsertSQL(p, fold, s.primaryKey, updated)) })
	case !keepsOldValues:
		return w.commitFold(fold, func(p *sqladapter.Plan) { standardFold(p, fold, "delete+insert") })
	}
	merged := w.aside(fold.GetTarget(), "merged", kindTable)
	if err := w.mergeAside(merged, fold, s, updated); err != nil {
		return err
	}
	if err := w.commitFold(fold, func(p *sqladapter.Plan) {
		for _, condition := range p.MergeConditions(fold) {
			p.Add("delete from " + p.Name(fold.GetTarget()) + " as " + destAlias + "\nwhere " + matchExists(p, fold.GetStage(), sourceAlias, condition))
		}
		p.Main(insertSQL(p, fold.GetTarget(), s.names(), p.Name(merged)))
	}); err != nil {
		return err
	}
	return w.discard(merged)
}

func upsertSQL(p *sqladapter.Plan, fold *pb.Fold, key, updated []string) string {
	action := "do nothing"
	if changed := slices.DeleteFunc(slices.Clone(updated), func(name string) bool { return slices.Contains(key, name) }); len(changed) > 0 {
		action = "do update set " + commas(sdk.Mapped(p.QuoteAll(changed), func(name string) string { return name + " = excluded." + name }))
	}
	return insertSQL(p, fold.GetTarget(), fold.GetColumns(), p.Name(fold.GetStage())) + "\non conflict (" + commas(p.QuoteAll(key)) + ") " + action
}

func matchExists(p *sqladapter.Plan, relation *pb.Relation, alias, condition string) string {
	return "exists " + enclosed("select 1 from "+p.Name(relation)+" as "+alias+"\nwhere "+condition)
}

// insertUnmatchedSQL copies the stage's rows that match none of the target's.
func insertUnmatchedSQL(p *sqladapter.Plan, into *pb.Relation, fold *pb.Fold) string {
	unmatched := sdk.Mapped(p.MergeConditions(fold), func(condition string) string { return "not " + matchExists(p, fold.GetTarget(), destAlias, condition) })
	return insertSQL(p, into, fold.GetColumns(), p.Name(fold.GetStage())+" as "+sourceAlias) + "\nwhere " + strings.Join(unmatched, "\n  and ")
}

// mergeAside works out the rows that take the place of the matched ones, and the new ones.
func (w *work) mergeAside(merged *pb.Relation, fold *pb.Fold, s *shape, updated []string) error {
	if err := w.create(merged, func() error { return w.exec((&shape{columns: s.columns}).createSQL(w.Plan, merged)) }); err != nil {
		return err
	}
	values := sdk.Mapped(s.names(), func(name string) string {
		if slices.Contains(updated, name) {
			return sourceAlias + "." + w.Quote(name)
		}
		return destAlias + "." + w.Quote(name)
	})
	return w.transaction(func(p *sqladapter.Plan) {
		for _, condition := range p.MergeConditions(fold) {
			p.Add("insert into " + p.Name(merged) + "\nselect " + commas(values) + "\nfrom " + p.Name(fold.GetTarget()) + " as " + destAlias +
				" join " + p.Name(fold.GetStage()) + " as " + sourceAlias + "\non " + condition)
		}
		p.Add(insertUnmatchedSQL(p, merged, fold))
	})
}

// renderFold knows nothing of the table, so a merge of some columns updates them in place.
func renderFold(p *sqladapter.Plan, fold *pb.Fold, merges bool) {
	switch strategy := fold.GetStrategy(); {
	case strategy == byPartition:
		fold.UniqueKey = p.QuoteAll(readConfig(p).partitionKey)
		transaction(p, func(p *sqladapter.Plan) { standardFold(p, fold, "delete+insert") })
	case merges && fold.GetUpdate() != nil:
		transaction(p, func(p *sqladapter.Plan) {
			key := sdk.Mapped(listOf(fold.GetUniqueKey()), storedName)
			changed := slices.DeleteFunc(updatedColumns(fold), func(name string) bool { return slices.Contains(key, name) })
			set := commas(sdk.Mapped(p.QuoteAll(changed), func(name string) string { return name + " = " + sourceAlias + "." + name }))
			for _, condition := range p.MergeConditions(fold) {
				if set != "" {
					p.Add("update " + p.Name(fold.GetTarget()) + " as " + destAlias + " set " + set + "\nfrom " + p.Name(fold.GetStage()) + " as " + sourceAlias + "\nwhere " + condition)
				}
			}
			p.Main(insertUnmatchedSQL(p, fold.GetTarget(), fold))
		})
	case merges:
		transaction(p, func(p *sqladapter.Plan) { standardFold(p, fold, "delete+insert") })
	case strategy == "microbatch" || strategy == "delete+insert":
		transaction(p, func(p *sqladapter.Plan) { standardFold(p, fold, strategy) })
	default:
		standardFold(p, fold, strategy)
	}
}
