package schedule

import "slices"

// Gate makes each test hold back every vertex that lies below all of the test's
// parents, as `dbt build` does. Tests must have no children yet. Only the topmost
// such vertices get an edge, and only those that gated accepts.
func (g *Graph) Gate(tests []int, gated func(vertex int) bool) {
	order, depth := g.depths()
	above := g.ancestry(order, tests)
	var edges [][2]int
	visited := make([]int, g.Len())
	for mark, test := range tests {
		parents := g.parents[test]
		if len(parents) == 0 {
			continue
		}
		deepest := slices.MaxFunc(parents, func(a, b int) int { return depth[a] - depth[b] })
		for pending := slices.Clone(g.children[deepest]); len(pending) > 0; {
			v := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			if visited[v] == mark+1 {
				continue
			}
			visited[v] = mark + 1
			if gated(v) && (len(parents) == 1 || above.holdsAll(v, parents)) {
				edges = append(edges, [2]int{v, test})
			} else {
				pending = append(pending, g.children[v]...)
			}
		}
	}
	for _, edge := range edges {
		g.Wait(edge[0], edge[1])
	}
}

// ancestry records, for each vertex, which parents of tests with several parents lie above it.
type ancestry struct {
	bit  map[int]int
	sets [][]uint64
}

func (g *Graph) ancestry(order, tests []int) ancestry {
	a := ancestry{bit: map[int]int{}, sets: make([][]uint64, g.Len())}
	isTest := make([]bool, g.Len())
	for _, test := range tests {
		isTest[test] = true
		if len(g.parents[test]) < 2 {
			continue
		}
		for _, parent := range g.parents[test] {
			if _, known := a.bit[parent]; !known {
				a.bit[parent] = len(a.bit)
			}
		}
	}
	words := (len(a.bit) + 63) / 64
	for _, v := range order {
		if isTest[v] {
			continue
		}
		set := make([]uint64, words)
		for _, parent := range g.parents[v] {
			for i, word := range a.sets[parent] {
				set[i] |= word
			}
			if bit, tested := a.bit[parent]; tested {
				set[bit/64] |= 1 << (bit % 64)
			}
		}
		a.sets[v] = set
	}
	return a
}

func (a ancestry) holdsAll(v int, ancestors []int) bool {
	for _, ancestor := range ancestors {
		if bit := a.bit[ancestor]; a.sets[v][bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return true
}
