package lake

import (
	"context"
	"slices"
	"strings"

	"tenon/plugins/lake/internal/polarsql"
	"tenon/plugins/lake/internal/tables"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/catalog"
)

// The aliases that users' predicates refer to.
const (
	dest   = tables.Dest
	source = "DBT_INTERNAL_SOURCE"
)

// increment is one attempt to put staged rows into a table.
type increment struct {
	step
	table *tables.Table
	// columns are the table's from now on.
	columns []tables.Column
	// stage is the query of the staged rows, which have the columns staged.
	stage   string
	staged  []tables.Column
	queries []*query
	// dependsOnTable is set if the edit holds only for this version of the table.
	dependsOnTable bool
	// err is the first failure in writing the edit.
	err error
}

// fragment translates a piece of the project's SQL.
func (n *increment) fragment(sql string) string {
	q, err := n.resolve(n.ctx, sql, withRows)
	if err != nil {
		n.fail(err)
		return "null"
	}
	n.queries = append(n.queries, q)
	return enclosed(q.SQL)
}

func (n *increment) fail(err error) {
	if n.err == nil {
		n.err = err
	}
}

// written gives some of the staged rows' columns in the table's types, and all its others as null.
func (n *increment) written(rows string, names []string) string {
	var from []tables.Column
	for _, name := range names {
		if i := tables.Index(n.staged, name); i >= 0 {
			from = append(from, n.staged[i])
		} else {
			n.fail(refusef("%s has the column %q, which the new rows lack", n.table.Name, name).WithHint("select it, or set on_schema_change, or run with --full-refresh"))
		}
	}
	n.fail(n.refuseRounding(n.ctx, n.table.Name, rows, from, n.columns, false))
	return tables.Reshape(rows, from, n.columns)
}

// refuseRounding fails if a cast of a query's columns would lose a fraction or a time of day, or if asked, a decimal's last digits.
func (c *conn) refuseRounding(ctx context.Context, name tables.Name, rows string, from, to []tables.Column, keepDigits bool) error {
	for _, column := range from {
		i := tables.Index(to, column.Name)
		if i < 0 || to[i].Type == column.Type {
			continue
		}
		isDecimal := func(duckType string) bool { return strings.HasPrefix(duckType, "DECIMAL") }
		if next := to[i].Type; tables.IsFraction(column.Type) && tables.IsInteger(next) || next == "DATE" && strings.HasPrefix(column.Type, "TIMESTAMP") ||
			keepDigits && isDecimal(column.Type) && isDecimal(next) {
			if value, err := c.changedBy(ctx, rows, column.Name, next); err != nil {
				return err
			} else if value != "" {
				return refusef("the column %q of %s would be of type %s, which cannot hold %s", column.Name, name, polarsql.PolarsType(next), value).
					WithHint("cast it in the model, or run with --full-refresh")
			}
		}
	}
	return nil
}

// increment commits the edit that plan writes, together with any change of columns.
// Staged rows that were computed from an older version of the table are computed again.
func (s step) increment(target, stage *pb.Relation, plan func(*increment) tables.Edit) error {
	name, a, altered := s.nameOf(target), s.asideOf(stage), s.altered
	if s.altered = nil; altered != nil && altered.name != name {
		altered, s.altered = nil, altered
	}
	return s.changeRows(s.ctx, name, func(table *tables.Table) error {
		layout := s.nodeLayout(name)
		if textAt(layout.Config, "materialized") == "snapshot" {
			// No snapshot can be rebuilt, so it keeps the partitions that it has.
			layout.PartitionBy = table.PartitionBy
		}
		if err := table.Fits(layout); err != nil {
			return err
		}
		consulted := s.consulted[name]
		if consulted != "" && consulted != table.Version {
			return lostRacef("another writer changed %s after this model's Jinja, Python or hook had read it", name)
		}
		n := &increment{step: s, table: table}
		defer func() {
			for _, q := range n.queries {
				q.close()
			}
		}()
		readsTable, err := n.readStage(stage, a)
		if err != nil {
			return err
		}
		table.KeepText(n.staged)
		if n.columns, err = altered.applied(s.ctx, s.conn, table); err != nil {
			return err
		}
		edit := plan(n)
		if n.err != nil {
			return n.err
		}
		edit.Columns, edit.ReadsTable = n.columns, readsTable || n.dependsOnTable || consulted != ""
		return table.Apply(s.ctx, layout, edit)
	})
}

// readStage takes rows that are aside, or else in a table that the project's own SQL made.
func (n *increment) readStage(stage *pb.Relation, a *aside) (readsTable bool, err error) {
	if a == nil {
		n.stage = n.fragment("from " + n.plan.Name(stage))
	} else {
		var version string
		n.stage = "from " + a.table
		if version, readsTable = a.versions[n.table.Name]; readsTable && version != n.table.Version {
			n.notify("Another writer changed " + n.table.Name.String() + ", so its new rows are computed again")
			if err := a.refill(n.ctx, n.conn); err != nil {
				return false, err
			}
			if a.versions[n.table.Name] != n.table.Version {
				return false, catalog.Conflict(catalog.Table{Schema: n.table.Name.Schema, Identifier: n.table.Name.Identifier})
			}
		}
	}
	if n.err != nil {
		return false, n.err
	}
	n.staged, err = n.access.Describe(n.ctx, n.stage)
	return readsTable, err
}

func namesOf(columns []tables.Column) []string {
	return sdk.Mapped(columns, func(column tables.Column) string { return column.Name })
}

// alteration is a change to a table's columns.
type alteration struct {
	name    tables.Name
	changes []*pb.AlterColumns
	// columns are what the changes gave when they were asked for.
	columns []tables.Column
}

// applied gives the columns that a table is to have. A nil alteration leaves them.
func (a *alteration) applied(ctx context.Context, c *conn, table *tables.Table) ([]tables.Column, error) {
	if a == nil {
		return table.Columns, nil
	}
	columns, err := a.reshaped(ctx, c, table)
	if err != nil || !slices.ContainsFunc(a.changes, func(change *pb.AlterColumns) bool { return len(change.GetRetype()) > 0 }) {
		return columns, err
	}
	scan, err := table.Scan(ctx, tables.Need{})
	if err != nil {
		return nil, err
	}
	defer scan.Close()
	return columns, c.refuseRounding(ctx, table.Name, scan.SQL, table.Columns, columns, true)
}

func (a *alteration) reshaped(ctx context.Context, c *conn, table *tables.Table) ([]tables.Column, error) {
	columns := slices.Clone(table.Columns)
	for _, change := range a.changes {
		for _, dropped := range change.GetDrop() {
			columns = slices.DeleteFunc(columns, func(column tables.Column) bool { return strings.EqualFold(column.Name, dropped.GetName()) })
		}
		for _, column := range slices.Concat(change.GetAdd(), change.GetRetype()) {
			typed, err := c.access.StoredColumn(ctx, table, column.GetName(), polarsql.DuckType(column.GetType()))
			if err != nil {
				return nil, err
			}
			if i := tables.Index(columns, column.GetName()); i >= 0 {
				columns[i].Type = typed.Type
			} else {
				columns = append(columns, typed)
			}
		}
	}
	return columns, nil
}

// alterColumns waits, if rows are staged for the table, so that one commit holds both changes.
func (s step) alterColumns(change *pb.AlterColumns) error {
	name := s.nameOf(change.GetRelation())
	if s.altered != nil && s.altered.name != name {
		if err := s.commitAlteration(s.ctx); err != nil {
			return err
		}
	}
	altered := &alteration{name: name}
	if s.altered != nil {
		altered.changes = s.altered.changes
	}
	altered.changes, s.altered = append(altered.changes, change), nil
	table, err := s.openExisting(s.ctx, name)
	if err != nil {
		return err
	}
	defer table.Close()
	if altered.columns, err = altered.reshaped(s.ctx, s.conn, table); err != nil {
		return err
	}
	s.altered = altered
	for _, a := range s.stages {
		if a.target == name {
			return nil
		}
	}
	return s.commitAlteration(s.ctx)
}

func (c *conn) commitAlteration(ctx context.Context) error {
	altered := c.altered
	if c.altered = nil; altered == nil {
		return nil
	}
	return c.changeRows(ctx, altered.name, func(table *tables.Table) error {
		columns, err := altered.applied(ctx, c, table)
		if err != nil {
			return err
		}
		return table.Apply(ctx, c.layoutFor(altered.name, table), tables.Edit{Operation: "CHANGE COLUMN", Columns: columns})
	})
}
