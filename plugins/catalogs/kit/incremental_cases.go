package kit

import (
	"maps"
	"time"

	"tenon/sdk/catalog"
	"tenon/sdk/conformance/runner"
)

func incrementalCases() []testCase {
	return []testCase{
		{"incremental/append", appendAddsRows},
		{"incremental/schema-change", appendChangesColumns},
		{"incremental/merge", mergeUpdatesAndInserts},
		{"incremental/merge-keep", mergeKeepsColumns},
		{"incremental/merge-repeated-key", repeatedKeyFailsMerge},
		{"incremental/delete-by-key", replaceDeletesByKey},
		{"incremental/window", replaceSwapsWindow},
		{"incremental/truncate", truncateKeepsShape},
		{"snapshot/close-and-insert", snapshotChangeIsOneCall},
		{"comment/set-and-clear", commentsComeBack},
	}
}

func (t *trial) rowsFor(table catalog.Table, columns string, rows ...string) catalog.Write {
	return catalog.Write{Table: table, Rows: stream(columns, rows...)}
}

func appendAddsRows(t *trial) {
	t.need(catalog.OpAppend)
	orders := t.table("orders")
	t.store(orders, "1|one")
	must("Append", t.client.Append(t.ctx, t.rowsFor(orders, "label:text id:long", "one|1", "two|2", "three|3")))
	must("Append of no rows", t.client.Append(t.ctx, t.rowsFor(orders, labels)))
	t.wantRows("Append", orders, "1|one", "1|one", "2|two", "3|three")
}

func appendChangesColumns(t *trial) {
	t.need(catalog.OpAppend)
	orders := t.table("orders")
	t.store(orders, "1|one")
	must("Append", t.client.Append(t.ctx, t.rowsFor(orders, "id:long price:double", "2|2.5")))
	t.wantRows("an Append with one column more and one less", orders, "1|one|null", "2|null|2.5")
	dropping := t.rowsFor(orders, "id:long price:double")
	dropping.DropColumns = []string{"label"}
	must("Append", t.client.Append(t.ctx, dropping))
	t.wantColumns("an Append that drops a column", orders, "id", "price")
	must("Append", t.client.Append(t.ctx, t.rowsFor(orders, labels, "3|three")))
	t.wantRows("a dropped column is added again", orders, "1|null|null", "2|2.5|null", "3|null|three")
}

func mergeUpdatesAndInserts(t *trial) {
	t.need(catalog.OpMerge)
	const columns = "id:long part:text label:text"
	orders := t.table("orders")
	t.overwrite(orders, []string{"label"}, columns, "1|a|old", "1|b|old", "2|a|far", "null|a|old", "3|null|old", "3||old")
	must("Merge", t.client.Merge(t.ctx, t.rowsFor(orders, columns, "1|a|new", "null|a|new", "3|null|new", "4|a|new"), []string{"id", "part"}, nil))
	must("Merge of no rows", t.client.Merge(t.ctx, t.rowsFor(orders, columns), []string{"id"}, nil))
	t.wantRows("Merge", orders, "1|a|new", "1|b|old", "2|a|far", "null|a|new", "3|null|new", "3||old", "4|a|new")
}

func mergeKeepsColumns(t *trial) {
	t.need(catalog.OpMerge)
	orders := t.table("orders")
	t.overwrite(orders, nil, "id:long kept:text absent:text label:text", "1|a|a|a", "1|b|b|b", "2|c|c|c")
	must("Merge", t.client.Merge(t.ctx, t.rowsFor(orders, "id:long kept:text label:text added:list", "3|y|y|[3]", "1|x|x|[1]"), []string{"id"}, []string{"kept"}))
	t.wantRows("a Merge that keeps, lacks and adds a column", orders, "1|a|a|x|[1]", "1|b|b|x|[1]", "2|c|c|c|null", "3|y|null|y|[3]")
}

func repeatedKeyFailsMerge(t *trial) {
	t.need(catalog.OpMerge)
	orders := t.table("orders")
	t.store(orders, "1|old")
	wantFailure("Merge of two rows for one", t.client.Merge(t.ctx, t.rowsFor(orders, labels, "1|a", "2|b", "1|c"), []string{"id"}, nil))
	t.wantRows("a Merge that failed", orders, "1|old")
}

func replaceDeletesByKey(t *trial) {
	t.need(catalog.OpReplace)
	orders := t.table("orders")
	t.store(orders, "1|a", "1|b", "2|c", "3|d", "null|e")
	must("Replace", t.client.Replace(t.ctx, catalog.Write{Table: orders}, catalog.Match{Keys: stream("id:long", "1", "null", "9")}))
	t.wantRows("a Replace that only deletes", orders, "2|c", "3|d")
	must("Replace", t.client.Replace(t.ctx, t.rowsFor(orders, labels, "2|x", "2|y"), catalog.Match{Keys: stream("id:long", "2", "2")}))
	must("Replace with no keys", t.client.Replace(t.ctx, t.rowsFor(orders, labels, "4|z"), catalog.Match{Keys: stream("id:long")}))
	t.wantRows("a Replace that deletes and inserts", orders, "2|x", "2|y", "3|d", "4|z")
}

func replaceSwapsWindow(t *trial) {
	t.need(catalog.OpReplace)
	start := time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC)
	for kind, days := range map[string][3]string{
		"timestamp": {"2024-01-01T23:59:59.999999", "2024-01-02T00:00:00", "2024-01-03T00:00:00"},
		"date":      {"2024-01-01", "2024-01-02", "2024-01-03"},
	} {
		orders, columns := t.table("by_"+kind), "id:long at:"+kind
		t.overwrite(orders, nil, columns, "1|"+days[0], "2|"+days[1], "3|"+days[2], "4|null")
		window := &catalog.Window{Column: "at", Start: start, End: start.AddDate(0, 0, 1)}
		must("Replace", t.client.Replace(t.ctx, t.rowsFor(orders, columns, "5|"+days[1]), catalog.Match{Window: window}))
		_, ids := t.read(orders, catalog.Scan{Columns: []string{"id"}})
		runner.WantSet("the ids after a Replace of one day of a "+kind, ids, "1", "3", "4", "5")
	}
}

func truncateKeepsShape(t *trial) {
	t.need(catalog.OpTruncate)
	orders := t.table("orders")
	t.overwrite(orders, []string{"label"}, labels, "1|one", "2|two")
	for range 2 {
		must("Truncate", t.client.Truncate(t.ctx, catalog.Write{Table: orders}))
	}
	t.wantRows("Truncate", orders)
	t.wantColumns("Truncate", orders, "id", "label")
	runner.WantList("Inspect: the partitioning after Truncate", t.inspect(orders).GetPartitionBy(), "label")
}

func snapshotChangeIsOneCall(t *trial) {
	t.need(catalog.OpReplace)
	const columns = "label:text dbt_scd_id:text dbt_valid_to:date"
	history := t.table("history")
	t.overwrite(history, nil, columns, "gone|a|2024-01-01", "back|a|null", "same|b|null")
	must("Replace", t.client.Replace(t.ctx, t.rowsFor(history, columns, "back|a|2024-02-01", "new|c|null"),
		catalog.Match{Keys: stream("dbt_scd_id:text dbt_valid_to:date", "a|null")}))
	t.wantRows("a Replace that closes one version and adds one", history, "gone|a|2024-01-01", "back|a|2024-02-01", "same|b|null", "new|c|null")
}

func commentsComeBack(t *trial) {
	t.need(catalog.OpComment)
	orders := t.table("orders")
	t.store(orders, "1|one")
	check := func(comment *string, columns map[string]string, want string, wantColumns map[string]string) {
		must("SetComments", t.client.SetComments(t.ctx, orders, comment, columns))
		if info := t.inspect(orders); info.GetComment() != want || !maps.Equal(info.GetColumnComments(), wantColumns) {
			runner.Failf("Inspect after SetComments: got %q and %q, want %q and %q", info.GetComment(), info.GetColumnComments(), want, wantColumns)
		}
	}
	both := map[string]string{"id": awkwardText, "label": "b"}
	check(new(awkwardText), both, awkwardText, both)
	check(nil, map[string]string{"label": ""}, awkwardText, map[string]string{"id": awkwardText})
	check(new(""), nil, "", map[string]string{"id": awkwardText})
	t.wantRows("SetComments", orders, "1|one")
}
