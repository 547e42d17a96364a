// Package conformancetest runs the conformance suite from a Go test.
package conformancetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"tenon/sdk/conformance"
	"tenon/sdk/conformance/runner"
)

// Run runs each case as a subtest, so `go test -run 'TestConformance/tables'` picks a group.
func Run(t *testing.T, options conformance.Options) {
	t.Helper()
	suite, err := conformance.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	defer suite.Close()
	runCases(t, suite)
}

// RunCatalog is Run for a catalog plugin.
func RunCatalog(t *testing.T, options conformance.CatalogOptions) {
	t.Helper()
	suite, err := conformance.StartCatalog(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	runCases(t, suite)
}

// Tenon gives the tenon binary in $TENON_BIN, or else the one on PATH.
func Tenon() string { return filepath.Join(os.Getenv("TENON_BIN"), "tenon") }

func runCases(t *testing.T, suite runner.Suite) {
	for _, name := range suite.Names() {
		t.Run(name, func(t *testing.T) {
			switch result := suite.Run(t.Context(), name); result.Status {
			case conformance.Failed:
				t.Error(result.Message)
			case conformance.Skipped:
				t.Skip(result.Message)
			}
		})
	}
}

// Build compiles the command in a folder, and gives the path of a binary that
// lasts as long as the test.
func Build(t *testing.T, folder string) string {
	t.Helper()
	output := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-o", output+string(filepath.Separator), ".")
	build.Dir = folder
	if text, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build in %s: %v\n%s", folder, err, text)
	}
	built, err := filepath.Glob(filepath.Join(output, "*"))
	if err != nil || len(built) != 1 {
		t.Fatalf("%s holds no command", folder)
	}
	return built[0]
}

// Getenv gives a variable that names a test's server. It fails the test if that
// is not set, before a client could turn to its default server or credentials.
func Getenv(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("the variable %s is not set", name)
	}
	return value
}
