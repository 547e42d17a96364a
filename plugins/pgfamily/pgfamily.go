// Package pgfamily is what the adapters for PostgreSQL and for the servers that
// descend from it share. It is no adapter itself.
//
// A [Connector] makes connections, which package wire then drives. A [Database]
// gives the catalog queries and the schema operations. The rest are the family's
// syntax, types, error codes and cross-database macros.
package pgfamily

import (
	"embed"
	"slices"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
	"tenon/sdk/sqltext"
)

// The SQLSTATEs that we act on.
const (
	FeatureNotSupported   = "0A000"
	UniqueViolation       = "23505"
	DependentObjects      = "2BP01"
	DeadlockDetected      = "40P01"
	InsufficientPrivilege = "42501"
	DuplicateObject       = "42710"
	WrongObjectType       = "42809"
	UndefinedTable        = "42P01"
	DuplicateSchema       = "42P06"
	DuplicateTable        = "42P07"
)

// HasCode reports whether the error has one of the SQLSTATEs.
func HasCode(err error, codes ...string) bool {
	return slices.Contains(codes, sqladapter.ErrorCode(err))
}

// AlreadyExists is a Dialect.AlreadyExists.
func AlreadyExists(err error) bool {
	return HasCode(err, UniqueViolation, DuplicateSchema, DuplicateTable, DuplicateObject)
}

// Syntax gives the family's quotes and comments.
func Syntax() sqltext.Syntax {
	return sqltext.Syntax{DollarQuotes: true, EscapeStrings: true, NestedComments: true}
}

// Copy is a Dialect.Load.
func Copy(table, columns string) string { return "copy " + table + " (" + columns + ") from stdin" }

// Types gives the names of types for a description.
func Types() *adapterv1.Types {
	return &adapterv1.Types{
		Labels: map[string]string{"STRING": "TEXT"},
		Seed: map[string]string{
			"text": "text", "integer": "integer", "bigint": "bigint", "float": "float8", "decimal": "numeric",
			"boolean": "boolean", "date": "date", "timestamp": "timestamp without time zone", "time": "time",
		},
	}
}

//go:embed macros
var macros embed.FS

// MacroFiles gives the macros whose prefix is `postgres__`.
func MacroFiles() []*adapterv1.MacroFile { return sdk.MacroFiles(macros) }

// LocalName writes a relation's name with no database, quoted as it is stored.
func LocalName(p *sqladapter.Plan, relation *adapterv1.Relation) string {
	stored := p.Stored(relation)
	stored.Database = ""
	return p.Name(stored)
}
