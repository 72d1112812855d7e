package cli

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/internal/cli/tty"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// leaseWait outlasts the lease of a process that has just died.
const leaseWait = 5 * time.Second

type resumeCommand struct {
	db                *database
	decision, message string
	flags             setup.Flags
	json              bool
}

func newResume(db *database) *cobra.Command {
	r := &resumeCommand{db: db}
	cmd := &cobra.Command{
		Use:   "resume [flags] ID",
		Short: "Continue a paused, stopped or crashed thread",
		Long: `Resume continues a thread, from any folder, with the settings that it remembers.
Work that had finished does not run again.

A paused thread needs a decision. --decision covers all the calls that wait. Without it,
resume asks about each one at a terminal, and otherwise shows them and exits with 3.`,
		Example: `  deepstep resume ID --decision approve
  deepstep resume ID --decision reject --message "Leave that file alone"`,
		Args: one("ID"),
		RunE: db.action(r.run),
	}
	cmd.Flags().StringVar(&r.decision, "decision", "", "`approve|reject|respond` to all the calls that wait")
	cmd.Flags().StringVar(&r.message, "message", "", "tell the model `TEXT`: with reject the reason, with respond the result")
	cmd.Flags().BoolVar(&r.json, "json", false, "print one event per line, and never ask")
	r.flags.AddResume(cmd.Flags())
	return cmd
}

func (r *resumeCommand) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	decision, err := r.parseDecision(cmd)
	if err != nil {
		return err
	}
	thread, err := r.await(cmd, args[0])
	if err != nil {
		return err
	}
	remembered, err := setup.Remembered(thread)
	if err != nil {
		return err
	}
	settings, err := r.flags.Apply(remembered)
	if err != nil {
		return err
	}
	pending, err := pendingRequests(ctx, r.db.saver, thread.ID)
	if err != nil {
		return err
	}
	if decision != nil && len(pending) == 0 {
		return fmt.Errorf("no call in thread %q waits for a decision: leave out --decision", thread.ID)
	}

	s := newSession(cmd, r.db, thread.ID, settings, r.json)
	defer s.close()
	undecided := decision == nil && thread.Status == checkpoint.Interrupted && len(pending) > 0
	if thread.Status == checkpoint.Idle || undecided && s.reviewer == nil {
		if !reflect.DeepEqual(settings, remembered) {
			warn(cmd, "nothing runs, so the thread keeps its model and other settings")
		}
		s.settings = remembered
		s.report.start()
		if undecided {
			s.report.recall(pending)
		}
		return s.end(thread.Status, pending, nil)
	}

	if len(pending) > 0 && !settings.SameRules(remembered) {
		return errOtherRules
	}
	if err := s.prepare(cmd, settings.Risks(remembered)); err != nil {
		return err
	}
	s.report.start()
	if undecided {
		return s.drive(ctx, nil)
	}
	var answers []graph.Option
	if decision != nil {
		answers, _ = answer(pending, func(request, react.Action) (react.Decision, bool) { return *decision, true })
	}
	return s.drive(ctx, s.resume(ctx, answers))
}

// parseDecision returns nil if none was given.
func (r *resumeCommand) parseDecision(cmd *cobra.Command) (*react.Decision, error) {
	switch {
	case r.decision == "reject":
		return new(react.Reject(r.message)), nil
	case r.decision == "respond" && strings.TrimSpace(r.message) == "":
		return nil, usagef("--decision respond needs the result in --message")
	case r.decision == "respond":
		return new(react.Respond(r.message)), nil
	case r.decision != "approve" && cmd.Flags().Changed("decision"):
		return nil, usagef("--decision is %q: it must be approve, reject or respond; to edit a call, resume at a terminal", r.decision)
	case cmd.Flags().Changed("message"):
		return nil, usagef("--message goes with --decision reject or respond")
	case r.decision == "approve":
		return new(react.Approve()), nil
	}
	return nil, nil
}

// await describes a thread once nobody holds it. Only time tells a dead holder from a
// live one.
func (r *resumeCommand) await(cmd *cobra.Command, id string) (checkpoint.Thread, error) {
	ctx, deadline := cmd.Context(), time.Now().Add(leaseWait)
	for first := true; ; first = false {
		thread, err := r.db.thread(ctx, id)
		switch {
		case err != nil || thread.Status != checkpoint.Busy:
			return thread, err
		case time.Now().After(deadline):
			return thread, &checkpoint.BusyError{Thread: id}
		case first && tty.Is(cmd.ErrOrStderr()):
			warn(cmd, "waiting up to %v for the thread's last process to let go", leaseWait)
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return thread, context.Canceled
		}
	}
}
