package pyworker

import (
	"os"
	"os/exec"
)

func inOwnGroup(*exec.Cmd) {}

// killGroup fails only if the process is gone already.
func killGroup(leader *os.Process) { _ = leader.Kill() }
