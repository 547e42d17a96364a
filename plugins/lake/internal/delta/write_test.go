package delta

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestOverwriteAppendAndReplace(t *testing.T) {
	f := newFixture(t)
	if _, err := f.Snapshot(t.Context(), f.engine); !errors.Is(err, ErrNoTable) || must(f.Exists(t.Context())) {
		t.Fatalf("an empty folder gave %v", err)
	}
	first := f.commit(Change{Query: "select 1 as id, 'a' as name -- a comment"})
	f.commit(Change{Query: "select 'b' as NAME, 2::bigint as ID"})
	equal(t, f.commit(Change{Query: "select unnest([3, 4]) as id"}).Rows, 2)
	f.wantRows("1,a; 2,b; 3,NULL; 4,NULL")

	base := f.snapshot()
	equal(t, f.query("select file, position from ("+f.scan(base, base.Files, ScanOptions{FileColumn: "file", RowColumn: "position"})+") where id = 4"), "2,1")
	touched := base.Files[2:]
	result := f.commit(Change{Operation: "MERGE", Remove: touched, Query: "select id, 'c' as name from (" + f.scan(base, touched, ScanOptions{}) + ") where id = 3"})
	f.wantRows("1,a; 2,b; 3,c")
	equal(t, fmt.Sprint(result.FilesAdded, result.FilesRemoved), "1 1")
	equal(t, fmt.Sprint(result.Snapshot.Rows()), "3 true")

	equal(t, f.commit(Change{Query: "select 9 as id where false"}).Snapshot.Version, 3)
	last := f.commit(Change{Overwrite: true, Query: "select true as other where false"}).Snapshot
	f.wantRows("")
	equal(t, fmt.Sprint(last.ID, last.Columns, len(last.Files)), fmt.Sprint(first.Snapshot.ID, []Column{{Name: "other", Type: "BOOLEAN"}}, 0))
	equal(t, joinEach(must(f.History(t.Context(), 2)), func(c Commit) string { return fmt.Sprint(c.Version, " ", c.Operation) }), "4 WRITE, 3 MERGE")

	equal(t, must(f.Exists(t.Context())), true)
	equal(t, f.Drop(t.Context()), nil)
	if _, err := os.Stat(f.store.URI()); !os.IsNotExist(err) {
		t.Errorf("the folder outlived the drop: %v", err)
	}
}

func TestEveryTypeComesBack(t *testing.T) {
	const query = `select true b, 1::tinyint i8, 2::smallint i16, 3 i32, 9223372036854775807 i64, 0.1::float f, 'nan'::double d,
		12345678901234567890123456789012345.678 big, 0.5::decimal(1,1) small, 'é''"' "a ""b"", c", '\x00\xff'::blob bytes, date '0001-01-01' as day,
		timestamp '1969-12-31 23:59:59.999999' zoneless, timestamptz '2024-01-02 03:04:05.678901+02' zoned, [1, null] list, map {'k': [{'x y': 1}]} as map,
		{'select': {'file_index': 1.5}, 'n': null::date} nested, 7 file_index, 8 file_row_number, 'x' filename, 5 p`
	f := newFixture(t)
	f.commit(Change{Query: query})
	f.wantRows(f.query(query))
	equal(t, fmt.Sprint(must(describe(t.Context(), f.engine, f.sql()))), fmt.Sprint(must(describe(t.Context(), f.engine, query))))
	equal(t, fmt.Sprint(must(describe(t.Context(), f.engine, f.snapshot().EmptySQL()))), fmt.Sprint(must(describe(t.Context(), f.engine, query))))
	equal(t, toJSON(f.snapshot().state.protocol), `{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["timestampNtz"],"writerFeatures":["timestampNtz"]}`)
}

func TestTypesThatDeltaLacks(t *testing.T) {
	engine := connect(t)
	for expression, want := range map[string]string{
		"sum(1)": "BIGINT", "1::uinteger": "INTEGER", "uuid()": "VARCHAR", "'a'::enum('a', 'b''),[')": "VARCHAR", "'1'::json": "VARCHAR", "null": "INTEGER",
		"now()::timestamp_ns": "TIMESTAMP", "[1, 2]::hugeint[2]": "BIGINT[]", `{'a"[': [uuid()], 'b': now()}`: `STRUCT("a""[" VARCHAR[], "b" TIMESTAMP WITH TIME ZONE)`,
	} {
		equal(t, must(Describe(t.Context(), engine, "select "+expression))[0].Type, want)
	}
	for query, want := range map[string]string{
		"select time '01:02' as x": `"x" cannot be stored in a Delta table: it has the type TIME`, "select [interval 1 day]": "INTERVAL",
		"select row(1, 2)": "no names", "select row(now())": "no names", "select 1 a, 2 A": `the name "A" twice`, "select union_value(a := 1)": "UNION",
	} {
		_, err := Describe(t.Context(), engine, query)
		wantError(t, err, want)
	}
}

func TestAFailedChangeLeavesNothing(t *testing.T) {
	f := newFixture(t)
	_, err := f.try(Change{Query: "select 'boom'::integer as id"})
	wantError(t, err, "boom")
	if _, err := os.Stat(f.store.URI()); !os.IsNotExist(err) {
		t.Errorf("a failed creation left a folder: %v", err)
	}
	f.commit(Change{Query: "select 1 as id", Columns: []Column{
		{Name: "id", Type: "INTEGER", NotNull: true}, {Name: "day", Type: "DATE"}, {Name: "price", Type: "DECIMAL(5,2)"}, {Name: "s", Type: "STRUCT(a INTEGER)"},
	}})
	for want, change := range map[string]Change{
		`the column "id" holds NULL`:                  {Query: "select unnest([2, null]) as id"},
		`"extra", which the table lacks`:              {Query: "select 2 as id, 3 as extra"},
		"INTEGER in the table, which cannot hold 2.5": {Query: "select 2.5::double as id"},
		"cannot hold 1.005":                           {Query: "select 2 as id, 1.005 as price"},
		"cannot hold 2024-01-01 12:00:00":             {Query: "select 2 as id, timestamp '2024-01-01 12:00' as day"},
		`cannot hold the member "b"`:                  {Query: "select 2 as id, {'a': 1, 'b': 2} as s"},
		"out of range":                                {Query: "select 3000000000 as id"},
		`the compression "rar"`:                       {Query: "select 2 as id", Compression: "rar"},
		`cannot partition by "nope"`:                  {Query: "select 2 as id", Overwrite: true, PartitionBy: []string{"nope"}},
		"cannot partition by every column":            {Query: "select 2 as id", Overwrite: true, PartitionBy: []string{"ID"}},
		"holds an empty string":                       {Query: "select 2 as id, unnest(['a', '', 'b']) as p", Overwrite: true, PartitionBy: []string{"p"}},
		"a column named tenon_partition_0":            {Query: "select 2 as id, 3 as tenon_partition_0", Overwrite: true, PartitionBy: []string{"id"}},
		"outside the years":                           {Query: "select 2 as id, date 'infinity' as p", Overwrite: true, PartitionBy: []string{"p"}},
		"saw 7": {Query: "select 7 as id", Check: func(_ context.Context, written string) error {
			return errors.New("saw " + f.query("select id from ("+written+")"))
		}},
	} {
		_, err := f.try(change)
		wantError(t, err, want)
	}
	equal(t, f.dataFiles(), 1)
	f.commit(Change{Query: "select 2.0::double as id, timestamp '2024-01-01' as day, 1.500 as price"})
	f.wantRows("1,NULL,NULL,NULL; 2,2024-01-01,1.50,NULL")
}

func TestPartitionValuesComeBack(t *testing.T) {
	for _, values := range []string{
		`['x=y:z', 'a b/c%2F+é''', 'NULL', '..', '__HIVE_DEFAULT_PARTITION__', '*', 'A', 'a', null, chr(10) || '\', repeat('é', 30)]`,
		"[-1, 0, 9223372036854775807, null]", "[true, false]", "[0.5, -0.25]::decimal(2,2)[]", "[0.1, 1e30, 'inf'::double, '-inf'::double, 'nan'::double]",
		"[date '0001-01-01', date '2024-02-29']", "[timestamp '1969-12-31 23:59:59.999999']", "[timestamptz '2024-01-02 03:04:05.6+02']",
	} {
		f := newFixture(t)
		query := "select unnest(" + values + `) as "the p", 1 as id, 2 as q`
		f.commit(Change{Query: query, PartitionBy: []string{"Q", "the p"}})
		f.wantRows(f.query(query))
		if strings.Contains(values, "x=y") && !strings.Contains(f.get(commitKey(0)), `"path":"q=2/the%2520p=x%253Dy%253Az/part-`) {
			t.Errorf("the path is not escaped twice:\n%s", f.get(commitKey(0)))
		}
	}
}

func TestColumnsEvolve(t *testing.T) {
	f := newFixture(t)
	f.commit(Change{Query: "select 1 as id, 'old' as name, 'p' as p", PartitionBy: []string{"p"}})
	id, p := Column{Name: "id", Type: "INTEGER"}, Column{Name: "p", Type: "VARCHAR"}
	name, at := Column{Name: "name", Type: "VARCHAR"}, Column{Name: "at", Type: "TIMESTAMP"}
	result := f.commit(Change{Query: `select 2 as id, timestamp '2024-01-01' as "at"`, Columns: []Column{id, name, p, at}})
	equal(t, result.FilesRemoved, 0)
	equal(t, fmt.Sprint(result.Snapshot.state.protocol), "&{3 7 [timestampNtz] [appendOnly invariants timestampNtz]}")
	f.wantRows("1,old,p,NULL; 2,NULL,NULL,2024-01-01 00:00:00")

	f.commit(Change{Columns: []Column{id, p}})
	equal(t, f.commit(Change{Columns: []Column{id, p, name}}).FilesRemoved, 0)
	f.wantRows("1,p,NULL; 2,NULL,NULL")

	equal(t, f.commit(Change{Query: "select 2.5 as id", Columns: []Column{{Name: "ID", Type: "DOUBLE"}, p}}).Rows, 1)
	f.wantRows("1.0,p; 2.0,NULL; 2.5,NULL")
	for want, columns := range map[string][]Column{
		"cannot hold 2.5": {id, p}, `cannot drop the column "p"`: {id}, `"new" holds NULL`: {{Name: "id", Type: "DOUBLE"}, p, {Name: "new", Type: "DATE", NotNull: true}},
	} {
		_, err := f.try(Change{Columns: columns})
		wantError(t, err, want)
	}
}

func TestComments(t *testing.T) {
	f := newFixture(t)
	describe := func() string { s := f.another().snapshot(); return fmt.Sprint(s.Version, s.Description, s.Columns) }
	f.commit(Change{Query: "select 1 as a, 2 as b", Description: new(`"it" <is>`), Comments: map[string]string{"A": "first", "b": "second", "gone": "x"}})
	f.commit(Change{Comments: map[string]string{"a": "first"}})
	equal(t, describe(), `0"it" <is>[{a INTEGER false first} {b INTEGER false second}]`)
	f.commit(Change{Overwrite: true, Query: "select 'x' as a, 2 as b, 3 as c", Comments: map[string]string{"b": ""}})
	equal(t, describe(), `1"it" <is>[{a VARCHAR false first} {b INTEGER false } {c INTEGER false }]`)
}

func TestStatistics(t *testing.T) {
	f := newFixture(t)
	snapshot := f.commit(Change{Query: `from (values
		(1, 'a', 0.5::decimal(1,1), 1.5::double, 'nan'::double, 'inf'::double, timestamptz '2024-01-01 00:00:00.0019', date '2024-01-01', [1], false),
		(null, 'b', -0.5::decimal(1,1), -2, 1, 1, timestamptz '2024-01-01 00:00:00.0021', date '10000-01-01', [2], true)) v(i, s, dec, d, nan, inf, ts, day, l, b)`}).Snapshot
	equal(t, snapshot.Files[0].add.Stats, `{"numRecords":2,`+
		`"minValues":{"b":false,"d":-2.0,"dec":-0.5,"i":1,"s":"a","ts":"2024-01-01T00:00:00.001Z"},`+
		`"maxValues":{"b":true,"d":1.5,"dec":0.5,"i":1,"s":"b","ts":"2024-01-01T00:00:00.003Z"},`+
		`"nullCount":{"b":0,"d":0,"day":0,"dec":0,"i":1,"inf":0,"nan":0,"s":0,"ts":0}}`)
	equal(t, snapshot.Files[0].Size, must(f.store.Stat(t.Context(), snapshot.Files[0].add.Path)).Size)
}

func TestLargeResultsAreSplit(t *testing.T) {
	f := newFixture(t)
	result := f.commit(Change{Query: "select range as id, md5(range::varchar) as text from range(20000)", FileBytes: 100_000, RowGroupRows: 2048, Compression: "ZSTD"})
	if result.FilesAdded < 3 || result.Rows != 20000 {
		t.Errorf("wrote %d rows in %d files", result.Rows, result.FilesAdded)
	}
	equal(t, f.query("select count(distinct id) from ("+f.sql()+")"), "20000")
}
