package hana

import (
	"testing"

	"tenon/sdk/conformance"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	newTarget(t).Conform(t, "tenon-adapter-saphanacloud", conformance.SQL{FromNothing: "from dummy", Text: "nvarchar(200)", Grantee: grantee(t, 1)})
}
