package postgres

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"tenon/plugins/postgres/internal/wire"
	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
	"tenon/sdk/sqltext"
)

// The SQLSTATEs that we act on.
const (
	featureNotSupported   = "0A000"
	uniqueViolation       = "23505"
	dependentObjects      = "2BP01"
	deadlockDetected      = "40P01"
	insufficientPrivilege = "42501"
	duplicateObject       = "42710"
	wrongObjectType       = "42809"
	undefinedTable        = "42P01"
	duplicateSchema       = "42P06"
	duplicateTable        = "42P07"
)

func hasCode(err error, codes ...string) bool {
	return slices.Contains(codes, sqladapter.ErrorCode(err))
}

func (t *target) dialect() *sqladapter.Dialect {
	return &sqladapter.Dialect{
		Naming:      naming(),
		BindingChar: bindingChar,
		Syntax:      sqltext.Syntax{DollarQuotes: true, EscapeStrings: true, NestedComments: true},
		Catalog:     t.catalog(),

		Transactions: sqladapter.FullTransactions,
		Savepoints:   true,
		// Once a query has run, the transaction can no longer be made writable.
		BeginReadOnly: []string{"begin read only", "select"},
		WholeScripts:  true,

		Cascade:         true,
		TemporarySchema: "pg_temp",
		UpdateFrom:      true,
		NullSafeEqual:   nullSafeEqual,
		NullKeysApart:   true,

		TableClauses: tableClauses,
		ClearName:    clearName,
		AlreadyExists: func(err error) bool {
			return hasCode(err, uniqueViolation, duplicateSchema, duplicateTable, duplicateObject)
		},
		Load:     func(table, columns string) string { return "copy " + table + " (" + columns + ") from stdin" },
		Lock:     lock,
		Unlock:   unlock,
		Override: t.override,
	}
}

func (t *target) override(p *sqladapter.Plan, operation *adapterv1.Operation) bool {
	switch o := operation.GetKind().(type) {
	case *adapterv1.Operation_Begin:
		return t.profile.Autocommit
	case *adapterv1.Operation_ListRelations:
		t.listRelations(p, o.ListRelations.GetSchema())
	case *adapterv1.Operation_CreateSchema:
		createSchema(p, t.localSchema(p, o.CreateSchema.GetSchema()))
	case *adapterv1.Operation_DropSchema:
		p.Standard(&adapterv1.Operation{Kind: &adapterv1.Operation_DropSchema{
			DropSchema: &adapterv1.DropSchema{Schema: t.localSchema(p, o.DropSchema.GetSchema())},
		}})
	case *adapterv1.Operation_Truncate:
		if t.profile.Autocommit && strings.HasPrefix(p.Node.GetUniqueId(), "seed.") {
			// Even so, a seed is replaced whole or not at all.
			p.Standard(&adapterv1.Operation{Kind: &adapterv1.Operation_Begin{}})
		}
		return false
	case *adapterv1.Operation_Prepare:
		p.Housekeeping(func(p *sqladapter.Plan) { freeConstraintNames(p, o.Prepare) })
		return false
	case *adapterv1.Operation_Publish:
		t.publish(p, o.Publish)
	case *adapterv1.Operation_AlterColumns:
		alterColumns(p, operation)
	case *adapterv1.Operation_Drop:
		reportCascade(p, o.Drop.GetRelation())
		return false
	default:
		return false
	}
	return true
}

// nullSafeEqual compares arrays of one element, whose nulls are equal and which,
// unlike IS NOT DISTINCT FROM, can be hashed. Arrays compare only within one type,
// so each CASE converts its side to the type the two have in common; the planner
// then drops its dead arm. The last test tells a null array from an empty one.
func nullSafeEqual(a, b string) string {
	return fmt.Sprintf("array[case when true then %[1]s else %[2]s end] = array[case when false then %[1]s else %[2]s end]"+
		" and (%[1]s is null) = (%[2]s is null)", a, b)
}

func tableClauses(p *sqladapter.Plan, prepare *adapterv1.Prepare) (modifier, options string) {
	var c config
	// As in dbt, a seed, which has no query, is always logged.
	if p.Config(&c); c.Unlogged && prepare.GetQuery() != "" {
		return "unlogged", ""
	}
	return "", ""
}

func clearName(p *sqladapter.Plan, relation *adapterv1.Relation) {
	p.Try(func(p *sqladapter.Plan) { p.Add(p.DropSQL(relation)) }, func(p *sqladapter.Plan, err error) bool {
		p.LookUpAndDrop(relation)
		return hasCode(err, wrongObjectType)
	})
}

// localSchema leaves out the database, which statements about a schema cannot name.
func (t *target) localSchema(p *sqladapter.Plan, schema *adapterv1.Relation) *adapterv1.Relation {
	p.Fail(t.checkDatabase(schema.GetDatabase()))
	return &adapterv1.Relation{Schema: schema.GetSchema(), Unquoted: schema.GetUnquoted()}
}

// createSchema allows for the server checking the right to create a schema before
// it looks whether the schema exists.
func createSchema(p *sqladapter.Plan, schema *adapterv1.Relation) {
	operation := &adapterv1.Operation{Kind: &adapterv1.Operation_CreateSchema{CreateSchema: &adapterv1.CreateSchema{Schema: schema}}}
	p.Try(func(p *sqladapter.Plan) { p.Standard(operation) }, func(p *sqladapter.Plan, err error) bool {
		exists := false
		p.Query("select "+schemaID(p, p.Stored(schema)), func(rows []sqladapter.Row) { exists = !rows[0].IsNull(0) })
		p.Then(func(p *sqladapter.Plan) {
			if !exists {
				p.Fail(err)
			}
		})
		return hasCode(err, insufficientPrivilege)
	})
}

// lock takes an advisory lock, which belongs to the session and to one database.
func lock(p *sqladapter.Plan, relation *adapterv1.Relation) {
	name := localName(p, relation)
	hash := fnv.New64a()
	hash.Write([]byte("tenon " + name))
	waiting := p.Text("waiting for another run to finish with " + name)
	p.Add("do " + p.Block(fmt.Sprintf(
		"begin if not pg_try_advisory_lock(%[1]d) then raise info using message = %[2]s, errcode = '%[3]s'; perform pg_advisory_lock(%[1]d); end if; end",
		hash.Sum64()>>1, waiting, wire.NoticeCode)))
}

func unlock(p *sqladapter.Plan) { p.Add("do 'begin perform pg_advisory_unlock_all(); end'") }

// localName writes a relation's name with no database, quoted as it is stored.
func localName(p *sqladapter.Plan, relation *adapterv1.Relation) string {
	stored := p.Stored(relation)
	stored.Database = ""
	return p.Name(stored)
}

// checkDatabase refuses any database but the profile's, since a connection cannot reach another.
func (t *target) checkDatabase(database string) error {
	if database == "" || strings.EqualFold(database, t.profile.Database) {
		return nil
	}
	return sdk.ConfigErrorf("database", "the database %q cannot be reached from a connection to %q: PostgreSQL has no cross-database references",
		database, t.profile.Database).WithHint("remove the `database` setting, or change `dbname` in the profile")
}
