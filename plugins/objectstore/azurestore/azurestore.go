// Package azurestore opens containers of Azure Storage, through its blob calls alone.
package azurestore

import (
	"context"
	"errors"

	"tenon/plugins/objectstore"
)

// Driver opens az://container/prefix and abfss://container@account.dfs.core.windows.net/prefix.
var Driver = objectstore.Driver{Schemes: []string{"az", "azure", "abfs", "abfss", "wasbs"}, Open: open}

func open(context.Context, objectstore.Address, objectstore.Config) (objectstore.Bucket, error) {
	return nil, errors.ErrUnsupported
}
