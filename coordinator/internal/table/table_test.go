package table

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tenon/coordinator/internal/py"
	"tenon/coordinator/internal/pylib"
	"tenon/coordinator/internal/pylib/exprtest"
	"tenon/sdk/adapterv1"
)

func sample() *Table {
	price, _ := pylib.ParseDecimal("-0.12345")
	at := func(month time.Month, day, hour, minute int) py.Value {
		return pylib.NewDateTime(time.Date(2024, month, day, hour, minute, 0, 0, time.UTC), nil)
	}
	return New(strings.Fields("id item price stocked seen tags nothing"), [][]py.Value{
		{int64(1), "rope", 1234.5, true, at(3, 9, 1, 2), py.NewList(int64(1), py.DictOf("a", "é")), nil},
		{int64(2), `a "long", winding description`, nil, false, nil, nil, nil},
		{int64(30000), "maté", price, true, at(1, 1, 0, 0), "null", nil},
	})
}

func TestExpressionsGiveAgatesResults(t *testing.T) {
	second := py.NewFunc("second", func(args py.Args) (py.Value, error) {
		id, _ := py.GetItem(args.Positional[0], "id")
		return py.Equal(id, int64(2)), nil
	})
	names := py.DictOf("t", sample(), "second", second)
	exprtest.Run(t, "testdata/table.txt", func(expression string) (string, error) {
		var printed string
		value, err := exprtest.Eval(WithHost(t.Context(), Host{Print: func(text string) { printed += text }}), expression, names)
		return cmp.Or(strings.TrimSuffix(printed, "\n"), py.Repr(value)), err
	})
}

func TestToCSVWritesUnderTheInvocationsFolder(t *testing.T) {
	dir := t.TempDir()
	ctx := WithHost(t.Context(), Host{Dir: dir})
	if _, err := exprtest.Eval(ctx, "t.select(['id', 'item']).limit(1).to_csv('out/t.csv', delimiter=';')", py.DictOf("t", sample())); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join(dir, "out", "t.csv")); string(got) != "id;item\n1;rope\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFromBatchesConvertsEachKind(t *testing.T) {
	integer := func(kind adapterv1.VectorKind, n int64) *adapterv1.Vector {
		return &adapterv1.Vector{Kind: kind, Nulls: []byte{1}, Integers: []int64{0, n}}
	}
	data := func(kind adapterv1.VectorKind, text string) *adapterv1.Vector {
		return &adapterv1.Vector{Kind: kind, Nulls: []byte{1}, Data: []byte(text), Ends: []uint32{0, uint32(len(text))}}
	}
	for _, test := range []struct {
		vector         *adapterv1.Vector
		want, seedType string
	}{
		{data(adapterv1.VectorKind_VECTOR_KIND_TEXT, "007"), "'007'", "text"},
		{data(adapterv1.VectorKind_VECTOR_KIND_DECIMAL, "-12.50"), "Decimal('-12.50')", "float"},
		{data(adapterv1.VectorKind_VECTOR_KIND_JSON, `{"a":[1]}`), `'{"a": [1]}'`, "text"},
		{&adapterv1.Vector{Kind: adapterv1.VectorKind_VECTOR_KIND_REAL, Nulls: []byte{1}, Reals: []float64{0, 2}}, "Decimal('2.0')", "integer"},
		{integer(adapterv1.VectorKind_VECTOR_KIND_INTEGER, 1<<40), "1099511627776", "bigint"},
		{integer(adapterv1.VectorKind_VECTOR_KIND_BOOLEAN, 1), "True", "boolean"},
		{integer(adapterv1.VectorKind_VECTOR_KIND_DATE, -1), "datetime.date(1969, 12, 31)", "date"},
		{integer(adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP, 1), "datetime.datetime(1970, 1, 1, 0, 0, 0, 1)", "timestamp"},
		{integer(adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED, 0), "datetime.datetime(1970, 1, 1, 0, 0, tzinfo=datetime.timezone.utc)", "timestamp"},
		{integer(adapterv1.VectorKind_VECTOR_KIND_TIME, 61e6), "'00:01:01'", "text"},
		{integer(adapterv1.VectorKind_VECTOR_KIND_DURATION, 90000e6), "'1 day, 1:00:00'", "text"},
	} {
		got, err := FromBatches([]string{"c"}, []*adapterv1.Rows{{Count: 2, Vectors: []*adapterv1.Vector{test.vector}}})
		if err != nil {
			t.Fatal(err)
		}
		if text := py.Repr(got.Matrix()); text != "[(None,), ("+test.want+",)]" || got.SeedType(0) != test.seedType {
			t.Errorf("%s: got %s as %s, want %s as %s", test.vector.Kind, text, got.SeedType(0), test.want, test.seedType)
		}
	}
}

func TestFromBatchesRefusesMalformedRows(t *testing.T) {
	for name, vectors := range map[string][]*adapterv1.Vector{
		"no vector":     nil,
		"too few":       {{Kind: adapterv1.VectorKind_VECTOR_KIND_INTEGER}},
		"end past data": {{Kind: adapterv1.VectorKind_VECTOR_KIND_TEXT, Ends: []uint32{3}}},
	} {
		if _, err := FromBatches([]string{"c"}, []*adapterv1.Rows{{Count: 1, Vectors: vectors}}); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestDistinctNames(t *testing.T) {
	got := DistinctNames([]string{"x", "x_2", "x", "", "x", "d"})
	if want := []string{"x", "x_2", "x_3", "d", "x_4", "d_2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
