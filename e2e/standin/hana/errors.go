package hana

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tenon/e2e/standin/hana/wire"
)

func syntaxError(format string, args ...any) error {
	return wire.Errorf(257, "sql syntax error: "+format, args...)
}

func unsupported(format string, args ...any) error {
	return wire.Errorf(7, "feature not supported: "+format, args...)
}

// refusals gives HANA's code and words for PostgreSQL's errors.
var refusals = map[string]wire.Error{
	"42601": {Code: 257, Text: "sql syntax error"},
	"42P01": {Code: 259, Text: "invalid table name"},
	"42703": {Code: 260, Text: "invalid column name"},
	"42804": {Code: 266, Text: "inconsistent datatype"},
	"42702": {Code: 268, Text: "column ambiguously defined"},
	"22001": {Code: 274, Text: "inserted value too large for column"},
	"23502": {Code: 287, Text: "cannot insert NULL or update to NULL"},
	"42P07": {Code: 288, Text: "cannot use duplicate table name"},
	"23505": {Code: 301, Text: "unique constraint violated"},
	"22007": {Code: 303, Text: "invalid DATE, TIME or TIMESTAMP value"},
	"22012": {Code: 304, Text: "division by zero undefined"},
	"42701": {Code: 308, Text: "column already exists"},
	"22003": {Code: 314, Text: "numeric overflow"},
	"42883": {Code: 328, Text: "invalid name of function or procedure"},
	"22P02": {Code: 339, Text: "invalid number"},
	"3F000": {Code: 362, Text: "invalid schema name"},
	"42P06": {Code: 386, Text: "cannot use duplicate schema name"},
	"23503": {Code: 461, Text: "foreign key constraint violation"},
	"23514": {Code: 677, Text: "check constraint violation"},
	"21000": {Code: 689, Text: "unable to get a stable set of rows in the source tables"},
	"40P01": {Code: 133, Text: "transaction rolled back by detected deadlock"},
	"57014": {Code: 139, Text: "current operation cancelled by request and transaction rolled back"},
}

func refusalOf(err error) *wire.Error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal
	}
	if errors.Is(err, wire.ErrMalformed) {
		return wire.Errorf(1033, "%v", err)
	}
	cause, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return wire.Errorf(2, "general error: %v", err)
	}
	state := cause.Code
	// A session that lost a race for a name learns it from PostgreSQL's own catalog.
	if state == "23505" && cause.TableName == "pg_namespace" {
		state = "42P06"
	} else if state == "23505" && strings.HasPrefix(cause.TableName, "pg_") {
		state = "42P07"
	}
	known, ok := refusals[state]
	if !ok {
		known = wire.Error{Code: 2, Text: "general error"}
	}
	// What stands in double quotes is a name.
	pieces := strings.Split(cause.Message, `"`)
	for i := 1; i < len(pieces) && strings.HasPrefix(state, "42"); i += 2 {
		pieces[i] = swapCase(pieces[i])
	}
	return wire.Errorf(known.Code, "%s: %s", known.Text, strings.Join(pieces, `"`))
}
