package hana

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"tenon/e2e/standin/hana/wire"
)

const maxIndexColumns = 16

// define runs a statement that changes definitions or privileges.
func (s *session) define(c *cursor) error {
	switch {
	case c.take("create schema"):
		schema := c.name()
		c.fail(checkNewName(schema))
		return s.apply(c, "create schema "+physical(schema))
	case c.take("drop schema"):
		schema := c.name()
		return s.apply(c, "drop schema "+physical(schema)+" "+c.takeOne("cascade", "restrict"),
			"delete from sys.relations where schema_name = "+literal(schema))
	case c.take("create table"), c.take("create column table"):
		return s.createTable(c, "COLUMN")
	case c.take("create row table"):
		return s.createTable(c, "ROW")
	case c.take("create virtual table"):
		return s.createVirtualTable(c)
	case c.take("create view"):
		return s.createView(c, false)
	case c.take("create or replace view"):
		return s.createView(c, true)
	case c.take("drop table"):
		return s.drop(c, false)
	case c.take("drop view"):
		return s.drop(c, true)
	case c.take("drop index"):
		index := s.object(c)
		return s.apply(c, "drop index "+index.physical(), "delete from sys.index_entries where "+index.match())
	case c.take("rename table"):
		return s.renameTable(c)
	case c.take("alter table"):
		return s.alterTable(c)
	case c.take("truncate table"):
		table, _ := s.table(c)
		return s.apply(c, "delete from "+table.physical())
	case c.take("comment on"):
		return s.comment(c)
	case c.take("grant"):
		return s.grant(c, "to", "insert into sys.grants values (%s, %s, %s, %s) on conflict do nothing")
	case c.take("revoke"):
		return s.grant(c, "from", "delete from sys.grants where (id, privilege, grantee_schema, grantee) = (%s, %s, %s, %s)")
	case c.take("create"):
		return s.createIndex(c)
	}
	return c.unexpected()
}

// apply runs PostgreSQL statements if the whole of HANA's was well formed.
func (s *session) apply(c *cursor, statements ...string) error {
	if err := c.finish(); err != nil {
		return err
	}
	return s.do(statements...)
}

func checkNewName(name string) error {
	if strings.HasPrefix(name, "_SYS_") || strings.HasPrefix(name, "_SAP_") {
		return wire.Errorf(258, "insufficient privilege: the name %s is reserved", name)
	}
	return nil
}

// existing reads the name of a relation that must exist, and gives its kind too.
func (s *session) existing(c *cursor) (object, string) {
	o := s.object(c)
	found, err := s.lookUp(o)
	if c.fail(err); found == nil {
		c.fail(missingTable(o))
		return o, ""
	}
	return o, found.kind
}

// table is existing for a relation that must not be a view.
func (s *session) table(c *cursor) (object, string) {
	o, kind := s.existing(c)
	if kind == "VIEW" {
		c.fail(missingTable(o))
	}
	return o, kind
}

// register writes the statement that enters a new relation in the catalog.
func register(c *cursor, o object, kind string) string {
	c.fail(checkNewName(o.name))
	return fmt.Sprintf("insert into sys.relations (id, schema_name, name, kind) values (%s, %s, %s, '%s')", o.id(), literal(o.schema), literal(o.name), kind)
}

func (s *session) createView(c *cursor, replace bool) error {
	view := s.object(c)
	c.need("as")
	query := c.rest()
	if inner := *query; inner.sees("(") {
		if enclosed := inner.group(); inner.done() {
			query = enclosed
		}
	}
	old, err := s.lookUp(view)
	if c.fail(err); old == nil || old.kind != "VIEW" || !replace {
		return s.storeQuery(c, view, query, register(c, view, "VIEW"))
	}
	// The catalog's entry stays, and with it the privileges.
	if err := s.apply(c, "drop table "+view.physical()); err != nil {
		return err
	}
	return s.storeQuery(c, view, query, "update sys.relations set id = "+view.id()+" where "+view.match())
}

// storeQuery makes the empty table that holds a view's columns, and keeps its query.
func (s *session) storeQuery(c *cursor, o object, query *cursor, enter string) error {
	t := &translation{session: s}
	sql, err := t.statement(query)
	c.fail(err)
	reads := make([]string, len(t.reads))
	for i, read := range t.reads {
		reads[i] = literal(read.String())
	}
	return s.apply(c, "create table "+o.physical()+" as ("+sql+") with no data", enter, fmt.Sprintf(
		`update sys.relations set definition = %s, reads = array[%s]::text[], column_list =
		(select string_agg(quote_ident(attname), ', ' order by attnum) from pg_attribute where attrelid = id and attnum > 0) where %s`,
		literal(query.String()), commas(reads), o.match()))
}

func (s *session) createVirtualTable(c *cursor) error {
	table := s.object(c)
	c.need("at")
	remote := []string{c.name()}
	for range 3 {
		c.need(".")
		remote = append(remote, c.name())
	}
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	return s.storeQuery(c, table, newCursor("select * from "+quote(remote[2])+"."+quote(remote[3])), register(c, table, "VIRTUAL"))
}

func (s *session) drop(c *cursor, isView bool) error {
	o, kind := s.existing(c)
	if isView && kind != "VIEW" {
		return wire.Errorf(321, "invalid view name: %s", o.name)
	}
	if !isView && kind == "VIEW" {
		return missingTable(o)
	}
	return s.apply(c, fmt.Sprintf("select sys.drop_relation(%s, %t)", o.id(), c.take("cascade")))
}

func (s *session) renameTable(c *cursor) error {
	from, _ := s.table(c)
	c.need("to")
	to := object{from.schema, c.name()}
	if c.take(".") {
		to = object{to.name, c.name()}
	}
	if to.schema != from.schema {
		c.fail(unsupported("the stand-in renames only within a schema"))
	}
	return s.apply(c, "alter table "+from.physical()+" rename to "+physical(to.name),
		"update sys.relations set name = "+literal(to.name)+" where "+from.match())
}

func (s *session) createIndex(c *cursor) error {
	unique := c.takeOne("unique")
	kind := c.takeOne("btree", "cpbtree", "inverted value", "inverted hash", "inverted individual")
	c.need("index")
	index := s.object(c)
	c.need("on")
	table, store := s.table(c)
	columns := c.columns()
	inverted, composite := strings.HasPrefix(kind, "INVERTED"), unique != "" && len(columns) > 1
	switch {
	case len(columns) > maxIndexColumns:
		c.fail(unsupported("an index has at most %d columns", maxIndexColumns))
	case store == "ROW" && inverted:
		c.fail(unsupported("%s index on a row table", kind))
	case inverted && kind != "INVERTED VALUE" && !composite:
		c.fail(unsupported("%s index must be unique and have several columns", kind))
	case store == "ROW" && kind == "":
		kind = "CPBTREE"
	case store == "COLUMN" && !inverted && composite:
		kind = "INVERTED INDIVIDUAL"
	case store == "COLUMN" && !inverted:
		kind = "INVERTED VALUE"
	}
	if err := c.finish(); err != nil {
		return err
	}
	err := s.do(fmt.Sprintf("create %s index %s on %s (%s)", unique, physical(index.name), table.physical(), commas(columns)),
		fmt.Sprintf("insert into sys.index_entries values (%s, %s, %s, %s, '%s')",
			object{table.schema, index.name}.id(), table.id(), literal(index.schema), literal(index.name), kind))
	if err != nil && refusalOf(err).Code == 288 {
		return wire.Errorf(289, "cannot use duplicate index name: %s", index.name)
	}
	return err
}

func (s *session) comment(c *cursor) error {
	what := c.takeOne("table", "view", "column")
	var on string
	if what == "COLUMN" {
		parts := []string{physical(c.name())}
		for c.take(".") {
			parts = append(parts, physical(c.name()))
		}
		on = "column " + strings.Join(parts, ".")
	} else {
		o, kind := s.existing(c)
		if what == "" || (what == "VIEW") != (kind == "VIEW") {
			c.fail(missingTable(o))
		}
		on = "table " + o.physical()
	}
	c.need("is")
	text := ""
	if !c.take("null") {
		text = c.text()
	}
	if utf8.RuneCountInString(text) > maxTextLength {
		c.fail(wire.Errorf(274, "inserted value too large for column: COMMENTS"))
	}
	return s.apply(c, "comment on "+on+" is "+literal(text))
}

// grant takes one grantee, as HANA does. change is a format for one privilege.
func (s *session) grant(c *cursor, preposition, change string) error {
	var privileges []string
	for len(privileges) == 0 || c.take(",") {
		privileges = append(privileges, c.takeOne("select", "insert", "update", "delete", "alter", "drop", "index", "references", "trigger"))
	}
	if slices.Contains(privileges, "") {
		return c.unexpected()
	}
	c.need("on")
	o, _ := s.existing(c)
	c.need(preposition)
	schema, grantee := "", c.name()
	if c.take(".") {
		schema, grantee = grantee, c.name()
	}
	for i, privilege := range privileges {
		privileges[i] = fmt.Sprintf(change, o.id(), literal(privilege), literal(schema), literal(grantee))
	}
	return s.apply(c, privileges...)
}

// anonymous names a constraint that has no name, so that none depends on its table's.
func anonymous() string { return "constraint " + physical("_SYS_"+rand.Text()) }
