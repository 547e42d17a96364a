// Package atomicfile replaces files so that a reader, or a run after a kill or a
// full disk, finds the old content or the new and never a part.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write gives path what fill writes, making its folder if need be. A new file has
// the permissions perm, less the umask.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	dir, name := filepath.Split(path)
	if err := os.MkdirAll(filepath.Clean(dir), 0o777); err != nil {
		return err
	}
	draft, err := os.OpenFile(filepath.Join(dir, "."+name+"."+rand.Text()[:8]), os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(draft), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		os.Remove(draft.Name())
	}
	return err
}

// WriteBytes is Write for content that is at hand.
func WriteBytes(path string, perm fs.FileMode, content []byte) error {
	return Write(path, perm, func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}
