// Package hologres is a strict stand-in for Hologres: PostgreSQL's wire protocol
// in front of a real PostgreSQL, which supplies what Hologres adds and rejects what
// its manual says that it rejects. It has never been compared with the real server.
//
// A session (protocol.go) hands each statement to rules.go, which keeps the rules
// of transactions and queries, and on to tables.go and dynamic.go for definitions.
// What must roll back with a transaction lives in the database: see setup.sql.
package hologres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"tenon/e2e/standin"
)

// The one account. Both parts hold what breaks a careless client: capitals and dollars.
const (
	User     = "BASIC$Standin"
	Password = "Pa$$w0rd@/ 'x"
)

//go:embed setup.sql
var setup string

// Warehouse implements standin.Warehouse. Its switches choose among the behaviours
// that the manual leaves open, and may change while it runs.
type Warehouse struct {
	// LimitPerTransaction counts a whole transaction as one load of at most 50 partitions.
	LimitPerTransaction atomic.Bool
	// RewriteQueries keeps a dynamic table's query in the server's own words.
	RewriteQueries atomic.Bool
	// Busy is how many of the next statements that hold the word `busy_table` are answered "Resource busy".
	Busy atomic.Int32

	server   *standin.Server
	database *standin.Database
	// sessions maps a backend's process id to its *pgconn.PgConn, for cancel requests.
	sessions sync.Map
}

// Open is a standin.Opener.
func Open(ctx context.Context, server *standin.Server) (standin.Warehouse, error) {
	database, err := standin.NewDatabase(ctx)
	if err != nil {
		return nil, err
	}
	if err := database.Exec(ctx, setup); err != nil {
		return nil, errors.Join(err, database.Drop())
	}
	return &Warehouse{server: server, database: database}, nil
}

// Profile implements standin.Warehouse.
func (w *Warehouse) Profile() map[string]any {
	return map[string]any{"type": "hologres", "user": User, "password": Password, "database": w.database.Config.Database, "schema": "public"}
}

// Close implements standin.Warehouse.
func (w *Warehouse) Close() error { return w.database.Drop() }

// Serve implements standin.Warehouse.
func (w *Warehouse) Serve(ctx context.Context, client net.Conn) {
	s := &session{Warehouse: w, ctx: ctx, client: pgproto3.NewBackend(client, client), prepared: map[string]*pgproto3.Parse{}, portals: map[string]*portal{}}
	startup := s.awaitStartup(client)
	if startup == nil {
		return
	}
	if err := s.logIn(startup.Parameters); err != nil {
		s.sendError(err, "FATAL")
		_ = s.client.Flush() // The connection ends either way.
		return
	}
	defer s.backend.Close(context.WithoutCancel(ctx))
	w.sessions.Store(s.backend.PID(), s.backend)
	defer w.sessions.Delete(s.backend.PID())
	s.serve()
}

// awaitStartup gives nil if the client wanted no session.
func (s *session) awaitStartup(client net.Conn) *pgproto3.StartupMessage {
	for {
		message, err := s.client.ReceiveStartupMessage()
		if err != nil {
			return nil
		}
		switch message := message.(type) {
		case *pgproto3.StartupMessage:
			return message
		case *pgproto3.CancelRequest:
			if backend, found := s.sessions.Load(message.ProcessID); found {
				_ = backend.(*pgconn.PgConn).CancelRequest(s.ctx) // A cancel request gets no answer.
			}
			return nil
		default:
			// Neither TLS nor GSS encryption is offered.
			if _, err := client.Write([]byte("N")); err != nil {
				return nil
			}
		}
	}
}

func (s *session) logIn(parameters map[string]string) error {
	s.client.Send(&pgproto3.AuthenticationCleartextPassword{})
	if err := errors.Join(s.client.Flush(), s.client.SetAuthType(pgproto3.AuthTypeCleartextPassword)); err != nil {
		return err
	}
	message, err := s.client.Receive()
	if err != nil {
		return err
	}
	if given, ok := message.(*pgproto3.PasswordMessage); !ok || given.Password != Password || parameters["user"] != User {
		return fail("28P01", "password authentication failed for user %q", parameters["user"])
	}
	if parameters["database"] != s.database.Config.Database {
		return fail("3D000", "database %q does not exist", parameters["database"])
	}
	config := s.database.Config.Config.Copy()
	// With POSIX's sign, this is eight hours ahead of UTC.
	config.RuntimeParams = map[string]string{"timezone": "GMT-8:00", "client_encoding": "UTF8", "application_name": parameters["application_name"]}
	if s.backend, err = pgconn.ConnectConfig(s.ctx, config); err != nil {
		return err
	}
	s.client.Send(&pgproto3.AuthenticationOk{})
	s.client.Send(&pgproto3.ParameterStatus{Name: "server_version", Value: "11.3"})
	for _, name := range strings.Fields("server_encoding client_encoding DateStyle IntervalStyle TimeZone integer_datetimes standard_conforming_strings") {
		s.client.Send(&pgproto3.ParameterStatus{Name: name, Value: s.backend.ParameterStatus(name)})
	}
	s.client.Send(&pgproto3.BackendKeyData{ProcessID: s.backend.PID(), SecretKey: s.backend.SecretKey()})
	return nil
}

func fail(code, format string, args ...any) error {
	return &pgconn.PgError{Code: code, Message: fmt.Sprintf(format, args...)}
}

func unsupported(format string, args ...any) error { return fail("0A000", format, args...) }
