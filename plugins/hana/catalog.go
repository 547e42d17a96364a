package hana

import (
	"maps"
	"slices"
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// Names are always compared exactly, since "orders" and ORDERS are two tables.

const (
	realTables = "is_user_defined_type = 'FALSE' and is_temporary = 'FALSE'"
	isSized    = "c.data_type_name in ('NVARCHAR', 'VARCHAR', 'NCHAR', 'CHAR', 'VARBINARY', 'BINARY')"
	isFixed    = "c.data_type_name = 'DECIMAL' and c.scale is not null"
	// wholeType is a column's type as DDL takes it.
	wholeType = "c.data_type_name || case when " + isSized + " then '(' || to_nvarchar(c.length) || ')' when " + isFixed +
		" then '(' || to_nvarchar(c.length) || ',' || to_nvarchar(c.scale) || ')' else '' end"
)

func schemasQuery(*sqladapter.Plan, string) string { return "select schema_name from sys.schemas" }

// tablesAndViews joins a query's form for tables to its form for views.
func tablesAndViews(write func(kind, onlyReal string) string) string {
	return write("table", " and "+realTables) + "\nunion all\n" + write("view", "")
}

// named writes the condition that picks relations of a schema, or all of them if there are no names.
func named(p *sqladapter.Plan, alias, kind, schema string, names ...string) string {
	condition := alias + ".schema_name = " + p.Text(schema)
	if len(names) > 0 && !slices.Contains(names, "") {
		condition += " and " + alias + "." + kind + "_name in (" + commas(sdk.Mapped(names, p.Text)) + ")"
	}
	return condition
}

func relationsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return namedRelationsQuery(p, of.GetSchema(), []string{of.GetIdentifier()})
}

func namedRelationsQuery(p *sqladapter.Plan, schema string, names []string) string {
	return tablesAndViews(func(kind, onlyReal string) string {
		return "select r." + kind + "_name, '" + kind + "' from sys." + kind + "s r where " + named(p, "r", kind, schema, names...) + onlyReal
	})
}

func definitionQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return "select v.definition from sys.views v where " + named(p, "v", "view", of.GetSchema(), of.GetIdentifier())
}

func columnsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return tablesAndViews(func(kind, _ string) string {
		return "select c.column_name, " + wholeType + ", c.data_type_name, case when " + isSized + " then c.length end, case when " + isFixed +
			" then c.length end, case when " + isFixed + " then c.scale end, c.comments, c.position\nfrom sys." + kind + "_columns c where " +
			named(p, "c", kind, of.GetSchema(), of.GetIdentifier())
	}) + "\norder by 8"
}

// withColumns reads a table's columns and then plans more.
func withColumns(p *sqladapter.Plan, table *adapterv1.Relation, next func(*sqladapter.Plan, []*adapterv1.Column)) {
	var columns []*adapterv1.Column
	p.ReadColumns(table, func(read []*adapterv1.Column) { columns = read })
	p.Then(func(p *sqladapter.Plan) { next(p, columns) })
}

// layout is how a table is stored.
type layout struct {
	columns []*adapterv1.Column
	// required and paged say which columns are NOT NULL and PAGE LOADABLE.
	required, paged map[string]bool
	pagedWhole      bool
	key             []string
}

func layoutQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return "select c.column_name, " + wholeType + `, c.is_nullable, c.load_unit, t.load_unit, k.is_primary_key
from sys.table_columns c
join sys.tables t on t.schema_name = c.schema_name and t.table_name = c.table_name
left join sys.constraints k on ` + named(p, "k", "table", of.GetSchema(), of.GetIdentifier()) + ` and k.column_name = c.column_name and k.is_primary_key = 'TRUE'
where ` + named(p, "c", "table", of.GetSchema(), of.GetIdentifier()) + " order by c.position"
}

func (l *layout) read(rows []sqladapter.Row) {
	l.required, l.paged = map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		name := row.Text(0)
		l.columns = append(l.columns, &adapterv1.Column{Name: name, Type: row.Text(1)})
		l.required[name], l.paged[name], l.pagedWhole = !row.Boolean(2), row.Text(3) == "PAGE", row.Text(4) == "PAGE"
		if row.Boolean(5) {
			l.key = append(l.key, name)
		}
	}
}

// grantsQuery leaves out what others granted, which this user cannot revoke.
func grantsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return "select g.privilege, coalesce(g.grantee_schema_name || '.', '') || g.grantee from sys.granted_privileges g where " +
		named(p, "g", "object", of.GetSchema(), of.GetIdentifier()) + " and g.grantor = current_user and g.grantee <> current_user order by 1, 2"
}

func indexesQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return `select i.index_name, case when i."CONSTRAINT" like '%UNIQUE' then 'TRUE' else 'FALSE' end, i.index_type, c.column_name
from sys.indexes i
join sys.index_columns c on c.schema_name = i.schema_name and c.index_name = i.index_name
where ` + named(p, "i", "table", of.GetSchema(), of.GetIdentifier()) + ` and coalesce(i."CONSTRAINT", '') not like 'PRIMARY%'
order by i.index_name, c.position`
}

// entriesQuery gives each relation the database that it was asked for under, since the server has none.
func entriesQuery(p *sqladapter.Plan, of []*adapterv1.Relation) string {
	names := map[[2]string][]string{}
	for _, relation := range of {
		place := [2]string{relation.GetDatabase(), relation.GetSchema()}
		names[place] = append(names[place], relation.GetIdentifier())
	}
	places := slices.SortedFunc(maps.Keys(names), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	return strings.Join(sdk.Mapped(places, func(place [2]string) string {
		return tablesAndViews(func(kind, onlyReal string) string {
			name, word := kind+"_name", map[string]string{"table": "'BASE TABLE'", "view": "'VIEW'"}[kind]
			return "select " + p.Text(place[0]) + ", r.schema_name, r." + name + ", '" + kind + "', " + word + ", r.comments, cast(null as nvarchar), c.column_name, " +
				wholeType + ", c.comments, c.position\nfrom sys." + kind + "s r join sys." + kind + "_columns c on c.schema_name = r.schema_name and c." + name + " = r." + name +
				"\nwhere " + named(p, "r", kind, place[1], names[place]...) + onlyReal
		})
	}), "\nunion all\n") + "\norder by 1, 2, 3, 11"
}
