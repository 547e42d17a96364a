package lake

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tenon/plugins/duckfamily"
	"tenon/plugins/lake/internal/tables"
	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
	"tenon/sdk/catalogv1"
)

// planNode is a step of EXPLAIN's answer.
type planNode struct {
	Name     string     `json:"name"`
	Children []planNode `json:"children"`
	Info     struct {
		Table       string          `json:"Table"`
		Filters     json.RawMessage `json:"Filters"`
		Projections json.RawMessage `json:"Projections"`
	} `json:"extra_info"`
}

// texts reads what EXPLAIN writes as one text or as a list of them.
func texts(raw json.RawMessage) []string {
	var list []string
	if json.Unmarshal(raw, &list) == nil {
		return list
	}
	var one string
	if json.Unmarshal(raw, &one) != nil || one == "" {
		return nil
	}
	return []string{one}
}

func (n planNode) walk(visit func(planNode)) {
	visit(n)
	for _, child := range n.Children {
		child.walk(visit)
	}
}

// needs works out which rows and columns a query reads of each table, before any file is fetched. It plans
// the query over empty stand-ins, and reads what reaches their scans. If that fails, all is needed.
func (c *conn) needs(ctx context.Context, q *query, root *mention) map[*tables.Table]tables.Need {
	var read []*tables.Table
	for _, table := range q.opened {
		if table != nil && table.Query == "" {
			read = append(read, table)
		}
	}
	if !slices.ContainsFunc(read, (*tables.Table).Prunes) || !isQuery(q.source) {
		return nil
	}
	plan, err := c.explain(ctx, q, root, read)
	if err != nil {
		return nil
	}
	var isCut bool
	scans := map[string][]planNode{}
	plan.walk(func(n planNode) {
		name := n.Info.Table[strings.LastIndex(n.Info.Table, ".")+1:]
		scans[name], isCut = append(scans[name], n), isCut || n.Name == "EMPTY_RESULT"
	})
	needs := map[*tables.Table]tables.Need{}
	for i, table := range read {
		if found := scans[standIn(i)]; len(found) > 0 {
			needs[table] = needOf(table.Columns, found)
		} else if isCut {
			needs[table] = tables.Need{Condition: "false"}
		}
	}
	return needs
}

func standIn(i int) string { return "tenon_table_" + strconv.Itoa(i) }

func (c *conn) explain(ctx context.Context, q *query, root *mention, read []*tables.Table) (plan planNode, err error) {
	planner, err := connect(ctx, c.engine.planner)
	if err != nil {
		return plan, err
	}
	defer planner.Close()
	queries := map[*tables.Table]string{}
	for i, table := range read {
		var definitions, outputs []string
		for j, column := range table.Columns {
			definitions = append(definitions, fmt.Sprintf("tenon_%d %s", j, column.Type))
			outputs = append(outputs, fmt.Sprintf("tenon_%d as %s", j, quote(column.Name)))
		}
		if err := planner.Exec(ctx, "create temporary table "+standIn(i)+" ("+commas(definitions)+")"); err != nil {
			return plan, err
		}
		queries[table] = "select " + commas(outputs) + " from " + standIn(i)
	}
	if err := planner.define(ctx, q.helpers); err != nil {
		return plan, err
	}
	rows, err := planner.Fetch(ctx, "explain (format json) from "+enclosed(root.text(func(table *tables.Table) string { return queries[table] }).SQL))
	if err != nil {
		return plan, err
	}
	err = json.Unmarshal([]byte(rows[0].Text(1)), &plan.Children)
	return plan, err
}

var (
	standInColumn = regexp.MustCompile(`\btenon_(\d+)\b`)
	comparison    = regexp.MustCompile(`^tenon_(\d+)(=|<=?|>=?)(?:(-?\d+)|'([^']*)'(::DATE|::TIMESTAMP)?)$`)
)

func columnAt(columns []tables.Column, digits string) (tables.Column, bool) {
	i, err := strconv.Atoi(digits)
	if err != nil || i >= len(columns) {
		return tables.Column{}, false
	}
	return columns[i], true
}

// needOf joins what each scan of a table reads.
func needOf(columns []tables.Column, scans []planNode) tables.Need {
	var need tables.Need
	var conditions []string
	for _, scan := range scans {
		var parts []string
		for _, filter := range texts(scan.Info.Filters) {
			// What another part of the plan will find is not known yet.
			if !strings.Contains(filter, "Dynamic Filter") {
				parts = append(parts, enclosed(conditionOf(columns, filter)))
				need.Filters = append(need.Filters, filtersOf(columns, filter)...)
			}
		}
		conditions = append(conditions, strings.Join(parts, " and "))
		for _, match := range standInColumn.FindAllStringSubmatch(string(scan.Info.Projections)+string(scan.Info.Filters), -1) {
			if column, ok := columnAt(columns, match[1]); ok && !slices.Contains(need.Columns, column.Name) {
				need.Columns = append(need.Columns, column.Name)
			}
		}
	}
	if len(scans) > 1 {
		need.Filters = nil
	}
	if !slices.Contains(conditions, "") {
		need.Condition = strings.Join(sdk.Mapped(conditions, enclosed), " or ")
	}
	return need
}

// conditionOf turns a filter, as EXPLAIN shows it, into SQL over the table's own names.
func conditionOf(columns []tables.Column, filter string) string {
	var condition strings.Builder
	copied := 0
	for token := range duckfamily.Syntax().Tokens(filter) {
		digits, isColumn := strings.CutPrefix(token.Text, "tenon_")
		if column, known := columnAt(columns, digits); isColumn && known {
			condition.WriteString(filter[copied:token.Start] + quote(column.Name))
			copied = token.Start + len(token.Text)
		} else if strings.HasPrefix(filter[token.Start:], "optional:") {
			condition.WriteString(filter[copied:token.Start])
			copied = token.Start + len("optional:")
		}
	}
	return condition.String() + filter[copied:]
}

// filtersOf gives a filter in the catalog protocol's terms, if it is only comparisons with constants.
func filtersOf(columns []tables.Column, filter string) (filters []*catalogv1.Filter) {
	for part := range strings.SplitSeq(filter, " AND ") {
		match := comparison.FindStringSubmatch(part)
		if match == nil {
			return nil
		}
		column, _ := columnAt(columns, match[1])
		value := sdk.ValueOf(match[4])
		switch whole, err := strconv.ParseInt(match[3], 10, 64); {
		case err == nil && tables.IsInteger(column.Type):
			value = sdk.ValueOf(whole)
		case match[5] == "::"+column.Type && len(match[4]) >= len("2024-01-01") && match[4][4] == '-' && !strings.Contains(match[4], "BC"):
			value.Kind = &pb.Value_Time{Time: strings.Replace(match[4], " ", "T", 1)}
		case column.Type != "VARCHAR" || match[3] != "":
			return nil
		}
		filters = append(filters, &catalogv1.Filter{Column: column.Name, Operator: match[2], Value: value})
	}
	return filters
}
