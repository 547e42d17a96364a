package hana

import (
	"fmt"
	"slices"
	"strings"

	"tenon/plugins/hana/internal/sqlform"
	"tenon/sdk"
	"tenon/sdk/adapterv1"
	"tenon/sdk/sqladapter"
)

const (
	partitionsKey = "query_partitions"
	// maxBatches bounds how often one build runs its query.
	maxBatches = 10_000
	everyRow   = "1 = 1"
	noRow      = "1 = 0"
)

// partitioning is an entry of `query_partitions`.
type partitioning struct {
	Column string             `key:"column,required"`
	Type   string             `key:"type,required" oneof:"list,range"`
	Values []*adapterv1.Value `key:"partitions,required"`
	// KeepsOthers asks for a batch of the rows that a list does not name.
	KeepsOthers bool `key:"default_partition_required,required"`
	// Name is text in the model that the filter replaces.
	Name string `key:"name"`
}

func (c *config) checkPartitions(found *sdk.Mistakes) {
	if len(c.Partitions) > 0 && c.Materialized != "incremental" {
		found.Add(partitionsKey, "query_partitions is for incremental models, and this one is a %s", c.Materialized)
	}
	if len(c.Partitions) > 2 {
		found.Add(partitionsKey, "query_partitions has %d entries, and takes one or two", len(c.Partitions))
		return
	}
	batches := 1
	for _, by := range c.Partitions {
		switch batches *= len(by.Values) + 1; {
		case by.Type == "" || len(by.Values) == 0:
			found.Add(partitionsKey, "query_partitions needs a `type` and at least one value in `partitions` for the column %q", by.Column)
		case by.Type == "range" && slices.Contains(by.Values, nil):
			found.Add(partitionsKey, "query_partitions has null as a bound for the column %q", by.Column).Hint = "rows with null go into a range's last batch"
		}
	}
	if batches > maxBatches {
		found.Add(partitionsKey, "query_partitions asks for %d batches, and the limit is %d", batches, maxBatches)
	}
}

// split is one column's part in the batches. Every row meets exactly one of its
// filters, or else leftOut.
type split struct {
	filters []string
	// kept is met by the rows of all filters. leftOut is empty if that is every row.
	kept, leftOut string
}

// splitBy writes the filters on a column, given as SQL, whose type is dtype.
func (by partitioning) splitBy(column, dtype string) (split, error) {
	values, err := sortedLiterals(by.Values, dtype)
	if err != nil {
		return split{}, sdk.ConfigErrorf(partitionsKey, "query_partitions cannot divide the column %q: %v", by.Column, err)
	}
	isNull := column + " is null"
	if by.Type == "range" {
		filters := []string{column + " < " + values[0]}
		for i, bound := range values[1:] {
			filters = append(filters, column+" >= "+values[i]+" and "+column+" < "+bound)
		}
		return split{filters: append(filters, column+" >= "+values[len(values)-1]+" or "+isNull), kept: everyRow}, nil
	}
	s := split{filters: sdk.Mapped(values, func(value string) string { return column + " = " + value }), kept: noRow, leftOut: column + " is not null"}
	if len(values) > 0 {
		s.kept, s.leftOut = column+" in ("+commas(values)+")", column+" not in ("+commas(values)+")"
	}
	if slices.Contains(by.Values, nil) {
		s.filters, s.kept = append(s.filters, isNull), s.kept+" or "+isNull
	} else {
		s.leftOut += " or " + isNull
	}
	if by.KeepsOthers {
		return split{filters: append(s.filters, s.leftOut), kept: everyRow}, nil
	}
	return s, nil
}

// batches is a model's query and its query_partitions.
type batches struct {
	query string
	by    []partitioning
}

func newBatches(p *sqladapter.Plan, c *config, query string) batches {
	if len(c.Partitions) == 0 {
		return batches{query: query}
	}
	// SAP's adapter lets such a model end in a semicolon.
	if statements := p.Syntax.Split(query); len(statements) == 1 {
		query = statements[0]
	}
	for _, by := range c.Partitions {
		if by.Name != "" && !slices.ContainsFunc(pieces(query), func(piece sqlPiece) bool { return piece.isCode && strings.Contains(piece.text, by.Name) }) {
			// Every batch would load all the rows.
			p.Fail(sdk.ConfigErrorf(partitionsKey, "query_partitions has the name %q, which is nowhere in the model's SQL", by.Name).
				WithHint("write it where the filter belongs, or remove `name`"))
		}
	}
	return batches{query, c.Partitions}
}

// rows writes the query with one filter for each partitioning, and a select list of its own.
func (b batches) rows(selected string, filters ...string) string {
	var outer []string
	inner := map[string][]string{}
	for i, by := range b.by {
		if filter := "(" + filters[i] + ")"; by.Name == "" {
			outer = append(outer, filter)
		} else {
			inner[by.Name] = append(inner[by.Name], filter)
		}
	}
	var replacements []string
	// Of two names, one may begin with the other.
	for _, by := range slices.SortedFunc(slices.Values(b.by), func(x, y partitioning) int { return len(y.Name) - len(x.Name) }) {
		if by.Name != "" {
			replacements = append(replacements, by.Name, "("+strings.Join(inner[by.Name], " and ")+")")
		}
	}
	replacer := strings.NewReplacer(replacements...)
	sql := "select " + selected + " from (\n" + strings.Join(sdk.Mapped(pieces(b.query), func(piece sqlPiece) string {
		if piece.isCode {
			return replacer.Replace(piece.text)
		}
		return piece.text
	}), "") + "\n) tenon_batch"
	if len(outer) > 0 {
		sql += " where " + strings.Join(outer, " and ")
	}
	return sql
}

// sqlPiece is a stretch of code, or one of strings and comments.
type sqlPiece struct {
	text   string
	isCode bool
}

func pieces(sql string) (all []sqlPiece) {
	start, end := 0, 0
	for token := range syntax().Tokens(sql) {
		if token.Text[0] == '\'' {
			continue
		}
		if gap := sql[end:token.Start]; strings.TrimSpace(gap) != "" {
			all, start = append(all, sqlPiece{sql[start:end], true}, sqlPiece{gap, false}), token.Start
		}
		end = token.Start + len(token.Text)
	}
	return append(all, sqlPiece{sql[start:end], true}, sqlPiece{sql[end:], false})
}

// shape is a query with the model's columns. With partitions it has no rows.
func (b batches) shape() string {
	if len(b.by) == 0 {
		return b.query
	}
	return "select * from (\n" + b.rows("*", everyRow, everyRow) + "\n) tenon_shape where " + noRow
}

// splits needs the Conn, for the type of a column that only the model's own SQL can see.
func (b batches) splits(p *sqladapter.Plan, columns []*adapterv1.Column) (splits []split, err error) {
	for i, by := range b.by {
		var dtype string
		name := by.Column
		if by.Name == "" {
			column := findColumn(by.Column, columns)
			name, dtype = p.Quote(column.GetName()), column.GetDtype()
		} else if dtype, err = b.innerType(p, i); err != nil {
			return nil, err
		}
		s, err := by.splitBy(name, dtype)
		if err != nil {
			return nil, err
		}
		splits = append(splits, s)
	}
	return splits, nil
}

// innerType learns a column's type from that of a parameter which is compared with it.
func (b batches) innerType(p *sqladapter.Plan, at int) (string, error) {
	filters := []string{everyRow, everyRow}
	filters[at] = b.by[at].Column + " = ?"
	c := p.Conn().(*conn)
	prepared, parameters, err := c.prepare(p.Context(), sqlform.Conform(b.rows("*", filters...)))
	if err != nil {
		return "", c.explain(p.Context(), err)
	}
	defer prepared.Close()
	return typeName(parameters[0].DatabaseTypeName()), nil
}

// load fills a table batch by batch. columns is empty if the table has the query's own.
func (b batches) load(p *sqladapter.Plan, table *adapterv1.Relation, columns []string, splits []split) {
	insert, selected := "insert into "+p.Name(table)+"\n", "*"
	if len(columns) > 0 {
		selected = commas(columns)
		insert = "insert into " + p.Name(table) + " (" + selected + ")\n"
	}
	first, second := splits[0], split{filters: []string{everyRow}}
	if len(splits) > 1 {
		second = splits[1]
	}
	for _, outer := range first.filters {
		for _, inner := range second.filters {
			p.Main(insert + b.rows(selected, outer, inner))
		}
	}
	if first.leftOut == "" && second.leftOut == "" {
		return
	}
	var leftOut int64
	for _, filters := range [][]string{{first.leftOut, everyRow}, {first.kept, second.leftOut}} {
		if !slices.Contains(filters, "") {
			p.Query(b.rows("count(*)", filters...), func(rows []sqladapter.Row) { leftOut += *rows[0].Integer(0) })
		}
	}
	p.Then(func(p *sqladapter.Plan) {
		p.Notify(fmt.Sprintf("%s: rows left out by query_partitions, as `default_partition_required: false` asks: %d", p.Node.GetUniqueId(), leftOut))
	})
}
