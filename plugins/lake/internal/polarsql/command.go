package polarsql

import (
	"strings"
	"unicode/utf8"
)

// Command is a statement that changes the schema or relation that it names first.
type Command struct {
	// Verb is the words before the name, in lower case, less OR REPLACE and IF [NOT] EXISTS.
	Verb                   string
	OrReplace, Conditional bool
	// Name has from one to three parts.
	Name []string
	// Before and Rest are the text around the name.
	Before, Rest string
	// Words are the tokens and groups of Rest: keywords in lower case, and names and strings without their quotes.
	Words []string

	source string
	rest   items
}

var verbs = []string{
	"create table", "create view", "create schema", "drop table", "drop view", "drop schema", "alter table", "alter view",
	"insert into", "update", "delete from", "merge into", "truncate table", "truncate",
	"comment on table", "comment on view", "comment on column", "vacuum", "optimize",
}

// ReadCommand gives nil for a statement that is no Command.
func ReadCommand(sql string) *Command {
	list, _ := read(sql)
	c := &Command{source: sql, OrReplace: list.at(0).is("create") && list.at(1).is("or") && list.at(2).is("replace")}
	if c.OrReplace {
		list = append(items{list[0]}, list[3:]...)
	}
	for _, verb := range verbs {
		if i := list.after(0, verb); i > 0 {
			if after := max(list.after(i, "if exists"), list.after(i, "if not exists")); after > 0 {
				c.Conditional, i = true, after
			}
			if c.Verb, c.Name = verb, qualified(list, i); len(c.Name) == 0 {
				return nil
			}
			next := min(i+2*len(c.Name)-1, len(list))
			c.Before, c.Rest, c.rest = sql[:list[i].start], sql[list[next-1].end:], list[next:]
			for _, it := range c.rest {
				if it.key != "" {
					c.Words = append(c.Words, it.key)
				} else {
					c.Words = append(c.Words, it.name())
				}
			}
			return c
		}
	}
	return nil
}

// after gives the index after a phrase that stands at i, or zero.
func (list items) after(i int, phrase string) int {
	for each := range strings.FieldsSeq(phrase) {
		if !list.at(i).is(each) {
			return 0
		}
		i++
	}
	return i
}

// Word gives one of the Words, or "" past their end.
func (c *Command) Word(i int) string {
	if i < 0 || i >= len(c.Words) {
		return ""
	}
	return c.Words[i]
}

// NameAt gives one of the Words in its own letter case.
func (c *Command) NameAt(i int) string { return c.rest.at(i).name() }

// After gives the text that follows one of the Words.
func (c *Command) After(i int) string { return c.source[c.rest.at(i).end:] }

// Position tells where a table is named, in characters from 1.
func (s *Statement) Position(table Table) int {
	return utf8.RuneCountInString(s.source[:table.start]) + 1
}

// Qualify puts an alias before the bare names in an expression that are columns.
func Qualify(expression, alias string, isColumn func(name string) bool) string {
	list, _ := read(expression)
	t := translator{Statement: Statement{source: expression}}
	var visit func(items)
	visit = func(list items) {
		for i, it := range list {
			if it.isName() && isColumn(it.name()) && !list.at(i-1).is(".", "::", "as") && !list.at(i+1).is("(") && list.at(i+1).kind != text {
				t.surround(it.start, it.end, alias+".", "")
			}
			visit(it.inside)
		}
	}
	visit(list)
	return t.With(nil).SQL
}

// Definition gives Rest with DuckDB's names for the types of the columns that it defines.
func (c *Command) Definition() string {
	t := translator{Statement: Statement{source: c.source}}
	respell := func(list items, i int) {
		if name, next := readType(list, i); name != "" {
			t.replace(list[i].start, list[next-1].end, name)
		}
	}
	switch {
	case c.Verb == "create table":
		for _, column := range c.rest.at(0).inside.split() {
			respell(column, 1)
		}
	case c.Verb == "alter table" && (c.Word(0) == "add" || c.Word(len(c.Words)-2) == "type"):
		respell(c.rest, len(c.rest)-1)
	}
	return t.With(nil).SQL[len(c.source)-len(c.Rest):]
}
