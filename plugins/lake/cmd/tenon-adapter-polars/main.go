// Command tenon-adapter-polars is tenon's adapter for lakes of Delta tables and files.
package main

import (
	"tenon/plugins/lake"
	"tenon/sdk"
)

func main() { sdk.Serve(&lake.Adapter{}) }
