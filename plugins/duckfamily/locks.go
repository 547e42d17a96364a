package duckfamily

import (
	"context"
	"sync"
)

// Locks makes the sessions of one process take turns with a name. The zero value is ready.
type Locks struct {
	mutex sync.Mutex
	held  map[string]*lock
}

type lock struct {
	holder any
	freed  chan struct{}
}

// Take waits until the name is the holder's, and calls waiting once if it is not at once.
func (l *Locks) Take(ctx context.Context, holder any, name string, waiting func()) error {
	waiting = sync.OnceFunc(waiting)
	for {
		freed := l.try(holder, name)
		if freed == nil {
			return nil
		}
		waiting()
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// try gives nil if the lock is now the holder's, and else a channel that closes when it is freed.
func (l *Locks) try(holder any, name string) <-chan struct{} {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch held := l.held[name]; {
	case held == nil:
		if l.held == nil {
			l.held = map[string]*lock{}
		}
		l.held[name] = &lock{holder: holder, freed: make(chan struct{})}
	case held.holder != holder:
		return held.freed
	}
	return nil
}

// Free frees all of a holder's locks. The table has about one for each thread.
func (l *Locks) Free(holder any) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for name, held := range l.held {
		if held.holder == holder {
			delete(l.held, name)
			close(held.freed)
		}
	}
}
