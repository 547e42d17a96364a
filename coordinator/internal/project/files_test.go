package project_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/project/projecttest"
)

func readFiles(f *projecttest.Fixture) ([]*project.File, error) {
	set, err := f.Load()
	f.Must(err)
	return project.ReadFiles(f.T.Context(), set)
}

func TestFilesByRole(t *testing.T) {
	tree := files{"dbt_project.yml": "name: shop\nmodel-paths: [./models, models/in/]\nflags: {allow_jinja_file_extensions: true}",
		"dbt_packages/pkg/dbt_project.yml": "name: pkg"}
	for _, path := range strings.Fields(`models/a.SQL models/b.sql.j2 models/c.py models/in/d.e.sql models/.hidden.sql models/#a.sql models/x.txt
		models/p.yaml models/doc.md seeds/s.CSV tests/t.sql tests/generic/g.sql tests/fixtures/f.csv elsewhere/l.sql dbt_packages/pkg/macros/m.sql`) {
		tree[path] = ""
	}
	f := projecttest.New(t, tree)
	f.Must(os.Symlink("../elsewhere/l.sql", f.Invocation.Abs("models/link.sql")))
	f.Must(os.Symlink("..", f.Invocation.Abs("models/loop")))
	found, err := readFiles(f)
	f.Must(err)
	var got []string
	for _, file := range found {
		got = append(got, fmt.Sprint(file.Role, " ", file.Shown(), " ", file.Relative, " ", file.Name, " ", file.Extension))
	}
	line := func(role project.Role, rest string) string { return fmt.Sprint(role, " ", rest) }
	check(t, "files", strings.Join(got, "\n"), strings.Join([]string{
		line(project.RoleGenericTest, "tests/generic/g.sql g.sql g .sql"),
		line(project.RoleModel, "./models/a.SQL a.SQL a .sql"),
		line(project.RoleModel, "./models/b.sql.j2 b.sql.j2 b .sql"),
		line(project.RoleModel, "./models/c.py c.py c .py"),
		line(project.RoleModel, "models/in/d.e.sql d.e.sql d.e .sql"),
		line(project.RoleModel, "./models/link.sql link.sql link .sql"),
		line(project.RoleSingularTest, "tests/t.sql t.sql t .sql"),
		line(project.RoleSeed, "seeds/s.CSV s.CSV s .csv"),
		line(project.RoleDocs, "./models/doc.md doc.md doc .md"),
		line(project.RoleProperties, "./models/p.yaml p.yaml p .yaml"),
		line(project.RoleFixture, "tests/fixtures/f.csv f.csv f .csv"),
		line(project.RoleMacro, "dbt_packages/pkg/macros/m.sql m.sql m .sql"),
	}, "\n"))
}

func TestIgnoreFile(t *testing.T) {
	for rules, want := range map[string]string{
		"# b.sql\n":                "[a.sql b.sql old/a.sql old/deep/c.sql]",
		"a.sql\r\n":                "[b.sql old/deep/c.sql]",
		"/a.sql\nb.sql/":           "[a.sql b.sql old/a.sql old/deep/c.sql]",
		"models/a.sql":             "[b.sql old/a.sql old/deep/c.sql]",
		"old/":                     "[a.sql b.sql]",
		"models/**/c.*":            "[a.sql b.sql old/a.sql]",
		"*.sql\n!models/old/a.sql": "[old/a.sql]",
		"models/old/*\n{a,b}.sql":  "[a.sql b.sql]",
	} {
		f := projecttest.New(t, files{"dbt_project.yml": "name: a", ".dbtignore": rules,
			"models/a.sql": "", "models/b.sql": "", "models/old/a.sql": "", "models/old/deep/c.sql": ""})
		found, err := readFiles(f)
		f.Must(err)
		var got []string
		for _, file := range found {
			got = append(got, file.Relative)
		}
		check(t, rules, got, want)
	}
}

func TestChecksums(t *testing.T) {
	// Rows of five bytes put a line end across every sort of boundary between reads.
	f := projecttest.New(t, files{"dbt_project.yml": "name: a",
		"models/a.sql": "\uFEFF  select\r\n\t1  ", "seeds/b.csv": "\r\n" + strings.Repeat("1,2\r\n", 300_000) + " "})
	found, err := readFiles(f)
	f.Must(err)
	check(t, "code", found[0].Stripped(), "select\r\n\t1")
	check(t, "model", found[0].Checksum, fmt.Sprintf("%x", sha256.Sum256([]byte("select 1"))))
	check(t, "seed", found[1].Checksum, fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSpace(strings.Repeat("1,2\n", 300_000))))))
}

func TestUnreadableFilesAreNamedAndTheRestAreRead(t *testing.T) {
	f := projecttest.New(t, files{"dbt_project.yml": "name: a", "models/good.sql": "", "models/latin.sql": "\n-- caf\xe9", "models/huge.sql": ""})
	f.Must(os.Symlink("gone", f.Invocation.Abs("models/broken.sql")))
	f.Must(os.Truncate(f.Invocation.Abs("models/huge.sql"), project.MaxFileBytes+1))
	found, err := readFiles(f)
	f.MustFail(err, "models/latin.sql:2:7", "models/broken.sql: cannot be read", "models/huge.sql: the file is over the limit")
	check(t, "files read", len(found), "1")
}
