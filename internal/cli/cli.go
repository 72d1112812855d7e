// Package cli is the deepstep command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
)

// The exit codes.
const (
	exitFinished = iota
	exitFailed
	exitUsage
	exitPaused
)

// Main runs the command, and returns its exit code.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // so a second Ctrl-C kills
	// A closed pipe then fails the write, rather than kill a process that holds a thread.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	root := newRoot()
	root.SetArgs(args)
	ctx, flush := traced(ctx, root)
	defer flush()
	cmd, err := root.ExecuteContextC(recorded(ctx, root))
	_, ran := errors.AsType[failure](err)
	_, misused := errors.AsType[setup.UsageError](err)
	switch {
	case err == nil:
		return exitFinished
	case errors.Is(err, errPaused):
		return exitPaused
	case ran && !misused:
		warn(cmd, "%s", explain(err))
		return exitFailed
	default:
		warn(cmd, "%s (see `%s --help`)", safe.Line(err.Error()), cmd.CommandPath())
		return exitUsage
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "deepstep",
		Short: "Run a deep agent whose threads survive pauses and crashes",
		Long: `Deepstep runs a deep agent on a local model. Each step is saved in a thread, which
any later process can resume.

Exit codes: 0 finished, 1 failed or stopped, 2 wrong usage, 3 paused for approval.`,
		Example: `  deepstep run --dir . --approve write_file,edit_file,delete "Summarize this project in /SUMMARY.md"
  deepstep resume ID --decision approve
  deepstep chat --dir . --todos --approve write_file,edit_file,delete
  deepstep threads list`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlag)
	db := &database{}
	db.addFlags(root.PersistentFlags())
	root.AddCommand(newRun(db), newChat(db), newResume(db), newServe(db), newWorker(db), newInspect(db), newThreads(db), newDescribe(db), newDoctor(db), newPull())
	addVersion(root)
	addCompletion(root, db)
	return root
}

// explainFlag replaces strconv's words for a number such as 24k.
func explainFlag(_ *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok && bad.GetFlag().Value.Type() == "int" {
		return fmt.Errorf("--%s is %q: write a whole number, with no unit or separator", bad.GetFlag().Name, bad.GetValue())
	}
	return err
}

// action marks the errors of a command's body, to tell them from cobra's own, which
// are all about usage.
func action(body func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := body(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// warn writes one line to standard error.
func warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "deepstep: "+safe.Text(fmt.Sprintf(format, args...)))
}
