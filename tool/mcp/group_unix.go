//go:build unix

package mcp

import (
	"os/exec"
	"syscall"
)

// leadGroup gives cmd a process group of its own, since launchers such as npx run the
// real server as a grandchild. Cancelling cmd asks the group to end; kill ends it.
func leadGroup(cmd *exec.Cmd) (kill func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
