// Command tenon-adapter-saphanacloud is tenon's adapter for SAP HANA Cloud.
package main

import (
	"tenon/plugins/hana"
	"tenon/sdk"
)

func main() { sdk.Serve(hana.Adapter{}) }
