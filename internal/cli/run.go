package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
)

const noteDropped = "this thread had not finished: the new prompt replaces its pending calls, which will not run"

func newRun(db *database) *cobra.Command {
	start, asJSON := &opening{db: db}, false
	cmd := &cobra.Command{
		Use:   "run [flags] PROMPT",
		Short: "Give a deep agent a job",
		Long: `Run gives a deep agent a job. The agent has file tools, and can hand parts of the job
to sub-agents. It finds Ollama through OLLAMA_HOST, and other providers' keys in their
usual variables.

With --thread, an existing thread goes on with its conversation and the settings that
it remembers. A flag replaces its setting from then on.`,
		Example: `  deepstep run --dir . --approve write_file,edit_file,delete "Fix the typos in /README.md"
  deepstep run --thread ID "Now do the same for /docs"`,
		Args: one("PROMPT"),
		RunE: db.action(func(cmd *cobra.Command, args []string) error {
			s, err := start.open(cmd, asJSON)
			if err != nil {
				return err
			}
			defer s.close()
			if start.unfinished {
				warn(cmd, noteDropped)
			}
			s.report.start()
			return s.say(cmd.Context(), args[0])
		}),
	}
	start.addFlags(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one event per line, and never ask")
	cmd.SetFlagErrorFunc(dashHint)
	return cmd
}

// opening is how run and chat come by their thread, new or old.
type opening struct {
	db     *database
	thread string
	flags  setup.Flags
	// unfinished is set by open.
	unfinished bool
}

func (o *opening) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.thread, "thread", "", "start or continue the thread `ID` (default: a new one)")
	o.flags.AddAll(flags)
}

// open returns a session that is prepared. The caller closes it.
func (o *opening) open(cmd *cobra.Command, asJSON bool) (*session, error) {
	if !cmd.Flags().Changed("thread") {
		o.thread = strings.ToLower(rand.Text()[:8])
	} else if err := checkpoint.ValidateThreadID(o.thread); err != nil {
		return nil, usagef("%w", err)
	} else if strings.HasPrefix(o.thread, "-") {
		return nil, usagef("--thread %q looks like a flag: choose an id that does not start with a dash", o.thread)
	}
	settings, notes, err := o.settle(cmd.Context())
	if err != nil {
		return nil, err
	}
	s := newSession(cmd, o.db, o.thread, settings, asJSON)
	if err := s.prepare(cmd, notes); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// settle returns the settings, and what the user should know of their effect on an
// existing thread.
func (o *opening) settle(ctx context.Context) (s setup.Settings, notes []string, _ error) {
	thread, err := o.db.thread(ctx, o.thread)
	if _, unknown := errors.AsType[*checkpoint.NotFoundError](err); unknown {
		s, err = o.flags.Apply(setup.Default())
		return s, nil, err
	} else if err != nil {
		return s, nil, err
	}
	if thread.Status == checkpoint.Busy {
		return s, nil, &checkpoint.BusyError{Thread: thread.ID}
	}
	old, err := setup.Remembered(thread)
	if err != nil {
		return s, nil, err
	}
	// Reading the thread finds a wrong key, or damage, before anything starts.
	if _, err := pendingRequests(ctx, o.db.saver, thread.ID); err != nil {
		return s, nil, err
	}
	o.unfinished = thread.Status != checkpoint.Idle
	s, err = o.flags.Apply(old)
	return s, s.Risks(old), err
}
