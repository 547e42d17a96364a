package sqladapter

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"tenon/sdk"
	pb "tenon/sdk/adapterv1"
)

const testLatency = 10 * time.Millisecond

// leaseTable is a warehouse that holds only the leases of one relation.
type leaseTable struct {
	sync.Mutex
	// expiries is nil until the table is created.
	expiries map[string]int64
	// pruneDelay is the time from a delete's choice of rows to their removal.
	pruneDelay time.Duration
}

// leaseClient is one run's way to the table. It is also its Conn.
type leaseClient struct {
	*leaseTable
	cut atomic.Bool
	// writeDelay is how much longer a write takes to land.
	writeDelay atomic.Int64
}

func (c *leaseClient) Close() error { return nil }

func (c *leaseClient) Run(_ context.Context, statement *Statement) error {
	time.Sleep(testLatency)
	if c.cut.Load() {
		return sdk.Errorf(pb.FailureKind_FAILURE_KIND_CONNECTION, "cut off")
	}
	words := strings.Fields(strings.NewReplacer(",", "", "(", " ", ")", " ").Replace(statement.SQL))
	if words[0] == "upsert" {
		time.Sleep(time.Duration(c.writeDelay.Load()))
	}
	c.Lock()
	defer c.Unlock()
	now := time.Now().Unix()
	number := func(i int) int64 { n, _ := strconv.ParseInt(words[i], 10, 64); return n }
	switch {
	case words[0] == "create" && c.expiries == nil:
		c.expiries = map[string]int64{}
	case words[0] == "create" || c.expiries == nil:
		return sdk.Errorf(pb.FailureKind_FAILURE_KIND_DATABASE, "refused")
	case words[0] == "upsert" && words[3] == "now":
		c.expiries[words[2]] = now + number(len(words)-1)
	case words[0] == "upsert":
		c.expiries[words[2]] = number(3)
	case words[0] == "delete":
		var doomed []string
		for holder, expiry := range c.expiries {
			if expiry < number(len(words)-1) {
				doomed = append(doomed, holder)
			}
		}
		c.Unlock()
		time.Sleep(c.pruneDelay)
		c.Lock()
		for _, holder := range doomed {
			delete(c.expiries, holder)
		}
	case words[0] == "select":
		own, others := words[7], int64(0)
		for holder, expiry := range c.expiries {
			if holder != own {
				others = max(others, expiry)
			}
		}
		rows := sdk.NewRowsBuilder(pb.VectorKind_VECTOR_KIND_INTEGER, pb.VectorKind_VECTOR_KIND_INTEGER, pb.VectorKind_VECTOR_KIND_INTEGER)
		for i, seconds := range []int64{now, c.expiries[own], others} {
			rows.Integer(i, seconds)
		}
		rows.EndRow()
		return statement.Emit(rows.Take())
	}
	return nil
}

// leaseRun is a session of a run of its own.
type leaseRun struct {
	*leaseClient
	t       *testing.T
	session sdk.Session
	dialect *Dialect
	told    []string
}

func (table *leaseTable) newRun(t *testing.T) *leaseRun {
	r := &leaseRun{leaseClient: &leaseClient{leaseTable: table}, t: t, dialect: &Dialect{
		KindOf: func(*Plan, *pb.Relation) string { return "" },
		Leases: &Leases{
			Now: "now", Create: func(string) string { return "create" },
			Upsert: func(_, row string) string { return "upsert " + row },
		},
	}}
	r.session = (&Target{Dialect: r.dialect, Connect: func(context.Context, bool, func(string)) (Conn, error) { return r.leaseClient, nil }}).NewSession(false)
	t.Cleanup(func() { r.session.Close() })
	return r
}

func (r *leaseRun) do(ctx context.Context, operation *pb.Operation) (failure string) {
	batch := &sdk.Batch{Operations: []*pb.Operation{operation}, Notify: func(text string) { r.told = append(r.told, text) }}
	return r.session.Run(ctx, batch).GetResults()[0].GetFailure().GetMessage()
}

func lockOperation() *pb.Operation {
	return &pb.Operation{Kind: &pb.Operation_Lock{Lock: &pb.Lock{Relation: table("t")}}}
}

// lock gives how long it took.
func (r *leaseRun) lock() time.Duration {
	start := time.Now()
	if failure := r.do(r.t.Context(), lockOperation()); failure != "" {
		r.t.Error(failure)
	}
	return time.Since(start)
}

func (r *leaseRun) release() { r.session.Run(r.t.Context(), &sdk.Batch{Release: true}) }

func (r *leaseRun) write() (failure string) { return r.do(r.t.Context(), execute("write")) }

func TestLeaseHoldersTakeTurns(t *testing.T) {
	for _, pruneDelay := range []time.Duration{0, 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			table := &leaseTable{pruneDelay: pruneDelay}
			var holders atomic.Int32
			var runs sync.WaitGroup
			for range 8 {
				r := table.newRun(t)
				runs.Go(func() {
					for range 3 {
						if r.lock(); holders.Add(1) > 1 {
							t.Error("two runs hold the lease")
						}
						time.Sleep(5 * time.Second)
						holders.Add(-1)
						r.release()
					}
				})
			}
			runs.Wait()
		})
	}
}

func TestLeaseIsRenewedUntilItsHolderDies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := &leaseTable{}
		first, second := table.newRun(t), table.newRun(t)
		first.lock()
		time.AfterFunc(time.Hour, func() { first.cut.Store(true) })
		if waited := second.lock() - time.Hour; waited < 0 || waited > defaultLeaseTerm+3*lastLeasePause {
			t.Errorf("the lease was taken %s after its holder died", waited)
		}
		if len(second.told) != 1 || !strings.HasPrefix(second.told[0], "Waiting for t,") {
			t.Errorf("told %q", second.told)
		}
	})
}

func TestLapsedLeaseStopsWritesOnlyIfItWasTaken(t *testing.T) {
	for _, taken := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			table := &leaseTable{}
			first, second := table.newRun(t), table.newRun(t)
			first.lock()
			first.cut.Store(true)
			if time.Sleep(2 * defaultLeaseTerm); taken {
				second.lock()
				second.release()
			}
			first.cut.Store(false)
			if failure := first.write(); strings.Contains(failure, "ran out") != taken || !taken && failure != "" {
				t.Errorf("taken meanwhile: %t, failure: %q", taken, failure)
			}
		})
	}
}

func TestLateRenewalDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := &leaseTable{}
		first, second := table.newRun(t), table.newRun(t)
		first.lock()
		// The renewal is sent at 10 seconds and lands at 38.
		first.writeDelay.Store(int64(28 * time.Second))
		time.Sleep(32 * time.Second)
		second.lock()
		first.writeDelay.Store(0)
		time.Sleep(7 * time.Second)
		if failure := first.write(); !strings.Contains(failure, "ran out") {
			t.Errorf("the first holder's write gave %q", failure)
		}
	})
}

func TestCanceledWaiterLeavesNoClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := &leaseTable{}
		first, second, third := table.newRun(t), table.newRun(t), table.newRun(t)
		first.lock()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if second.do(ctx, lockOperation()) == "" {
			t.Fatal("a lease that is held was granted")
		}
		first.release()
		if waited := third.lock(); waited > time.Second {
			t.Errorf("a free lease took %s", waited)
		}
	})
}

func TestUndisturbed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leases := &leaseTable{}
		first, second := leases.newRun(t), leases.newRun(t)
		before := time.Now()
		first.lock()
		first.release()
		time.Sleep(3 * time.Second)
		after := time.Now()
		var answers [2]bool
		second.dialect.KindOf = func(p *Plan, relation *pb.Relation) string {
			answers = [2]bool{p.Undisturbed(table(relation.GetIdentifier()), before), p.Undisturbed(table(relation.GetIdentifier()), after)}
			return ""
		}
		if second.lock(); answers != [2]bool{false, true} {
			t.Errorf("since before and after the other run: got %v", answers)
		}
	})
}
