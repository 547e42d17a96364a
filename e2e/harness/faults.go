package harness

import (
	"fmt"
	"os"
	"testing"

	"tenon/e2e/standin"
)

// AllFaults asks for the trials that `make test` has no time for.
var AllFaults = os.Getenv("TENON_ALL_FAULTS") != ""

// Replacement is a run of tenon that takes a relation from old rows to new ones.
type Replacement struct {
	// Reset brings the warehouse to the old rows. It is called before each trial.
	Reset func()
	// Command is the run that replaces them. It should use one thread.
	Command []string
	// Query reads the rows, of which Old and New are the two right answers.
	Query    string
	Old, New []string
	// Repaired is set where the warehouse has no atomic form, so that Query may
	// fail until the next run.
	Repaired bool
	// Recover, if set, is called once a fault has ended, as to let the failed run's leases expire.
	Recover func()
	// Check, if set, is called after each trial's next run, as to look for leftovers.
	Check func()
}

// FailEachStatement tries a replacement with each of its statements in turn meeting
// an outage, and under AllFaults a refusal too. The old rows or the new must
// be there afterwards, and the next run must succeed. It gives the number of trials.
//
// The project's stand-in must have no other client meanwhile.
func (p *Project) FailEachStatement(r Replacement) (trials int) {
	p.t.Helper()
	if p.Server == nil {
		p.t.Skip("only a stand-in can be told to fail")
	}
	faults := []standin.Fault{standin.Outage}
	if AllFaults {
		faults = append(faults, standin.Refusal)
	}
	for _, fault := range faults {
		for n := 1; p.trial(r, fault, n); n++ {
			trials++
		}
	}
	if trials == 0 {
		p.t.Fatal("the replacement sent no statement")
	}
	return trials
}

// trial reports whether the run had an nth statement.
func (p *Project) trial(r Replacement, fault standin.Fault, n int) bool {
	p.t.Helper()
	r.Reset()
	wantOneOf(p.t, p.Target, "before the run", r.Query, r.Old)
	p.Server.Inject(fault, n)
	output, exit := p.Try(r.Command...)
	struck := p.Server.Heal()
	if r.Recover != nil {
		r.Recover()
	}
	when := fmt.Sprintf("after %s at statement %d,\n%s\nand this output:\n%s\n", fault, n, struck, output)
	switch _, err := p.Query(r.Query); {
	case struck == "" && exit != 0:
		p.t.Fatalf("the run failed with no fault:\n%s", output)
	case exit == 0:
		wantOneOf(p.t, p.Target, when, r.Query, r.New)
	case err == nil || !r.Repaired:
		wantOneOf(p.t, p.Target, when, r.Query, r.Old, r.New)
	}
	if struck == "" {
		return false
	}
	if output, exit := p.Try(r.Command...); exit != 0 {
		p.t.Fatalf("%sthe next run failed:\n%s", when, output)
	}
	wantOneOf(p.t, p.Target, when+"and the next run", r.Query, r.New)
	if r.Check != nil {
		r.Check()
	}
	if p.t.Failed() {
		p.t.Fatal(when)
	}
	return true
}

func wantOneOf(t testing.TB, target *Target, when, query string, answers ...[]string) {
	t.Helper()
	got, err := target.Query(query)
	for _, want := range answers {
		if err == nil && same(got, want) {
			return
		}
	}
	t.Fatalf("%s: %s\n got %q, error %v\nwant one of %q", when, query, got, err, answers)
}
