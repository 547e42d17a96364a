//go:build unix

package catalog

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestCatalogEndsWithAKilledHost(t *testing.T) {
	install(t)
	root := t.TempDir()
	// Reading a pipe waits until the catalog, as it ends, has written to it.
	closed := filepath.Join(root, "closed")
	if err := syscall.Mkfifo(closed, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("FAKE_HOST", root)
	self, _ := os.Executable()
	if output, _ := exec.Command(self).Output(); len(output) > 0 {
		t.Fatalf("the host said: %s", output)
	}
	if said, err := os.ReadFile(closed); string(said) != "closed" {
		t.Errorf("got %q, %v", said, err)
	}
}
