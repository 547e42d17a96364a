package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"tenon/sdk"
)

// TestMain lets the test binary serve as the catalog that its tests start, or as a host that dies.
func TestMain(m *testing.M) {
	switch {
	case filepath.Base(os.Args[0]) == "tenon-catalog-my-fake":
		Serve(Description{Version: "1", Files: true, ExternalLocations: true}, func(_ Entry, config *fakeConfig) (*fake, error) {
			return &fake{config: config}, nil
		})
	case os.Getenv("FAKE_HOST") != "":
		if _, err := Start(context.Background(), sdk.MapOf(map[string]any{"type": "my_fake", "root": os.Getenv("FAKE_HOST")}), "."); err != nil {
			fmt.Println(err)
		}
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
	default:
		os.Exit(m.Run())
	}
}

type fakeConfig struct {
	Root     string            `key:"root,required,safe"`
	User     string            `key:"user"`
	Password string            `key:"password,secret"`
	Options  map[string]string `key:"options"`
}

// fake is a storage catalog that overrides Replace. A schema's name says what to do.
type fake struct {
	Catalog
	config *fakeConfig
}

func (f *fake) CreateSchema(_ context.Context, schema string) error {
	switch schema {
	case "panic":
		panic("oops")
	case "exit":
		os.Exit(3)
	}
	return fmt.Errorf("refused %s and %s\xff", f.config.Password, f.config.Options["api_token"])
}

func (f *fake) Locate(_ context.Context, table Table, _ Access) (Location, error) {
	return Location{URI: f.config.Root + "/" + table.Path(), Inherit: table.Identifier == "plain"}, nil
}

// Replace reads no further than it was told to, as an Arrow reader stops at its end marker.
func (f *fake) Replace(_ context.Context, write Write, match Match) error {
	keys, err := io.ReadAll(match.Keys)
	if err != nil || write.Table.Identifier == "refused" {
		return errors.Join(err, Conflict(write.Table))
	}
	rows := make([]byte, 3*pieceBytes)
	if _, err := io.ReadFull(write.Rows, rows); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(f.config.Root, write.Table.Identifier), append(keys, rows...), 0o600)
}

func (f *fake) Close() error {
	return os.WriteFile(filepath.Join(f.config.Root, "closed"), []byte("closed"), 0o600)
}

func install(t *testing.T) {
	t.Helper()
	folder := t.TempDir()
	self, err := os.Executable()
	if err = errors.Join(err, os.Symlink(self, filepath.Join(folder, "tenon-catalog-my-fake"))); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TENON_PLUGIN_DIR", folder)
}

func startFake(t *testing.T) (c *Client, root string) {
	t.Helper()
	install(t)
	root = t.TempDir()
	c, err := Start(t.Context(), sdk.MapOf(map[string]any{
		"name": "n", "type": "my_fake", "schema": "s", "root": root, "user": "ann", "password": "hunter2",
		"options": map[string]any{"api_token": "t0ken", "region": "north"},
	}), root)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c, root
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	failure := sdk.FailureOf(err)
	for _, part := range parts {
		if text := failure.GetMessage() + "\n" + failure.GetHint(); !strings.Contains(text, part) {
			t.Errorf("the error %q lacks %q", text, part)
		}
	}
}

func TestWrongEntries(t *testing.T) {
	install(t)
	for want, entry := range map[string]map[string]any{
		"cannot be a catalog's type":            {"type": "../my_fake"},
		"no executable tenon-catalog-my-custom": {"type": "my_custom"},
		`did you mean "password"?`:              {"type": "my_fake", "root": "x", "pasword": "p"},
		`"root" is missing`:                     {"type": "my_fake"},
	} {
		_, err := Start(t.Context(), sdk.MapOf(entry), t.TempDir())
		wantError(t, err, want)
	}
}

func TestOnlySafeKeysAreShown(t *testing.T) {
	c, _ := startFake(t)
	var shown []string
	for _, entry := range c.Values.GetEntries() {
		shown = append(shown, entry.GetKey())
	}
	if !slices.Equal(shown, []string{"name", "type", "schema", "root"}) || !slices.Equal(c.Secrets, []string{"hunter2", "t0ken"}) {
		t.Errorf("shown: %q; secret: %q", shown, c.Secrets)
	}
	wantError(t, c.CreateSchema(t.Context(), "s"), "refused ***** and *****\uFFFD")
}

func TestCrashesAreErrors(t *testing.T) {
	c, _ := startFake(t)
	wantError(t, c.CreateSchema(t.Context(), "panic"), "crashed: oops")
	wantError(t, c.CreateSchema(t.Context(), "exit"), "the my_fake catalog stopped unexpectedly")
}

func TestNamesStayUnderTheRoot(t *testing.T) {
	c, root := startFake(t)
	for _, name := range []string{"", ".", "..", "../../x", `a\b`, "a\x00"} {
		_, err := c.Locate(t.Context(), Table{Schema: "s", Identifier: name}, ToOverwrite)
		wantError(t, err, "cannot be the name of a table")
		wantError(t, c.DropSchema(t.Context(), name), "cannot be the name of a schema")
	}
	for _, location := range []string{"/etc/x", "s3://b/x", ".", "a/..", "a/../../x", `..\x`, `C:\x`} {
		_, err := c.Locate(t.Context(), Table{Location: location}, ToRead)
		wantError(t, err, "external.location", "not a path under")
	}
	wantError(t, c.DropTable(t.Context(), Table{Location: "a"}), "can only be read")
	if found, err := c.Locate(t.Context(), Table{Location: "a/../b//**/*.csv"}, ToRead); err != nil || found.URI != root+"/b/**/*.csv" {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestOverridesFollowMethods(t *testing.T) {
	c, _ := startFake(t)
	for name, want := range map[string]bool{"orders": true, "plain": false} {
		found, err := c.Locate(t.Context(), Table{Schema: "s", Identifier: name}, ToChange)
		if err != nil || found.Overrides(OpReplace) != want || found.Overrides(OpMerge) {
			t.Errorf("%s: got %v, %v", name, found, err)
		}
	}
}

func TestWriteLandsOnlyWhenItsStreamEnds(t *testing.T) {
	c, root := startFake(t)
	keys, rows := bytes.Repeat([]byte("k"), pieceBytes+1), bytes.Repeat([]byte("row"), pieceBytes)
	replace := func(name string, rows io.Reader) error {
		return c.Replace(t.Context(), Write{Table: Table{Schema: "s", Identifier: name}, Rows: rows}, Match{Keys: bytes.NewReader(keys)})
	}
	failed := errors.New("the query failed")
	if err := replace("broken", io.MultiReader(bytes.NewReader(rows), iotest.ErrReader(failed))); !errors.Is(err, failed) {
		t.Errorf("a broken stream gave %v", err)
	}
	if err := replace("refused", bytes.NewReader(bytes.Repeat(rows, 8))); !IsConflict(err) {
		t.Errorf("an early answer gave %v", err)
	}
	if err := replace("whole", bytes.NewReader(rows)); err != nil {
		t.Fatal(err)
	}
	c.Close()
	if got, _ := os.ReadFile(filepath.Join(root, "whole")); !bytes.Equal(got, append(keys, rows...)) {
		t.Errorf("the catalog got %d other bytes", len(got))
	}
	if _, err := os.Stat(filepath.Join(root, "broken")); err == nil {
		t.Error("a broken stream was committed")
	}
}
