// Command standin-velodb is a test-only imitation of a VeloDB or Apache Doris frontend.
package main

import (
	"tenon/e2e/standin"
	"tenon/e2e/standin/velodb"
)

func main() { standin.Main(velodb.Open) }
