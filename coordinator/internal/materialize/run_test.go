package materialize

import (
	"strings"
	"testing"

	pb "tenon/sdk/adapterv1"
)

const model = "model.shop.m"

func (r *recorder) expect(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(r.batches, " | "); got != want {
		t.Errorf("the batches were\n     %s\nwant %s", got, want)
	}
}

func TestRoundTrips(t *testing.T) {
	for config, want := range map[string]string{
		"":                     "lock begin prepare publish commit release",
		"materialized='table'": "lock begin prepare publish commit release",
		"materialized='table', pre_hook='set a', post_hook='analyze'": "lock begin execute prepare publish execute commit release",
		"materialized='table', post_hook='analyze {{ this }}'":        "lock begin prepare publish | execute commit release",
		"materialized='incremental'":                                  "lock | begin stage get_columns get_columns | fold discard commit release",
		"materialized='incremental', pre_hook='alter'":                "lock | begin execute stage get_columns get_columns | fold discard commit release",
		"materialized='incremental', unique_key='id'":                 "lock | begin stage execute get_columns get_columns | fold discard commit release",
	} {
		warehouse := newRecorder()
		warehouse.tables = []string{"m"}
		if outcome := warehouse.run(t, map[string]string{"models/m.sql": "{{ config(tags='t', " + config + ") }} select 1"}, model, nil); outcome.Err != nil {
			t.Errorf("%s: %v", config, outcome.Err)
		}
		warehouse.expect(t, want)
	}
}

func TestDataTestIsOneBatch(t *testing.T) {
	warehouse := newRecorder()
	if outcome := warehouse.run(t, map[string]string{"tests/t.sql": "select 1"}, "test.shop.t", nil); outcome.Status != StatusPass {
		t.Errorf("got %+v", outcome)
	}
	warehouse.expect(t, "execute release")
}

func TestFailedPostHookWithNoTransaction(t *testing.T) {
	warehouse := newRecorder(pb.Capability_CAPABILITY_TRANSACTIONS, pb.Capability_CAPABILITY_LOCKS)
	outcome := warehouse.run(t, map[string]string{"models/m.sql": "{{ config(materialized='table', post_hook='no such thing') }} select 1"}, model, nil)
	if outcome.Err == nil || !strings.Contains(outcome.Err.Error(), "cannot take them back") {
		t.Errorf("got %v", outcome.Err)
	}
	warehouse.expect(t, "prepare publish | execute | release")
}

func TestConstraintCheckedByQuery(t *testing.T) {
	files := map[string]string{
		"models/m.sql": "{{ config(materialized='table', contract={'enforced': true}) }} select 1 as id",
		"models/m.yml": "models: [{name: m, columns: [{name: id, data_type: int, constraints: [{type: primary_key}]}]}]",
	}
	const checks = "lock describe_query describe_query | prepare execute execute | "
	for finds, want := range map[string]string{"nothing": checks + "publish release", "group by id": checks + "discard | release"} {
		warehouse := newRecorder(pb.Capability_CAPABILITY_TRANSACTIONS)
		warehouse.description.Constraints = map[string]pb.Enforcement{"primary_key": pb.Enforcement_ENFORCEMENT_CHECKED}
		warehouse.finds = finds
		outcome := warehouse.run(t, files, model, nil)
		if broken := outcome.Err != nil && strings.Contains(outcome.Err.Error(), "break its primary_key constraint"); broken != (finds != "nothing") {
			t.Errorf("%s: got %v", finds, outcome.Err)
		}
		warehouse.expect(t, want)
	}
}

func TestMissingCapabilityIsNamed(t *testing.T) {
	warehouse := newRecorder(pb.Capability_CAPABILITY_VIEWS)
	outcome := warehouse.run(t, map[string]string{"models/m.sql": "select 1"}, model, nil)
	if outcome.Err == nil || !strings.Contains(outcome.Err.Error(), "the lab adapter does not support views") {
		t.Errorf("got %v", outcome.Err)
	}
}

func TestBatchesRunSideBySide(t *testing.T) {
	for choice, sessions := range map[string]int{"none": 4, "false": 1} {
		warehouse := newRecorder()
		outcome := warehouse.run(t, map[string]string{"models/m.sql": `{{ config(materialized='incremental', incremental_strategy='microbatch',
			event_time='at', begin='2024-01-01', batch_size='day', concurrent_batches=` + choice + `) }} select 1`}, model, func(task *Task) { task.Threads = 4 })
		if outcome.Status != StatusSuccess || len(outcome.Batches.Successful) != 5 || warehouse.sessions != sessions {
			t.Errorf("concurrent_batches=%s: %d sessions gave %+v", choice, warehouse.sessions, outcome)
		}
		if all := strings.Join(warehouse.batches, " "); strings.Count(all, "lock") != 1 || strings.Count(all, "fold") != 4 {
			t.Errorf("concurrent_batches=%s: %s", choice, all)
		}
	}
}

func TestCloneOfATable(t *testing.T) {
	warehouse := newRecorder()
	warehouse.tables = []string{"original"}
	outcome := warehouse.run(t, map[string]string{"models/m.sql": "select 1"}, model, func(task *Task) {
		task.Clone, task.Node.Deferred = true, task.Node.Clone()
		task.Node.Deferred.Alias = "original"
	})
	if outcome.Err != nil {
		t.Fatal(outcome.Err)
	}
	warehouse.expect(t, "lock | begin prepare publish commit release")
}
