package polarsql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	wholeDays    = regexp.MustCompile(`(?i)^\s*(-?\d*\s*(day|week|month|quarter|year)s?\s*)+$`)
	integerTypes = setOf("tinyint smallint int integer bigint int2 int4 int8 int16 int32 int64 utinyint usmallint uinteger")
	textTypes    = setOf("varchar text string char character")
	// textFunctions give text whatever they are given.
	textFunctions = setOf("md5 sha256 upper lower trim ltrim rtrim replace lpad rpad split_part strftime concat concat_ws initcap")
	// ownFunctions are those of Polars that DuckDB lacks, or has with another meaning.
	ownFunctions = setOf("initcap regexp_like div log1p now")
	// patternOperators all look for a match anywhere in the text.
	patternOperators = map[string]string{"~": "~@", "regexp": "~@", "rlike": "~@", "!~": "!~@", "~*": "~*", "!~*": "!~*"}
	// timeFormats respells chrono's fractions of a second. DuckDB's %n writes NULs for a time in microseconds.
	timeFormats = strings.NewReplacer("%%", "%%", "%f", "%f000", "%9f", "%f000", "%6f", "%f", "%3f", "%g",
		"%.9f", ".%f000", "%.6f", ".%f", "%.3f", ".%g", "%F", "%Y-%m-%d", "%R", "%H:%M", "%D", "%m/%d/%y")
)

func isWhole(digits string) bool { return !strings.ContainsAny(digits, ".eE") }

// cast rewrites a cast of the operand to the type at i, and gives the index after the type.
func (t *translator) cast(operand term, list items, i int, try bool) (class, int) {
	name, next := readType(list, i)
	if name != "" {
		t.replace(list[i].start, list[next-1].end, name)
	} else {
		name = t.source[list[i].start:list[next-1].end]
	}
	base, _, _ := strings.Cut(strings.ToLower(name), "(")
	base, _, _ = strings.Cut(base, " ")
	prefix := "polars_"
	if try {
		prefix = "polars_try_"
	}
	switch {
	case strings.HasSuffix(name, "]"):
		return isList, next
	case textTypes[base]:
		t.asText(operand, "polars_text")
		return isText, next
	case integerTypes[base]:
		if operand.class != isInteger && operand.end > 0 && !operand.items.at(0).is("null") {
			t.call(prefix+"integer", operand, "")
		}
		return isInteger, next
	case (base == "decimal" || base == "numeric") && operand.class != isInteger && operand.end > 0:
		// Ties are looked for at 18 places.
		if precision, scale := decimalSize(name); scale < 18 {
			t.call(prefix+"decimal", operand, fmt.Sprintf(", null::decimal(%d,%d), 1e%d, 0.%s5", precision, scale, scale, strings.Repeat("0", scale)))
		}
	}
	return unknown, next
}

var sizePattern = regexp.MustCompile(`\(\s*(\d{1,2})\s*(?:,\s*(\d{1,2})\s*)?\)`)

func decimalSize(name string) (precision, scale int) {
	size := sizePattern.FindStringSubmatch(name)
	if size == nil {
		return 38, 38
	}
	precision, _ = strconv.Atoi(size[1])
	scale, _ = strconv.Atoi(size[2])
	return precision, scale
}

func (t *translator) asText(operand term, helper string) {
	if (operand.class == unknown || operand.class == isDays) && operand.end > 0 {
		t.call(helper, operand, "")
	}
}

// function rewrites a call.
func (t *translator) function(name, call *item) term {
	if name.is("cast", "try_cast") {
		as := slices.IndexFunc(call.inside, func(it *item) bool { return it.is("as") })
		if as > 0 && call.inside.at(as+1).isName() {
			operand := t.sequence(call.inside[:as], place{arguments: true}).joined()
			result, _ := t.cast(operand, call.inside, as+1, name.is("try_cast"))
			return term{class: result, column: operand.column}
		}
	}
	inside := t.sequence(call.inside, place{arguments: true})
	arguments := inside.split(",")
	result := term{column: arguments[0].joined().column}
	switch last := arguments[len(arguments)-1]; {
	case name.is("count"):
		if result.class = isInteger; len(inside) == 1 && inside[0].is("*") {
			result.column = "len"
		}
	case name.is("extract", "date_part", "date_trunc"):
		result.column = last.at(len(last) - 1).column
	case name.is("concat", "concat_ws"):
		if !slices.ContainsFunc(inside, func(m term) bool { return m.class == isList || m.is("*") }) {
			for _, argument := range arguments {
				t.asText(argument.joined(), "polars_piece")
			}
		}
	case name.is("round") && len(arguments) <= 2 && len(arguments[0]) > 0:
		t.round(name, call, arguments)
	case name.is("substr", "substring"):
		t.substring(name, inside)
		result.class = isText
	case name.is("strftime", "strptime") && len(last) == 1 && last[0].items.at(0).kind == text:
		t.timeFormat(name, last[0].items[0])
	case ownFunctions[name.key]:
		t.replace(name.start, name.end, t.use("polars_"+name.key))
	case name.is("timestamp") && len(call.inside) == 1 && call.inside[0].kind == text:
		t.replace(name.start, name.end, t.use("polars_timestamp"))
	}
	if textFunctions[name.key] {
		result.class = isText
	}
	return result
}

func (t *translator) round(name, call *item, arguments []terms) {
	places := "0"
	if len(arguments) == 2 {
		if count := arguments[1].joined(); len(count.items) == 1 && count.items[0].kind == number {
			places = count.items[0].text
		} else {
			t.replace(name.start, name.end, t.use("polars_round"))
			return
		}
	}
	value := arguments[0].joined()
	t.replace(name.start, name.end, "")
	t.call("polars_round", value, ", "+places)
	t.replace(value.end, call.end, ")")
}

func (t *translator) substring(name *item, inside terms) {
	arguments := inside.split(",", "from", "for")
	if len(arguments) < 2 || len(arguments) > 3 || inside.at(len(arguments[0])).is("for") {
		return
	}
	if from := arguments[1]; len(from) == 1 && from[0].class == isInteger && from[0].items[0].kind == number && from[0].items[0].text[0] != '0' {
		return
	}
	t.replace(name.start, name.end, t.use("polars_substr"))
	for _, m := range inside {
		if m.is("from", "for") {
			t.replace(m.start, m.end, ",")
		}
	}
}

func (t *translator) timeFormat(name, format *item) {
	respelt := timeFormats.Replace(format.text)
	if name.is("strptime") {
		respelt = strings.ReplaceAll(respelt, "%f000", "%n")
	}
	switch {
	case !strings.Contains(respelt, "%.f"):
		t.replace(format.start, format.end, respelt)
	case name.is("strptime"):
		t.replace(format.start, format.end, "["+strings.ReplaceAll(respelt, "%.f", ".%f")+", "+strings.ReplaceAll(respelt, "%.f", "")+"]")
	default:
		// The fraction has as many groups of three digits as it needs, so it is marked and trimmed.
		t.replace(name.start, name.end, t.use("polars_strftime"))
		t.replace(format.start, format.end, strings.ReplaceAll(respelt, "%.f", "\x01.%f\x01"))
	}
}

// operators rewrites what stands between terms.
func (t *translator) operators(list terms) {
	for i, m := range list {
		switch {
		case m.is("+", "-") && list.at(i-1).isOperand() && list.at(i+1).class == isDays:
			t.shift(list, i)
		case patternOperators[m.key] != "" && list.at(i-1).isOperand():
			t.replace(m.start, m.end, " "+t.use(patternOperators[m.key])+" ")
		case m.is("regexp", "rlike") && list.at(i-1).is("not"):
			t.replace(list[i-1].start, m.end, " "+t.use("!~@")+" ")
		}
	}
	for i := 0; i < len(list); i++ {
		if list[i].is("||") && list.at(i-1).isOperand() {
			i = t.concatenation(list, i)
		}
	}
}

// sumBefore gives the index at which the arithmetic that ends before i starts.
func sumBefore(list terms, i int) int {
	for i--; list.at(i-1).is("+", "-", "*", "/", "//", "%") && list.at(i-2).isOperand(); {
		i -= 2
	}
	if list.at(i-1).is("-") && !list.at(i-2).isOperand() {
		i--
	}
	return i
}

// chainAfter gives the index after the operands that follow i and that these operators join.
func chainAfter(list terms, i int, operators ...string) int {
	for {
		next := i + 1
		if list.at(next).is("-") {
			next++
		}
		if !list.at(next).isOperand() {
			return i
		}
		if i = next + 1; !list.at(i).is(operators...) {
			return i
		}
	}
}

// shift keeps a date a date when days are added to it.
func (t *translator) shift(list terms, i int) {
	start, end := sumBefore(list, i), chainAfter(list, i, "*")
	if list.at(end).is("/") || list.at(start-1).items.at(0).is("zone") {
		return
	}
	from, span := list[start:i].joined(), list[i:end].joined()
	t.costly++
	t.surround(from.start, span.end, " list_transform([(", ")], lambda polars_value: "+t.use("polars_shift")+"(polars_value[1], polars_value[2]))[1]")
	t.replace(list[i].start, list[i].end, map[string]string{"+": ",", "-": ", -"}[list[i].key])
	list[i].costly = true
}

// concatenation gives the operands of a chain of || Polars' text, and returns the index of its last.
func (t *translator) concatenation(list terms, i int) int {
	start := sumBefore(list, i)
	operands := terms{list[start:i].joined()}
	for list.at(i).is("||") {
		end := chainAfter(list, i, "+", "-", "*", "/", "//", "%")
		if end == i {
			break
		}
		operands, i = append(operands, list[i+1:end].joined()), end
	}
	// COLLATE, AT TIME ZONE and -> bind their operands before || does, or as it does.
	if list.at(start-1).is("->", "->>") || list.at(start-1).items.at(0).is("zone", "collate") {
		operands[0].class = plain
	}
	if list.at(i).items.at(0).is("at") && list.at(i+1).items.at(0).is("time") {
		operands[len(operands)-1].class = plain
	}
	if !slices.ContainsFunc(operands, func(m term) bool { return m.class == isList }) {
		for _, operand := range operands {
			t.asText(operand, "polars_piece")
		}
	}
	return i
}

// TimeFormat respells a format of Polars' strftime for DuckDB's, but for "%.f", which that cannot say.
func TimeFormat(format string) string { return timeFormats.Replace(format) }
