package schedule

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

func all(int) bool { return true }

// randomGraph has models first, each reading lower ones, and then tests of them.
func randomGraph(random *rand.Rand, models, tests int) *Graph {
	g := New(models + tests)
	for v := 1; v < g.Len(); v++ {
		for range random.IntN(4) {
			g.Wait(v, random.IntN(min(v, models)))
		}
	}
	return g
}

func ancestors(g *Graph, v int) map[int]bool {
	found := map[int]bool{}
	for pending := slices.Clone(g.Parents(v)); len(pending) > 0; pending = pending[1:] {
		if !found[pending[0]] {
			found[pending[0]] = true
			pending = append(pending, g.Parents(pending[0])...)
		}
	}
	return found
}

func TestRunKeepsOrderAndPassesOnFailure(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		g := randomGraph(random, 30, 0)
		wanted := func(v int) bool { return v%3 != 1 }
		fails := func(v int) bool { return wanted(v) && v%7 == 2 }
		var mu sync.Mutex
		ended := map[int]bool{}
		g.Run(t.Context(), 4, wanted, func(_, v, blocker int) bool {
			mu.Lock()
			defer mu.Unlock()
			blocked := false
			for ancestor := range ancestors(g, v) {
				if wanted(ancestor) && !ended[ancestor] {
					t.Errorf("%d started before its ancestor %d ended", v, ancestor)
				}
				blocked = blocked || fails(ancestor)
			}
			if blocked != (blocker != None) || blocked && !fails(blocker) {
				t.Errorf("%d has blocker %d, but blocked is %v", v, blocker, blocked)
			}
			ended[v] = true
			return fails(v)
		})
		if len(ended) != 20 {
			t.Fatalf("ran %d vertices, want 20", len(ended))
		}
	}
}

func TestRunStartsNothingOnceCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	g := New(3)
	g.Wait(1, 0)
	g.Wait(2, 0)
	var ran []int
	g.Run(ctx, 3, all, func(_, v, _ int) bool {
		ran = append(ran, v)
		cancel()
		return false
	})
	if !slices.Equal(ran, []int{0}) {
		t.Errorf("ran %v, want only 0", ran)
	}
}

func TestGateHoldsBackExactlyWhatIsBelowAllParents(t *testing.T) {
	const models, tests = 25, 15
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		g := randomGraph(random, models, tests)
		before := make([]map[int]bool, models)
		for v := range models {
			before[v] = ancestors(g, v)
		}
		var testVertices []int
		for v := models; v < g.Len(); v++ {
			testVertices = append(testVertices, v)
		}
		g.Gate(testVertices, func(v int) bool { return v < models })
		for v := range models {
			after := ancestors(g, v)
			for _, test := range testVertices {
				parents := g.Parents(test)
				want := len(parents) > 0 && !slices.ContainsFunc(parents, func(p int) bool { return !before[v][p] })
				if after[test] != want {
					t.Fatalf("model %d waits for test %d of %v: %v, want %v", v, test, parents, after[test], want)
				}
			}
		}
	}
}
