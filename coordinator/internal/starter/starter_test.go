package starter

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/project/projecttest"
	"tenon/coordinator/internal/py"
	"tenon/sdk/adapterv1"
)

type tree = projecttest.Files

// script answers questions in turn, and notes which were secret.
type script struct {
	answers, secret []string
}

func (s *script) Ask(question Question) (string, error) {
	if len(s.answers) == 0 {
		return "", io.EOF
	}
	if question.Secret {
		s.secret = append(s.secret, question.Text)
	}
	answer := s.answers[0]
	s.answers = s.answers[1:]
	return answer, nil
}

func describe(context.Context, string) (*adapterv1.Description, error) {
	return &adapterv1.Description{ProfileKeys: []*adapterv1.ProfileKey{
		{Name: "path", Prompt: true, Type: "text", Help: "the file, such as dev.db", Default: &adapterv1.Value{Kind: &adapterv1.Value_Text{Text: ":memory:"}}},
		{Name: "port", Required: true, Type: "integer"},
		{Name: "password", Prompt: true, Secret: true, Type: "text"},
		{Name: "role", Prompt: true, Type: "text"},
		{Name: "retries", Type: "integer"},
	}}, nil
}

func run(f *projecttest.Fixture, name string, prompter *script) (Result, error) {
	root, _ := project.Locate(f.Invocation, f.Log)
	return Run(f.T.Context(), root, Options{
		Invocation: f.Invocation, Log: f.Log, Prompter: prompter, Adapters: []string{"one", "two"}, Describe: describe, Name: name,
	})
}

func checkProfile(f *projecttest.Fixture, want string) {
	f.T.Helper()
	root, err := project.Locate(f.Invocation, f.Log)
	f.Must(err)
	profile, err := root.LoadProfile(f.T.Context())
	f.Must(err)
	if got := profile.TargetName + " " + profile.Type + " " + py.Repr(profile.Keys); got != want {
		f.T.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNewProject(t *testing.T) {
	f := projecttest.New(t, nil)
	prompter := &script{answers: []string{"no", "3", "2", "", "", "high", "5432", "007 ", "", ""}}
	result, err := run(f, "my-shop", prompter)
	f.Must(err)
	f.Invocation.Dir = result.Dir
	checkProfile(f, "dev two {'path': 'dev.db', 'port': 5432, 'password': '007 '}")
	set, err := f.Load()
	f.Must(err)
	found, err := project.ReadFiles(t.Context(), set)
	f.Must(err)
	if set.Root.Name != "no" || len(found) != 3 || !strings.Contains(f.Read(".gitignore"), "target/") {
		t.Errorf("the project %q has %d files", set.Root.Name, len(found))
	}
	info, err := os.Stat(filepath.Join(f.Invocation.Env["HOME"], ".dbt", "profiles.yml"))
	f.Must(err)
	if info.Mode().Perm() != 0o600 || strings.Join(prompter.secret, " ") != "password" {
		t.Errorf("the mode is %v, and the secret questions are %q", info.Mode(), prompter.secret)
	}
}

func TestNothingIsLeftBehindOrOverwritten(t *testing.T) {
	f := projecttest.New(t, tree{"taken/file": "mine"})
	_, err := run(f, "taken", &script{})
	f.MustFail(err, "already exists")
	_, err = run(f, "shop", &script{answers: []string{"1"}})
	f.MustFail(err, "EOF")
	f.Invocation.Flags.Profile = "missing"
	_, err = run(f, "shop", &script{})
	f.MustFail(err, "Could not find profile")
	if entries, _ := os.ReadDir(f.Invocation.Dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

const template = `
fixed: {type: one, target: mine}
prompts:
  _choose_login:
    key: {_fixed_method: key, keyfile: {hint: a path}}
    token: {_fixed_method: token, token: {hide_input: true}}
  port: {default: 1}
`

func TestTemplateAndExistingProfiles(t *testing.T) {
	const others = "# Keep me.\n\nother:   {outputs: {a: {type: x}}}"
	f := projecttest.New(t, tree{"dbt_project.yml": "name: shop\nprofile: shop", "profiles.yml": others, templateFile: template})
	_, err := run(f, "", &script{answers: []string{"token", "otter", "2"}})
	f.Must(err)
	checkProfile(f, "mine one {'method': 'token', 'token': 'otter', 'port': 2}")
	if !strings.HasPrefix(f.Read("profiles.yml"), others) {
		t.Errorf("profiles.yml is:\n%s", f.Read("profiles.yml"))
	}

	f.Write(tree{"profiles.yml": f.Read("profiles.yml") + "    prod: {type: two} # Keep me too.\n"})
	_, err = run(f, "", &script{answers: []string{""}})
	f.Must(err)
	checkProfile(f, "mine one {'method': 'token', 'token': 'otter', 'port': 2}")
	_, err = run(f, "", &script{answers: []string{"y", "1", "k.json", ""}})
	f.Must(err)
	checkProfile(f, "mine one {'method': 'key', 'keyfile': 'k.json', 'port': 1}")
	if text := f.Read("profiles.yml"); !strings.Contains(text, "# Keep me.") || !strings.Contains(text, "prod: {type: two} # Keep me too.") {
		t.Errorf("profiles.yml is:\n%s", text)
	}
}

func TestASharedTargetIsNotReplaced(t *testing.T) {
	const profiles = "shop: {outputs: {mine: &base {type: one}, prod: {<<: *base}}}"
	f := projecttest.New(t, tree{"dbt_project.yml": "name: shop\nprofile: shop", "profiles.yml": profiles, templateFile: template})
	_, err := run(f, "", &script{answers: []string{"y", "1", "k.json", ""}})
	f.MustFail(err, "edit the file by hand")
	if f.Read("profiles.yml") != profiles {
		t.Error("profiles.yml was changed")
	}
}

func TestABrokenTemplateIsLeftAside(t *testing.T) {
	f := projecttest.New(t, tree{"dbt_project.yml": "name: shop\nprofile: shop", templateFile: "prompts: {host: 1}"})
	_, err := run(f, "", &script{answers: []string{"one", "a.db", "1", "", "", ""}})
	f.Must(err)
	checkProfile(f, "dev one {'path': 'a.db', 'port': 1}")
	if !strings.Contains(f.Logged(), "profile_template.yml:1:17") {
		t.Errorf("the log is:\n%s", f.Logged())
	}
}
