//go:build unix

package shell

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

func shellCommand(ctx context.Context, launcher []string, command string) *exec.Cmd {
	args := slices.Concat(launcher, []string{"/bin/sh", "-c", "--", command})
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	// A session is a process group that also has no terminal to prompt on.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func killGroup(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGKILL) }

// exitCode reports death by a signal as a shell does.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
