package velodb

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"tenon/e2e/harness"
	doris "tenon/e2e/standin/velodb"
)

func TestRefusedConfigs(t *testing.T) {
	w := newWarehouse(t)
	const overwrite = appends + ", incremental_strategy='insert_overwrite'"
	refusals := [][2]string{
		{asTable + ", buckets='many'", "`buckets` must be a whole number"},
		{asTable + ", replication_num=0", "`replication_num` must be 1 or more"},
		{asTable + ", engine='mysql'", `"engine" must be one of OLAP`},
		{asTable + ", duplicate_key='lable'", "`duplicate_key` names lable, which is none of the columns"},
		{asTable + ", duplicate_key='tags'", "`duplicate_key` names tags, whose type"},
		{asTable + ", distributed_by='ratio'", "`distributed_by` names ratio, whose type, double"},
		{asTable + `, partition_by='label', partition_by_init=['PARTITION p VALUES LESS THAN ("a")']`, "`partition_by` names label, whose type"},
		{asTable + `, partition_by='id', partition_by_init=['PARTITION p VALUES IN ("1")']`, "`partition_type` is RANGE"},
		{asTable + ", partition_by='id', partition_type='hash'", `"partition_type" must be one of RANGE, LIST`},
		{asTable + ", properties={'enable_unique_key_merge_on_write': true}", "`properties` sets enable_unique_key_merge_on_write"},
		{asTable + ", database='iceberg'", "only the internal catalog can be written"},
		{upsert + ", distributed_by='label'", "`distributed_by` names label, which on a unique-key table"},
		{upsert + ", partition_by='label', partition_type='list', auto_partition=true", "`partition_by` names label, which on a unique-key table"},
		{upsert + ", incremental_predicates=['id > 1']", "`incremental_predicates` cannot narrow"},
		{upsert + ", incremental_strategy='delete+insert'", "use incremental_strategy='merge'"},
		{appends + `, unique_key="concat(id, label)"`, "`unique_key` must name columns"},
		{overwrite, "needs one of `overwrite_partitions` and `overwrite_table`"},
		{overwrite + ", overwrite_partitions='*'", "`overwrite_partitions` needs `partition_by`"},
		{upsert + ", sequence_col='id'", "neither `sequence_col` nor"},
		{"materialized='partition', partition_by='id'", "overwrite_partitions='*'"},
		{"materialized='materialized_view', refresh_trigger='schedule'", "`refresh_schedule` and refresh_trigger"},
	}
	var files []string
	for i, refusal := range refusals {
		files = append(files, fmt.Sprintf("models/m%d.sql", i), model(refusal[0], labels("1|one")+", cast(1 as double) as ratio, array(1) as tags"))
	}
	p := w.project(nil, files...)
	p.Fail("only the internal catalog can be written", "run", "--select", "m10")
	p.Fail("", "run", "--exclude", "m10")
	for i, refusal := range refusals {
		if result := p.Results()[fmt.Sprint("m", i)]; i != 10 && !strings.Contains(result.Message, refusal[1]) {
			t.Errorf("%s: got %q, want %q", refusal[0], result.Message, refusal[1])
		}
	}
	w.wantRelations()
}

func TestAnySelectBuilds(t *testing.T) {
	w := newWarehouse(t)
	const query = "select cast(0.5 as double) as ratio, array(1) as tags, cast('a' as string) as code, null as nothing -- the end"
	p := w.project(nil, "models/keyless.sql", model(asTable, query), "models/orders.sql", model(appends+", unique_key=['CODE', 'ratio'], on_schema_change='fail'", query),
		"models/ended.sql", model(asTable+", duplicate_key='id', distributed_by=''", "select 1 as id; -- the end"),
		"models/one_null.sql", model(asTable, "select 1 as id union all select null as id"))
	p.Run("run")
	p.Run("run")
	w.want("select code, cast(ratio as double), tags from $SCHEMA.orders", "a|0.5|[1]")
	w.want("select column_name, column_type from information_schema.columns where table_schema = '$SCHEMA' and table_name = 'orders' and ordinal_position < 3",
		"code|varchar(65533)", "ratio|decimalv3(38, 9)")
	w.want("select * from $SCHEMA.one_null", "1", "NULL")
	w.want("select * from $SCHEMA.ended", "1")
	rewrite(p, asTable, "select 1 as id; select 2")
	p.Fail("must be one statement", "run", "--select", "orders")
}

func TestUpsertKeepsWhatItDoesNotWrite(t *testing.T) {
	w := newWarehouse(t)
	w.table("orders", "(id int, label string, note string) unique key (id) distributed by hash (id)", "(1, 'old', 'kept'), (null, 'old', 'kept')")
	p := w.orders(upsert+", merge_exclude_columns=['note']", "select *, 'new' as note from ("+labels("1|a", "null|a", "2|a")+") fresh")
	p.Run("run")
	w.want(orders, "1|a|kept", "NULL|a|kept", "2|a|new")
	rewrite(p, upsert+", on_schema_change='append_new_columns'", labels("1|b"))
	p.Run("run")
	w.want(orders, "1|b|kept", "NULL|a|kept", "2|a|new")
}

func TestOverwritingTheTable(t *testing.T) {
	w := newWarehouse(t)
	w.table("orders", "(id int, label string)", "(1, 'old')")
	const overwrite = appends + ", incremental_strategy='insert_overwrite'"
	p := w.orders(overwrite+", overwrite_partitions='*', partition_by='id', partition_type='list', auto_partition=true", labels("2|new"))
	p.Fail("has no partitions to overwrite", "run")
	rewrite(p, overwrite+", overwrite_table=true", labels("2|new"))
	p.Run("run")
	w.want(orders, "2|new")
}

func TestContractHoldsAcrossIncrements(t *testing.T) {
	w := newWarehouse(t)
	p := w.project(nil, "models/orders.sql", model(upsert+", on_schema_change='fail', contract={'enforced': true}", firstThen(labels("1|same"), labels("2|same"))),
		"models/schema.yml", "models: [{name: orders, columns: [{name: label, data_type: string, constraints: [{type: unique}]}, {name: id, data_type: bigint}]}]")
	p.Run("run")
	p.Fail("would break the unique constraint on label", "run")
	w.wantColumns("orders", "1|id|bigint(20)|UNI", "2|label|string|")
	w.want(orders, "1|same")
}

func TestSchemaChangeIsAwaited(t *testing.T) {
	w := newWarehouse(t)
	w.table("orders", "(id int, region tinyint not null, n int not null default '0' comment 'kept', gone int) unique key (id, region) distributed by hash (id)", "(1, 1, 1, 1)")
	if w.standin != nil {
		w.configure(func(s *doris.Settings) { s.JobDelay = 200 * time.Millisecond })
	}
	const config = appends + ", unique_key=['id', 'region'], on_schema_change='sync_all_columns'"
	p := w.orders(config, "select cast(2 as int) as id, cast(300 as int) as region, 12345678901 as n, 'new' as added")
	p.Run("run")
	w.want(orders, "1|1|1|NULL", "2|300|12345678901|new")
	w.want("select column_type, is_nullable, column_default, column_comment from information_schema.columns where table_schema = '$SCHEMA' and table_name = 'orders' and column_name = 'n'",
		"bigint(20)|NO|0|kept")
	rewrite(p, config, "select 12345678901 as id, cast(1 as int) as region, cast(1 as bigint) as n, 'new' as added")
	p.Fail("distributed by it", "run")
}

func TestMaterializedView(t *testing.T) {
	w := newWarehouse(t)
	w.table("raw", "(id int)", "(1)")
	const view = "materialized='materialized_view'"
	p := w.orders(view, "select id from $SCHEMA.raw")
	p.Run("run")
	rewrite(p, view+", on_configuration_change='fail'", "select id + 1 as id from $SCHEMA.raw")
	p.Fail("on_configuration_change is 'fail'", "run")
	rewrite(p, view+", on_configuration_change='continue'", "select id + 1 as id from $SCHEMA.raw")
	wantText(t, p.Run("run"), "left as it is")
	w.want(orders, "1")
	rewrite(p, view, "select id + 1 as id from $SCHEMA.raw")
	p.Run("run")
	w.want(orders, "2")

	// A refresh fails once the table's types have moved.
	w.Exec(t, "drop table $SCHEMA.raw")
	w.table("raw", "(n int, id double)", "(1, 2.5)")
	p.Run("run")
	w.want(orders, "3.5")
	rewrite(p, asTable, labels("1|table"))
	p.Run("run")
	w.wantRelations("raw", "orders")
}

func TestViewsOnAnOldRelease(t *testing.T) {
	w := newWarehouse(t)
	w.configure(func(s *doris.Settings) { s.Release = []int{2, 1, 0} })
	p := w.orders("", labels("1|old"))
	p.Run("run")
	rewrite(p, "", labels("1|new"))
	p.Run("run")
	w.want(orders, "1|new")
}

func TestBrokenViewLeavesTheTable(t *testing.T) {
	w := newWarehouse(t)
	w.table("orders", "(id int)", "(1)")
	w.orders("", "select no_such_column").Fail("no_such_column", "run")
	w.want(orders, "1")
}

func TestGrantsOutliveTheTable(t *testing.T) {
	w := newWarehouse(t)
	if w.grantee == "" {
		t.Skip("DBT_VELODB_GRANTEE names no user")
	}
	p := w.orders(asTable+", grants={'select': ['"+w.grantee+"'], 'insert': ['"+w.grantee+"@%']}", labels("1|one"))
	p.Run("run")
	w.Exec(t, "drop table $SCHEMA.orders")
	rewrite(p, asTable+", grants={'insert': ['"+w.grantee+"@%']}", labels("1|one"))
	p.Run("run")
	w.want("select privilege_type from information_schema.table_privileges where table_schema = '$SCHEMA'", "INSERT")
}

func TestMetadataIsReadBySchema(t *testing.T) {
	w := newWarehouse(t)
	w.configure(func(*doris.Settings) {})
	files := []string{"dbt_project.yml", "name: shop\nprofile: standin\nmodels: {+grants: {select: [" + w.grantee + "]}}"}
	for i := range 12 {
		files = append(files, fmt.Sprintf("models/m%d.sql", i), model([]string{asTable, "", upsert}[i%3], labels("1|one")))
	}
	p := w.project(nil, files...)
	p.Run("run")
	w.configure(func(s *doris.Settings) { s.Skew = time.Minute })
	w.Server.Statements()
	p.Run("run")
	var read []string
	for _, sql := range w.Server.Statements() {
		// A stage's columns are its query's, and cannot be known before it is built.
		if strings.Contains(sql, "information_schema") && !strings.Contains(sql, "__dbt_stage") || strings.Contains(sql, "show create") || strings.Contains(sql, "show grants") {
			read = append(read, sql)
		}
	}
	if len(read) > 8 || strings.Contains(strings.Join(read, ""), "table_name = ") {
		t.Errorf("want the schemas, tables, columns and grants read for the whole schema, got:\n%s", strings.Join(read, "\n"))
	}
}

func TestInterruptStopsTheQuery(t *testing.T) {
	for name, setUp := range map[string]func(*doris.Settings){
		"by its trace":               func(*doris.Settings) {},
		"by its number":              func(s *doris.Settings) { s.Release = []int{2, 1, 0} },
		"with the release misstated": func(s *doris.Settings) { s.Release, s.Globals["version_comment"] = []int{2, 1, 7}, "velodb-4.0.1" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWarehouse(t)
			w.configure(setUp)
			w.table("digits", "(n int)", "(0), (1), (2), (3), (4), (5), (6), (7), (8), (9)")
			w.table("orders", "(n int)", "(1)")
			endless, sum := "$SCHEMA.digits d", "d.n"
			for i := range 13 {
				endless, sum = fmt.Sprint(endless, " cross join $SCHEMA.digits d", i), fmt.Sprint(sum, " + d", i, ".n")
			}
			p := w.orders(asTable, "select max("+sum+") as n from "+endless)
			interrupt(t, p, func() { w.await(true, "cross join") })
			w.await(false, "cross join")
			w.want(orders, "1")
			w.want("select count(*) from $SCHEMA.tenon__leases where expires_at > timestampdiff(second, '1970-01-01', utc_timestamp())", "0")
		})
	}
}

// interrupt starts a run, and presses Ctrl-C when the wait is over.
func interrupt(t *testing.T, p *harness.Project, wait func()) {
	t.Helper()
	run := exec.CommandContext(t.Context(), harness.Binary(t, "tenon"), "run", "--profiles-dir", ".")
	run.Dir = p.Dir
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	wait()
	if err := run.Process.Signal(os.Interrupt); err != nil || run.Wait() == nil {
		t.Fatalf("the run was not interrupted: %v", err)
	}
}

func TestInterruptCancelsTheRefresh(t *testing.T) {
	w := newWarehouse(t)
	w.configure(func(s *doris.Settings) { s.JobDelay = time.Hour })
	interrupt(t, w.orders("materialized='materialized_view'", labels("1|one")), func() {
		// It asks once before the view is made, and by the third time has seen the task.
		for asked := 0; asked < 3; time.Sleep(time.Millisecond) {
			asked += strings.Count(strings.Join(w.Server.Statements(), ""), "from tasks(")
		}
	})
	w.want("select Status from tasks('type' = 'mv')", "CANCELED")
}

// A project for a small cluster may set the replicas on its models alone.
func TestOneBackendAndNoDefault(t *testing.T) {
	w := newWarehouse(t)
	w.configure(func(*doris.Settings) {})
	w.Exec(t, "drop database $SCHEMA")
	p := w.project(map[string]any{"replication_num": nil},
		"models/orders.sql", model(upsert+", properties={'replication_num': '1'}", labels("1|one")),
		"models/report.sql", model(`pre_hook='select * from orders'`, "select * from {{ ref('orders') }}"))
	p.Run("run", "--threads", "1")
	p.Run("run")
	w.want("select * from $SCHEMA.report", "1|one")
}

func TestOldShapesAreSwept(t *testing.T) {
	w := newWarehouse(t)
	recent := fmt.Sprintf("tenon__shape_%d_b", time.Now().Unix())
	w.Exec(t, "create view $SCHEMA.tenon__shape_1700000000_a as select 1 as n", "create view $SCHEMA."+recent+" as select 1 as n")
	w.project(nil, "models/orders.sql", model("contract={'enforced': true}", "select 1 as n"),
		"models/schema.yml", "models: [{name: orders, columns: [{name: n, data_type: int}]}]").Run("run")
	w.want("select table_name from information_schema.tables where table_schema = '$SCHEMA' and table_name like '%shape%'", recent)
}

func TestProfile(t *testing.T) {
	w := newWarehouse(t)
	w.configure(func(*doris.Settings) {})
	if output := w.project(map[string]any{"password": "not-the-one"}).Fail("cannot connect", "debug", "--connection"); strings.Contains(output, "not-the-one") {
		t.Errorf("the password shows:\n%s", output)
	}
	w.project(without("time_zon", "UTC")).Fail(`no session variable "time_zon"`, "debug", "--connection")
	wantText(t, w.project(without("time_zone", "Asia/Shanghai")).Run("show", "--inline", "select @@time_zone as zone"), "Asia/Shanghai")
	w.project(map[string]any{"replication_num": nil}, "models/orders.sql", model(asTable, labels("1|one"))).Fail("set `replication_num`", "run")
	w.project(without("sql_mode", "no_backslash_escapes")).Fail("NO_BACKSLASH_ESCAPES", "debug", "--connection")
	w.project(map[string]any{"ssl_mode": "require"}).Fail("TLS", "debug", "--connection")

	// The server is only a source of a certificate for 127.0.0.1.
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	w.configure(func(s *doris.Settings) { s.TLS = &tls.Config{Certificates: certified.TLS.Certificates} })
	w.project(map[string]any{"ssl_mode": "require"}).Run("debug", "--connection")
	w.project(map[string]any{"ssl_mode": "verify-full"}).Fail("certificate", "debug", "--connection")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})
	w.project(map[string]any{"ssl_mode": "verify-full", "ssl_ca": "ca.pem"}, "ca.pem", string(authority)).Run("debug", "--connection")
}
