package sdk

import (
	"testing"
	"time"

	"tenon/sdk/adapterv1"
)

func TestTimesRoundTrip(t *testing.T) {
	at := time.Date(1969, 12, 30, 23, 30, 0, 500_000_000, time.FixedZone("", -2*60*60))
	for kind, want := range map[adapterv1.VectorKind]string{
		adapterv1.VectorKind_VECTOR_KIND_DATE:            "1969-12-30",
		adapterv1.VectorKind_VECTOR_KIND_TIME:            "23:30:00.5",
		adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP:       "1969-12-30 23:30:00.5",
		adapterv1.VectorKind_VECTOR_KIND_TIMESTAMP_ZONED: "1969-12-31 01:30:00.5+00:00",
	} {
		b := NewRowsBuilder(kind)
		b.Time(0, at)
		b.EndRow()
		if got := string(AppendCell(nil, b.Take().Vectors[0], 0)); got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
}

func TestNullsAndChecks(t *testing.T) {
	b := NewRowsBuilder(adapterv1.VectorKind_VECTOR_KIND_TEXT)
	want := []any{"a", "", "", "", "", "", "", "", "", nil, "z"}
	for _, cell := range want {
		if cell == nil {
			b.Null(0)
		} else {
			b.Text(0, cell.(string))
		}
		b.EndRow()
	}
	rows := b.Take()
	for row, cell := range want {
		if got := Cell(rows.Vectors[0], row); got != cell {
			t.Errorf("row %d: got %v, want %v", row, got, cell)
		}
	}
	if CheckRows(rows, 1) != nil || CheckRows(rows, 2) == nil {
		t.Error("the number of columns is misjudged")
	}
	if rows.Vectors[0].Ends[3] = 99; CheckRows(rows, 1) == nil {
		t.Error("an end past the data was accepted")
	}
}
