package deps

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"tenon/coordinator/internal/diag"
	"tenon/coordinator/internal/download"
	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/invocation"
	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/versions"
	"tenon/coordinator/internal/yaml"
)

const defaultHub = "https://hub.getdbt.com/"

// maxListingBytes bounds the hub's answer about one package.
const maxListingBytes = 64 << 20

// listing is what the hub knows of a package.
type listing struct {
	Name              string             `json:"name"`
	Namespace         string             `json:"namespace"`
	RedirectName      string             `json:"redirectname"`
	RedirectNamespace string             `json:"redirectnamespace"`
	Versions          map[string]release `json:"versions"`
}

type release struct {
	// Name is the one in the package's dbt_project.yml.
	Name     string          `json:"name"`
	Packages json.RawMessage `json:"packages"`
	// RequireDbt is text or a list of it.
	RequireDbt any `json:"require_dbt_version"`
	Downloads  struct {
		Tarball string `json:"tarball"`
	} `json:"downloads"`
}

// suitsDbt is also true of a requirement that cannot be read, which is then reported when the package is loaded.
func (r release) suitsDbt() bool {
	bounds, _ := py.AsStrings(py.From(r.RequireDbt))
	if text, ok := r.RequireDbt.(string); ok {
		bounds = []string{text}
	}
	requirement, err := versions.ParseRequirement(bounds...)
	followed, _ := versions.Parse(invocation.DbtVersion) // a constant
	return err != nil || requirement.Allows(followed)
}

func (j *job) fetchListing(ctx context.Context, name string) (*listing, error) {
	address, err := url.JoinPath(cmp.Or(j.env["DBT_PACKAGE_HUB_URL"], defaultHub), "api/v1", name+".json")
	if err != nil {
		return nil, fmt.Errorf("DBT_PACKAGE_HUB_URL is not an address: %w", errors.Unwrap(err))
	}
	var found listing
	err = j.client.Get(ctx, address, func(body io.Reader) error {
		return json.NewDecoder(io.LimitReader(body, maxListingBytes)).Decode(&found)
	})
	switch {
	case errors.Is(err, download.ErrNotFound):
		return nil, diag.New(diag.Runtime, diag.Pos{}, "the package %s was not found on the hub", name).
			WithHint("check its owner and name at %s", withoutCredentials(cmp.Or(j.env["DBT_PACKAGE_HUB_URL"], defaultHub)))
	case err != nil || found.RedirectName == "" && found.RedirectNamespace == "":
		return &found, err
	}
	moved := cmp.Or(found.RedirectNamespace, found.Namespace) + "/" + cmp.Or(found.RedirectName, found.Name)
	return &found, j.log.Warn(events.Event{
		Kind: events.Kind{Name: "PackageRedirectDeprecation", Code: "D001"}, Data: events.Data{"old_name": name, "new_name": moved},
		Message: fmt.Sprintf("The package `%s` is now `%s`. Use the new name in packages.yml.", name, moved),
	})
}

// pinFromHub takes the newest version that every request allows.
func (j *job) pinFromHub(ctx context.Context, p *pinned, requests []*request) error {
	listed, err := once(&j.listings, p.location, func() (*listing, error) { return j.fetchListing(ctx, p.location) })
	if err != nil {
		return diag.At(diag.Runtime, p.pos, err)
	}
	var requirement versions.Requirement
	for _, r := range requests {
		requirement = append(requirement, r.requirement...)
	}
	var usable []versions.Version
	heldBack := false
	for text, release := range listed.Versions {
		version, err := versions.Parse(text)
		switch {
		case err != nil, version.IsPrerelease() && !p.prerelease && !requirement.NamesPrerelease():
		case j.versionCheck && !release.suitsDbt():
			heldBack = heldBack || requirement.Allows(version)
		default:
			usable = append(usable, version)
		}
	}
	slices.SortFunc(usable, func(a, b versions.Version) int { return cmp.Or(versions.Compare(b, a), cmp.Compare(a.Text, b.Text)) })
	chosen := slices.IndexFunc(usable, requirement.Allows)
	if chosen < 0 {
		return noVersion(requests, usable, heldBack)
	}
	p.version, p.latest = usable[chosen].Text, usable[0].Text
	release := listed.Versions[p.version]
	p.folder, p.archive = release.Name, release.Downloads.Tarball
	p.needs, err = j.hubNeeds(p, release)
	return err
}

// hubNeeds reads a release's packages, which are JSON and so YAML too.
func (j *job) hubNeeds(p *pinned, release release) ([]*request, error) {
	owner := diag.Pos{File: p.location + "@" + p.version}
	list, err := yaml.Parse(owner.File, string(release.Packages))
	if err != nil || !list.IsSequence() {
		return nil, err
	}
	needs := make([]*request, len(list.Items))
	for i, entry := range list.Items {
		if needs[i], err = j.readRequest(entry, entry); err != nil {
			return nil, err
		}
		needs[i].pos = owner
	}
	return needs, nil
}

// shownVersions bounds the versions that a message lists.
const shownVersions = 10

func noVersion(requests []*request, usable []versions.Version, heldBack bool) error {
	asked := make([]string, len(requests))
	for i, r := range requests {
		asked[i] = fmt.Sprintf("\n  %s asks for %s", r.pos, r.requirement)
	}
	none := requests[0].fail("no version of %s suits all that need it:%s", requests[0].location, strings.Join(asked, ""))
	if heldBack {
		return none.WithHint("the versions that suit require another dbt than %s; --no-version-check allows them", invocation.DbtVersion)
	}
	var newest []string
	for _, version := range usable[:min(len(usable), shownVersions)] {
		newest = append(newest, version.Text)
	}
	return none.WithHint("the newest versions are: %s", cmp.Or(strings.Join(newest, ", "), "none that is released"))
}
