package e2e

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tenon/sdk/conformance/conformancetest"
)

// TestExampleAdapter shows a plugin's own materialization, method and value type at work in a project.
func TestExampleAdapter(t *testing.T) {
	bin, adapter := binaries(t), conformancetest.Build(t, "../examples/adapter")
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/example_adapter.txtar"},
		Setup: func(env *testscript.Env) error {
			env.Setenv("TENON_PLUGIN_DIR", filepath.Dir(adapter))
			err := setUp(env, bin, "duckdb")
			if err == nil {
				env.Values[warehouseKey{}].(*warehouse).address = filepath.Join(env.WorkDir, "shop.db")
			}
			return err
		},
		Cmds:                commands,
		RequireExplicitExec: true,
	})
}
