//go:build services

package azurestore

import (
	"testing"

	"tenon/plugins/objectstore"
	"tenon/plugins/objectstore/storetest"
)

func TestContract(t *testing.T) {
	uri, config := storetest.Azure(t)
	store, err := objectstore.Open(t.Context(), uri, config, Driver)
	if err != nil {
		t.Fatal(err)
	}
	storetest.Run(t, store)
}
