package deps

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// providersVariable holds a JSON list of the repositories that have a token.
const providersVariable = "DBT_ENV_PRIVATE_GIT_PROVIDER_INFO"

// provider is one entry of that list. URL may hold {token}, {repo}, and {group} or {project}.
type provider struct {
	Org      string `json:"org"`
	URL      string `json:"url"`
	Token    string `json:"token"`
	Provider string `json:"provider"`
}

// family gives the three names of Azure DevOps as one.
func family(provider string) string {
	if provider == "azure_devops" || provider == "azure_active_directory" {
		return "ado"
	}
	return provider
}

// privateRemote finds the address of a package that is named as OWNER/REPOSITORY.
func (j *job) privateRemote(r *request) (string, error) {
	parts := strings.Split(r.location, "/")
	if len(parts) < 2 || slices.Contains(parts, "") {
		return "", r.fail("a private package is named as OWNER/REPOSITORY, not %q", r.location)
	}
	if known := []string{"github", "gitlab", "ado"}; r.provider != "" && !slices.Contains(known, family(r.provider)) {
		return "", r.fail("unknown provider %q", r.provider).WithHint("the providers are github, gitlab and ado").Suggest(r.provider, known)
	}
	var providers []provider
	if json.Unmarshal([]byte(cmp.Or(j.env[providersVariable], "[]")), &providers) != nil {
		// The decoder's own error could quote a token.
		return "", r.fail("%s must be a JSON list of objects with the keys org, url, token and provider", providersVariable)
	}
	if len(providers) == 0 {
		return sshRemote(r, len(parts))
	}
	for _, p := range providers {
		j.log.Secrets.Add(p.Token)
	}
	owner, group, repository := parts[0], strings.Join(parts[1:len(parts)-1], "/"), parts[len(parts)-1]
	for _, p := range providers {
		if p.Org == owner && (r.provider == "" || family(r.provider) == family(p.Provider)) && p.serves(group, repository, r.provider) {
			return strings.NewReplacer("{token}", p.Token, "{repo}", repository, "{group}", group, "{project}", group).Replace(p.URL), nil
		}
	}
	return "", r.fail("no entry of %s matches the private package %s", providersVariable, r.location)
}

func (p provider) serves(group, repository, asked string) bool {
	_, address, _ := strings.Cut(p.URL, "://")
	parts := strings.Split(strings.Replace(strings.TrimSuffix(address, ".git"), "/_git/", "/", 1), "/")
	if len(parts) < 3 || parts[1] != p.Org {
		return false
	}
	ownGroup, ownRepository := strings.Join(parts[2:len(parts)-1], "/"), parts[len(parts)-1]
	if ownRepository != repository && ownRepository != "{repo}" {
		return false
	}
	if ownGroup == "{group}" || ownGroup == "{project}" {
		return group != ""
	}
	// Under Azure's older names the project may be left out, since the address gives it.
	older := family(p.Provider) == "ado" && p.Provider != "ado" && asked != "ado"
	return ownGroup == group || older && group == ""
}

// sshRemote leaves authentication to the user's SSH keys.
func sshRemote(r *request, parts int) (string, error) {
	switch {
	case r.provider == "gitlab":
		return "git@gitlab.com:" + r.location + ".git", nil
	case family(r.provider) != "ado":
		return "git@github.com:" + r.location + ".git", nil
	case parts < 3:
		return "", r.fail("a package on Azure DevOps is named as ORGANISATION/PROJECT/REPOSITORY, not %q", r.location)
	}
	return "git@ssh.dev.azure.com:v3/" + r.location, nil
}
