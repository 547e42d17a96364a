package delta

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tenon/plugins/duckfamily"
	"tenon/plugins/objectstore"
)

// A checkpoint costs about as much to read as this many commits do.
const (
	localCheckpointInterval  = 50
	remoteCheckpointInterval = 10
)

func (t *Table) readCheckpoint(ctx context.Context, engine Engine, parts listing, state *state) error {
	state.version, state.rowsChanged, state.modified = parts[0].version, parts[0].version, parts[0].Modified
	var wants []objectstore.Want
	for _, part := range parts {
		wants = append(wants, objectstore.Want{Store: t.store, Object: part.Object})
	}
	sidecars, err := t.readCheckpointFiles(ctx, engine, wants, state)
	if err == nil {
		_, err = t.readCheckpointFiles(ctx, engine, sidecars, state)
	}
	return err
}

func (t *Table) readCheckpointFiles(ctx context.Context, engine Engine, wants []objectstore.Want, state *state) (sidecars []objectstore.Want, err error) {
	lease, err := t.cache.Fetch(ctx, wants)
	if err != nil {
		return nil, err
	}
	defer lease.Close()
	for i, path := range lease.Paths {
		actions, err := checkpointActions(ctx, engine, wants[i].Object.Key, path)
		if err != nil {
			return nil, err
		}
		for j, action := range actions {
			// A checkpoint's removes are only tombstones, which undo nothing.
			if action.Remove != nil {
				state.tombstones[action.Remove.id()], actions[j].Remove = action.Remove, nil
			}
			if action.Sidecar != nil {
				want, err := t.locate(sidecarFolder, action.Sidecar.Path)
				if err != nil {
					return nil, err
				}
				sidecars = append(sidecars, want)
			}
		}
		state.apply(actions)
	}
	return sidecars, nil
}

func checkpointActions(ctx context.Context, engine Engine, name, path string) ([]action, error) {
	if strings.HasSuffix(name, ".json") {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return parseActions(name, content)
	}
	rows, err := engine.Fetch(ctx, `select actions from (select columns('^(add|remove|metaData|protocol|txn|domainMetadata|sidecar)$') from read_parquet(`+
		pathLiteral(path)+`, hive_partitioning = false)) actions`)
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoint %s: %w", name, err)
	}
	actions := make([]action, len(rows))
	for i, row := range rows {
		if actions[i], err = parseAction([]byte(row.Text(0))); err != nil {
			return nil, fmt.Errorf("the log is corrupt: %s, row %d: %w", name, i+1, err)
		}
	}
	return actions, nil
}

const (
	textMap      = "map(varchar, varchar)"
	vectorStruct = `struct(storageType varchar, pathOrInlineDv varchar, "offset" integer, sizeInBytes integer, cardinality bigint)`
	fileMembers  = "path varchar, partitionValues " + textMap + ", size bigint, dataChange boolean, deletionVector " + vectorStruct

	checkpointColumns = `{
		'txn': 'struct(appId varchar, version bigint, lastUpdated bigint)',
		'add': 'struct(` + fileMembers + `, modificationTime bigint, stats varchar, tags ` + textMap + `)',
		'remove': 'struct(` + fileMembers + `, deletionTimestamp bigint, extendedFileMetadata boolean)',
		'metaData': 'struct(id varchar, name varchar, description varchar, format struct(provider varchar, options ` + textMap + `),
			schemaString varchar, partitionColumns varchar[], createdTime bigint, configuration ` + textMap + `)',
		'protocol': 'struct(minReaderVersion integer, minWriterVersion integer, readerFeatures varchar[], writerFeatures varchar[])',
		'domainMetadata': 'struct(domain varchar, configuration varchar, removed boolean)'}`
)

func (s *Snapshot) wantsCheckpoint() bool {
	interval, err := strconv.ParseInt(s.Properties["delta.checkpointInterval"], 10, 64)
	if err != nil || interval <= 0 {
		if interval = remoteCheckpointInterval; s.table.store.IsLocal() {
			interval = localCheckpointInterval
		}
	}
	// A table with the other kind of checkpoint leaves them to the writer that asked for it.
	return s.Version > 0 && s.Version%interval == 0 && !s.state.protocol.has("v2Checkpoint")
}

// actions gives the fewest actions that make the snapshot.
func (s *Snapshot) actions() []action {
	actions := []action{{Protocol: s.state.protocol}, {Metadata: s.state.metadata.clone()}}
	for _, transaction := range s.state.transactions {
		actions = append(actions, action{Transaction: transaction})
	}
	for _, domain := range s.state.domains {
		actions = append(actions, action{DomainMetadata: domain})
	}
	for _, file := range s.Files {
		add := *file.add
		add.fileAction = add.restated(false)
		actions = append(actions, action{Add: &add})
	}
	retention, err := s.period(fileRetention)
	for _, tombstone := range s.state.tombstones {
		if remove := *tombstone; err != nil || time.Since(time.UnixMilli(remove.DeletionTimestamp)) < retention {
			remove.DataChange = false
			actions = append(actions, action{Remove: &remove})
		}
	}
	return actions
}

// writeCheckpoint writes the classic kind, in one file.
func (s *Snapshot) writeCheckpoint(ctx context.Context, engine Engine) error {
	scratch, err := s.table.cache.Scratch()
	if err != nil {
		return err
	}
	defer scratch.Close()
	actions := s.actions()
	lines, parquet := filepath.Join(scratch.Paths[0], "actions.json"), filepath.Join(scratch.Paths[0], "actions.parquet")
	if err := os.WriteFile(lines, encodeActions(actions), 0o600); err != nil {
		return err
	}
	if _, err := engine.Fetch(ctx, fmt.Sprintf("copy (from read_json(%s, format = 'newline_delimited', hive_partitioning = false, columns = %s)) to %s (format parquet)",
		pathLiteral(lines), checkpointColumns, duckfamily.Literal(parquet))); err != nil {
		return err
	}
	file, err := os.Open(parquet)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := s.table.store.Put(ctx, fmt.Sprintf("%s/%020d.checkpoint.parquet", logFolder, s.Version), file); err != nil {
		return err
	}
	return s.table.store.Put(ctx, lastCheckpoint, strings.NewReader(fmt.Sprintf(`{"version":%d,"size":%d}`, s.Version, len(actions))))
}
