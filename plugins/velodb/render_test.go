package velodb

import (
	"strings"
	"testing"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

type keys = map[string]any

func open(t *testing.T, profile keys) (*target, error) {
	t.Helper()
	profile["schema"] = "d"
	opened, err := Adapter{}.Open(t.Context(), &pb.OpenRequest{Profile: sdk.ValueOf(profile).GetMap()})
	if err != nil {
		return nil, err
	}
	return opened.(*target), nil
}

// render gives an operation's SQL on one line, or its failure.
func render(t *testing.T, config keys, operation *pb.Operation) string {
	t.Helper()
	opened, err := open(t, keys{"replication_num": 2})
	if err != nil {
		t.Fatal(err)
	}
	result := opened.Render(&pb.Node{Config: sdk.ValueOf(config).GetMap()}, []*pb.Operation{operation})[0]
	return strings.Join(strings.Fields(strings.Join(result.GetStatements(), "; ")), " ") + result.GetFailure().GetMessage()
}

func named(name, kind string) *pb.Relation {
	return &pb.Relation{Schema: "d", Identifier: name, Kind: kind}
}

func TestTableClauses(t *testing.T) {
	const keylessOn = "'enable_duplicate_without_keys_by_default' = 'true', "
	for _, c := range []struct {
		config keys
		want   string
	}{
		{keys{}, "distributed by random buckets auto properties (" + keylessOn + "'replication_num' = '2')"},
		{keys{"buckets": "4", "replication_num": "1"}, "distributed by random buckets 4 properties (" + keylessOn + "'replication_num' = '1')"},
		{
			keys{"duplicate_key": "a, `b c`", "distributed_by": []any{"a"}, "engine": "olap", "properties": keys{"replication_allocation": "tag.location.default: 1"}},
			"engine = OLAP duplicate key (`a`, `b c`) distributed by hash (`a`) buckets 10 properties ('replication_allocation' = 'tag.location.default: 1')",
		},
		{
			keys{"materialized": "incremental", "unique_key": []any{"a", "b"}, "buckets": "AUTO", "properties": keys{"note": `it's \`}},
			"unique key (`a`, `b`) distributed by hash (`a`, `b`) buckets auto properties ('enable_unique_key_merge_on_write' = 'true', 'note' = 'it''s \\\\', 'replication_num' = '2')",
		},
		{
			keys{"duplicate_key": "a", "partition_by": "a", "partition_type": "list", "partition_by_init": []any{`PARTITION p VALUES IN ("1")`, "PARTITION others"}},
			"duplicate key (`a`) partition by LIST (`a`) (PARTITION p VALUES IN (\"1\"), PARTITION others) distributed by random buckets auto properties ('replication_num' = '2')",
		},
		{
			keys{"materialized": "incremental", "incremental_strategy": "microbatch", "event_time": "at", "batch_size": "month", "duplicate_key": "at"},
			"duplicate key (`at`) auto partition by RANGE (date_trunc(`at`, 'month')) () distributed by random buckets auto properties ('replication_num' = '2')",
		},
	} {
		got := render(t, c.config, &pb.Operation{Kind: &pb.Operation_Prepare{Prepare: &pb.Prepare{Scratch: named("t", kindTable), Query: "q"}}})
		if want := "create table `d`.`t` " + c.want + " as q"; got != want {
			t.Errorf("%v\n got %s\nwant %s", c.config, got, want)
		}
	}
}

func TestSwaps(t *testing.T) {
	for existing, want := range map[string]string{
		"":        "alter table `d`.`new` rename `t`",
		kindTable: "alter table `d`.`t` replace with table `new` properties ('swap' = 'false')",
		kindView:  "drop view if exists `d`.`t`; alter table `d`.`new` rename `t`",
		kindMaterializedView: "alter materialized view `d`.`t` rename `t__dbt_backup`; alter table `d`.`new` rename `t`; " +
			"drop materialized view if exists `d`.`t__dbt_backup`",
	} {
		publish := &pb.Publish{Target: named("t", kindTable), Scratch: named("new", kindTable), Existing: named("t", existing)}
		if got := render(t, keys{}, &pb.Operation{Kind: &pb.Operation_Publish{Publish: publish}}); got != want {
			t.Errorf("over a %q\n got %s\nwant %s", existing, got, want)
		}
	}
}

func TestGrants(t *testing.T) {
	privilege := func(name string, grantees ...string) []*pb.Privilege {
		return []*pb.Privilege{{Name: name, Grantees: grantees}}
	}
	for _, c := range []struct {
		revoke, grant []*pb.Privilege
		want          string
	}{
		{privilege("insert", "a@10.%"), privilege("SELECT", "o'b"), "revoke LOAD_PRIV on `d`.`t` from 'a'@'10.%'; grant SELECT_PRIV on `d`.`t` to 'o''b'@'%'"},
		{privilege("select", "a"), privilege("select", "'a'@'%'"), "grant SELECT_PRIV on `d`.`t` to 'a'@'%'"},
		{nil, privilege("update", "a"), "`grants` has the privilege \"update\", which is none of"},
		{nil, privilege("select", "role:r"), "`grants` names role:r"},
	} {
		got := render(t, keys{}, &pb.Operation{Kind: &pb.Operation_Grant{Grant: &pb.Grant{Relation: named("t", kindTable), Revoke: c.revoke, Grant: c.grant}}})
		if !strings.HasPrefix(got, c.want) {
			t.Errorf(" got %s\nwant %s", got, c.want)
		}
	}
}
