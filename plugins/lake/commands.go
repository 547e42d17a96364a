package lake

import (
	"context"
	"slices"

	"tenon/plugins/duckfamily"
	"tenon/plugins/lake/internal/polarsql"
	"tenon/plugins/lake/internal/tables"
	"tenon/sdk"
	"tenon/sdk/catalog"
	"tenon/sdk/sqladapter"
)

// command runs SQL that changes the lake, as one commit. It leaves a statement about a temporary table to DuckDB.
func (c *conn) command(ctx context.Context, command *polarsql.Command, statement *sqladapter.Statement) (handled bool, err error) {
	parts, column := command.Name, ""
	switch command.Verb {
	case "create schema", "drop schema":
		parts = append(slices.Clip(parts), "")
	case "comment on column":
		parts, column = parts[:len(parts)-1], parts[len(parts)-1]
	}
	if len(parts) == 2 && parts[0] != "temp" {
		parts = append([]string{""}, parts...)
	}
	if len(parts) != 3 || !c.isCatalog(parts[0]) {
		if command.Verb == "create table" || command.Verb == "create view" || command.Verb == "optimize" {
			// DuckDB would keep it only until the command ends.
			return true, refusef("name a relation of the lake as SCHEMA.NAME or CATALOG.SCHEMA.NAME").WithHint("for one that need not last, write `create temporary`")
		}
		return false, nil
	}
	name := c.name(parts[0], parts[1], parts[2])
	switch command.Verb {
	case "create schema":
		return true, c.createSchema(ctx, name)
	case "drop schema":
		return true, c.dropSchemaCommand(ctx, name, command)
	case "create table", "create view":
		return true, c.create(ctx, name, command, statement)
	case "comment on table", "comment on view", "comment on column":
		return true, c.commentCommand(ctx, name, column, command)
	case "vacuum", "optimize":
		return true, c.maintain(ctx, name, command, statement)
	case "truncate", "truncate table":
		if len(command.Words) > 0 && !slices.Equal(command.Words, []string{"cascade"}) {
			return true, refusef("a lake truncates one table at a time")
		}
		return true, c.truncate(ctx, name)
	}
	format, found, err := c.lake.Find(ctx, name)
	switch {
	case err != nil || !found && command.Conditional:
	case !found:
		err = c.missing(ctx, name)
	case command.Verb == "drop table" || command.Verb == "drop view":
		if command.Verb != "drop "+kindOf(format) || command.Word(0) == "," {
			return true, refusef("%s is a %s, and is dropped by `drop %[2]s` with no other name", name, kindOf(format))
		}
		err = c.drop(ctx, name)
	case command.Word(0) == "rename" && command.Word(1) == "to" && len(command.Words) == 3:
		err = c.rename(ctx, name, tables.Name{Catalog: name.Catalog, Schema: name.Schema, Identifier: command.NameAt(2)})
	case command.Verb == "alter table" && (constrains(command.Rest) && !slices.Contains(command.Words, "exists") || command.Word(0) == "set"):
		err = refusef("a lake's `alter table` adds, drops, renames or retypes a column, without constraints or defaults, or renames the table")
	default:
		err = c.changeRows(ctx, name, func(table *tables.Table) error { return c.modify(ctx, table, command, statement) })
	}
	return true, err
}

func (c *conn) dropSchemaCommand(ctx context.Context, schema tables.Name, command *polarsql.Command) error {
	if command.Word(0) != "cascade" {
		if listed, err := c.lake.List(ctx, schema); err != nil {
			return err
		} else if len(listed) > 0 {
			return refusef("the schema %s is not empty", schema.Schema).WithHint("add `cascade` to drop all that it holds")
		}
	}
	return c.dropSchema(ctx, schema)
}

func (c *conn) create(ctx context.Context, name tables.Name, command *polarsql.Command, statement *sqladapter.Statement) error {
	if _, found, err := c.lake.Find(ctx, name); err != nil || found && command.Conditional {
		return err
	} else if found && !command.OrReplace {
		return refusef("%s already exists", name)
	}
	sql := command.After(0)
	switch {
	case command.Verb == "create view" && command.Word(0) == "as":
		return c.replaceView(ctx, name, sql)
	case command.Verb == "create view":
		return refusef("a lake's view is made by `create view NAME as QUERY`")
	case command.Word(0) != "as" && constrains(command.Rest):
		return refusef("a lake's tables are made without constraints or defaults").WithHint("a model's contract can check its rows")
	case command.Word(0) != "as":
		// DuckDB reads the list of columns.
		sql = "from " + quote(name.Identifier)
		if err := c.run(ctx, &sqladapter.Statement{SQL: "create temporary table " + quote(name.Identifier) + command.Definition()}); err != nil {
			return err
		}
		defer c.dropWorkTable(name)
	}
	rows, err := c.replace(ctx, name, c.layoutFor(name, nil), sql)
	statement.Outcome.RowsAffected = &rows
	return err
}

func constrains(definition string) bool {
	return slices.ContainsFunc([]string{"primary", "unique", "references", "check", "not", "default", "generated", "as"}, func(word string) bool {
		return duckfamily.Syntax().Mentions(definition, word)
	})
}

func (c *conn) dropWorkTable(name tables.Name) {
	_ = c.link.Exec(context.Background(), "drop table if exists temp.main."+quote(name.Identifier))
}

func (c *conn) commentCommand(ctx context.Context, name tables.Name, column string, command *polarsql.Command) error {
	if command.Word(0) != "is" || len(command.Words) != 2 {
		return refusef("a comment is set by `comment on ... is 'text'`")
	}
	// DuckDB knows all the ways to quote text.
	rows, err := c.link.Fetch(ctx, "select "+enclosed(command.After(0))+"::varchar")
	if err != nil {
		return err
	}
	text := rows[0].Text(0)
	return c.change(ctx, name, func(table *tables.Table) error {
		if column == "" {
			return table.SetComments(ctx, &text, nil)
		}
		if i := tables.Index(table.Columns, column); i >= 0 {
			column = table.Columns[i].Name
		} else if table.Format != catalog.View {
			return refusef("%s has no column %q", name, column).WithHint("%s", sdk.DidYouMean(column, namesOf(table.Columns)))
		}
		return table.SetComments(ctx, nil, map[string]string{column: text})
	})
}

// modify has DuckDB run an insert, update, delete, merge or alter on a temporary copy, and commits the outcome.
// An insert starts from no rows, and a plain delete needs no copy.
func (c *conn) modify(ctx context.Context, table *tables.Table, command *polarsql.Command, statement *sqladapter.Statement) error {
	name, layout := table.Name, c.layoutFor(table.Name, table)
	if at := slices.Index(command.Words, "where"); command.Verb == "delete from" && at >= 0 && at <= 2 &&
		!slices.Contains(command.Words, "using") && !slices.Contains(command.Words, "returning") {
		return c.deleteWhere(ctx, table, command, at)
	}
	work, rows := "temp.main."+quote(name.Identifier), table.Empty()
	if command.Verb != "insert into" {
		scan, err := table.Scan(ctx, tables.Need{})
		if err != nil {
			return err
		}
		defer scan.Close()
		rows = scan.SQL
	}
	if err := c.link.Exec(ctx, "create temporary table "+work+" as "+enclosed(rows)); err != nil {
		return err
	}
	defer c.dropWorkTable(name)
	var readsItself bool
	err := c.using(ctx, command.Before+quote(name.Identifier)+command.Definition(), withRows, func(q *query) error {
		_, readsItself = q.versions[name]
		result, err := c.link.Query(ctx, q.SQL)
		if err != nil {
			return q.failure(err, 0)
		}
		defer result.Close()
		return result.Deliver(statement)
	})
	if count := statement.Outcome.RowsAffected; err != nil || count != nil && *count == 0 {
		return err
	}
	if command.Verb == "insert into" {
		return table.Apply(ctx, layout, tables.Edit{
			Columns: table.Columns, Insert: "from " + work, ReadsTable: readsItself, ByCatalog: &tables.CatalogEdit{Operation: catalog.OpAppend},
		})
	}
	layout.Format, layout.PartitionBy = table.Format, table.PartitionBy
	_, err = c.access.Replace(ctx, name, layout, tables.Content{Query: "from " + work, Version: table.Version})
	return err
}

// deleteWhere rewrites only the files that hold a row to delete.
func (c *conn) deleteWhere(ctx context.Context, table *tables.Table, command *polarsql.Command, where int) error {
	alias := table.Name.Identifier
	if where > 0 {
		alias = command.NameAt(where - 1)
	}
	q, err := c.resolve(ctx, command.After(where), withRows)
	if err != nil {
		return err
	}
	defer q.close()
	return table.Apply(ctx, c.layoutFor(table.Name, table), tables.Edit{Operation: "DELETE", Columns: table.Columns, Alias: quote(alias), Touches: enclosed(q.SQL)})
}
