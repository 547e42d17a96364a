package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"tenon/plugins/objectstore"
)

const (
	logFolder      = "_delta_log"
	sidecarFolder  = logFolder + "/_sidecars"
	lastCheckpoint = logFolder + "/_last_checkpoint"
	versionDigits  = 20
	// commitsAtOnce is how many commits are requested from a bucket together.
	commitsAtOnce = 16
)

func commitKey(version int64) string { return fmt.Sprintf("%s/%020d.json", logFolder, version) }

// logFile is a commit, or a part of a checkpoint.
type logFile struct {
	objectstore.Object
	version int64
	// parts is how many files the checkpoint has, or zero for a commit.
	parts int
}

func parseLogName(name string) (file logFile, isLog bool) {
	words := strings.Split(name, ".")
	version, err := strconv.ParseUint(words[0], 10, 62)
	if err != nil || len(words[0]) != versionDigits || len(words) < 2 {
		return file, false
	}
	file.version = int64(version)
	extension := words[len(words)-1]
	switch {
	case words[1] != "checkpoint":
		return file, len(words) == 2 && extension == "json"
	case len(words) == 3 && extension == "parquet", len(words) == 4 && (extension == "parquet" || extension == "json"):
		file.parts = 1
	case len(words) == 5 && extension == "parquet":
		if part, _ := strconv.Atoi(words[2]); part > 0 {
			file.parts, _ = strconv.Atoi(words[3])
			return file, part <= file.parts
		}
	}
	return file, file.parts > 0
}

// listing is a log's files, in the order of their versions.
type listing []logFile

// list gives the files of a version and later ones.
func (t *Table) list(ctx context.Context, from int64) (listing, error) {
	objects, _, err := t.store.ListAfter(ctx, logFolder, fmt.Sprintf("%020d", from))
	var log listing
	for _, object := range objects {
		if file, isLog := parseLogName(object.Key); isLog {
			file.Object = object
			file.Key = logFolder + "/" + object.Key
			log = append(log, file)
		}
	}
	return log, err
}

func (l listing) commitsFrom(version int64) listing {
	return slices.DeleteFunc(slices.Clone(l), func(file logFile) bool { return file.parts > 0 || file.version < version })
}

// checkpoint gives the files of the newest checkpoint that has them all.
func (l listing) checkpoint() listing {
	type set struct {
		version int64
		parts   int
	}
	found := map[set]listing{}
	for _, file := range slices.Backward(l) {
		key := set{file.version, file.parts}
		if found[key] = append(found[key], file); len(found[key]) == file.parts {
			return found[key]
		}
	}
	return nil
}

// listRecent starts at the checkpoint that _last_checkpoint names. That is only
// a hint: whatever is wrong with it, the whole log is listed.
func (t *Table) listRecent(ctx context.Context) (listing, error) {
	var hint struct{ Version int64 }
	content, err := t.store.Get(ctx, lastCheckpoint)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if json.Unmarshal(content, &hint) == nil && hint.Version > 0 {
		if log, err := t.list(ctx, hint.Version); err != nil || log.checkpoint() != nil {
			return log, err
		}
	}
	return t.list(ctx, 0)
}

// commitsBetween gives every commit from first to last. It asks for one that
// is not listed, since a listing can miss a file made while it ran.
func (t *Table) commitsBetween(ctx context.Context, log listing, first, last int64) (listing, error) {
	var commits listing
	listed := log.commitsFrom(first)
	for version := first; version <= last; version++ {
		if len(listed) > 0 && listed[0].version == version {
			commits, listed = append(commits, listed[0]), listed[1:]
			continue
		}
		object, err := t.store.Stat(ctx, commitKey(version))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, gapError(version)
		} else if err != nil {
			return nil, err
		}
		commits = append(commits, logFile{Object: object, version: version})
	}
	return commits, nil
}

type gapError int64

func (e gapError) Error() string {
	return fmt.Sprintf("the log has a gap: %s is missing, and no checkpoint replaces it", commitKey(int64(e)))
}

// readCommits visits the commits in order.
func (t *Table) readCommits(ctx context.Context, commits listing, visit func(file logFile, content []byte) error) error {
	atOnce := commitsAtOnce
	if t.store.IsLocal() {
		atOnce = 1
	}
	for batch := range slices.Chunk(commits, atOnce) {
		contents := make([][]byte, len(batch))
		var others errgroup.Group
		for i := 1; i < len(batch); i++ {
			others.Go(func() (err error) {
				contents[i], err = t.store.Get(ctx, batch[i].Key)
				return err
			})
		}
		var err error
		contents[0], err = t.store.Get(ctx, batch[0].Key)
		if err := errors.Join(err, others.Wait()); err != nil {
			return err
		}
		for i, file := range batch {
			if err := visit(file, contents[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func isAbsolute(uri string) bool {
	return strings.HasPrefix(uri, "/") || strings.Contains(uri, ":/") && !strings.ContainsAny(uri[:strings.Index(uri, ":/")], "/=")
}

// locate finds a file that the log names by a URI, absolute or relative to a folder of the table.
func (t *Table) locate(folder, uri string) (objectstore.Want, error) {
	decoded, err := url.PathUnescape(uri)
	if err != nil || strings.ContainsRune(decoded, 0) {
		return objectstore.Want{}, fmt.Errorf("the log is corrupt: the path %q is not a URI", uri)
	}
	if !isAbsolute(uri) {
		if slices.Contains(strings.Split(decoded, "/"), "..") {
			return objectstore.Want{}, fmt.Errorf("the log names the file %q, which leaves the table's folder", uri)
		}
		return objectstore.Want{Store: t.store, Object: objectstore.Object{Key: path.Join(folder, decoded)}}, nil
	}
	if strings.HasPrefix(uri, "file:") {
		decoded = uri // The store decodes these itself.
	}
	top, key, found := t.store.Locate(decoded)
	if !found {
		return objectstore.Want{}, fmt.Errorf("the log names the file %q, which is outside the table's bucket or disk", uri)
	}
	return objectstore.Want{Store: top, Object: objectstore.Object{Key: key}}, nil
}
