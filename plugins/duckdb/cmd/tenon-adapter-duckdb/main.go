// Command tenon-adapter-duckdb is tenon's adapter for DuckDB, which it embeds.
package main

import (
	"tenon/plugins/duckdb"
	"tenon/sdk"
)

func main() { sdk.Serve(&duckdb.Adapter{}) }
