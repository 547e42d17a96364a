package lake

import (
	"testing"

	"tenon/e2e/harness"
	"tenon/sdk/conformance"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	local(t).Conform(t, "tenon-adapter-polars", conformance.SQL{})
}

// local gives a target whose lake is the folder "lake" of the project.
func local(t *testing.T) *harness.Target {
	return &harness.Target{Profile: map[string]any{"type": "polars", "catalog_type": "local", "root": "lake", "schema": "main", "cache_path": t.TempDir()}}
}
