package kit

import (
	"bytes"
	"fmt"
	"path"
	"strings"

	"tenon/plugins/objectstore"
	"tenon/plugins/objectstore/azurestore"
	"tenon/plugins/objectstore/s3store"
	"tenon/sdk/catalog"
	"tenon/sdk/conformance/runner"
	"tenon/sdk/host"
)

const (
	firstCommit = catalog.DeltaLog + "/00000000000000000000.json"
	// contentFile stands for a Delta table's data files, which only the adapter can write.
	contentFile = "rows.txt"
	deltaSchema = `{"type":"struct","fields":[{"name":"id","type":"long","nullable":true,"metadata":{}},{"name":"label","type":"string","nullable":true,"metadata":{}}]}`
)

func (t *trial) table(name string) catalog.Table {
	return catalog.Table{Schema: t.schema, Identifier: name}
}

func (t *trial) locate(table catalog.Table, access catalog.Access) catalog.Location {
	location, err := t.client.Locate(t.ctx, table, access)
	must("Locate", err)
	return location
}

// movesRows reports whether the catalog writes and reads a new table itself, and does these operations too.
func (t *trial) movesRows(operations ...catalog.Operation) bool {
	location := t.locate(t.table("orders"), catalog.ToOverwrite)
	for _, operation := range append(operations, catalog.OpOverwrite, catalog.OpRead) {
		if !location.Overrides(operation) {
			return false
		}
	}
	return true
}

// need skips the case if the adapter does any of these operations for the catalog.
func (t *trial) need(operations ...catalog.Operation) {
	if !t.movesRows(operations...) {
		runner.Skip("the catalog leaves this to the adapter")
	}
}

// place gives the folder that holds a table's folder or file, and that one's name.
func (t *trial) place(table catalog.Table, access catalog.Access) (objectstore.Store, string) {
	location := t.locate(table, access)
	if !strings.Contains(location.URI, "://") && !path.IsAbs(location.URI) {
		runner.Failf("Locate: %q is neither an absolute path nor a URI", location.URI)
	}
	folder, name := path.Split(strings.TrimRight(location.URI, "/"))
	store, err := objectstore.Open(t.ctx, folder, objectstore.Config{Options: location.Options, Env: host.Environ()}, s3store.Driver, azurestore.Driver)
	must("opening what Locate gave", err)
	return store, name
}

// put writes a table's file, or a file in its folder.
func (t *trial) put(table catalog.Table, file, content string) {
	store, name := t.place(table, catalog.ToOverwrite)
	must("writing where Locate said", store.Put(t.ctx, path.Join(name, file), strings.NewReader(content)))
}

func (t *trial) get(table catalog.Table, file string) string {
	store, name := t.place(table, catalog.ToRead)
	content, err := store.Get(t.ctx, path.Join(name, file))
	must("reading where Locate said", err)
	return string(content)
}

// store makes or replaces a table of "id|label" rows, as the adapter would.
func (t *trial) store(table catalog.Table, rows ...string) {
	location := t.locate(table, catalog.ToOverwrite)
	if location.Overrides(catalog.OpOverwrite) {
		must("Overwrite", t.client.Overwrite(t.ctx, catalog.Write{Table: table, Rows: stream(labels, rows...)}, nil))
		return
	}
	t.put(table, contentFile, strings.Join(rows, "\n"))
	t.put(table, firstCommit, fmt.Sprintf(`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"kit","format":{"provider":"parquet","options":{}},"schemaString":%q,"partitionColumns":[],"configuration":{}}}
`, deltaSchema))
	must("Register", t.client.Register(t.ctx, table, catalog.Commit{URI: location.URI, Schema: deltaSchema}))
}

// read gives the names of the columns and the rows.
func (t *trial) read(table catalog.Table, scan catalog.Scan) (columns, rows []string) {
	var content bytes.Buffer
	must("Read", t.client.Read(t.ctx, table, scan, &content))
	return parse("Read", &content)
}

// wantRows checks a table, in any order.
func (t *trial) wantRows(after string, table catalog.Table, want ...string) {
	var got []string
	if t.locate(table, catalog.ToRead).Overrides(catalog.OpRead) {
		_, got = t.read(table, catalog.Scan{})
	} else {
		got = strings.Split(t.get(table, contentFile), "\n")
	}
	runner.WantSet("the rows after "+after, got, want...)
}

func (t *trial) inspect(table catalog.Table) *catalog.TableInfo {
	info, err := t.client.Inspect(t.ctx, table)
	if must("Inspect", err); info == nil {
		runner.Failf("Inspect: did not find %s", table.Identifier)
	}
	return info
}

func (t *trial) wantColumns(after string, table catalog.Table, want ...string) {
	columns, _ := parse("Inspect", bytes.NewReader(t.inspect(table).GetSchema()))
	runner.WantList("Inspect: the columns after "+after, columns, want...)
}

func (t *trial) wantExists(after string, table catalog.Table, want bool) {
	got, err := t.client.TableExists(t.ctx, table)
	if must("TableExists", err); got != want {
		runner.Failf("TableExists: got %t for %s after %s", got, path.Base(table.Path()), after)
	}
}

// wantTables checks a schema's listing, with a file as NAME.FORMAT.
func (t *trial) wantTables(after, schema string, want ...string) {
	tables, err := t.client.ListTables(t.ctx, schema)
	must("ListTables", err)
	var got []string
	for _, table := range tables {
		got = append(got, strings.TrimPrefix(table.Path(), schema+"/"))
	}
	runner.WantSet("ListTables after "+after, got, want...)
}

func wantFailure(call string, err error) {
	if err == nil {
		runner.Failf("%s: succeeded, and must fail", call)
	}
}
