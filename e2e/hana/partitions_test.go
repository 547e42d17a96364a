package hana

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tenon/e2e/harness"
)

// domain is a column's possible values. Each has the ways in which a config may
// spell it, of which the first is also the seed's.
type domain struct {
	column, dataType string
	values           [][]any
}

func domains() []domain {
	return []domain{
		{"quantity", "integer", [][]any{{-3, "-3"}, {0, "00"}, {9, "9", 9.0, "9.0"}, {10, "10", "1e1"}, {100, "100"}}},
		{"price", "decimal(6,2)", [][]any{{"-0.50", -0.5}, {"2.00", 2, "2"}, {"10.25", 10.25, "10.250"}, {"10.26"}}},
		{"ratio", "double", [][]any{{0.1, "0.1", "0.10000000000000000001"}, {2, "2e0"}, {1e-7}}},
		{"label", "nvarchar(20)", [][]any{{"10", 10}, {"9", 9}, {"O'Brien"}, {"x') or ('1'='1"}, {"Zoo"}, {"apple"}, {"a;b -- c"}, {"größe"}}},
		{"due", "date", [][]any{{"1999-12-31", "19991231"}, {"2024-02-29", "2024-02-29 00:00:00"}, {"2024-10-01", "2024/10/01"}}},
		{"seen", "timestamp", [][]any{{"2024-01-01 00:00:00", "2024-01-01"}, {"2024-01-01 09:00:00.5", "2024-01-01T10:00:00.500+01:00"}, {"2024-01-01 10:00:00"}}},
		{"paid", "boolean", [][]any{{true, "TRUE"}, {false, "false"}}},
	}
}

// randomEntry makes an entry of query_partitions, and says which rows it keeps. A
// row holds the place of each of its values in its domain, or -1 for null.
func randomEntry(random *rand.Rand, marker string) (entry map[string]any, keeps func(row []int) bool) {
	column := random.IntN(len(domains()))
	d, isList, others := domains()[column], random.IntN(2) == 0, random.IntN(2) == 0
	var chosen []int
	var spelled []any
	for range 1 + random.IntN(4) {
		place := random.IntN(len(d.values))
		if isList && random.IntN(8) == 0 {
			chosen, spelled = append(chosen, -1), append(spelled, nil)
		} else {
			chosen, spelled = append(chosen, place), append(spelled, d.values[place][random.IntN(len(d.values[place]))])
		}
	}
	entry = map[string]any{"column": d.column, "type": "range", "partitions": spelled, "default_partition_required": others}
	if isList {
		entry["type"] = "list"
	}
	if marker != "" {
		entry["name"] = marker
	}
	return entry, func(row []int) bool { return !isList || others || slices.Contains(chosen, row[column]) }
}

// randomSeed gives a seed's files and its rows, in which a fifth of the cells are null.
func randomSeed(random *rand.Rand) (files harness.Files, rows [][]int) {
	csv, types := "id", ""
	for _, d := range domains() {
		csv, types = csv+","+d.column, types+fmt.Sprintf("%s: %q, ", d.column, d.dataType)
	}
	for id := range 120 {
		csv += "\n" + strconv.Itoa(id)
		var row []int
		for _, d := range domains() {
			place, cell := -1, ""
			if random.IntN(5) > 0 {
				place = random.IntN(len(d.values))
				cell = fmt.Sprint(d.values[place][0])
			}
			row, csv = append(row, place), csv+","+cell
		}
		rows = append(rows, row)
	}
	return harness.Files{"seeds/raw.csv": csv + "\n", "seeds/raw.yml": "seeds: [{name: raw, config: {column_types: {" + types + "}}}]"}, rows
}

// A first build and an append must each load a row once if the config keeps it, and never otherwise.
func TestPartitionsLoadEachRowOnce(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		random := rand.New(rand.NewPCG(seed, 7))
		files, rows := randomSeed(random)
		kept, mayLeaveOut := map[string][]int{}, map[string]bool{}
		for n := range 40 {
			name, query := fmt.Sprint("m", n), "with source as (select * from {{ ref('raw') }}) select * from source where 1 = 1"
			var entries []map[string]any
			var rules []func([]int) bool
			for i := range 1 + random.IntN(2) {
				marker := ""
				if random.IntN(4) == 0 {
					marker = "filter" + strings.Repeat("_more", i)
					query += " and " + marker + " and coalesce(label, '') <> '" + marker + "'"
				}
				entry, keeps := randomEntry(random, marker)
				entries, rules = append(entries, entry), append(rules, keeps)
				mayLeaveOut[name] = mayLeaveOut[name] || entry["type"] == "list" && entry["default_partition_required"] == false
			}
			kept[name] = nil
			for id, row := range rows {
				if !slices.ContainsFunc(rules, func(keeps func([]int) bool) bool { return !keeps(row) }) {
					kept[name] = append(kept[name], id)
				}
			}
			config, err := json.Marshal(map[string]any{"materialized": "incremental", "query_partitions": entries})
			must(t, err)
			files["models/"+name+".sql"], files["models/"+name+".yml"] = query, fmt.Sprintf("models: [{name: %s, config: %s}]", name, config)
		}
		p := newTarget(t).NewProject(t, files)
		for run, command := range []string{"build", "run"} {
			output := p.Run(command)
			for name, ids := range kept {
				var want []string
				for _, id := range ids {
					want = append(want, fmt.Sprint(id, "|", run+1))
				}
				p.WantRows(t, `select id, count(*) from "$SCHEMA"."`+name+`" group by id`, want...)
				notice := fmt.Sprintf(".%s: rows left out by query_partitions, as `default_partition_required: false` asks: %d\n", name, len(rows)-len(ids))
				if strings.Contains(output, notice) != mayLeaveOut[name] {
					t.Errorf("the log should hold %q: %t", notice, mayLeaveOut[name])
				}
				if t.Failed() {
					t.Fatalf("seed %d, run %d:\n%s\n%s", seed, run+1, files["models/"+name+".yml"], files["models/"+name+".sql"])
				}
			}
		}
	}
}
