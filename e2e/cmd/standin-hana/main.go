// Command standin-hana is a test-only server that imitates SAP HANA Cloud.
package main

import (
	"tenon/e2e/standin"
	"tenon/e2e/standin/hana"
)

func main() { standin.Main(hana.Open) }
