package deps

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"tenon/coordinator/internal/project"
)

// The limits on one archive, once unpacked.
const (
	MaxArchiveBytes   = 1 << 30
	MaxArchiveEntries = 200_000
)

// fetchArchive downloads and unpacks a .tar.gz, and returns the folder of the package in it.
func (j *job) fetchArchive(ctx context.Context, address string) (string, error) {
	return once(&j.checkouts, address, func() (pkg string, err error) {
		err = j.client.Get(ctx, address, func(body io.Reader) error {
			dir, err := os.MkdirTemp(j.staging, "archive-")
			if err == nil {
				// One level down, since a temporary folder is closed to other users.
				pkg, err = unpack(body, filepath.Join(dir, "files"))
			}
			return err
		})
		return pkg, err
	})
}

// unpack writes only through an os.Root, which no name or link can lead out of.
func unpack(archive io.Reader, dir string) (pkg string, err error) {
	plain, err := gzip.NewReader(archive)
	if err != nil {
		return "", fmt.Errorf("it is not a .tar.gz archive: %w", err)
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()

	var size int64
	var links []*tar.Header
	entries := tar.NewReader(plain)
	for count := 1; ; count++ {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return finishUnpacking(root, plain, links)
		case err != nil:
			return "", err
		case header.Typeflag == tar.TypeXGlobalHeader && count <= MaxArchiveEntries:
			continue
		case count > MaxArchiveEntries:
			return "", fmt.Errorf("the archive has more entries than the limit of %d", MaxArchiveEntries)
		case header.Size > MaxArchiveBytes-size:
			return "", fmt.Errorf("unpacked, the archive is over the limit of %d MiB", MaxArchiveBytes>>20)
		case !filepath.IsLocal(header.Name):
			return "", fmt.Errorf("the archive's entry %q leads outside its folder", header.Name)
		case header.Typeflag == tar.TypeSymlink:
			links = append(links, header)
		}
		size += max(header.Size, 0)
		if err := unpackEntry(root, header, entries); err != nil {
			return "", err
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name := filepath.Clean(header.Name)
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o777)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666|fs.FileMode(header.Mode)&0o111)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	// Symbolic links are made last, and devices have no place in a package.
	return nil
}

// maxPadding bounds what may follow an archive's last entry.
const maxPadding = 16 << 20

func finishUnpacking(root *os.Root, rest io.Reader, links []*tar.Header) (pkg string, err error) {
	// gzip checks its checksum only at the very end.
	if _, err := io.Copy(io.Discard, io.LimitReader(rest, maxPadding)); err != nil {
		return "", err
	}
	top, err := packageFolder(root)
	if err != nil {
		return "", err
	}
	inner, err := root.OpenRoot(top)
	if err != nil {
		return "", err
	}
	defer inner.Close()
	var made []string
	for _, link := range links {
		if name, err := filepath.Rel(top, link.Name); err == nil && inner.Symlink(link.Linkname, name) == nil {
			made = append(made, name)
		}
	}
	// Packages often hold a stray link to their author's disk. One that leads outside is dropped.
	for _, name := range made {
		if _, err := inner.Stat(name); err != nil {
			if err := inner.Remove(name); err != nil {
				return "", err
			}
		}
	}
	return filepath.Join(root.Name(), top), nil
}

func packageFolder(root *os.Root) (string, error) {
	if _, err := root.Stat(project.ProjectFile); err == nil {
		return ".", nil
	}
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() })
	if len(entries) != 1 {
		return "", fmt.Errorf("the archive must hold one folder with the package in it, and holds %d", len(entries))
	}
	return entries[0].Name(), nil
}
