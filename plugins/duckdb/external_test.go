package duckdb

import (
	"os"
	"path/filepath"
	"testing"

	pb "tenon/sdk/adapterv1"
)

func materialization(name, query string) *pb.Operation {
	return &pb.Operation{Kind: &pb.Operation_Materialize{Materialize: &pb.Materialize{
		Name: name, Target: &pb.Relation{Schema: "main", Identifier: "orders", Kind: "view"}, Query: query,
	}}}
}

func TestExternalModelsReadBackWhatTheyWrote(t *testing.T) {
	const query = `from (values (1, 'a;b', 'east'), (2, null, 'west')) v(id, label, region)`
	for config, file := range map[string]string{
		``:                              "lake/orders.parquet",
		`"format": "csv"`:               "lake/orders.csv",
		`"options": {"FORMAT": "json"}`: "lake/orders.json",
		`"location": "it's/out.CSV.GZ"`: "it's/out.CSV.GZ",
		`"location": "out.jsonl"`:       "out.jsonl",
		`"location": "out", "delimiter": ";", "options": {"header": false, "null": "NA"}`:                                 "out",
		`"options": {"partition_by": "region", "overwrite": true, "compression": "zstd"}`:                                 "lake/orders/region=east/data_0.parquet",
		`"format": "csv", "options": {"partition_by": ["region"], "overwrite": true, "compression": "gzip", "header": 0}`: "lake/orders/region=west/data_0.csv.gz",
		`"location": "many", "options": {"per_thread_output": true, "overwrite": true}`:                                   "many/data_0.parquet",
		`"location": "one.parquet", "options": {"per_thread_output": "False"}`:                                            "one.parquet",
	} {
		t.Run(file, func(t *testing.T) {
			directory := t.TempDir()
			c := newClient(t, openTarget(t, directory, `"external_root": "lake"`))
			c.configure(config)
			c.do(materialization("external", query))
			c.wantRows("select label, region from orders", "a;b|east", "<nil>|west")
			if _, err := os.Stat(filepath.Join(directory, file)); err != nil {
				t.Error(err)
			}
			c.do(materialization("external", query+" where false"))
			c.wantRows("select label, region from orders")
		})
	}
}

func TestExternalReadOptions(t *testing.T) {
	c := inMemoryClient(t)
	c.configure(`"format": "csv", "csv_read_options": {"types": {"code": "VARCHAR"}, "filename": false}`)
	c.do(materialization("external", "select 7 as code"))
	c.wantRows("select typeof(code) from orders", "VARCHAR")
}

func TestExternalMistakes(t *testing.T) {
	for config, key := range map[string]string{
		`"plugin": "excel"`:                            "plugin",
		`"glue_register": true`:                        "glue_register",
		`"format": "orc"`:                              "format",
		`"location": "out.xlsx"`:                       "format",
		`"options": ["header"]`:                        "options",
		`"options": {"header": true, "HEADER": false}`: "options",
	} {
		c := inMemoryClient(t)
		c.configure(config)
		if failure := c.try(materialization("external", "select 1")).GetFailure(); failure.GetKey() != key {
			t.Errorf("%s: got %v, want a failure that blames %s", config, failure, key)
		}
	}
}

func TestFailingExternalModelKeepsItsFile(t *testing.T) {
	c := inMemoryClient(t)
	c.do(materialization("external", "select 1 as id"))
	c.wantFailure("Conversion", materialization("external", "select if(range < 300000, range::text, 'x')::int as id from range(400000)"))
	c.wantRows("from orders", "1")
}

func TestTableFunction(t *testing.T) {
	c := inMemoryClient(t)
	c.configure(`"parameters": ["low", "high := 3"]`)
	c.do(materialization("table_function", "from range(low, high) -- counts"))
	c.wantRows("from orders(1)", "1", "2")
}
