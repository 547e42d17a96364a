// Command tenon-adapter-example is a small adapter to start your own from.
//
// This file describes the warehouse and its SQL, conn.go reaches it through
// database/sql, and extras.go adds a materialization, an adapter method and a
// value type. DuckDB stands in for your warehouse, as it needs no server.
package main

import (
	"context"
	"database/sql"
	"path/filepath"

	_ "github.com/duckdb/duckdb-go/v2"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

func main() { sdk.Serve(adapter{}) }

// profile declares the keys of a target in profiles.yml.
type profile struct {
	Database string `key:"database,required,prompt" help:"the database, which is kept in the file DATABASE.db"`
	Schema   string `key:"schema,prompt" default:"main" help:"the schema to build in"`
}

type adapter struct{}

func naming() *pb.Naming { return &pb.Naming{Quote: `"`, CaseInsensitive: true} }

// Describe gives all that tenon will know of the warehouse. Each capability
// declared here turns on a group of the conformance suite.
func (adapter) Describe(string) *pb.Description {
	return &pb.Description{
		Type:        "example",
		Version:     "0.1.0",
		Naming:      naming(),
		ProfileKeys: sdk.ProfileKeys[profile](),
		Types: &pb.Types{Seed: map[string]string{
			"text": "varchar", "integer": "integer", "bigint": "bigint", "float": "double", "decimal": "decimal",
			"boolean": "boolean", "date": "date", "timestamp": "timestamp", "time": "time",
		}},
		Capabilities: []pb.Capability{
			pb.Capability_CAPABILITY_TRANSACTIONS, pb.Capability_CAPABILITY_VIEWS, pb.Capability_CAPABILITY_RENDER,
		},
		DispatchPrefixes: []string{"example"},
		MacroFiles: []*pb.MacroFile{{
			Path:   "macros/time.sql",
			Source: "{% macro example__current_timestamp() %}now(){% endmacro %}",
		}},

		ConfigKeys:       sdk.ConfigKeys[numberedConfig](),
		Materializations: []*pb.Materialization{{Name: "numbered", RelationKind: "table"}},
		Methods:          []string{"release"},
		ValueTypes:       []*pb.ValueType{{Name: "Release", Methods: []string{"next"}}},
	}
}

// target gets its sessions and its Render from sqladapter.
type target struct {
	sqladapter.Target
	pool *pool
}

// Open checks the profile, and must not connect: `tenon parse` calls it too.
func (adapter) Open(_ context.Context, request *pb.OpenRequest) (sdk.Target, error) {
	var p profile
	if err := sdk.DecodeProfile(request.GetProfile(), &p); err != nil {
		return nil, err
	}
	connections := &pool{open: func() (*sql.DB, error) {
		return sql.Open("duckdb", filepath.Join(request.GetBaseDirectory(), p.Database+".db"))
	}}
	return &target{sqladapter.Target{Dialect: dialect(), Connect: connections.connect, Profile: &p}, connections}, nil
}

func (t *target) Close() error { return t.pool.close() }

// dialect says how the warehouse departs from the SQL that sqladapter writes.
func dialect() *sqladapter.Dialect {
	matches := func(p *sqladapter.Plan, of *pb.Relation) string {
		condition := "table_schema = " + p.Text(of.GetSchema())
		if of.GetIdentifier() != "" {
			condition += " and table_name = " + p.Text(of.GetIdentifier())
		}
		return condition
	}
	return &sqladapter.Dialect{
		Naming:       naming(),
		Transactions: sqladapter.FullTransactions,
		Replaceable:  []string{"table", "view"},
		Catalog: sqladapter.Catalog{
			Schemas: func(*sqladapter.Plan, string) string { return "select schema_name from information_schema.schemata" },
			Relations: func(p *sqladapter.Plan, of *pb.Relation) string {
				return "select table_name, case table_type when 'VIEW' then 'view' else 'table' end" +
					" from information_schema.tables where " + matches(p, of)
			},
			Columns: func(p *sqladapter.Plan, of *pb.Relation) string {
				return "select column_name, data_type, data_type from information_schema.columns where " +
					matches(p, of) + " order by ordinal_position"
			},
		},
		Override: materialize,
	}
}
