package logging

import (
	"io"
	"sync"
	"time"

	"tenon/coordinator/internal/events"
)

const (
	// A line waits this long for company: too short for a reader to notice, and
	// long enough that a run of thousands of lines makes few system calls.
	linger = 10 * time.Millisecond
	// batchBytes is written at once, without waiting.
	batchBytes = 64 << 10
)

// Writer is a sink that writes whole lines to a stream.
type Writer struct {
	settings Settings

	mu      sync.Mutex
	out     io.Writer
	pending []byte
	timer   *time.Timer
}

// NewWriter returns a sink that must be flushed at the end.
func NewWriter(out io.Writer, settings Settings) *Writer {
	w := &Writer{settings: settings, out: out}
	w.timer = time.AfterFunc(linger, w.Flush)
	return w
}

// Wants implements events.Sink.
func (w *Writer) Wants(level events.Level) bool { return level >= w.settings.Level }

func (w *Writer) Write(event *events.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.pending) == 0 {
		w.timer.Reset(linger)
	}
	if w.pending = w.settings.Append(w.pending, event); len(w.pending) >= batchBytes {
		w.flush()
	}
}

// Flush writes the lines that are waiting.
func (w *Writer) Flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
}

func (w *Writer) flush() {
	if len(w.pending) > 0 {
		// A reader that went away, or a full disk, must not stop a build halfway.
		_, _ = w.out.Write(w.pending)
		w.pending = w.pending[:0]
	}
}
