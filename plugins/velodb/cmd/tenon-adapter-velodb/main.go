// Command tenon-adapter-velodb is tenon's adapter for VeloDB and Apache Doris.
// A link named tenon-adapter-doris serves profiles of type doris.
package main

import (
	"tenon/plugins/velodb"
	"tenon/sdk"
)

func main() { sdk.Serve(velodb.Adapter{}) }
