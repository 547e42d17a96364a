// Package console shows events to the person or program that started tenon: live
// progress on a terminal, and plain lines anywhere else.
package console

import (
	"os"

	"golang.org/x/term"

	"tenon/coordinator/internal/events"
	"tenon/coordinator/internal/logging"
)

// Sink must be flushed before the program ends.
type Sink interface {
	events.Sink
	Flush()
}

// New returns the sink that suits out.
func New(out *os.File, env map[string]string, settings logging.Settings) Sink {
	terminal := term.IsTerminal(int(out.Fd())) && env["TERM"] != "dumb"
	if settings.Colors == nil {
		colors := terminal && env["NO_COLOR"] == ""
		settings.Colors = &colors
	}
	if !terminal || settings.Format != "text" || settings.Level != events.Info {
		return logging.NewWriter(out, settings)
	}
	return newLive(out, settings, func() (width, height int) {
		width, height, err := term.GetSize(int(out.Fd()))
		if err != nil || width == 0 {
			return 80, 24
		}
		return width, height
	})
}
