package delta

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"tenon/plugins/duckfamily"
)

// expression is a node of DuckDB's syntax tree, as JSON. A part that is absent is empty.
type expression map[string]json.RawMessage

func decoded[T any](raw json.RawMessage) (value T) {
	_ = json.Unmarshal(raw, &value) // What has another shape is taken for absent.
	return value
}

func (e expression) text(key string) string       { return decoded[string](e[key]) }
func (e expression) part(key string) expression   { return decoded[expression](e[key]) }
func (e expression) list(key string) []expression { return decoded[[]expression](e[key]) }

// parseExpression gives nil for anything but one expression.
func parseExpression(ctx context.Context, engine Engine, sql string) expression {
	rows, err := engine.Fetch(ctx, "select json_serialize_sql("+duckfamily.Literal("select "+duckfamily.Enclosed(sql))+")::varchar")
	if err != nil {
		return nil
	}
	if statements := decoded[expression]([]byte(rows[0].Text(0))).list("statements"); len(statements) == 1 {
		if selected := statements[0].part("node").list("select_list"); len(selected) == 1 {
			return selected[0]
		}
	}
	return nil
}

// writeExpressions turns trees back into SQL.
func writeExpressions(ctx context.Context, engine Engine, expressions []expression) (texts []string, written bool) {
	statements := make([]*string, len(expressions))
	for i, e := range expressions {
		statements[i] = new(`{"error":false,"statements":[{"node":{"type":"SELECT_NODE","cte_map":{"map":[]},"select_list":[` + toJSON(e) +
			`],"from_table":{"type":"EMPTY"},"aggregate_handling":"STANDARD_HANDLING"}}]}`)
	}
	rows, err := engine.Fetch(ctx, "select json_deserialize_sql(unnest("+textList(statements)+")::json)")
	for _, row := range rows {
		texts = append(texts, strings.TrimPrefix(row.Text(0), "SELECT "))
	}
	return texts, err == nil && len(texts) == len(expressions)
}

// columnName is "" for anything but a column without a qualifier.
func (e expression) columnName() string {
	if names := decoded[[]string](e["column_names"]); e.text("class") == "COLUMN_REF" && len(names) == 1 {
		return names[0]
	}
	return ""
}

func (e expression) isText() bool {
	if e.text("class") == "CAST" {
		return e.part("cast_type").text("id") == "VARCHAR" && e.part("child").isText()
	}
	return e.text("class") == "CONSTANT" && e.part("value").part("type").text("id") == "VARCHAR"
}

// steadyFunctions always give one result for the same arguments. Operators do too.
var steadyFunctions = strings.Fields(`abs ceil concat contains date_add date_diff date_part date_trunc datepart datetrunc day ends_with floor hour
	left length list_value lower make_date month prefix quarter regexp_full_match regexp_matches replace right round starts_with strftime strptime
	substr substring suffix to_days to_hours to_minutes to_months to_seconds to_weeks to_years trim trunc upper year`)

// dependsOnlyOn tells whether the expression has one value wherever the columns have theirs.
func (e expression) dependsOnlyOn(columns []string) bool {
	var inputs []expression
	switch e.text("class") {
	case "CONSTANT":
		// A double would be written back as a decimal, which compares otherwise.
		return e.part("value").part("type").text("id") != "DOUBLE"
	case "COLUMN_REF":
		return slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, e.columnName()) })
	case "CAST":
		inputs = []expression{e.part("child")}
	case "COMPARISON":
		inputs = []expression{e.part("left"), e.part("right")}
	case "BETWEEN":
		inputs = []expression{e.part("input"), e.part("lower"), e.part("upper")}
	case "FUNCTION":
		if string(e["is_operator"]) != "true" && !slices.Contains(steadyFunctions, e.text("function_name")) {
			return false
		}
		fallthrough
	case "CONJUNCTION", "OPERATOR":
		inputs = e.list("children")
	default:
		return false
	}
	return !slices.ContainsFunc(inputs, func(input expression) bool { return !input.dependsOnlyOn(columns) })
}
