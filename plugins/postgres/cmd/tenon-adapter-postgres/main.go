// Command tenon-adapter-postgres is tenon's adapter for PostgreSQL.
package main

import (
	"tenon/plugins/pgfamily"
	"tenon/plugins/postgres"
	"tenon/sdk"
)

func main() {
	pgfamily.ForgetEnvironment()
	sdk.Serve(postgres.Adapter{})
}
