// Command tenon runs dbt projects.
package main

import (
	"os"

	"tenon/coordinator/internal/cli"
)

func main() { os.Exit(cli.Main()) }
