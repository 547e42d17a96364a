package materialize

import (
	"strings"
	"testing"

	"tenon/coordinator/internal/py"
)

type rows = [][]py.Value

func TestRowsAreComparedAsBags(t *testing.T) {
	for title, c := range map[string]struct {
		expected, actual rows
		differs          bool
	}{
		"another order":       {rows{{int64(1)}, {nil}}, rows{{nil}, {int64(1)}}, false},
		"one number":          {rows{{int64(10)}}, rows{{10.0}}, false},
		"ten and a hundred":   {rows{{int64(10)}}, rows{{int64(100)}}, true},
		"a copy more":         {rows{{"a"}}, rows{{"a"}, {"a"}}, true},
		"null and its word":   {rows{{nil}}, rows{{"None"}}, true},
		"null and empty":      {rows{{nil}}, rows{{""}}, true},
		"a space at the end":  {rows{{"a"}}, rows{{"a "}}, true},
		"text moved sideways": {rows{{"ab", "c"}}, rows{{"a", "bc"}}, true},
		"no rows":             {nil, nil, false},
	} {
		if got := diffRows(c.expected, c.actual).differs(); got != c.differs {
			t.Errorf("%s: differs = %v", title, got)
		}
	}
}

func TestDiffLayout(t *testing.T) {
	expected := rows{{int64(1), "fig"}, {int64(2), "plum"}, {int64(3), nil}}
	actual := rows{{int64(4), "pear"}, {int64(2), "plum "}, {int64(1), "fig"}}
	want := `
@@  | id | fruit
    | 1  | fig
→   | 2  | plum→'plum '
--- | 3  | null
+++ | 4  | pear
`
	if got := diffRows(expected, actual).render([]string{"id", "fruit"}); !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestLongDiffIsCut(t *testing.T) {
	var actual rows
	for i := range int64(shownDiffRows + 7) {
		actual = append(actual, []py.Value{i})
	}
	if got := diffRows(nil, actual).render([]string{"id"}); !strings.Contains(got, "(7 more)") {
		t.Errorf("got %s", got)
	}
}
