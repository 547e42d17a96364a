package objectstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// Transfers is how many files are moved to or from a bucket at once.
const Transfers = 8

const downloadAttempts = 3

// Cache keeps local copies of remote files in a folder that processes may share.
// When a lease ends, the least recently used copies are deleted until the rest
// fit the limit. Copies that are on lease stay, even if they exceed it.
//
// Each copy is files/HASH. A lease is a folder leases/NAME of hard links to its
// copies, and lasts while leases/NAME.lock is locked, so no longer than its process.
type Cache struct {
	folder string
	limit  int64
}

// NewCache touches nothing on disk until a remote file is wanted. The limit is in bytes.
func NewCache(folder string, limit int64) *Cache { return &Cache{folder: folder, limit: limit} }

// Want names a file to borrow.
type Want struct {
	Store Store
	// Object needs its Key. A copy is reused while Size and Version are the same,
	// so a file that is never rewritten needs no Version. A Size of zero is unknown.
	Object Object
}

// Lease keeps local files readable until it is closed.
type Lease struct {
	// Paths has an absolute path for each file wanted, which ends in the file's key.
	Paths []string

	cache  *Cache
	folder string
	lock   *flock.Flock
}

// Fetch downloads the files that it has no copy of, several at once. A local
// file is lent where it lies, so a nil Cache will do for local stores.
func (c *Cache) Fetch(ctx context.Context, wants []Want) (*Lease, error) {
	lease := &Lease{Paths: make([]string, len(wants)), cache: c}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Transfers)
	started := map[string]bool{}
	for i, want := range wants {
		if want.Store.IsLocal() {
			lease.Paths[i] = want.Store.Path(want.Object.Key)
			continue
		}
		if err := lease.open(); err != nil {
			return nil, err
		}
		if lease.Paths[i] = lease.pathOf(want); !started[lease.Paths[i]] {
			started[lease.Paths[i]] = true
			group.Go(func() error { return c.lend(ctx, want, lease.Paths[i]) })
		}
	}
	if err := group.Wait(); err != nil {
		lease.Close()
		return nil, err
	}
	return lease, nil
}

// Scratch lends an empty folder, as the one path of a lease, for files on their way to a bucket.
func (c *Cache) Scratch() (*Lease, error) {
	lease := &Lease{cache: c}
	if err := lease.open(); err != nil {
		return nil, err
	}
	lease.Paths = []string{lease.folder}
	return lease, nil
}

// Upload puts a file from a scratch folder in the store, and keeps it as the copy of what is wanted.
func (c *Cache) Upload(ctx context.Context, path string, want Want) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := want.Store.Put(ctx, want.Object.Key, file); err != nil {
		return err
	}
	return c.keep(file, want)
}

// keep syncs first, or a power cut could leave a copy of the right size and the wrong content.
func (c *Cache) keep(file *os.File, want Want) error {
	err := file.Sync()
	if err == nil {
		err = os.Link(file.Name(), c.copyOf(want))
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func (w Want) hash() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %q", w.Store.bucket.Endpoint(), w.Store.Path(w.Object.Key), w.Object.Size, w.Object.Version))
	return hex.EncodeToString(sum[:16])
}

func (c *Cache) copyOf(want Want) string { return filepath.Join(c.folder, "files", want.hash()) }

func (l *Lease) pathOf(want Want) string {
	return filepath.Join(l.folder, want.hash(), filepath.Clean("/"+want.Object.Key))
}

func (c *Cache) lend(ctx context.Context, want Want, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if os.Link(c.copyOf(want), path) == nil {
		now := time.Now()
		return os.Chtimes(path, now, now)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := download(ctx, want, file); err != nil {
		return err
	}
	return c.keep(file, want)
}

// download starts again when a transfer breaks off, since a store retries only until the first byte.
func download(ctx context.Context, want Want, file *os.File) error {
	for attempt := 1; ; attempt++ {
		content, err := want.Store.Read(ctx, want.Object.Key, 0, -1)
		if err != nil {
			return err
		}
		size, err := io.Copy(io.NewOffsetWriter(file, 0), content)
		content.Close()
		switch {
		case err != nil && attempt < downloadAttempts:
			continue
		case err != nil:
		case want.Object.Size != 0 && size != want.Object.Size:
			err = fmt.Errorf("it has %d bytes where %d were expected", size, want.Object.Size)
		default:
			err = file.Truncate(size)
		}
		return want.Store.fail("download", want.Object.Key, err)
	}
}

// guard keeps other processes from trimming the cache or starting a lease.
func (c *Cache) guard() (*flock.Flock, error) {
	lock := flock.New(filepath.Join(c.folder, "lock"))
	return lock, lock.Lock()
}

func (l *Lease) open() (err error) {
	if l.lock != nil {
		return nil
	}
	if l.cache == nil {
		return errors.New("remote files need a cache folder")
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot use the cache folder %s: %w", l.cache.folder, err)
		}
	}()
	leases, err := filepath.Abs(filepath.Join(l.cache.folder, "leases"))
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(leases, 0o700), os.MkdirAll(filepath.Join(l.cache.folder, "files"), 0o700)); err != nil {
		return err
	}
	guard, err := l.cache.guard()
	if err != nil {
		return err
	}
	defer guard.Close()
	if l.folder, err = os.MkdirTemp(leases, ""); err != nil {
		return err
	}
	l.lock = flock.New(l.folder + ".lock")
	return l.lock.Lock()
}

// Close ends the lease. It may be called again, and on nil.
func (l *Lease) Close() {
	if l == nil || l.lock == nil {
		return
	}
	l.lock.Close()
	l.lock = nil
	l.cache.trim()
}

// trim reports nothing: what it fails to delete, the next trim tries again.
func (c *Cache) trim() {
	guard, err := c.guard()
	if err != nil {
		return
	}
	defer guard.Close()
	leased := c.sweepLeases()
	entries, _ := os.ReadDir(filepath.Join(c.folder, "files"))
	var idle []fs.FileInfo
	var total int64
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			if total += info.Size(); !leased[entry.Name()] {
				idle = append(idle, info)
			}
		}
	}
	slices.SortFunc(idle, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range idle {
		if total > c.limit && os.Remove(filepath.Join(c.folder, "files", info.Name())) == nil {
			total -= info.Size()
		}
	}
}

// sweepLeases deletes the leases that have ended, and gives the names of the copies in the others.
func (c *Cache) sweepLeases() map[string]bool {
	leased := map[string]bool{}
	leases, _ := os.ReadDir(filepath.Join(c.folder, "leases"))
	for _, lease := range leases {
		if !lease.IsDir() {
			continue
		}
		folder := filepath.Join(c.folder, "leases", lease.Name())
		lock := flock.New(folder + ".lock")
		if ended, _ := lock.TryLock(); ended {
			lock.Close()
			os.Remove(lock.Path())
			os.RemoveAll(folder)
			continue
		}
		copies, _ := os.ReadDir(folder)
		for _, entry := range copies {
			leased[entry.Name()] = true
		}
	}
	return leased
}
