package hologres

import (
	"regexp"
	"strings"
)

// A dynamic table is a real table that only REFRESH may write. None refreshes by itself.

var (
	freshnessValue  = regexp.MustCompile(`^0*[1-9]\d* (minutes|hours)$`)
	activeTimeValue = regexp.MustCompile(`^0*[1-9]\d* (minutes|hours|days)$`)
)

func (t *table) checkOption(option, value string) error {
	partitioned := t.properties["logical_partition_columns"] != ""
	valid := true
	switch option {
	case "task_definition":
		if t.properties["freshness"] == "" {
			return fail("22023", "a dynamic table needs freshness")
		}
		if partitioned && (t.properties["partition_key_time_format"] == "" || t.properties["auto_refresh_partition_active_time"] == "") {
			return fail("22023", "a partitioned dynamic table needs partition_key_time_format and auto_refresh_partition_active_time")
		}
		return t.checkIncremental(newCursor(value))
	case "auto_refresh_enable":
		return oneOf(option, value, "true", "false")
	case "auto_refresh_mode":
		return oneOf(option, value, "auto", "incremental", "full")
	case "base_table_cdc_format":
		return oneOf(option, value, "stream", "binlog")
	case "computing_resource":
	case "freshness":
		valid = freshnessValue.MatchString(value)
	case "partition_key_time_format":
		valid = partitioned && strings.HasPrefix(value, "YYYY")
	case "auto_refresh_partition_active_time":
		valid = partitioned && activeTimeValue.MatchString(value)
	default:
		return fail("22023", "unrecognized parameter %q", option)
	}
	if !valid {
		return fail("22023", "invalid value %q for %s", value, option)
	}
	return nil
}

func (t *table) checkIncremental(query *cursor) error {
	for _, words := range []string{") over", "in ( select", "exists ( select", "except", "intersect", "limit"} {
		if t.properties["auto_refresh_mode"] == "incremental" && (query.has(strings.Fields(words)...) || query.find(true, "order", "by") != nil) {
			return unsupported("the query cannot be refreshed incrementally")
		}
	}
	return nil
}

// createDynamic leaves the table empty: nothing says that the server waits for the first refresh.
func (s *session) createDynamic(c *cursor) error {
	name, parts := c.name()
	properties, err := definition(c, parts)
	if err != nil {
		return err
	}
	if !c.take("as") {
		return fail("42601", "syntax error at or near %q", c.next())
	}
	for option, value := range map[string]string{"auto_refresh_enable": "true", "auto_refresh_mode": "auto", "computing_resource": "serverless", "base_table_cdc_format": "stream"} {
		if properties[option] == "" {
			properties[option] = value
		}
	}
	return s.atomically(func() error {
		if err := s.do("create table " + name + " as select * from (\n" + c.rest() + "\n) query with no data;" +
			" create trigger read_only before insert or update or delete or truncate on " + name + " execute procedure hg_internal.refuse_write()"); err != nil {
			return err
		}
		if properties["task_definition"], err = s.bind(name, c.rest()); err != nil {
			return err
		}
		t, err := s.readTable(name)
		if err != nil {
			return err
		}
		return s.register(t, properties, false)
	})
}

// bind records what a query reads, and gives the text to keep.
func (s *session) bind(name, query string) (string, error) {
	rows, _, err := s.exec("select hg_internal.bind(" + id(name) + ", " + syntax.Quote(query) + ")")
	if err == nil && s.RewriteQueries.Load() {
		query = rows[0][0]
	}
	return query, err
}

func (s *session) readDynamic(c *cursor) (t *table, parts []string, err error) {
	name, parts := c.name()
	if t, err = s.readTable(name); err == nil && !t.isDynamic() {
		err = fail("42809", "%s is not a dynamic table", name)
	}
	return t, parts, err
}

func (s *session) alterDynamic(c *cursor) error {
	t, parts, err := s.readDynamic(c)
	switch {
	case err != nil:
		return err
	case c.take("set"):
		return s.setProperties(t, c, "freshness", "auto_refresh_enable", "auto_refresh_mode", "computing_resource",
			"auto_refresh_partition_active_time", "bitmap_columns", "dictionary_encoding_columns", "time_to_live_in_seconds")
	case c.at("rename", "to") && len(parts) <= 2:
		return s.do("alter table " + t.name + " " + c.rest())
	case c.take("as"):
		return s.atomically(func() error {
			query, err := s.bind(t.name, c.rest())
			if err != nil {
				return err
			}
			return s.do(saveProperties(t.name, map[string]string{"task_definition": query}))
		})
	}
	return unsupported("this form of ALTER DYNAMIC TABLE is not supported")
}

func (s *session) refresh(c *cursor) error {
	overwrite := c.take("overwrite")
	if !c.take("dynamic", "table") {
		return unsupported("only a dynamic table can be refreshed")
	}
	t, _, err := s.readDynamic(c)
	if err != nil {
		return err
	}
	filter, err := t.partitionFilter(c)
	if err != nil {
		return err
	}
	if c.take("with") {
		options, err := c.settings()
		if err != nil {
			return err
		}
		if mode := options["refresh_mode"]; mode != t.properties["auto_refresh_mode"] && (!overwrite || mode != "full") {
			return unsupported("refresh_mode %s is not that of the table", mode)
		}
	}
	return s.atomically(func() error {
		if err := s.do("select hg_internal.start_refresh(" + id(t.name) + ")"); err != nil {
			return err
		}
		if _, err := s.replaceRows(t, strings.TrimSuffix(t.properties["task_definition"], ";"), filter); err != nil {
			return err
		}
		return s.do("set local standin.refreshing = off")
	})
}
