package velodb

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tenon/sdk"
)

const (
	mergeOnWrite = "enable_unique_key_merge_on_write"
	keyless      = "enable_duplicate_without_keys_by_default"
)

func (s *session) create(n nodes) result {
	switch {
	case n.take("table"):
		return s.createTable(n)
	case n.take("or replace view"):
		require(s.atLeast(2, 1, 7), "Syntax error: OR REPLACE")
		s.createView(n, true, false)
	case n.take("view"):
		s.createView(n, false, false)
	case n.take("materialized view"):
		s.createMaterializedView(n)
	case n.take("database"), n.take("schema"):
		ifMissing, parts := n.take("if not exists"), n.dotted()
		if name := parts[len(parts)-1]; s.databases[name] == nil {
			s.databases[name] = map[string]*relation{}
		} else {
			require(ifMissing, "Can't create database '%s'; database exists", name)
		}
	default:
		refusef("the stand-in cannot create a %s", n[0].Text)
	}
	return result{}
}

func (s *session) drop(n nodes) {
	if n.take("database") || n.take("schema") {
		ifExists, parts := n.take("if exists"), n.dotted()
		if name := parts[len(parts)-1]; !ifExists || s.databases[name] != nil {
			for _, r := range s.tables(name) {
				s.remove(r)
			}
			delete(s.databases, name)
		}
		return
	}
	kind := materializedView
	if !n.take(kind) {
		kind = n.word()
	}
	ifExists, peek := n.take("if exists"), n
	if database, name := s.name(&peek); !ifExists || s.tables(database)[name] != nil {
		s.remove(s.existing(&n, kind))
	}
}

// column reads a column's definition, and reports whether it says KEY.
func (n *nodes) column() (c *column, key bool) {
	c = &column{name: n.value()}
	c.typ = n.dataType()
	key, c.notNull = n.take("key"), n.take("not null")
	if n.take("null"); n.take("default") && !n.take("null") {
		c.fallback = new(n.value())
	}
	if n.take("comment") {
		c.comment = n.value()
	}
	require(len(*n) == 0, "the stand-in does not know all of the definition of %s", c.name)
	require(c.typ.base != "time", "Time type is not supported for olap table")
	return c, key
}

func (s *session) createTable(n nodes) result {
	ifMissing := n.take("if not exists")
	r := &relation{kind: table}
	if r.database, r.name = s.name(&n); ifMissing && s.tables(r.database)[r.name] != nil {
		return result{}
	}
	s.checkFree(r.database, r.name)
	if n.take("like") {
		original := *s.existing(&n, table)
		original.database, original.name, original.masks, original.hidden = r.database, r.name, nil, nil
		original.columns = sdk.Mapped(original.columns, func(c *column) *column { return new(*c) })
		original.partitions.all = slices.Clone(original.partitions.all)
		s.store(&original, false)
		return result{}
	}
	if n.starts("(") && !n.isQuery() {
		r.columns = sdk.Mapped(n.list(), func(definition nodes) *column { c, _ := definition.column(); return c })
	}
	clauses := readClauses(r, &n)
	if n.take("as"); len(n) == 0 {
		s.checkTable(r, clauses)
		s.store(r, ifMissing)
		return result{}
	}
	require(r.columns == nil, "Should not define the entire column in CTAS")
	s.takeColumns(r, n)
	s.checkTable(r, clauses)
	s.store(r, false)
	// Readers find the table empty meanwhile.
	var written result
	if err := attempt(func() { written = s.write(r, r.columns, s.translate(n), writing{}) }); err != nil {
		s.remove(r)
		refusef("%v", err)
	}
	return written
}

func (s *session) takeColumns(r *relation, query nodes) {
	if r.columns = s.describe(query); r.columns[0].typ.is("string") {
		r.columns[0].typ = dataType{base: "varchar", size: longestVarchar}
	}
}

// clauses are the parts of a definition that can be checked only once the columns are known.
type clauses struct {
	key        []string
	partitions []nodes
}

func readClauses(r *relation, n *nodes) (c clauses) {
	if n.take("engine =") {
		require(n.word() == "olap", "Do not support external table with engine name")
	}
	if r.unique = n.take("unique key"); r.unique || n.take("duplicate key") {
		c.key = n.values()
	}
	if n.take("comment") {
		r.comment = n.value()
	}
	if r.partitions.auto = n.take("auto"); n.take("partition by") {
		if r.partitions.read(n); r.kind == table {
			c.partitions = n.list()
		}
	}
	if n.take("distributed by") {
		if !n.take("random") && n.take("hash") {
			r.hashed = n.values()
		}
		if n.take("buckets") && !n.take("auto") {
			require(n.number() > 0, "Number of hash distribution should be greater than zero.")
		}
	}
	if r.properties = map[string]string{}; n.take("properties") {
		r.properties = n.properties()
	}
	return c
}

func (s *session) checkTable(r *relation, c clauses) {
	for i, each := range r.columns {
		require(r.index(each.name) == i, "Duplicate column name '%s'", each.name)
		require(!strings.HasPrefix(strings.ToUpper(each.name), "__DORIS_"), "Disable to create table column with name start with __DORIS_")
	}
	s.checkProperties(r, c)
	for i, name := range c.key {
		require(r.index(name) == i, "Key columns should be a ordered prefix of the schema. KeyColumns[%d] is %s", i, name)
		require(r.columns[i].typ.canBeKey(), "%s type should not be used in key column[%s].", r.columns[i].typ.base, name)
	}
	if r.keys = len(c.key); r.keys == 0 && r.properties[keyless] != "true" && r.kind == table {
		for r.keys < min(3, len(r.columns)) && r.columns[r.keys].typ.canBeKey() {
			r.keys++
		}
		require(r.keys > 0, "The olap table first column could not be float, double, string or array, struct, map, please use decimal or varchar instead.")
	}
	require(!r.unique || r.hashed != nil, "Create unique keys table should not contain random distribution desc")
	for _, name := range r.hashed {
		require(r.column(name).typ.canBeKey(), "%s type should not be used in distribution column[%s].", r.column(name).typ.base, name)
		require(!r.unique || r.isKey(name), "Distribution column[%s] is not key column", name)
	}
	if r.kind == table {
		s.checkPartitions(r, c.partitions)
	} else {
		r.partitions = partitioning{}
	}
}

func (s *session) checkProperties(r *relation, c clauses) {
	for name := range r.properties {
		family, _, _ := strings.Cut(name, ".")
		require(slices.Contains([]string{
			"replication_num", "replication_allocation", mergeOnWrite, keyless, "dynamic_partition", "function_column", "bloom_filter_columns",
			"compression", "storage_medium", "light_schema_change", "colocate_with", "store_row_column", "disable_auto_compaction", "grace_period",
		}, family), "Unknown properties: {%s}", name)
	}
	_, setsMerge := r.properties[mergeOnWrite]
	require(r.unique || !setsMerge, "%s property only support unique key table", mergeOnWrite)
	require(c.key == nil || r.properties[keyless] != "true", "table property '%s' only can set 'true' when create olap table by default.", keyless)
	allocated := strings.TrimSpace(r.properties["replication_allocation"][strings.LastIndex(r.properties["replication_allocation"], ":")+1:])
	replicas, err := strconv.Atoi(cmp.Or(r.properties["replication_num"], allocated, "3"))
	require(err == nil && replicas > 0 && replicas <= s.settings.Backends,
		"replication num should be less than the number of available backends. replication num is %d, available backend num is %d", replicas, s.settings.Backends)
}

// store makes the engine's table, and then gives the relation its name.
func (s *session) store(r *relation, ifMissing bool) {
	r.stored = fmt.Sprint("t", s.next())
	s.exec("create table " + r.stored + " (txn bigint, " + commas(sdk.Mapped(r.columns, func(c *column) string {
		c.stored = fmt.Sprint("c", s.next())
		return c.stored + " " + c.typ.engine()
	})) + ")")
	if !ifMissing || s.tables(r.database)[r.name] == nil {
		s.checkFree(r.database, r.name)
		s.put(r, r.name)
	}
}
