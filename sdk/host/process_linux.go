package host

import "syscall"

// processAttributes keeps the terminal's Ctrl-C from the plugin, which must live
// to cancel its queries, and tells it to stop if its host dies.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
