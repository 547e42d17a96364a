package delta

import (
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"
	"testing"

	"tenon/plugins/objectstore"
)

// farDisk is a bucket that keeps its objects on disk, and counts requests.
type farDisk struct {
	objectstore.Store
	mutex  sync.Mutex
	counts map[string]int
	// onCommit, if set, stands between the next commit and the disk.
	onCommit func(put func() error) error
}

func newRemoteCache(t *testing.T) *objectstore.Cache { return objectstore.NewCache(t.TempDir(), 1<<30) }

func newRemoteFixture(t *testing.T) (*fixture, *farDisk) {
	bucket := &farDisk{Store: must(objectstore.Open(t.Context(), t.TempDir(), objectstore.Config{})), counts: map[string]int{}}
	return openFixture(t, objectstore.NewStore(bucket, "s3://bucket").Sub("table")), bucket
}

func (d *farDisk) count(verb, key string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if strings.Contains(key, logFolder) {
		d.counts[verb+" log"]++
	} else {
		d.counts[verb+" data"]++
	}
}

// requests tells of those since it was last asked.
func (d *farDisk) requests() string {
	var counts []string
	for _, kind := range []string{"put data", "put log", "list data", "list log", "read data", "read log"} {
		if d.counts[kind] > 0 {
			counts = append(counts, fmt.Sprint(d.counts[kind], " ", kind))
		}
	}
	clear(d.counts)
	return strings.Join(counts, ", ")
}

func (d *farDisk) Endpoint() string { return d.URI() }

func (d *farDisk) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	d.count("read", key)
	return d.Store.Read(ctx, key, offset, length)
}

func (d *farDisk) Put(ctx context.Context, key string, content io.Reader) error {
	d.count("put", key)
	return d.Store.Put(ctx, key, content)
}

func (d *farDisk) PutIfAbsent(ctx context.Context, key string, content []byte) error {
	d.count("put", key)
	put := func() error { return d.Store.PutIfAbsent(ctx, key, content) }
	if between := d.onCommit; between != nil {
		d.onCommit = nil
		return between(put)
	}
	return put()
}

func (d *farDisk) Walk(ctx context.Context, folder string) iter.Seq2[objectstore.Object, error] {
	d.count("list", folder)
	return d.Store.Walk(ctx, folder)
}

func (d *farDisk) List(ctx context.Context, folder, _ string) ([]objectstore.Object, []string, error) {
	d.count("list", folder)
	return d.Store.List(ctx, folder)
}

func (d *farDisk) Delete(ctx context.Context, keys []string) error {
	return d.Store.Delete(ctx, keys...)
}
