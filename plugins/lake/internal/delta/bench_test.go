package delta

import (
	"fmt"
	"testing"
)

func BenchmarkFiftySmallTables(b *testing.B) {
	root := newFixture(b)
	for b.Loop() {
		query := "select range as id, range % 97 as customer, range / 7 as amount, now()::timestamp as created, md5(range::varchar) as hash from range(1000)"
		for i := range 50 {
			f := fixture{Open(root.store.Sub(fmt.Sprint(i)), root.cache), b, root.engine}
			snapshot := f.commit(Change{Overwrite: true, Query: query}).Snapshot
			query = f.scan(snapshot, snapshot.Files, ScanOptions{})
		}
	}
}

func BenchmarkFiveMillionRows(b *testing.B) {
	f := newFixture(b)
	source := b.TempDir() + "/source.parquet"
	must(f.engine.Fetch(b.Context(), `copy (select range as id, hash(range) % 100000 as customer, random() * 1000 as amount, 'status' || range % 5 as status,
		timestamp '2024-01-01' + to_seconds(range) as created, md5(range::varchar) as hash from range(5000000)) to '`+source+"'"))
	query := "from '" + source + "'"
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			must(f.engine.Fetch(b.Context(), "copy ("+query+") to '"+b.TempDir()+"' (format parquet, file_size_bytes '64MiB')"))
		}
	})
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			f.commit(Change{Overwrite: true, Query: query})
		}
	})
	b.Run("merge", func(b *testing.B) {
		if !must(f.Exists(b.Context())) {
			f.commit(Change{Query: query})
		}
		must(f.engine.Fetch(b.Context(), "create or replace temp table changes as select * replace (id + id % 400 // 200 * 5000000 as id) "+query+" where id % 100 = 0"))
		for b.Loop() {
			base := f.snapshot()
			var touched []*File
			for _, row := range must(f.engine.Fetch(b.Context(), "select distinct file from ("+f.scan(base, base.Files, ScanOptions{FileColumn: "file"})+") semi join changes using (id)")) {
				touched = append(touched, base.Files[*row.Integer(0)])
			}
			f.commit(Change{Remove: touched, Query: "from (" + f.scan(base, touched, ScanOptions{}) + ") anti join changes using (id) union all from changes"})
		}
	})
}

func BenchmarkOpenTenThousandFiles(b *testing.B) {
	f := newFixture(b)
	actions := []string{plainProtocol, idMetadata}
	for i := range 10_000 {
		actions = append(actions, add(newUUID(), fmt.Sprintf(`,"stats":"{\"numRecords\":1,\"minValues\":{\"id\":%d},\"maxValues\":{\"id\":%[1]d}}"`, i)))
	}
	f.log(0, actions...)
	must(0, f.snapshot().writeCheckpoint(b.Context(), f.engine))
	for b.Loop() {
		equal(b, len(must(f.another().snapshot().Prune(b.Context(), f.engine, "id = 5"))), 1)
	}
}
