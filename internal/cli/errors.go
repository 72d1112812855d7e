package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/model"
)

// errPaused ends a command that has already shown what waits.
var errPaused = errors.New("paused")

// failure is an error of a command that was understood.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// usagef reports a mistake in the command line.
func usagef(format string, args ...any) error { return setup.Usagef(format, args...) }

// ownTerms replaces the remedies that the libraries word for Go programmers.
var ownTerms = strings.NewReplacer(
	"OLLAMA_HOST or Config.Host", "OLLAMA_HOST",
	"set Config.Window", "choose another with --model",
	"name a file, or use NewMemory", "name a file with --db",
	"check the path, or name a new file", "name a Deepstep database, or a new file, with --db",
	"open it with its key", "give it with --key-file or "+keyVariable,
	"open it with the key that wrote it", "give the key that wrote it, with --key-file or "+keyVariable,
	"open it without one", "leave out --key-file and unset "+keyVariable,
	"\n", "; ",
)

// explain words an error as one line, with a remedy that the command offers.
func explain(err error) string {
	// Where in the graph it happened means nothing to the user.
	for {
		node, ok := errors.AsType[*graph.NodeError](err)
		if !ok {
			break
		}
		err = node.Err
	}
	if e, ok := errors.AsType[*checkpoint.NotFoundError](err); ok {
		return fmt.Sprintf("thread %q does not exist: check --db, and see `deepstep threads list` for the ids", e.Thread)
	}
	if e, ok := errors.AsType[*checkpoint.BusyError](err); ok {
		return fmt.Sprintf("thread %q is busy in another process: let that end or stop it, then try again (after a crash, wait 5 s)", e.Thread)
	}
	if e, ok := errors.AsType[*graph.RecursionError](err); ok {
		return fmt.Sprintf("the run used all %d steps that --recursion-limit allows", e.Limit)
	}
	// The command's decisions are always well formed, so only a late one is refused.
	if _, ok := errors.AsType[*graph.AnswerError](err); ok {
		return "your decision was not used, because another process has moved the thread on"
	}
	if _, ok := errors.AsType[*model.OverflowError](err); ok {
		return "the conversation no longer fits the model's window: start a thread with a smaller job, or choose another --model"
	}
	if _, ok := errors.AsType[*graph.PanicError](err); ok {
		return err.Error() // the stack is what a bug report needs
	}
	switch {
	case errors.Is(err, context.Canceled):
		return "stopped"
	case errors.Is(err, syscall.EPIPE):
		return "stopped, because the output was closed"
	}
	return ownTerms.Replace(err.Error())
}
