package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// project is a dbt project in the trial's folder. The trial's own target is
// closed while tenon runs, since an embedded database has one user at a time.
type project struct {
	*trial
	environment []string
}

// newProject writes a project with these files, given as pairs of path and text.
func (t *trial) newProject(files ...string) *project {
	p := &project{trial: t}
	p.environment = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "DBT_") })
	p.writeProfile()
	p.linkAdapter()
	p.write("dbt_project.yml", "name: kit\nprofile: kit\n")
	if t.prefix != "" {
		p.write("macros/alias.sql", "{% macro generate_alias_name(custom, node) %}"+t.prefix+"{{ custom or node.name }}{% endmacro %}")
	}
	p.write(files...)
	return p
}

// writeProfile passes secret keys through the environment, so that none is left on disk.
func (p *project) writeProfile() {
	target := p.profile()
	target["schema"], target["threads"] = p.schema, 4
	for _, key := range p.description.GetProfileKeys() {
		for _, name := range append([]string{key.GetName()}, key.GetAliases()...) {
			if value, isText := target[name].(string); isText && key.GetSecret() {
				variable := "DBT_ENV_SECRET_" + strings.ToUpper(name)
				target[name] = "{{ env_var('" + variable + "') }}"
				p.environment = append(p.environment, variable+"="+value)
			}
		}
	}
	text, err := json.Marshal(map[string]any{"kit": map[string]any{"target": "kit", "outputs": map[string]any{"kit": target}}})
	p.must(err)
	p.write("profiles.yml", string(text))
}

// linkAdapter makes tenon find the binary under test, whatever it is called.
func (p *project) linkAdapter() {
	folder := filepath.Join(p.directory, ".plugins")
	p.must(os.Mkdir(folder, 0o700))
	name := "tenon-adapter-" + strings.ReplaceAll(fmt.Sprint(p.profile()["type"]), "_", "-")
	p.must(os.Symlink(p.options.Binary, filepath.Join(folder, name)))
	p.environment = append(p.environment, "TENON_PLUGIN_DIR="+folder)
}

func (p *project) must(err error) {
	if err != nil {
		p.failf("the project's folder: %v", err)
	}
}

func (p *project) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(p.directory, files[i])
		p.must(os.MkdirAll(filepath.Dir(path), 0o700))
		p.must(os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
}

// exit runs tenon and checks its exit code. The trial's target must be closed.
func (p *project) exit(want int, arguments string) string {
	command := exec.CommandContext(p.ctx, p.options.Tenon, strings.Fields(arguments)...)
	command.Dir, command.Env = p.directory, p.environment
	command.WaitDelay = cleanupTimeout
	output, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		p.failf("tenon %s: %v", arguments, err)
	}
	if got := command.ProcessState.ExitCode(); got != want {
		p.failf("tenon %s exited with %d, want %d:\n%s", arguments, got, want, output)
	}
	return string(output)
}

// run runs a command that must succeed, and gives what it printed.
func (p *project) run(arguments string) string { return p.runAlone(0, arguments) }

// fail runs a command in which a node must fail.
func (p *project) fail(arguments string) string { return p.runAlone(1, arguments) }

func (p *project) runAlone(want int, arguments string) string {
	p.close()
	output := p.exit(want, arguments)
	p.open()
	return output
}

func (p *project) readArtifact(name string, into any) {
	text, err := os.ReadFile(filepath.Join(p.directory, "target", name))
	p.must(err)
	p.must(json.Unmarshal(text, into))
}

// wantStatuses checks all of the last run's results, each as "name=status".
func (p *project) wantStatuses(want ...string) {
	var artifact struct {
		Results []struct {
			UniqueID string `json:"unique_id"`
			Status   string `json:"status"`
		} `json:"results"`
	}
	p.readArtifact("run_results.json", &artifact)
	var got []string
	for _, result := range artifact.Results {
		// After the type and the package come the name and, for a test, a hash or its own name.
		parts := strings.Split(result.UniqueID, ".")
		name := parts[2]
		if parts[0] == "unit_test" {
			name = parts[3]
		}
		got = append(got, name+"="+result.Status)
	}
	p.wantSet("the statuses in run_results.json", got, want...)
}

// wantModel checks the rows of a model, seed or snapshot.
func (p *project) wantModel(after, name string, want ...string) {
	p.main.wantRows("tenon "+after, p.table(name), want...)
}

// model is a model's text. settings is what goes inside config().
func model(settings, query string) string { return "{{ config(" + settings + ") }}\n" + query + "\n" }
