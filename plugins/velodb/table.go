package velodb

import (
	"cmp"
	"slices"
	"strings"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// defaultBuckets is that of the vendors' adapters, for a hashed table.
const defaultBuckets = "10"

// create makes a relation by the steps given, in place of any leftover with its name.
func (w *work) create(relation *adapterv1.Relation, steps func()) {
	w.discard(relation)
	if err := w.try(steps); says(err, "already exists") {
		// A run that was killed since the schema was listed left it.
		w.relist(relation)
		w.discard(relation)
		steps()
	} else {
		w.check(err)
	}
	w.note(relation, relation.GetKind())
}

func (w *work) prepare(prepare *adapterv1.Prepare) {
	prepare.Query = w.lone(prepare.GetQuery())
	kind := sqladapter.PreparedKind(prepare)
	scratch := sqladapter.WithKind(prepare.GetScratch(), kind)
	w.check(checkWritable(scratch))
	if limit := int(w.Naming.GetMaxIdentifierBytes()); max(len(scratch.GetIdentifier()), len(prepare.GetTarget().GetIdentifier())) > limit {
		w.check(sdk.ConfigErrorf("alias", "the name %q is longer than %d bytes, the most that Doris takes", cmp.Or(prepare.GetTarget(), scratch).GetIdentifier(), limit))
	}
	if prepare.GetCloneOf() != nil {
		w.check(sdk.Unsupportedf("Doris cannot clone a table"))
	}
	switch kind {
	case kindView:
		w.header(prepare.GetSqlHeader())
		w.prepareView(prepare, scratch)
	case kindMaterializedView:
		definition := w.viewDefinition(prepare.GetQuery(), nil)
		w.header(prepare.GetSqlHeader())
		w.createMaterializedView(scratch, definition, true)
	default:
		l := w.layout(kindTable)
		w.warn(l)
		w.header(prepare.GetSqlHeader())
		w.buildTable(scratch, l, prepare)
	}
}

// warn tells of configs that are likely to surprise.
func (w *work) warn(l *layout) {
	if w.err != nil {
		return
	}
	name := w.Node.GetUniqueId()
	if l.unique && l.dbt.Strategy == strategyOverwrite {
		w.conn.notify("Warning: " + name + " has a unique_key, so insert_overwrite upserts, as in dbt-doris. Set incremental_strategy='merge' to say so.")
	}
	if start, set := l.properties[dynamicStart]; set && l.dynamic() {
		w.conn.notify("Warning: " + name + " sets " + dynamicStart + " to " + start + ", so Doris will delete any older rows that this run writes.")
	}
}

func (w *work) buildTable(table *adapterv1.Relation, l *layout, prepare *adapterv1.Prepare) {
	query, declared := prepare.GetQuery(), w.declaredColumns(prepare)
	placed := len(l.key)+len(l.DistributedBy)+len(l.partitionColumns) > 0
	if len(declared) == 0 && (!placed || w.Rendering()) {
		w.create(table, func() { w.main("create table " + w.Name(table) + w.clauses(l) + "\nas\n" + query + "\n") })
		if w.err == nil {
			w.checkUncut(table)
			w.discardOnFailure(table)
		}
		return
	}
	var selected []column
	if query != "" {
		selected = w.shape(table, query)
	}
	columns := declared
	if len(declared) == 0 {
		// A view gives computed text the length of its constants, and later rows may need more.
		columns = sdk.Mapped(selected, func(c column) column {
			if c.typ.is("varchar") {
				c.typ = textKey
			}
			return c
		})
	}
	if columns = w.arrange(l, columns); w.err != nil {
		return
	}
	source := enclosed(query)
	w.checkFit(source, selected, columns, len(declared) > 0, "cast or round the column in the query, or declare a wider type in a contract")
	w.create(table, func() { w.exec(w.createTableSQL(table, l, columns, source, len(declared) > 0)) })
	if query == "" {
		w.conn.loads[w.Name(table)] = &load{columns: columns, filled: make([]int64, len(columns))}
		return
	}
	list := commas(w.QuoteAll(names(columns)))
	w.main("insert into " + w.Name(table) + " (" + list + ")\nselect " + list + " from " + source + " model_subq")
	if l.unique {
		w.checkNoneReplaced(table, l)
	}
	w.checkUncut(table)
	w.discardOnFailure(table)
}

func (w *work) declaredColumns(prepare *adapterv1.Prepare) []column {
	refuse := func(constraint *adapterv1.Constraint) {
		w.check(sdk.ConfigErrorf("constraints", "Doris has no place for a constraint of type %s", constraint.GetType()))
	}
	columns := sdk.Mapped(prepare.GetColumns(), func(definition *adapterv1.ColumnDefinition) column {
		c := column{name: w.StoredName(w.ColumnName(definition)), typ: declaredType(definition.GetType())}
		for _, constraint := range definition.GetConstraints() {
			if c.notNull = true; constraint.GetType() != "not_null" {
				refuse(constraint)
			}
		}
		return c
	})
	for _, constraint := range prepare.GetConstraints() {
		if constraint.GetType() != "not_null" {
			refuse(constraint)
		}
		for _, name := range constraint.GetColumns() {
			if at := indexOf(columns, w.StoredName(name)); at >= 0 {
				columns[at].notNull = true
			}
		}
	}
	return columns
}

// arrange moves the key to the front, and gives each column a type that suits its part in the layout.
func (w *work) arrange(l *layout, columns []column) []column {
	if w.err != nil {
		return nil
	}
	var found sdk.Mistakes
	each := func(key string, listed []string, fit func(c *column) bool) {
		for _, name := range listed {
			if at := indexOf(columns, name); at < 0 {
				found.Add(key, "`%s` names %s, which is none of the columns: %s", key, name, commas(names(columns))).Hint = sdk.DidYouMean(name, names(columns))
			} else if was := columns[at].typ; !fit(&columns[at]) {
				found.Add(key, "`%s` names %s, whose type, %s, Doris refuses there", key, name, was).Hint = "cast the column, or choose another"
			}
		}
	}
	keyable := func(c *column) bool {
		c.typ = cmp.Or(c.typ.asKey(), c.typ)
		return c.typ.isScalar()
	}
	each("partition_by", l.partitionColumns, func(c *column) bool {
		if l.PartitionType == "LIST" {
			return !c.typ.is("float", "double", "decimal") && keyable(c)
		}
		c.notNull = c.notNull || l.AutoPartition
		hourly := l.microbatch() && l.dbt.BatchSize == "hour"
		return c.typ.is("datetime", "timestamptz") || c.typ.is("date") && !hourly || c.typ.rank() > 0 && !l.AutoPartition && !l.dynamic()
	})
	if l.unique {
		each("unique_key", l.key, keyable)
	} else {
		each("duplicate_key", l.key, keyable)
		each("distributed_by", l.DistributedBy, func(c *column) bool {
			return hasName(l.key, c.name) || !c.typ.is("float", "double") && keyable(c)
		})
	}
	if name, set := l.properties[sequenceColumn]; set {
		each("properties", []string{name}, func(c *column) bool { return c.typ.rank() > 0 || c.typ.is("date", "datetime") })
	}
	w.check(found.Err())
	place := func(c column) int {
		if at := slices.IndexFunc(l.key, func(name string) bool { return strings.EqualFold(name, c.name) }); at >= 0 {
			return at
		}
		return len(l.key)
	}
	slices.SortStableFunc(columns, func(a, b column) int { return place(a) - place(b) })
	return columns
}

func (w *work) createTableSQL(table *adapterv1.Relation, l *layout, columns []column, source string, declared bool) string {
	head := "create table " + w.Name(table)
	if declared || !slices.ContainsFunc(columns, func(c column) bool { return strings.Contains(strings.ToLower(string(c.typ)), "struct<") }) {
		return head + " (\n    " + strings.Join(sdk.Mapped(columns, w.definition), ",\n    ") + "\n)" + w.clauses(l)
	}
	// The catalog does not name a struct's fields, so the server must work the types out.
	return head + w.clauses(l) + "\nas select " + commas(sdk.Mapped(columns, func(c column) string {
		if !c.typ.isScalar() || hasName(l.partitionColumns, c.name) && !c.typ.isText() {
			return w.Quote(c.name)
		}
		return "cast(" + w.Quote(c.name) + " as " + string(c.typ) + ") as " + w.Quote(c.name)
	})) + " from " + source + " model_subq where false"
}

// definition states all of a column, as MODIFY COLUMN needs it.
func (w *work) definition(c column) string {
	sql := w.Quote(c.name) + " " + string(c.typ)
	if c.key != "" {
		sql += " key"
	}
	if c.notNull {
		sql += " not null"
	}
	if c.fallback != nil && strings.HasPrefix(strings.ToUpper(*c.fallback), "CURRENT_") && !c.typ.isText() {
		sql += " default " + *c.fallback
	} else if c.fallback != nil {
		sql += " default " + w.Text(*c.fallback)
	}
	if c.comment != "" {
		sql += " comment " + w.Text(c.comment)
	}
	return sql
}

// clauses writes what follows a table's columns, in the one order that Doris takes.
func (w *work) clauses(l *layout) string {
	var sql string
	if l.Engine != "" {
		sql += "\nengine = " + l.Engine
	}
	sql += w.keyClause(l)
	if len(l.PartitionBy) > 0 {
		if sql += "\n"; l.AutoPartition {
			sql += "auto "
		}
		sql += "partition by " + l.PartitionType + " (" + commas(l.PartitionBy) + ") (" + strings.Join(l.PartitionByInit, ",\n    ") + ")"
	}
	return sql + w.distribution(l, defaultBuckets) + propertiesClause(l.properties)
}

func (w *work) keyClause(l *layout) string {
	switch {
	case len(l.key) == 0:
		return ""
	case l.unique:
		return "\nunique key (" + commas(w.QuoteAll(l.key)) + ")"
	}
	return "\nduplicate key (" + commas(w.QuoteAll(l.key)) + ")"
}

func (w *work) distribution(l *layout, hashBuckets string) string {
	if len(l.DistributedBy) == 0 {
		return "\ndistributed by random buckets " + cmp.Or(l.Buckets, "auto")
	}
	return "\ndistributed by hash (" + commas(w.QuoteAll(l.DistributedBy)) + ") buckets " + cmp.Or(l.Buckets, hashBuckets)
}

// checkNoneReplaced fails if a new unique-key table holds fewer rows than were
// written to it: of those that share a key, Doris keeps any one.
func (w *work) checkNoneReplaced(table *adapterv1.Relation, l *layout) {
	written := w.Result.GetRowsAffected()
	for _, row := range w.query("select count(*) from " + w.Name(table)) {
		if kept := *row.Integer(0); kept < written {
			w.refuse("the query gives several rows for the key %s: %d rows, but only %d keys", commas(l.key), written, kept).Hint = "keep one row for each key"
		}
	}
}

// stage uses the profile's schema for a stage that names none.
func (w *work) stage(stage *adapterv1.Stage) {
	l := w.layout(kindTable).plain()
	w.header(stage.GetSqlHeader())
	build := func(table *adapterv1.Relation) {
		table.Temporary = false
		w.check(checkWritable(table))
		if w.buildTable(table, l, &adapterv1.Prepare{Query: w.lone(stage.GetQuery())}); w.err == nil {
			w.dropOnRelease(table)
		}
		w.Result.Relations = []*adapterv1.Relation{table}
	}
	if stage.GetStage().GetSchema() == "" {
		w.atHome(stage.GetStage().GetIdentifier(), kindTable, build)
	} else {
		build(sqladapter.WithKind(stage.GetStage(), kindTable))
	}
}
