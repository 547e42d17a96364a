package conformance

import (
	"fmt"
	"time"

	pb "tenon/sdk/adapterv1"
)

func incrementalCases() []testCase {
	return []testCase{
		newCase("incremental/stage", stageEndsWithRelease, incremental),
		newCase("incremental/append", appendAddsRows, incremental),
		newCase("incremental/delete-insert", replacesByKey("delete+insert"), incremental),
		newCase("incremental/delete-insert-null-key", nullKeysMatch("delete+insert"), incremental),
		newCase("incremental/delete-insert-partition", repeatedKeyReplacesPartition, incremental),
		newCase("incremental/merge", replacesByKey("merge"), incremental),
		newCase("incremental/merge-null-key", nullKeysMatch("merge"), incremental),
		newCase("incremental/merge-update-columns", mergeUpdatesNamedColumns, incremental),
		newCase("incremental/merge-predicates", predicatesNarrowMerge, incremental),
		newCase("incremental/microbatch", windowIsReplaced, incremental),
		newCase("incremental/concurrent-batches", windowsFoldSideBySide, incremental, concurrentBatches),
		newCase("incremental/all-or-none", failingFoldKeepsRows, incremental),
		newCase("columns/add-and-drop", columnsAreAddedAndDropped, alterColumns),
		newCase("columns/retype", retypeConvertsValues, alterColumns),
	}
}

// stageOf is the name that the coordinator proposes for a target's stage.
func stageOf(target *pb.Relation) *pb.Relation {
	return &pb.Relation{Identifier: target.GetIdentifier() + "__dbt_tmp1", Kind: "table", Temporary: true}
}

// staged gives the name that a staging operation chose.
func (t *trial) staged(operation string, result *pb.Result) *pb.Relation {
	if len(result.GetRelations()) != 1 {
		t.failf("%s gave %d relations, want the stage alone", operation, len(result.GetRelations()))
	}
	return result.GetRelations()[0]
}

func (s *session) stage(target *pb.Relation, query string) *pb.Relation {
	return s.staged("Stage", s.do(&pb.Stage{Stage: stageOf(target), Query: query}))
}

// fold stages the query and folds it into fold.Target.
func (s *session) fold(query string, fold *pb.Fold) {
	s.needStrategy(fold.GetStrategy())
	fold.Stage = s.stage(fold.GetTarget(), query)
	s.succeed(true, fold)
}

func stageEndsWithRelease(t *trial) {
	stage := t.main.stage(t.table("orders"), t.labels("1|one"))
	t.main.wantRows("Stage", stage, "1|one")
	t.main.wantColumns("Stage", stage, "id", "label")
	t.main.release()
	t.main.wantColumns("a release", stage)
	t.main.wantRelations("a release")
}

func appendAddsRows(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	// The stage's columns are matched by name, and one that the target lacks is left out.
	query := t.values("extra integer, label text, id integer", "0|again|1")
	t.main.fold(query, &pb.Fold{Target: orders, Strategy: "append", Columns: t.allStored("id", "label")})
	t.main.wantRows("Fold by append", orders, "1|one", "1|again")
}

func replacesByKey(strategy string) func(*trial) {
	return func(t *trial) {
		orders := t.main.create(t.table("orders"), t.labels("1|kept", "2|old"))
		t.main.fold(t.labels("2|new", "3|added"), &pb.Fold{Target: orders, Strategy: strategy, UniqueKey: []string{"id"}})
		t.main.wantRows("Fold by "+strategy, orders, "1|kept", "2|new", "3|added")
	}
}

func nullKeysMatch(strategy string) func(*trial) {
	return func(t *trial) {
		const header = "id integer, region text, label text"
		orders := t.main.create(t.table("orders"), t.values(header, "1|null|old", "1|east|kept", "null|null|old", "2|null|kept"))
		t.main.fold(t.values(header, "1|null|new", "null|null|new"),
			&pb.Fold{Target: orders, Strategy: strategy, UniqueKey: []string{"id", "region"}})
		t.main.wantRows("Fold by "+strategy+" on a key with nulls", orders, "1|null|new", "1|east|kept", "null|null|new", "2|null|kept")
	}
}

func repeatedKeyReplacesPartition(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|a", "1|b", "2|kept"))
	t.main.fold(t.labels("1|c", "1|d", "1|e"), &pb.Fold{Target: orders, Strategy: "delete+insert", UniqueKey: []string{"id"}})
	t.main.wantRows("Fold by delete+insert on a repeated key", orders, "1|c", "1|d", "1|e", "2|kept")
}

func mergeUpdatesNamedColumns(t *trial) {
	const header = "id integer, label text, note text"
	orders := t.main.create(t.table("orders"), t.values(header, "1|old|old"))
	t.main.fold(t.values(header, "1|new|new", "2|new|new"), &pb.Fold{
		Target: orders, Strategy: "merge", UniqueKey: []string{"id"}, Update: &pb.UpdateColumns{Columns: []string{"label"}},
	})
	t.main.wantRows("Fold by merge of one column", orders, "1|new|old", "2|new|new")
}

func predicatesNarrowMerge(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|old", "2|old"))
	t.main.fold(t.labels("1|new", "2|new"), &pb.Fold{
		Target: orders, Strategy: "merge", UniqueKey: []string{"id"}, Predicates: []string{"DBT_INTERNAL_DEST.id > 1"},
	})
	t.main.wantRows("Fold by merge with a predicate", orders, "1|old", "1|new", "2|new")
}

const eventHeader = "seen timestamp, label text"

func dayWindow(day int) *pb.Window {
	start := midnight(2024, time.January, day)
	return &pb.Window{Column: "seen", Start: start.UnixMicro(), End: start.AddDate(0, 0, 1).UnixMicro()}
}

func windowIsReplaced(t *trial) {
	before, after := "2024-01-01 23:59:59|kept", "2024-01-03 00:00:00|kept"
	events := t.main.create(t.table("events"), t.values(eventHeader, before, "2024-01-02 00:00:00|old", "2024-01-02 23:59:59|old", after))
	t.main.fold(t.values(eventHeader, "2024-01-02 12:00:00|new"), &pb.Fold{Target: events, Strategy: "microbatch", Window: dayWindow(2)})
	t.main.wantRows("Fold by microbatch", events, before, "2024-01-02 12:00:00|new", after)
}

func windowsFoldSideBySide(t *trial) {
	var old, want []string
	var runs []func()
	events := t.table("events")
	for day := 1; day < maxSessions; day++ {
		session, noon := t.newSession(), fmt.Sprintf("2024-01-%02d 12:00:00", day)
		old, want = append(old, noon+"|old"), append(want, noon+"|new")
		runs = append(runs, func() {
			session.fold(t.values(eventHeader, noon+"|new"), &pb.Fold{Target: events, Strategy: "microbatch", Window: dayWindow(day)})
		})
	}
	t.main.create(events, t.values(eventHeader, old...))
	t.together(runs...)
	t.main.wantRows("Folds of several windows side by side", events, want...)
}

// The delete can succeed and the insert cannot.
func failingFoldKeepsRows(t *trial) {
	t.needStrategy("delete+insert")
	orders := t.main.create(t.table("orders"), t.labels("1|old"))
	t.main.refuse("the stage lacks a column", &pb.Fold{
		Target: orders, Stage: t.main.stage(orders, t.values("id integer", "1")),
		Strategy: "delete+insert", UniqueKey: []string{"id"}, Columns: t.allStored("id", "label"),
	})
	t.main.wantRows("a failed Fold", orders, "1|old")
}

func columnsAreAddedAndDropped(t *trial) {
	orders := t.main.create(t.table("orders"), t.labels("1|one"))
	t.main.do(&pb.AlterColumns{
		Relation: orders,
		Add:      []*pb.Column{{Name: "Unit Price", Type: t.typeOf("integer")}, {Name: "note", Type: t.typeOf("text")}},
		Drop:     []*pb.Column{{Name: t.stored("label")}},
	})
	got := t.main.columnsOf(orders)
	t.wantList("GetColumns after AlterColumns", got, t.stored("id"), "Unit Price", "note")
	t.main.wantRows("AlterColumns", orders, "1|null|null")
}

func retypeConvertsValues(t *trial) {
	orders := t.main.create(t.table("orders"), t.values("id integer, code text, label text", "1|11|one"))
	retype := func(name string) *pb.AlterColumns {
		return &pb.AlterColumns{Relation: orders, Retype: []*pb.Column{{Name: t.stored(name), Type: t.typeOf("bigint")}}}
	}
	t.main.do(retype("code"))
	t.wantList("a sum after AlterColumns", t.main.query("select code + 1 from "+t.name(orders)), "12")
	t.main.refuse("a word is not a number", retype("label"))
	t.wantList("the rows after a failed AlterColumns", t.main.query("select id, code, label from "+t.name(orders)), "1|11|one")
}

func snapshotCases() []testCase {
	const kept, changed, added = "null|2024-01-01 00:00:00|null", "2|2024-01-01 00:00:00|2024-01-02 00:00:00", "2|2024-01-02 00:00:00|null"
	return []testCase{
		newCase("snapshots/change", snapshotKeepsHistory("ignore", kept, changed, added,
			"3|2024-01-01 00:00:00|null"), snapshots),
		newCase("snapshots/invalidate", snapshotKeepsHistory("invalidate", kept, changed, added,
			"3|2024-01-01 00:00:00|2024-06-01 00:00:00"), snapshots),
		newCase("snapshots/new-record", snapshotKeepsHistory("new_record", kept, changed, added,
			"3|2024-01-01 00:00:00|2024-06-01 00:00:00", "3|2024-06-01 00:00:00|null"), snapshots),
	}
}

// snapshotKeepsHistory takes a snapshot of three rows. Then the one with a null
// key stays, the second changes and the third goes. want is "id|valid from|valid to".
func snapshotKeepsHistory(hardDeletes string, want ...string) func(*trial) {
	return func(t *trial) {
		const header = "id integer, version text, changed timestamp"
		snapshot := &pb.Snapshot{
			UniqueKey: []string{"id"}, UpdatedAt: "changed", ScdId: "version", HardDeletes: hardDeletes,
			RowChanged:   "snapshotted_data.dbt_valid_from < source_data.changed",
			Now:          "cast('2024-06-01 00:00:00' as " + t.typeOf("timestamp") + ")",
			DeletedScdId: "cast('gone' as " + t.typeOf("text") + ")",
			ScdIdColumn:  "dbt_scd_id", UpdatedAtColumn: "dbt_updated_at", IsDeletedColumn: "dbt_is_deleted",
			ValidFromColumn: "dbt_valid_from", ValidToColumn: "dbt_valid_to",
		}
		history, sourceColumns := t.table("history"), t.allStored("id", "version", "changed")
		t.main.do(&pb.StageSnapshot{
			Stage: scratchOf(history), Snapshot: snapshot, SourceColumns: sourceColumns,
			Query: t.values(header, "null|a|2024-01-01 00:00:00", "2|b|2024-01-01 00:00:00", "3|c|2024-01-01 00:00:00"),
		}, publish(history, nil))
		targetColumns := t.main.columnsOf(history)
		for _, after := range []string{"MergeSnapshot", "a MergeSnapshot with nothing new"} {
			stage := t.staged("StageSnapshot", t.main.do(&pb.StageSnapshot{
				Target: history, Stage: stageOf(history), Snapshot: snapshot, SourceColumns: sourceColumns, TargetColumns: targetColumns,
				Query: t.values(header, "null|a|2024-01-01 00:00:00", "2|d|2024-01-02 00:00:00"),
			}))
			t.main.succeed(true, &pb.MergeSnapshot{Target: history, Stage: stage, Columns: targetColumns, Snapshot: snapshot})
			t.wantSet("the versions after "+after, t.main.query("select id, dbt_valid_from, dbt_valid_to from "+t.name(history)), want...)
		}
	}
}
