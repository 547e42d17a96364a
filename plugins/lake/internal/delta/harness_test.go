package delta

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tenon/plugins/duckfamily/embedded"
	"tenon/plugins/objectstore"
)

var databases embedded.Cache

func connect(t testing.TB) *embedded.Conn {
	t.Helper()
	database := must(databases.Open(":memory:", []embedded.Option{{Name: "autoinstall_known_extensions", Value: "false"}}))
	conn := must(database.Connect())
	t.Cleanup(func() { conn.Close(); database.Close() })
	must(conn.Fetch(t.Context(), "set global timezone = 'UTC'"))
	return conn
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a table with a connection.
type fixture struct {
	*Table
	t      testing.TB
	engine Engine
}

func newFixture(t testing.TB) *fixture {
	// The folder's name would mean something to SQL, a glob, a URI and Hive.
	return openFixture(t, must(objectstore.Open(t.Context(), filepath.Join(t.TempDir(), "it's [a]*%41", "p=9", "table"), objectstore.Config{})))
}

func openFixture(t testing.TB, store objectstore.Store) *fixture {
	return &fixture{Table: Open(store, objectstore.NewCache(t.TempDir(), 1<<30)), t: t, engine: connect(t)}
}

// another is the same table as a process that knows nothing of it would have it.
func (f *fixture) another() *fixture { return &fixture{Open(f.store, f.cache), f.t, f.engine} }

func (f *fixture) snapshot() *Snapshot {
	f.t.Helper()
	snapshot, err := f.Snapshot(f.t.Context(), f.engine)
	if err != nil {
		f.t.Fatal(err)
	}
	return snapshot
}

func (f *fixture) try(change Change) (*Result, error) {
	base, _ := f.Snapshot(f.t.Context(), f.engine)
	return f.Commit(f.t.Context(), f.engine, base, change)
}

func (f *fixture) commit(change Change) *Result {
	f.t.Helper()
	result, err := f.try(change)
	if err != nil {
		f.t.Fatal(err)
	}
	return result
}

// query writes rows as "1,a; 2,b".
func (f *fixture) query(sql string) string {
	f.t.Helper()
	rows, err := f.engine.Fetch(f.t.Context(), "select coalesce(columns(*)::varchar, 'NULL') from (from ("+sql+") order by all)")
	if err != nil {
		f.t.Fatalf("%v in %s", err, sql)
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j := range row {
			cells[j] = row.Text(j)
		}
		lines[i] = strings.Join(cells, ",")
	}
	return strings.Join(lines, "; ")
}

func (f *fixture) scan(snapshot *Snapshot, files []*File, options ScanOptions) string {
	f.t.Helper()
	scan, err := snapshot.Scan(f.t.Context(), files, options)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(scan.Close)
	return scan.SQL
}

// sql reads the table afresh.
func (f *fixture) sql() string {
	f.t.Helper()
	snapshot := f.another().snapshot()
	return f.scan(snapshot, snapshot.Files, ScanOptions{})
}

func (f *fixture) wantRows(want string) {
	f.t.Helper()
	equal(f.t, f.query(f.sql()), want)
}

// readError gives the first error on the way to the table's rows.
func (f *fixture) readError() error {
	snapshot, err := f.another().Snapshot(f.t.Context(), f.engine)
	if err != nil {
		return err
	}
	scan, err := snapshot.Scan(f.t.Context(), snapshot.Files, ScanOptions{})
	if err != nil {
		return err
	}
	defer scan.Close()
	_, err = f.engine.Fetch(f.t.Context(), scan.SQL)
	return err
}

func (f *fixture) put(key, content string) {
	f.t.Helper()
	if err := f.store.Put(f.t.Context(), key, strings.NewReader(content)); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) get(key string) string { return string(must(f.store.Get(f.t.Context(), key))) }

// log writes a commit as another writer would.
func (f *fixture) log(version int64, lines ...string) {
	f.put(commitKey(version), strings.Join(lines, "\n"))
}

// parquet writes a file as another writer would.
func (f *fixture) parquet(key, query, options string) {
	path := filepath.Join(f.t.TempDir(), "file")
	must(f.engine.Fetch(f.t.Context(), "copy ("+query+") to '"+path+"' (format parquet"+options+")"))
	f.put(key, string(must(os.ReadFile(path))))
}

// dataFiles counts what is outside the log.
func (f *fixture) dataFiles() (count int) {
	for file, err := range f.store.Walk(f.t.Context(), "") {
		if !strings.HasPrefix(must(file, err).Key, logFolder) {
			count++
		}
	}
	return count
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func wantError(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}
