package hana

import (
	"testing"

	"tenon/e2e/harness"
	"tenon/sdk/conformance"
	"tenon/sdk/conformance/conformancetest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	conformancetest.Run(t, conformance.Options{
		Binary: harness.Binary(t, "tenon-adapter-saphanacloud"), Tenon: harness.Binary(t, "tenon"),
		Profile: newTarget(t).Profile,
		SQL:     conformance.SQL{FromNothing: "from dummy", Text: "nvarchar(200)", Grantee: grantee(t, 1)},
	})
}
