// Package delta reads and writes Delta Lake tables, with DuckDB as its [Engine].
//
// A [Table] gives the [Snapshot] of its newest version, and a snapshot gives a
// [Scan], which is a SQL query of its rows. [Table.Commit] makes one [Change] in
// one atomic commit.
package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"tenon/plugins/objectstore"
	"tenon/sdk/sqladapter"
)

// Engine is a DuckDB connection whose time zone is UTC. This package creates nothing in its catalog.
type Engine interface {
	// Fetch runs one statement, and gives lists, structs and maps as JSON.
	Fetch(ctx context.Context, sql string) ([]sqladapter.Row, error)
}

var (
	// ErrNoTable says that a folder holds no Delta log.
	ErrNoTable = errors.New("no Delta table is there")
	// ErrConflict says that another writer changed what a change was computed from.
	// Nothing was committed: take a new snapshot and compute the change again.
	ErrConflict = errors.New("another writer changed the table")
)

// Table is a folder that holds a Delta table, or is to. It is safe for concurrent
// use. Keep it: it remembers the last snapshot, and reads only the commits since.
type Table struct {
	store objectstore.Store
	cache *objectstore.Cache
	last  atomic.Pointer[Snapshot]
}

// Open reads nothing yet. The cache also lends scratch space, so a local table needs it too.
func Open(store objectstore.Store, cache *objectstore.Cache) *Table {
	return &Table{store: store, cache: cache}
}

// fail names the table.
func (t *Table) fail(err error) error {
	return fmt.Errorf("the Delta table %s: %w", t.store.URI(), err)
}

// Exists tells whether the folder holds a Delta log, without reading it.
func (t *Table) Exists(ctx context.Context) (bool, error) {
	for object, err := range t.store.Walk(ctx, logFolder) {
		if err != nil {
			return false, err
		}
		if _, isLog := parseLogName(object.Key[len(logFolder)+1:]); isLog {
			return true, nil
		}
	}
	return false, nil
}

// Snapshot gives the newest version, or [ErrNoTable]. It succeeds for a table
// whose features cannot be read; scanning it does not.
func (t *Table) Snapshot(ctx context.Context, engine Engine) (*Snapshot, error) {
	return t.newest(ctx, engine, t.last.Load())
}

// newest goes on from a known snapshot, if there is one and the log still holds it.
func (t *Table) newest(ctx context.Context, engine Engine, known *Snapshot) (snapshot *Snapshot, err error) {
	if known != nil {
		snapshot, err = t.advance(ctx, known)
	}
	if snapshot == nil && err == nil {
		snapshot, err = t.load(ctx, engine)
	}
	t.last.Store(snapshot)
	if err != nil {
		return nil, t.fail(err)
	}
	return snapshot, nil
}

// Drop deletes the table's folder. The log goes first, so that no reader finds a table that lacks files.
func (t *Table) Drop(ctx context.Context) error {
	t.last.Store(nil)
	if t.store.IsLocal() {
		if err := os.Rename(t.store.Path(logFolder), t.store.Path("dropped-"+newUUID())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return t.fail(err)
		}
	} else if err := t.store.RemoveFolder(ctx, logFolder); err != nil {
		return err
	}
	return t.store.RemoveFolder(ctx, "")
}

// Commit is an entry of a table's history.
type Commit struct {
	Version   int64
	Time      time.Time
	Operation string
}

// History gives the newest commits that the log still holds, newest first.
func (t *Table) History(ctx context.Context, limit int) ([]Commit, error) {
	log, err := t.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	if len(log) == 0 {
		return nil, t.fail(ErrNoTable)
	}
	commits := log.commitsFrom(0)
	commits = commits[len(commits)-min(max(limit, 0), len(commits)):]
	var history []Commit
	err = t.readCommits(ctx, commits, func(file logFile, content []byte) error {
		actions, err := parseActions(file.Key, content)
		commit := Commit{Version: file.version, Time: file.Modified}
		for _, action := range actions {
			if action.CommitInfo != nil {
				commit.Operation = action.operation()
			}
		}
		history = append(history, commit)
		return err
	})
	if err != nil {
		return nil, t.fail(err)
	}
	slices.Reverse(history)
	return history, nil
}
