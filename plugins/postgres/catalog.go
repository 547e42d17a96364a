package postgres

import (
	"tenon/plugins/pgfamily"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

func (t *target) catalog() sqladapter.Catalog {
	catalog := t.database.Catalog(relationsQuery)
	catalog.Indexes = t.database.Checked(indexesQuery)
	return catalog
}

// relationsQuery gives a third column when it lists a schema: whether no view reads the relation.
func relationsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	const kinds = "c.relkind in ('r', 'p', 'v', 'm')"
	functions := "select distinct proname, 'function', false from pg_catalog.pg_proc where pronamespace = " + pgfamily.SchemaID(p, of)
	switch {
	case of.GetIdentifier() == "":
		return "select c.relname, " + pgfamily.KindOfClass + `, not exists (
  select from pg_catalog.pg_depend d
  where d.refclassid = 'pg_class'::regclass and d.refobjid = c.oid and d.classid = 'pg_rewrite'::regclass and d.deptype = 'n'
    and (select ev_class from pg_catalog.pg_rewrite where oid = d.objid) <> c.oid offset 0)
from pg_catalog.pg_class c where ` + kinds + " and c.relnamespace = " + pgfamily.SchemaID(p, of) + "\nunion all " + functions + "\norder by 1, 2"
	case of.GetKind() == "function":
		return functions + " and proname = " + p.Text(of.GetIdentifier())
	}
	return "select c.relname, " + pgfamily.KindOfClass + " from pg_catalog.pg_class c where c.oid = " + pgfamily.ClassID(p, of) + " and " + kinds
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

func indexesQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return `select c.relname, i.indisunique, m.amname, pg_get_indexdef(c.oid, place, true)
from pg_catalog.pg_index i join pg_catalog.pg_class c on c.oid = i.indexrelid join pg_catalog.pg_am m on m.oid = c.relam,
  generate_series(1, i.indnkeyatts) place
where i.indrelid = ` + pgfamily.ClassID(p, of) + `
order by c.relname, place`
}

// reportCascade puts the views that a drop will take with it in the result.
func reportCascade(p *sqladapter.Plan, relation *adapterv1.Relation) {
	if p.Rendering() || relation.GetKind() == "function" || relation.GetTemporary() {
		return
	}
	id := pgfamily.ClassID(p, p.Stored(relation))
	p.Query(`with recursive readers (id) as (
  select `+id+`::oid
  union
  select (select ev_class from pg_catalog.pg_rewrite where oid = d.objid) from readers join pg_catalog.pg_depend d on d.refobjid = readers.id
  where d.refclassid = 'pg_class'::regclass and d.classid = 'pg_rewrite'::regclass)
select n.nspname, c.relname, `+pgfamily.KindOfClass+` from `+pgfamily.Classes+`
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
