// Package storetest gives tests the stores to run on, and checks that a store keeps the contract.
package storetest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"tenon/plugins/objectstore"
)

func variable(t testing.TB, name string) string {
	value := os.Getenv("TENON_TEST_" + name)
	if value == "" {
		t.Fatalf("TENON_TEST_%s is not set; run the test under scripts/with-services.sh", name)
	}
	return value
}

// S3 gives a new folder of the test server, and the way to it.
func S3(t testing.TB) (uri string, config objectstore.Config) {
	return "s3://" + variable(t, "S3_BUCKET") + "/" + rand.Text(), objectstore.Config{Options: map[string]string{
		"aws_endpoint_url": variable(t, "S3_ENDPOINT"), "aws_allow_http": "true", "aws_ec2_metadata_disabled": "true",
		"aws_access_key_id": variable(t, "S3_ACCESS_KEY_ID"), "aws_secret_access_key": variable(t, "S3_SECRET_ACCESS_KEY"),
	}}
}

// Azure gives a new folder of the test server, and the way to it.
func Azure(t testing.TB) (uri string, config objectstore.Config) {
	return "az://" + variable(t, "AZURE_CONTAINER") + "/" + rand.Text(), objectstore.Config{Options: map[string]string{
		"endpoint": variable(t, "AZURE_ENDPOINT"), "allow_http": "true",
		"account_name": variable(t, "AZURE_ACCOUNT_NAME"), "account_key": variable(t, "AZURE_ACCOUNT_KEY"),
	}}
}

// Run tests a store, which must be empty.
func Run(t *testing.T, store objectstore.Store) {
	for name, test := range map[string]func(checker){
		"files": testFiles, "names": testNames, "large": testLarge, "folders": testFolders, "many": testMany, "race": testRace,
	} {
		t.Run(name, func(t *testing.T) { test(checker{t, store.Sub(name)}) })
	}
}

type checker struct {
	t *testing.T
	objectstore.Store
}

func (c checker) is(err, want error) {
	c.t.Helper()
	if !errors.Is(err, want) {
		c.t.Fatalf("got the error %v, want %v", err, want)
	}
}

func (c checker) equal(got, want string) {
	c.t.Helper()
	if got != want {
		c.t.Errorf("got %.200q, want %.200q", got, want)
	}
}

func (c checker) put(key, content string) {
	c.t.Helper()
	c.is(c.Put(c.t.Context(), key, strings.NewReader(content)), nil)
}

func (c checker) read(key string, offset, length int64) string {
	c.t.Helper()
	content, err := c.Read(c.t.Context(), key, offset, length)
	c.is(err, nil)
	defer content.Close()
	data, err := io.ReadAll(content)
	c.is(err, nil)
	return string(data)
}

func (c checker) list(folder, after string) string {
	c.t.Helper()
	files, folders, err := c.ListAfter(c.t.Context(), folder, after)
	c.is(err, nil)
	var names []string
	for _, file := range files {
		names = append(names, file.Key)
	}
	return fmt.Sprint(names, folders)
}

func (c checker) walk(folder string) (keys []string) {
	c.t.Helper()
	for file, err := range c.Walk(c.t.Context(), folder) {
		c.is(err, nil)
		keys = append(keys, file.Key)
	}
	slices.Sort(keys)
	return keys
}

func testFiles(c checker) {
	ctx := c.t.Context()
	_, err := c.Get(ctx, "a/b")
	c.is(err, fs.ErrNotExist)
	c.put("a/b", "0123456789")
	c.equal(c.read("a/b", 2, 3)+"|"+c.read("a/b", 8, -1)+"|"+c.read("a/b", 8, 5)+"|"+c.read("a/b", 3, 0), "234|89|89|")
	before, err := c.Stat(ctx, "a/b")
	c.is(err, nil)
	listed, _, err := c.List(ctx, "a")
	c.is(err, nil)
	c.equal(fmt.Sprint(before.Size, before.Version, before.Modified.IsZero()), fmt.Sprint(10, listed[0].Version, false))
	c.is(c.PutIfAbsent(ctx, "a/b", []byte("other")), fs.ErrExist)
	c.is(c.PutIfAbsentWhen(ctx, "early", nil, func() error { return fs.ErrClosed }), fs.ErrClosed)
	c.put("a/b", "")
	if after, _ := c.Stat(ctx, "a/b"); after.Version == before.Version || after.Size != 0 {
		c.t.Errorf("after a rewrite the file is %+v", after)
	}
	for _, key := range []string{"a", "a/b/c"} {
		_, err = c.Stat(ctx, key)
		c.is(err, fs.ErrNotExist)
	}
	c.is(c.Delete(ctx, "a/b", "absent"), nil)
	c.equal(fmt.Sprint(c.walk("")), "[]")
}

func testNames(c checker) {
	keys := []string{"a b+c&<d>", "p=x%3Dy%253A/#?.parquet", "é/'[*]'"}
	for _, key := range keys {
		c.put(key, key)
		c.equal(c.read(key, 0, -1), key)
	}
	c.equal(fmt.Sprint(c.walk("")), fmt.Sprint(keys))
	c.is(c.Delete(c.t.Context(), keys...), nil)
	c.put("../../up", "")
	c.equal(fmt.Sprint(c.walk("")), "[up]")
}

func testLarge(c checker) {
	content := strings.Repeat(rand.Text()+".", 18<<20/27)
	c.is(c.Put(c.t.Context(), "stream", iotest.HalfReader(strings.NewReader(content))), nil)
	c.equal(c.read("stream", 0, -1), content)

	path := filepath.Join(c.t.TempDir(), "file")
	c.is(os.WriteFile(path, []byte(content), 0o600), nil)
	file, err := os.Open(path)
	c.is(err, nil)
	defer file.Close()
	c.is(c.Put(c.t.Context(), "file", file), nil)
	c.equal(c.read("file", 0, -1), content)

	broken := errors.New("the source broke")
	c.is(c.Put(c.t.Context(), "broken", io.MultiReader(strings.NewReader(content), iotest.ErrReader(broken))), broken)
	c.equal(fmt.Sprint(c.walk("")), "[file stream]")
	c.is(c.RemoveFolder(c.t.Context(), ""), nil)
}

func testFolders(c checker) {
	ctx := c.t.Context()
	c.equal(c.list("absent", ""), "[] []")
	for _, folder := range []string{"empty", "empty", "full"} {
		c.is(c.MakeFolder(ctx, folder), nil)
	}
	for _, key := range []string{"full/1", "full/2", "full/3", "full/deep/4", "fuller/5", "top"} {
		c.put(key, "x")
	}
	c.equal(c.list("", "")+c.list("empty", "")+c.list("full", "1"), "[top] [empty full fuller][] [][2 3] [deep]")
	c.equal(fmt.Sprint(c.walk("full")), "[full/1 full/2 full/3 full/deep/4]")
	for _, folder := range []string{"full", "empty", "absent"} {
		c.is(c.RemoveFolder(ctx, folder), nil)
	}
	c.equal(c.list("", ""), "[top] [fuller]")
}

// testMany needs more than one page of S3's listing.
func testMany(c checker) {
	if !strings.HasPrefix(c.URI(), "s3:") {
		c.t.Skip("only S3's pages are small enough to fill")
	}
	const writers, each = 8, 130
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for i := range each {
				if err := c.PutIfAbsent(c.t.Context(), fmt.Sprint(writer, "-", i), nil); err != nil {
					c.t.Error(err)
				}
			}
		})
	}
	group.Wait()
	files, _, err := c.List(c.t.Context(), "")
	c.equal(fmt.Sprint(len(files), len(c.walk("")), err), fmt.Sprint(writers*each, writers*each, nil))
	c.is(c.RemoveFolder(c.t.Context(), ""), nil)
	c.equal(c.list("", ""), "[] []")
}

func testRace(c checker) {
	for round := range 20 {
		var winners atomic.Int32
		var group sync.WaitGroup
		for writer := range 8 {
			group.Go(func() {
				key, content := fmt.Sprint(round), bytes.Repeat([]byte{byte(writer)}, 1000)
				err := c.PutIfAbsent(c.t.Context(), key, content)
				stored, _ := c.Get(c.t.Context(), key)
				if err == nil {
					winners.Add(1)
				}
				if err != nil && !errors.Is(err, fs.ErrExist) || (err == nil) != bytes.Equal(stored, content) || len(stored) != len(content) {
					c.t.Errorf("writer %d got %v, and found %d bytes", writer, err, len(stored))
				}
			})
		}
		group.Wait()
		c.equal(fmt.Sprint(winners.Load()), "1")
	}
}
