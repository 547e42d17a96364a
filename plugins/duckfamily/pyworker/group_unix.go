//go:build unix

package pyworker

import (
	"os"
	"os/exec"
	"syscall"
)

func inOwnGroup(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// killGroup fails only if the group is gone already.
func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
