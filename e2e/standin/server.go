// Package standin is what the stand-ins share. A stand-in is a test-only server
// that imitates a warehouse which cannot be started locally; each is a
// subpackage that implements [Warehouse].
//
// A [Server] listens on loopback, writes profiles.yml, keeps statements.sql and
// injects a [Fault] on request. A [Database] is a scratch PostgreSQL database
// for a stand-in to execute on. [Main] makes a command of a stand-in.
package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Host is the only address that a stand-in listens on.
const Host = "127.0.0.1"

// Warehouse is one stand-in's own part.
type Warehouse interface {
	// Serve speaks the protocol to one client, until the connection ends or ctx
	// does. It passes each statement through Server.Statement.
	Serve(ctx context.Context, client net.Conn)
	// Profile gives a target's keys, `type` among them, less `host` and `port`.
	Profile() map[string]any
	// Close is called once every Serve has returned.
	Close() error
}

// Opener makes a Warehouse. The server already has its folder and port.
type Opener func(ctx context.Context, server *Server) (Warehouse, error)

// Server is a running stand-in.
type Server struct {
	// Dir holds profiles.yml and statements.sql.
	Dir  string
	Port int
	// Warehouse is what the Opener made.
	Warehouse Warehouse

	listener net.Listener
	stop     context.CancelFunc
	serving  sync.WaitGroup

	mutex      sync.Mutex
	clients    map[net.Conn]struct{}
	journal    *os.File
	statements []string
	injected   injection
	// left is signalled when a client's session has ended.
	left sync.Cond
}

// Start listens on a free port. The server is ready once profiles.yml exists.
func Start(ctx context.Context, dir string, open Opener) (_ *Server, err error) {
	s := &Server{Dir: dir, clients: map[net.Conn]struct{}{}}
	s.left.L = &s.mutex
	ctx, s.stop = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if s.journal, err = os.OpenFile(filepath.Join(dir, "statements.sql"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", Host+":0"); err != nil {
		return nil, err
	}
	s.Port = s.listener.Addr().(*net.TCPAddr).Port
	warehouse, err := open(ctx, s)
	if err != nil {
		return nil, err
	}
	s.Warehouse = warehouse
	s.serving.Go(func() { s.accept(ctx) })
	if err := WriteProfile(dir, s.Profile()); err != nil {
		return nil, err
	}
	return s, nil
}

// Profile gives the keys of a target that reaches the server.
func (s *Server) Profile() map[string]any {
	profile := map[string]any{"host": Host, "port": s.Port, "threads": 4}
	maps.Copy(profile, s.Warehouse.Profile())
	return profile
}

// WriteProfile writes a profiles.yml whose profile `standin` has that one target.
func WriteProfile(dir string, target map[string]any) error {
	var text strings.Builder
	text.WriteString("standin:\n  target: dev\n  outputs:\n    dev:\n")
	for _, key := range slices.Sorted(maps.Keys(target)) {
		value, err := json.Marshal(target[key])
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "      %s: %s\n", key, value)
	}
	// Whoever waits for the file must never see a part of it.
	path := filepath.Join(dir, "profiles.yml")
	if err := os.WriteFile(path+".new", []byte(text.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (s *Server) accept(ctx context.Context) {
	for {
		client, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.mutex.Lock()
		if s.injected.down || ctx.Err() != nil {
			client.Close()
		} else {
			s.clients[client] = struct{}{}
			s.serving.Go(func() { s.serve(ctx, client) })
		}
		s.mutex.Unlock()
	}
}

func (s *Server) serve(ctx context.Context, client net.Conn) {
	s.Warehouse.Serve(ctx, client)
	client.Close()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.clients, client)
	s.left.Broadcast()
}

// cutClients needs the mutex.
func (s *Server) cutClients() {
	for client := range s.clients {
		client.Close()
	}
}

// Close ends all connections, and then closes the Warehouse.
func (s *Server) Close() error {
	s.stop()
	if s.listener != nil {
		s.listener.Close()
	}
	s.mutex.Lock()
	s.cutClients()
	s.mutex.Unlock()
	s.serving.Wait()
	var err error
	if s.Warehouse != nil {
		err = s.Warehouse.Close()
	}
	if s.journal != nil {
		err = errors.Join(err, s.journal.Close())
	}
	return err
}

// Main is the whole of a stand-in's command, whose one argument is a folder. It
// serves until it is interrupted.
func Main(open Opener) {
	name := filepath.Base(os.Args[0])
	if len(os.Args) != 2 || strings.HasPrefix(os.Args[1], "-") {
		fmt.Fprintf(os.Stderr, "usage: %s FOLDER\n\nServes on a free loopback port, and writes profiles.yml and statements.sql in the folder.\n", name)
		os.Exit(2)
	}
	if err := serveUntilInterrupted(os.Args[1], open); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

func serveUntilInterrupted(dir string, open Opener) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := Start(ctx, dir, open)
	if err != nil {
		return err
	}
	fmt.Printf("listening on %s:%d; the profile `standin` is in %s\n", Host, server.Port, filepath.Join(dir, "profiles.yml"))
	<-ctx.Done()
	return server.Close()
}
