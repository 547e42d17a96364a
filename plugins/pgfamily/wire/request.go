package wire

import (
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// request is the messages of one round trip.
type request struct {
	statements []*sqladapter.Statement
	bytes      []byte
	// commands has an entry for each command that the server will complete.
	commands []command
	// simple means that the request is one text, and script that its number of commands is unknown.
	simple, script bool
	err            error
}

type command struct {
	// statement is an index into request.statements.
	statement int
	// wrapper marks the BEGIN or COMMIT put around that statement.
	wrapper bool
}

// newRequest writes statements as a pipeline with one Sync, so that the server
// skips all that follow a failure.
func newRequest(statements []*sqladapter.Statement, inTransaction bool) (*request, error) {
	r := &request{statements: statements, simple: statements[0].Script, script: statements[0].Script}
	if r.simple {
		r.commands = []command{{}}
		r.write(&pgproto3.Query{String: statements[0].SQL})
		return r, r.err
	}
	for i, statement := range statements {
		// Up to a Sync, the server makes one transaction of whatever is in none. A
		// later failure would undo a statement that we had reported as done.
		wrap := !inTransaction && statement.Effect == sqladapter.KeepsTransaction && i < len(statements)-1
		if wrap {
			r.command("begin", command{i, true})
		}
		r.command(statement.SQL, command{statement: i})
		if statement.Load != nil {
			r.write(&pgproto3.CopyData{Data: copyText(statement.Load.GetRows())}, &pgproto3.CopyDone{})
		}
		if wrap {
			r.command("commit", command{i, true})
		}
		inTransaction = statement.Effect.After(inTransaction)
	}
	r.write(&pgproto3.Sync{})
	return r, r.err
}

// separator is on a line of its own, since a statement may end in a comment.
const separator = "\n;\n"

func newJoinedRequest(statements []*sqladapter.Statement, _ bool) (*request, error) {
	r := &request{statements: statements, simple: true}
	texts := make([]string, len(statements))
	for i, statement := range statements {
		texts[i], r.commands = statement.SQL, append(r.commands, command{statement: i})
	}
	r.write(&pgproto3.Query{String: strings.Join(texts, separator)})
	if load := statements[len(statements)-1].Load; load != nil {
		r.write(&pgproto3.CopyData{Data: copyText(load.GetRows())}, &pgproto3.CopyDone{})
	}
	return r, r.err
}

func (r *request) command(sql string, c command) {
	r.commands = append(r.commands, c)
	r.write(&pgproto3.Parse{Query: sql}, &pgproto3.Bind{})
	if !c.wrapper && r.statements[c.statement].Emit != nil {
		r.write(&pgproto3.Describe{ObjectType: 'P'})
	}
	r.write(&pgproto3.Execute{})
}

func (r *request) write(messages ...pgproto3.FrontendMessage) {
	for _, message := range messages {
		if r.err == nil {
			r.bytes, r.err = message.Encode(r.bytes)
		}
	}
}

// copyText writes rows in COPY's text format.
func copyText(rows *adapterv1.Rows) []byte {
	var text, cell []byte
	for row := range int(rows.GetCount()) {
		for column, vector := range rows.GetVectors() {
			if column > 0 {
				text = append(text, '\t')
			}
			if sdk.IsNull(vector, row) {
				text = append(text, `\N`...)
				continue
			}
			cell = sdk.AppendCell(cell[:0], vector, row)
			for _, c := range cell {
				switch c {
				case '\\':
					text = append(text, `\\`...)
				case '\t':
					text = append(text, `\t`...)
				case '\n':
					text = append(text, `\n`...)
				case '\r':
					text = append(text, `\r`...)
				default:
					text = append(text, c)
				}
			}
		}
		text = append(text, '\n')
	}
	return text
}
