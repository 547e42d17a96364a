package velodb

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// schemaCache is what one reading of a schema found, kept current by the target's own writes.
type schemaCache struct {
	// The lock is held while the server is asked, so that other sessions wait for the answer.
	sync.Mutex
	listedAt time.Time
	// kinds and columns are nil until they are read.
	kinds   map[string]string
	columns map[string][]column
	// written holds the relations whose columns may have changed since.
	written map[string]bool
}

// cache gives a schema's cache, locked.
func (w *work) cache(relation *adapterv1.Relation) *schemaCache {
	key := [2]string{relation.GetDatabase(), relation.GetSchema()}
	if isInternal(key[0]) {
		key[0] = ""
	}
	entry, _ := w.target.schemas.LoadOrStore(key, &schemaCache{written: map[string]bool{}})
	cache := entry.(*schemaCache)
	cache.Lock()
	return cache
}

// key is equal for two names of one table.
func (w *work) key(name string) string {
	if s := w.target.server.Load(); s != nil && s.foldsNames {
		return strings.ToLower(name)
	}
	return name
}

// doubt keeps the caches from answering for anything that the project's own DDL names.
func (t *target) doubt(script string) {
	for _, statement := range syntax().Split(script) {
		if first := syntax().Leading(statement, 1); len(first) == 0 || !slices.Contains([]string{"create", "alter", "drop", "recover"}, first[0]) {
			continue
		}
		for token := range syntax().Tokens(statement) {
			// What follows is a query, which only reads.
			if token.Is("select") {
				break
			}
			t.doubted.Store(strings.ToLower(t.Dialect.StoredName(token.Text)), true)
		}
	}
}

func (t *target) doubts(relation *adapterv1.Relation) bool {
	_, doubted := t.doubted.Load(strings.ToLower(relation.GetIdentifier()))
	return doubted
}

func informationSchema(p *sqladapter.Plan, catalog, table string) string {
	if isInternal(catalog) {
		return "information_schema." + table
	}
	return p.Quote(catalog) + ".information_schema." + table
}

func within(p *sqladapter.Plan, of *adapterv1.Relation) string {
	condition := " where table_schema = " + p.Text(of.GetSchema())
	if of.GetIdentifier() != "" {
		condition += " and table_name = " + p.Text(of.GetIdentifier())
	}
	return condition
}

func schemasQuery(p *sqladapter.Plan, catalog string) string {
	return "select schema_name from " + informationSchema(p, catalog, "schemata")
}

// relationsQuery also gives each relation's comment. Only mv_infos tells a materialized view from a table.
func relationsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	cases, from := "when table_type like '%VIEW' then 'view'", informationSchema(p, of.GetDatabase(), "tables")+" listed"
	if isInternal(of.GetDatabase()) {
		cases = "when views.Name is not null then 'materialized_view' " + cases
		from += " left join mv_infos('database' = " + p.Text(of.GetSchema()) + ") views on views.Name = listed.table_name"
	}
	return "select table_name, case " + cases + " else 'table' end, table_comment from " + from + within(p, of)
}

// columnsQuery gives the rows that readColumns takes. data_type would call BOOLEAN tinyint and STRING varchar.
func columnsQuery(p *sqladapter.Plan, of *adapterv1.Relation) string {
	return "select column_name, column_type, column_key, is_nullable, column_default, column_comment, table_name from " +
		informationSchema(p, of.GetDatabase(), "columns") + within(p, of) + " order by table_name, ordinal_position"
}

func (w *work) readRelations(of *adapterv1.Relation) (rows []sqladapter.Row) {
	if err := w.try(func() { rows = w.query(relationsQuery(w.Plan, of)) }); !isUnknownDatabase(err) {
		w.check(err)
	}
	return rows
}

func (w *work) readColumns(of *adapterv1.Relation) map[string][]column {
	byTable := map[string][]column{}
	for _, row := range w.query(columnsQuery(w.Plan, of)) {
		table := w.key(row.Text(6))
		byTable[table] = append(byTable[table], column{
			name: row.Text(0), typ: storedType(row.Text(1)), key: row.Text(2), notNull: row.Text(3) == "NO",
			fallback: row.OptionalText(4), comment: row.Text(5),
		})
	}
	return byTable
}

// list reads the schema that holds a relation into its cache.
func (w *work) list(cache *schemaCache, relation *adapterv1.Relation) []sqladapter.Row {
	asked := time.Now()
	rows := w.readRelations(sqladapter.Sibling(relation, "", ""))
	if w.err == nil && !w.Rendering() {
		cache.listedAt, cache.kinds, cache.columns = asked, map[string]string{}, nil
		for _, row := range rows {
			cache.kinds[w.key(row.Text(0))] = row.Text(1)
		}
	}
	return rows
}

func (w *work) relist(relation *adapterv1.Relation) []sqladapter.Row {
	cache := w.cache(relation)
	defer cache.Unlock()
	return w.list(cache, relation)
}

func (w *work) listRelations(schema *adapterv1.Relation) {
	w.Result.Relations = sqladapter.Listed(schema, w.relist(schema))
}

// kind gives the kind of what has a relation's name, or "".
func (w *work) kind(relation *adapterv1.Relation) string {
	if w.Rendering() {
		return ""
	}
	if w.target.doubts(relation) {
		return append(w.readRelations(relation), nil)[0].Text(1)
	}
	cache := w.cache(relation)
	defer cache.Unlock()
	if cache.kinds == nil {
		w.list(cache, relation)
	}
	return cache.kinds[w.key(relation.GetIdentifier())]
}

// lockedKind is kind for a relation just locked, which another run may have written since it was listed.
func (t *target) lockedKind(p *sqladapter.Plan, relation *adapterv1.Relation) string {
	w := t.newWork(p)
	cache := w.cache(relation)
	if !p.Undisturbed(relation, cache.listedAt) {
		w.list(cache, relation)
	}
	cache.Unlock()
	kind := w.kind(relation)
	p.Fail(w.err)
	return kind
}

// note records what a statement has left under a relation's name, which is "" for nothing.
func (w *work) note(relation *adapterv1.Relation, kind string) {
	if w.Rendering() {
		return
	}
	cache := w.cache(relation)
	defer cache.Unlock()
	name := w.key(relation.GetIdentifier())
	cache.written[name] = true
	if w.err == nil && cache.kinds != nil {
		cache.kinds[name] = kind
	}
}

// columns gives a relation's columns, from one reading of its whole schema unless it has changed since.
func (w *work) columns(relation *adapterv1.Relation) []column {
	name := w.key(relation.GetIdentifier())
	if w.Rendering() || relation.GetSchema() == "" {
		return nil
	}
	var known []column
	// An external catalog would fetch every table's columns from its own service.
	if isInternal(relation.GetDatabase()) && !w.target.doubts(relation) {
		cache := w.cache(relation)
		if cache.columns == nil && !cache.written[name] {
			if read := w.readColumns(sqladapter.Sibling(relation, "", "")); w.err == nil {
				cache.columns = read
			}
		}
		if !cache.written[name] {
			known = cache.columns[name]
		}
		cache.Unlock()
	}
	if known != nil {
		return known
	}
	return w.readColumns(relation)[name]
}

func (w *work) createSchema(schema *adapterv1.Relation) {
	w.check(checkWritable(schema))
	w.exec("create database if not exists " + w.SchemaName(schema))
}

func (w *work) dropSchema(schema *adapterv1.Relation) {
	w.check(checkWritable(schema))
	w.main("drop database if exists " + w.SchemaName(schema))
	cache := w.cache(schema)
	defer cache.Unlock()
	cache.listedAt, cache.kinds, cache.columns = time.Time{}, nil, nil
}

// atHome does steps on a relation in the profile's schema, which is made if they miss it.
func (w *work) atHome(name, kind string, steps func(*adapterv1.Relation)) {
	relation := &adapterv1.Relation{Schema: w.target.profile.Schema, Identifier: name, Kind: kind}
	if err := w.try(func() { steps(relation) }); isUnknownDatabase(err) {
		w.createSchema(relation)
		steps(relation)
	} else {
		w.check(err)
	}
}

// shape gives a query's columns by way of a view of that name. The types in a
// result's header would not tell BOOLEAN from TINYINT, or LARGEINT and ARRAY from text.
func (w *work) shape(name *adapterv1.Relation, query string) []column {
	if w.Rendering() {
		return nil
	}
	name = sqladapter.WithKind(name, kindView)
	w.create(name, func() { w.tidy("create view " + w.Name(name) + " as\n" + query + "\n") })
	if w.err != nil {
		return nil
	}
	w.DropOnRelease(name)
	columns := w.columns(name)
	w.discard(name)
	return mapped(columns, func(c column) column { return column{name: c.name, typ: c.typ} })
}

func (w *work) describeQuery(describe *adapterv1.DescribeQuery) {
	w.header(describe.GetSqlHeader())
	w.atHome("tenon__shape_"+strings.ToLower(rand.Text()), kindView, func(name *adapterv1.Relation) {
		w.Result.Columns = mapped(w.shape(name, describe.GetQuery()), column.proto)
	})
}

func (w *work) getCatalog(relations []*adapterv1.Relation) {
	var schemas []*adapterv1.Relation
	wanted := map[string]map[string]bool{}
	for _, relation := range relations {
		schema := w.SchemaName(relation)
		if wanted[schema] == nil {
			wanted[schema], schemas = map[string]bool{}, append(schemas, sqladapter.Sibling(relation, "", ""))
		}
		wanted[schema][w.key(relation.GetIdentifier())] = true
	}
	types := map[string]string{kindTable: "BASE TABLE", kindView: "VIEW", kindMaterializedView: "MATERIALIZED VIEW"}
	for _, schema := range schemas {
		names, rows, columns := wanted[w.SchemaName(schema)], w.readRelations(schema), w.readColumns(schema)
		for _, row := range rows {
			if name := w.key(row.Text(0)); names[name] || names[""] && !sqladapter.IsBookkeeping(name) {
				entry := &adapterv1.CatalogEntry{
					Relation: sqladapter.Sibling(schema, row.Text(0), row.Text(1)), Type: cmp.Or(types[row.Text(1)], row.Text(1)),
					Columns: mapped(columns[name], column.proto),
				}
				if comment, _, _ := strings.Cut(row.Text(2), digestMark); comment != "" {
					entry.Comment = &comment
				}
				w.Result.Catalog = append(w.Result.Catalog, entry)
			}
		}
	}
}
