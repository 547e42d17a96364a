package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestRaces(t *testing.T) {
	type rival func(f *fixture)
	commits := func(change Change) rival { return func(f *fixture) { f.commit(change) } }
	appends, overwrites := commits(Change{Query: "select 8 as id"}), commits(Change{Overwrite: true, Query: "select 8 as id"})
	compacts := func(f *fixture) { must(f.Compact(t.Context(), f.engine, 0)) }
	drops := func(f *fixture) { must(0, f.Drop(t.Context())) }
	wider := []Column{{Name: "id", Type: "INTEGER"}, {Name: "b", Type: "INTEGER"}}
	for name, c := range map[string]struct {
		rival   rival
		change  Change
		removes bool
		// want is the rows, or the reason for a conflict.
		want string
	}{
		"append after append":         {rival: appends, want: "1; 2; 8; 9"},
		"append after overwrite":      {rival: overwrites, want: "8; 9"},
		"overwrite after append":      {rival: appends, change: Change{Overwrite: true}, want: "9"},
		"increment after append":      {rival: appends, change: Change{ReadsTable: true}, want: "its rows changed"},
		"increment after compaction":  {rival: compacts, change: Change{ReadsTable: true}, want: "1; 2; 9"},
		"merge after append":          {rival: appends, removes: true, want: "its rows changed"},
		"merge after compaction":      {rival: compacts, removes: true, want: "its files were rewritten"},
		"retyping after append":       {rival: appends, change: Change{Columns: []Column{{Name: "id", Type: "BIGINT"}}}, want: "its rows changed"},
		"append after a new column":   {rival: commits(Change{Columns: wider}), want: "its columns, comments or properties changed"},
		"both add the same column":    {rival: commits(Change{Columns: wider}), change: Change{Columns: wider}, want: "1,NULL; 2,NULL; 9,NULL"},
		"append after a new feature":  {rival: func(f *fixture) { f.log(2, protocolWith("", `"rowTracking"`)) }, want: "its columns, comments or properties changed"},
		"append after a drop":         {rival: drops, want: "it was dropped"},
		"append to a table made anew": {rival: func(f *fixture) { drops(f); appends(f); appends(f) }, want: "it was dropped"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.commit(Change{Query: "select 1 as id"})
			base := f.commit(Change{Query: "select 2 as id"}).Snapshot
			c.rival(f.another())
			if c.change.Query = "select 9 as id"; c.removes {
				c.change.Remove = base.Files[:1]
			}
			before := f.dataFiles()
			if _, err := f.Commit(t.Context(), f.engine, base, c.change); errors.Is(err, ErrConflict) {
				wantError(t, err, c.want)
				equal(t, f.dataFiles(), before)
			} else {
				equal(t, err, nil)
				f.wantRows(c.want)
			}
		})
	}
}

func TestOnlyOneCreatesATable(t *testing.T) {
	f := newFixture(t)
	f.another().commit(Change{Query: "select 1 as id"})
	if _, err := f.Commit(t.Context(), f.engine, nil, Change{Query: "select 2 as id"}); !errors.Is(err, ErrConflict) {
		t.Errorf("got %v", err)
	}
	f.wantRows("1")
}

func TestCommitsOverAnUnreliableNetwork(t *testing.T) {
	f, bucket := newRemoteFixture(t)
	f.commit(Change{Query: "select 1 as id"})
	lost := errors.New("the reply was lost")

	// The SDK's own second try finds the first one's file.
	for i, reply := range []error{lost, fs.ErrExist} {
		bucket.onCommit = func(put func() error) error { must(0, put()); return reply }
		equal(t, f.commit(Change{Query: fmt.Sprint("select ", 2+i, " as id")}).Snapshot.Version, int64(1+i))
	}

	bucket.onCommit = func(put func() error) error {
		f.another().commit(Change{Query: "select 4 as id"})
		return put()
	}
	equal(t, f.commit(Change{Query: "select 5 as id"}).Snapshot.Version, 4)

	var late func() error
	bucket.onCommit = func(put func() error) error { late = put; return lost }
	_, err := f.try(Change{Query: "select 6 as id"})
	wantError(t, err, "not known whether the commit was made")
	must(0, late())
	f.cache = newRemoteCache(t)
	f.wantRows("1; 2; 3; 4; 5; 6")
}

func TestACanceledChangeLeavesNothing(t *testing.T) {
	f := newFixture(t)
	base := f.commit(Change{Query: "select 1 as id"}).Snapshot
	ctx, cancel := context.WithCancel(t.Context())
	_, err := f.Commit(ctx, f.engine, base, Change{Query: "select 2 as id", Check: func(context.Context, string) error { cancel(); return nil }})
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, f.dataFiles(), 1)
}

func TestRequestsToABucket(t *testing.T) {
	f, bucket := newRemoteFixture(t)
	f.commit(Change{Query: "select range as id, range % 4 as p from range(8)", PartitionBy: []string{"p"}})
	equal(t, bucket.requests(), "4 put data, 1 put log, 2 list log, 2 read log")
	f.commit(Change{Query: "select 8 as id, 3 as p"})
	equal(t, bucket.requests(), "1 put data, 1 put log, 2 list log, 2 read log")
	f.wantRows("0,0; 1,1; 2,2; 3,3; 4,0; 5,1; 6,2; 7,3; 8,3")
	equal(t, bucket.requests(), "1 list log, 3 read log")

	f.cache = newRemoteCache(t)
	snapshot := f.another().snapshot()
	for range 2 {
		equal(t, f.query(f.scan(snapshot, must(snapshot.Prune(t.Context(), f.engine, "p = 3 and id < 8")), ScanOptions{})), "3,3; 7,3")
	}
	equal(t, bucket.requests(), "1 list log, 1 read data, 3 read log")
}

func TestProperties(t *testing.T) {
	f := newFixture(t)
	f.commit(Change{Query: "select now()::timestamp as t, 1 as id", Properties: map[string]string{
		"owner": "me", "delta.enableChangeDataFeed": "false", "delta.dataSkippingNumIndexedCols": "0",
	}})
	equal(t, f.snapshot().Files[0].add.Stats, `{"numRecords":1,"minValues":{},"maxValues":{},"nullCount":{}}`)
	for name, value := range map[string]string{"delta.enableChangeDataFeed": "true", "delta.columnMapping.mode": "name", "delta.logRetentionDuration": "1 month"} {
		_, err := f.try(Change{Properties: map[string]string{name: value}})
		wantError(t, err, "the table property "+name)
	}
	snapshot := f.commit(Change{Overwrite: true, Query: "select 1 as id", Properties: map[string]string{"delta.appendOnly": "true"}}).Snapshot
	equal(t, fmt.Sprint(snapshot.Properties["owner"], snapshot.state.protocol.WriterFeatures), "me[timestampNtz appendOnly]")
	f.commit(Change{Query: "select 2 as id"})
	for _, change := range []Change{{Overwrite: true, Query: "select 3 as id"}, {Remove: snapshot.Files}} {
		_, err := f.try(change)
		wantError(t, err, "delta.appendOnly forbids")
	}
	equal(t, must(f.Compact(t.Context(), f.engine, 0)).FilesRemoved, 2)
}

// TestRandomHistories compares a table with a map, through its own snapshot and through a fresh one.
func TestRandomHistories(t *testing.T) {
	for seed := range uint64(2) {
		random, f, model := rand.New(rand.NewPCG(seed, 2)), newFixture(t), map[int]int{}
		if seed == 1 {
			f, _ = newRemoteFixture(t)
		}
		f.commit(Change{Query: "select 0 as id, 0 as step where false", Properties: map[string]string{"delta.checkpointInterval": "4"}})
		for step := range 30 {
			first, count, base := random.IntN(20), random.IntN(6), f.snapshot()
			rows := fmt.Sprintf("select range::integer as id, %d as step from range(%d, %d)", step, first, first+count)
			switch random.IntN(8) {
			case 0:
				f.commit(Change{Overwrite: true, Query: rows, PartitionBy: []string{"id"}[:random.IntN(2)]})
				clear(model)
			case 1:
				must(f.Compact(t.Context(), f.engine, 0))
				count = 0
			case 2:
				must(f.Vacuum(t.Context(), f.engine, VacuumOptions{Retain: new(day * 0), Force: true}))
				count = 0
			default:
				within := fmt.Sprintf("id >= %d and id < %d", first, first+count)
				touched := must(base.Prune(t.Context(), f.engine, within))
				f.commit(Change{Remove: touched, Query: "from (" + f.scan(base, touched, ScanOptions{}) + ") where not (" + within + ") union all " + rows})
			}
			for id := first; id < first+count; id++ {
				model[id] = step
			}
			var want []string
			for _, id := range slices.Sorted(maps.Keys(model)) {
				want = append(want, fmt.Sprint(id, ",", model[id]))
			}
			f.wantRows(strings.Join(want, "; "))
			equal(t, fmt.Sprint(f.snapshot().Rows()), fmt.Sprint(len(model), true))
		}
	}
}
