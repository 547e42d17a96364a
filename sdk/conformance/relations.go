package conformance

import (
	"strings"

	"google.golang.org/protobuf/proto"

	pb "tenon/sdk/adapterv1"
)

func withSuffix(relation *pb.Relation, suffix string) *pb.Relation {
	other := proto.CloneOf(relation)
	other.Identifier += suffix
	return other
}

func scratchOf(target *pb.Relation) *pb.Relation { return withSuffix(target, "__dbt_tmp") }

func prepare(target *pb.Relation, query string) *pb.Prepare {
	return &pb.Prepare{Target: target, Scratch: scratchOf(target), Query: query}
}

// publish ends a write. existing is nil when nothing has the target's name.
func publish(target, existing *pb.Relation) *pb.Publish {
	backup := withSuffix(target, "__dbt_backup")
	if existing != nil {
		backup.Kind = existing.GetKind()
	}
	return &pb.Publish{Target: target, Scratch: scratchOf(target), Existing: existing, Backup: backup}
}

// create builds a relation whose name is free, and returns it.
func (s *session) create(target *pb.Relation, query string) *pb.Relation {
	s.do(prepare(target, query), publish(target, nil))
	return target
}

// replace rebuilds a relation in one batch, as a plain run does.
func (s *session) replace(target *pb.Relation, query string) {
	s.do(prepare(target, query), publish(target, target))
}

// wantRelations checks all that the case's schema holds, each as "kind name".
// The table in which an adapter keeps its records and leases is not counted.
func (s *session) wantRelations(after string, want ...string) {
	var got []string
	for _, relation := range s.do(&pb.ListRelations{Schema: s.home()}).GetRelations() {
		if name, ours := strings.CutPrefix(relation.GetIdentifier(), s.prefix); ours && !isBookkeeping(name) {
			got = append(got, relation.GetKind()+" "+name)
		}
	}
	s.wantSet("ListRelations after "+after, got, want...)
}

func isBookkeeping(name string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimLeft(name, "_")), "tenon_")
}

func columnNames(columns []*pb.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.GetName()
	}
	return names
}

// columnsOf gives the names of a relation's columns, as stored.
func (s *session) columnsOf(relation *pb.Relation) []string {
	return columnNames(s.do(&pb.GetColumns{Relation: relation}).GetColumns())
}

// wantColumns checks, in order, the names of columns that were written without quotes.
func (s *session) wantColumns(after string, relation *pb.Relation, want ...string) {
	s.wantList("GetColumns after "+after, s.columnsOf(relation), s.allStored(want...)...)
}

// wantRows checks a relation's rows, in any order, each as "1|one".
func (s *session) wantRows(after string, relation *pb.Relation, want ...string) {
	s.wantSet("the rows of "+relation.GetIdentifier()+" after "+after, s.query("select * from "+s.name(relation)), want...)
}
