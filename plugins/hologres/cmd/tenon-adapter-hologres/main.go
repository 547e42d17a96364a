// Command tenon-adapter-hologres is tenon's adapter for Hologres.
package main

import (
	"tenon/plugins/hologres"
	"tenon/plugins/pgfamily"
	"tenon/sdk"
)

func main() {
	pgfamily.ForgetEnvironment()
	sdk.Serve(hologres.Adapter{})
}
