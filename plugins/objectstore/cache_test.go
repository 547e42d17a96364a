package objectstore_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"tenon/plugins/objectstore"
)

// memory is a bucket in which every key holds itself, padded to fileBytes.
type memory struct {
	objectstore.Bucket
	downloads atomic.Int32
}

const fileBytes = 100

func contentOf(key string) string { return fmt.Sprintf("%*s", fileBytes, key) }

func (*memory) Endpoint() string { return "" }

func (m *memory) Read(_ context.Context, key string, _, _ int64) (io.ReadCloser, error) {
	if m.downloads.Add(1); key == "absent" {
		return nil, fs.ErrNotExist
	}
	if key == "broken" || key == "flaky" && m.downloads.Load() == 1 {
		return io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))), nil
	}
	return io.NopCloser(strings.NewReader(contentOf(key))), nil
}

func (*memory) Put(context.Context, string, io.Reader) error { return nil }

func (m *memory) wants(keys ...string) (wants []objectstore.Want) {
	for _, key := range keys {
		wants = append(wants, objectstore.Want{Store: objectstore.NewStore(m, "s3://bucket"), Object: objectstore.Object{Key: key, Size: fileBytes}})
	}
	return wants
}

// borrow checks the files, and tells how many were downloaded.
func (m *memory) borrow(t *testing.T, cache *objectstore.Cache, keys ...string) (*objectstore.Lease, int) {
	t.Helper()
	before := m.downloads.Load()
	lease := must(cache.Fetch(t.Context(), m.wants(keys...)))
	for i, key := range keys {
		if content, err := os.ReadFile(lease.Paths[i]); err != nil || string(content) != contentOf(key) || !strings.HasSuffix(lease.Paths[i], "/"+key) {
			t.Errorf("%s is at %s, and holds %q (%v)", key, lease.Paths[i], content, err)
		}
	}
	return lease, int(m.downloads.Load() - before)
}

func entries(folder, name string) []os.DirEntry { return must(os.ReadDir(filepath.Join(folder, name))) }

func TestTheLeastRecentlyUsedGoFirst(t *testing.T) {
	folder, bucket := t.TempDir(), &memory{}
	cache := objectstore.NewCache(folder, 2*fileBytes)
	var downloads []int
	for _, key := range []string{"p=1/a", "b", "p=1/a", "c", "p=1/a", "b"} {
		lease, count := bucket.borrow(t, cache, key, key)
		lease.Close()
		lease.Close()
		downloads = append(downloads, count)
		for _, entry := range entries(folder, "files") {
			earlier := must(entry.Info()).ModTime().Add(-time.Hour)
			must(0, os.Chtimes(filepath.Join(folder, "files", entry.Name()), earlier, earlier))
		}
	}
	if got := fmt.Sprint(downloads, len(entries(folder, "files")), len(entries(folder, "leases"))); got != "[1 1 0 1 0 1] 2 0" {
		t.Errorf("downloads, copies and leases: %s", got)
	}
}

func TestOnlyWholeCurrentCopiesAreKept(t *testing.T) {
	folder, bucket := t.TempDir(), &memory{}
	cache := objectstore.NewCache(folder, 1<<20)
	short := bucket.wants("a")
	short[0].Object.Size++
	for want, wants := range map[string][]objectstore.Want{"100 bytes where 101": short, "s3://bucket/absent": bucket.wants("absent")} {
		if _, err := cache.Fetch(t.Context(), wants); !strings.Contains(fmt.Sprint(err), want) || len(entries(folder, "files"))+len(entries(folder, "leases")) > 0 {
			t.Errorf("got %v, want %q and an empty cache", err, want)
		}
	}
	scratch := must(cache.Scratch())
	path := filepath.Join(scratch.Paths[0], "new")
	must(0, os.WriteFile(path, []byte(contentOf("a")), 0o600))
	must(0, cache.Upload(t.Context(), path, bucket.wants("a")[0]))
	scratch.Close()
	lease, downloads := bucket.borrow(t, cache, "a")
	defer lease.Close()
	rewritten := bucket.wants("a")
	rewritten[0].Object.Version = "2"
	must(cache.Fetch(t.Context(), rewritten)).Close()
	if downloads != 0 || bucket.downloads.Load() != 3 {
		t.Errorf("downloaded an upload %d times, and %d files in all", downloads, bucket.downloads.Load())
	}
}

func TestABrokenDownloadStartsAgain(t *testing.T) {
	cache, bucket := objectstore.NewCache(t.TempDir(), 1<<20), &memory{}
	lease, downloads := bucket.borrow(t, cache, "flaky")
	lease.Close()
	if _, err := cache.Fetch(t.Context(), bucket.wants("broken")); downloads != 2 || !strings.Contains(fmt.Sprint(err), "cannot download s3://bucket/broken: unexpected EOF") {
		t.Errorf("got %v after %d downloads", err, downloads)
	}
}

func TestAnotherProcessKeepsItsFilesUntilItDies(t *testing.T) {
	bucket := &memory{}
	if folder := os.Getenv("TENON_TEST_CACHE"); folder != "" {
		lease, _ := bucket.borrow(t, objectstore.NewCache(folder, 0), "a", "b")
		defer lease.Close()
		fmt.Println(lease.Paths[0])
		must(io.ReadAll(os.Stdin))
		return
	}
	folder := t.TempDir()
	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run="+t.Name())
	other.Env = append(os.Environ(), "TENON_TEST_CACHE="+folder)
	defer must(other.StdinPipe()).Close()
	output := bufio.NewReader(must(other.StdoutPipe()))
	must(0, other.Start())
	path := strings.TrimSpace(must(output.ReadString('\n')))

	cache := objectstore.NewCache(folder, 0)
	lease, downloads := bucket.borrow(t, cache, "a", "c")
	lease.Close()
	if content := string(must(os.ReadFile(path))); downloads != 1 || len(entries(folder, "files")) != 2 || content != contentOf("a") {
		t.Errorf("%d downloads, %d copies, and the other process sees %q", downloads, len(entries(folder, "files")), content)
	}
	must(0, other.Process.Kill())
	_ = other.Wait()
	must(cache.Scratch()).Close()
	if left := append(entries(folder, "files"), entries(folder, "leases")...); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestManyUsersOfASmallCache(t *testing.T) {
	folder := t.TempDir()
	var users sync.WaitGroup
	for user := range uint64(8) {
		users.Go(func() {
			cache, bucket, random := objectstore.NewCache(folder, 3*fileBytes), &memory{}, rand.New(rand.NewPCG(1, user))
			for range 25 {
				lease, _ := bucket.borrow(t, cache, fmt.Sprint(random.IntN(8)), fmt.Sprint(random.IntN(8)))
				lease.Close()
			}
		})
	}
	users.Wait()
	if copies, leases := len(entries(folder, "files")), len(entries(folder, "leases")); copies > 3 || leases > 0 {
		t.Errorf("%d copies and %d leases are left", copies, leases)
	}
}
