package s3store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tenon/plugins/objectstore"
)

// serve gives options that lead to a handler, with dummy keys.
func serve(t *testing.T, handler http.HandlerFunc) map[string]string {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return map[string]string{"AWS_ENDPOINT_URL": server.URL, "aws_allow_http": "true", "aws_access_key_id": "dummy", "aws_secret_access_key": "dummysecret"}
}

func openStore(t *testing.T, config objectstore.Config) objectstore.Store {
	t.Helper()
	store, err := objectstore.Open(t.Context(), "s3://bucket/prefix", config, Driver)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>no</Message></Error>", code)
}

func TestAConflictingWriteIsSentAgain(t *testing.T) {
	var conditions []string
	store := openStore(t, objectstore.Config{Options: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if conditions = append(conditions, r.URL.Path+" "+r.Header.Get("If-None-Match")); len(conditions) == 1 {
			refuse(w, http.StatusConflict, "ConditionalRequestConflict")
		} else {
			refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
		}
	})})
	err := store.PutIfAbsent(t.Context(), "key", []byte("x"))
	if !errors.Is(err, fs.ErrExist) || fmt.Sprint(conditions) != "[/bucket/prefix/key * /bucket/prefix/key *]" {
		t.Errorf("got %v after %q", err, conditions)
	}
}

func TestAMissingBucketIsNotAMissingFile(t *testing.T) {
	store := openStore(t, objectstore.Config{Options: serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "NoSuchBucket") })})
	if _, err := store.Get(t.Context(), "key"); errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), "cannot read s3://bucket/prefix/key: NoSuchBucket") {
		t.Errorf("got %v", err)
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	options := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	options["timeout"], options["max_retries"] = "50ms", "0"
	if _, err := openStore(t, objectstore.Config{Options: options}).Get(t.Context(), "key"); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestWhoIsAsking(t *testing.T) {
	keyless := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		if parts := strings.Split(scope, "/"); len(parts) > 2 {
			fmt.Fprint(w, parts[0], " ", parts[2], " ", r.Header.Get("X-Amz-Security-Token"))
		}
	})
	delete(keyless, "aws_access_key_id")
	delete(keyless, "aws_secret_access_key")
	file := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(file, []byte("[profile work]\nregion = eu-north-1\naws_access_key_id = profiled\naws_secret_access_key = dummy\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	env := map[string]string{
		"AWS_ACCESS_KEY_ID": "ambient", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_SESSION_TOKEN": "token",
		"AWS_CONFIG_FILE": file, "AWS_SHARED_CREDENTIALS_FILE": file + ".absent", "AWS_EC2_METADATA_DISABLED": "true",
	}
	for want, options := range map[string]map[string]string{
		"ambient us-east-1 token": {},
		"given eu-west-1 ":        {"access_key_id": "given", "secret_access_key": "dummy", "region_name": "eu-west-1"},
		"profiled eu-north-1 ":    {"profile_name": "work"},
		"":                        {"aws_skip_signature": "true"},
	} {
		maps.Copy(options, keyless)
		if got, err := openStore(t, objectstore.Config{Options: options, Env: env}).Get(t.Context(), "key"); err != nil || string(got) != want {
			t.Errorf("asked as %q (%v), want %q", got, err, want)
		}
	}

	var asked []string
	lives := []time.Duration{-time.Second, time.Hour}
	store := openStore(t, objectstore.Config{Options: keyless, Env: env, Renew: func(context.Context) (map[string]string, time.Time, error) {
		life := lives[0]
		lives = lives[1:]
		return map[string]string{"aws_access_key_id": life.String(), "aws_secret_access_key": "dummy"}, time.Now().Add(life), nil
	}})
	for range 3 {
		got, _ := store.Get(t.Context(), "key")
		asked = append(asked, string(got))
	}
	if got := strings.Join(asked, ""); got != "-1s us-east-1 1h0m0s us-east-1 1h0m0s us-east-1 " {
		t.Errorf("asked as %q", got)
	}
}

func TestBadOptionsAreRefusedByName(t *testing.T) {
	for name, value := range map[string]string{
		"aws_nonsense": "hidden", "aws_allow_http": "false", "timeout": "soon", "max_retries": "-1", "proxy_url": "::hidden",
		"aws_s3_locking_provider": "dynamodb", "aws_conditional_put": "disabled", "aws_secret_access_key": "",
	} {
		options := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
		options[name] = value
		_, err := objectstore.Open(t.Context(), "s3://bucket", objectstore.Config{Options: options}, Driver)
		if text := fmt.Sprint(err); !strings.Contains(text, strings.TrimPrefix(name, "aws_")) || strings.Contains(text, "hidden") {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
