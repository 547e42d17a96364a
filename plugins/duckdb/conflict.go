package duckdb

import (
	"math/rand/v2"
	"time"
)

const (
	// conflictPatience is how long a transaction is repeated while another's write
	// is in its way. The other may hold that write for a whole model's build.
	conflictPatience = 10 * time.Minute
	// The pause before a repeat doubles from the first of these to the second.
	firstConflictPause, longestConflictPause = 2 * time.Millisecond, time.Second
	// maxLoneConflicts is how many conflicts in a row, with no other connection at
	// work, show that a transaction is in its own way.
	maxLoneConflicts = 5
)

// conflictWait paces the repeats of one statement.
type conflictWait struct {
	giveUp time.Time
	pause  time.Duration
	lone   int
}

// next gives the pause that follows a conflict, or zero if it is time to fail.
func (w *conflictWait) next(c *conn) time.Duration {
	if w.giveUp.IsZero() {
		w.giveUp, w.pause = time.Now().Add(conflictPatience), firstConflictPause
	}
	c.setBusy(false)
	if w.lone++; c.database.adapter.busy.Load() > 0 {
		w.lone = 0
	}
	if w.lone == maxLoneConflicts || time.Now().After(w.giveUp) {
		return 0
	}
	pause := w.pause
	if w.pause = min(2*pause, longestConflictPause); pause < w.pause && w.pause == longestConflictPause {
		c.notify("Waiting for another thread's transaction, which writes the same object or row")
	}
	// Chance keeps two losers from meeting again.
	return pause/2 + rand.N(pause/2)
}

func (c *conn) setBusy(busy bool) {
	switch {
	case busy && !c.busy:
		c.database.adapter.busy.Add(1)
	case !busy && c.busy:
		c.database.adapter.busy.Add(-1)
	}
	c.busy = busy
}
