package duckdb

import (
	"testing"

	pb "tenon/sdk/adapterv1"
)

// folding gives a client with a target and a stage, and the operation that folds one into the other.
func folding(t *testing.T, config string, fold *pb.Fold) (*client, *pb.Operation) {
	c := inMemoryClient(t)
	c.do(execute(`create table orders as from (values (1, 'old', 10), (2, 'old', 20), (3, 'old', 30)) v(id, label, amount);
		create table stage as from (values (1, 'new', 5), (2, 'new', 50), (4, 'new', 40), (5, 'new', 0)) v(id, label, amount)`))
	c.configure(config)
	fold.Target, fold.Stage = table("orders"), table("stage")
	return c, &pb.Operation{Kind: &pb.Operation_Fold{Fold: fold}}
}

func TestMergeConfigs(t *testing.T) {
	for config, want := range map[string][]string{
		`"merge_update_condition": "DBT_INTERNAL_SOURCE.amount > DBT_INTERNAL_DEST.amount -- only up",
		 "merge_insert_condition": "DBT_INTERNAL_SOURCE.amount > 0"`: {"1|old|10", "2|new|50", "3|old|30", "4|new|40"},
		`"merge_update_set_expressions": {"Amount": "DBT_INTERNAL_DEST.amount + DBT_INTERNAL_SOURCE.amount"},
		 "merge_returning_columns": ["id"]`: {"1|new|15", "2|new|70", "3|old|30", "4|new|40", "5|new|0"},
		`"merge_on_using_columns": ["id", "label"]`: {"1|old|10", "2|old|20", "3|old|30", "1|new|5", "2|new|50", "4|new|40", "5|new|0"},
		`"merge_clauses": {
			"when_matched": [
				{"action": "delete", "condition": ["DBT_INTERNAL_SOURCE.amount < 9", "DBT_INTERNAL_DEST.id = 1"]},
				{"action": "update", "mode": "explicit", "update": {"exclude": ["label"]}}],
			"when_not_matched": [
				{"action": "do_nothing", "condition": "DBT_INTERNAL_SOURCE.amount = 0"},
				{"action": "insert", "mode": "explicit", "insert": {"columns": ["id", "label"], "values": ["DBT_INTERNAL_SOURCE.id", "'made'"]}},
				{"action": "update", "by": "source", "set_expressions": {"label": "'gone'"}}]}`: {"2|old|50", "3|gone|30", "4|made|<nil>"},
		`"merge_clauses": {"when_matched": [{"action": "update", "mode": "star"}],
			"when_not_matched": [{"action": "insert", "mode": "by_position"}, {"action": "delete", "by": "source"}]}`: {"1|new|5", "2|new|50", "4|new|40", "5|new|0"},
	} {
		c, fold := folding(t, config, &pb.Fold{Strategy: "merge", UniqueKey: []string{"id"}})
		c.do(fold)
		c.wantRows("from orders", want...)
	}
}

func TestMergeMistakes(t *testing.T) {
	for config, says := range map[string]string{
		`"merge_clauses": {"when_matched": [{"action": "error", "error_message": "it's there"}]}`:   "it's there",
		`"merge_clauses": {"when_matched": [{"action": "upsert"}]}`:                                 "merge_clauses.when_matched[0].action",
		`"merge_clauses": {"when_matched": [{"action": "delete"}]}, "merge_update_columns": ["id"]`: "cannot go with",
		`"merge_clauses": {}`:                   "needs a clause",
		`"merge_update_set_expressions": ["x"]`: "must be a mapping",
	} {
		c, fold := folding(t, config, &pb.Fold{Strategy: "merge", UniqueKey: []string{"id"}})
		c.wantFailure(says, fold)
		c.wantRows("select count(*) from orders where label = 'old'", "3")
	}
}

func TestDeleteInsertKnowsTheOtherAlias(t *testing.T) {
	c, fold := folding(t, "", &pb.Fold{Strategy: "delete+insert", UniqueKey: []string{"id"}, Predicates: []string{"DBT_INCREMENTAL_TARGET.amount > 10"}})
	c.do(fold)
	c.wantRows("select id from orders where label = 'old'", "1", "3")
}

func TestWindowIsInUTCAndTakesOnlyItsRows(t *testing.T) {
	c := newClient(t, openTarget(t, t.TempDir(), `"settings": {"TimeZone": "Asia/Tokyo"}`))
	for _, columnType := range []string{"timestamp", "timestamptz"} {
		c.do(execute(`create or replace table events as select seen::` + columnType + ` as seen, 'old' as label
			from unnest(['1970-01-01 23:00:00+00', '1970-01-02 00:00:00+00']) v(seen);
			create or replace table stage as select seen, 'new' as label from events`))
		c.do(&pb.Operation{Kind: &pb.Operation_Fold{Fold: &pb.Fold{
			Target: table("events"), Stage: table("stage"), Strategy: "microbatch", Window: &pb.Window{Column: "seen", End: 24 * 60 * 60 * 1e6},
		}}})
		c.wantRows("from events", "1970-01-01 23:00:00|new", "1970-01-02 00:00:00|old")
	}
}
