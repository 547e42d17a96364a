package site

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func newFolder(t *testing.T) Folder {
	dir := t.TempDir()
	for name, text := range map[string]string{
		ManifestFile:          `{"nodes": {"a": "</script><!-- <script>"}}`,
		CatalogFile:           `{"nodes": {}}`,
		IndexFile:             "another program's page",
		"run_results.json":    "private",
		"compiled/a.sql":      "private",
		"images/logo.svg":     "<svg/>",
		"images/notes.txt":    "notes",
		"images/.hidden":      "private",
		"images_old/logo.svg": "private",
		"images/large.png":    strings.Repeat("x", MaxImageBytes+1),
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../run_results.json", filepath.Join(dir, "images/link.png")); err != nil {
		t.Fatal(err)
	}
	return Folder{Dir: dir, Assets: []string{"images", "not_copied"}}
}

func TestStaticPageCarriesDataAsText(t *testing.T) {
	folder := newFolder(t)
	var page strings.Builder
	if err := folder.WriteStatic(&page, folder.Copier(ManifestFile)); err != nil {
		t.Fatal(err)
	}
	carried := func(id string, into any) {
		_, rest, _ := strings.Cut(page.String(), `id="`+id+`">`)
		text, _, _ := strings.Cut(rest, "<")
		if err := json.Unmarshal([]byte(text), into); err != nil {
			t.Fatalf("%s: %v", id, err)
		}
	}
	var manifest struct{ Nodes map[string]string }
	if carried(ManifestFile, &manifest); manifest.Nodes["a"] != "</script><!-- <script>" {
		t.Errorf("the manifest came back as %v", manifest)
	}
	var images map[string]string
	if carried("assets", &images); len(images) != 1 || images["images/logo.svg"] != "data:image/svg+xml;base64,PHN2Zy8+" {
		t.Errorf("the page carries %d images, and the logo as %q", len(images), images["images/logo.svg"])
	}
}

func TestIndexStandsAlone(t *testing.T) {
	var page strings.Builder
	if err := WriteIndex(&page); err != nil {
		t.Fatal(err)
	}
	// Airflow's plugin puts a script before each </head> that it finds.
	for text, want := range map[string]int{"</head>": 1, "<script": 1, "</script": 1, " src=": 0, "@import": 0, "innerHTML": 0} {
		if got := strings.Count(page.String(), text); got != want {
			t.Errorf("the page has %q %d times, want %d", text, got, want)
		}
	}
}

func TestServesOnlyTheSite(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	folder := newFolder(t)
	go func() { _ = folder.Serve(t.Context(), listener) }()
	for _, c := range []struct {
		method, host, path string
		status             int
		body               string
	}{
		{"GET", "localhost:8080", "/", 200, "<!doctype html>"},
		{"GET", "[::1]:8080", "/index.html", 200, "<!doctype html>"},
		{"GET", "", "/catalog.json?cb=1", 200, `{"nodes": {}}`},
		{"GET", "", "/images/notes.txt", 200, "notes"},
		{"GET", "", "/static_index.html", 404, ""},
		{"GET", "", "/run_results.json", 404, ""},
		{"GET", "", "/compiled/a.sql", 404, ""},
		{"GET", "", "/images/", 404, ""},
		{"GET", "", "/images/.hidden", 404, ""},
		{"GET", "", "/images/link.png", 404, ""},
		{"GET", "", "/images/%2e%2e/run_results.json", 404, ""},
		{"GET", "", "/images_old/logo.svg", 404, ""},
		{"PUT", "", "/manifest.json", 405, ""},
		{"GET", "docs.example", "/manifest.json", 403, ""},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, "http://"+listener.Addr().String()+c.path, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host = c.host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != c.status || !strings.HasPrefix(string(body), c.body) {
			t.Errorf("%s %s%s gives %s: %.60q", c.method, c.host, c.path, response.Status, body)
		}
	}
}
