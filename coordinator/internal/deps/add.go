package deps

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	goyaml "go.yaml.in/yaml/v4"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/textfile"
	"tenon/coordinator/internal/yaml"
)

// listEdit is a list of packages after --add-package. It is written only once all else has gone well.
type listEdit struct {
	file    string
	text    []byte
	entries []*yaml.Node
	events  []events.Event
}

// addition is the value of --add-package.
type addition struct {
	source        source
	name, version string
}

func parseAddition(options Options) (addition, error) {
	a := addition{source: source(options.Source), name: options.AddPackage}
	if options.Source == "" || options.Source == "hub" {
		a.source = hub
	}
	if a.source == local {
		return a, nil
	}
	// The last @, since an address such as git@host:repo has one of its own.
	if at := strings.LastIndex(a.name, "@"); at >= 0 && !strings.Contains(a.name[at:], ":") {
		a.name, a.version = a.name[:at], a.name[at+1:]
	}
	if a.version == "" {
		return a, diag.New(diag.Usage, diag.Pos{}, "--add-package needs a version for a package from %s", cmp.Or(options.Source, "hub")).
			WithHint("write it as NAME@VERSION")
	}
	return a, nil
}

func scalar(text string) *goyaml.Node {
	return &goyaml.Node{Kind: goyaml.ScalarNode, Tag: "!!str", Value: text}
}

func (a addition) node() *goyaml.Node {
	entry := &goyaml.Node{Kind: goyaml.MappingNode, Content: []*goyaml.Node{scalar(string(a.source)), scalar(a.name)}}
	switch {
	case a.source == git:
		entry.Content = append(entry.Content, scalar("revision"), scalar(a.version))
	case strings.Contains(a.version, ","):
		bounds := &goyaml.Node{Kind: goyaml.SequenceNode}
		for bound := range strings.SplitSeq(a.version, ",") {
			bounds.Content = append(bounds.Content, scalar(bound))
		}
		entry.Content = append(entry.Content, scalar("version"), bounds)
	case a.source == hub:
		entry.Content = append(entry.Content, scalar("version"), scalar(a.version))
	}
	return entry
}

// shortName is the same for dbt-labs/dbt_utils and https://host/dbt-labs/dbt-utils.git.
func shortName(location string) string {
	return strings.ReplaceAll(strings.TrimSuffix(path.Base(location), ".git"), "-", "_")
}

// replaces returns the location of an entry that is the added package, from whatever source, or "".
func (a addition) replaces(entry *goyaml.Node) string {
	for _, key := range []source{hub, git, local, tarball, private} {
		if location := valueOf(entry, string(key)); location != nil && shortName(location.Value) == shortName(a.name) {
			return location.Value
		}
	}
	return ""
}

func valueOf(mapping *goyaml.Node, key string) *goyaml.Node {
	for i := 0; mapping.Kind == goyaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// addPackage edits the file as the YAML library's own tree, which keeps the user's comments and order.
func (j *job) addPackage(file string, options Options) (*listEdit, error) {
	added, err := parseAddition(options)
	if err != nil {
		return nil, err
	}
	document, list, err := readForEditing(j.root.Abs(file), file)
	if err != nil {
		return nil, err
	}
	edit := &listEdit{file: file}
	list.Content = append(slices.DeleteFunc(list.Content, func(entry *goyaml.Node) bool {
		old := withoutCredentials(added.replaces(entry))
		if old != "" {
			edit.events = append(edit.events, info("DepsFoundDuplicatePackage", "M033",
				events.Data{"removed_package": events.Data{"package": old}}, "Replaced the entry for %s in %s", old, file))
		}
		return old != ""
	}), added.node())
	name := withoutCredentials(added.name)
	edit.events = append(edit.events, info("DepsAddPackage", "M032",
		events.Data{"package_name": name, "version": added.version, "packages_filepath": j.root.Abs(file)}, "Added %s to %s", name, file))

	var text bytes.Buffer
	encoder := goyaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(document), encoder.Close()); err != nil {
		return nil, err
	}
	edited, err := yaml.Parse(file, text.String())
	if err != nil {
		return nil, err
	}
	edit.text, edit.entries = text.Bytes(), edited.Get("packages").Items
	return edit, nil
}

// readForEditing returns a file that is known to be well formed, and the list of packages in it.
func readForEditing(path, file string) (document, list *goyaml.Node, err error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	text, err := textfile.Decode(file, data)
	if err != nil {
		return nil, nil, err
	}
	if root, err := yaml.Parse(file, text); err != nil || root.IsNull() {
		// The file may still hold comments.
		text = strings.TrimSpace(text) + "\npackages:\n"
	}
	document = &goyaml.Node{}
	if err := goyaml.Unmarshal([]byte(text), document); err != nil {
		return nil, nil, diag.At(diag.Parsing, diag.Pos{File: file}, err)
	}
	if list = valueOf(document.Content[0], "packages"); list == nil {
		list = &goyaml.Node{}
		document.Content[0].Content = append(document.Content[0].Content, scalar("packages"), list)
	}
	list.Kind, list.Tag, list.Value, list.Style = goyaml.SequenceNode, "", "", 0
	return document, list, nil
}
