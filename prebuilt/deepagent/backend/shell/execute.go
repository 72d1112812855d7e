package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

const (
	// maxCommand is below what Linux allows in one argument.
	maxCommand = 100_000
	// lingering is how long output is awaited from jobs that outlast the command.
	lingering    = time.Second
	timedOutCode = 124
)

// Execute implements [backend.Executor], with /bin/sh, or cmd.exe on Windows.
// Lines of standard error follow the standard output, each after "[stderr] ". A
// timeout or cancellation kills the command's whole process group.
func (s *Shell) Execute(ctx context.Context, command string, timeout time.Duration) (backend.Execution, error) {
	if observe.Replaying(ctx) {
		return backend.Execution{}, observe.ErrReplaying
	}
	switch {
	case timeout < 0:
		return backend.Execution{}, fmt.Errorf("the timeout is %v; it must be positive, or zero for the default", timeout)
	case len(command) > maxCommand:
		return backend.Execution{}, fmt.Errorf("the command is over %d bytes: write it to a file, and run that", maxCommand)
	case strings.Contains(command, "\x00"):
		return backend.Execution{}, errors.New("the command holds a NUL character: remove it")
	}
	if err := s.turns.enter(ctx, running); err != nil {
		return backend.Execution{}, err
	}
	defer s.turns.leave()

	var launcher []string
	if s.jail != nil {
		masks, err := s.jail.masks()
		if err != nil {
			return backend.Execution{}, err
		}
		launcher = s.jail.launcher(masks)
	}
	return s.run(ctx, launcher, command, cmp.Or(timeout, s.timeout))
}

func (s *Shell) run(ctx context.Context, launcher []string, command string, timeout time.Duration) (backend.Execution, error) {
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stdout, stderr := &capture{limit: s.maxOutput}, &capture{limit: s.maxOutput}
	cmd := shellCommand(timed, launcher, command)
	cmd.Dir, cmd.Env, cmd.WaitDelay = s.dir, s.env, lingering
	cmd.Stdout, cmd.Stderr = stdout, &labeller{to: stderr}
	killed := false
	cmd.Cancel = func() error {
		killed = true
		return killGroup(cmd.Process)
	}

	// Bubblewrap ends when the thread that started it does.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Run()

	var result backend.Execution
	result.Output, result.Truncated = combine(stdout, stderr, s.maxOutput)
	_, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil && err != nil:
		return backend.Execution{}, ctx.Err()
	case killed, errors.Is(err, context.DeadlineExceeded):
		result.ExitCode, result.TimedOut = timedOutCode, true
	case err == nil, failed, errors.Is(err, exec.ErrWaitDelay):
		result.ExitCode = exitCode(cmd.ProcessState)
	default:
		return backend.Execution{}, fmt.Errorf("start the shell: %w", err)
	}
	return result, nil
}
