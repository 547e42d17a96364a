package hologres

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"tenon/e2e/harness"
)

// trySteps sends each line on one connection, and gives the first failure and its line.
func trySteps(t *testing.T, target *harness.Target, steps string) (line string, err error) {
	conn, err := pgx.ConnectConfig(t.Context(), driverConfig(t, target.Profile))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	expand := strings.NewReplacer("$SCHEMA", target.Schema, "$DATABASE", target.Profile["database"].(string),
		"$TRANSACTIONS", "set hg_experimental_enable_transaction = on")
	for line := range strings.SplitSeq("set search_path to $SCHEMA\n"+steps, "\n") {
		if _, err := conn.Exec(t.Context(), expand.Replace(line)); err != nil {
			return line, err
		}
	}
	return "", nil
}

const fixtures = `create table plain (a int, b varchar(9), c text)
create table keyed (id int, spread int, seen date not null, v int, primary key (id, spread)) with (distribution_key = 'spread', clustering_key = 'seen')
create table parted (day int not null, name varchar(5) not null) logical partition by list (day, name)
create table source (a int)
create dynamic table live with (freshness = '1 minutes', auto_refresh_mode = 'full') as select a from source`

// TestForbiddenForms expects the last line of each case, and no other, to be refused with those words.
func TestForbiddenForms(t *testing.T) {
	target := newTarget(t)
	if line, err := trySteps(t, target, fixtures); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	live := liveProfile(t) != nil
	const dynamic = "create dynamic table x with (freshness = '1 minutes'"
	for steps, words := range map[string]string{
		"begin\nsavepoint s": "subtransactions",
		"$TRANSACTIONS\nbegin\ncreate table x (a int)\ninsert into plain values (1)":                               "INSERT in ddl transaction",
		"$TRANSACTIONS\nbegin\ndelete from plain\ncreate table x (a int)":                                          "CREATE in dml transaction",
		"$TRANSACTIONS\nbegin\ncomment on table plain is 'x'\ntruncate plain":                                      "TRUNCATE in ddl transaction",
		"create table x (a int); update plain set a = 1":                                                           "UPDATE in ddl transaction",
		"begin\ndelete from plain":                                                                                 "hg_experimental_enable_transaction",
		"begin\ncreate table x as select 1 as a":                                                                   "inside a transaction",
		"select 1 as a into x":                                                                                     "SELECT INTO",
		"create temp table x (a int)":                                                                              "TEMP",
		"create unlogged table x (a int)":                                                                          "UNLOGGED",
		"create table x (like plain)":                                                                              "LIKE",
		"create table x (a int) partition by range (a)":                                                            "this form",
		"create materialized view x as select 1":                                                                   "MATERIALIZED",
		"merge into plain using source on true when matched then delete":                                           "MERGE",
		"with q as materialized (select 1) select * from q":                                                        "AS MATERIALIZED",
		"select gen_random_uuid()":                                                                                 "GEN_RANDOM_UUID",
		"select date_bin('1 day', now(), now())":                                                                   "DATE_BIN",
		"select regexp_count('a', 'a')":                                                                            "REGEXP_COUNT",
		"select split_part('a-b', '-', -1)":                                                                        "greater than zero",
		"select attgenerated from pg_attribute":                                                                    "ATTGENERATED",
		"insert into keyed values (1, 1, now(), 1) on conflict (id) do nothing":                                    "must be the primary key",
		"insert into keyed values (1, 1, now(), 1) on conflict (id, spread) do nothing returning id":               "RETURNING",
		"insert into keyed values (1, 1, now(), 1), (1, 1, now(), 2) on conflict (id, spread) do update set v = 3": "a second time",
		"update keyed set v = 1, id = 2":                                                                           "cannot be updated",
		"create table x (a int unique)":                                                                            "UNIQUE",
		"create table x (a int check (a > 0))":                                                                     "CHECK",
		"create table x (a int, foreign key (a) references source (a))":                                            "REFERENCES",
		"alter table plain add primary key (a)":                                                                    "key cannot be added",
		"alter table plain alter column a set not null":                                                            "NOT NULL",
		"alter table keyed alter column seen drop not null":                                                        "NOT NULL",
		"create table x (a float8 primary key)":                                                                    "primary key cannot have",
		"create table x (a numeric(9,2) primary key)":                                                              "primary key cannot have",
		"create table x (a int[] primary key)":                                                                     "primary key cannot have",
		"create table x (a jsonb primary key)":                                                                     "primary key cannot have",
		"create index on plain (a)":                                                                                "INDEX",
		"alter table plain alter column a type bigint":                                                             "cannot change",
		"alter table plain alter column b type varchar(3)":                                                         "cannot change",
		"alter table plain alter column b type text using b::text":                                                 "USING",
		"alter table parted alter column name type text":                                                           "cannot change",
		"alter table plain drop column c":                                                                          "hg_experimental_enable_drop_column",
		"set hg_experimental_enable_drop_column = on\nalter table keyed drop column seen":                          "part of a key",
		"alter table $DATABASE.$SCHEMA.plain rename to x":                                                          "with a database",
		"drop table source":                                                                                        "depends on it",
		"truncate plain restart identity":                                                                          "RESTART IDENTITY",
		"copy plain from stdin (format binary)":                                                                    "STREAM_MODE",
		"copy plain to stdout":                                                                                     "only FROM STDIN",
		"create table x (a numeric)":                                                                               "type numeric",
		"create table x (a timestamptz(6))":                                                                        "type timestamp(6)",
		"create table x (a int[][])":                                                                               "one dimension",
		"create table x as select 1.5 as a":                                                                        "type numeric",
		"create table x as select 'a'::varchar as a":                                                               "type character varying",
		"create table x (hg_a int)":                                                                                "reserved prefix",
		"create schema holo_x":                                                                                     "reserved prefix",
		"create table " + strings.Repeat("x", 128) + " (a int)":                                                    "longer than 127",
		"select '" + strings.Repeat("x", 102_400) + "'":                                                            "longer than 102400",
		"set search_path to a, b":                                                                                  "several schemas",
		"create table x (a int) with (fillfactor = '50')":                                                          "unrecognized",
		"create table x (a int) with (orientation = 'row')":                                                        "needs a primary key",
		"create table x (a float8) with (distribution_key = 'a')":                                                  "cannot have",
		"create table x (a int primary key, b int) with (distribution_key = 'b')":                                  "subset",
		"create table x (a int primary key) with (orientation = 'row', bitmap_columns = 'a')":                      "row table",
		"create table x with (clustering_key = 'a') as select 1 as a":                                              "NOT NULL",
		"create table x (a timestamptz) with (event_time_column = 'a')":                                            "NOT NULL",
		"create table x (a int) with (bitmap_columns = 'b')":                                                       "does not exist",
		"alter table plain set (orientation = 'row')":                                                              "cannot be changed",
		"create table x (a bigint not null) logical partition by list (a)":                                         "partition key is",
		"create table x (a int) logical partition by list (a)":                                                     "NOT NULL",
		"create table x logical partition by list (a) as select 1 as a":                                            "cannot make a partitioned",
		"insert into parted select n, 'a' from generate_series(1, 51) n":                                           "Bulkload partition count exceed limit",
		"insert overwrite plain (a) select 1":                                                                      "no list of columns",
		"insert overwrite parted select 1, 'a'":                                                                    "PARTITION clause",
		"insert into live values (1)":                                                                              "dynamic table",
		"truncate live":                                                                                            "dynamic table",
		"drop table live":                                                                                          "not that kind",
		"create dynamic table x with (auto_refresh_mode = 'full') as select 1 as a":                                "needs freshness",
		"create dynamic table x with (freshness = '30 seconds') as select 1 as a":                                  "invalid value",
		dynamic + ", partition_key_time_format = 'YYYY') as select 1 as a":                                         "invalid value",
		dynamic + ", auto_refresh_mode = 'incremental') as select rank() over () as a from source":                 "incrementally",
		"alter dynamic table live set (auto_refresh_mode = 'incremental')":                                         "cannot be changed",
		"alter dynamic table live set (base_table_cdc_format = 'binlog')":                                          "cannot be changed",
		"alter dynamic table live as select a::text from source":                                                   "another type",
		"refresh dynamic table live with (refresh_mode = 'incremental')":                                           "not that of the table",
		"create table s2 (a int)\ncreate dynamic table d2 with (freshness = '1 hours') as select a from s2\nalter table s2 rename to s3\nrefresh dynamic table d2": "renamed",
	} {
		// A live server has words of its own.
		if line, err := trySteps(t, target, steps); err == nil || !strings.HasSuffix(steps, line) || !live && !strings.Contains(err.Error(), words) {
			t.Errorf("%.200s\nfailed at %.200q with %v, want %q", steps, line, err, words)
		}
	}
	target.Exec(t, "drop table $SCHEMA.source cascade")
	target.WantRows(t, relations+" and relname in ('live', 'x')")
}

func TestDriversOwnModeWorks(t *testing.T) {
	target := newTarget(t)
	config := driverConfig(t, target.Profile)
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement
	conn, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	var sum int
	if err := conn.QueryRow(t.Context(), "select $1::int + $2::int", 2, 3).Scan(&sum); err != nil || sum != 5 {
		t.Errorf("got %d, %v", sum, err)
	}
}
