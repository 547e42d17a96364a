// Command tenon-catalog-local is the catalog of type local.
package main

import (
	"tenon/plugins/catalogs/local"
	"tenon/sdk/catalog"
)

func main() {
	catalog.Serve(catalog.Description{Version: "0.1.0", Files: true, ExternalLocations: true}, local.Open)
}
