package lake

import (
	"testing"

	"tenon/sdk/conformance"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	local(t).Conform(t, "tenon-adapter-polars", conformance.SQL{})
}
