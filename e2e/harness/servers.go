package harness

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"sync"
	"testing"

	"tenon/e2e/standin"
)

// StartStandin starts a stand-in that lasts as long as the test.
func StartStandin(t testing.TB, open standin.Opener) *standin.Server {
	t.Helper()
	// The test's own context ends before its cleanups, which still need the server.
	server, err := standin.Start(context.Background(), t.TempDir(), open)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}

// LiveProfile reads profile keys from variables, such as `host` from
// DBT_HOLOGRES_HOST for the prefix "DBT_HOLOGRES_". It gives nil if the first
// is unset, and fails the test if only some are set.
func LiveProfile(t testing.TB, prefix string, keys ...string) map[string]any {
	t.Helper()
	profile := map[string]any{}
	for i, key := range keys {
		name := prefix + strings.ToUpper(key)
		value, set := os.LookupEnv(name)
		if i == 0 && value == "" {
			return nil
		}
		if !set {
			t.Fatalf("a live server needs %s too", name)
		}
		profile[key] = value
	}
	return profile
}

// SharedStandin serves the tests of a package that neither fail it nor read its statements.
type SharedStandin struct {
	Open standin.Opener

	once   sync.Once
	server *standin.Server
	err    error
}

// Server starts the stand-in on first use.
func (s *SharedStandin) Server(t testing.TB) *standin.Server {
	t.Helper()
	s.once.Do(func() {
		var dir string
		if dir, s.err = os.MkdirTemp("", "standin-"); s.err == nil {
			s.server, s.err = standin.Start(context.Background(), dir, s.Open)
		}
	})
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.server
}

// Main is the whole of the package's TestMain.
func (s *SharedStandin) Main(m *testing.M) {
	m.Run()
	if s.server != nil {
		if err := errors.Join(s.server.Close(), os.RemoveAll(s.server.Dir)); err != nil {
			log.Fatal(err)
		}
	}
}
