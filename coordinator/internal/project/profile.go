package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/globals"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// Profile is the selected target of the selected profile, rendered.
type Profile struct {
	Name       string
	TargetName string
	// Type names the adapter.
	Type    string
	Threads int
	// Keys holds all but `type` and `threads`, for the adapter. It holds secrets.
	Keys *py.Dict

	node *yaml.Node
}

// Pos returns where a key is written, or where the target starts if it has no such key.
func (p *Profile) Pos(key string) diag.Pos {
	if entry := p.node.Entry(key); entry != nil {
		return entry.Key.Pos
	}
	if p.node == nil {
		return diag.Pos{}
	}
	return p.node.Pos
}

// ProfileName returns the name of the profile that --profile or the project asks for.
func (r *Root) ProfileName(ctx context.Context) (string, error) {
	if r.inv.Flags.Profile != "" {
		return r.inv.Flags.Profile, nil
	}
	node, err := r.SecretRenderer().Node(ctx, r.file.node.Get("profile"))
	if err != nil {
		return "", err
	}
	if node.IsNull() || node.Kind != yaml.Scalar {
		return "", diag.New(diag.Runtime, diag.Pos{File: ProjectFile}, "the project names no profile").
			WithHint("add `profile: NAME`, with a name from %s, or pass --profile", filepath.Join(r.ProfilesDir, ProfilesFile))
	}
	return node.Text, nil
}

// SecretRenderer renders profiles.yml and packages.yml, the only files that may read secrets.
func (r *Root) SecretRenderer() *globals.Renderer {
	return r.Globals.SecretRenderer(r.CLIVars)
}

// LoadProfile renders the one target in use, so that mistakes in the others do no harm.
func (r *Root) LoadProfile(ctx context.Context) (*Profile, error) {
	name, err := r.ProfileName(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := r.findProfile(name)
	if err != nil {
		return nil, err
	}
	profile := &Profile{Name: name}
	if profile.TargetName, err = r.targetName(ctx, entry); err != nil {
		return nil, err
	}
	target, err := findTarget(entry, profile.TargetName)
	if err != nil {
		return nil, err
	}
	if profile.node, err = r.renderTarget(ctx, target.Value); err != nil {
		return nil, err
	}

	var check checker
	if profile.Type = check.text("type", profile.node.Get("type"), ""); profile.Type == "" && check.Err() == nil {
		check.fail(target.Key, "the target %q of the profile %q needs a `type`, such as postgres or duckdb", target.Name, name)
	}
	profile.Threads = cmp.Or(r.inv.Flags.Threads, check.threads(profile.node.Get("threads")))
	profile.Keys = py.NewDict(len(profile.node.Entries))
	for _, key := range profile.node.Entries {
		if key.Name != "type" && key.Name != "threads" {
			profile.Keys.Set(key.Name, key.Value.Value())
		}
	}
	if err := check.Err(); err != nil {
		return nil, err
	}
	return profile, nil
}

func (r *Root) findProfile(name string) (*yaml.Entry, error) {
	if r.profilesErr != nil {
		return nil, r.profilesErr
	}
	path := filepath.Join(r.ProfilesDir, ProfilesFile)
	entry := r.profiles.node.Entry(name)
	switch {
	case !r.profiles.exists:
		missing := diag.New(diag.Runtime, diag.Pos{}, "Could not find profile named '%s': there is no %s", name, path)
		if near := nearestFile(r.ProfilesDir, ProfilesFile); near != "" {
			return nil, missing.WithHint("rename %s to %s", near, ProfilesFile)
		}
		return nil, missing.WithHint("run `tenon init` to write one, or name its folder with --profiles-dir")
	case entry == nil:
		return nil, diag.New(diag.Runtime, diag.Pos{File: path}, "Could not find profile named '%s'", name).
			WithHint("run `tenon init` to add it; the file has: %s", strings.Join(r.profiles.node.Names(), ", ")).
			Suggest(name, r.profiles.node.Names())
	case !entry.Value.Get("outputs").IsMapping():
		return nil, diag.New(diag.Runtime, entry.Key.Pos, "the profile %q has no targets", name).
			WithHint("list them by name under `outputs:`")
	}
	return entry, nil
}

func (r *Root) targetName(ctx context.Context, profile *yaml.Entry) (string, error) {
	if r.inv.Flags.Target != "" {
		return r.inv.Flags.Target, nil
	}
	node, err := r.SecretRenderer().Node(ctx, profile.Value.Get("target"))
	if err != nil {
		return "", err
	}
	if !node.IsNull() {
		return node.Text, nil
	}
	const fallback = "default"
	r.log.Emit(events.Event{
		Kind: events.Kind{Name: "MissingProfileTarget", Code: "A005"}, Level: events.Info,
		Message: fmt.Sprintf("The profile '%s' names no target, so '%s' is used", profile.Name, fallback),
		Data:    events.Data{"profile_name": profile.Name, "target_name": fallback},
	})
	return fallback, nil
}

func findTarget(profile *yaml.Entry, name string) (*yaml.Entry, error) {
	outputs := profile.Value.Entry("outputs")
	target := outputs.Value.Entry(name)
	switch {
	case target == nil:
		return nil, diag.New(diag.Runtime, outputs.Key.Pos, "The profile '%s' does not have a target named '%s'", profile.Name, name).
			WithHint("its targets are: %s", strings.Join(outputs.Value.Names(), ", ")).Suggest(name, outputs.Value.Names())
	case !target.Value.IsMapping():
		return nil, diag.New(diag.Runtime, target.Key.Pos, "the target %q must hold keys such as `type`, not %s", name, target.Value.Describe())
	}
	return target, nil
}

func (r *Root) renderTarget(ctx context.Context, target *yaml.Node) (*yaml.Node, error) {
	var mistakes diag.Collector
	renderer := r.SecretRenderer()
	rendered := &yaml.Node{Kind: yaml.Mapping, Pos: target.Pos}
	for _, entry := range target.Entries {
		value, err := renderer.Node(ctx, entry.Value)
		if entry.Name == "password" || entry.Name == "pass" {
			value, err = r.password(entry.Value, value, err), nil
		}
		mistakes.Add(err)
		rendered.Entries = append(rendered.Entries, yaml.Entry{Name: entry.Name, Key: entry.Key, Value: value})
	}
	return rendered, mistakes.Err()
}

// password gives a password as it was typed wherever it is not valid Jinja, or
// YAML would make a number of it. No error may quote it.
func (r *Root) password(written, rendered *yaml.Node, err error) *yaml.Node {
	if missing, ok := errors.AsType[*globals.MissingEnvError](err); ok {
		// Not an error, because commands that never connect work without it.
		r.log.Notef(events.Info, "%s: the password needs the environment variable %s, which is not set", written.Pos, missing.Name)
	}
	if err != nil {
		rendered = written
	}
	if rendered.IsNull() || rendered.Kind != yaml.Scalar {
		return rendered
	}
	return &yaml.Node{Pos: written.Pos, Text: rendered.Text, Scalar: rendered.Text}
}

func (c *checker) threads(node *yaml.Node) int {
	if node.IsNull() {
		return 1
	}
	// Text is accepted too, since that is what env_var() gives.
	count, err := strconv.Atoi(py.Str(node.Value()))
	if err != nil || count < 1 {
		c.fail(node, "`threads` must be a whole number, 1 or more")
	}
	return count
}
