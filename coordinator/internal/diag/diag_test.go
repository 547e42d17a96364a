package diag

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"customers", "orders", "order_items"}
	for name, want := range map[string]string{"custmers": "customers", "Orders": "orders", "odrers": "orders", "payments": ""} {
		if got := Nearest(name, names); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestCollectorSortsAndDropsRepeats(t *testing.T) {
	late := New(Parsing, Pos{"a.sql", 10, 2}, "late").WithHint("mend it")
	var c Collector
	c.Add(nil)
	c.Add(errors.Join(New(Parsing, Pos{File: "b.sql"}, "other"), late))
	c.Add(fmt.Errorf("wrapped: %w", List{late, New(Parsing, Pos{"a.sql", 9, 0}, "early")}))
	if got, want := c.Err().Error(), "a.sql:9: early\na.sql:10:2: late\n  hint: mend it\nb.sql: other"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRecoverNamesThePlaceWithoutAStackTrace(t *testing.T) {
	err := func() (err error) {
		defer Recover(&err)
		panic("boom")
	}()
	if KindOf(err) != Internal || !strings.Contains(err.Error(), "TestRecover") || strings.Contains(err.Error(), "goroutine") {
		t.Errorf("got %v", err)
	}
}
