package velodb

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"tenon/sdk"
)

// partitioning is how a table is cut up, by one column.
type partitioning struct {
	// column is empty if the table is one piece.
	column     string
	list, auto bool
	// unit is that of automatic ranges.
	unit string
	all  []partition
}

// partition is a range, of which an empty bound is open, or a list of values.
type partition struct {
	name, from, to string
	values         []string
}

func (p *partitioning) read(n *nodes) {
	if p.list = n.take("list"); !p.list {
		n.take("range")
	}
	columns := n.list()
	require(len(columns) == 1, "the stand-in partitions by one column")
	if by := columns[0]; by.take("date_trunc") {
		arguments := by.values()
		p.column, p.unit = arguments[0], strings.ToLower(arguments[1])
	} else {
		p.column = by.value()
	}
}

func (p *partitioning) method() string {
	if p.list {
		return "LIST"
	}
	return "RANGE"
}

func (s *session) checkPartitions(r *relation, definitions []nodes) {
	p := &r.partitions
	if p.column == "" {
		return
	}
	c := r.column(p.column)
	timed := c.typ.is("date", "datetime")
	require(timed || c.typ.isInteger() || p.list && c.typ.is("boolean", "char", "varchar"), "Column[%s] type[%s] cannot be a partition key.", c.name, c.typ.base)
	require(!r.unique || r.isKey(c.name), "Merge-on-Write table's partition column must be KEY column")
	require((p.auto && !p.list) == (p.unit != ""), "auto create partition only support date_trunc function of RANGE partition")
	require(p.unit == "" || timed && c.notNull, "AUTO RANGE PARTITION doesn't support NULL column")
	for _, definition := range definitions {
		r.definePartitions(definition)
	}
	if unit := strings.ToLower(r.properties["dynamic_partition.time_unit"]); unit != "" {
		first, _ := strconv.Atoi(r.properties["dynamic_partition.start"])
		last, _ := strconv.Atoi(r.properties["dynamic_partition.end"])
		today := s.now().Format(time.DateOnly)
		if r.properties["dynamic_partition.create_history_partition"] != "true" {
			first = 0
		}
		r.addSteps(step(today, first, unit), step(today, last+1, unit), 1, unit)
	}
}

func (r *relation) definePartitions(n nodes) {
	if n.take("from") {
		from := n.values()[0]
		n.take("to")
		to := n.values()[0]
		n.take("interval")
		r.addSteps(from, to, n.number(), strings.ToLower(append(n, node{})[0].Text))
		return
	}
	n.take("partition")
	ifMissing := n.take("if not exists")
	part := partition{name: n.value()}
	switch n.take("values"); {
	case ifMissing && r.partition(part.name) != nil:
		return
	case n.take("in"):
		part.values = n.values()
	case n.take("less than"):
		if !n.take("maxvalue") {
			part.to = n.values()[0]
		}
		if all := r.partitions.all; len(all) > 0 {
			part.from = all[len(all)-1].to
		}
	default:
		bounds := n.list()
		part.from, part.to = bounds[0].values()[0], bounds[1].values()[0]
	}
	if strings.EqualFold(part.to, "maxvalue") {
		part.to = ""
	}
	r.addPartition(part)
}

func (r *relation) addSteps(from, to string, size int, unit string) {
	for from = r.bound(from); before(from, r.bound(to)); from = r.bound(step(from, size, unit)) {
		r.addPartition(partition{name: "p" + digits(from), from: from, to: step(from, size, unit)})
	}
}

func digits(bound string) string {
	return strings.NewReplacer("-", "", " ", "", ":", "").Replace(bound)
}

// step moves a bound by some units, or a number if there is no unit.
func step(bound string, n int, unit string) string {
	if number, err := strconv.Atoi(bound); err == nil {
		return strconv.Itoa(number + n)
	}
	t, err := time.Parse(time.DateTime, (bound + " 00:00:00")[:len(time.DateTime)])
	require(err == nil, "date literal [%s] is invalid", bound)
	by := map[string][4]int{"year": {n}, "quarter": {0, 3 * n}, "month": {0, n}, "week": {0, 0, 7 * n}, "day": {0, 0, n}, "hour": {0, 0, 0, n}}[unit]
	require(by != [4]int{} || n == 0, "Unsupported time unit %s", unit)
	return t.AddDate(by[0], by[1], by[2]).Add(time.Duration(by[3]) * time.Hour).Format(time.DateTime)
}

// bound writes a bound as the partition column's type does.
func (r *relation) bound(text string) string {
	switch typ := r.column(r.partitions.column).typ; {
	case text == "" || typ.isInteger():
		return text
	case typ.is("date"):
		return step(text, 0, "")[:len(time.DateOnly)]
	}
	return step(text, 0, "")
}

// before compares a lower bound with an upper one.
func before(from, to string) bool {
	a, errA := strconv.Atoi(from)
	b, errB := strconv.Atoi(to)
	return from == "" || to == "" || errA == nil && errB == nil && a < b || (errA != nil || errB != nil) && from < to
}

func (r *relation) partition(name string) *partition {
	if at := slices.IndexFunc(r.partitions.all, func(p partition) bool { return p.name == name }); at >= 0 {
		return &r.partitions.all[at]
	}
	return nil
}

func (r *relation) addPartition(part partition) {
	require(r.partitions.column != "", "Only support adding partition to range and list partitioned table")
	require((part.values != nil) == r.partitions.list, "The values of partition %s do not suit the partition type", part.name)
	require(r.partition(part.name) == nil, "Duplicate partition name %s", part.name)
	if part.values == nil {
		part.from, part.to = r.bound(part.from), r.bound(part.to)
		require(before(part.from, part.to), "The lower values must smaller than upper values")
	}
	for _, other := range r.partitions.all {
		overlaps := part.values == nil && before(part.from, other.to) && before(other.from, part.to)
		require(!overlaps && !slices.ContainsFunc(part.values, func(v string) bool { return slices.Contains(other.values, v) }),
			"Partition %s is intersected with %s", part.name, other.name)
	}
	r.partitions.all = append(r.partitions.all, part)
}

// holds writes the condition on the engine's rows that any of the partitions takes.
func (r *relation) holds(parts ...partition) string {
	c := r.column(r.partitions.column).stored
	return "(" + cmp.Or(strings.Join(sdk.Mapped(parts, func(p partition) string {
		if p.values != nil {
			return fmt.Sprintf("coalesce(%s in (%s), false)", c, commas(sdk.Mapped(p.values, literal)))
		}
		from, to := "true", "true"
		if p.from != "" {
			from = c + " >= " + literal(p.from)
		}
		if p.to != "" {
			to = c + " < " + literal(p.to)
		}
		// A null goes to the range that has no lower bound.
		return fmt.Sprintf("coalesce(%s and %s, %t)", from, to, p.from == "")
	}), " or "), "false") + ")"
}

// addAutomatic makes the partitions that a transaction's rows need.
func (s *session) addAutomatic(r *relation, id int64) {
	p, value := &r.partitions, r.column(r.partitions.column).stored
	if !p.list {
		value = "cast(date_trunc('" + p.unit + "', " + value + ") as timestamp)"
	}
	for _, row := range s.query(fmt.Sprintf("select distinct cast(%s as varchar) v from %s where txn = %d and not %s and v is not null", value, r.stored, id, r.holds(p.all...))).rows {
		if v := row[0].(string); p.list {
			require(len(v) < 50, "Partition name's length is over limit of 50. abort to create.")
			r.addPartition(partition{name: "p" + v, values: []string{v}})
		} else {
			r.addSteps(v, step(v, 1, p.unit), 1, p.unit)
		}
	}
}

func (p partition) description() string {
	if p.values != nil {
		return "((" + commas(sdk.Mapped(p.values, literal)) + "))"
	}
	return "[(" + literal(cmp.Or(p.from, "0000-01-01 00:00:00")) + "), (" + literal(cmp.Or(p.to, "MAXVALUE")) + "))"
}
