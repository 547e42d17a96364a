package delta

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// kept gives the indexes of the files that a condition keeps.
func (f *fixture) kept(condition string) (indexes []int) {
	snapshot := f.snapshot()
	for _, file := range must(snapshot.Prune(f.t.Context(), f.engine, condition)) {
		indexes = append(indexes, slices.Index(snapshot.Files, file))
	}
	return indexes
}

func TestPrune(t *testing.T) {
	f := newFixture(t)
	for i, name := range []string{"'apple'", "'melon'", "null"} {
		f.commit(Change{PartitionBy: []string{"day"}, Query: fmt.Sprintf(`select %d * 10 + range as id, %s::varchar as "the name", date '2024-01-01' + %[1]d as day,
			timestamp '2024-01-01' + to_days(%[1]d) + to_hours(range) as ts, id::decimal(5,2) as price, id::double as ratio, {'id': 99} as s from range(10)`, i, name)})
	}
	for condition, want := range map[string]string{
		"id = 15": "[1]", "15 < ID": "[1 2]", "id >= 19 and id < 20": "[1]", "id in (1, 25)": "[0 2]", "id between 9 and 10": "[0 1]", "id > 29": "[]",
		"id < 5 or id > 25": "[0 2]", "id > 9.5 - 1": "[0 1 2]", "id::hugeint = 5": "[0]", "price > 19.5": "[2]", "ratio < 9.5": "[0]",
		`"the name" = 'melon'`: "[1]", `"the name" is null`: "[2]", `"the name" is not null`: "[0 1]", `"the name" < 'b'`: "[0]",
		"day = '2024-01-02'": "[1]", "day(day) <> 2 and id > 9": "[2]", "day is null": "[]", "ts >= '2024-01-02'::timestamp and ts < '2024-01-03'": "[1]",
		"ts::date = date '2024-01-03'": "[2]", "ts > timestamptz '2024-01-04' - interval 1 day -- comment": "[2]", "id = 15 and length(\"the name\") > id": "[1]",
		// It cannot judge these.
		"": "[0 1 2]", "id = 15e0": "[0 1 2]", "not id = 15": "[0 1 2]", "id = 15 or id % 2 = 0": "[0 1 2]", "s.id = 99": "[0 1 2]", "id::varchar > '3'": "[0 1 2]", "id > 100 * random() + 50": "[0 1 2]",
		`"the name" = 'APPLE' collate nocase`: "[0 1 2]", "ratio > 100": "[0 1 2]", "nonsense (": "[0 1 2]", "unknown = 1": "[0 1 2]", "id = (select 1)": "[0 1 2]",
	} {
		if got := fmt.Sprint(f.kept(condition)); got != want {
			t.Errorf("%s keeps %s, want %s", condition, got, want)
		}
	}
}

func TestPruneDistrustsOtherWritersBounds(t *testing.T) {
	f := newFixture(t)
	bounds := `{"s":"abc","t":"2024-01-01T00:00:00.001Z","d":0.1e18,"f":0.1}`
	f.log(0, plainProtocol, metadataOf("", "", column("s", "string", ""), column("t", "timestamp", ""), column("d", "decimal(38,0)", ""), column("f", "float", "")),
		add("1", `,"stats":`+toJSON(`{"numRecords":2,"minValues":`+bounds+`,"maxValues":`+bounds+`}`)), add("2", ""))
	for _, condition := range []string{"s = 'abcdef'", "t = '2024-01-01 00:00:00.001999'", "d = 100000000000000001", "d = 99999999999999999", "f = 0.1", "f > 5", "s is null"} {
		equal(t, condition+fmt.Sprint(f.kept(condition)), condition+"[0 1]")
	}
	for _, condition := range []string{"s = 'abd'", "t = '2024-01-01 00:00:00.003'", "d = 5", "f < 0"} {
		equal(t, condition+fmt.Sprint(f.kept(condition)), condition+"[1]")
	}
}

func TestPruneNeverHidesARow(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	types := []string{"bigint", "varchar", "double", "float", "decimal(38,6)", "timestamp", "timestamptz", "date", "integer"}
	moments := []string{"'1969-12-31 23:59:59.9995'", "'2024-01-01'", "'2024-01-01 00:00:00.000001'", "'2024-01-01 00:00:00.0015'", "'2024-01-02 10:00'", "'infinity'"}
	floats := []string{"0.1", "'-0.0'", "0", "16777217", "'nan'", "'inf'", "'-inf'", "-1e30"}
	values := [][]string{
		{"-1", "0", "1.5", "7", "9007199254740993", "9223372036854775807"},
		{"''", "'a'", "'ab'", "'B'", "'é'", "chr(1114111)", "repeat('a', 300)", "repeat('a', 300) || 'z'", "repeat('é', 200)"},
		floats, floats, {"0.000001", "-0.5", "0", "12345678901234567890123456789012.000001", "12345678901234567890123456789012"},
		moments, moments, moments, {"1", "2"},
	}
	value := func(column int) string {
		return "(" + pick(append([]string{"null"}, values[column]...)...) + ")::" + types[column]
	}
	f := newFixture(t)
	for range 10 {
		var columns []string
		for i := range types {
			columns = append(columns, fmt.Sprintf("unnest([%s, %s]) as c%d", value(i), value(i), i))
		}
		f.commit(Change{Query: "select " + strings.Join(columns, ", "), PartitionBy: []string{"c8"}})
	}
	var condition func(depth int) string
	condition = func(depth int) string {
		column := random.IntN(len(types))
		name, constant := fmt.Sprint("c", column), pick(value(column), pick(values[column]...))
		if depth > 0 && random.IntN(2) == 0 {
			return pick("", "", "not ") + "(" + condition(depth-1) + pick(" and ", " or ") + condition(depth-1) + ")"
		}
		operator := pick(" = ", " < ", " <= ", " > ", " >= ", " <> ")
		return pick(name+operator+constant, name+operator+constant, constant+operator+name, name+" is null", name+" is not null",
			name+" in ("+constant+", "+value(column)+")", name+" between "+value(column)+" and "+value(column))
	}
	snapshot, pruned := f.snapshot(), 0
	must(f.engine.Fetch(t.Context(), "create temp table everything as "+f.scan(snapshot, snapshot.Files, ScanOptions{FileColumn: "file"})))
	for range 200 {
		text := condition(2)
		kept := f.kept(text)
		pruned += len(snapshot.Files) - len(kept)
		for _, row := range must(f.engine.Fetch(t.Context(), "select distinct file from everything where "+text)) {
			if file := must(strconv.Atoi(row.Text(0))); !slices.Contains(kept, file) {
				t.Errorf("%s hides rows of a file with %s", text, snapshot.Files[file].add.Stats)
			}
		}
	}
	if pruned < 500 {
		t.Errorf("only %d files were pruned in all", pruned)
	}
}
