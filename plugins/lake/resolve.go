package lake

import (
	"context"
	"errors"
	"slices"
	"strings"

	"tenon/plugins/duckfamily"
	"tenon/plugins/duckfamily/embedded"
	"tenon/plugins/lake/internal/polarsql"
	"tenon/plugins/lake/internal/tables"
	"tenon/sdk"
	"tenon/sdk/catalog"
)

// The limits on the views that one statement reads. Each mention is written out in full.
const (
	maxViewDepth    = 100
	maxViewMentions = 10_000
)

// query is the project's SQL as DuckDB can run it, until it is closed.
type query struct {
	polarsql.Text
	source string
	// versions holds the version of each relation that it reads.
	versions map[tables.Name]string

	opened  map[tables.Name]*tables.Table
	views   int
	helpers []string
	scans   []tables.Scan
}

func (q *query) close() {
	for _, scan := range q.scans {
		scan.Close()
	}
	for _, table := range q.opened {
		table.Close()
	}
}

// failure shows DuckDB's refusal in the project's SQL. The query started after offset characters.
func (q *query) failure(err error, offset int) error {
	if _, refused := errors.AsType[*embedded.Error](err); !refused {
		return err
	}
	failure := sdk.FailureOf(embedded.Failure(err, strings.Repeat(" ", offset)+q.SQL))
	failure.Sql, failure.Position = q.source, int32(q.Original(int(failure.GetPosition())-offset))
	return &sdk.Error{Failure: failure}
}

// mention is a statement, or a view that it reads, with what each of its table names stands for.
type mention struct {
	*polarsql.Statement
	// Each name has one of these, or none if it is left to DuckDB.
	temporary map[int]string
	views     map[int]*mention
	tables    map[int]*tables.Table
}

// text writes the statement with a query in the place of each table.
func (m *mention) text(rows func(*tables.Table) string) polarsql.Text {
	replacements := make([]string, len(m.Tables))
	for i, named := range m.Tables {
		switch {
		case m.temporary[i] != "":
			replacements[i] = m.temporary[i]
		case m.views[i] != nil:
			replacements[i] = enclosed(m.views[i].text(rows).SQL)
		case m.tables[i] != nil:
			replacements[i] = "(" + rows(m.tables[i]) + ")"
		default:
			continue
		}
		if named.NeedsAlias {
			replacements[i] += " as " + quote(named.Name)
		}
	}
	return m.With(replacements)
}

// depth says how much of its tables a query needs.
type depth bool

const (
	withRows    depth = true
	columnsOnly depth = false
)

// resolve translates a statement or an expression. All mentions of a relation read the same version.
func (c *conn) resolve(ctx context.Context, sql string, wanted depth) (_ *query, err error) {
	q := &query{source: sql, versions: map[tables.Name]string{}, opened: map[tables.Name]*tables.Table{}}
	defer func() {
		if err != nil {
			q.close()
			err = embedded.Failure(err, "")
		}
	}()
	root, err := c.mention(ctx, q, sql, nil)
	if err == nil {
		err = c.link.define(ctx, q.helpers)
	}
	if err != nil {
		return nil, err
	}
	if wanted == columnsOnly {
		q.Text = root.text((*tables.Table).Empty)
		return q, nil
	}
	needs, rows := c.needs(ctx, q, root), map[*tables.Table]string{}
	for _, table := range q.opened {
		if table != nil && table.Format != catalog.View {
			scan, err := table.Scan(ctx, needs[table])
			if err != nil {
				return nil, err
			}
			q.scans, rows[table] = append(q.scans, scan), scan.SQL
		}
	}
	q.Text = root.text(func(table *tables.Table) string { return rows[table] })
	return q, nil
}

func (l link) define(ctx context.Context, helpers []string) error {
	for _, helper := range helpers {
		if !l.helpers[helper] {
			if err := l.Exec(ctx, polarsql.Define(helper)); err != nil {
				return err
			}
			l.helpers[helper] = true
		}
	}
	return nil
}

// mention looks up the names in SQL, which is that of the last of some views, or the statement's own.
func (c *conn) mention(ctx context.Context, q *query, sql string, views []tables.Name) (*mention, error) {
	statement, err := polarsql.Translate(sql, c.isCatalog)
	if err != nil {
		return nil, err
	}
	q.helpers = append(q.helpers, statement.Helpers...)
	m := &mention{statement, map[int]string{}, map[int]*mention{}, map[int]*tables.Table{}}
	for i, named := range statement.Tables {
		if !c.isCatalog(named.Catalog) {
			continue
		}
		name := c.name(named.Catalog, named.Schema, named.Name)
		if aside := c.asideAt(name); aside != nil && aside.view == "" {
			m.temporary[i] = aside.table
			continue
		}
		table, err := c.openOnce(ctx, q, name)
		switch {
		case err != nil:
		case table == nil && named.Catalog == "":
			// It may be one of DuckDB's own, such as information_schema.tables.
		case table == nil:
			err = c.missing(ctx, name)
		case table.Format != catalog.View:
			m.tables[i] = table
		case slices.Contains(views, name):
			err = refusef("the view %s reads itself", name)
		case len(views) >= maxViewDepth || q.views >= maxViewMentions:
			err = refusef("the SQL reads views more than %d deep, or more than %d times", maxViewDepth, maxViewMentions).WithHint("make some of them tables")
		default:
			q.views++
			m.views[i], err = c.mention(ctx, q, table.Query, append(views, name))
		}
		if err != nil {
			failure := sdk.FailureOf(embedded.Failure(err, ""))
			failure.Sql, failure.Position = sql, int32(statement.Position(named))
			return nil, &sdk.Error{Failure: failure}
		}
	}
	return m, nil
}

func (c *conn) openOnce(ctx context.Context, q *query, name tables.Name) (table *tables.Table, err error) {
	table, opened := q.opened[name]
	if opened {
		return table, nil
	}
	if aside := c.asideAt(name); aside != nil {
		table = &tables.Table{Name: name, Format: catalog.View, Query: aside.view}
	} else if table, err = c.open(ctx, name); err != nil {
		return nil, err
	}
	if q.opened[name] = table; table != nil {
		q.versions[name] = table.Version
	}
	return table, nil
}

// open gives a relation with any change of its columns in force, or nil.
func (c *conn) open(ctx context.Context, name tables.Name) (*tables.Table, error) {
	if c.altered != nil && c.altered.name == name {
		if err := c.commitAlteration(ctx); err != nil {
			return nil, err
		}
	}
	return c.access.Open(ctx, name)
}

// openExisting is open for a relation that must exist.
func (c *conn) openExisting(ctx context.Context, name tables.Name) (*tables.Table, error) {
	table, err := c.open(ctx, name)
	if table == nil && err == nil {
		err = c.missing(ctx, name)
	}
	return table, err
}

func (c *conn) missing(ctx context.Context, name tables.Name) error {
	if location := c.lake.Declared(name).Location; location != "" {
		return refusef("nothing is at the external.location %q of %s", location, name)
	}
	listed, _ := c.lake.List(ctx, tables.Name{Catalog: name.Catalog, Schema: name.Schema})
	return refusef("the relation %s does not exist", name).
		WithHint("%s", sdk.DidYouMean(name.Identifier, sdk.Mapped(listed, func(table catalog.Table) string { return table.Identifier })))
}

// withoutSemicolon lets a model's query end in one, as Polars does.
func withoutSemicolon(sql string) string {
	if statements := duckfamily.Syntax().Split(sql); len(statements) == 1 && strings.Contains(sql, ";") {
		return statements[0]
	}
	return sql
}

// using hands a query to work that writes it into larger statements. If DuckDB
// refuses one of those, the query is tried alone, which tells where in it the fault is.
func (c *conn) using(ctx context.Context, sql string, wanted depth, work func(*query) error) error {
	q, err := c.resolve(ctx, withoutSemicolon(sql), wanted)
	if err != nil {
		return err
	}
	defer q.close()
	err = work(q)
	if _, refused := errors.AsType[*embedded.Error](err); !refused {
		return err
	}
	const opening = "describe (\n"
	if alone := c.link.Exec(ctx, opening+q.SQL+"\n)"); alone != nil {
		return q.failure(alone, len(opening))
	}
	failure := sdk.FailureOf(embedded.Failure(err, ""))
	failure.Sql = q.source
	return &sdk.Error{Failure: failure}
}
