package adapter

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"tenon/coordinator/internal/events"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/host"
)

func TestFindPrefersThePluginFolder(t *testing.T) {
	inv, other := install(t, "my-store"), install(t, "my-store")
	inv.Env["PATH"] = other.Dir
	want := host.Binary{Type: "my_store", Path: filepath.Join(inv.Dir, "tenon-adapter-my-store")}
	if found, err := Find(inv, "my_store"); err != nil || found != want {
		t.Errorf("Find = %v, %v; want %v", found, err, want)
	}
	if all := Installed(inv); !slices.Equal(all, []host.Binary{want}) {
		t.Errorf("Installed = %v", all)
	}
}

func TestMissListsPlacesAndSuggests(t *testing.T) {
	inv := install(t, "postgres")
	inv.Env["PATH"] = "/usr/local/tools"
	_, err := Find(inv, "postgrse")
	wantError(t, err, "tenon-adapter-postgrse", inv.Dir, "/usr/local/tools", `did you mean "postgres"?`)
}

func TestVersionMismatchNamesBoth(t *testing.T) {
	inv := install(t, "fake")
	inv.Env["FAKE_NEWER"] = "1"
	_, err := Start(t.Context(), inv, "fake", &events.Log{})
	wantError(t, err, "tenon-adapter-fake speaks version 42", "speaks version 1")
}

func TestProgramThatIsNoPlugin(t *testing.T) {
	inv := install(t, "fake")
	script := "#!/bin/sh\necho 'libstore.so is missing' >&2\nexit 1\n"
	if err := os.WriteFile(filepath.Join(inv.Dir, binaryPrefix+"broken"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	_, err := Start(t.Context(), inv, "broken", &events.Log{})
	wantError(t, err, "did not start", "libstore.so is missing")
}

func TestCrashIsAnError(t *testing.T) {
	target := openFake(t)
	session := target.Session(t.Context())
	_, err := session.Do(&pb.Execute{Sql: "crash"})
	wantError(t, err, "the fake adapter stopped unexpectedly", "exit status 2")
	_, err = session.Do(&pb.Execute{Sql: "anything"})
	wantError(t, err, "stopped unexpectedly")
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	// t.TempDir's name may be too long for a socket.
	sockets, err := os.MkdirTemp("", "s")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(sockets)
	inv := install(t, "fake")
	t.Setenv("TMPDIR", sockets)
	started, err := Start(t.Context(), inv, "fake", &events.Log{})
	if err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(sockets); len(left) > 0 {
		t.Errorf("a running plugin keeps %v", left)
	}
	started.Close()
	if !started.process.Exited() {
		t.Error("the plugin still runs")
	}
}
