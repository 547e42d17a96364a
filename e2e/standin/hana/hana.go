// Package hana is a test-only stand-in for SAP HANA Cloud. It speaks HANA's wire
// protocol, with or without TLS, and executes on PostgreSQL.
//
// A session (session.go) answers messages and keeps HANA's rules for
// transactions (transaction.go). Definitions are parsed strictly (ddl.go,
// tables.go) and noted in HANA's catalog views (catalog.sql). Queries pass HANA's
// rules (rules.go) and then change as little as possible (query.go), so they must
// be in the SQL that both systems share, plus functions.sql. SQLScript is
// recorded and not run.
//
// Every name is kept in PostgreSQL with its letter case swapped, which turns
// PostgreSQL's folding to lower case into HANA's to upper case. A view is an
// empty table and a stored query that is put in the place of its name, so that
// it binds by name. A virtual table is such a view of the local table that has
// its remote schema and name.
package hana

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	_ "embed"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"tenon/e2e/standin"
)

// The one account. Its schema, of the same name, exists from the start.
const (
	User     = "BUILDER"
	Password = "Stand-in-7f3a"
)

const maxIdle = 6

var (
	//go:embed catalog.sql
	catalogSQL string
	//go:embed functions.sql
	functionsSQL string
)

type warehouse struct {
	server   *standin.Server
	database *standin.Database
	tls      *tls.Config
	// trustStore is the path of the server's certificate.
	trustStore string

	lastSession atomic.Int64
	// sessions maps a connection's number to its *session.
	sessions sync.Map
	// idle holds ended sessions' connections to PostgreSQL, which are slow to start.
	idle chan *pgconn.PgConn
}

// Open is a standin.Opener. It writes the certificate to trust as certificate.pem.
func Open(ctx context.Context, server *standin.Server) (standin.Warehouse, error) {
	w := &warehouse{server: server, idle: make(chan *pgconn.PgConn, maxIdle)}
	var err error
	if w.trustStore, err = filepath.Abs(filepath.Join(server.Dir, "certificate.pem")); err != nil {
		return nil, err
	}
	if err := w.certify(); err != nil {
		return nil, err
	}
	if w.database, err = standin.NewDatabase(ctx); err != nil {
		return nil, err
	}
	if err := w.database.Exec(ctx, catalogSQL+functionsSQL+"create schema "+physical(User)); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *warehouse) certify() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "stand-in"},
		DNSNames:  []string{"localhost"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
		IPAddresses: []net.IP{net.ParseIP(standin.Host)},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	w.tls = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	return os.WriteFile(w.trustStore, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o666)
}

// Profile implements standin.Warehouse.
func (w *warehouse) Profile() map[string]any {
	return map[string]any{
		"type": "saphanacloud", "user": User, "password": Password, "database": "standin", "schema": User,
		"ssl_trust_store": w.trustStore,
	}
}

// Close implements standin.Warehouse.
func (w *warehouse) Close() error {
	close(w.idle)
	for engine := range w.idle {
		engine.Close(context.Background())
	}
	return w.database.Drop()
}

// Serve implements standin.Warehouse.
func (w *warehouse) Serve(ctx context.Context, client net.Conn) {
	const tlsHandshake = 0x16
	buffered := bufio.NewReader(client)
	first, err := buffered.Peek(1)
	if err != nil {
		return
	}
	client = peekedConn{client, buffered}
	if first[0] == tlsHandshake {
		client = tls.Server(client, w.tls)
	}
	s := newSession(ctx, w, client)
	w.sessions.Store(s.login.Session, s)
	defer w.sessions.Delete(s.login.Session)
	s.serve()
}

type peekedConn struct {
	net.Conn
	buffered io.Reader
}

func (c peekedConn) Read(into []byte) (int, error) { return c.buffered.Read(into) }
