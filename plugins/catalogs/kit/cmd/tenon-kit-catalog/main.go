// Command tenon-kit-catalog runs the cases of conformance.CatalogSuite, which
// `tenon plugin test` and conformancetest.RunCatalog start it for.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"

	"tenon/plugins/catalogs/kit"
	"tenon/sdk/conformance"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	var options conformance.CatalogOptions
	input := json.NewDecoder(os.Stdin)
	if err := input.Decode(&options); err != nil {
		return fmt.Errorf("this program is started by `tenon plugin test`, which gives it its options: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	suite, err := kit.New(options)
	if err != nil {
		return err
	}
	if len(os.Args) == 1 {
		return json.NewEncoder(os.Stdout).Encode(suite.Names())
	}
	return json.NewEncoder(os.Stdout).Encode(suite.Run(ctx, os.Args[1]))
}
