// Command standin-hologres runs the stand-in for Hologres, on the PostgreSQL
// server that the PG* variables name.
package main

import (
	"tenon/e2e/standin"
	"tenon/e2e/standin/hologres"
)

func main() { standin.Main(hologres.Open) }
