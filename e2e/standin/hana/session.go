package hana

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"tenon/e2e/standin/hana/wire"
)

// firstRows is how many rows come with a query's answer; a client must fetch the rest.
const firstRows = 32

// session is one client's connection.
type session struct {
	*warehouse
	ctx      context.Context
	client   net.Conn
	login    wire.Login
	admitted bool

	// engine is nil until the first statement. Other sessions read it to cancel.
	engine atomic.Pointer[pgconn.PgConn]
	// interrupted is set before a cancel is sent, which may arrive at any later time.
	interrupted atomic.Bool
	schema      string
	// undoableDDL is AUTOCOMMIT DDL OFF.
	undoableDDL, readOnly bool

	lastID     uint64
	statements map[uint64]*prepared
	results    map[uint64]*outcome
}

// outcome is what a statement gave.
type outcome struct {
	function wire.Function
	counts   []int64
	fields   []wire.Field
	// rows holds those that have not been sent.
	rows [][][]byte
}

func newSession(ctx context.Context, w *warehouse, client net.Conn) *session {
	return &session{
		warehouse: w, ctx: ctx, client: client, schema: User,
		login:      wire.Login{User: User, Password: Password, Session: w.lastSession.Add(1)},
		statements: map[uint64]*prepared{}, results: map[uint64]*outcome{},
	}
}

func (s *session) serve() {
	defer s.leave()
	if wire.Greet(s.client) != nil {
		return
	}
	for {
		request, err := wire.ReadRequest(s.client)
		if err != nil {
			return
		}
		reply, err := s.answer(request)
		if err != nil {
			reply = refusalOf(err).Reply()
		}
		if reply.Write(s.client, s.login.Session, request) != nil || request.Type == wire.Disconnect {
			return
		}
	}
}

func (s *session) answer(request *wire.Request) (reply wire.Reply, err error) {
	switch {
	case request.Type == wire.Authenticate:
		return s.login.Challenge(request)
	case request.Type == wire.Connect:
		reply, err = s.login.Admit(request)
		s.admitted = err == nil
		return reply, err
	case !s.admitted:
		return reply, wire.Errorf(10, "authentication failed")
	}
	sql := wire.DecodeText(request.Parts[wire.Command].Data)
	statementID, resultID := request.Parts[wire.StatementID].Number(), request.Parts[wire.ResultSetID].Number()
	switch request.Type {
	case wire.ExecuteDirect:
		return s.run(sql, func() (*outcome, error) { return s.execute(sql, request.Commit) })
	case wire.Prepare:
		return s.answerPrepare(sql)
	case wire.Execute:
		return s.answerExecute(s.statements[statementID], request)
	case wire.Commit:
		err = s.server.Statement("commit", func() error { return s.end("commit") })
	case wire.Rollback:
		err = s.server.Statement("rollback", func() error { return s.end("rollback") })
	case wire.FetchNext:
		rows, err := s.nextRows(resultID, int(request.Parts[wire.FetchSize].Number()))
		return wire.Reply{Function: wire.Fetch, Parts: []wire.Part{rows}}, err
	case wire.CloseResultSet:
		delete(s.results, resultID)
	case wire.DropStatement:
		delete(s.statements, statementID)
	case wire.Disconnect:
	default:
		err = unsupported("message type %d", request.Type)
	}
	if err != nil && request.Type == wire.Commit {
		// A commit that fails leaves no transaction.
		err = errors.Join(err, s.end("rollback"))
	}
	return reply, err
}

// run passes a statement through the journal, and answers with its outcome.
func (s *session) run(sql string, work func() (*outcome, error)) (wire.Reply, error) {
	var result *outcome
	if err := s.server.Statement(sql, func() (err error) {
		result, err = work()
		return err
	}); err != nil {
		return wire.Reply{}, err
	}
	reply := wire.Reply{Function: result.function}
	if result.function != wire.Select {
		if result.counts != nil {
			reply.Parts = []wire.Part{wire.CountsPart(result.counts...)}
		}
		return reply, nil
	}
	s.lastID++
	s.results[s.lastID] = result
	rows, err := s.nextRows(s.lastID, firstRows)
	reply.Parts = []wire.Part{wire.ResultMetadata(result.fields), wire.IDPart(wire.ResultSetID, s.lastID), rows}
	return reply, err
}

func (s *session) nextRows(id uint64, most int) (part wire.Part, err error) {
	result := s.results[id]
	if result == nil {
		return part, wire.Errorf(1033, "error while parsing protocol: invalid result set id")
	}
	part = wire.Part{Kind: wire.ResultSet, Count: min(max(most, 1), len(result.rows))}
	for _, row := range result.rows[:part.Count] {
		for i, field := range result.fields {
			if part.Data, err = field.Append(part.Data, row[i]); err != nil {
				return part, err
			}
		}
	}
	if result.rows = result.rows[part.Count:]; len(result.rows) == 0 {
		part.Attributes = wire.LastRows
		delete(s.results, id)
	}
	return part, nil
}

func (s *session) answerPrepare(sql string) (wire.Reply, error) {
	statement, err := s.prepare(sql)
	if err != nil {
		return wire.Reply{}, err
	}
	s.lastID++
	s.statements[s.lastID] = statement
	reply := wire.Reply{Function: statement.function, Parts: []wire.Part{wire.IDPart(wire.StatementID, s.lastID)}}
	if len(statement.parameters) > 0 {
		reply.Parts = append(reply.Parts, wire.ParameterMetadata(statement.parameters))
	}
	if statement.function == wire.Select {
		reply.Parts = append(reply.Parts, wire.ResultMetadata(statement.fields))
	}
	return reply, nil
}

func (s *session) answerExecute(statement *prepared, request *wire.Request) (wire.Reply, error) {
	if statement == nil {
		return wire.Reply{}, wire.Errorf(1033, "error while parsing protocol: invalid statement id")
	}
	rows, err := wire.ReadParameters(request.Parts[wire.Parameters], statement.parameters)
	if err != nil {
		return wire.Reply{}, err
	}
	reply, err := s.run(statement.sql, func() (*outcome, error) { return s.executePrepared(statement, rows, request.Commit) })
	if reply.Function == wire.Select {
		// The client has the metadata already.
		reply.Parts = slices.Delete(reply.Parts, 0, 1)
	}
	return reply, err
}
