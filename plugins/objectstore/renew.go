package objectstore

import (
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"sync"
	"time"
)

// renewalMargin is how long before they expire credentials are replaced, so that a transfer can finish on them.
const renewalMargin = 5 * time.Minute

// renewing is a bucket that is opened again whenever its credentials near their end.
type renewing struct {
	driver   Driver
	address  Address
	config   Config
	endpoint string

	mutex  sync.Mutex
	bucket Bucket
	due    time.Time
}

func (r *renewing) current(ctx context.Context) (Bucket, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.bucket != nil && (r.due.IsZero() || time.Now().Before(r.due)) {
		return r.bucket, nil
	}
	fresh, expires, err := r.config.Renew(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot get credentials: %w", err)
	}
	config := Config{Options: map[string]string{}, Env: r.config.Env}
	maps.Copy(config.Options, r.config.Options)
	maps.Copy(config.Options, fresh)
	if r.due = expires; !expires.IsZero() {
		r.due = expires.Add(-min(renewalMargin, time.Until(expires)/2))
	}
	r.bucket, err = r.driver.open(ctx, r.address, config)
	return r.bucket, err
}

func (r *renewing) with(ctx context.Context, work func(Bucket) error) error {
	bucket, err := r.current(ctx)
	if err != nil {
		return err
	}
	return work(bucket)
}

func (r *renewing) Endpoint() string { return r.endpoint }

func (r *renewing) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	bucket, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	return bucket.Read(ctx, key, offset, length)
}

func (r *renewing) Stat(ctx context.Context, key string) (Object, error) {
	bucket, err := r.current(ctx)
	if err != nil {
		return Object{}, err
	}
	return bucket.Stat(ctx, key)
}

func (r *renewing) Walk(ctx context.Context, folder string) iter.Seq2[Object, error] {
	bucket, err := r.current(ctx)
	if err != nil {
		return func(yield func(Object, error) bool) { yield(Object{}, err) }
	}
	return bucket.Walk(ctx, folder)
}

func (r *renewing) List(ctx context.Context, folder, after string) ([]Object, []string, error) {
	bucket, err := r.current(ctx)
	if err != nil {
		return nil, nil, err
	}
	return bucket.List(ctx, folder, after)
}

func (r *renewing) Put(ctx context.Context, key string, content io.Reader) error {
	return r.with(ctx, func(bucket Bucket) error { return bucket.Put(ctx, key, content) })
}

func (r *renewing) PutIfAbsent(ctx context.Context, key string, content []byte) error {
	return r.with(ctx, func(bucket Bucket) error { return bucket.PutIfAbsent(ctx, key, content) })
}

func (r *renewing) Delete(ctx context.Context, keys []string) error {
	return r.with(ctx, func(bucket Bucket) error { return bucket.Delete(ctx, keys) })
}

func (r *renewing) MakeFolder(ctx context.Context, folder string) error {
	return r.with(ctx, func(bucket Bucket) error { return bucket.MakeFolder(ctx, folder) })
}

func (r *renewing) RemoveFolder(ctx context.Context, folder string) error {
	return r.with(ctx, func(bucket Bucket) error { return bucket.RemoveFolder(ctx, folder) })
}
