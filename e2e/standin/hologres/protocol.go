package hologres

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// flushRows is how many rows of a result wait before they are sent.
const flushRows = 1000

// session is one client, and its own connection to PostgreSQL.
type session struct {
	*Warehouse
	ctx     context.Context
	client  *pgproto3.Backend
	backend *pgconn.PgConn

	prepared map[string]*pgproto3.Parse
	portals  map[string]*portal
	// portal is what the running statement was bound with. It is nil for a simple query.
	portal *portal

	transaction
}

type portal struct {
	statement *pgproto3.Parse
	bind      *pgproto3.Bind
	// describe is set until the description that was asked for has been sent.
	describe bool
}

func (s *session) serve() {
	// pipeline holds the extended protocol's messages up to a Sync.
	var pipeline []pgproto3.FrontendMessage
	for s.ready(); !s.backend.IsClosed(); {
		message, err := s.client.Receive()
		if err != nil {
			return
		}
		switch message := message.(type) {
		case *pgproto3.Terminate:
			return
		case *pgproto3.Query:
			s.finish(s.query(message.String))
		case *pgproto3.Sync:
			s.finish(s.extended(pipeline))
			pipeline = nil
		case *pgproto3.Parse:
			pipeline = append(pipeline, new(*message))
		case *pgproto3.Bind:
			// The values lie in a buffer that the next message overwrites.
			bind := *message
			bind.Parameters = make([][]byte, len(message.Parameters))
			for i, value := range message.Parameters {
				bind.Parameters[i] = slices.Clone(value)
			}
			pipeline = append(pipeline, &bind)
		case *pgproto3.Describe:
			pipeline = append(pipeline, new(*message))
		case *pgproto3.Execute:
			pipeline = append(pipeline, new(*message))
		case *pgproto3.Close:
			pipeline = append(pipeline, new(*message))
		}
	}
}

func (s *session) ready() {
	s.client.Send(&pgproto3.ReadyForQuery{TxStatus: s.backend.TxStatus()})
	_ = s.client.Flush() // The next read finds a closed connection.
}

func (s *session) finish(err error) {
	if err = s.endText(err); err != nil {
		s.sendError(err, "ERROR")
	}
	s.ready()
}

func (s *session) sendError(err error, severity string) {
	failure, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer {
		failure = &pgconn.PgError{Code: "XX000", Message: err.Error()}
	}
	s.client.Send(&pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: failure.Code, Message: failure.Message,
		Detail: failure.Detail, Hint: failure.Hint, Position: failure.Position, Where: failure.Where,
	})
}

func (s *session) query(text string) error {
	statements := syntax.Split(text)
	if len(statements) == 0 {
		s.client.Send(&pgproto3.EmptyQueryResponse{})
	}
	s.portal, s.several = nil, len(statements) > 1
	at := 0
	for _, sql := range statements {
		at += strings.Index(text[at:], sql)
		if err := s.statement(sql); err != nil {
			if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Position > 0 {
				failure.Position += int32(utf8.RuneCountInString(text[:at]))
			}
			return err
		}
		at += len(sql)
	}
	return nil
}

func (s *session) extended(pipeline []pgproto3.FrontendMessage) error {
	executions := 0
	for _, message := range pipeline {
		if _, ok := message.(*pgproto3.Execute); ok {
			executions++
		}
	}
	s.several = executions > 1
	for _, message := range pipeline {
		if err := s.step(message); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) step(message pgproto3.FrontendMessage) error {
	switch message := message.(type) {
	case *pgproto3.Parse:
		if len(syntax.Split(message.Query)) > 1 {
			return fail("42601", "cannot insert multiple commands into a prepared statement")
		}
		s.prepared[message.Name] = message
		s.client.Send(&pgproto3.ParseComplete{})
	case *pgproto3.Bind:
		statement := s.prepared[message.PreparedStatement]
		if statement == nil {
			return fail("26000", "prepared statement %q does not exist", message.PreparedStatement)
		}
		s.portals[message.DestinationPortal] = &portal{statement: statement, bind: message}
		s.client.Send(&pgproto3.BindComplete{})
	case *pgproto3.Describe:
		if statement := s.prepared[message.Name]; message.ObjectType == 'S' && statement != nil {
			return s.describe(statement)
		}
		if s.portals[message.Name] == nil {
			return fail("34000", "there is nothing named %q to describe", message.Name)
		}
		s.portals[message.Name].describe = true
	case *pgproto3.Execute:
		if s.portal = s.portals[message.Portal]; s.portal == nil {
			return fail("34000", "portal %q does not exist", message.Portal)
		}
		if statements := syntax.Split(s.portal.statement.Query); len(statements) > 0 {
			return s.statement(statements[0])
		}
		s.sendFields(nil)
		s.client.Send(&pgproto3.EmptyQueryResponse{})
	case *pgproto3.Close:
		s.client.Send(&pgproto3.CloseComplete{})
	}
	return nil
}

// describe asks PostgreSQL only about statements that can have parameters or rows.
func (s *session) describe(statement *pgproto3.Parse) error {
	description := &pgconn.StatementDescription{}
	if c := newCursor(statement.Query); !c.at("insert", "overwrite") && c.atAny("select", "with", "values", "show", "insert", "update", "delete") {
		var err error
		if description, err = s.backend.Prepare(s.ctx, "", statement.Query, statement.ParameterOIDs); err != nil {
			return err
		}
	}
	s.client.Send(&pgproto3.ParameterDescription{ParameterOIDs: description.ParamOIDs})
	s.client.Send(rowDescription(description.Fields))
	return nil
}

func rowDescription(fields []pgconn.FieldDescription) pgproto3.BackendMessage {
	if len(fields) == 0 {
		return &pgproto3.NoData{}
	}
	description := &pgproto3.RowDescription{}
	for _, f := range fields {
		description.Fields = append(description.Fields, pgproto3.FieldDescription{
			Name: []byte(f.Name), TableOID: f.TableOID, TableAttributeNumber: f.TableAttributeNumber,
			DataTypeOID: f.DataTypeOID, DataTypeSize: f.DataTypeSize, TypeModifier: f.TypeModifier, Format: f.Format,
		})
	}
	return description
}

func (s *session) sendFields(fields []pgconn.FieldDescription) {
	if s.portal == nil && len(fields) > 0 || s.portal != nil && s.portal.describe {
		s.client.Send(rowDescription(fields))
	}
	if s.portal != nil {
		s.portal.describe = false
	}
}

func (s *session) complete(tag string) {
	s.sendFields(nil)
	s.client.Send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
}

// pass runs a statement as it is, sends its rows on and gives its tag.
func (s *session) pass(sql string) (string, error) {
	bind, types := &pgproto3.Bind{}, []uint32(nil)
	if s.portal != nil {
		bind, types = s.portal.bind, s.portal.statement.ParameterOIDs
	}
	result := s.backend.ExecParams(s.ctx, sql, bind.Parameters, types, bind.ParameterFormatCodes, bind.ResultFormatCodes)
	s.sendFields(result.FieldDescriptions())
	for rows := 1; result.NextRow(); rows++ {
		if s.client.Send(&pgproto3.DataRow{Values: result.Values()}); rows%flushRows == 0 {
			_ = s.client.Flush() // The statement runs to its end, even for a client that has gone.
		}
	}
	tag, err := result.Close()
	return tag.String(), err
}

// exec runs SQL of the stand-in's own, and gives the last statement's rows and tag.
func (s *session) exec(sql string) (rows [][]string, tag string, err error) {
	results, err := s.backend.Exec(s.ctx, sql).ReadAll()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		failure.Position, failure.Where = 0, ""
	}
	if err != nil || len(results) == 0 {
		return nil, "", err
	}
	last := results[len(results)-1]
	for _, row := range last.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = string(cell)
		}
		rows = append(rows, cells)
	}
	return rows, last.CommandTag.String(), nil
}

func (s *session) do(sql string) error {
	_, _, err := s.exec(sql)
	return err
}

func (s *session) copyIn(sql string) (string, error) {
	s.sendFields(nil)
	s.client.Send(&pgproto3.CopyInResponse{})
	_ = s.client.Flush() // The read below finds a closed connection.
	var data strings.Builder
	for {
		message, err := s.client.Receive()
		if err != nil {
			return "", err
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			data.Write(message.Data)
		case *pgproto3.CopyFail:
			return "", fail("57014", "COPY from stdin failed: %s", message.Message)
		case *pgproto3.CopyDone:
			tag, err := s.backend.CopyFrom(s.ctx, strings.NewReader(data.String()), sql)
			return tag.String(), err
		}
	}
}

// copyOut sends a query's rows as one piece.
func (s *session) copyOut(sql string) (string, error) {
	var data strings.Builder
	tag, err := s.backend.CopyTo(s.ctx, &data, sql)
	if err == nil {
		s.sendFields(nil)
		s.client.Send(&pgproto3.CopyOutResponse{})
		s.client.Send(&pgproto3.CopyData{Data: []byte(data.String())})
		s.client.Send(&pgproto3.CopyDone{})
	}
	return tag.String(), err
}
