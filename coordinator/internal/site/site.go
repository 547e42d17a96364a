// Package site is the documentation site: one page, whose script reads
// manifest.json and catalog.json. The page is the files of web/ joined, so the
// scripts share one scope and may refer to each other only inside functions.
package site

import (
	"bufio"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The files of a site, in the target folder.
const (
	IndexFile    = "index.html"
	StaticFile   = "static_index.html"
	ManifestFile = "manifest.json"
	CatalogFile  = "catalog.json"
)

// MaxImageBytes bounds an asset that the static page carries; a larger one stays a link.
const MaxImageBytes = 8 << 20

//go:embed web
var web embed.FS

// Folder is where a site's files are.
type Folder struct {
	Dir string
	// Assets lists the folders under Dir that descriptions may link to.
	Assets []string
}

func joined(pattern string) string {
	// Embedded files can always be listed and read.
	names, _ := fs.Glob(web, "web/"+pattern)
	var all strings.Builder
	for _, name := range names {
		text, _ := web.ReadFile(name)
		all.Write(text)
	}
	return all.String()
}

// page returns the text before and after the place where data can stand.
func page() (before, after string) {
	text := strings.NewReplacer("<!--style-->", joined("*.css"), "<!--script-->", joined("*.js")).Replace(joined("page.html"))
	before, after, _ = strings.Cut(text, "<!--data-->")
	return before, after
}

// WriteIndex writes the page that fetches its data.
func WriteIndex(out io.Writer) error {
	before, after := page()
	_, err := io.WriteString(out, before+after)
	return err
}

// WriteStatic writes the page with the folder's catalog and images in it, and the JSON that manifest writes.
func (f Folder) WriteStatic(out io.Writer, manifest func(io.Writer) error) error {
	before, after := page()
	// The buffer keeps its first error for Flush.
	buffer := bufio.NewWriterSize(out, 256<<10)
	carry := func(id string, write func(io.Writer) error) error {
		_, _ = buffer.WriteString(`<script type="application/json" id="` + id + `">`)
		err := write(scriptText{buffer})
		_, _ = buffer.WriteString("</script>\n")
		return err
	}
	_, _ = buffer.WriteString(before)
	err := errors.Join(carry(ManifestFile, manifest), carry(CatalogFile, f.Copier(CatalogFile)), carry("assets", f.writeImages))
	_, _ = buffer.WriteString(after)
	return errors.Join(err, buffer.Flush())
}

// Copier returns what writes out one of the folder's files.
func (f Folder) Copier(name string) func(io.Writer) error {
	return func(out io.Writer) error {
		file, err := os.Open(filepath.Join(f.Dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(out, file)
		return err
	}
}

// scriptText escapes "<", which JSON has only inside strings, so that no text can end its script element.
type scriptText struct{ out io.Writer }

func (s scriptText) Write(data []byte) (int, error) {
	_, err := io.WriteString(s.out, strings.ReplaceAll(string(data), "<", `\u003c`))
	return len(data), err
}

func imageType(name string) string {
	switch extension := strings.ToLower(path.Ext(name)); extension {
	case ".png", ".gif", ".webp", ".avif", ".jpeg":
		return "image/" + extension[1:]
	case ".jpg":
		return "image/jpeg"
	case ".svg":
		return "image/svg+xml"
	}
	return ""
}

// writeImages writes a JSON object of data URLs by path. It follows no links, which could lead to any file.
func (f Folder) writeImages(out io.Writer) error {
	images, files := map[string]string{}, os.DirFS(f.Dir)
	for _, folder := range f.Assets {
		err := fs.WalkDir(files, filepath.ToSlash(folder), func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || imageType(name) == "" {
				return err
			}
			if info, err := entry.Info(); err != nil || info.Size() > MaxImageBytes {
				return err
			}
			data, err := fs.ReadFile(files, name)
			images[name] = "data:" + imageType(name) + ";base64," + base64.StdEncoding.EncodeToString(data)
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return json.NewEncoder(out).Encode(images)
}
