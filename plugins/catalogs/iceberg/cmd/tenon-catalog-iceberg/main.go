// Command tenon-catalog-iceberg is the catalog of type iceberg.
package main

import (
	"tenon/plugins/catalogs/iceberg"
	"tenon/sdk/catalog"
)

func main() {
	iceberg.RegisterFileSystems()
	catalog.Serve(catalog.Description{Version: "0.1.0"}, iceberg.Open)
}
