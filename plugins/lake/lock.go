package lake

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"tenon/plugins/lake/internal/tables"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

const lockPollInterval = 20 * time.Millisecond

// lock makes the runs on one machine take turns. Runs on others meet at the commit.
func (s step) lock(relation *pb.Relation) error {
	name := s.nameOf(relation)
	if err := s.checkConfigKeys(name); err != nil {
		return err
	}
	if _, held := s.locked[name]; !held {
		address, err := s.lake.Address(s.ctx, name)
		if err != nil {
			return err
		}
		waiting := sync.OnceFunc(func() { s.notify("Waiting for another run to finish with " + name.String()) })
		if err := s.adapter.locks.Take(s.ctx, s.conn, address, waiting); err != nil {
			return err
		}
		unlock, err := lockFile(s.ctx, filepath.Join(s.engine.folder(), fmt.Sprintf("%x.lock", sha256.Sum256([]byte(address)))), waiting)
		if err != nil {
			return err
		}
		s.cleanUps = append(s.cleanUps, unlock)
	}
	format, found, err := s.lake.Find(s.ctx, name)
	if s.locked[name] = found; found {
		s.result.Relations = []*pb.Relation{sqladapter.WithKind(relation, kindOf(format))}
	}
	return err
}

// lockFile waits for a file's lock, which ends with the process at the latest. Unlocking removes the file.
func lockFile(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	for {
		lock := flock.New(path)
		taken, err := lock.TryLock()
		if err == nil && !taken {
			waiting()
			_, err = lock.TryLockContext(ctx, lockPollInterval)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot take a lock in the folder that cache_path names: %w", err)
		}
		// The holder before may have removed the file that is now locked.
		held, _ := lock.Stat()
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return func() {
				_ = os.Remove(path)
				_ = lock.Close()
			}, nil
		}
		_ = lock.Close()
	}
}

// coreConfigKeys are those of a model that tenon itself reads.
var coreConfigKeys = strings.Fields(`enabled alias schema database tags meta group static_analysis materialized incremental_strategy
	batch_size lookback begin persist_docs post-hook pre-hook quoting column_types full_refresh unique_key on_schema_change
	on_configuration_change grants packages docs contract event_time concurrent_batches access freshness on_error latest_version_pointer
	sql_header merge_update_columns merge_exclude_columns incremental_predicates predicates
	imports python_version submission_method config_keys_used config_keys_defaults meta_keys_used meta_keys_defaults`)

// checkConfigKeys fails a model that sets a key which nothing would read. A project's own materialization may read any.
func (s step) checkConfigKeys(name tables.Name) error {
	config := s.plan.Node.GetConfig()
	if !strings.HasPrefix(s.plan.Node.GetUniqueId(), "model.") || !slices.Contains([]string{"table", "incremental", "view"}, textAt(config, "materialized")) {
		return nil
	}
	client, err := s.lake.Client(name.Catalog)
	if err != nil {
		return err
	}
	known := slices.Concat(coreConfigKeys, sdk.ConfigKeys[tables.StorageConfig](), client.Description.GetModelConfigKeys(),
		sdk.Mapped(sdk.Lookup(config, "config_keys_used").GetList().GetItems(), (*pb.Value).GetText))
	var unknown []string
	for _, entry := range config.GetEntries() {
		if !slices.Contains(known, entry.GetKey()) {
			unknown = append(unknown, entry.GetKey())
		}
	}
	if len(unknown) == 0 {
		return tables.LayoutOf(name, config, nil).Mistake
	}
	slices.Sort(unknown)
	return sdk.ConfigErrorf(unknown[0], "neither tenon nor the catalog %s reads these config keys: %s", name.Catalog, commas(unknown)).
		WithHint("%s", strings.TrimSpace("put keys of your own under meta. "+sdk.DidYouMean(unknown[0], known)))
}
