package hana

import (
	"fmt"
	"slices"
	"strings"

	"tenon/sdk/sqltext"
)

func (s *session) createTable(c *cursor, store string) error {
	table := s.object(c)
	var statements []string
	if c.take("as") {
		statements = s.createFromQuery(c, table)
	} else {
		statements = []string{"create table " + table.physical() + " (" + commas(c.list(func() string { return s.element(c) })) + ")"}
	}
	statements = append(statements, register(c, table, store))
	if unit := loadUnit(c, store); unit != "" {
		statements = append(statements, setLoadUnit(table, unit))
	}
	return s.apply(c, statements...)
}

func (s *session) createFromQuery(c *cursor, table object) []string {
	query := c.group()
	sql, err := (&translation{session: s}).statement(query)
	c.fail(err)
	statements := []string{"create table " + table.physical() + " as (" + sql + ") " + c.takeOne("with no data", "with data")}
	// Past a join or a union it is not plain which columns stay NOT NULL.
	if c.err != nil || slices.ContainsFunc(query.tokens, func(token sqltext.Token) bool { return oneOf(token, "join union") }) {
		return statements
	}
	described, err := s.describe(sql)
	if c.fail(err); err != nil {
		return nil
	}
	for _, field := range described.Fields {
		if field.TableOID != 0 {
			statements = append(statements, fmt.Sprintf("select sys.inherit_not_null(%s, %s, %d, %d)",
				table.id(), literal(field.Name), field.TableOID, field.TableAttributeNumber))
		}
	}
	return statements
}

// element translates a column or a constraint of CREATE TABLE.
func (s *session) element(c *cursor) string {
	if oneOf(c.peek(0), "constraint primary unique foreign check") {
		return s.constraint(c)
	}
	return physical(c.name()) + " " + c.dataType(1) + s.columnConstraints(c)
}

// columnConstraints has no CHECK, which must be the table's.
func (s *session) columnConstraints(c *cursor) string {
	var sql string
	for {
		switch taken := c.takeOne("not null", "null", "primary key", "unique", "references", "default"); taken {
		case "":
			return sql
		case "REFERENCES":
			sql += s.references(c)
		case "DEFAULT":
			sql += " default " + (&translation{session: s}).word(c)
		case "PRIMARY KEY", "UNIQUE":
			sql += " " + anonymous() + " " + taken
		default:
			sql += " " + taken
		}
	}
}

func (s *session) references(c *cursor) string {
	table, _ := s.table(c)
	if !c.sees("(") {
		return " references " + table.physical()
	}
	return " references " + table.physical() + " (" + commas(c.columns()) + ")"
}

func (s *session) constraint(c *cursor) string {
	name := anonymous()
	if c.take("constraint") {
		name = "constraint " + physical(c.name())
	}
	switch kind := c.takeOne("primary key", "unique", "foreign key", "check"); kind {
	case "":
		c.fail(c.unexpected())
		return ""
	case "CHECK":
		condition, err := (&translation{session: s}).statement(c.group())
		c.fail(err)
		return name + " check (" + condition + ")"
	case "FOREIGN KEY":
		columns := commas(c.columns())
		c.need("references")
		return name + " foreign key (" + columns + ")" + s.references(c)
	default:
		return name + " " + kind + " (" + commas(c.columns()) + ")"
	}
}

// loadUnit reads an optional clause of the Native Storage Extension, and gives PAGE, COLUMN or "".
func loadUnit(c *cursor, store string) string {
	unit, _, _ := strings.Cut(c.takeOne("page loadable", "column loadable"), " ")
	if unit != "" && store != "COLUMN" {
		c.fail(unsupported("only a column table has a load unit"))
	}
	return unit
}

func setLoadUnit(table object, unit string) string {
	return "update sys.relations set load_unit = '" + unit + "' where " + table.match()
}

func (s *session) alterTable(c *cursor) error {
	table, store := s.table(c)
	alter := "alter table " + table.physical() + " "
	var statements []string
	switch {
	case c.sees("add (") && c.take("add"):
		statements = c.list(func() string { return alter + "add " + s.element(c) })
	case c.take("add"):
		statements = []string{alter + "add " + s.constraint(c)}
	case c.take("drop"):
		statements = c.list(func() string { return alter + "drop " + physical(c.name()) })
	case c.take("alter"):
		statements = c.list(func() string { return alterColumn(c, table, store) })
	default:
		unit := loadUnit(c, store)
		if unit == "" {
			c.fail(c.unexpected())
		}
		c.take("cascade")
		statements = []string{setLoadUnit(table, unit)}
	}
	return s.apply(c, statements...)
}

func alterColumn(c *cursor, table object, store string) string {
	name := c.name()
	column, dataType := physical(name), c.dataType(1)
	sql := "alter table " + table.physical() + " alter " + column + " type " + dataType
	// A cast would cut text short, where assignment refuses it.
	if !strings.HasPrefix(dataType, "varchar") {
		sql += " using " + column + "::" + dataType
	}
	switch c.takeOne("not null", "null") {
	case "NULL":
		sql += ", alter " + column + " drop not null"
	case "NOT NULL":
		sql += ", alter " + column + " set not null"
	}
	if unit := loadUnit(c, store); unit != "" {
		sql += fmt.Sprintf("; update sys.relations set column_units = column_units || jsonb_build_object(%s, '%s') where %s", literal(name), unit, table.match())
	}
	return sql
}
