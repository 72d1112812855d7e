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
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
)

// errPaused ends a command that has already shown what waits.
var errPaused = errors.New("paused")

// errOtherRules keeps a decision from reaching an agent that would not wait for it.
var errOtherRules = errors.New("calls wait under the thread's earlier rules: decide on them with the settings and config file as they were, or drop them with a new prompt")

// failure is an error of a command that was understood.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// usagef reports a mistake in the command line.
func usagef(format string, args ...any) error { return setup.Usagef(format, args...) }

// ownTerms replaces the remedies that the libraries word for Go programmers.
var ownTerms = strings.NewReplacer(
	"OLLAMA_HOST or Config.BaseURL", "OLLAMA_HOST or --base-url",
	"set OLLAMA_HOST to", "set OLLAMA_HOST or --base-url to",
	"give a base URL", "give --base-url",
	"correct the base URL", "correct --base-url",
	"set Config.Window", "give that with --context TOKENS",
	"trained for; ask for ", "trained for; set --context to ",
	", or set Config.APIKey", "",
	", or Config.APIKey", "",
	" or Config.APIKey", "",
	"; check the name", "; check the name in --model or the config file",
	"use another model", "choose another --model",
	" or send fewer requests at once", "",
	"describe: use backend.Dir", "describe: leave out --shell or --sealed",
	"route it to backend.Dir, or to a Store with a store of its own", "give --dir",
	"resume it with that agent, or send new input", "put those back as they were, or give the thread a new prompt",
	"shell: cannot confine", "cannot confine",
	":\n- ", ": ",
	"\n- ", "; ",
	"name a file, or use checkpoint.NewMemory", "name a file with --db",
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
	// A reviewer is asked again about a decision that is malformed, so this one was late.
	if _, ok := errors.AsType[*graph.AnswerError](err); ok {
		return "your decision was not used, because another process has moved the thread on"
	}
	if _, ok := errors.AsType[*model.OverflowError](err); ok {
		return "the request does not fit the model's window, even when compacted: raise --context, give the agent fewer tools, skills or memory, or choose another --model"
	}
	if e, ok := errors.AsType[*model.CutError](err); ok {
		return fmt.Sprintf("the server cut the prompt, reading %d tokens of %d or more, so its answer was not used: give the server a larger window, or its real one with --context", e.Read, e.Sent)
	}
	if e, ok := errors.AsType[*repair.LoopError](err); ok {
		return fmt.Sprintf("the model is stuck, calling %s %d times with the same result: give the thread a prompt that says how to go on, or choose another --model", strings.Join(e.Tools, ", "), e.Repeats)
	}
	if _, ok := errors.AsType[*graph.PanicError](err); ok {
		return err.Error() // the stack is what a bug report needs
	}
	switch {
	case errors.Is(err, context.Canceled):
		return "stopped"
	case errors.Is(err, repair.ErrEmptyReply):
		return "the model gave only empty replies: reword the prompt, or choose another --model"
	case errors.Is(err, model.ErrBadToolCall):
		return "the model kept writing tool calls that cannot be parsed: choose a --model that is better with tools"
	case errors.Is(err, syscall.EPIPE):
		return "stopped, because the output was closed"
	}
	return ownTerms.Replace(err.Error())
}
