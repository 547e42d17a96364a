package console

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/logging"
)

const (
	frameInterval = 80 * time.Millisecond
	barWidth      = 24

	// With wrapping off, each line of the footer takes one row whatever it holds.
	wrapOff   = "\x1b[?7l"
	wrapOn    = "\x1b[?7h"
	eraseDown = "\r\x1b[J"
)

// live prints finished lines as plain output does, and beneath them keeps a
// footer of the run's progress, which stands in for the START lines.
type live struct {
	out      io.Writer
	settings logging.Settings
	size     func() (width, height int)

	mu      sync.Mutex
	timer   *time.Timer
	armed   bool
	pending []byte
	// rows is the height of the footer on the screen.
	rows int

	// total is zero outside a run.
	total, done, failed, skipped int
	began                        time.Time
	running                      []*events.Source
}

func newLive(out io.Writer, settings logging.Settings, size func() (int, int)) *live {
	l := &live{out: out, settings: settings, size: size, armed: true}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = time.AfterFunc(frameInterval, l.tick)
	return l
}

// Wants takes debug events too, since they mark each node's start and end.
func (l *live) Wants(events.Level) bool { return true }

func (l *live) Write(event *events.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.follow(event)
	if event.Level >= l.settings.Level && event.Kind != events.StartLine {
		l.pending = l.settings.Append(l.pending, event)
	}
	if !l.armed {
		l.armed = true
		l.timer.Reset(frameInterval)
	}
}

func (l *live) follow(event *events.Event) {
	switch event.Kind {
	case events.Concurrency:
		l.total, _ = event.Data["node_count"].(int)
		l.began = event.Time
	case events.NodeStart:
		l.running = append(l.running, event.Source)
	case events.NodeFinished:
		l.running = slices.DeleteFunc(l.running, func(s *events.Source) bool { return s.UniqueID == event.Source.UniqueID })
		if event.Source.Materialized != "ephemeral" {
			l.done++
		}
		switch event.Source.Status {
		case "error", "fail", "runtime error", "partial success":
			l.failed++
		case "skipped":
			l.skipped++
		}
	case events.RunFinished:
		l.total = 0
	}
}

func (l *live) tick() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.draw(time.Now())
	if l.armed = l.total > 0; l.armed {
		l.timer.Reset(frameInterval)
	}
}

// Flush takes the footer away and prints what is waiting.
func (l *live) Flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total = 0
	l.draw(time.Now())
}

func (l *live) draw(now time.Time) {
	var frame []byte
	if l.rows > 0 {
		frame = fmt.Appendf(frame, "\x1b[%dA%s", l.rows, eraseDown)
	}
	frame = append(frame, l.pending...)
	footer := l.footer(now)
	if len(footer) > 0 {
		frame = append(frame, wrapOff+strings.Join(footer, "\n")+"\n"+wrapOn...)
	}
	l.pending, l.rows = l.pending[:0], len(footer)
	if len(frame) > 0 {
		_, _ = l.out.Write(frame) // a closed terminal must not stop the build
	}
}

func (l *live) footer(now time.Time) []string {
	if l.total == 0 {
		return nil
	}
	width, height := l.size()
	filled := barWidth * min(l.done, l.total) / l.total
	summary := fmt.Sprintf("%s%s %d of %d in %s",
		l.paint(events.Good, strings.Repeat("━", filled)), strings.Repeat("─", barWidth-filled),
		l.done, l.total, now.Sub(l.began).Truncate(time.Second))
	if l.failed > 0 {
		summary += ", " + l.paint(events.Bad, fmt.Sprintf("%d failed", l.failed))
	}
	if l.skipped > 0 {
		summary += ", " + l.paint(events.Doubtful, fmt.Sprintf("%d skipped", l.skipped))
	}
	lines := []string{"", summary}
	// A footer taller than the screen could not be erased.
	shown := l.running[:min(len(l.running), max(height/2-len(lines)-1, 0))]
	for _, node := range shown {
		line := []rune(fmt.Sprintf("  %6.1fs  %s %s", now.Sub(node.StartedAt).Seconds(), node.ResourceType, node.Name))
		lines = append(lines, string(line[:min(len(line), width)]))
	}
	if hidden := len(l.running) - len(shown); hidden > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", hidden))
	}
	return lines
}

func (l *live) paint(tone events.Tone, text string) string {
	if !*l.settings.Colors {
		return text
	}
	return logging.Color(tone) + text + logging.Reset
}
