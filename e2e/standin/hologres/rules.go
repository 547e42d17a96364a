package hologres

import (
	"slices"
	"strings"
)

const maxStatementBytes = 102_400

// class is what a statement changes.
type class string

const (
	neither class = ""
	ddl     class = "ddl"
	dml     class = "dml"
)

// transaction is what the rules need to know of the open one.
type transaction struct {
	// several is set while a text or pipeline with several statements runs, and
	// implicit while the transaction that stands for it is open.
	several, implicit bool
	// holds is the class of the transaction's changes so far.
	holds class
}

func (s *session) inTransaction() bool { return s.backend.TxStatus() != 'I' }

func (s *session) statement(sql string) error {
	return s.server.Statement(sql, func() error {
		tag, err := s.run(sql)
		if err == nil {
			s.complete(tag)
		}
		return err
	})
}

// endText ends the transaction that stood for a text. A refusal spoils an explicit one, as PostgreSQL's own do.
func (s *session) endText(err error) error {
	implicit := s.implicit
	switch s.implicit = false; {
	case implicit && err == nil:
		return s.do("commit")
	case implicit:
		_ = s.do("rollback") // The first error is the one to report.
	case err != nil && s.backend.TxStatus() == 'T':
		_ = s.do("select 1 / 0")
	}
	return err
}

func (s *session) run(sql string) (tag string, err error) {
	c := newCursor(sql)
	if len(sql) > maxStatementBytes {
		return "", unsupported("the statement is longer than %d bytes", maxStatementBytes)
	}
	if !s.inTransaction() {
		s.holds = neither
	}
	switch {
	case c.atAny("savepoint", "release") || c.at("rollback") && c.has("to"):
		return "", unsupported("subtransactions are not supported")
	case c.atAny("begin", "start", "commit", "end", "rollback", "abort"):
		s.implicit = false
		return s.pass(sql)
	case s.backend.TxStatus() == 'E':
		return "", fail("25P02", "current transaction is aborted, commands ignored until end of transaction block")
	case c.has("busy_table") && s.Busy.Add(-1) >= 0:
		return "", fail("53000", "Resource busy")
	case s.several && !s.inTransaction():
		if err := s.do("begin"); err != nil {
			return "", err
		}
		s.implicit = true
	}
	if err := checkDialect(c); err != nil {
		return "", err
	}
	if err := s.admit(c); err != nil {
		return "", err
	}
	return s.dispatch(c)
}

// verbOf looks past a WITH clause.
func verbOf(c *cursor) string {
	if c.at("with") {
		for _, verb := range []string{"insert", "update", "delete"} {
			if c.find(true, verb) != nil {
				return verb
			}
		}
		return "select"
	}
	return strings.ToLower(c.tokens[0].Text)
}

// admit keeps definitions and rows out of one transaction, and rows out of one that could not undo them.
func (s *session) admit(c *cursor) error {
	verb, changes := verbOf(c), neither
	switch verb {
	case "create", "alter", "drop", "comment", "grant", "revoke":
		changes = ddl
	case "insert", "update", "delete", "truncate", "refresh":
		changes = dml
	case "copy":
		if c.find(true, "from") != nil {
			changes = dml
		}
	}
	switch {
	case changes == neither || !s.inTransaction():
		return nil
	case s.holds != neither && s.holds != changes:
		return unsupported("%s in %s transaction is not supported now", strings.ToUpper(verb), s.holds)
	case changes == dml && s.holds == neither:
		// The vendor's adapter sends its DELETE and INSERT as one text, which the server takes.
		if !s.implicit && !s.isOn("hg_experimental_enable_transaction") {
			return unsupported("%s in a transaction needs hg_experimental_enable_transaction, or a rollback would undo nothing", strings.ToUpper(verb))
		}
		if s.LimitPerTransaction.Load() {
			if err := s.do("set local standin.limit_per_transaction = on"); err != nil {
				return err
			}
		}
	}
	s.holds = changes
	return nil
}

// isOn reads one of Hologres's settings, which dispatch keeps under a prefix that PostgreSQL allows.
func (s *session) isOn(setting string) bool {
	rows, _, err := s.exec("select current_setting('hologres." + setting + "', true)")
	return err == nil && slices.Contains([]string{"on", "true"}, strings.ToLower(rows[0][0]))
}

// checkDialect refuses what came after PostgreSQL 11, and what Hologres never had.
func checkDialect(c *cursor) error {
	for _, words := range []string{
		"merge into", "as materialized (", "as not materialized", "generated always as (", "with ties", "nulls not distinct", "attgenerated",
		"gen_random_uuid (", "date_bin (", "regexp_count (", "regexp_like (", "regexp_substr (", "regexp_instr (", "trim_scale (",
		"string_to_table (", "jsonb_path_query (", "any_value (", "restart identity",
	} {
		if c.has(strings.Fields(words)...) {
			return unsupported("%s is not supported", strings.ToUpper(strings.TrimSuffix(words, " (")))
		}
	}
	for call := c.find(false, "split_part"); call != nil; call = call.find(false, "split_part") {
		inside := *call
		if arguments := inside.group().items(); len(arguments) == 3 && arguments[2].at("-") {
			return fail("22023", "field position must be greater than zero")
		}
	}
	switch verb := verbOf(c); {
	case verb == "select" && c.find(true, "into") != nil:
		return unsupported("SELECT INTO is not supported")
	case verb == "insert" && c.find(true, "returning") != nil && c.has("on", "conflict"):
		return unsupported("RETURNING is not supported with ON CONFLICT")
	}
	return nil
}

func (s *session) dispatch(c *cursor) (string, error) {
	sql, verb := c.sql, verbOf(c)
	switch {
	case c.atAny("set", "reset", "show"):
		c.next()
		if _ = c.take("session") || c.take("local"); len(c.tokens) > 0 && strings.HasPrefix(strings.ToLower(c.tokens[0].Text), "hg_") {
			sql = sql[:c.tokens[0].Start] + "hologres." + sql[c.tokens[0].Start:]
		} else if c.at("search_path") && c.has(",") {
			return "", unsupported("a search_path of several schemas is not supported")
		}
	case c.take("create"):
		return s.create(c)
	case c.take("alter", "table"), c.take("alter", "view"):
		return s.alter(c)
	case c.take("alter", "dynamic", "table"):
		return "ALTER DYNAMIC TABLE", s.alterDynamic(c)
	case c.take("refresh"):
		return "REFRESH DYNAMIC TABLE", s.refresh(c)
	case c.take("drop"):
		return s.drop(c)
	case c.take("insert", "overwrite"):
		return s.overwrite(c)
	case c.take("copy"):
		return s.copy(c)
	case verb == "insert" && c.has("on", "conflict"):
		if err := s.checkConflict(c); err != nil {
			return "", err
		}
	case verb == "update":
		if err := s.checkUpdate(c.find(true, "update")); err != nil {
			return "", err
		}
	}
	return s.pass(sql)
}

func (s *session) copy(c *cursor) (string, error) {
	switch {
	case c.at("(") && c.find(true, "to", "stdout") != nil:
		return s.copyOut(c.sql)
	case c.find(true, "from", "stdin") == nil:
		return "", unsupported("COPY takes only FROM STDIN, or a query TO STDOUT")
	case c.find(true, "stdin").has("binary"):
		return "", unsupported("binary COPY needs STREAM_MODE")
	}
	return s.copyIn(c.sql)
}

func (s *session) checkConflict(c *cursor) error {
	name, _ := c.find(true, "into").name()
	t, err := s.readTable(name)
	if err != nil {
		return err
	}
	clause := c.find(false, "on", "conflict")
	if clause.at("do", "nothing") {
		return nil
	}
	if target := clause.names(); len(target) == 0 || !slices.Equal(slices.Sorted(slices.Values(target)), slices.Sorted(slices.Values(t.primaryKey))) {
		return unsupported("the target of ON CONFLICT must be the primary key")
	}
	return nil
}

func (s *session) checkUpdate(c *cursor) error {
	name, _ := c.name()
	t, err := s.readTable(name)
	assignments := c.find(true, "set")
	if err != nil || assignments == nil {
		return err
	}
	for _, item := range assignments.items() {
		column := stored(item.next())
		if item.at("=") && (slices.Contains(t.primaryKey, column) || slices.Contains(t.listed("distribution_key"), column)) {
			return unsupported("column %q is part of the primary or distribution key, and cannot be updated", column)
		}
	}
	return nil
}

// atomically makes the stand-in's own steps for one statement all or none.
func (s *session) atomically(steps func() error) error {
	if s.inTransaction() {
		return steps()
	}
	if err := s.do("begin"); err != nil {
		return err
	}
	if err := steps(); err != nil {
		_ = s.do("rollback") // The first error is the one to report.
		return err
	}
	return s.do("commit")
}

// overwrite is INSERT OVERWRITE, which takes no list of columns.
func (s *session) overwrite(c *cursor) (tag string, err error) {
	name, _ := c.name()
	t, err := s.readTable(name)
	if err != nil {
		return "", err
	}
	filter, err := t.partitionFilter(c)
	if err != nil {
		return "", err
	}
	if c.at("(") && !c.at("(", "select") && !c.at("(", "with") {
		return "", fail("42601", "INSERT OVERWRITE takes no list of columns")
	}
	err = s.atomically(func() (err error) {
		tag, err = s.replaceRows(t, c.rest(), filter)
		return err
	})
	return tag, err
}

// partitionFilter reads the PARTITION clause that a partitioned table, and no other, must be given.
func (t *table) partitionFilter(c *cursor) (string, error) {
	key := t.listed("logical_partition_columns")
	if c.take("partition") != (len(key) > 0) {
		return "", unsupported("a PARTITION clause is needed for a partitioned table, and for no other")
	}
	if len(key) == 0 {
		return "true", nil
	}
	values, err := c.settings()
	var conditions []string
	for _, column := range key {
		value, named := values[column]
		if err != nil || !named || len(values) != len(key) {
			return "", fail("42601", "the PARTITION clause must give each column of the key")
		}
		conditions = append(conditions, quoteName(column)+" = "+syntax.Quote(value))
	}
	return strings.Join(conditions, " and "), nil
}

// replaceRows ignores the query's rows that fail the filter.
func (s *session) replaceRows(t *table, query, filter string) (string, error) {
	if err := s.do("create temporary table standin_rows (like " + t.name + "); insert into standin_rows\n" + query + "\n; delete from " + t.name + " where " + filter); err != nil {
		return "", err
	}
	_, tag, err := s.exec("insert into " + t.name + " select * from standin_rows where " + filter)
	if err != nil {
		return "", err
	}
	return tag, s.do("drop table standin_rows")
}
