package wire

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// reply reads the server's answer to a request.
type reply struct {
	conn    *Conn
	request *request
	// completed counts the commands that succeeded.
	completed int
	// err is the first failure that left the connection usable.
	err error

	// The result being read, if it is wanted.
	types   []uint32
	columns []*adapterv1.Column
	rows    *sdk.RowsBuilder
	taken   int64
	// held is a script's batches. Only its last command's count, and which
	// command that is shows only at the end.
	held []*adapterv1.Rows
	// unnamed lists the columns whose types the server must be asked about.
	unnamed map[typeID][]*adapterv1.Column
}

// current gives the command being answered. A failure of the closing Sync, which
// commits, falls to the last.
func (r *reply) current() command {
	return r.request.commands[min(r.completed, len(r.request.commands)-1)]
}

func (r *reply) statementIndex() int { return r.current().statement }

func (r *reply) statement() *sqladapter.Statement { return r.request.statements[r.statementIndex()] }

// read takes messages until the server is ready again. Its error means that the
// connection is lost.
func (r *reply) read() error {
	for {
		message, err := r.conn.pg.ReceiveMessage(context.Background())
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *pgproto3.RowDescription:
			r.startResult(message.Fields)
		case *pgproto3.DataRow:
			err = r.addRow(message.Values)
		case *pgproto3.CommandComplete:
			err = r.complete(string(message.CommandTag))
		case *pgproto3.EmptyQueryResponse:
			err = r.complete("")
		case *pgproto3.CopyInResponse:
			err = r.refuseUnplannedCopy()
		case *pgproto3.ErrorResponse:
			r.err, r.held = serverError(pgconn.ErrorResponseToPgError(message)), nil
		case *pgproto3.ReadyForQuery:
			for _, rows := range r.held {
				if err := r.statement().Emit(rows); err != nil {
					return err
				}
			}
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *reply) refuseUnplannedCopy() error {
	if r.statement().Load != nil {
		return nil
	}
	refusal := &request{}
	refusal.write(&pgproto3.CopyFail{Message: "SQL in a project has no standard input to copy from"})
	if !r.request.simple {
		// The server ignored the first Sync while it waited for rows.
		refusal.write(&pgproto3.Sync{})
	}
	_, err := r.conn.pg.Conn().Write(refusal.bytes)
	return err
}

func (r *reply) startResult(fields []pgproto3.FieldDescription) {
	if r.statement().Emit == nil {
		return
	}
	r.types, r.columns, r.taken, r.held = nil, nil, 0, nil
	kinds := make([]adapterv1.VectorKind, len(fields))
	for i, field := range fields {
		id := typeID{field.DataTypeOID, field.TypeModifier}
		column := r.conn.describe(string(field.Name), id)
		if column.Type == "" {
			if r.unnamed == nil {
				r.unnamed = map[typeID][]*adapterv1.Column{}
			}
			r.unnamed[id] = append(r.unnamed[id], column)
		}
		r.types, r.columns = append(r.types, id.oid), append(r.columns, column)
		kinds[i] = adapterv1.VectorKind_VECTOR_KIND_TEXT
	}
	r.rows = sdk.NewRowsBuilder(kinds...)
}

func (r *reply) addRow(values [][]byte) error {
	if limit := r.statement().Limit; r.rows == nil || limit > 0 && r.taken >= limit {
		return nil
	}
	for column, value := range values {
		if value == nil {
			r.rows.Null(column)
		} else {
			r.rows.Bytes(column, value)
		}
	}
	if r.taken++; r.rows.EndRow() {
		return r.emit()
	}
	return nil
}

func (r *reply) emit() error {
	rows := r.rows.Take()
	for column, vector := range rows.Vectors {
		rows.Vectors[column] = typed(vector, r.types[column])
	}
	if r.request.script {
		r.held = append(r.held, rows)
		return nil
	}
	return r.statement().Emit(rows)
}

func (r *reply) complete(tag string) (err error) {
	if !r.current().wrapper {
		// dbt reports -1 for a command with no count.
		outcome := sqladapter.Outcome{Status: tag, RowsAffected: new(int64(-1))}
		if count, notNumber := strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64); notNumber == nil {
			outcome.RowsAffected = &count
		}
		if r.rows == nil {
			r.held = nil
		} else if outcome.Columns = r.columns; r.rows.Len() > 0 || r.taken == 0 {
			err = r.emit()
		}
		r.statement().Outcome = outcome
	}
	r.rows = nil
	r.completed++
	return err
}
