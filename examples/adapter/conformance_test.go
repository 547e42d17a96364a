package main

import (
	"testing"

	"tenon/sdk/conformance"
	"tenon/sdk/conformance/conformancetest"
)

func TestConformance(t *testing.T) {
	conformancetest.Run(t, conformance.Options{
		Binary:  conformancetest.Build(t, "."),
		Profile: map[string]any{"database": "warehouse"},
	})
}
