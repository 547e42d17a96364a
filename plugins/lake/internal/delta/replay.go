package delta

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Column is a top-level column.
type Column struct {
	Name string
	// Type is as DuckDB writes it.
	Type    string
	NotNull bool
	Comment string
}

// File is a live data file.
type File struct {
	// Size is in bytes.
	Size int64

	add *addAction
	// order keeps the files in the order of their arrival.
	order int
}

// Snapshot is one version of a table. Neither it nor its slices may be changed.
type Snapshot struct {
	// ID and Version together tell whether a table has changed.
	ID      string
	Version int64
	// Modified is when the version was committed.
	Modified time.Time
	Columns  []Column
	// Schema is the columns as the log has them, in JSON.
	Schema      string
	PartitionBy []string
	Description string
	Properties  map[string]string
	Files       []*File

	table  *Table
	fields []field
	state  *state
}

// state is what replaying the log builds up.
type state struct {
	version  int64
	modified time.Time
	// digest is that of the version's commit, by which a table made anew is told from the old one.
	digest [sha256.Size]byte
	// rowsChanged is the last version that may have changed a row.
	rowsChanged  int64
	arrivals     int
	protocol     *protocol
	metadata     *metadata
	files        map[fileID]*File
	tombstones   map[fileID]*removeAction
	transactions map[string]*transaction
	domains      map[string]*domainMetadata
}

func newState() *state {
	return &state{
		version: -1, files: map[fileID]*File{}, tombstones: map[fileID]*removeAction{},
		transactions: map[string]*transaction{}, domains: map[string]*domainMetadata{},
	}
}

func (s state) clone() *state {
	s.files, s.tombstones = maps.Clone(s.files), maps.Clone(s.tombstones)
	s.transactions, s.domains = maps.Clone(s.transactions), maps.Clone(s.domains)
	return &s
}

// apply takes actions of the state's version, among which order means nothing.
func (s *state) apply(actions []action) {
	added := s.arrivals
	for _, action := range actions {
		s.protocol, s.metadata = cmp.Or(action.Protocol, s.protocol), cmp.Or(action.Metadata, s.metadata)
		if add := action.Add; add != nil {
			id := add.id()
			s.files[id] = &File{Size: add.Size, add: add, order: s.arrivals}
			s.arrivals++
			delete(s.tombstones, id)
		}
		if remove := action.Remove; remove != nil {
			if id := remove.id(); s.files[id] == nil || s.files[id].order < added {
				delete(s.files, id)
				s.tombstones[id] = remove
			}
		}
		if action.Add != nil && action.Add.DataChange || action.Remove != nil && action.Remove.DataChange {
			s.rowsChanged = s.version
		}
		if action.Transaction != nil {
			s.transactions[action.Transaction.AppID] = action.Transaction
		}
		if domain := action.DomainMetadata; domain != nil {
			if s.domains[domain.Domain] = domain; domain.Removed {
				delete(s.domains, domain.Domain)
			}
		}
	}
}

func (s *state) applyCommit(file logFile, content []byte) error {
	actions, err := parseActions(file.Key, content)
	s.version, s.modified, s.digest = file.version, file.Modified, sha256.Sum256(content)
	s.apply(actions)
	return err
}

// load reads the newest checkpoint and the commits after it.
func (t *Table) load(ctx context.Context, engine Engine) (*Snapshot, error) {
	log, err := t.listRecent(ctx)
	if err != nil {
		return nil, err
	}
	if len(log) == 0 {
		return nil, ErrNoTable
	}
	state, last := newState(), log[len(log)-1].version
	if checkpoint := log.checkpoint(); checkpoint != nil {
		if err := t.readCheckpoint(ctx, engine, checkpoint, state); err != nil {
			return nil, err
		}
	}
	commits, err := t.commitsBetween(ctx, log, state.version+1, last)
	if err != nil {
		return nil, err
	}
	visit := state.applyCommit
	if len(commits) == 0 {
		commits = log.commitsFrom(last)
		visit = func(file logFile, content []byte) error {
			state.modified, state.digest = file.Modified, sha256.Sum256(content)
			return nil
		}
	}
	if err := t.readCommits(ctx, commits, visit); err != nil {
		return nil, err
	}
	return t.snapshotOf(state)
}

var errReplaced = errors.New("the log is no longer the one that was read")

// advance reads the commits after a snapshot. It gives nil if the log must be read afresh.
func (t *Table) advance(ctx context.Context, known *Snapshot) (*Snapshot, error) {
	log, err := t.list(ctx, known.Version)
	if err != nil || len(log) == 0 {
		return nil, err
	}
	state := known.state
	commits, err := t.commitsBetween(ctx, log, known.Version, log[len(log)-1].version)
	if err == nil {
		err = t.readCommits(ctx, commits, func(file logFile, content []byte) error {
			if file.version > known.Version {
				return state.applyCommit(file, content)
			}
			if sha256.Sum256(content) != state.digest {
				return errReplaced
			}
			if len(commits) > 1 {
				state = state.clone()
			}
			return nil
		})
	}
	switch {
	case errors.Is(err, errReplaced), errors.As(err, new(gapError)):
		return nil, nil
	case err != nil:
		return nil, err
	case state == known.state:
		return known, nil
	}
	return t.snapshotOf(state)
}

func (t *Table) snapshotOf(state *state) (*Snapshot, error) {
	if state.protocol == nil || state.metadata == nil {
		return nil, errors.New("the log is corrupt: it lacks a protocol or a metaData action")
	}
	metadata := state.metadata
	fields, err := parseSchema(metadata.SchemaString)
	if err != nil {
		return nil, fmt.Errorf("the log is corrupt: its schema %w", err)
	}
	snapshot := &Snapshot{
		ID: metadata.ID, Version: state.version, Modified: state.modified, Columns: columnsOf(fields),
		Schema: metadata.SchemaString, Description: metadata.Description, Properties: metadata.Configuration,
		Files: slices.SortedFunc(maps.Values(state.files), func(a, b *File) int { return a.order - b.order }),
		table: t, fields: fields, state: state,
	}
	for _, name := range metadata.PartitionColumns {
		field := findField(fields, name)
		if field == nil {
			return nil, fmt.Errorf("the log is corrupt: the partition column %q is not in the schema", name)
		}
		snapshot.PartitionBy = append(snapshot.PartitionBy, field.Name)
	}
	paths := make(map[string]bool, len(state.files))
	for id := range state.files {
		if paths[id.path] {
			return nil, fmt.Errorf("the log is corrupt: the file %q is live twice, with different deletion vectors", id.path)
		}
		paths[id.path] = true
	}
	return snapshot, nil
}

// Rows counts the rows from the log, if it has the count of every file.
func (s *Snapshot) Rows() (count int64, known bool) {
	for _, file := range s.Files {
		rows, known := file.rows()
		if !known {
			return 0, false
		}
		count += rows
	}
	return count, s.readable() == nil
}

func (f *File) rows() (count int64, known bool) {
	rows := decoded[struct{ NumRecords *int64 }]([]byte(f.add.Stats)).NumRecords
	if rows == nil {
		return 0, false
	}
	if f.add.DeletionVector != nil {
		return *rows - f.add.DeletionVector.Cardinality, true
	}
	return *rows, true
}
