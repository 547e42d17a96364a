package velodb

import (
	"maps"
	"slices"
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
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

// getGrants confirms each user with SHOW GRANTS, since table_privileges does not say which catalog it means.
func (w *work) getGrants(relation *adapterv1.Relation) {
	held, object := map[string][]string{}, "internal."+relation.GetSchema()+"."+relation.GetIdentifier()+":"
	for _, row := range w.query("select distinct grantee from information_schema.table_privileges" + within(w.Plan, relation) + " order by grantee") {
		name, host := splitUser(row.Text(0))
		if name == w.target.profile.Username {
			continue
		}
		for _, grants := range w.show("show grants for " + w.identity(row.Text(0))) {
			for entry := range strings.SplitSeq(grants["tableprivs"], ";") {
				listed, found := strings.CutPrefix(strings.TrimSpace(entry), object)
				words := strings.FieldsFunc(listed, func(r rune) bool { return r == ',' || r == ' ' })
				for privilege, native := range privileges() {
					if found && hasName(words, native) {
						held[privilege] = append(held[privilege], strings.TrimSuffix(name+"@"+host, "@%"))
					}
				}
			}
		}
	}
	for _, privilege := range slices.Sorted(maps.Keys(held)) {
		w.Result.Grants = append(w.Result.Grants, &adapterv1.Privilege{Name: privilege, Grantees: held[privilege]})
	}
}

func (w *work) grant(grant *adapterv1.Grant) {
	var found mistakes
	known := slices.Sorted(maps.Keys(privileges()))
	statements := func(verb, preposition string, changes []*adapterv1.Privilege) (sql []string) {
		for _, change := range changes {
			native := privileges()[strings.ToLower(change.GetName())]
			if native == "" {
				found.add("grants", "`grants` has the privilege %q, which is none of %s", change.GetName(), commas(known)).Hint = sdk.DidYouMean(change.GetName(), known)
			}
			for _, grantee := range change.GetGrantees() {
				if lower := strings.ToLower(grantee); strings.HasPrefix(lower, "role:") || strings.HasPrefix(lower, "role ") {
					found.add("grants", "`grants` names %s, but a role's privileges cannot be read back, and so could never be revoked", grantee).Hint = "grant to roles in a post-hook"
				}
				sql = append(sql, verb+" "+native+" on "+w.Name(grant.GetRelation())+" "+preposition+" "+w.identity(grantee))
			}
		}
		return sql
	}
	all := slices.Concat(statements("revoke", "from", grant.GetRevoke()), statements("grant", "to", grant.GetGrant()))
	w.check(found.err())
	for _, sql := range all {
		w.exec(sql)
	}
}

func (w *work) comment(comment *adapterv1.Comment) {
	relation := comment.GetRelation()
	switch relation.GetKind() {
	case kindView:
		w.commentView(comment)
	case kindMaterializedView:
		// Its comments are a part of its definition.
	default:
		alter := "alter table " + w.Name(relation) + " "
		if comment.Text != nil {
			w.exec(alter + "modify comment " + w.commentText(comment.GetText()))
		}
		var stored []column
		if len(comment.GetColumns()) > 0 {
			stored = w.columns(relation)
		}
		for _, c := range comment.GetColumns() {
			if at := indexOf(stored, c.GetName()); at < 0 || stored[at].comment != c.GetComment() {
				w.exec(alter + "modify column " + w.Quote(c.GetName()) + " comment " + w.commentText(c.GetComment()))
				w.note(relation, kindTable)
			}
		}
	}
}

// commentText avoids escapes where it can, since some releases store them as they are written.
func (w *work) commentText(text string) string {
	if !strings.ContainsAny(text, `"\`) {
		return `"` + text + `"`
	}
	return w.Text(text)
}

func (w *work) commentView(comment *adapterv1.Comment) {
	v := w.definitionOf(comment.GetRelation())
	if comment.Text != nil {
		v.comment = comment.GetText()
	}
	if len(comment.GetColumns()) > 0 {
		v.columns = w.commentedColumns(w.columns(comment.GetRelation()), comment)
	}
	w.putView(comment.GetRelation(), v, true)
}

// commentedColumns writes the list that gives the columns of a view their comments. It must name them all.
func (w *work) commentedColumns(columns []column, docs *adapterv1.Comment) string {
	comments := map[string]string{}
	for _, c := range docs.GetColumns() {
		comments[strings.ToLower(c.GetName())] = c.GetComment()
	}
	return " (" + commas(mapped(columns, func(c column) string {
		return w.Quote(c.name) + " comment " + w.Text(comments[strings.ToLower(c.name)])
	})) + ")"
}
