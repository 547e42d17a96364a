package console

import (
	"strings"
	"testing"
	"time"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/logging"
)

func TestFooterFollowsTheRunAndIsErased(t *testing.T) {
	var screen strings.Builder
	l := newLive(&screen, logging.Settings{Format: "text", Level: events.Info, Colors: new(false)}, func() (int, int) { return 80, 24 })
	l.timer.Stop()
	start := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	node := func(name, status string) *events.Source {
		return &events.Source{UniqueID: name, Name: name, ResourceType: "model", Status: status, StartedAt: start}
	}
	for _, event := range []events.Event{
		{Kind: events.Concurrency, Data: events.Data{"node_count": 4}},
		{Kind: events.NodeStart, Source: node("quick", "started")},
		{Kind: events.NodeStart, Source: node("slow", "started")},
		{Kind: events.StartLine, Level: events.Info, Message: "START quick"},
		{Kind: events.Note, Level: events.Info, Message: "ERROR quick"},
		{Kind: events.NodeFinished, Source: node("quick", "error")},
	} {
		event.Time = start
		l.Write(&event)
	}
	l.draw(start.Add(2500 * time.Millisecond))
	want := "12:00:00  ERROR quick\n" + wrapOff + "\n━━━━━━────────────────── 1 of 4 in 2s, 1 failed\n     2.5s  model slow\n" + wrapOn
	if screen.String() != want {
		t.Errorf("got %q, want %q", screen.String(), want)
	}
	screen.Reset()
	l.Flush()
	if want := "\x1b[3A" + eraseDown; screen.String() != want {
		t.Errorf("got %q, want %q", screen.String(), want)
	}
}
