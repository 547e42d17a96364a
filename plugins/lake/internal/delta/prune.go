package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tenon/plugins/duckfamily"
)

// Prune gives the files that may hold a row for which a condition is true. The
// condition is DuckDB SQL over the table's columns, whose qualifiers must be left
// out. Whatever it cannot judge keeps a file, so the rows must still be filtered.
func (s *Snapshot) Prune(ctx context.Context, engine Engine, condition string) ([]*File, error) {
	if err := s.readable(); err != nil {
		return nil, err
	}
	if len(s.Files) == 0 || strings.TrimSpace(condition) == "" {
		return s.Files, nil
	}
	if files, judged := s.prune(ctx, engine, condition); judged {
		return files, nil
	}
	return s.Files, ctx.Err()
}

func (s *Snapshot) prune(ctx context.Context, engine Engine, condition string) (files []*File, judged bool) {
	tree := parseExpression(ctx, engine, condition)
	p := &pruner{snapshot: s, bounded: map[int]bool{}}
	test := p.mayHold(tree)
	if test == always {
		return nil, false
	}
	texts, written := writeExpressions(ctx, engine, p.copied)
	if !written {
		return nil, false
	}
	var replacements []string
	for i, text := range texts {
		replacements = append(replacements, placeholder(i), "("+text+")")
	}
	rows, err := engine.Fetch(ctx, `select "tenon file" from (`+p.facts()+") where "+strings.NewReplacer(replacements...).Replace(test)+" order by 1")
	for _, row := range rows {
		files = append(files, s.Files[*row.Integer(0)])
	}
	return files, err == nil
}

const always = "true"

// pruner turns a condition on rows into one on facts about files.
type pruner struct {
	snapshot *Snapshot
	// bounded holds the indexes of the fields whose statistics are used.
	bounded map[int]bool
	// copied holds the parts of the condition that are evaluated as they are.
	copied []expression
}

func placeholder(index int) string { return "{" + strconv.Itoa(index) + "}" }

// copy gives a placeholder for an expression's text.
func (p *pruner) copy(e expression) string {
	p.copied = append(p.copied, e)
	return placeholder(len(p.copied) - 1)
}

// mayHold gives a test that is true of every file with a row for which the expression is true.
func (p *pruner) mayHold(e expression) string {
	if e.dependsOnlyOn(p.snapshot.PartitionBy) {
		return p.copy(e)
	}
	children := e.list("children")
	switch kind := e.text("type"); kind {
	case "CONJUNCTION_AND", "CONJUNCTION_OR":
		tests := make([]string, len(children))
		for i, child := range children {
			tests[i] = p.mayHold(child)
		}
		return join(tests, strings.ToLower(strings.TrimPrefix(kind, "CONJUNCTION_")))
	case "COMPARE_BETWEEN":
		return join([]string{p.compare(e.part("input"), ">=", e.part("lower")), p.compare(e.part("input"), "<=", e.part("upper"))}, "and")
	case "COMPARE_IN":
		var tests []string
		for i := 1; i < len(children); i++ {
			tests = append(tests, p.compare(children[0], "=", children[i]))
		}
		return join(tests, "or")
	case "OPERATOR_IS_NULL", "OPERATOR_IS_NOT_NULL":
		index, cast := p.column(children[0])
		if index < 0 || cast != "" {
			return always
		}
		if p.bounded[index] = true; kind == "OPERATOR_IS_NULL" {
			return fmt.Sprintf(`"tenon nulls %d" is distinct from 0`, index)
		}
		return fmt.Sprintf(`coalesce("tenon nulls %d" <> "tenon rows", true)`, index)
	default:
		operators, isComparison := comparisons[kind]
		if !isComparison {
			return always
		}
		return join([]string{p.compare(e.part("left"), operators[0], e.part("right")), p.compare(e.part("right"), operators[1], e.part("left"))}, "and")
	}
}

// comparisons gives each operator, and the one that means the same with its sides swapped.
var comparisons = map[string][2]string{
	"COMPARE_EQUAL": {"=", "="}, "COMPARE_LESSTHAN": {"<", ">"}, "COMPARE_GREATERTHAN": {">", "<"},
	"COMPARE_LESSTHANOREQUALTO": {"<=", ">="}, "COMPARE_GREATERTHANOREQUALTO": {">=", "<="},
}

func join(tests []string, word string) string {
	if word == "or" && slices.Contains(tests, always) {
		return always
	}
	if tests = slices.DeleteFunc(tests, func(test string) bool { return test == always }); len(tests) == 0 {
		return always
	}
	return "(" + strings.Join(tests, " "+word+" ") + ")"
}

// column gives the index of the stored field that an expression names, or -1, and
// a cast around it if that keeps values in order.
func (p *pruner) column(e expression) (index int, cast string) {
	if e.text("class") == "CAST" && string(e["try_cast"]) != "true" {
		index, inner := p.column(e.part("child"))
		if index < 0 || inner != "" {
			return -1, ""
		}
		from, to := p.snapshot.fields[index].Type, dataType{kind: storedAs[e.part("cast_type").text("id")]}
		if from.isInteger() && to.isInteger() || (from.isTimestamp() || from.kind == "date") && (to.isTimestamp() || to.kind == "date") {
			return index, "::" + e.part("cast_type").text("id")
		}
		return -1, ""
	}
	name := e.columnName()
	return slices.IndexFunc(p.snapshot.fields, func(f field) bool {
		return strings.EqualFold(f.Name, name) && !f.Type.isNested() && !slices.Contains(p.snapshot.PartitionBy, f.Name)
	}), ""
}

func (p *pruner) compare(column expression, operator string, constant expression) string {
	index, cast := p.column(column)
	if index < 0 || !constant.dependsOnlyOn(nil) {
		return always
	}
	// Beside any other type, text is converted, which changes its order.
	if kind := p.snapshot.fields[index].Type.kind; kind == "boolean" || kind == "binary" || kind == "string" && !constant.isText() {
		return always
	}
	p.bounded[index] = true
	value := p.copy(constant)
	bound := func(side, operator string) string {
		return fmt.Sprintf(`coalesce("tenon %s %d"%s %s %s, true)`, side, index, cast, operator, value)
	}
	someValue := fmt.Sprintf(`coalesce("tenon nulls %d" <> "tenon rows", true)`, index)
	switch operator {
	case "=":
		return join([]string{someValue, bound("min", "<="), bound("max", ">=")}, "and")
	case "<", "<=":
		return join([]string{someValue, bound("min", operator)}, "and")
	}
	return join([]string{someValue, bound("max", operator)}, "and")
}

// facts is a query with a row for each file: its partition values and the statistics in use.
func (p *pruner) facts() string {
	s := p.snapshot
	columns := []string{fmt.Sprintf(`unnest(range(%d)) as "tenon file"`, len(s.Files))}
	for _, name := range s.PartitionBy {
		columns = append(columns, "unnest("+s.partitionList(*findField(s.fields, name), s.Files)+") as "+duckfamily.Quote(name))
	}
	if len(p.bounded) == 0 {
		return "select " + strings.Join(columns, ", ")
	}
	type lists struct{ low, high, nulls []*string }
	values := map[int]*lists{}
	for index := range p.bounded {
		values[index] = &lists{}
	}
	rows := make([]*string, len(s.Files))
	for i, file := range s.Files {
		stats := parseStats(file.add.Stats)
		if stats.NumRecords != nil {
			rows[i] = new(strconv.FormatInt(*stats.NumRecords, 10))
		}
		for index, l := range values {
			of := func(byName map[string]json.RawMessage) *string {
				return statText(byName[s.storedName(s.fields[index])])
			}
			l.low, l.high, l.nulls = append(l.low, of(stats.MinValues)), append(l.high, of(stats.MaxValues)), append(l.nulls, of(stats.NullCount))
		}
	}
	each := func(texts []*string, value, name string) {
		columns = append(columns, "unnest(list_transform("+textList(texts)+", lambda logged: "+value+`)) as "tenon `+name+`"`)
	}
	each(rows, "logged::bigint", "rows")
	for index, l := range values {
		low, high := safeBounds(s.fields[index].Type)
		each(l.low, low, fmt.Sprint("min ", index))
		each(l.high, high, fmt.Sprint("max ", index))
		each(l.nulls, "try_cast(logged as bigint)", fmt.Sprint("nulls ", index))
	}
	return "select " + strings.Join(columns, ", ")
}

// safeBounds gives SQL that widens the text "logged" into bounds that hold whoever wrote it.
func safeBounds(t dataType) (low, high string) {
	exact := "try_cast(logged as " + t.sql() + ")"
	const number = "nullif(try_cast(logged as double), 'nan'::double)"
	switch {
	case t.kind == "string": // It may have been cut short.
		return "logged", "logged || repeat(chr(1114111), 2)"
	case t.isTimestamp(): // It may have been cut to milliseconds, toward zero.
		return "case when year(" + exact + ") < 1970 then " + exact + " - interval 1 millisecond else " + exact + " end", exact + " + interval 1 millisecond"
	case t.isFloat(): // NaN is the greatest value, and most writers leave it out.
		return number + " - abs(" + number + ") * 1e-6 - 1e-37", "null::double"
	case t.kind == "decimal": // It may have gone through a float.
		margin := fmt.Sprintf("(abs(%s) * 1e-6 + 1e-%d)", number, t.scale)
		return number + " - " + margin, number + " + " + margin
	}
	return exact, exact
}
