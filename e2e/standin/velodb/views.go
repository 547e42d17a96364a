package velodb

import "slices"

func (s *session) define(r *relation, query nodes) {
	r.query, r.text, r.home = query, s.statement[query[0].Start:], s.database
}

// columnList reads the names and comments that a view may give its columns.
func (n *nodes) columnList() []nodes {
	if n.starts("(") && !n.isQuery() {
		return n.list()
	}
	return nil
}

func (r *relation) nameColumns(listed []nodes) {
	require(listed == nil || len(listed) == len(r.columns), "View's SELECT and view's field list have different column counts")
	for i, definition := range listed {
		if r.columns[i].name = definition.value(); definition.take("comment") {
			r.columns[i].comment = definition.value()
		}
	}
}

// createView may replace a view, and must if it alters one.
func (s *session) createView(n nodes, replaces, alters bool) {
	r := &relation{kind: view}
	r.database, r.name = s.name(&n)
	listed := n.columnList()
	if n.take("comment") {
		r.comment = n.value()
	}
	n.take("as")
	s.define(r, n)
	r.columns = s.describe(n)
	r.nameColumns(listed)
	if old := s.tables(r.database)[r.name]; replaces && old != nil {
		require(old.kind == view, "'%s.%s' is not VIEW", r.database, r.name)
	} else {
		require(!alters, "Unknown table '%s'", r.name)
		s.checkFree(r.database, r.name)
	}
	s.put(r, r.name)
}

func (s *session) createMaterializedView(n nodes) {
	r := &relation{kind: materializedView}
	r.database, r.name = s.name(&n)
	s.checkFree(r.database, r.name)
	listed := n.columnList()
	deferred := n.starts("build deferred")
	// The stand-in keeps no schedule.
	for !n.starts("duplicate key") && !isKeyword(n[0], "comment partition distributed properties as") {
		n.next()
	}
	clauses := readClauses(r, &n)
	n.take("as")
	s.define(r, n)
	s.takeColumns(r, n)
	r.nameColumns(listed)
	s.checkTable(r, clauses)
	if s.store(r, false); !deferred {
		s.refresh(r)
	}
}

// refresh returns before the rows are there.
func (s *session) refresh(r *relation) {
	task := s.newJob(&s.tasks, r, "RUNNING")
	s.after(s.settings.JobDelay, func(s *session) {
		require(task.state == "RUNNING", "canceled")
		s.database = r.home
		same := func(a, b *column) bool { return a.typ.engine() == b.typ.engine() }
		require(slices.EqualFunc(s.describe(r.query), r.columns, same), "The column type of the base table has changed")
		s.write(r, r.columns, s.translate(r.query), writing{overwrite: true})
	}, task.finish("SUCCESS", "FAILED"))
}

func (s *session) cancelTask(id int) {
	at := slices.IndexFunc(s.tasks, func(j *job) bool { return j.id == int64(id) && j.state == "RUNNING" })
	require(at >= 0, "no running task")
	s.tasks[at].state = "CANCELED"
}
