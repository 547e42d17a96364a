package velodb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"tenon/sdk"
)

// transaction is one write.
type transaction struct {
	id    int64
	table *relation
	// mask is the condition on the older rows that it overwrites, or "".
	mask    string
	visible bool
	rows    int64
}

func (t *transaction) publish() {
	t.visible = true
	t.table.hidden = slices.DeleteFunc(t.table.hidden, func(id int64) bool { return id == t.id })
	if t.mask != "" {
		t.table.masks = append(t.table.masks, fmt.Sprintf("not (txn < %d and %s)", t.id, t.mask))
	}
}

func (t *transaction) status() string {
	if t.visible {
		return "VISIBLE"
	}
	return "COMMITTED"
}

// writing is how an INSERT treats the rows that are there.
type writing struct {
	overwrite bool
	// partitions holds names, or "*".
	partitions []string
	// values marks INSERT ... VALUES, which group commit may take.
	values bool
}

func (s *session) insert(n nodes) result {
	how := writing{overwrite: !n.take("into") && n.take("overwrite table")}
	r := s.existing(&n, table)
	if n.take("partition") {
		how.partitions = n.values()
	}
	if n.take("with label") {
		n.next()
	}
	columns := r.columns
	if !n.isQuery() {
		columns = sdk.Mapped(n.values(), r.column)
	}
	var count int
	if how.values = n.starts("values"); how.values {
		count = len(n[1].inside.split())
	} else {
		count = len(s.describe(n))
	}
	require(count == len(columns), "insert into cols should be corresponding to the query output")
	return s.write(r, columns, s.translate(n), how)
}

func (s *session) write(r *relation, columns []*column, query string, how writing) result {
	t := &transaction{id: s.next(), table: r}
	r.hidden = append(r.hidden, t.id)
	targets := r.partitions.all
	if len(how.partitions) > 0 && how.partitions[0] != "*" {
		targets = sdk.Mapped(how.partitions, func(name string) partition {
			require(r.partition(name) != nil, "partition %s does not exist in table %s", name, r.name)
			return *r.partition(name)
		})
	}
	creates := r.partitions.auto && (!how.overwrite || s.on("enable_auto_create_when_overwrite")) && (len(how.partitions) == 0 || how.partitions[0] == "*")
	placed := "true"
	if r.partitions.column != "" && !creates {
		placed = r.holds(targets...)
	}
	t.rows = s.exec(s.insertSQL(t, columns, query, placed))
	if creates {
		s.addAutomatic(r, t.id)
	}
	switch {
	case !how.overwrite:
	case r.partitions.column == "" || len(how.partitions) == 0:
		t.mask = "true"
	case how.partitions[0] == "*":
		t.mask = r.holds(slices.DeleteFunc(slices.Clone(r.partitions.all), func(p partition) bool {
			return len(s.query(fmt.Sprintf("select 1 from %s where txn = %d and %s limit 1", r.stored, t.id, r.holds(p))).rows) == 0
		})...)
	default:
		t.mask = r.holds(targets...)
	}
	s.commit(t, how)
	return result{affected: t.rows}
}

// insertSQL converts the rows as Doris does. Bad ones fail a strict session's statement, and are dropped from any other's.
func (s *session) insertSQL(t *transaction, given []*column, query, placed string) string {
	_, configurable := s.variables["enable_insert_value_auto_cast"]
	cuts := !configurable || s.on("enable_insert_value_auto_cast")
	good := []string{"true"}
	values := sdk.Mapped(t.table.columns, func(c *column) string {
		value := "null"
		if slices.Contains(given, c) {
			value = "given." + c.stored
		} else if c.fallback != nil {
			value = literal(*c.fallback)
		}
		if c.notNull {
			good = append(good, c.stored+" is not null")
		}
		if c.typ.isBounded() {
			good = append(good, fmt.Sprintf("coalesce(strlen(%s), 0) <= %d", c.stored, c.typ.size))
		}
		if cuts {
			return c.typ.cut(value) + " as " + c.stored
		}
		return c.typ.convert(value) + " as " + c.stored
	})
	keep := strings.Join(append(good, placed), " and ")
	if s.on("enable_insert_strict") {
		const filtered = "Insert has filtered data in strict mode"
		keep = fmt.Sprintf("case when not (%s) then error('%s') when not %s then error('%[2]s: no partition for this tuple') else true end", strings.Join(good, " and "), filtered, placed)
	}
	// Unless the query is finished first, DuckDB lets one branch of a union read what another has inserted.
	return fmt.Sprintf("insert into %s (txn, %s) with given(%s) as materialized (%s) select %d, * from (select %s from given) where %s",
		t.table.stored, storedNames(t.table.columns), storedNames(given), query, t.id, commas(values), keep)
}

// commit answers once the rows show, or once the session has waited as long as it will.
func (s *session) commit(t *transaction, how writing) {
	s.transactions[t.id], s.last = t, t
	delay := s.settings.PublishDelay
	timeout, _ := strconv.Atoi(s.variables["insert_visible_timeout_ms"])
	patience := time.Duration(timeout) * time.Millisecond
	if how.values && s.variables["group_commit"] == "async_mode" {
		// The rows wait for their group, ten seconds by default.
		delay, patience = 10*time.Second, 0
	}
	switch {
	case s.open != nil:
		s.open = append(s.open, t)
	case delay == 0:
		t.publish()
	case delay <= patience:
		defer t.publish()
		s.sleep(delay)
	default:
		s.after(delay, func(*session) { t.publish() }, func(error) {})
		s.sleep(patience)
	}
}

func (s *session) delete(n nodes) result {
	r := s.existing(&n, table)
	require(r.unique && n.take("where"), "the stand-in deletes only from a unique-key table, and with WHERE")
	key := r.columns[:r.keys]
	matches := sdk.Mapped(key, func(c *column) string { return c.stored + " is not distinct from doomed." + identifier(c.name) })
	sql := "delete from " + r.stored + " where exists (select 1 from (" + s.rows(r) + ") doomed where (" + s.translate(n) + ") and " + strings.Join(matches, " and ") + ")"
	return result{affected: s.exec(sql)}
}
