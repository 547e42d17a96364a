package velodb

import "testing"

// The grammar is of use as a judge only while it refuses what Doris does.
func TestGrammar(t *testing.T) {
	for _, sql := range []string{
		"create table d.t (id int) unique key (id) distributed by hash (id) buckets auto properties ('a' = 'b')",
		"alter table d.t replace with table u properties ('swap' = 'false')",
		"insert overwrite table d.t partition (*) (id) select 1",
		"insert into t values (1, 'a'), (2, 'b'), (null, 'c')",
	} {
		if err := Parse(sql); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
	for _, sql := range []string{
		"create or replace table t as select 1",
		"create table t (id int primary key)",
		"create table t (id int) properties ()",
		"create table t (id int) distributed by random duplicate key (id)",
		"create table t (id int) partition by range (id)",
		"drop table t cascade",
		"alter table d.t rename to u",
		"alter table d.t replace with table d.u",
		"alter view v rename w",
		"comment on table t is 'x'",
		"grant select on d.t to 'u'",
		"select cast(1 as timestamp)",
		"select cast(1 as double precision)",
		"select a::int from t",
		"select a ilike 'x' from t",
		"select a is distinct from b from t",
		"select count(*) filter (where a) from t",
		"select 1 from t where (a, b) in (select 1, 2)",
		"select 1; select 2",
		"insert into t values (1, 'a'), (2, 'b'), (3,, 'c'), (4, 'd')",
	} {
		if Parse(sql) == nil {
			t.Errorf("accepted: %s", sql)
		}
	}
}
