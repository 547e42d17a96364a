package main

import (
	"testing"

	"tenon/sdk/conformance"
	"tenon/sdk/conformance/conformancetest"
)

func TestConformance(t *testing.T) {
	conformancetest.RunCatalog(t, conformance.CatalogOptions{
		Binary:  conformancetest.Build(t, "."),
		Profile: map[string]any{"catalog_type": "example", "folder": "lake"},
		Tenon:   conformancetest.Tenon(),
	})
}
