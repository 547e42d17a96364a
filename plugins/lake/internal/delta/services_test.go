//go:build services

package delta

import (
	"testing"

	"tenon/plugins/objectstore"
	"tenon/plugins/objectstore/azurestore"
	"tenon/plugins/objectstore/s3store"
	"tenon/plugins/objectstore/storetest"
)

func init() { drivers = []objectstore.Driver{s3store.Driver, azurestore.Driver} }

func TestInBuckets(t *testing.T) {
	for name, folder := range map[string]func(testing.TB) (string, objectstore.Config){"s3": storetest.S3, "azure": storetest.Azure} {
		t.Run(name+"/eight processes append", func(t *testing.T) {
			uri, config := folder(t)
			testEightProcessesAppend(t, uri, config)
		})
		t.Run(name+"/kills", func(t *testing.T) {
			uri, config := folder(t)
			testKills(t, uri, config, 5)
		})
		t.Run(name+"/life of a table", func(t *testing.T) {
			uri, config := folder(t)
			f := openFixture(t, must(objectstore.Open(t.Context(), uri, config, drivers...)))
			for range 2 {
				f.commit(Change{Query: "select 1 as id, 'x=y:z #?%+é' as p", PartitionBy: []string{"p"}})
			}
			equal(t, must(f.Compact(t.Context(), f.engine, 0)).FilesRemoved, 2)
			f.cache = newRemoteCache(t)
			f.wantRows("1,x=y:z #?%+é; 1,x=y:z #?%+é")
			equal(t, must(f.Exists(t.Context())), true)
			must(0, f.Drop(t.Context()))
			equal(t, must(f.Exists(t.Context())), false)
			equal(t, f.dataFiles(), 0)
		})
	}
}
