package azurestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"golang.org/x/sync/errgroup"

	"tenon/plugins/objectstore"
)

const (
	blockBytes = 8 << 20
	// folderMark is the metadata of a blob that stands for a folder, as every folder does in a hierarchical account.
	folderMark = "hdi_isfolder"
)

type bucket struct {
	client   *container.Client
	endpoint string
}

// explain drops the request's URL, which can hold a signature.
func explain(err error) error {
	if request := (*url.Error)(nil); errors.As(err, &request) {
		return request.Err
	}
	var refusal *azcore.ResponseError
	if !errors.As(err, &refusal) {
		return err
	}
	switch refusal.ErrorCode {
	case "BlobNotFound":
		return fs.ErrNotExist
	case "BlobAlreadyExists", "ConditionNotMet":
		return fs.ErrExist
	}
	return fmt.Errorf("the server answered %d %s", refusal.StatusCode, refusal.ErrorCode)
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

func isFolder(key string, metadata map[string]*string) bool {
	for name, value := range metadata {
		if strings.EqualFold(name, folderMark) && strings.EqualFold(valueOf(value), "true") {
			return true
		}
	}
	return strings.HasSuffix(key, "/")
}

func (b *bucket) Endpoint() string { return b.endpoint }

func (b *bucket) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	response, err := b.client.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset, Count: max(length, 0)}})
	if err != nil {
		return nil, explain(err)
	}
	return response.Body, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (objectstore.Object, error) {
	found, err := b.client.NewBlobClient(key).GetProperties(ctx, nil)
	if err == nil && isFolder(key, found.Metadata) {
		err = fs.ErrNotExist
	}
	return describe(key, &container.BlobProperties{ContentLength: found.ContentLength, LastModified: found.LastModified, ETag: found.ETag}), explain(err)
}

func describe(key string, properties *container.BlobProperties) objectstore.Object {
	known := valueOf(properties)
	return objectstore.Object{Key: key, Size: valueOf(known.ContentLength), Modified: valueOf(known.LastModified), Version: strings.Trim(string(valueOf(known.ETag)), `"`)}
}

func (b *bucket) Put(ctx context.Context, key string, content io.Reader) error {
	_, err := b.client.NewBlockBlobClient(key).UploadStream(ctx, content, &blockblob.UploadStreamOptions{BlockSize: blockBytes, Concurrency: 2})
	return explain(err)
}

func (b *bucket) create(ctx context.Context, key string, content []byte, metadata map[string]*string) error {
	_, err := b.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(bytes.NewReader(content)), &blockblob.UploadOptions{
		Metadata: metadata, AccessConditions: &blob.AccessConditions{ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}},
	})
	return explain(err)
}

func (b *bucket) PutIfAbsent(ctx context.Context, key string, content []byte) error {
	return b.create(ctx, key, content, nil)
}

// blobs yields all that is below a folder, the marks of folders too.
func (b *bucket) blobs(ctx context.Context, folder string) iter.Seq2[*container.BlobItem, error] {
	return func(yield func(*container.BlobItem, error) bool) {
		pages := b.client.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: new(objectstore.Prefix(folder)), Include: container.ListBlobsInclude{Metadata: true}})
		for pages.More() {
			page, err := pages.NextPage(ctx)
			if err != nil {
				yield(nil, explain(err))
				return
			}
			for _, item := range valueOf(page.Segment).BlobItems {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

func (b *bucket) Walk(ctx context.Context, folder string) iter.Seq2[objectstore.Object, error] {
	return func(yield func(objectstore.Object, error) bool) {
		for item, err := range b.blobs(ctx, folder) {
			if err != nil {
				yield(objectstore.Object{}, err)
				return
			}
			if key := valueOf(item.Name); !isFolder(key, item.Metadata) && !yield(describe(key, item.Properties), nil) {
				return
			}
		}
	}
}

func (b *bucket) List(ctx context.Context, folder, _ string) (files []objectstore.Object, folders []string, err error) {
	prefix := objectstore.Prefix(folder)
	pages := b.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{Prefix: &prefix, Include: container.ListBlobsInclude{Metadata: true}})
	for pages.More() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, nil, explain(err)
		}
		for _, inner := range valueOf(page.Segment).BlobPrefixes {
			folders = append(folders, strings.TrimSuffix(valueOf(inner.Name), "/"))
		}
		for _, item := range valueOf(page.Segment).BlobItems {
			if key := valueOf(item.Name); !isFolder(key, item.Metadata) {
				files = append(files, describe(key, item.Properties))
			} else if key != prefix {
				folders = append(folders, key)
			}
		}
	}
	slices.Sort(folders)
	return files, slices.Compact(folders), nil
}

func (b *bucket) remove(ctx context.Context, key string) error {
	_, err := b.client.NewBlobClient(key).Delete(ctx, nil)
	if err = explain(err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b *bucket) Delete(ctx context.Context, keys []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * objectstore.Transfers)
	for _, key := range keys {
		group.Go(func() error { return b.remove(ctx, key) })
	}
	return group.Wait()
}

func (b *bucket) MakeFolder(ctx context.Context, folder string) error {
	if folder == "" {
		return nil
	}
	if err := b.create(ctx, folder, nil, map[string]*string{folderMark: new("true")}); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// RemoveFolder takes folders last and deepest first, since a hierarchical account deletes only empty ones.
func (b *bucket) RemoveFolder(ctx context.Context, folder string) error {
	var files, folders []string
	for item, err := range b.blobs(ctx, folder) {
		if err != nil {
			return err
		}
		if key := valueOf(item.Name); isFolder(key, item.Metadata) {
			folders = append(folders, key)
		} else {
			files = append(files, key)
		}
	}
	if err := b.Delete(ctx, files); err != nil {
		return err
	}
	// A file can have the folder's name, and stays.
	if _, err := b.Stat(ctx, folder); errors.Is(err, fs.ErrNotExist) {
		folders = append(folders, folder)
	}
	slices.SortFunc(folders, func(a, b string) int { return len(b) - len(a) })
	for _, inner := range folders {
		if err := b.remove(ctx, inner); err != nil {
			return err
		}
	}
	return nil
}
