package materialize

import (
	"slices"
	"strings"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/relation"
	pb "tenon/sdk/adapterv1"
)

func (b *build) grantsAndDocs(target, existing *relation.Relation, rebuilt bool) {
	b.grants(target, existing, rebuilt)
	if b.shadowed("persist_docs") {
		b.call("persist_docs", target, b.c.Value("model"))
	} else if b.node.Config.Sub("persist_docs").Len() > 0 {
		b.persistDocs(target, b.c.Value("model"), true, true)
	}
}

// grants brings a relation's privileges in line with the `grants` config.
func (b *build) grants(target, existing *relation.Relation, rebuilt bool) {
	wanted := b.node.Config.Get("grants")
	if !py.Truth(wanted) && !b.shadowed("apply_grants") {
		return
	}
	revoke := py.Truth(b.callPure("should_revoke", orNone(existing), rebuilt))
	// A view may be replaced in place, and keep what it had.
	revoke = revoke || existing != nil && existing.Kind == relation.KindView && target.Kind == relation.KindView
	if b.shadowed("apply_grants") {
		b.call("apply_grants", target, py.DeepCopy(wanted), revoke)
		return
	}
	b.applyGrants(target, wanted, revoke)
}

func (b *build) applyGrants(target *relation.Relation, wanted py.Value, revoke bool) {
	if !py.Truth(wanted) {
		return
	}
	viaMacros := b.shadowed("get_grant_sql", "get_revoke_sql", "get_dcl_statement_list", "call_dcl_statements", "support_multiple_grantees_per_dcl_statement")
	if !viaMacros && !b.target.Can(pb.Capability_CAPABILITY_GRANTS) {
		b.warnf("%s has grants, which the %s adapter does not support; none were made", b.node.Name, b.target.Description.GetType())
		return
	}
	var missing, excess py.Value = wanted, py.NewDict(0)
	if revoke {
		held := b.heldGrants(target)
		missing, excess = b.callValue(b.c.Value("diff_of_two_dicts"), wanted, held), b.callValue(b.c.Value("diff_of_two_dicts"), held, wanted)
	}
	change := &pb.Grant{Relation: target.Proto(), Revoke: privileges(excess), Grant: privileges(missing)}
	switch {
	case len(change.GetRevoke())+len(change.GetGrant()) == 0:
	case viaMacros:
		b.call("call_dcl_statements", py.NewList(slices.Concat(
			b.items(b.call("get_dcl_statement_list", target, excess, b.c.Value("get_revoke_sql"))),
			b.items(b.call("get_dcl_statement_list", target, missing, b.c.Value("get_grant_sql"))))...))
	default:
		b.act("grants", change)
	}
}

// heldGrants returns the grantees of each privilege on a relation.
func (b *build) heldGrants(target *relation.Relation) *py.Dict {
	if b.shadowed("get_show_grant_sql", "run_query") {
		return b.grantsInTable(b.call("run_query", b.call("get_show_grant_sql", target)))
	}
	held := py.NewDict(0)
	for _, privilege := range b.do(&pb.GetGrants{Relation: target.Proto()}).GetGrants() {
		held.Set(privilege.GetName(), py.ListOf(privilege.GetGrantees()))
	}
	return held
}

// grantsInTable is heldGrants from rows with a `privilege_type` and a `grantee`.
func (b *build) grantsInTable(rows py.Value) *py.Dict {
	held := py.NewDict(0)
	for _, row := range b.items(rows) {
		privilege := py.Str(attribute(row, "privilege_type"))
		if !held.Has(privilege) {
			held.Set(privilege, py.NewList())
		}
		held.Value(privilege).(*py.List).Append(attribute(row, "grantee"))
	}
	return held
}

func privileges(grants py.Value) []*pb.Privilege {
	var all []*pb.Privilege
	dict, _ := py.AsDict(grants)
	for name, grantees := range dict.All() {
		if py.Truth(grantees) {
			all = append(all, &pb.Privilege{Name: name, Grantees: textsOf(grantees)})
		}
	}
	return all
}

func grantMacros() []macro {
	privilege := func(args []py.Value) []*pb.Privilege {
		return []*pb.Privilege{{Name: py.Str(args[1]), Grantees: textsOf(args[2])}}
	}
	return file("adapters/apply_grants.sql",
		dispatched(template("copy_grants", "", `{{ return(true) }}`)),
		dispatched(template("support_multiple_grantees_per_dcl_statement", "", `{{ return(true) }}`)),
		pure("should_revoke", "existing_relation, full_refresh_mode=True", func(b *build, args []py.Value) py.Value {
			return py.Truth(args[0]) && (!py.Truth(args[1]) || py.Truth(b.callPure("copy_grants")))
		}),
		dispatched(gives("get_show_grant_sql", "relation", func(b *build, args []py.Value) py.Value {
			return b.render(&pb.GetGrants{Relation: b.relation(args[0]).Proto()})
		})),
		dispatched(gives("get_grant_sql", "relation, privilege, grantees", func(b *build, args []py.Value) py.Value {
			return b.render(&pb.Grant{Relation: b.relation(args[0]).Proto(), Grant: privilege(args)})
		})),
		dispatched(gives("get_revoke_sql", "relation, privilege, grantees", func(b *build, args []py.Value) py.Value {
			return b.render(&pb.Grant{Relation: b.relation(args[0]).Proto(), Revoke: privilege(args)})
		})),
		dispatched(gives("get_dcl_statement_list", "relation, grant_config, get_dcl_macro", func(b *build, args []py.Value) py.Value {
			statements, together := py.NewList(), py.Truth(b.call("support_multiple_grantees_per_dcl_statement"))
			for _, each := range privileges(args[1]) {
				size := 1
				if together {
					size = len(each.GetGrantees())
				}
				for grantees := range slices.Chunk(each.GetGrantees(), size) {
					statements.Append(b.callValue(args[2], args[0], each.GetName(), py.ListOf(grantees)))
				}
			}
			return statements
		})),
		dispatched(acts("call_dcl_statements", "dcl_statement_list", func(b *build, args []py.Value) {
			b.run("grants", strings.Join(textsOf(args[0]), ";\n"))
		})),
		dispatched(acts("apply_grants", "relation, grant_config, should_revoke=True", func(b *build, args []py.Value) {
			if py.Truth(args[1]) {
				b.applyGrants(b.relation(args[0]), args[1], py.Truth(args[2]))
			}
		})),
	)
}
