package ollamatest

import (
	"os/exec"
	"syscall"
)

// stopWithParent covers a test that panics or times out, and so runs no cleanup.
func stopWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}
}
