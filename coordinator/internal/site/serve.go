package site

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Serve answers requests until ctx ends.
func (f Folder) Serve(ctx context.Context, listener net.Listener) error {
	handler := http.Handler(f)
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsLoopback() {
		handler = localOnly(handler)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// localOnly keeps out web pages that point a name of their own at this machine.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
		if _, err := netip.ParseAddr(host); err != nil && host != "localhost" && !strings.HasSuffix(host, ".localhost") {
			http.Error(w, "This server answers only to localhost. To reach it by another name, start it with --host 0.0.0.0.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// ServeHTTP serves the site's own files, and nothing else that the folder holds.
func (f Folder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "The documentation can only be read.", http.StatusMethodNotAllowed)
		return
	}
	header.Set("Cache-Control", "no-cache")
	header.Set("X-Content-Type-Options", "nosniff")
	switch name := path.Clean("/" + r.URL.Path)[1:]; name {
	case "", IndexFile:
		// The folder's own page may be another program's, or missing.
		header.Set("Content-Type", "text/html; charset=utf-8")
		_ = WriteIndex(w) // a reader who leaves is no fault
	case ManifestFile, CatalogFile, StaticFile:
		serveFile(w, r, f.Dir, name)
	default:
		f.serveAsset(w, r, name)
	}
}

func (f Folder) serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	for _, folder := range f.Assets {
		rest, inside := strings.CutPrefix(name, filepath.ToSlash(folder)+"/")
		if !inside || strings.Contains("/"+rest, "/.") {
			continue
		}
		// An asset's scripts get no access to the site. Browsers show no PDF in a sandbox.
		if !strings.EqualFold(path.Ext(name), ".pdf") {
			w.Header().Set("Content-Security-Policy", "sandbox allow-scripts allow-popups allow-downloads")
		}
		serveFile(w, r, filepath.Join(f.Dir, folder), rest)
		return
	}
	http.NotFound(w, r)
}

// serveFile lists no folder, and follows no link out of dir.
func serveFile(w http.ResponseWriter, r *http.Request, dir, name string) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		http.NotFound(w, r)
		return
	}
	// Last-Modified counts whole seconds, in which the site can be generated twice.
	w.Header().Set("ETag", `"`+info.ModTime().UTC().Format(time.RFC3339Nano)+`"`)
	http.ServeContent(w, r, name, time.Time{}, file)
}

// OpenBrowser shows an address in the program that $BROWSER names, or else the system's.
func OpenBrowser(address string, env map[string]string) error {
	words := strings.Fields(env["BROWSER"])
	switch {
	case len(words) > 0:
	case runtime.GOOS == "darwin":
		words = []string{"open"}
	case runtime.GOOS == "windows":
		words = []string{"rundll32", "url.dll,FileProtocolHandler"}
	default:
		words = []string{"xdg-open"}
	}
	browser := exec.Command(words[0], append(words[1:], address)...)
	if err := browser.Start(); err != nil {
		return err
	}
	go func() { _ = browser.Wait() }() // how the browser ends is the user's affair
	return nil
}
