package velodb

import (
	"maps"
	"slices"
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// privileges maps dbt's names to Doris's.
func privileges() map[string]string {
	return map[string]string{
		"select": "SELECT_PRIV", "insert": "LOAD_PRIV", "alter": "ALTER_PRIV",
		"create": "CREATE_PRIV", "drop": "DROP_PRIV", "show_view": "SHOW_VIEW_PRIV",
	}
}

// splitUser reads `name`, `name@host` or 'name'@'host'.
func splitUser(grantee string) (name, host string) {
	name, host = grantee, "%"
	if at := strings.LastIndex(grantee, "@"); at >= 0 {
		name, host = grantee[:at], grantee[at+1:]
	}
	return strings.Trim(name, "'`\" "), strings.Trim(host, "'`\" ")
}

func (w *work) identity(grantee string) string {
	name, host := splitUser(grantee)
	return w.Text(name) + "@" + w.Text(host)
}

// tablePrivileges gives what SHOW GRANTS says of the tables of each user who may have a privilege
// on the relation. information_schema alone will not do, since it does not say which catalog it means.
func (w *work) tablePrivileges(relation *adapterv1.Relation) map[string]string {
	cache, scope := w.cache(relation), sqladapter.Sibling(relation, "", "")
	defer cache.Unlock()
	known := cache
	if cache.granted[relation.GetIdentifier()] || w.target.doubts(relation) || w.Rendering() {
		known, scope = &schemaCache{}, relation
	}
	if known.grantees == nil {
		rows := w.query("select distinct table_name, grantee from information_schema.table_privileges" + within(w.Plan, scope))
		if w.err != nil {
			return nil
		}
		known.grantees, known.grants = map[string][]string{}, map[string]string{}
		for _, row := range rows {
			if name, _ := splitUser(row.Text(1)); name != w.target.profile.Username {
				known.grantees[row.Text(0)] = append(known.grantees[row.Text(0)], row.Text(1))
			}
		}
	}
	found := map[string]string{}
	for _, user := range known.grantees[relation.GetIdentifier()] {
		if _, read := known.grants[user]; !read {
			for _, row := range w.show("show grants for " + w.identity(user)) {
				known.grants[user] = row["tableprivs"]
			}
		}
		found[user] = known.grants[user]
	}
	return found
}

func (w *work) getGrants(relation *adapterv1.Relation) {
	held, object := map[string][]string{}, "internal."+relation.GetSchema()+"."+relation.GetIdentifier()+":"
	for user, tables := range w.tablePrivileges(relation) {
		name, host := splitUser(user)
		for entry := range strings.SplitSeq(tables, ";") {
			listed, found := strings.CutPrefix(strings.TrimSpace(entry), object)
			words := strings.FieldsFunc(listed, func(r rune) bool { return r == ',' || r == ' ' })
			for privilege, native := range privileges() {
				if found && hasName(words, native) {
					held[privilege] = append(held[privilege], strings.TrimSuffix(name+"@"+host, "@%"))
				}
			}
		}
	}
	for _, privilege := range slices.Sorted(maps.Keys(held)) {
		w.Result.Grants = append(w.Result.Grants, &adapterv1.Privilege{Name: privilege, Grantees: slices.Sorted(slices.Values(held[privilege]))})
	}
}

func (w *work) grant(grant *adapterv1.Grant) {
	var found sdk.Mistakes
	known := slices.Sorted(maps.Keys(privileges()))
	pairs := func(changes []*adapterv1.Privilege) (all [][2]string) {
		for _, change := range changes {
			native := privileges()[strings.ToLower(change.GetName())]
			if native == "" {
				found.Add("grants", "`grants` has the privilege %q, which is none of %s", change.GetName(), commas(known)).Hint = sdk.DidYouMean(change.GetName(), known)
			}
			for _, grantee := range change.GetGrantees() {
				if lower := strings.ToLower(grantee); strings.HasPrefix(lower, "role:") || strings.HasPrefix(lower, "role ") {
					found.Add("grants", "`grants` names %s, but a role's privileges cannot be read back, and so could never be revoked", grantee).Hint = "grant to roles in a post-hook"
				}
				all = append(all, [2]string{native + " on " + w.Name(grant.GetRelation()), w.identity(grantee)})
			}
		}
		return all
	}
	revoked, granted := pairs(grant.GetRevoke()), pairs(grant.GetGrant())
	w.check(found.Err())
	for _, pair := range revoked {
		// A user who is only spelt in another way must not be shut out meanwhile.
		if !slices.Contains(granted, pair) {
			w.exec("revoke " + pair[0] + " from " + pair[1])
		}
	}
	for _, pair := range granted {
		w.exec("grant " + pair[0] + " to " + pair[1])
	}
	if !w.Rendering() {
		cache := w.cache(grant.GetRelation())
		defer cache.Unlock()
		cache.granted[grant.GetRelation().GetIdentifier()] = true
	}
}
