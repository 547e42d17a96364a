package hana

import (
	"slices"
	"testing"

	"tenon/sdk"
)

func TestSortedLiterals(t *testing.T) {
	for _, c := range []struct {
		dtype  string
		values []any
		// want is nil where the values must be refused.
		want []string
	}{
		{"BIGINT", []any{"10", 9, 9.0, "9007199254740993", 9007199254740992}, []string{"9", "10", "9007199254740992", "9007199254740993"}},
		// In UTF-16, a surrogate pair comes before the end of the basic plane.
		{"NVARCHAR", []any{9, "10", "it's", "\uff21", "🙂"}, []string{"'10'", "'9'", "'it''s'", "'🙂'", "'\uff21'"}},
		{"TIME", []any{"10:00", "09:00:00", "10:00:00"}, []string{"'09:00:00'", "'10:00:00'"}},
		{"INTEGER", []any{"1/3"}, nil},
		{"DOUBLE", []any{"nan"}, nil},
		{"DECIMAL", []any{"1e999999999"}, nil},
		{"DATE", []any{"2024-01-01 12:00:00"}, nil},
		{"TIMESTAMP", []any{"12:00"}, nil},
		{"NCLOB", []any{"a"}, nil},
		{"NVARCHAR", []any{[]any{"a"}}, nil},
	} {
		got, err := sortedLiterals(sdk.ValueOf(c.values).GetList().GetItems(), c.dtype)
		if !slices.Equal(got, c.want) || (err != nil) != (c.want == nil) {
			t.Errorf("%s %v: got %q, %v; want %q", c.dtype, c.values, got, err, c.want)
		}
	}
}
