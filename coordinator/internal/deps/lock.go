package deps

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/yaml"
)

// hashKey holds, in package-lock.yml, the digest of the list that it was made from.
const hashKey = "sha1_hash"

// hashOf is dbt's digest of a list of packages, so that each tool honours the other's lock file.
func hashOf(requests []*request) string {
	lines := make([]string, len(requests))
	for i, r := range requests {
		fields := r.rendered.Value().(*py.Dict)
		for _, key := range r.source.options() {
			if r.source != hub && !fields.Has(key) {
				fields.Set(key, nil)
			}
		}
		if r.source == hub {
			fields.Set("install_prerelease", r.prerelease)
		}
		fields.Set("unrendered", r.unrendered.Value())
		options := py.JSONOptions{SortKeys: true, Default: func(v py.Value) (py.Value, error) { return py.Str(v), nil }}
		line, _ := py.AppendJSON(nil, fields, options) // with Default, all that YAML holds has a form
		lines[i] = string(line)
	}
	slices.Sort(lines)
	sum := sha1.Sum([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(sum[:])
}

// lockText lays the file out as dbt does, so that changing tools changes no line.
func (j *job) lockText(packages []*pinned, hash string) (string, error) {
	var text strings.Builder
	text.WriteString("packages:")
	if len(packages) == 0 {
		text.WriteString(" []")
	}
	text.WriteString("\n")
	for _, p := range packages {
		entry, err := j.lockEntry(p)
		if err != nil {
			return "", err
		}
		item, err := yaml.Dump(py.NewList(entry), true)
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(item) {
			text.WriteString("  " + line)
		}
	}
	return text.String() + hashKey + ": " + hash + "\n", nil
}

func (j *job) lockEntry(p *pinned) (*py.Dict, error) {
	// An address is kept as written, so that a secret in it is read afresh and never stored.
	location := p.written
	if (p.source == hub || p.source == local) && j.log.Secrets.ScrubError(p.location) == p.location {
		location = p.location
	}
	entry := py.DictOf(string(p.source), location, "name", p.folder)
	switch p.source {
	case hub:
		entry.Set("version", p.version)
	case git, private:
		entry.Set("revision", p.version)
		if p.subdirectory != "" {
			entry.Set("subdirectory", cmp.Or(textOf(p.unrendered.Get("subdirectory")), p.subdirectory))
		}
		if p.provider != "" {
			entry.Set("provider", p.provider)
		}
	default:
	}
	bare := withoutCredentials(location)
	if bare == location || j.log.Secrets.ScrubError(location) == location {
		return entry, nil
	}
	// The lock file cannot work without the credentials, which packages.yml holds in the open already.
	return entry, j.log.Warn(events.Event{
		Kind: events.Kind{Name: "DepsScrubbedPackageName", Code: "M035"}, Data: events.Data{"package_name": bare},
		Message: fmt.Sprintf("%s: the address of %s holds a secret, which the lock file repeats. Read it with env_var('DBT_ENV_SECRET_...').", p.pos, bare),
	})
}
