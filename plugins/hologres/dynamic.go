package hologres

import (
	"slices"
	"strings"

	"tenon/plugins/pgfamily"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
	"tenon/sdk/sqltext"
)

// dynamicState is a dynamic table, as configured or as stored.
type dynamicState struct {
	query        string
	options      properties
	partitionKey []string
	// sources is what a stored one reads.
	sources []relationKey
}

func (d *dynamicState) createSQL(p *sqladapter.Plan, table *pb.Relation) string {
	return "create dynamic table " + p.Name(table) + partitionClause(p, d.partitionKey) + d.options.clause() + "\nas\n" + d.query
}

func (t *target) dynamicTable(p *sqladapter.Plan, m *pb.Materialize) {
	c := readConfig(p)
	p.CheckName(m.GetTarget())
	// Unlike other queries, this one is not put in parentheses, where a second statement could not hide.
	queries := p.Syntax.Split(m.GetQuery())
	if len(queries) != 1 {
		p.Fail(sdk.ConfigErrorf("", "a dynamic table needs one query, and the model has %d statements", len(queries)))
		return
	}
	wanted := &dynamicState{query: strings.TrimSpace(queries[0]), options: c.properties, partitionKey: c.partitionKey}
	if obstacle := beyondIncremental(wanted.query); obstacle != "" && wanted.options[refreshMode] == "incremental" {
		p.Fail(sdk.ConfigErrorf(refreshMode, "`%s` is incremental, which Hologres cannot do for a query with %s", refreshMode, obstacle).WithHint("use auto or full"))
	}
	p.Header(m.GetSqlHeader())
	if p.Rendering() {
		p.Main(wanted.createSQL(p, m.GetTarget()))
	}
	t.then(p, func(w *work) error {
		if err := w.checkDynamic(wanted, c); err != nil {
			return err
		}
		if m.GetExisting().GetKind() == kindDynamic && !m.GetFullRefresh() {
			if kept, err := w.keepDynamic(m.GetTarget(), wanted, c); kept || err != nil {
				return err
			}
		}
		return w.rebuildDynamic(m, wanted)
	})
}

// checkDynamic holds the config against the query's columns.
func (w *work) checkDynamic(wanted *dynamicState, c *config) error {
	if !c.namesColumns() {
		return nil
	}
	s, _, err := w.describe(wanted.query, nil)
	if err != nil {
		return err
	}
	var m mistakes
	s.configure(c, &m)
	if wanted.partitionKey = s.partitionKey; len(m) == 0 && len(s.partitionKey) > 0 && c.KeyTimeFormat == "" && s.column(s.partitionKey[0]).sqlType != "date" {
		m.add(keyTimeFormat, "is missing, and a partition key that is no date needs it").hint("write YYYYMMDD, for instance")
	}
	return m.err()
}

// rebuildDynamic fills the new table under another name, so that readers never find it empty.
func (w *work) rebuildDynamic(m *pb.Materialize, wanted *dynamicState) error {
	scratch := sqladapter.WithKind(m.GetScratch(), kindDynamic)
	create := func() error {
		return w.create(scratch, func() error { return w.main(wanted.createSQL(w.Plan, scratch)) })
	}
	err := create()
	if refused(err) {
		if cast := w.withStorableTypes(wanted.query, nil); cast != wanted.query {
			wanted.query = cast
			err = create()
		}
	}
	if err != nil {
		return err
	}
	if err := w.refresh(scratch, wanted); err != nil {
		return err
	}
	return w.swap(scratch, m.GetTarget(), m.GetExisting(), m.GetExpendable())
}

// keepDynamic brings a stored table in line, unless that takes a rebuild.
func (w *work) keepDynamic(table *pb.Relation, wanted *dynamicState, c *config) (kept bool, err error) {
	stored, err := w.readDynamic(table)
	if err != nil {
		return false, err
	}
	changes, inPlace := changedOptions(stored, wanted)
	switch {
	case len(changes) > 0 && c.OnChange == "fail":
		return false, sdk.ConfigErrorf("on_configuration_change", "the config of %s has changed in %s, and `on_configuration_change` is fail", w.Name(table), commas(changes.keys()))
	case len(changes) > 0 && c.OnChange == "continue":
		w.Notify("The config of " + w.Name(table) + " has changed in " + commas(changes.keys()) + ", which on_configuration_change=continue leaves unapplied.")
		changes = nil
	case !inPlace:
		return false, nil
	}
	query := wanted.query
	if w.Syntax.Mentions(stored.query, castAlias) {
		query = w.withStorableTypes(query, nil)
	}
	if same, err := w.sameQuery(table, stored.query, query); !same || err != nil {
		return false, err
	}
	if len(changes) > 0 {
		if err := w.main("alter dynamic table " + w.Name(table) + " set " + changes.list()); err != nil {
			// Whether a table can go back to auto is the server's to say.
			if changes[refreshMode] == "auto" && pgfamily.HasCode(err, pgfamily.FeatureNotSupported) {
				err = nil
			}
			return false, err
		}
	}
	if err := w.catchUp(table, stored, wanted); err != nil {
		return false, err
	}
	if w.Result.Status == "" {
		w.Result.Status = "UNCHANGED"
	}
	return true, nil
}

// changedOptions leaves out the options that the config does not set, whose defaults only the server knows.
func changedOptions(stored, wanted *dynamicState) (changes properties, inPlace bool) {
	changes, inPlace = properties{}, true
	if !slices.Equal(stored.partitionKey, wanted.partitionKey) {
		changes[partitionKeyConfig], inPlace = commas(wanted.partitionKey), false
	}
	for key, value := range wanted.options {
		if !sameOption(key, value, stored.options[key]) {
			changes[key], inPlace = value, inPlace && alterable(key, value)
		}
	}
	return changes, inPlace
}

// catchUp refreshes a table whose children would otherwise read no rows, or rows
// older than this run. Partitions that it has are left to the server, which the config may have told to freeze them.
func (w *work) catchUp(table *pb.Relation, stored, wanted *dynamicState) error {
	manual := wanted.options[autoRefresh] == "false"
	behind := manual || slices.ContainsFunc(stored.sources, func(source relationKey) bool {
		_, written := w.target.written.Load(source)
		return written
	})
	if !behind {
		if rows, err := w.query("select 1 from " + w.Name(table) + " limit 1"); err != nil || len(rows[0]) > 0 {
			return err
		}
	}
	w.target.noteWritten(w.Plan, table)
	if len(stored.partitionKey) == 0 || manual {
		return w.refresh(table, stored)
	}
	return w.refreshPartitions(table, stored, " except "+w.keysSQL(stored, w.Name(table)))
}

func (w *work) refresh(table *pb.Relation, d *dynamicState) error {
	if len(d.partitionKey) == 0 {
		return w.exec("refresh dynamic table " + w.Name(table))
	}
	return w.refreshPartitions(table, d, "")
}

func (w *work) keysSQL(d *dynamicState, rows string) string {
	return "select distinct cast(" + w.Quote(d.partitionKey[0]) + " as text) from " + rows
}

// refreshPartitions takes the partitions that the query has rows for, less those of an EXCEPT clause, one at a time.
func (w *work) refreshPartitions(table *pb.Relation, d *dynamicState, except string) error {
	sql, key := "refresh dynamic table "+w.Name(table), w.Quote(d.partitionKey[0])
	partitions, err := w.query(w.keysSQL(d, subquery(d.query)) + except + " order by 1")
	for i := 0; err == nil && i < len(partitions[0]); i++ {
		if partitions[0][i].IsNull(0) {
			return sdk.ConfigErrorf(partitionKeyConfig, "`%s` names %s, which is null in some of the model's rows", partitionKeyConfig, d.partitionKey[0])
		}
		err = w.exec(sql + " partition (" + key + " = " + w.Text(partitions[0][i].Text(0)) + ")")
	}
	return err
}

func (w *work) readDynamic(table *pb.Relation) (*dynamicState, error) {
	itself := w.named("dynamic_table", table)
	answers, err := w.query(w.propertiesQuery(table),
		"select property_key, property_value from hologres.hg_dynamic_table_properties where "+itself,
		"select table_namespace, table_name from hologres.hg_dynamic_table_dependencies where "+itself+" and dependency <> 'internal_table'",
		w.Catalog.Columns(w.Plan, w.Stored(table)))
	if err != nil {
		return nil, err
	}
	d := &dynamicState{sources: sdk.Mapped(answers[2], func(row sqladapter.Row) relationKey { return relationKey{row.Text(0), row.Text(1)} })}
	s := &shape{columns: sdk.Mapped(answers[3], func(row sqladapter.Row) column { return column{name: row.Text(0)} })}
	d.options, d.partitionKey = w.readProperties(answers[0])
	d.partitionKey = sdk.Mapped(d.partitionKey, s.resolve)
	for _, row := range answers[1] {
		switch key := row.Text(0); key {
		case "task_definition":
			d.query = strings.TrimRight(row.Text(1), "; \n")
		case freshness, autoRefresh, refreshMode, computingResource, changeFormat, keyTimeFormat, activeTime:
			d.options.set(key, row.Text(1))
		}
	}
	return d, nil
}

// sameQuery compares words first. The server may have kept the query in words of
// its own, so two that differ are both put through it, as views.
func (w *work) sameQuery(table *pb.Relation, stored, wanted string) (bool, error) {
	if slices.EqualFunc(slices.Collect(w.Syntax.Tokens(stored)), slices.Collect(w.Syntax.Tokens(wanted)), func(a, b sqltext.Token) bool { return a.Text == b.Text }) {
		return true, nil
	}
	probes := []*pb.Relation{w.aside(table, "stored", kindView), w.aside(table, "wanted", kindView)}
	var answers []string
	// The views are made and dropped in one transaction, so no one sees them.
	err := w.tidy(func(p *sqladapter.Plan) {
		p.AtomicRows(func(p *sqladapter.Plan) {
			for i, query := range []string{stored, wanted} {
				p.Add(viewSQL(p, "create", probes[i], query))
				p.Query("select pg_get_viewdef("+pgfamily.ClassID(p, p.Stored(probes[i]))+")", func(rows []sqladapter.Row) { answers = append(answers, rows[0].Text(0)) })
				p.Add("drop view " + p.Name(probes[i]))
			}
		})
	})
	if refused(err) {
		// A query that does not work is not the one that does. The rebuild has the last word.
		return false, nil
	}
	return err == nil && answers[0] == answers[1], err
}
