//go:build services

package lake

import (
	"testing"

	"tenon/e2e/harness"
)

func iceberg(t *testing.T) *harness.Target {
	return &harness.Target{Profile: map[string]any{
		"type": "polars", "catalog_type": "iceberg", "uri": "sqlite:///catalog.db", "warehouse": "file://warehouse", "schema": "main", "cache_path": t.TempDir(),
	}}
}

// The catalog kit covers the changes that a catalog makes itself. These it cannot, and the adapter rewrites the table.
func TestFullCatalogTakesWhatItsProtocolCannotSay(t *testing.T) {
	const first = "select id, date '2024-01-01' + id as day, 'old' as label from (values (1), (2), (3)) t(id)"
	p := projectOn(t, iceberg(t), files{
		"models/narrowed.sql": incremental("unique_key='id', incremental_predicates=['DBT_INTERNAL_DEST.id > 1']", first, "select unnest([1, 2]) as id, 'new' as label"),
		"models/by_text.sql":  incremental("unique_key='id % 2', incremental_strategy='delete+insert'", first, "select 5 as id, null::date as day, 'new' as label"),
		"models/synced.sql": "{{ config(post_hook='delete from {{ this }} where id = 3') }}" +
			incremental("unique_key='id', on_schema_change='sync_all_columns'", first, "select 1::bigint as id, {'a': [1.5]} as nested"),
		"models/shown.sql": "{{ config(materialized='view') }} select 1 as id",
	})
	for range 2 {
		p.wantFailures(map[string]string{"shown": "cannot hold views"}, "run")
	}
	p.wantRows("select id, label from main.narrowed", "1|old", "1|new", "2|new", "3|old")
	p.wantRows("select id, label from main.by_text", "2|old", "5|new")
	p.wantRows("select id, typeof(id) as kind, nested.a[1]::text as a from main.synced", "1|BIGINT|1.5", "2|BIGINT|NULL")
	p.wantRows("select label from main.narrowed where day >= '2024-01-03' and id < 3 and label = 'new'", "new")
	p.wantRows("select count(*) from main.narrowed", "4")
}
