package hana

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"tenon/e2e/standin/hana/wire"
	"tenon/sdk/sqltext"
)

// maxViewDepth stops a view that has come to read itself.
const maxViewDepth = 64

// translation writes a query or a change of rows for PostgreSQL.
type translation struct {
	*session
	parameters int
	// reads lists the relations that the text itself names.
	reads []object
	// views lists those being expanded, from the outermost.
	views []object
}

func (t *translation) statement(c *cursor) (string, error) {
	if err := checkQuery(c); err != nil {
		return "", err
	}
	if c.take("upsert") {
		return t.upsert(c), c.err
	}
	return t.level(c, false), c.err
}

// upsert matches on the primary key, and is a plain insert where there is none.
func (t *translation) upsert(c *cursor) string {
	table, _ := t.table(c)
	columns := c.columns()
	sql := "insert into " + table.physical() + " (" + commas(columns) + ") " + t.level(c, false)
	if c.err != nil {
		return ""
	}
	key, err := t.send("select quote_ident(conname) from pg_constraint where contype = 'p' and conrelid = " + table.id())
	if c.fail(err); err != nil || len(key.Rows) == 0 {
		return sql
	}
	return sql + " on conflict on constraint " + string(key.Rows[0][0]) +
		" do update set (" + commas(columns) + ") = row(excluded." + strings.Join(columns, ", excluded.") + ")"
}

// level translates what stands in one pair of parentheses, which may start with a table.
func (t *translation) level(c *cursor, table bool) string {
	var sql strings.Builder
	inFrom, isQuery := table, false
	for !c.done() && c.err == nil {
		token, before := c.peek(0), c.peek(-1)
		if before.Start+len(before.Text) != token.Start {
			sql.WriteByte(' ')
		}
		wasTable := table
		table = false
		switch {
		case token.Is("("):
			inner := c.group()
			isSubquery := wasTable && inner.sees("select")
			sql.WriteString("(" + t.parenthesized(inner, before, wasTable) + ")")
			if isSubquery && !c.seesAlias() && (before.Text != "" || !oneOf(c.peek(0), "union intersect except")) {
				// HANA needs no alias here, but PostgreSQL does.
				sql.WriteString(" unnamed_" + strconv.Itoa(token.Start))
			}
			c.fail(inner.err)
		case c.take("with hint"):
			c.group()
		case wasTable && isName(token) && !oneOf(token, "select with"):
			sql.WriteString(t.relation(c))
		default:
			switch {
			case oneOf(token, "select delete"):
				inFrom, isQuery = false, true
			case isQuery && token.Is("from"), token.Is("join"):
				inFrom, table = true, true
			case oneOf(token, "into using"), token.Is("update") && c.at == 0, inFrom && token.Is(","):
				table = !token.Is("using") || !c.peek(1).Is("(") || oneOf(c.peek(2), "select")
			case oneOf(token, clauseEnds):
				inFrom = false
			}
			sql.WriteString(t.word(c))
		}
	}
	return sql.String()
}

func (t *translation) parenthesized(c *cursor, before sqltext.Token, table bool) string {
	if !before.Is("cast") {
		return t.level(c, table)
	}
	as := len(c.tokens) - 1
	for as > 0 && !c.tokens[as].Is("as") {
		as--
	}
	value := &cursor{source: c.source, tokens: c.tokens[:max(as, 0)]}
	c.at = as + 1
	sql := t.level(value, false) + " as " + c.dataType(maxTextLength)
	c.fail(value.err)
	c.fail(c.finish())
	return sql
}

func (t *translation) word(c *cursor) string {
	switch token := c.peek(0); {
	case strings.HasPrefix(token.Text, `"`):
		return physical(c.name())
	case c.take("?"):
		t.parameters++
		return "$" + strconv.Itoa(t.parameters)
	case c.take("current_timestamp"), c.take("current_utctimestamp"):
		return "cast(statement_timestamp() as timestamp)"
	case c.take("current_user"), c.take("session_user"):
		return literal(User)
	case c.take("current_schema"):
		return literal(t.schema)
	case c.take("round_floor"):
		return "'floor'"
	}
	return c.next().Text
}

// relation translates a table's name, and puts a view's query in the place of its own.
func (t *translation) relation(c *cursor) string {
	written := c.peek(-1).Is("into") || c.peek(-1).Is("update") || c.peek(-2).Is("delete")
	qualified := c.peek(1).Is(".")
	o := t.object(c)
	if o.schema == "SYS" {
		return o.physical()
	}
	found, err := t.lookUp(o)
	switch {
	case err != nil:
		c.fail(err)
		return ""
	case found == nil && !qualified:
		// It may be a CTE, or one of the catalog's views.
		return physical(o.name)
	case found == nil && len(t.views) > 0, len(t.views) > maxViewDepth:
		c.fail(wire.Errorf(391, "invalidated view: %s", t.views[0]))
		return ""
	case found == nil:
		c.fail(missingTable(o))
		return ""
	case len(t.views) == 0:
		t.reads = append(t.reads, o)
	}
	if found.definition == "" {
		return o.physical()
	}
	if written {
		c.fail(unsupported("the stand-in cannot write through %s", o))
	}
	definition := newCursor(found.definition)
	t.views = append(t.views, o)
	sql := "(select " + found.columns + " from (" + t.level(definition, false) + ") definition)"
	t.views = t.views[:len(t.views)-1]
	c.fail(definition.err)
	if !c.seesAlias() {
		sql += " " + physical(o.name)
	}
	return sql
}

func missingTable(o object) error {
	return wire.Errorf(259, "invalid table name: Could not find table/view %s in schema %s", o.name, o.schema)
}

// entry is what the catalog holds of a relation.
type entry struct {
	// kind is ROW, COLUMN, VIRTUAL or VIEW.
	kind string
	// definition and columns are empty for a table that has rows of its own.
	definition, columns string
}

func (s *session) lookUp(o object) (*entry, error) {
	result, err := s.send("select kind, definition, column_list from sys.relations where " + o.match())
	if err != nil || len(result.Rows) == 0 {
		return nil, err
	}
	row := result.Rows[0]
	return &entry{string(row[0]), string(row[1]), string(row[2])}, nil
}

func (s *session) executeQuery(c *cursor, function wire.Function, commit bool) (*outcome, error) {
	sql, err := (&translation{session: s}).statement(c)
	if err != nil {
		return nil, err
	}
	return s.executePrepared(&prepared{translated: sql, function: function}, [][][]byte{nil}, commit)
}

// prepared is a statement that waits for its parameters.
type prepared struct {
	sql string
	// translated is empty for a definition, which is read when it runs.
	translated         string
	function           wire.Function
	parameters, fields []wire.Field
	// copyInto is the table and columns of an INSERT of nothing but parameters.
	copyInto string
}

func (s *session) prepare(sql string) (*prepared, error) {
	c, p := newCursor(sql), &prepared{sql: sql}
	var isQuery bool
	if p.function, isQuery = c.function(); !isQuery {
		return p, nil
	}
	err := checkWords(c)
	if err != nil {
		return nil, err
	}
	if p.translated, err = (&translation{session: s}).statement(c); err != nil {
		return nil, err
	}
	return p, s.atomically(!s.inTransaction(), func() error {
		described, err := s.describe(p.translated)
		if err != nil {
			return err
		}
		p.fields = fieldsOf(described.Fields)
		for _, oid := range described.ParamOIDs {
			p.parameters = append(p.parameters, fieldOf(pgconn.FieldDescription{DataTypeOID: oid, TypeModifier: -1}))
		}
		return s.prepareBulk(p)
	})
}

func (s *session) describe(sql string) (*pgconn.StatementDescription, error) {
	return s.engine.Load().Prepare(s.ctx, "", sql, nil)
}

// prepareBulk gives a plain INSERT's parameters their columns' sizes, which PostgreSQL does not tell.
func (s *session) prepareBulk(p *prepared) error {
	c := newCursor(p.sql)
	c.need("insert into")
	table, columns := s.object(c).physical(), commas(c.columns())
	c.need("values")
	c.list(func() string { c.need("?"); return "" })
	if plain := c.finish() == nil; !plain {
		return nil
	}
	described, err := s.describe("select " + columns + " from " + table)
	if err == nil {
		p.parameters, p.copyInto = fieldsOf(described.Fields), table+" ("+columns+")"
	}
	return err
}

func (s *session) executePrepared(p *prepared, rows [][][]byte, commit bool) (*outcome, error) {
	if p.translated == "" {
		return s.execute(p.sql, commit)
	}
	if err := s.mayWrite(); err != nil && p.function != wire.Select {
		return nil, err
	}
	result := &outcome{function: p.function}
	return result, s.atomically(commit, func() error {
		if p.copyInto != "" {
			result.counts = slices.Repeat([]int64{1}, len(rows))
			_, err := s.engine.Load().CopyFrom(s.ctx, asCSV(rows), "copy "+p.copyInto+" from stdin (format csv)")
			return err
		}
		for _, row := range rows {
			reader := s.engine.Load().ExecParams(s.ctx, p.translated, row, nil, nil, nil)
			result.fields = fieldsOf(reader.FieldDescriptions())
			answer := reader.Read()
			if answer.Err != nil {
				return answer.Err
			}
			result.rows, result.counts = answer.Rows, append(result.counts, answer.CommandTag.RowsAffected())
		}
		return nil
	})
}

// asCSV quotes every value, since nothing at all means null.
func asCSV(rows [][][]byte) *bytes.Buffer {
	var csv bytes.Buffer
	for _, row := range rows {
		for i, value := range row {
			if i > 0 {
				csv.WriteByte(',')
			}
			if value != nil {
				csv.WriteString(`"` + strings.ReplaceAll(string(value), `"`, `""`) + `"`)
			}
		}
		csv.WriteByte('\n')
	}
	return &csv
}
