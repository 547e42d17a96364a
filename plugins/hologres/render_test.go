package hologres

import (
	"strings"
	"testing"

	pb "tenon/sdk/adapterv1"
)

func tableNamed(name string) *pb.Relation {
	return &pb.Relation{Database: "shop", Schema: "s", Identifier: name, Kind: kindTable}
}

func TestRenderedStatements(t *testing.T) {
	target, err := open(t, nil)
	if err != nil {
		t.Fatal(err)
	}
	facts, scratch := tableNamed("facts"), tableNamed("new")
	contract := func(columns ...*pb.ColumnDefinition) *pb.Operation {
		return &pb.Operation{Kind: &pb.Operation_Prepare{Prepare: &pb.Prepare{Target: facts, Scratch: scratch, Query: "q", Columns: columns}}}
	}
	key := []*pb.Constraint{{Type: "primary_key"}}
	for name, each := range map[string]struct {
		config    keys
		operation *pb.Operation
		want      string
	}{
		"keys are made NOT NULL": {
			keys{"materialized": "table", "logical_partition_key": "day", "clustering_key": "at"},
			contract(&pb.ColumnDefinition{Name: "ID", Type: "int", Constraints: key}, &pb.ColumnDefinition{Name: "day", Type: "date"}, &pb.ColumnDefinition{Name: "at", Type: "timestamptz(3)"}),
			`create table shop.s.new ( id int not null, day date not null, at timestamptz not null, primary key (id) ) logical partition by list (day) ` +
				`with (clustering_key = 'at'); insert into shop.s.new (id, day, at) select id, day, at from ( q ) as model_subq`,
		},
		"a key of a barred type": {
			nil, contract(&pb.ColumnDefinition{Name: "id", Type: "numeric(9,0)", Constraints: key}),
			"`primary_key` names id, whose type, numeric(9,0), Hologres does not allow there",
		},
		"a distribution key outside the primary key": {
			keys{"distribution_key": "b"}, contract(&pb.ColumnDefinition{Name: "a", Type: "int", Constraints: key}, &pb.ColumnDefinition{Name: "b", Type: "int"}),
			"`distribution_key` names b, which is not part of the primary key (a)",
		},
		"a swap": {
			nil, &pb.Operation{Kind: &pb.Operation_Publish{Publish: &pb.Publish{Target: facts, Scratch: scratch, Existing: facts}}},
			"begin; drop table shop.s.facts; alter table s.new rename to facts; commit",
		},
		"a reserved schema": {
			nil, &pb.Operation{Kind: &pb.Operation_CreateSchema{CreateSchema: &pb.CreateSchema{Schema: &pb.Relation{Schema: "holo_marts"}}}},
			"`schema` is holo_marts, and Hologres keeps names that start with hg_, holo_ or pg_ for itself",
		},
		"a second statement in a dynamic table": {
			keys{"materialized": "dynamic_table", "target_lag": "1 hours"},
			&pb.Operation{Kind: &pb.Operation_Materialize{Materialize: &pb.Materialize{Target: facts, Query: "select 1; select 2"}}},
			"a dynamic table needs one query, and the model has 2 statements",
		},
	} {
		result := target.Render(nodeOf(each.config), []*pb.Operation{each.operation})[0]
		sql := strings.ReplaceAll(strings.Join(result.GetStatements(), "; "), `"`, "")
		if got := strings.Join(strings.Fields(sql), " ") + result.GetFailure().GetMessage(); got != each.want {
			t.Errorf("%s\n got %s\nwant %s", name, got, each.want)
		}
	}
}

func TestServerVersions(t *testing.T) {
	for server, supported := range map[string]bool{"Hologres 3.0.41 (tag)": false, "Hologres 2.2.9": false, "Hologres 3.1.0": true, "Hologres 4.0.1": true, "other": true} {
		if err := checkVersion(server); (err == nil) != supported {
			t.Errorf("%s: %v", server, err)
		}
	}
}
