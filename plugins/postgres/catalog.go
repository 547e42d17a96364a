package postgres

import (
	"strings"

	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// These queries read pg_catalog directly, which is many times quicker than information_schema.

const (
	kindOfClass = `case c.relkind when 'v' then 'view' when 'm' then 'materialized_view' else 'table' end`
	classes     = `pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace`
)

func (t *target) catalog() sqladapter.Catalog {
	checked := func(query func(*sqladapter.Plan, *adapterv1.Relation) string) func(*sqladapter.Plan, *adapterv1.Relation) string {
		return func(p *sqladapter.Plan, of *adapterv1.Relation) string {
			p.Fail(t.checkDatabase(of.GetDatabase()))
			return query(p, of)
		}
	}
	return sqladapter.Catalog{
		Schemas: func(p *sqladapter.Plan, database string) string {
			p.Fail(t.checkDatabase(p.StoredName(database)))
			return "select nspname from pg_catalog.pg_namespace order by nspname"
		},
		Relations: checked(relationsQuery),
		Columns:   checked(columnsQuery),
		Grants:    checked(grantsQuery),
		Indexes:   checked(indexesQuery),
		Entries:   t.entriesQuery,
	}
}

func schemaID(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return "(select oid from pg_catalog.pg_namespace where nspname = " + p.Text(of.GetSchema()) + ")"
}

// classID writes an expression for a relation's OID, which is null if it is missing.
func classID(p *sqladapter.Plan, of *adapterv1.Relation) string {
	switch {
	case of.GetTemporary():
		return "to_regclass(" + p.Text("pg_temp."+p.Quote(of.GetIdentifier())) + ")"
	case of.GetSchema() == "":
		return "to_regclass(" + p.Text(p.Quote(of.GetIdentifier())) + ")"
	}
	// to_regclass would fail for a schema that the user may not use.
	return "(select oid from pg_catalog.pg_class where relname = " + p.Text(of.GetIdentifier()) + " and relnamespace = " + schemaID(p, of) + ")"
}

// relationsQuery gives a third column when it lists a schema: whether no view reads the relation.
func relationsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	const kinds = "c.relkind in ('r', 'p', 'v', 'm')"
	functions := "select distinct proname, 'function', false from pg_catalog.pg_proc where pronamespace = " + schemaID(p, of)
	switch {
	case of.GetIdentifier() == "":
		return "select c.relname, " + kindOfClass + `, not exists (
  select from pg_catalog.pg_depend d
  where d.refclassid = 'pg_class'::regclass and d.refobjid = c.oid and d.classid = 'pg_rewrite'::regclass and d.deptype = 'n'
    and (select ev_class from pg_catalog.pg_rewrite where oid = d.objid) <> c.oid offset 0)
from pg_catalog.pg_class c where ` + kinds + " and c.relnamespace = " + schemaID(p, of) + "\nunion all " + functions + "\norder by 1, 2"
	case of.GetKind() == "function":
		return functions + " and proname = " + p.Text(of.GetIdentifier())
	}
	return "select c.relname, " + kindOfClass + " from pg_catalog.pg_class c where c.oid = " + classID(p, of) + " and " + kinds
}

func (t *target) listRelations(p *sqladapter.Plan, schema *adapterv1.Relation) {
	stored := p.Stored(sqladapter.Sibling(schema, "", ""))
	p.Query(p.Catalog.Relations(p, stored), func(rows []sqladapter.Row) {
		p.Result.Relations = sqladapter.Listed(schema, rows)
		for _, row := range rows {
			if key := [2]string{stored.GetSchema(), row.Text(0)}; row.Boolean(2) {
				t.unread.Store(key, nil)
			} else {
				t.unread.Delete(key)
			}
		}
	})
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
where a.attrelid = ` + classID(p, of) + ` and a.attnum > 0 and not a.attisdropped
order by a.attnum`
}

func grantsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	objects := "select relacl as acl, relowner as owner from pg_catalog.pg_class where oid = " + classID(p, of)
	if of.GetKind() == "function" {
		objects = "select proacl as acl, proowner as owner from pg_catalog.pg_proc where pronamespace = " + schemaID(p, of) + " and proname = " + p.Text(of.GetIdentifier())
	}
	return `select distinct g.privilege_type, case g.grantee when 0 then 'PUBLIC' else pg_get_userbyid(g.grantee) end as grantee
from (` + objects + `) o, aclexplode(o.acl) g
where g.grantor = o.owner and g.grantee <> o.owner and pg_get_userbyid(g.grantee) <> current_user
order by 1, 2`
}

func indexesQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return `select c.relname, i.indisunique, m.amname, pg_get_indexdef(c.oid, place, true)
from pg_catalog.pg_index i join pg_catalog.pg_class c on c.oid = i.indexrelid join pg_catalog.pg_am m on m.oid = c.relam,
  generate_series(1, i.indnkeyatts) place
where i.indrelid = ` + classID(p, of) + `
order by c.relname, place`
}

// entriesQuery matches names in any letter case, as dbt's catalog does.
func (t *target) entriesQuery(p *sqladapter.Plan, of []*adapterv1.Relation) string {
	schemas, relations := []string{"null"}, []string{"null"}
	for _, relation := range of {
		p.Fail(t.checkDatabase(relation.GetDatabase()))
		if relation.GetIdentifier() == "" {
			schemas = append(schemas, "lower("+p.Text(relation.GetSchema())+")")
		} else {
			relations = append(relations, "lower("+p.Text(relation.GetSchema()+"."+relation.GetIdentifier())+")")
		}
	}
	return `select current_database(), n.nspname, c.relname, ` + kindOfClass + `,
  case c.relkind when 'v' then 'VIEW' when 'm' then 'MATERIALIZED VIEW' else 'BASE TABLE' end,
  obj_description(c.oid, 'pg_class'), pg_get_userbyid(c.relowner),
  a.attname, format_type(a.atttypid, a.atttypmod), col_description(c.oid, a.attnum)
from ` + classes + ` join pg_catalog.pg_attribute a on a.attrelid = c.oid
where c.relkind in ('r', 'p', 'f', 'v', 'm') and c.relpersistence <> 't' and a.attnum > 0 and not a.attisdropped
  and (lower(n.nspname::text collate "default") in (` + strings.Join(schemas, ", ") + `)
    or lower((n.nspname || '.' || c.relname) collate "default") in (` + strings.Join(relations, ", ") + `))
order by n.nspname, c.relname, a.attnum`
}

// reportCascade puts the views that a drop will take with it in the result.
func reportCascade(p *sqladapter.Plan, relation *adapterv1.Relation) {
	if p.Rendering() || relation.GetKind() == "function" || relation.GetTemporary() {
		return
	}
	id := classID(p, p.Stored(relation))
	p.Query(`with recursive readers (id) as (
  select `+id+`::oid
  union
  select (select ev_class from pg_catalog.pg_rewrite where oid = d.objid) from readers join pg_catalog.pg_depend d on d.refobjid = readers.id
  where d.refclassid = 'pg_class'::regclass and d.classid = 'pg_rewrite'::regclass)
select n.nspname, c.relname, `+kindOfClass+` from `+classes+`
where c.oid = any (array(select id from readers)) and c.oid <> `+id+` and c.relkind in ('v', 'm') order by 1, 2`, readDropped(p, relation))
}

// readDropped reads rows of schema, name and kind.
func readDropped(p *sqladapter.Plan, beside *adapterv1.Relation) func([]sqladapter.Row) {
	return func(rows []sqladapter.Row) {
		for _, row := range rows {
			p.Result.Dropped = append(p.Result.Dropped,
				&adapterv1.Relation{Database: beside.GetDatabase(), Schema: row.Text(0), Identifier: row.Text(1), Kind: row.Text(2)})
		}
	}
}
