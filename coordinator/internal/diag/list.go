package diag

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"
)

// List is several independent mistakes, as one error.
type List []*Diagnostic

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.Error()
	}
	return strings.Join(lines, "\n")
}

func (l List) Unwrap() []error {
	errs := make([]error, len(l))
	for i, d := range l {
		errs[i] = d
	}
	return errs
}

// Flatten returns the diagnostics in err, which may be a List or joined errors.
func Flatten(err error) List {
	if err == nil {
		return nil
	}
	var joined interface{ Unwrap() []error }
	if _, single := err.(*Diagnostic); single || !errors.As(err, &joined) { //nolint:errorlint // a diagnostic's own cause may be a list
		return List{At(Runtime, Pos{}, err)}
	}
	var all List
	for _, each := range joined.Unwrap() {
		all = append(all, Flatten(each)...)
	}
	return all
}

// Collector gathers mistakes from several goroutines. The zero value is ready.
type Collector struct {
	mu    sync.Mutex
	found List
}

// Add keeps err unless it is nil.
func (c *Collector) Add(err error) {
	if err == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.found = append(c.found, Flatten(err)...)
}

// Err returns what was gathered, in file order and without repeats, or nil.
func (c *Collector) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.found) == 0 {
		return nil
	}
	sorted := slices.SortedStableFunc(slices.Values(c.found), compare)
	return List(slices.CompactFunc(sorted, func(a, b *Diagnostic) bool { return compare(a, b) == 0 }))
}

func compare(a, b *Diagnostic) int {
	return cmp.Or(
		cmp.Compare(a.Pos.File, b.Pos.File),
		cmp.Compare(a.Pos.Line, b.Pos.Line),
		cmp.Compare(a.Pos.Column, b.Pos.Column),
		cmp.Compare(a.Message, b.Message),
	)
}
