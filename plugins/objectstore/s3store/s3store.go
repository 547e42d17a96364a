// Package s3store opens buckets of Amazon S3 and of servers that speak its protocol.
package s3store

import (
	"context"
	"errors"

	"tenon/plugins/objectstore"
)

// Driver opens s3://bucket/prefix.
var Driver = objectstore.Driver{Schemes: []string{"s3", "s3a"}, Open: open}

func open(context.Context, objectstore.Address, objectstore.Config) (objectstore.Bucket, error) {
	return nil, errors.ErrUnsupported
}
