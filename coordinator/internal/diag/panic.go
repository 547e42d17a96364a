package diag

import (
	"fmt"
	"runtime"
	"strings"
)

// panicSite names the function and line that panicked, for a bug report. It is
// called while the panicking stack is still there.
func panicSite() string {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if strings.HasPrefix(frame.Function, "tenon/") || !more {
			return fmt.Sprintf("%s, line %d", frame.Function, frame.Line)
		}
	}
}
