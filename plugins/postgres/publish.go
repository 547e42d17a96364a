package postgres

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"
	"sync"

	"tenon/plugins/pgfamily"
	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

// viewCannotFit is the SQLSTATE that keep_views.sql raises for a view that it
// can neither keep nor drop.
const viewCannotFit = "TN001"

//go:embed keep_views.sql
var keepViewsSource string

// keepViewsBody is the procedure on one line, since it is sent and logged often.
var keepViewsBody = sync.OnceValue(func() string {
	var words []string
	for line := range strings.Lines(keepViewsSource) {
		if !strings.HasPrefix(strings.TrimSpace(line), "--") {
			words = append(words, strings.Fields(line)...)
		}
	}
	return strings.Join(words, " ")
})

// change is the arguments of keep_views.sql, which describes them.
type change struct {
	target, scratch *adapterv1.Relation
	statements      []string
	columns         []string
	expendable      []*adapterv1.Relation
}

// publish swaps with a plain drop and rename when no view is thought to read the
// target. If that, or what is thought to exist, proves wrong, or if views do read
// it, keep_views.sql looks for itself.
func (t *target) publish(p *sqladapter.Plan, publish *adapterv1.Publish) {
	to, existing := publish.GetTarget(), p.Existing(publish)
	scratch := sqladapter.WithKind(publish.GetScratch(), cmp.Or(to.GetKind(), publish.GetScratch().GetKind()))
	if p.Name(scratch) == p.Name(to) {
		return
	}
	p.CheckName(to)
	plain := func(p *sqladapter.Plan) {
		if existing != nil {
			p.Add("drop " + sqladapter.Keyword(existing) + " " + p.Name(to))
		}
		p.Add(p.RenameSQL(scratch, to))
	}
	if p.Rendering() {
		plain(p)
		return
	}
	swap := change{target: to, scratch: scratch, expendable: publish.GetExpendable()}
	stored := p.Stored(to)
	if _, unread := t.unread.LoadAndDelete([2]string{stored.GetSchema(), stored.GetIdentifier()}); existing != nil && !unread {
		swap.plan(p)
		return
	}
	p.Try(plain, func(p *sqladapter.Plan, err error) bool {
		swap.plan(p)
		return pgfamily.HasCode(err, pgfamily.DependentObjects, pgfamily.DuplicateTable, pgfamily.DuplicateObject, pgfamily.WrongObjectType, pgfamily.UndefinedTable, pgfamily.DeadlockDetected)
	})
}

// alterColumns falls back on keep_views.sql when the server refuses to change a
// column that a view reads.
func alterColumns(p *sqladapter.Plan, operation *adapterv1.Operation) {
	alter := operation.GetAlterColumns()
	p.Try(func(p *sqladapter.Plan) { p.Standard(operation) }, func(p *sqladapter.Plan, err error) bool {
		c := change{target: alter.GetRelation(), statements: p.AlterColumnsSQL(alter), expendable: alter.GetExpendable()}
		for _, columns := range [][]*adapterv1.Column{alter.GetDrop(), alter.GetRetype()} {
			for _, column := range columns {
				c.columns = append(c.columns, column.GetName())
			}
		}
		c.plan(p)
		return pgfamily.HasCode(err, pgfamily.DependentObjects, pgfamily.FeatureNotSupported)
	})
}

// plan first tries to keep every view. The list of expendable ones may be as long
// as the project, so it is sent only if that fails.
func (c change) plan(p *sqladapter.Plan) {
	p.Try(func(p *sqladapter.Plan) { p.Add(c.sql(p, nil)) }, func(p *sqladapter.Plan, err error) bool {
		if !pgfamily.HasCode(err, viewCannotFit) || len(c.expendable) == 0 {
			return false
		}
		p.Add(c.sql(p, c.expendable))
		p.Query("select view ->> 0, view ->> 1, view ->> 2 from jsonb_array_elements(current_setting('tenon.dropped')::jsonb) view",
			readDropped(p, c.target))
		return true
	})
}

func (c change) sql(p *sqladapter.Plan, expendable []*adapterv1.Relation) string {
	array := func(items []string) string {
		literals := make([]string, len(items))
		for i, item := range items {
			literals[i] = p.Text(item)
		}
		return "array[" + strings.Join(literals, ", ") + "]::text[]"
	}
	views := make([]string, len(expendable))
	for i, view := range expendable {
		views[i] = pgfamily.LocalName(p, view)
	}
	scratch := "null"
	if c.scratch != nil {
		scratch = p.Text(pgfamily.LocalName(p, c.scratch))
	}
	grants := sdk.Lookup(p.Node.GetConfig(), "grants").GetMap()
	return "do " + p.Block(fmt.Sprintf(
		"declare target text := %s; scratch text := %s; changes text[] := %s; changed_columns text[] := %s; expendable text[] := %s; keep_access boolean := %t;\n%s",
		p.Text(pgfamily.LocalName(p, c.target)), scratch, array(c.statements), array(c.columns), array(views),
		len(grants.GetEntries()) == 0, keepViewsBody()))
}

// freeConstraintNames renames the old table's keys if the new table's have the
// same names. A key's name is its index's, and those are shared by the whole schema.
func freeConstraintNames(p *sqladapter.Plan, prepare *adapterv1.Prepare) {
	var names []string
	for _, constraint := range prepare.GetConstraints() {
		if kind := constraint.GetType(); constraint.GetName() != "" && (kind == "unique" || kind == "primary_key") {
			names = append(names, p.Text(p.StoredName(constraint.GetName())))
		}
	}
	if len(names) == 0 || p.Rendering() {
		return
	}
	p.Add("do " + p.Block(`declare id oid; begin
for id in select conindid from pg_constraint where contype in ('p', 'u') and conname in (`+strings.Join(names, ", ")+`)
  and conrelid = `+pgfamily.ClassID(p, p.Stored(prepare.GetTarget()))+`
loop execute format('alter index %s rename to %I', id::regclass, 'tenon_replaced_' || id); end loop; end`))
}
