package jinja

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/py"
)

// fixture is a template and what Jinja2 makes of it. testdata/generate.py describes the files.
type fixture struct {
	file, source string
	line         int
	want         string
	wantError    bool
}

func readFixtures(t testing.TB) []fixture {
	t.Helper()
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	signs := strings.NewReplacer("␊", "\n", "␍", "\r", "␉", "\t")
	var fixtures []fixture
	for _, file := range files {
		lines := strings.Split(readFile(t, file), "\n")
		for i, line := range lines {
			if line == "" || strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "    ") {
				continue
			}
			f := fixture{file: filepath.Base(file), line: i + 1, source: signs.Replace(line)}
			if f.wantError = strings.HasPrefix(lines[i+1], "    error"); !f.wantError {
				if err := json.Unmarshal([]byte(lines[i+1]), &f.want); err != nil {
					t.Fatalf("%s:%d has no result; run generate.py", file, f.line)
				}
			}
			fixtures = append(fixtures, f)
		}
	}
	return fixtures
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func fixtureNames(t testing.TB) *py.Dict {
	t.Helper()
	names, err := py.ParseJSON(readFile(t, "testdata/names.json"))
	if err != nil {
		t.Fatal(err)
	}
	return names.(*py.Dict)
}

func (f fixture) render(t *testing.T) (string, error) {
	template, err := Parse(f.file, f.source, f.line)
	if err != nil {
		return "", err
	}
	names := Vars(fixtureNames(t), nil)
	if f.file == "native.txt" {
		v, err := template.RenderNative(t.Context(), names, Options{})
		return py.Repr(v), err
	}
	return template.Render(t.Context(), names, Options{Lenient: f.file == "lenient.txt"})
}

// checkDiagnostic requires a mistake that a user can find, and that is not the engine's own.
func checkDiagnostic(t *testing.T, source string, err error) {
	t.Helper()
	d, ok := errors.AsType[*diag.Diagnostic](err)
	if !ok || d.Kind != diag.Compilation || d.Pos.Line == 0 || d.Pos.Column == 0 || strings.Contains(d.Error(), "%!") && !strings.Contains(source, "!") {
		t.Errorf("%q: the error is not a placed compilation error: %#v", source, err)
	}
}

func TestAgreesWithJinja2(t *testing.T) {
	for _, f := range readFixtures(t) {
		t.Run(fmt.Sprintf("%s:%d", f.file, f.line), func(t *testing.T) {
			switch got, err := f.render(t); {
			case f.wantError && err == nil:
				t.Errorf("%s\n got %q\nwant an error", f.source, got)
			case f.wantError:
				checkDiagnostic(t, f.source, err)
			case err != nil:
				t.Errorf("%s\n got %v\nwant %q", f.source, err, f.want)
			case got != f.want:
				t.Errorf("%s\n got %q\nwant %q", f.source, got, f.want)
			}
		})
	}
}
