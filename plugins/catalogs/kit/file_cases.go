package kit

import (
	"strings"

	"tenon/sdk/catalog"
	"tenon/sdk/conformance/runner"
)

func fileCases() []testCase {
	return []testCase{
		{"file-format/round-trip", filesComeBack},
		{"file-format/one-name", formatsAreKeptApart},
		{"file-format/external-location", locationIsUnderRoot},
	}
}

func (t *trial) needFiles() {
	if !t.client.Description.GetFiles() {
		runner.Skip("the catalog does not declare files")
	}
}

func (t *trial) file(name string, format catalog.Format) catalog.Table {
	return catalog.Table{Schema: t.schema, Identifier: name, Format: format}
}

func filesComeBack(t *trial) {
	t.needFiles()
	files := []catalog.Table{t.file("a", catalog.Parquet), t.file("b.v2", catalog.CSV), t.file("c d", catalog.NDJSON), t.file("e", catalog.View)}
	for _, file := range files {
		t.wantExists("nothing", file, false)
		t.put(file, "", file.Identifier)
	}
	for _, file := range files {
		t.wantExists("a write", file, true)
		runner.WantList("the file that Locate gave for reading", []string{t.get(file, "")}, file.Identifier)
	}
	t.store(t.table("f"), "1|one")
	t.wantTables("a write in each format", t.schema, "a.parquet", "b.v2.csv", "c d.ndjson", "e.view", "f")
}

func formatsAreKeptApart(t *trial) {
	t.needFiles()
	native, parquet, csv := t.table("orders"), t.file("orders", catalog.Parquet), t.file("orders", catalog.CSV)
	t.put(parquet, "", "rows")
	t.wantExists("a write in another format", native, false)
	t.wantExists("a write in another format", csv, false)
	t.put(csv, "", "rows")
	t.store(native, "1|one")
	for range 2 {
		must("DropTable", t.client.DropTable(t.ctx, parquet))
		t.wantTables("DropTable of the Parquet file", t.schema, "orders", "orders.csv")
	}
	must("DropTable", t.client.DropTable(t.ctx, native))
	t.wantTables("DropTable of the Delta table", t.schema, "orders.csv")
}

func locationIsUnderRoot(t *trial) {
	if !t.client.Description.GetExternalLocations() {
		runner.Skip("the catalog does not declare external locations")
	}
	source := t.table("raw")
	source.Location = "landing/old/../2024/*.txt"
	if uri := t.locate(source, catalog.ToRead).URI; !strings.HasSuffix(uri, "/landing/2024/*.txt") {
		runner.Failf("Locate: gave %q for the location %q", uri, source.Location)
	}
}
