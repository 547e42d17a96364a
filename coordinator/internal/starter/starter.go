// Package starter is `tenon init`. Outside a project it writes a new one; inside
// or outside, it asks for a warehouse's settings and saves them as a profile.
//
// The questions come from the project's profile_template.yml, or else from the
// keys that the adapter declares. A Prompter puts them to the user.
package starter

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/project"
	"tenon/sdk/adapterv1"
)

//go:embed files
var files embed.FS

// Options are the command's arguments and its ways to reach the user and the adapters.
type Options struct {
	Invocation *invocation.Invocation
	Log        *events.Log
	Prompter   Prompter
	// Adapters lists the installed adapters' types, and Describe starts one to ask for its keys.
	Adapters []string
	Describe func(ctx context.Context, adapter string) (*adapterv1.Description, error)
	// Name is the new project's, or "" to ask for one.
	Name string
	// SkipProfile leaves profiles.yml alone.
	SkipProfile bool
}

// Result says what there is to check with `debug`.
type Result struct {
	// Dir is the project's absolute folder.
	Dir string
	// HasProfile is set when the project's profile is in profiles.yml.
	HasProfile bool
}

type setup struct {
	Options
	root *project.Root
}

// Run does what `init` does. root is from project.Locate, whose error may have been project.ErrNotFound.
func Run(ctx context.Context, root *project.Root, options Options) (Result, error) {
	s := &setup{Options: options, root: root}
	if _, err := os.Stat(filepath.Join(root.Dir, project.ProjectFile)); err != nil {
		return s.newProject(ctx)
	}
	if s.Invocation.Flags.Profile != "" {
		return Result{}, diag.New(diag.Runtime, diag.Pos{}, "--profile is for a new project, and there is one already in %s", root.Dir).
			WithHint("change `profile` in its %s", project.ProjectFile)
	}
	if s.SkipProfile {
		return Result{Dir: root.Dir}, nil
	}
	name, err := root.ProfileName(ctx)
	if err != nil {
		return Result{}, err
	}
	err = s.setUpProfile(ctx, name, filepath.Join(root.Dir, templateFile))
	return Result{Dir: root.Dir, HasProfile: err == nil}, err
}

func (s *setup) newProject(ctx context.Context) (Result, error) {
	name, err := s.projectName()
	if err != nil {
		return Result{}, err
	}
	dir := filepath.Join(s.Invocation.Dir, name)
	if _, err := os.Lstat(dir); err == nil {
		return Result{}, diag.New(diag.Runtime, diag.Pos{}, "A project called %s already exists here.", name).
			WithHint("choose another name, or run `tenon init` inside it to set up its profile")
	}
	// The questions come first, so that giving up on them leaves nothing behind.
	profile := s.Invocation.Flags.Profile
	switch {
	case profile != "":
		err = s.checkProfileExists(profile)
	case !s.SkipProfile:
		err = s.setUpProfile(ctx, name, "")
	}
	if err != nil {
		return Result{}, err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return Result{}, err
	}
	if err := writeProject(dir, name, cmp.Or(profile, name)); err != nil {
		return Result{}, errors.Join(err, os.RemoveAll(dir))
	}
	next := "tenon build"
	if s.root.ProfilesDir == s.Invocation.Dir {
		next += " --profiles-dir .."
	}
	s.tell("ProjectCreated", "A026", events.Data{"project_name": name},
		"Your new project \"%s\" was created. To build it:\n\n  cd %[1]s\n  %s\n", name, next)
	return Result{Dir: dir, HasProfile: profile != "" || !s.SkipProfile}, nil
}

func (s *setup) projectName() (string, error) {
	if s.Name != "" {
		err := project.CheckName(s.Name)
		if err == nil {
			return s.Name, nil
		}
		s.Log.Notef(events.Warn, "%v", err)
	}
	return ask(s, Question{Text: "Enter a name for your project (letters, digits, underscore)"}, func(answer string) (string, error) {
		return answer, project.CheckName(answer)
	})
}

func writeProject(dir, name, profile string) error {
	// In quotes, since YAML would read a name such as "no" as something else.
	names := strings.NewReplacer("PROJECT_NAME", strconv.Quote(name), "PROFILE_NAME", strconv.Quote(profile))
	write := func(path, text string) error {
		path = filepath.Join(dir, path)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666))
	}
	for _, folder := range []string{"analyses", "macros", "seeds", "snapshots", "tests"} {
		if err := write(folder+"/.gitkeep", ""); err != nil {
			return err
		}
	}
	return fs.WalkDir(files, "files", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := files.ReadFile(path)
		if err != nil {
			return err
		}
		if path = strings.TrimPrefix(path, "files/"); path == "gitignore" {
			// Kept without its dot, so that it does not rule over tenon's own source.
			path = ".gitignore"
		}
		return write(path, names.Replace(string(text)))
	})
}

func (s *setup) tell(name, code string, data events.Data, format string, args ...any) {
	s.Log.Emit(events.Event{Kind: events.Kind{Name: name, Code: code}, Level: events.Info, Data: data, Message: fmt.Sprintf(format, args...)})
}
