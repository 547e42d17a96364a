package hologres

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxNameBytes  = 127
	maxKeyColumns = 32
)

// Types, as format_type writes them.
var (
	floatType     = regexp.MustCompile(`^(real|double precision)$`)
	numericType   = regexp.MustCompile(`^numeric`)
	arrayType     = regexp.MustCompile(`\[\]$`)
	jsonType      = regexp.MustCompile(`^jsonb?$`)
	partitionType = regexp.MustCompile(`^(integer|text|character varying(\(\d+\))?|date|timestamp with(out)? time zone)$`)
	// refusedType is refused everywhere, and refusedInCopy by CREATE TABLE AS too.
	refusedType   = regexp.MustCompile(`^numeric$|^(time|timestamp|interval)\(`)
	refusedInCopy = regexp.MustCompile(`^(character varying|bpchar|bit varying|"bit")$`)
	sizedText     = regexp.MustCompile(`^character( varying)?\((\d+)\)(\[\])?$`)
)

// table is what PostgreSQL and the stand-in's own tables say of a relation.
type table struct {
	// name is SQL.
	name       string
	types      map[string]string
	notNull    map[string]bool
	primaryKey []string
	properties map[string]string
}

func (t *table) isDynamic() bool { return t.properties["task_definition"] != "" }

// listed gives the columns that a property names.
func (t *table) listed(property string) []string {
	var columns []string
	for _, item := range syntax.SplitList(t.properties[property]) {
		if c := newCursor(item); len(c.tokens) > 0 {
			columns = append(columns, stored(c.next()))
		}
	}
	return columns
}

func (s *session) readTable(name string) (*table, error) {
	rows, _, err := s.exec("select * from hg_internal.describe(" + id(name) + ")")
	t := &table{name: name, types: map[string]string{}, notNull: map[string]bool{}, properties: map[string]string{}}
	for _, row := range rows {
		switch fact, key, value := row[0], row[1], row[2]; fact {
		case "property":
			t.properties[key] = value
		case "key":
			t.primaryKey = append(t.primaryKey, key)
		default:
			t.types[key], t.notNull[key] = value, fact == "not null"
		}
	}
	return t, err
}

func (s *session) create(c *cursor) (string, error) {
	switch replaces := c.take("or", "replace"); {
	case c.atAny("temp", "temporary", "unlogged", "local", "global", "materialized"), c.at("index"), c.at("unique", "index"):
		return "", unsupported("CREATE %s is not supported", strings.ToUpper(c.next()))
	case !replaces && c.take("table"):
		return s.createTable(c)
	case !replaces && c.take("dynamic", "table"):
		return "CREATE DYNAMIC TABLE", s.createDynamic(c)
	case c.at("extension") && c.has("roaringbitmap"):
		return "CREATE EXTENSION", nil
	case c.take("schema"):
		c.take("if", "not", "exists")
		if name := stored(c.next()); strings.HasPrefix(name, "hg_") || strings.HasPrefix(name, "holo_") {
			return "", unsupported("the schema name %q has a reserved prefix", name)
		}
	}
	return s.pass(c.sql)
}

// definition reads what follows a new table's columns.
func definition(c *cursor, parts []string) (properties map[string]string, err error) {
	if name := parts[len(parts)-1]; len(name) > maxNameBytes {
		return nil, unsupported("the name %q is longer than %d bytes", name, maxNameBytes)
	}
	var key []string
	if c.take("logical", "partition", "by", "list") {
		key = c.names()
	}
	if properties = map[string]string{}; c.take("with") {
		if properties, err = c.settings(); err != nil {
			return nil, err
		}
	}
	if column, set := properties["event_time_column"]; set {
		properties["segment_key"] = column
		delete(properties, "event_time_column")
	}
	for i, column := range key {
		if column != stored(column) {
			key[i] = quoteName(column)
		}
		properties["is_logical_partitioned_table"], properties["logical_partition_columns"] = "true", strings.Join(key[:i+1], ",")
	}
	return properties, nil
}

func (s *session) createTable(c *cursor) (tag string, err error) {
	sql := "create table "
	optional := c.take("if", "not", "exists")
	if optional {
		sql += "if not exists "
	}
	name, parts := c.name()
	sql += name
	elements := c.group()
	properties, err := definition(c, parts)
	switch {
	case err != nil:
		return "", err
	case elements != nil && len(c.tokens) == 0:
		if err := checkElements(elements); err != nil {
			return "", err
		}
		sql += " (" + elements.rest() + "\n)"
	case elements != nil || !c.take("as"):
		return "", unsupported("this form of CREATE TABLE is not supported, at %q", c.next())
	case properties["logical_partition_columns"] != "":
		return "", unsupported("CREATE TABLE AS cannot make a partitioned table")
	case s.inTransaction() && !s.implicit:
		return "", unsupported("CREATE TABLE AS cannot run inside a transaction")
	default:
		sql += " as " + c.rest()
	}
	err = s.atomically(func() (err error) {
		if _, tag, err = s.exec(sql); err != nil {
			return err
		}
		t, err := s.readTable(name)
		if err != nil || optional && len(t.properties) > 0 {
			return err
		}
		return s.register(t, properties, elements == nil)
	})
	return tag, err
}

func checkElements(elements *cursor) error {
	for _, element := range elements.items() {
		for _, word := range []string{"like", "unique", "check", "references", "exclude"} {
			if element.find(true, word) != nil {
				return unsupported("%s is not supported in a table's definition", strings.ToUpper(word))
			}
		}
		if element.has("]", "[") {
			return unsupported("arrays have one dimension")
		}
	}
	return nil
}

// register checks a new table, and keeps its properties.
func (s *session) register(t *table, properties map[string]string, copied bool) error {
	if t.properties = properties; properties["orientation"] == "" {
		properties["orientation"] = "column"
	}
	if err := t.checkColumns(copied); err != nil {
		return err
	}
	if err := t.checkProperties(); err != nil {
		return err
	}
	sql := saveProperties(t.name, properties)
	if key := t.properties["logical_partition_columns"]; key != "" {
		sql += "; create trigger load_limit after insert on " + t.name + " referencing new table as loaded" +
			" for each statement execute procedure hg_internal.limit_load(" + syntax.Quote(key) + ")"
	}
	return s.do(sql)
}

func saveProperties(name string, properties map[string]string) string {
	var rows []string
	for key, value := range properties {
		rows = append(rows, "("+id(name)+", "+syntax.Quote(key)+", "+syntax.Quote(value)+")")
	}
	return "insert into hg_internal.properties values " + strings.Join(rows, ", ") + " on conflict (relation, key) do update set value = excluded.value"
}

func (t *table) checkColumns(copied bool) error {
	for _, column := range slices.Sorted(maps.Keys(t.types)) {
		switch sqlType := t.types[column]; {
		case strings.HasPrefix(column, "hg_"):
			return unsupported("the column name %q has a reserved prefix", column)
		case refusedType.MatchString(sqlType) || copied && refusedInCopy.MatchString(sqlType):
			return unsupported("column %q cannot have the type %s", column, sqlType)
		}
	}
	if len(t.primaryKey) > maxKeyColumns {
		return unsupported("a primary key has at most %d columns", maxKeyColumns)
	}
	return t.checkKey("primary key", t.primaryKey, true, floatType, numericType, arrayType, jsonType)
}

func (t *table) checkKey(what string, columns []string, notNull bool, barred ...*regexp.Regexp) error {
	for _, column := range columns {
		switch sqlType := t.types[column]; {
		case sqlType == "":
			return fail("42703", "column %q of %s does not exist", column, what)
		case slices.ContainsFunc(barred, func(pattern *regexp.Regexp) bool { return pattern.MatchString(sqlType) }):
			return unsupported("column %q of %s cannot have the type %s", column, what, sqlType)
		case notNull && !t.notNull[column] && !t.isDynamic():
			return unsupported("column %q of %s must be NOT NULL", column, what)
		}
	}
	return nil
}

func (t *table) checkProperties() error {
	for _, property := range slices.Sorted(maps.Keys(t.properties)) {
		if err := t.checkProperty(property, t.properties[property], t.listed(property)); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) checkProperty(property, value string, columns []string) error {
	if t.properties["orientation"] == "row" && slices.Contains([]string{"segment_key", "bitmap_columns", "dictionary_encoding_columns"}, property) {
		return unsupported("%s is not supported on a row table", property)
	}
	switch property {
	case "orientation":
		if value != "column" && len(t.primaryKey) == 0 && !t.isDynamic() {
			return unsupported("orientation %s needs a primary key", value)
		}
		return oneOf(property, value, "column", "row", "row,column")
	case "distribution_key":
		if len(t.primaryKey) > 0 && slices.ContainsFunc(columns, func(column string) bool { return !slices.Contains(t.primaryKey, column) }) {
			return unsupported("distribution_key must be a subset of the primary key")
		}
		return t.checkKey(property, columns, false, floatType, arrayType, jsonType)
	case "clustering_key", "segment_key":
		return t.checkKey(property, columns, true, floatType, numericType, jsonType)
	case "bitmap_columns", "dictionary_encoding_columns":
		return t.checkKey(property, columns, false)
	case "logical_partition_columns":
		if len(columns) > 2 || slices.ContainsFunc(columns, func(column string) bool { return !partitionType.MatchString(t.types[column]) }) {
			return unsupported("a partition key is one or two columns of int, text, varchar, date, timestamp or timestamptz")
		}
		return t.checkKey("the partition key", columns, true)
	case "storage_mode":
		return oneOf(property, value, "hot", "cold")
	case "is_logical_partitioned_table", "time_to_live_in_seconds":
		return nil
	}
	if t.isDynamic() {
		return t.checkOption(property, value)
	}
	return fail("22023", "unrecognized parameter %q", property)
}

func oneOf(property, value string, choices ...string) error {
	if !slices.Contains(choices, value) {
		return fail("22023", "invalid value %q for %s", value, property)
	}
	return nil
}

// alter is ALTER TABLE and ALTER VIEW.
func (s *session) alter(c *cursor) (tag string, err error) {
	optional := c.take("if", "exists")
	name, parts := c.name()
	switch {
	case c.at("rename") && len(parts) > 2:
		return "", unsupported("a name with a database cannot be renamed")
	case c.at("rename") || optional && !s.exists(name):
		return s.pass(c.sql)
	}
	t, err := s.readTable(name)
	if err != nil {
		return "", err
	}
	if t.isDynamic() {
		return "", fail("42809", "%s is a dynamic table", name)
	}
	if c.take("set") {
		return "ALTER TABLE", s.setProperties(t, c, "bitmap_columns", "dictionary_encoding_columns", "time_to_live_in_seconds")
	}
	for _, action := range c.items() {
		if err := s.checkAction(t, action); err != nil {
			return "", err
		}
	}
	err = s.atomically(func() (err error) {
		if tag, err = s.pass(c.sql); err != nil {
			return err
		}
		return s.checkAltered(t)
	})
	return tag, err
}

func (s *session) exists(name string) bool {
	rows, _, err := s.exec("select to_regclass(" + syntax.Quote(name) + ")")
	return err != nil || rows[0][0] != ""
}

func (s *session) setProperties(t *table, c *cursor, alterable ...string) error {
	changes, err := c.settings()
	if err != nil {
		return err
	}
	for key, value := range changes {
		if !slices.Contains(alterable, key) || key == "auto_refresh_mode" && value == "incremental" && t.properties[key] != value {
			return unsupported("%s cannot be changed to %s", key, value)
		}
	}
	maps.Copy(t.properties, changes)
	if err := t.checkProperties(); err != nil {
		return err
	}
	return s.do(saveProperties(t.name, changes))
}

func (s *session) checkAction(t *table, action *cursor) error {
	switch {
	case action.take("add"):
		if action.atAny("primary", "constraint", "foreign") || action.has("primary", "key") {
			return unsupported("a key cannot be added to a table")
		}
		return checkElements(action)
	case action.take("drop"):
		action.take("column")
		action.take("if", "exists")
		if !s.isOn("hg_experimental_enable_drop_column") {
			return unsupported("DROP COLUMN needs hg_experimental_enable_drop_column")
		}
		keys := slices.Concat(t.primaryKey, t.listed("distribution_key"), t.listed("clustering_key"), t.listed("segment_key"), t.listed("logical_partition_columns"))
		if column := stored(action.next()); slices.Contains(keys, column) {
			return unsupported("column %q is part of a key, and cannot be dropped", column)
		}
	case action.take("alter"):
		if action.has("not", "null") || action.has("using") || action.has("collate") {
			return unsupported("ALTER COLUMN takes no NOT NULL, USING or COLLATE")
		}
	}
	return nil
}

func (s *session) checkAltered(before *table) error {
	after, err := s.readTable(before.name)
	if err != nil {
		return err
	}
	for column, to := range after.types {
		from := before.types[column]
		if from != "" && from != to && (!widens(from, to) || slices.Contains(before.listed("logical_partition_columns"), column)) {
			return unsupported("column %q cannot change from %s to %s", column, from, to)
		}
	}
	return after.checkColumns(false)
}

func widens(from, to string) bool {
	old, wider := sizedText.FindStringSubmatch(from), sizedText.FindStringSubmatch(to)
	if old == nil || wider == nil {
		isText := old != nil || strings.HasPrefix(from, "character varying") || from == "json"
		return isText && (to == "text" && !arrayType.MatchString(from) || to == "text[]" && arrayType.MatchString(from))
	}
	oldSize, _ := strconv.Atoi(old[2])
	size, _ := strconv.Atoi(wider[2])
	return size >= oldSize && old[3] == wider[3] && (old[1] == "" || wider[1] != "")
}

// drop leaves it to setup.sql to keep or drop the dynamic tables that read what goes.
func (s *session) drop(c *cursor) (string, error) {
	dynamic := c.take("dynamic")
	if last := len(c.tokens) - 1; last > 1 && c.tokens[last].Is("force") {
		c.tokens = c.tokens[:last]
	}
	sql := "drop " + c.rest()
	if c.take("table") {
		optional := c.take("if", "exists")
		for _, item := range c.items() {
			name, _ := item.name()
			if optional && !s.exists(name) {
				continue
			}
			t, err := s.readTable(name)
			if err != nil {
				return "", err
			}
			if t.isDynamic() != dynamic {
				return "", fail("42809", "%s is not that kind of table", name)
			}
		}
	}
	_, tag, err := s.exec(sql)
	return tag, err
}
