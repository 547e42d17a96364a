package delta

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"tenon/plugins/objectstore"
)

func TestCompact(t *testing.T) {
	f := newFixture(t)
	for i := range 4 {
		f.commit(Change{Query: fmt.Sprint("select ", i, " as id, unnest(['a', null, 'only", i, "']) as p"), PartitionBy: []string{"p"}})
	}
	rows, size := f.query(f.sql()), f.snapshot().Files[0].Size
	for _, step := range []struct {
		fileBytes int64
		want      string
	}{{size, "3 0 0"}, {2 * size, "4 8 4"}, {0, "5 4 2"}, {0, "5 0 0"}} {
		result := must(f.Compact(t.Context(), f.engine, step.fileBytes))
		equal(t, fmt.Sprint(result.Snapshot.Version, result.FilesRemoved, result.FilesAdded), step.want)
		f.wantRows(rows)
	}
	equal(t, strings.Contains(f.get(commitKey(5)), `"dataChange":true`), false)
}

func (f *fixture) age(by time.Duration) {
	for file, err := range f.store.Walk(f.t.Context(), "") {
		then := must(file, err).Modified.Add(-by)
		must(0, os.Chtimes(f.store.Path(file.Key), then, then))
	}
}

func (f *fixture) vacuum(options VacuumOptions) string {
	return joinEach(must(f.Vacuum(f.t.Context(), f.engine, options)), func(file objectstore.Object) string { return file.Key })
}

func TestVacuum(t *testing.T) {
	f, outside := newFixture(t), t.TempDir()
	id := []byte("0123456789abcdef")
	vector := "deletion_vector_" + formatUUID(id) + ".bin"
	for _, key := range []string{
		"live one.parquet", "absolute.parquet", vector, "removed today.parquet", "_p=1/removed long ago.parquet", "staging-1/data_0.parquet", "deletion_vector_old.bin",
		"notes.txt", "_hidden/a.parquet", ".b.parquet", "inner/_delta_log/00000000000000000000.json", "inner/p=1/c.parquet",
	} {
		f.put(key, "x")
	}
	must(0, os.WriteFile(outside+"/d.parquet", nil, 0o600))
	must(0, os.Symlink(outside, f.store.Path("link")))
	removed := func(ago time.Duration) string {
		return fmt.Sprint(`,"deletionTimestamp":`, time.Now().Add(-ago).UnixMilli())
	}
	f.log(0, plainProtocol, idMetadata, add("live%20one.parquet", vectorOf("u", encodeZ85(id), 1, 0)), add("file:/another/path/to/absolute.parquet", ""),
		remove("removed%20today.parquet", removed(time.Hour)), remove("_p=1/removed%20long%20ago.parquet", removed(8*day)))
	f.age(9 * day)
	f.put("being written.parquet", "x")

	const expired = "_p=1/removed long ago.parquet, deletion_vector_old.bin, staging-1/data_0.parquet"
	equal(t, f.vacuum(VacuumOptions{Retain: new(10 * day)}), "")
	equal(t, f.vacuum(VacuumOptions{DryRun: true}), expired)
	equal(t, f.vacuum(VacuumOptions{}), expired)
	if _, err := os.Stat(f.store.Path("staging-1")); !os.IsNotExist(err) {
		t.Errorf("an emptied folder stayed: %v", err)
	}
	_, err := f.Vacuum(t.Context(), f.engine, VacuumOptions{Retain: new(time.Hour)})
	wantError(t, err, "could destroy a running write")
	equal(t, f.vacuum(VacuumOptions{Retain: new(day * 0), Force: true}), "being written.parquet, removed today.parquet")
}

func TestVacuumCleansTheLogUpToAnOldCheckpoint(t *testing.T) {
	f := newFixture(t)
	for i := range 6 {
		f.commit(Change{Query: fmt.Sprint("select ", i, " as id"), Properties: map[string]string{
			"delta.checkpointInterval": "2", "delta.logRetentionDuration": "interval 1 week 2 days",
		}})
		if i == 3 {
			f.age(2 * day)
		}
	}
	for _, step := range []struct {
		age     time.Duration
		commits int
	}{{6 * day, 6}, {2 * day, 4}, {2 * day, 2}, {99 * day, 2}} {
		f.age(step.age)
		equal(t, f.vacuum(VacuumOptions{}), "")
		equal(t, len(must(f.History(t.Context(), 99))), step.commits)
		f.wantRows("0; 1; 2; 3; 4; 5")
	}
}
