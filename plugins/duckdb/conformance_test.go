package duckdb_test

import (
	"testing"

	"tenon/sdk/conformance"
	"tenon/sdk/conformance/conformancetest"
)

func TestConformance(t *testing.T) {
	conformancetest.Run(t, conformance.Options{
		Binary: conformancetest.Build(t, "cmd/tenon-adapter-duckdb"),
		Profile: map[string]any{
			"path":           "warehouse.duckdb",
			"config_options": map[string]any{"autoinstall_known_extensions": false},
		},
	})
}
