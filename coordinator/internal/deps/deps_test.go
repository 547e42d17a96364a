package deps

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/project/projecttest"
)

type files = projecttest.Files

// fixture is a project whose hub is a server of the test's own.
type fixture struct {
	*projecttest.Fixture
	routes *http.ServeMux
	url    string
}

func newFixture(t *testing.T, tree files) *fixture {
	f := &fixture{Fixture: projecttest.New(t, files{"dbt_project.yml": "name: shop"}), routes: http.NewServeMux()}
	server := httptest.NewServer(f.routes)
	t.Cleanup(server.Close)
	f.url = server.URL
	f.Invocation.Env["DBT_PACKAGE_HUB_URL"], f.Invocation.Env["PATH"] = f.url, os.Getenv("PATH")
	f.Write(tree)
	return f
}

func (f *fixture) deps(options Options) error {
	root, err := project.Locate(f.Invocation, f.Log)
	f.Must(err)
	set, err := root.LoadAlone(f.T.Context())
	f.Must(err)
	return Run(f.T.Context(), set, options)
}

func (f *fixture) checkInstalled(want string) {
	f.T.Helper()
	entries, _ := os.ReadDir(f.Invocation.Abs("dbt_packages"))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != want {
		f.T.Errorf("installed: %q, want %q", got, want)
	}
}

func (f *fixture) checkFile(path, want string) {
	f.T.Helper()
	if got := f.Read(path); !strings.Contains(got, want) {
		f.T.Errorf("%s is:\n%s\nand lacks:\n%s", path, got, want)
	}
}

func (f *fixture) serve(path string, body []byte) {
	f.routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })
}

// archive holds pkg/dbt_project.yml, and then the headers with no content. Errors are
// dropped, since some archives are meant to be malformed.
func archive(projectFile string, headers ...tar.Header) []byte {
	var buffer bytes.Buffer
	zipped := gzip.NewWriter(&buffer)
	writer := tar.NewWriter(zipped)
	_ = writer.WriteHeader(&tar.Header{Name: "pkg/dbt_project.yml", Size: int64(len(projectFile))})
	_, _ = io.WriteString(writer, projectFile)
	for _, header := range headers {
		_ = writer.WriteHeader(&header)
	}
	writer.Close()
	zipped.Close()
	return buffer.Bytes()
}

// publish puts a package on the hub. Each version comes with further JSON fields.
func (f *fixture) publish(location string, releases map[string]string) {
	_, name, _ := strings.Cut(location, "/")
	var entries []string
	for version, fields := range releases {
		path := "/files/" + name + version
		f.serve(path, archive("name: "+name+"\nversion: "+version))
		entries = append(entries, fmt.Sprintf(`%q: {"name": %q, "downloads": {"tarball": %q}%s}`, version, name, f.url+path, fields))
	}
	f.serve("/api/v1/"+location+".json", []byte(`{"versions": {`+strings.Join(entries, ",")+`}}`))
}

func TestLocalPackages(t *testing.T) {
	f := newFixture(t, files{
		"packages.yml":           "packages: [{local: libs/a}]",
		"libs/a/dbt_project.yml": "name: a", "libs/a/packages.yml": "packages: [{local: ../b}]",
		"libs/b/dbt_project.yml": "name: b", "libs/b/packages.yml": "packages: [{local: libs/a}]",
		"dbt_packages/stale/dbt_project.yml": "name: stale", "dbt_packages/notes.txt": "mine",
	})
	for range 2 {
		f.Must(f.deps(Options{}))
		f.checkInstalled("a b notes.txt")
	}
	f.checkFile(project.LockFile, "packages:\n  - local: libs/a\n    name: a\n  - local: libs/b\n    name: b\nsha1_hash: ")
	set, err := f.Load()
	f.Must(err)
	if set.Project("b") == nil {
		t.Error("the package b is not loaded")
	}
}

func TestHubResolutionAndLock(t *testing.T) {
	f := newFixture(t, files{"packages.yml": "packages:\n  - package: fivetran/fivetran_utils\n    version: 0.4.7\n"})
	f.publish("fivetran/fivetran_utils", map[string]string{"0.4.7": `, "packages": [{"package": "labs/utils", "version": [">=1.0.0", "<2.0.0"]}]`})
	f.publish("labs/utils", map[string]string{"1.2.0": "", "1.10.0": "", "1.11.0-rc1": "", "1.12.0": `, "require_dbt_version": [">=2.0.0"]`, "2.0.0": ""})
	f.Must(f.deps(Options{Lock: true}))
	if _, err := os.Stat(f.Invocation.Abs("dbt_packages")); err == nil {
		t.Error("--lock made the packages' folder")
	}
	// The digest is the one that dbt-core gives this list.
	f.checkFile(project.LockFile, "  - name: utils\n    package: labs/utils\n    version: 1.10.0\nsha1_hash: 71304bca2138cf8004070b3573a1e17183c0c1a8\n")

	f.Write(files{project.LockFile: strings.Replace(f.Read(project.LockFile), "1.10.0", "1.2.0", 1)})
	f.Must(f.deps(Options{}))
	f.checkFile("dbt_packages/utils/dbt_project.yml", "1.2.0")
	f.Must(f.deps(Options{Upgrade: true}))
	f.checkFile("dbt_packages/utils/dbt_project.yml", "1.10.0")

	f.Write(files{"packages.yml": "# Ours.\n" + f.Read("packages.yml")})
	f.MustFail(f.deps(Options{AddPackage: "labs/utils@2.0.0"}), "asks for =2.0.0", "fivetran/fivetran_utils@0.4.7 asks for >=1.0.0, <2.0.0")
	f.Must(f.deps(Options{AddPackage: "labs/utils@1.10.0"}))
	f.Must(f.deps(Options{AddPackage: "labs/utils@1.2.0"}))
	f.checkFile("packages.yml", "# Ours.\npackages:\n  - package: fivetran/fivetran_utils\n    version: 0.4.7\n  - package: labs/utils\n    version: 1.2.0\n")
	f.checkFile("dbt_packages/utils/dbt_project.yml", "1.2.0")
}

func TestAddPackageStartsAList(t *testing.T) {
	f := newFixture(t, files{"a/dbt_project.yml": "name: a"})
	f.Must(f.deps(Options{AddPackage: "a", Source: "local"}))
	f.checkFile("packages.yml", "packages:\n  - local: a\n")
	f.checkInstalled("a")
}

func TestAFailureChangesNothing(t *testing.T) {
	f := newFixture(t, files{"packages.yml": "packages: [{local: a}]", "a/dbt_project.yml": "name: a", "twin/dbt_project.yml": "name: a",
		"self/dbt_project.yml": "name: shop", "odd/dbt_project.yml": "name: ../odd"})
	f.Must(f.deps(Options{}))
	lock := f.Read(project.LockFile)
	f.serve("/api/v1/labs/lost.json", []byte(`{"versions": {"1.0.0": {"name": "lost", "downloads": {"tarball": "`+f.url+`/lost"}}}}`))
	f.serve("/up", archive("name: t", tar.Header{Name: "pkg/../../escaped"}))
	f.serve("/hard", archive("name: t", tar.Header{Name: "pkg/x", Typeflag: tar.TypeLink, Linkname: "../../../../packages.yml"}))
	f.serve("/huge", archive("name: t", tar.Header{Name: "pkg/x", Size: MaxArchiveBytes}))
	f.serve("/page", []byte("<html>please sign in</html>"))
	for entry, want := range map[string]string{
		"{package: labs/lost, version: 1.0.0}":     "cannot download",
		"{package: labs/none, version: 1.0.0}":     "packages.yml:1:24: the package labs/none was not found",
		"{package: labs/lost}":                     "missing the version",
		"{package: lost, version: 1.0.0}":          "have an owner",
		"{package: labs/lost, version: 1.0}":       "not a valid semantic version",
		"{git: x, revison: y}":                     `did you mean "revision"`,
		"{git: --help}":                            "not the address of a repository",
		"{git: x, revision: --help}":               "not the name of a branch",
		"{git: x, subdirectory: ../y}":             "not inside the repository",
		"labs/lost":                                "needs one of the keys",
		"{local: nowhere}":                         "not a dbt package",
		"{local: twin}":                            `both called "a"`,
		"{local: self}":                            "same name as the root project",
		"{local: odd}":                             "cannot be a folder's",
		"{tarball: '" + f.url + "/up', name: t}":   "leads outside its folder",
		"{tarball: '" + f.url + "/hard', name: t}": "escapes",
		"{tarball: '" + f.url + "/huge', name: t}": "over the limit",
		"{tarball: '" + f.url + "/page', name: t}": "not a .tar.gz",
	} {
		f.Write(files{"packages.yml": "packages: [{local: a}, " + entry + "]"})
		f.MustFail(f.deps(Options{}), want)
		f.checkInstalled("a")
		f.checkFile(project.LockFile, lock)
	}
	f.Write(files{"dbt_project.yml": "name: shop\npackages-install-path: .", "packages.yml": ""})
	f.MustFail(f.deps(Options{}), "holds the project itself")
}

func TestTarballIsRetriedAndKeepsOnlyLinksWithin(t *testing.T) {
	f := newFixture(t, nil)
	outside := t.TempDir()
	var requests atomic.Int32
	f.routes.HandleFunc("/t", func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_, _ = w.Write(archive("name: own",
			tar.Header{Name: "pkg/within", Typeflag: tar.TypeSymlink, Linkname: "dbt_project.yml"},
			tar.Header{Name: "pkg/stray", Typeflag: tar.TypeSymlink, Linkname: outside},
			tar.Header{Name: "pkg/out", Typeflag: tar.TypeSymlink, Linkname: outside}, tar.Header{Name: "pkg/out/file"}))
	})
	f.Write(files{"dependencies.yml": "packages: [{tarball: '" + f.url + "/t', name: given}]"})
	f.Must(f.deps(Options{}))
	f.checkFile("dbt_packages/given/within", "name: own")
	_, err := os.Lstat(f.Invocation.Abs("dbt_packages/given/stray"))
	if entries, _ := os.ReadDir(outside); len(entries) > 0 || err == nil {
		t.Errorf("outside the package: %v; the stray link: %v", entries, err)
	}
}

// repository makes org/lib.git with the package in pkg/, at the tag 1.10 and at a later commit, which it returns.
func (f *fixture) repository() string {
	git := func(args ...string) string {
		command := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
		command.Dir, command.Env = f.Invocation.Abs("org/lib.git"), []string{"PATH=" + os.Getenv("PATH")}
		output, err := command.Output()
		f.Must(err)
		return strings.TrimSpace(string(output))
	}
	f.Write(files{"org/lib.git/pkg/dbt_project.yml": "name: lib # tagged"})
	git("init", "--initial-branch=trunk")
	git("add", ".")
	git("commit", "-m", "One")
	git("tag", "-a", "-m", "Release", "1.10")
	f.Write(files{"org/lib.git/pkg/dbt_project.yml": "name: lib # later"})
	git("commit", "-am", "Two")
	return git("rev-parse", "HEAD")
}

func TestGit(t *testing.T) {
	f := newFixture(t, nil)
	head := f.repository()
	for _, test := range [][2]string{{"1.10", "tagged"}, {"trunk", "later"}, {"'" + head[:9] + "'", "later"}, {"", "later"}} {
		f.Write(files{"packages.yml": "packages:\n- git: org/lib.git\n  subdirectory: pkg\n  revision: " + test[0]})
		for range 2 {
			f.Must(f.deps(Options{}))
			f.checkFile("dbt_packages/lib/dbt_project.yml", test[1])
		}
	}
	f.checkFile(project.LockFile, "  - git: org/lib.git\n    name: lib\n    revision: "+head+"\n    subdirectory: pkg\n")
	if count := strings.Count(f.Logged(), "DepsUnpinned"); count != 1 {
		t.Errorf("%d warnings of an unpinned package", count)
	}
	f.Write(files{"packages.yml": "packages: [{git: org/lib.git, revision: none}]"})
	f.MustFail(f.deps(Options{}), "packages.yml:1:12: cannot fetch none")
}

func TestCredentialsReachOnlyTheServer(t *testing.T) {
	f := newFixture(t, nil)
	f.repository()
	program, err := exec.LookPath("git")
	f.Must(err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + f.Invocation.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	f.routes.HandleFunc("/org/", func(w http.ResponseWriter, r *http.Request) {
		if user, _, _ := r.BasicAuth(); user != "otter-9902" && user != "marble-4471" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	host := strings.TrimPrefix(f.url, "http://")
	f.Invocation.Env["DBT_ENV_SECRET_TOKEN"] = "otter-9902"
	f.Invocation.Env[providersVariable] = `[{"org": "org", "provider": "gitlab", "token": "marble-4471", "url": "http://{token}@` + host + `/org/{repo}.git"}]`
	for _, entry := range []string{`git: "http://{{ env_var('DBT_ENV_SECRET_TOKEN') }}@` + host + `/org/lib.git"`, "private: org/lib"} {
		f.Write(files{"packages.yml": "packages: [{" + entry + ", revision: trunk, subdirectory: pkg}]"})
		for range 2 {
			f.Must(f.deps(Options{}))
			f.checkInstalled("lib")
		}
		if output := f.Read(project.LockFile) + f.Logged(); strings.Contains(output, "otter-9902") || strings.Contains(output, "marble-4471") {
			t.Errorf("a token is in:\n%s", output)
		}
	}
}

func TestSSHAddresses(t *testing.T) {
	for provider, want := range map[string]string{"": "git@github.com:a/b/c.git", "gitlab": "git@gitlab.com:a/b/c.git", "ado": "git@ssh.dev.azure.com:v3/a/b/c"} {
		if got, err := (&job{}).privateRemote(&request{location: "a/b/c", provider: provider}); err != nil || got != want {
			t.Errorf("%q: got %s, %v", provider, got, err)
		}
	}
}
