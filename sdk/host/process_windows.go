package host

import "syscall"

// processAttributes keeps the console's Ctrl-C from the plugin, which must live
// to cancel its queries.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
