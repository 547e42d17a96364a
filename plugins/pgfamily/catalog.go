package pgfamily

import (
	"strings"

	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// These queries read pg_catalog directly, which is many times quicker than information_schema.

const (
	// Classes joins relations, c, to their schemas, n.
	Classes = `pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace`
	// KindOfClass is dbt's word for the relation c.
	KindOfClass = `case c.relkind when 'v' then 'view' when 'm' then 'materialized_view' else 'table' end`
)

// Query writes a catalog query about a relation.
type Query = func(*sqladapter.Plan, *adapterv1.Relation) string

// Catalog gives the queries that all servers of the family take, beside the
// plugin's own for relations.
func (d Database) Catalog(relations Query) sqladapter.Catalog {
	return sqladapter.Catalog{
		Schemas: func(p *sqladapter.Plan, database string) string {
			p.Fail(d.Check(p.StoredName(database)))
			return "select nspname from pg_catalog.pg_namespace order by nspname"
		},
		Relations: d.Checked(relations),
		Columns:   d.Checked(columnsQuery),
		Grants:    d.Checked(grantsQuery),
		Entries:   d.entriesQuery,
	}
}

// Checked makes a query refuse a relation of another database.
func (d Database) Checked(query Query) Query {
	return func(p *sqladapter.Plan, of *adapterv1.Relation) string {
		p.Fail(d.Check(of.GetDatabase()))
		return query(p, of)
	}
}

// SchemaID writes an expression for the OID of a relation's schema.
func SchemaID(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return "(select oid from pg_catalog.pg_namespace where nspname = " + p.Text(of.GetSchema()) + ")"
}

// ClassID writes an expression for a relation's OID, which is null if it is missing.
func ClassID(p *sqladapter.Plan, of *adapterv1.Relation) string {
	switch {
	case of.GetTemporary():
		return "to_regclass(" + p.Text("pg_temp."+p.Quote(of.GetIdentifier())) + ")"
	case of.GetSchema() == "":
		return "to_regclass(" + p.Text(p.Quote(of.GetIdentifier())) + ")"
	}
	// to_regclass would fail for a schema that the user may not use.
	return "(select oid from pg_catalog.pg_class where relname = " + p.Text(of.GetIdentifier()) + " and relnamespace = " + SchemaID(p, of) + ")"
}

// columnsQuery gives dtype and the sizes as information_schema.columns would,
// looking through a domain to its base type. A type modifier counts four bytes of header.
func columnsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return `select a.attname, format_type(a.atttypid, a.atttypmod),
  (select case when typelem <> 0 and typlen = -1 then 'ARRAY' when typnamespace = 'pg_catalog'::regnamespace then format_type(oid, null) else 'USER-DEFINED' end
   from pg_catalog.pg_type where oid = base.id),
  case when base.size < 0 then null when base.id in (1042, 1043) then base.size - 4 when base.id in (1560, 1562) then base.size end,
  case base.id when 21 then 16 when 23 then 32 when 20 then 64 when 700 then 24 when 701 then 53 when 1700 then (nullif(base.size, -1) - 4) >> 16 end,
  case when base.id in (20, 21, 23) then 0 when base.id = 1700 then ((nullif(base.size, -1) - 4) & 2047 # 1024) - 1024 end,
  col_description(a.attrelid, a.attnum)
from pg_catalog.pg_attribute a, lateral (
  select case typtype when 'd' then typbasetype else oid end as id, case typtype when 'd' then typtypmod else a.atttypmod end as size
  from pg_catalog.pg_type where oid = a.atttypid offset 0) base
where a.attrelid = ` + ClassID(p, of) + ` and a.attnum > 0 and not a.attisdropped
order by a.attnum`
}

func grantsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	objects := "select relacl as acl, relowner as owner from pg_catalog.pg_class where oid = " + ClassID(p, of)
	if of.GetKind() == "function" {
		objects = "select proacl as acl, proowner as owner from pg_catalog.pg_proc where pronamespace = " + SchemaID(p, of) + " and proname = " + p.Text(of.GetIdentifier())
	}
	return `select distinct g.privilege_type, case g.grantee when 0 then 'PUBLIC' else pg_get_userbyid(g.grantee) end as grantee
from (` + objects + `) o, aclexplode(o.acl) g
where g.grantor = o.owner and g.grantee <> o.owner and pg_get_userbyid(g.grantee) <> current_user
order by 1, 2`
}

// entriesQuery matches names in any letter case, as dbt's catalog does.
func (d Database) entriesQuery(p *sqladapter.Plan, of []*adapterv1.Relation) string {
	schemas, relations := []string{"null"}, []string{"null"}
	for _, relation := range of {
		p.Fail(d.Check(relation.GetDatabase()))
		if relation.GetIdentifier() == "" {
			schemas = append(schemas, "lower("+p.Text(relation.GetSchema())+")")
		} else {
			relations = append(relations, "lower("+p.Text(relation.GetSchema()+"."+relation.GetIdentifier())+")")
		}
	}
	return `select current_database(), n.nspname, c.relname, ` + KindOfClass + `,
  case c.relkind when 'v' then 'VIEW' when 'm' then 'MATERIALIZED VIEW' else 'BASE TABLE' end,
  obj_description(c.oid, 'pg_class'), pg_get_userbyid(c.relowner),
  a.attname, format_type(a.atttypid, a.atttypmod), col_description(c.oid, a.attnum)
from ` + Classes + ` join pg_catalog.pg_attribute a on a.attrelid = c.oid
where c.relkind in ('r', 'p', 'f', 'v', 'm') and c.relpersistence <> 't' and a.attnum > 0 and not a.attisdropped
  and (lower(n.nspname::text collate "default") in (` + strings.Join(schemas, ", ") + `)
    or lower((n.nspname || '.' || c.relname) collate "default") in (` + strings.Join(relations, ", ") + `))
order by n.nspname, c.relname, a.attnum`
}
