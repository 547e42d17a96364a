package duckdb

import (
	"context"
	"strings"
	"sync"

	pb "tenon/sdk/adapterv1"
)

// lockTable holds the locks on relations. Only one process can have a DuckDB
// file open, so they need not be kept anywhere else.
type lockTable struct {
	mutex sync.Mutex
	held  map[lockName]*lock
}

type lockName struct{ identity, database, schema, identifier string }

type lock struct {
	holder *conn
	freed  chan struct{}
}

// take gives nil if the lock is now the conn's, and else a channel that closes when it is freed.
func (t *lockTable) take(c *conn, name lockName) <-chan struct{} {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch held := t.held[name]; {
	case held == nil:
		if t.held == nil {
			t.held = map[lockName]*lock{}
		}
		t.held[name] = &lock{holder: c, freed: make(chan struct{})}
	case held.holder != c:
		return held.freed
	}
	return nil
}

// free frees all of a conn's locks. The table has about one for each thread.
func (t *lockTable) free(c *conn) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for name, held := range t.held {
		if held.holder == c {
			delete(t.held, name)
			close(held.freed)
		}
	}
}

func (c *conn) lock(ctx context.Context, relation *pb.Relation) error {
	name := lockName{
		c.database.identity,
		strings.ToLower(relation.GetDatabase()), strings.ToLower(relation.GetSchema()), strings.ToLower(relation.GetIdentifier()),
	}
	for waited := false; ; waited = true {
		freed := c.database.adapter.locks.take(c, name)
		if freed == nil {
			return c.seeLatest(ctx)
		}
		if !waited {
			c.notify("Waiting for another run to finish with " + relation.GetSchema() + "." + relation.GetIdentifier())
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
