package velodb

import (
	"fmt"
	"slices"
	"strings"
)

// job is a schema change, or the refresh of a materialized view.
type job struct {
	id int64
	// of is the table that it works on, and database and name its name at the time.
	of             *relation
	database, name string
	state, message string
}

func (s *session) newJob(list *[]*job, r *relation, state string) *job {
	j := &job{id: s.next(), of: r, database: r.database, name: r.name, state: state}
	*list = append(*list, j)
	return j
}

// finish gives a function that ends the job in one of two states.
func (j *job) finish(success, failure string) func(error) {
	return func(err error) {
		if j.state != "RUNNING" {
			return
		}
		if j.state = success; err != nil {
			j.state, j.message = failure, err.Error()
		}
	}
}

func (s *session) renameOrReplace(r *relation, n nodes) bool {
	switch {
	case n.take("replace with " + r.kind):
		other, name := s.find(r.database, n.value()), r.name
		require(other.kind == r.kind, "'%s' is not a %s", other.name, r.kind)
		if !n.take("properties") || n.properties()["swap"] != "false" {
			delete(s.databases[r.database], other.name)
			s.put(r, other.name)
		}
		s.put(other, name)
	case len(n) == 2 && n.take("rename"):
		s.checkFree(r.database, n[0].value())
		s.put(r, n.value())
	default:
		return false
	}
	return true
}

func (s *session) alterTable(n nodes) {
	r := s.find(s.name(&n))
	require(r.kind == table || r.kind == materializedView && n.starts("modify comment"), "'%s.%s' is a %s, not a table", r.database, r.name, r.kind)
	require(!slices.ContainsFunc(s.changes, func(j *job) bool { return j.of == r && j.state == "RUNNING" }),
		"Table[%s]'s state(SCHEMA_CHANGE) is not NORMAL. Do not allow doing ALTER ops", r.name)
	if s.renameOrReplace(r, n) {
		return
	}
	switch {
	case n.take("modify comment"):
		r.comment = n.value()
	case n.starts("modify column") && n[3].Is("comment"):
		r.column(n[2].value()).comment = n[4].value()
	case n.take("modify column"):
		s.modifyColumn(r, n)
	case n.take("add column"):
		definitions := []nodes{n}
		if n.starts("(") {
			definitions = n.list()
		}
		for _, definition := range definitions {
			c, _ := definition.column()
			require(r.index(c.name) < 0, "Can not add column which already exists in base table: %s", c.name)
			require(!c.notNull && c.fallback == nil, "the stand-in adds only nullable columns with no default")
			c.stored = fmt.Sprint("c", s.next())
			s.exec("alter table " + r.stored + " add column " + c.stored + " " + c.typ.engine())
			r.columns = append(r.columns, c)
		}
	case n.take("drop column"):
		c := r.column(n.value())
		r.checkMovable(c)
		require(!r.unique || !r.isKey(c.name), "Can not drop key column in Unique data model table")
		if r.isKey(c.name) {
			r.keys--
		}
		r.columns = slices.DeleteFunc(slices.Clone(r.columns), func(each *column) bool { return each == c })
		s.newJob(&s.changes, r, "FINISHED")
	case n.take("add"):
		require(r.properties["dynamic_partition.time_unit"] == "", "Cannot add/drop partition on a Dynamic Partition Table")
		r.definePartitions(n)
	default:
		refusef("the stand-in cannot alter a table so")
	}
}

func (r *relation) checkMovable(c *column) {
	named := func(name string) bool { return strings.EqualFold(name, c.name) }
	require(!named(r.partitions.column), "Can not modify partition column[%s]", c.name)
	require(!slices.ContainsFunc(r.hashed, named), "Can not modify distribution column[%s]", c.name)
}

func (s *session) modifyColumn(r *relation, n nodes) {
	changed, key := n.column()
	c := r.column(changed.name)
	r.checkMovable(c)
	require(key == r.isKey(c.name), "Invalid column order or KEY: column[%s] must stay a key or a value", c.name)
	require(!key || changed.typ.canBeKey(), "%s type should not be used in key column[%s].", changed.typ.base, c.name)
	require(c.notNull || !changed.notNull, "Can not change from nullable to non-nullable")
	require((c.fallback == nil) == (changed.fallback == nil), "Can not change default value")
	require(!c.typ.is("string") || changed.typ.is("string"), "Can not change STRING to %s", changed.typ.base)
	if c.typ.isBounded() && changed.typ.isBounded() {
		require(changed.typ.size >= c.typ.size, "Cannot shorten string length")
		if !key {
			changed.stored = c.stored
			*c = *changed
			return
		}
	}
	changed.stored = fmt.Sprint("c", s.next())
	s.after(s.settings.JobDelay, func(s *session) {
		s.exec("alter table " + r.stored + " add column " + changed.stored + " " + changed.typ.engine())
		s.exec(fmt.Sprintf("update %s set %s = coalesce(%s, case when %s is not null then error('a value cannot be converted') end)", r.stored, changed.stored, changed.typ.convert(c.stored), c.stored))
		*c = *changed
	}, s.newJob(&s.changes, r, "RUNNING").finish("FINISHED", "CANCELLED"))
}

func (s *session) grant(n nodes) {
	grants, privilege := n.word() == "grant", n.word()
	require(slices.Contains(strings.Fields("select_priv load_priv alter_priv create_priv drop_priv show_view_priv"), privilege) && n.take("on"), "Unknown privilege type %s", privilege)
	r := s.find(s.name(&n))
	n.next()
	held, object := s.user(n), r.database+"."+r.name
	require(grants || slices.Contains(held[object], privilege), "There is no such grant defined")
	if held[object] = slices.DeleteFunc(held[object], func(each string) bool { return each == privilege }); grants {
		held[object] = append(held[object], privilege)
	}
}

func (s *session) user(n nodes) map[string][]string {
	name, host := n.value(), "%"
	if n.take("@") {
		host = n.value()
	}
	held := s.users[literal(name)+"@"+literal(host)]
	require(held != nil, "user '%s'@'%s' does not exist", name, host)
	return held
}
