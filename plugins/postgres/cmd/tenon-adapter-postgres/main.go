// Command tenon-adapter-postgres is tenon's adapter for PostgreSQL.
package main

import (
	"os"
	"strings"

	"tenon/plugins/postgres"
	"tenon/sdk"
)

func main() {
	// The driver reads PG* variables by itself, but only a caller's may count,
	// and those arrive with its profile.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			_ = os.Unsetenv(name) // Fails only for a malformed name.
		}
	}
	sdk.Serve(postgres.Adapter{})
}
