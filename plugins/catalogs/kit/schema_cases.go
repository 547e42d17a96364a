package kit

import (
	"slices"
	"strings"

	"tenon/sdk"
	"tenon/sdk/catalog"
	"tenon/sdk/conformance/runner"
)

func schemaCases() []testCase {
	return []testCase{
		{"entry/values", valuesHoldNoSecret},
		{"schema/create-twice", schemaIsCreatedTwice},
		{"schema/missing", missingSchemaIsEmpty},
		{"schema/drop-full", fullSchemaIsDropped},
	}
}

func valuesHoldNoSecret(t *trial) {
	if got := sdk.Lookup(t.client.Values, "schema").GetText(); got != t.schema {
		runner.Failf("Open: the values show the schema as %q, want %q", got, t.schema)
	}
	for _, shown := range t.client.Values.GetEntries() {
		if text := shown.GetValue().GetText(); slices.ContainsFunc(t.client.Secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
			runner.Failf("Open: the key %q is shown, and holds a secret", shown.GetKey())
		}
	}
}

func (t *trial) wantSchemas(after string, want ...string) {
	schemas, err := t.client.ListSchemas(t.ctx)
	must("ListSchemas", err)
	runner.WantSet("ListSchemas after "+after, slices.DeleteFunc(schemas, func(name string) bool { return !strings.HasPrefix(name, t.schema) }), want...)
}

func schemaIsCreatedTwice(t *trial) {
	t.wantSchemas("CreateSchema", t.schema)
	t.store(t.table("orders"), "1|one")
	must("CreateSchema of one that exists", t.client.CreateSchema(t.ctx, t.schema))
	t.wantSchemas("a second CreateSchema", t.schema)
	t.wantTables("a second CreateSchema", t.schema, "orders")
}

func missingSchemaIsEmpty(t *trial) {
	missing := t.schema + "_missing"
	t.wantTables("nothing", missing)
	t.wantExists("nothing", catalog.Table{Schema: missing, Identifier: "orders"}, false)
	must("DropSchema of a missing one", t.client.DropSchema(t.ctx, missing))
	t.wantSchemas("looking into a missing one", t.schema)
}

func fullSchemaIsDropped(t *trial) {
	neighbour := catalog.Table{Schema: t.schema + "_2", Identifier: "kept"}
	t.createSchema(neighbour.Schema)
	t.store(neighbour, "2|two")
	t.store(t.table("orders"), "1|one")
	t.wantTables("a write to each of two schemas", t.schema, "orders")
	must("DropSchema", t.client.DropSchema(t.ctx, t.schema))
	t.wantSchemas("DropSchema", neighbour.Schema)
	t.wantRows("DropSchema of a schema with a shorter name", neighbour, "2|two")
	t.createSchema(t.schema)
	t.wantTables("DropSchema and CreateSchema", t.schema)
}
