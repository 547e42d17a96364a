package starter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	goyaml "go.yaml.in/yaml/v4"

	"tenon/coordinator/internal/atomicfile"
	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/project"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/textfile"
	"tenon/coordinator/internal/yaml"
)

func (s *setup) profilesPath() string { return filepath.Join(s.root.ProfilesDir, project.ProfilesFile) }

func (s *setup) checkProfileExists(name string) error {
	profiles, err := project.ReadMapping(s.profilesPath(), s.profilesPath())
	if err != nil || profiles.Get(name) != nil {
		return err
	}
	return diag.New(diag.Runtime, diag.Pos{File: s.profilesPath()}, "Could not find profile named '%s'", name).
		WithHint("leave out --profile to set up a new one").Suggest(name, profiles.Names())
}

func (s *setup) setUpProfile(ctx context.Context, name, templatePath string) error {
	s.tell("SettingUpProfile", "A023", nil, "Setting up your profile.")
	path := s.profilesPath()
	profiles, err := project.ReadMapping(path, path)
	if err != nil {
		return err
	}
	if profiles.Get(name) != nil {
		text := fmt.Sprintf("The profile %s already exists in %s. Set up its target anew? Its other targets stay (y/n)", name, path)
		if replace, err := ask(s, Question{Text: text, Default: "n"}, readBool); err != nil || !replace {
			return err
		}
	}
	target, fromTemplate, err := s.askTarget(ctx, templatePath)
	if err != nil {
		return err
	}
	targetName := "dev"
	if given, ok := target.Delete("target"); ok {
		targetName = py.Str(given)
	}
	if err := saveTarget(path, name, targetName, target); err != nil {
		return err
	}
	s.Log.Emit(events.Event{
		Kind: writtenEvent(fromTemplate), Level: events.Info, Data: events.Data{"name": name, "path": path},
		Message: fmt.Sprintf("Profile %s written to %s.", name, path),
	})
	return nil
}

// saveTarget puts a target into a profile and makes it the default, with all else in the file kept.
func saveTarget(path, profile, targetName string, target *py.Dict) error {
	// Many keep the file among their dotfiles and link to it.
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err := textfile.Decode(path, data)
	if err != nil {
		return err
	}
	edited, err := withTarget(path, text, profile, targetName, target)
	if err != nil {
		return err
	}
	// Passwords are in it, so a new file is its owner's alone.
	permissions := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		permissions = info.Mode().Perm()
	}
	return atomicfile.WriteBytes(path, permissions, []byte(edited))
}

// withTarget reads its own result back, and refuses one that differs in more than was asked.
func withTarget(path, text, profile, targetName string, target *py.Dict) (string, error) {
	before, err := yaml.Parse(path, text)
	if err != nil {
		return "", err
	}
	addition := py.DictOf(profile, py.DictOf("target", targetName, "outputs", py.DictOf(targetName, target)))
	block, err := yaml.Dump(addition, false)
	if err != nil {
		return "", err
	}
	wanted := merged(before.Value(), addition, targetDepth)
	isRight := func(edited string) bool {
		after, err := yaml.Parse(path, edited)
		return err == nil && py.Equal(after.Value(), wanted)
	}
	appended := block
	if text != "" {
		appended = text + "\n" + block
	}
	if before.Get(profile) == nil && isRight(appended) {
		return appended, nil
	}
	if edited, err := editTree(text, block); err == nil && isRight(edited) {
		return edited, nil
	}
	return "", diag.New(diag.Runtime, diag.Pos{File: path}, "the target %q of the profile %q cannot be changed without changing others", targetName, profile).
		WithHint("they share it through a YAML anchor; edit the file by hand")
}

// targetDepth is how many keys lead to a target: the profile's name, "outputs" and its own name.
const targetDepth = 3

// merged lays addition over old, and from depth keys down replaces instead.
func merged(old, addition py.Value, depth int) py.Value {
	base, isDict := old.(*py.Dict)
	extra, extraIsDict := addition.(*py.Dict)
	if depth == 0 || !isDict || !extraIsDict {
		return addition
	}
	for key, value := range extra.All() {
		base.Set(key, merged(base.Value(key), value, depth-1))
	}
	return base
}

// editTree is merged for the YAML library's own tree, which keeps comments and order.
func editTree(text, block string) (string, error) {
	var document, addition goyaml.Node
	if err := errors.Join(goyaml.Unmarshal([]byte(text), &document), goyaml.Unmarshal([]byte(block), &addition)); err != nil {
		return "", err
	}
	if len(document.Content) == 0 {
		return block, nil
	}
	document.Content[0] = mergedTree(document.Content[0], addition.Content[0], targetDepth)
	var edited bytes.Buffer
	encoder := goyaml.NewEncoder(&edited)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&document), encoder.Close())
	return edited.String(), err
}

func mergedTree(old, addition *goyaml.Node, depth int) *goyaml.Node {
	if depth == 0 || old.Kind != goyaml.MappingNode || addition.Kind != goyaml.MappingNode {
		return addition
	}
	for i := 0; i < len(addition.Content); i += 2 {
		key, value := addition.Content[i], addition.Content[i+1]
		at := len(old.Content) - 2
		for at >= 0 && old.Content[at].Value != key.Value {
			at -= 2
		}
		if at < 0 {
			old.Content = append(old.Content, key, value)
		} else {
			old.Content[at+1] = mergedTree(old.Content[at+1], value, depth-1)
		}
	}
	return old
}
