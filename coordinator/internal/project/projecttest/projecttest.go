// Package projecttest sets up projects on disk for tests.
package projecttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
)

// Files maps paths to their text.
type Files = map[string]string

// Fixture is an invocation in a temporary folder, with a log that keeps its events.
type Fixture struct {
	T          testing.TB
	Invocation *invocation.Invocation
	Log        *events.Log
	Events     []*events.Event
}

// New writes the files into a new working directory. The home folder is elsewhere, and empty.
func New(t testing.TB, files Files) *Fixture {
	f := &Fixture{T: t, Log: &events.Log{}, Invocation: &invocation.Invocation{
		Command: "parse", Dir: t.TempDir(), ID: "id", StartedAt: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC),
		Env:   map[string]string{"HOME": t.TempDir()},
		Flags: invocation.Flags{VersionCheck: true, Print: true, IndirectSelection: "eager"},
	}}
	f.Log.Release(sink{f})
	f.Write(files)
	return f
}

type sink struct{ *Fixture }

func (sink) Wants(events.Level) bool     { return true }
func (s sink) Write(event *events.Event) { s.Events = append(s.Events, event) }

// Write adds or replaces files.
func (f *Fixture) Write(files Files) {
	for path, text := range files {
		path = f.Invocation.Abs(path)
		f.Must(os.MkdirAll(filepath.Dir(path), 0o777))
		f.Must(os.WriteFile(path, []byte(text), 0o666))
	}
}

// Read returns a file's text, or "" if it cannot be read.
func (f *Fixture) Read(path string) string {
	data, _ := os.ReadFile(f.Invocation.Abs(path))
	return string(data)
}

// Must ends the test on an error.
func (f *Fixture) Must(err error) {
	f.T.Helper()
	if err != nil {
		f.T.Fatal(err)
	}
}

// MustFail reports an error that is missing, or lacks any of the given texts.
func (f *Fixture) MustFail(err error, texts ...string) {
	f.T.Helper()
	if err == nil {
		f.T.Fatalf("no error; want %q", texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			f.T.Errorf("the error lacks %q:\n%v", text, err)
		}
	}
}

// Logged returns the log so far, as lines of "EventName: message".
func (f *Fixture) Logged() string {
	var text strings.Builder
	for _, event := range f.Events {
		text.WriteString(event.Kind.Name + ": " + event.Message + "\n")
	}
	return text.String()
}

// Load loads the project and its packages for a target called dev, with no profile.
func (f *Fixture) Load() (*project.Set, error) {
	root, err := project.Locate(f.Invocation, f.Log)
	if err != nil {
		return nil, err
	}
	return root.Load(f.T.Context(), nil, py.DictOf("name", "dev"))
}
