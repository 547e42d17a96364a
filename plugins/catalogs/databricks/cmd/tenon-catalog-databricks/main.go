// Command tenon-catalog-databricks is the catalog of type databricks.
package main

import (
	"tenon/plugins/catalogs/databricks"
	"tenon/sdk"
	"tenon/sdk/catalog"
)

func main() {
	catalog.Serve(catalog.Description{Version: "0.1.0", ModelConfigKeys: sdk.ConfigKeys[databricks.ModelConfig]()}, databricks.Open)
}
