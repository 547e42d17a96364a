package sqladapter

import (
	"context"
	"slices"
	"strconv"

	"tenon/sdk"
	"tenon/sdk/adapterv1"
)

// Plan collects the steps of one operation. Its methods only record: nothing is
// sent until the function that was given the Plan has returned.
type Plan struct {
	*Dialect
	// Node is whom the operation works for. It may be nil.
	Node *adapterv1.Node
	// Result is the operation's, for the readers of its queries to fill.
	Result *adapterv1.Result

	run       *run
	operation int
	attempt   *attempt
	tidying   bool
	steps     []step
	err       error
}

// step is a statement, or a part of the plan that is written only when reached.
type step struct {
	operation int
	attempt   *attempt
	tidying   bool
	statement *Statement
	expand    func(*Plan)
	// waits means that all earlier statements must have run before expand is called.
	waits bool
}

// attempt is the scope of a Try.
type attempt struct {
	outer    *attempt
	fallback func(*Plan, error) bool
}

func (a *attempt) within(outer *attempt) bool {
	return a != nil && (a == outer || a.outer.within(outer))
}

func (p *Plan) add(s step) {
	s.operation, s.attempt, s.tidying = p.operation, p.attempt, p.tidying
	p.steps = append(p.steps, s)
}

func (p *Plan) statement(sql string, role role) *Statement {
	if p.Rewrite != nil {
		sql = p.Rewrite(sql)
	}
	statement := &Statement{SQL: sql, role: role}
	p.add(step{statement: statement})
	return statement
}

// Add adds one statement.
func (p *Plan) Add(sql string) *Statement { return p.statement(sql, supporting) }

// Main adds a statement that gives the operation's status. The row counts of
// several add up.
func (p *Plan) Main(sql string) *Statement { return p.statement(sql, counted) }

// Query adds a query, and hands its rows to read once it has run.
func (p *Plan) Query(sql string, read func(rows []Row)) *Statement {
	var rows []Row
	statement := p.Add(sql)
	statement.Emit = Gather(&rows)
	statement.finish = func() { read(rows) }
	return statement
}

// Housekeeping marks the body's statements as only tidying up. They are logged,
// but are no part of the node's SQL under target/run.
func (p *Plan) Housekeeping(body func(p *Plan)) {
	before := p.tidying
	p.tidying = true
	body(p)
	p.tidying = before
}

// Fail makes the operation fail instead of running the steps that this Plan holds.
// The first error stands, and nil is ignored.
func (p *Plan) Fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// Then calls next when all steps so far have run, to act on what they read or to
// use the Conn directly. It costs a round trip, and is skipped when rendering.
func (p *Plan) Then(next func(p *Plan)) {
	if !p.Rendering() {
		p.add(step{expand: next, waits: true})
	}
}

// Now plans body, runs it at once and gives its failure, after which the open
// transaction is rolled back. It is for use within Then, by work whose every step
// depends on the last one's answer.
func (p *Plan) Now(body func(p *Plan)) error {
	run := func(body func(*Plan)) error {
		inner := *p.run
		inner.pending = []step{{operation: p.operation, tidying: p.tidying, expand: body}}
		_, err := inner.drain()
		return err
	}
	err := run(body)
	if err != nil {
		// If this fails too, so does the next statement, and the session cleans up.
		_ = run(func(p *Plan) { p.endTransaction("rollback") })
	}
	p.run.open = p.run.session.open
	return err
}

// Rendering reports whether the plan is only being shown. There is no Conn then.
func (p *Plan) Rendering() bool { return p.run.session == nil }

// Context is the batch's. It is for use within Then, as are Conn and Notify.
func (p *Plan) Context() context.Context { return p.run.ctx }

// Conn gives the session's connection, or fails the plan and gives nil.
func (p *Plan) Conn() Conn {
	conn, err := p.run.session.connect(p.run.ctx)
	p.Fail(err)
	return conn
}

// Notify tells the user something at once.
func (p *Plan) Notify(text string) { p.run.session.notify(text) }

// Config decodes the node's config with sdk.DecodeConfig, failing the plan on a mistake.
func (p *Plan) Config(config any) { p.Fail(sdk.DecodeConfig(p.Node, config)) }

// later defers part of the plan until the transaction's state at that point is known.
func (p *Plan) later(expand func(*Plan)) { p.add(step{expand: expand}) }

// Atomic makes the body's changes to definitions and rows one transaction, or part
// of the open one, if the dialect has FullTransactions.
func (p *Plan) Atomic(body func(p *Plan)) { p.atomic(FullTransactions, body) }

// AtomicRows is Atomic for a body that changes only rows, so that RowTransactions serve.
func (p *Plan) AtomicRows(body func(p *Plan)) { p.atomic(RowTransactions, body) }

func (p *Plan) atomic(needs Transactions, body func(*Plan)) {
	p.later(func(p *Plan) {
		if p.run.open || p.Transactions < needs || p.Rendering() {
			body(p)
			return
		}
		p.begin(bookkeeping)
		body(p)
		p.statement("commit", bookkeeping).Effect = EndsTransaction
	})
}

func (p *Plan) begin(role role) {
	statements := []string{"begin"}
	if !p.Rendering() && p.run.session.readOnly && len(p.BeginReadOnly) > 0 {
		statements = p.BeginReadOnly
	}
	for _, sql := range statements {
		p.statement(sql, role).Effect = BeginsTransaction
	}
}

// Try plans body, and costs no round trip if it succeeds. If one of its
// statements fails, fallback is asked: it returns true to go on with what it has
// planned instead, and false to let the failure stand. With Savepoints the body
// is undone first.
func (p *Plan) Try(body func(p *Plan), fallback func(p *Plan, err error) bool) {
	depth := 0
	for outer := p.attempt; outer != nil; outer = outer.outer {
		depth++
	}
	savepoint := "savepoint tenon_" + strconv.Itoa(depth)
	try := func(p *Plan) {
		if p.Savepoints {
			p.statement(savepoint, bookkeeping)
		}
		p.attempt = &attempt{outer: p.attempt, fallback: func(p *Plan, err error) bool {
			if p.Savepoints {
				p.statement("rollback to "+savepoint, bookkeeping)
			}
			return fallback(p, err)
		}}
		body(p)
		p.attempt = p.attempt.outer
		if p.Savepoints {
			p.statement("release "+savepoint, bookkeeping)
		}
	}
	if p.Savepoints {
		p.Atomic(try)
	} else {
		try(p)
	}
}

// Following gives the Publish of this Prepare, if that is the batch's next
// operation and prepare is the current one.
func (p *Plan) Following(prepare *adapterv1.Prepare) *adapterv1.Publish {
	operations := p.run.batch.Operations
	if p.operation+1 >= len(operations) || operations[p.operation].GetPrepare() != prepare {
		return nil
	}
	if publish := operations[p.operation+1].GetPublish(); publish != nil && p.Name(publish.GetScratch()) == p.Name(prepare.GetScratch()) {
		return publish
	}
	return nil
}

// Next gives the batch's operation after the one being planned, or nil.
func (p *Plan) Next() *adapterv1.Operation {
	if operations := p.run.batch.Operations; p.operation+1 < len(operations) {
		return operations[p.operation+1]
	}
	return nil
}

// SkipFollowing says that this plan does the next operation's work too.
func (p *Plan) SkipFollowing() { p.run.skipped = p.operation + 1 }

// DropOnRelease has a table dropped, if it still exists, when the session is released.
func (p *Plan) DropOnRelease(table *adapterv1.Relation) {
	if p.Rendering() {
		return
	}
	s := p.run.session
	if !slices.ContainsFunc(s.drops, func(known *adapterv1.Relation) bool { return p.Name(known) == p.Name(table) }) {
		s.drops = append(s.drops, table)
	}
}

// OnRelease has cleanUp called once the session is released or closed. It is for use within Then.
func (p *Plan) OnRelease(cleanUp func()) {
	p.run.session.cleanUps = append(p.run.session.cleanUps, cleanUp)
}

// ForgetDrop undoes DropOnRelease, for a table that is already gone.
func (p *Plan) ForgetDrop(table *adapterv1.Relation) {
	if !p.Rendering() {
		s := p.run.session
		s.drops = slices.DeleteFunc(s.drops, func(known *adapterv1.Relation) bool { return p.Name(known) == p.Name(table) })
	}
}
