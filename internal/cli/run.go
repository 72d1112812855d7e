package cli

import (
	"crypto/rand"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

type runCommand struct {
	db     *database
	thread string
	flags  setup.Flags
	json   bool
}

func newRun(db *database) *cobra.Command {
	r := &runCommand{db: db}
	cmd := &cobra.Command{
		Use:   "run [flags] PROMPT",
		Short: "Give a deep agent a job",
		Long: `Run gives a deep agent a job. The agent has file tools, and can hand parts of the job
to sub-agents. It finds Ollama through OLLAMA_HOST.

With --thread, an existing thread goes on with its conversation and the settings that
it remembers. A flag replaces its setting from then on.`,
		Example: `  deepstep run --dir . --approve write_file,edit_file,delete "Fix the typos in /README.md"
  deepstep run --thread ID "Now do the same for /docs"`,
		Args: one("PROMPT"),
		RunE: db.action(r.run),
	}
	cmd.Flags().StringVar(&r.thread, "thread", "", "start or continue the thread `ID` (default: a new one)")
	cmd.Flags().BoolVar(&r.json, "json", false, "print one event per line, and never ask")
	r.flags.AddAll(cmd.Flags())
	cmd.SetFlagErrorFunc(dashHint)
	return cmd
}

func (r *runCommand) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	if !cmd.Flags().Changed("thread") {
		r.thread = strings.ToLower(rand.Text()[:8])
	} else if err := checkpoint.ValidateThreadID(r.thread); err != nil {
		return usagef("%w", err)
	} else if strings.HasPrefix(r.thread, "-") {
		return usagef("--thread %q looks like a flag: choose an id that does not start with a dash", r.thread)
	}
	settings, notes, err := r.settle(cmd)
	if err != nil {
		return err
	}
	s := newSession(cmd, r.db, r.thread, settings, r.json)
	defer s.close()
	if err := s.prepare(ctx); err != nil {
		return err
	}
	for _, note := range notes {
		warn(cmd, "%s", note)
	}
	s.report.start()
	return s.drive(ctx, s.agent.Stream(ctx, react.Say(args[0]), s.options(graph.Thread(r.thread))...))
}

// settle returns the run's settings, and what the user should know of their effect on
// an existing thread.
func (r *runCommand) settle(cmd *cobra.Command) (s setup.Settings, notes []string, _ error) {
	thread, err := r.db.thread(cmd.Context(), r.thread)
	if _, unknown := errors.AsType[*checkpoint.NotFoundError](err); unknown {
		s, err = r.flags.Apply(setup.Default())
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
	if _, err := pendingRequests(cmd.Context(), r.db.saver, thread.ID); err != nil {
		return s, nil, err
	}
	s, err = r.flags.Apply(old)
	notes = s.Risks(old)
	if thread.Status != checkpoint.Idle {
		notes = append(notes, "this thread had not finished: the new prompt replaces its pending calls, which will not run")
	}
	return s, notes, err
}
