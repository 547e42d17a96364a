package velodb

import (
	"testing"

	"tenon/e2e/harness"
	doris "tenon/e2e/standin/velodb"
)

const microbatch = "materialized='incremental', incremental_strategy='microbatch', event_time='seen', batch_size='day', begin='2024-01-01'"

// batches makes a microbatch model of three rows on two days, and builds it.
func (w *warehouse) batches() *harness.Project {
	w.t.Helper()
	w.table("raw", "(seen datetime, n int)", "('2024-01-01 02:00:00', 1), ('2024-01-02 02:00:00', 2), ('2024-01-02 20:00:00', 3)")
	p := w.project(nil, "models/sources.yml", "sources: [{name: raw, schema: $SCHEMA, tables: [{name: raw, config: {event_time: seen}}]}]",
		"models/orders.sql", model(microbatch, "select * from {{ source('raw', 'raw') }}"))
	runDays(p, "01", "03")
	w.want(batched, "1", "2", "3")
	return p
}

const batched = "select n from $SCHEMA.orders"

func runDays(p *harness.Project, from, to string, flags ...string) {
	p.Run(append([]string{"run", "--event-time-start", "2024-01-" + from, "--event-time-end", "2024-01-" + to}, flags...)...)
}

func TestLossStaleRowsOfAnEmptyBatch(t *testing.T) {
	w := newWarehouse(t)
	p := w.batches()
	w.Exec(t, "truncate table $SCHEMA.raw")
	runDays(p, "02", "03")
	w.want(batched, "1")
}

func TestLossBatchesInAnotherZone(t *testing.T) {
	w := newWarehouse(t)
	w.configure(func(s *doris.Settings) { s.Globals["time_zone"] = "+08:00" })
	runDays(w.batches(), "01", "03")
	w.want(batched, "1", "2", "3")
}

func TestLossRowsThatWereNotRead(t *testing.T) {
	w := newWarehouse(t)
	p := w.batches()
	w.Exec(t, "truncate table $SCHEMA.raw", "insert into $SCHEMA.raw values ('2024-01-02 03:00:00', 4)")
	runDays(p, "01", "03", "--empty")
	w.want(batched, "1", "2", "3")
	p.Run("run", "--sample={start: '2024-01-02 00:00:00', end: '2024-01-02 12:00:00'}")
	w.want(batched, "1", "4", "3")
}

func TestBatchTakesOnlyItsOwnRows(t *testing.T) {
	for name, definition := range map[string]string{
		"no partitions":      "",
		"its own partitions": ` partition by range (seen) (partition p1 values [("2024-01-01"), ("2024-01-02")))`,
		"wider partitions":   ` partition by range (seen) (partition p1 values less than (maxvalue))`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWarehouse(t)
			w.configure(func(s *doris.Settings) { s.Release = []int{2, 1, 0} })
			w.table("orders", "(seen datetime, n int)"+definition, "('2024-01-01', 0)")
			// With no event_time on an input, each batch's query gives both rows.
			runDays(w.orders(microbatch, "select cast('2024-01-01' as datetime) as seen, 1 as n union all select cast('2024-01-02' as datetime), 2"), "01", "03")
			w.want(batched, "1", "2")
		})
	}
}
