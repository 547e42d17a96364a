package pgfamily

import (
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// Database is the name of the one database that a target's connections reach.
type Database string

// Check refuses any other database.
func (d Database) Check(database string) error {
	if database == "" || strings.EqualFold(database, string(d)) {
		return nil
	}
	return sdk.ConfigErrorf("database", "the database %q cannot be reached from a connection to %q: the server has no cross-database references",
		database, string(d)).WithHint("remove the `database` setting, or change `dbname` in the profile")
}

// Verify answers `adapter.verify_database`.
func (d Database) Verify(dialect *sqladapter.Dialect, request *adapterv1.CallRequest) (*adapterv1.Value, error) {
	database := sdk.Lookup(request.GetKeywords(), "database")
	if arguments := request.GetArguments(); len(arguments) > 0 {
		database = arguments[0]
	}
	// Macros call it inside {{ }}, so success must print nothing.
	return sdk.ValueOf(""), d.Check(dialect.StoredName(database.GetText()))
}

// EditSchema is a Dialect.Override for CreateSchema and DropSchema.
func (d Database) EditSchema(p *sqladapter.Plan, operation *adapterv1.Operation) bool {
	switch o := operation.GetKind().(type) {
	case *adapterv1.Operation_CreateSchema:
		createSchema(p, d.localSchema(p, o.CreateSchema.GetSchema()))
	case *adapterv1.Operation_DropSchema:
		p.Standard(&adapterv1.Operation{Kind: &adapterv1.Operation_DropSchema{
			DropSchema: &adapterv1.DropSchema{Schema: d.localSchema(p, o.DropSchema.GetSchema())},
		}})
	default:
		return false
	}
	return true
}

// localSchema leaves out the database, which statements about a schema cannot name.
func (d Database) localSchema(p *sqladapter.Plan, schema *adapterv1.Relation) *adapterv1.Relation {
	p.Fail(d.Check(schema.GetDatabase()))
	return &adapterv1.Relation{Schema: schema.GetSchema(), Unquoted: schema.GetUnquoted()}
}

// createSchema allows for the server checking the right to create a schema before
// it looks whether the schema exists.
func createSchema(p *sqladapter.Plan, schema *adapterv1.Relation) {
	operation := &adapterv1.Operation{Kind: &adapterv1.Operation_CreateSchema{CreateSchema: &adapterv1.CreateSchema{Schema: schema}}}
	p.Try(func(p *sqladapter.Plan) { p.Standard(operation) }, func(p *sqladapter.Plan, err error) bool {
		exists := false
		p.Query("select "+SchemaID(p, p.Stored(schema)), func(rows []sqladapter.Row) { exists = !rows[0].IsNull(0) })
		p.Then(func(p *sqladapter.Plan) {
			if !exists {
				p.Fail(err)
			}
		})
		return HasCode(err, InsufficientPrivilege)
	})
}
