package logging

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tenon/coordinator/internal/events"
)

var noon = time.Date(2026, 3, 1, 12, 4, 5, 6000, time.UTC)

func TestTextLines(t *testing.T) {
	on := true
	passed := events.Event{Kind: events.Note, Message: "PASS x [PASS]", Accent: events.Accent{Text: "PASS"}}
	for _, c := range []struct {
		settings Settings
		event    events.Event
		want     string
	}{
		{Settings{}, passed, "12:04:05  PASS x [PASS]\n"},
		{Settings{Colors: &on}, passed, "12:04:05  PASS x [\x1b[32mPASS\x1b[0m]\n"},
		{Settings{Colors: &on}, events.Event{Message: events.WarningTag + "old"}, "12:04:05  [\x1b[33mWARNING\x1b[0m]: old\n"},
		{Settings{}, events.Event{Kind: events.Print, Message: "shop.orders"}, "shop.orders\n"},
		{Settings{Quiet: true}, events.Event{Kind: events.ShowNode, Message: "| a |"}, "| a |\n"},
	} {
		c.event.Time = noon
		if got := string(c.settings.Append(nil, &c.event)); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestJSONLineCarriesTheNode(t *testing.T) {
	settings := Settings{Format: "json"}
	source := &events.Source{UniqueID: "model.shop.orders", Status: "success", Thread: "Thread-1"}
	var line struct {
		Info struct{ Name, Thread, TS string }
		Data struct {
			NodeInfo struct {
				Status string `json:"node_status"`
			} `json:"node_info"`
		}
	}
	if err := json.Unmarshal(settings.Append(nil, &events.Event{Kind: events.NodeFinished, Source: source, Time: noon}), &line); err != nil {
		t.Fatal(err)
	}
	got := strings.Join([]string{line.Info.Name, line.Info.Thread, line.Info.TS, line.Data.NodeInfo.Status}, " ")
	if want := "NodeFinished Thread-1 2026-03-01T12:04:05.000006Z success"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFileKeepsABoundedNumberOfOldLogs(t *testing.T) {
	dir := t.TempDir()
	file, err := OpenFile(dir, 15, Settings{Format: "text"})
	if err != nil {
		t.Fatal(err)
	}
	for _, message := range strings.Fields("a b c d e f g h") {
		file.Write(&events.Event{Message: message, Time: noon})
		file.Flush()
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(dir)
	newest, _ := os.ReadFile(filepath.Join(dir, "dbt.log"))
	oldest, _ := os.ReadFile(filepath.Join(dir, "dbt.log.5"))
	if len(entries) != 1+keptFiles || string(newest) != "12:04:05  h\n" || string(oldest) != "12:04:05  c\n" {
		t.Errorf("%d files, from %q to %q", len(entries), oldest, newest)
	}
}
