package objectstore_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tenon/plugins/objectstore"
	"tenon/plugins/objectstore/storetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDisk(t *testing.T) {
	storetest.Run(t, must(objectstore.Open(t.Context(), t.TempDir(), objectstore.Config{})))
}

func TestLocations(t *testing.T) {
	here := must(os.Getwd())
	for uri, want := range map[string]string{
		"/a/b%20c/": "/a/b%20c", "file:///a/b%20c": "/a/b c", "file:/a": "/a", "file://localhost/a": "/a", "/": "/",
		"data/../x": here + "/x", "file://data": here + "/data", "./a://b": here + "/a:/b",
		"": "is empty", "gs://bucket": `the storage scheme "gs" is not supported`, "s3://": "must name a bucket", "s3://me:hidden@bucket": "no password",
	} {
		store, err := objectstore.Open(t.Context(), uri, objectstore.Config{})
		if err == nil && store.URI() != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden")) {
			t.Errorf("%q gave %q and %v, want %q", uri, store.URI(), err, want)
		}
	}
}

func TestLocateStaysInTheBucket(t *testing.T) {
	store := objectstore.NewStore(&memory{}, "s3://bucket").Sub("table")
	for uri, want := range map[string]string{"s3a://bucket/a/b": "s3://bucket/a/b", "s3://other/a": "", "/a": "", "file:///a": "", "az://bucket/a": ""} {
		if top, key, found := store.Locate(uri); found != (want != "") || found && top.Path(key) != want {
			t.Errorf("%s gave %q, %v", uri, key, found)
		}
	}
}

func TestWalkFollowsLinksWithoutLooping(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	for _, err := range []error{
		os.WriteFile(filepath.Join(outside, "file"), nil, 0o600), os.Symlink(outside, filepath.Join(root, "link")),
		os.Symlink(root, filepath.Join(outside, "back")), os.Symlink("nowhere", filepath.Join(root, "broken")),
	} {
		must(0, err)
	}
	var keys []string
	for file, err := range must(objectstore.Open(t.Context(), root, objectstore.Config{})).Walk(t.Context(), "") {
		keys = append(keys, must(file, err).Key)
	}
	if fmt.Sprint(keys) != "[link/file]" {
		t.Errorf("found %q", keys)
	}
}
