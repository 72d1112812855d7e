package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
)

const (
	// opening and closing set a script's output apart from whatever a sandbox adds
	// to it or trims from it, and show whether it is whole.
	opening, closing = "<deepstep>", "</deepstep/>"

	// maxArguments is the most bytes of quoted names in one command.
	maxArguments = 48 << 10
	// maxReply is the most bytes that a script may print.
	maxReply = 64 << 20
)

// failures gives the meaning of the scripts' exit codes.
var failures = map[int]error{
	80: fs.ErrNotExist,
	81: backend.ErrIsDir,
	82: backend.ErrNotDir,
	83: fs.ErrPermission,
	84: fmt.Errorf("%w: a link leads outside the root", fs.ErrPermission),
	85: fmt.Errorf("%w: its links form a cycle", backend.ErrInvalidPath),
	86: fmt.Errorf("%w: it is a pipe, socket or device, not a regular file", fs.ErrPermission),
	87: errors.New("the sandbox has no directory at Config.Root: create it first"),
	88: backend.ErrChanged,
}

// call runs a script, and returns what it printed. If the sandbox cuts that short,
// the script runs again, so one that prints must change nothing.
func (a *adapter) call(ctx context.Context, script string, args ...string) (string, error) {
	command := fmt.Sprintf("set -- %s\n%sprintf %%s '%s'\n(%s\n) || exit\nprintf %%s '%s'\n",
		shellescape.QuoteCommand(append([]string{cmp.Or(a.config.Root, "/")}, args...)), prelude, opening, script, closing)
	// The parentheses keep a sandbox's long-lived shell from being changed or ended.
	result, err := a.run(ctx, "("+command+")")
	if err != nil {
		return "", err
	}
	if out, whole := unwrap(result.Output); whole && !result.Truncated {
		return out, nil
	}

	temp := a.tempName()
	defer a.discard(ctx, temp)
	if _, err := a.run(ctx, "(umask 077; ("+command+") >"+shellescape.Quote(temp)+")"); err != nil {
		return "", err
	}
	data, err := a.fetch(ctx, temp, maxReply)
	if err != nil {
		return "", err
	}
	out, whole := unwrap(string(data))
	if !whole {
		return "", errors.New("the sandbox gave an incomplete reply: check that its Execute runs a POSIX shell")
	}
	return out, nil
}

func unwrap(output string) (out string, whole bool) {
	_, out, opened := strings.Cut(output, opening)
	end := strings.LastIndex(out, closing)
	return out[:max(end, 0)], opened && end >= 0
}

// run turns a command's failure into an error.
func (a *adapter) run(ctx context.Context, command string) (backend.Execution, error) {
	result, err := a.sandbox.Execute(ctx, command, 0)
	switch {
	case err != nil:
		return result, fmt.Errorf("run a command in the sandbox: %w", err)
	case result.ExitCode == 0:
		return result, nil
	case failures[result.ExitCode] != nil:
		return result, failures[result.ExitCode]
	case result.TimedOut:
		return result, errors.New("a command in the sandbox timed out")
	}
	// Tools complain last, and name paths that the model does not know.
	output := strings.TrimSpace(result.Output)
	reason := strings.TrimPrefix(output[strings.LastIndexByte(output, '\n')+1:], opening)
	if root := path.Clean(a.config.Root); len(root) > 1 {
		reason = strings.ReplaceAll(reason, root+"/", "/")
	}
	return result, fmt.Errorf("a command in the sandbox exited with code %d: %.300s", result.ExitCode, reason)
}

func (a *adapter) tempName() string {
	return path.Join(a.config.TempDir, "deepstep-"+rand.Text()+".tmp")
}

// discard removes a temporary file, even if ctx has ended. A failure leaves only
// litter, so it does not replace the operation's own outcome.
func (a *adapter) discard(ctx context.Context, temp string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, _ = a.sandbox.Execute(ctx, "rm -f "+shellescape.Quote(temp), 0)
}

// argumentSize is the room that a name takes in a command.
func argumentSize(name string) int { return len(shellescape.Quote(name)) + 1 }
