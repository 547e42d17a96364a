//go:build unix && !linux

package host

import "syscall"

// processAttributes keeps the terminal's Ctrl-C from the plugin, which must live
// to cancel its queries.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
