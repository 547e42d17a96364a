package s3store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	transfertypes "github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"tenon/plugins/objectstore"
)

const (
	// wholeFileBytes is the size up to which a file is sent in one request, straight from disk.
	wholeFileBytes = 128 << 20
	partBytes      = 8 << 20
	abortTimeout   = 30 * time.Second
	// deletesAtOnce is the protocol's limit.
	deletesAtOnce = 1000
)

type bucket struct {
	client        *s3.Client
	name          *string
	endpoint      string
	encryption    types.ServerSideEncryption
	encryptionKey *string
}

// explain keeps the server's own words, without the SDK's around them.
func explain(err error) error {
	var refusal smithy.APIError
	if !errors.As(err, &refusal) {
		return err
	}
	switch refusal.ErrorCode() {
	case "NoSuchKey", "NotFound":
		return fs.ErrNotExist
	case "PreconditionFailed":
		return fs.ErrExist
	case "PermanentRedirect", "MovedPermanently":
		return errors.New("the bucket is in another region; set the region to the bucket's")
	}
	return fmt.Errorf("%s: %s", refusal.ErrorCode(), refusal.ErrorMessage())
}

func (b *bucket) Endpoint() string { return b.endpoint }

func (b *bucket) Read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	input := &s3.GetObjectInput{Bucket: b.name, Key: &key}
	if length > 0 {
		input.Range = new(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	} else if offset > 0 {
		input.Range = new(fmt.Sprintf("bytes=%d-", offset))
	}
	output, err := b.client.GetObject(ctx, input)
	if err != nil {
		return nil, explain(err)
	}
	return output.Body, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (objectstore.Object, error) {
	output, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return objectstore.Object{}, explain(err)
	}
	return describe(types.Object{Key: &key, Size: output.ContentLength, LastModified: output.LastModified, ETag: output.ETag}), nil
}

func describe(object types.Object) objectstore.Object {
	return objectstore.Object{Key: aws.ToString(object.Key), Size: aws.ToInt64(object.Size), Modified: aws.ToTime(object.LastModified), Version: aws.ToString(object.ETag)}
}

func (b *bucket) put(ctx context.Context, key string, content io.ReadSeeker, ifNoneMatch *string) error {
	_, err := b.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: b.name, Key: &key, Body: content, IfNoneMatch: ifNoneMatch, ServerSideEncryption: b.encryption, SSEKMSKeyId: b.encryptionKey,
	})
	return explain(err)
}

func (b *bucket) Put(ctx context.Context, key string, content io.Reader) error {
	if file, isFile := content.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() <= wholeFileBytes {
			return b.put(ctx, key, file, nil)
		}
	}
	_, err := transfermanager.New(b.client, func(options *transfermanager.Options) {
		options.PartSizeBytes, options.MultipartUploadThreshold, options.Concurrency = partBytes, partBytes, 2
		// With a time of its own, the parts of a canceled upload are still deleted.
		options.FailTimeout = abortTimeout
		options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	}).UploadObject(ctx, &transfermanager.UploadObjectInput{
		Bucket: b.name, Key: &key, Body: content, ServerSideEncryption: transfertypes.ServerSideEncryption(b.encryption), SSEKMSKeyID: b.encryptionKey,
	})
	return explain(err)
}

func (b *bucket) PutIfAbsent(ctx context.Context, key string, content []byte) error {
	return b.put(ctx, key, bytes.NewReader(content), new("*"))
}

func (b *bucket) pages(ctx context.Context, input s3.ListObjectsV2Input) iter.Seq2[*s3.ListObjectsV2Output, error] {
	return func(yield func(*s3.ListObjectsV2Output, error) bool) {
		input.Bucket = b.name
		for pages := s3.NewListObjectsV2Paginator(b.client, &input); pages.HasMorePages(); {
			if page, err := pages.NextPage(ctx); !yield(page, explain(err)) || err != nil {
				return
			}
		}
	}
}

// files leaves out the empty objects that stand for folders.
func files(page *s3.ListObjectsV2Output) (found []objectstore.Object) {
	for _, object := range page.Contents {
		if !strings.HasSuffix(aws.ToString(object.Key), "/") {
			found = append(found, describe(object))
		}
	}
	return found
}

func (b *bucket) Walk(ctx context.Context, folder string) iter.Seq2[objectstore.Object, error] {
	return func(yield func(objectstore.Object, error) bool) {
		for page, err := range b.pages(ctx, s3.ListObjectsV2Input{Prefix: new(objectstore.Prefix(folder))}) {
			if err != nil {
				yield(objectstore.Object{}, err)
				return
			}
			for _, file := range files(page) {
				if !yield(file, nil) {
					return
				}
			}
		}
	}
}

func (b *bucket) List(ctx context.Context, folder, after string) (found []objectstore.Object, folders []string, err error) {
	for page, err := range b.pages(ctx, s3.ListObjectsV2Input{Prefix: new(objectstore.Prefix(folder)), Delimiter: new("/"), StartAfter: optional(after)}) {
		if err != nil {
			return nil, nil, err
		}
		found = append(found, files(page)...)
		for _, inner := range page.CommonPrefixes {
			folders = append(folders, strings.TrimSuffix(aws.ToString(inner.Prefix), "/"))
		}
	}
	return found, folders, nil
}

func (b *bucket) Delete(ctx context.Context, keys []string) error {
	for batch := range slices.Chunk(keys, deletesAtOnce) {
		objects := make([]types.ObjectIdentifier, len(batch))
		for i := range batch {
			objects[i].Key = &batch[i]
		}
		output, err := b.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: b.name, Delete: &types.Delete{Objects: objects, Quiet: new(true)}}, withContentMD5)
		if err != nil {
			return explain(err)
		}
		for _, failure := range output.Errors {
			if code := aws.ToString(failure.Code); code != "NoSuchKey" {
				return fmt.Errorf("%s: %s: %s", aws.ToString(failure.Key), code, aws.ToString(failure.Message))
			}
		}
	}
	return nil
}

// withContentMD5 adds the older checksum, without which servers other than Amazon's refuse to delete several keys.
func withContentMD5(options *s3.Options) {
	options.APIOptions = append(options.APIOptions, smithyhttp.AddContentChecksumMiddleware)
}

func (b *bucket) MakeFolder(ctx context.Context, folder string) error {
	if folder == "" {
		return nil
	}
	return b.put(ctx, folder+"/", bytes.NewReader(nil), nil)
}

func (b *bucket) RemoveFolder(ctx context.Context, folder string) error {
	for page, err := range b.pages(ctx, s3.ListObjectsV2Input{Prefix: new(objectstore.Prefix(folder))}) {
		if err != nil {
			return err
		}
		keys := make([]string, len(page.Contents))
		for i, object := range page.Contents {
			keys[i] = aws.ToString(object.Key)
		}
		if err := b.Delete(ctx, keys); err != nil {
			return err
		}
	}
	return nil
}
