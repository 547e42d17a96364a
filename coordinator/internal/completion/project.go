package completion

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/options"
	"tenon/coordinator/internal/project"
)

// workplace gives the names in the project that a line is about, without parsing it. What cannot be read gives none.
type workplace struct {
	ctx  context.Context
	line *options.Line
	env  map[string]string
}

// isPlain keeps out names that would mean something to a shell.
func isPlain(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:", r)
	})
}

func (w workplace) option(name string) string {
	upper := strings.ToUpper(name)
	return cmp.Or(w.line.Text(name), w.env["DBT_ENGINE_"+upper], w.env["DBT_"+upper])
}

func (w workplace) root() *project.Root {
	dir, _ := os.Getwd()
	flags := invocation.Flags{ProjectDir: w.option("project_dir"), ProfilesDir: w.option("profiles_dir")}
	root, _ := project.Locate(&invocation.Invocation{Dir: dir, Env: w.env, Flags: flags}, &events.Log{})
	return root
}

// nodeNames goes by the names of files, which is quick and never stale.
func (w workplace) nodeNames() []string {
	root := w.root()
	if _, err := os.Stat(filepath.Join(root.Dir, project.ProjectFile)); err != nil {
		return nil
	}
	set, err := root.LoadAlone(w.ctx)
	if err != nil {
		return nil
	}
	var names []string
	paths := set.Root.Paths
	for _, folder := range slices.Concat(paths.Models, paths.Seeds, paths.Snapshots) {
		_ = fs.WalkDir(os.DirFS(set.Root.Abs(folder)), ".", func(path string, _ fs.DirEntry, _ error) error {
			for _, extension := range []string{".sql", ".py", ".csv"} {
				if name, _, found := strings.Cut(filepath.Base(path)+".", extension+"."); found && !strings.HasPrefix(name, ".") {
					names = append(names, name)
				}
			}
			return nil
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (w workplace) selectors() (names []string) {
	file, _ := project.ReadMapping(filepath.Join(w.root().Dir, project.SelectorsFile), project.SelectorsFile)
	if list := file.Get("selectors"); list.IsSequence() {
		for _, item := range list.Items {
			if name, ok := item.Get("name").Str(); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

// profileNames lists the profiles, or the targets of the one in use.
func (w workplace) profileNames(targets bool) []string {
	root := w.root()
	profiles, _ := project.ReadMapping(filepath.Join(root.ProfilesDir, project.ProfilesFile), project.ProfilesFile)
	if !targets {
		return profiles.Names()
	}
	file, _ := project.ReadMapping(filepath.Join(root.Dir, project.ProjectFile), project.ProjectFile)
	own, _ := file.Get("profile").Str()
	return profiles.Get(cmp.Or(w.option("profile"), own)).Get("outputs").Names()
}
