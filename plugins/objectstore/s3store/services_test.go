//go:build services

package s3store

import (
	"testing"

	"tenon/plugins/objectstore"
	"tenon/plugins/objectstore/storetest"
)

func TestContract(t *testing.T) {
	uri, config := storetest.S3(t)
	store, err := objectstore.Open(t.Context(), uri, config, Driver)
	if err != nil {
		t.Fatal(err)
	}
	storetest.Run(t, store)
}
