package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestFailedWriteLeavesOnlyTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "target", "manifest.json")
	if err := WriteBytes(path, 0o666, []byte("old")); err != nil {
		t.Fatal(err)
	}
	full := errors.New("no space left")
	err := Write(path, 0o666, func(out io.Writer) error {
		_, _ = io.WriteString(out, "half of the ne")
		return full
	})
	if !errors.Is(err, full) {
		t.Errorf("got %v, want the writer's error", err)
	}
	content, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if string(content) != "old" || len(entries) != 1 {
		t.Errorf("the file holds %q, in a folder of %d entries", content, len(entries))
	}
}
