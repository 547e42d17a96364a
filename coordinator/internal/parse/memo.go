package parse

import "sync"

// memo is a map that is safe for concurrent use.
type memo[K comparable, V any] struct {
	mu     sync.RWMutex
	values map[K]V
}

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	value, ok := m.values[key]
	return value, ok
}

// keep stores value unless the key has one already, and returns the one that it has now.
func (m *memo[K, V]) keep(key K, value V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	if first, ok := m.values[key]; ok {
		return first
	}
	if m.values == nil {
		m.values = map[K]V{}
	}
	m.values[key] = value
	return value
}

func (m *memo[K, V]) has(key K) bool {
	_, ok := m.get(key)
	return ok
}
