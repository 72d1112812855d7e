package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/progress"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/internal/cli/tty"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
)

type events = iter.Seq2[stream.Event, error]

// session is one command's work on a thread, through any number of approvals.
type session struct {
	db       *database
	thread   string
	settings setup.Settings
	report   report
	// reviewer is nil if nobody can be asked.
	reviewer *reviewer
	// howToResume is what the user types to continue the thread.
	howToResume string

	// These are set by prepare.
	blueprint *setup.Blueprint
	agent     *react.Agent
	metadata  map[string]any
}

func newSession(cmd *cobra.Command, db *database, thread string, settings setup.Settings, asJSON bool) *session {
	s := &session{db: db, thread: thread, settings: settings, howToResume: db.commandLine("resume", thread)}
	out := cmd.OutOrStdout()
	if asJSON {
		s.report = jsonReport{progress.NewJSON(out), s}
		return s
	}
	text := progress.NewText(out)
	s.report = textReport{text, s}
	if in, ok := cmd.InOrStdin().(*os.File); ok && tty.Is(in) && tty.Is(out) {
		s.reviewer = &reviewer{editor: tty.NewEditor(in, out), text: text, read: s.readFile}
	}
	return s
}

// prepare builds the agent, and then gives the user the notes with its own. If it
// fails, nothing has been created.
func (s *session) prepare(cmd *cobra.Command, notes []string) (err error) {
	ctx := cmd.Context()
	if s.metadata, err = s.settings.Metadata(); err != nil {
		return err
	}
	if s.blueprint, err = setup.Open(ctx, s.settings, s.db.ownFiles()); err != nil {
		return err
	}
	if err := s.db.create(ctx); err != nil {
		return err
	}
	if s.agent, err = s.blueprint.Build(ctx, s.db.saver); err != nil {
		return err
	}
	for _, note := range append(notes, s.blueprint.Notes...) {
		warn(cmd, "%s", note)
	}
	if s.reviewer != nil {
		s.reviewer.text.Noticed(notes)
	}
	return nil
}

func (s *session) close() {
	if s.blueprint != nil {
		s.blueprint.Close()
	}
}

func (s *session) options(more ...graph.Option) []graph.Option {
	return progress.Options(append(more, graph.Metadata(s.metadata), graph.RecursionLimit(s.settings.RecursionLimit))...)
}

// say runs the agent on a message from the user.
func (s *session) say(ctx context.Context, prompt string) error {
	return s.drive(ctx, s.agent.Stream(ctx, react.Say(prompt), s.options(graph.Thread(s.thread))...))
}

func (s *session) resume(ctx context.Context, answers []graph.Option) events {
	return s.agent.StreamResume(ctx, s.thread, s.options(answers...)...)
}

// drive follows run, and resumes the thread for as long as the reviewer decides. With
// a nil run it starts by asking.
func (s *session) drive(ctx context.Context, run events) error {
	for {
		if run != nil {
			if err := s.report.Follow(run); err != nil && !s.asksAgain(ctx, err) {
				return s.fail(ctx, err)
			}
		}
		// A Ctrl-C that comes just now must not hide how the run ended.
		pending, err := pendingRequests(context.WithoutCancel(ctx), s.db.saver, s.thread)
		switch {
		case err != nil:
			return s.fail(ctx, err)
		case len(pending) == 0:
			return s.end(checkpoint.Idle, nil, nil)
		case s.reviewer == nil:
			return s.end(checkpoint.Interrupted, pending, nil)
		}
		answers, ok := s.reviewer.review(ctx, pending)
		if !ok {
			return s.end(checkpoint.Interrupted, pending, nil)
		}
		run = s.resume(ctx, answers)
	}
}

// asksAgain reports whether err refuses a decision that the reviewer can mend, such as
// an edit that does not fit its tool. If so, it tells them why.
func (s *session) asksAgain(ctx context.Context, err error) bool {
	refusal, ok := errors.AsType[*graph.AnswerError](err)
	if !ok || s.reviewer == nil {
		return false
	}
	pending, _ := pendingRequests(ctx, s.db.saver, s.thread)
	if !slices.ContainsFunc(pending, func(r request) bool { return r.ID == refusal.Interrupt }) {
		return false
	}
	s.reviewer.text.Warn("no decision was used: " + refusal.Err.Error())
	return true
}

// fail ends a run that stopped early, and says how to go on.
func (s *session) fail(ctx context.Context, err error) error {
	if _, busy := errors.AsType[*checkpoint.BusyError](err); busy {
		return s.end(checkpoint.Busy, nil, err)
	}
	status := checkpoint.Failed
	if ctx.Err() != nil || errors.Is(err, syscall.EPIPE) {
		status = checkpoint.Stopped
	}
	if _, unsaved := s.db.saver.Thread(context.WithoutCancel(ctx), s.thread); unsaved == nil {
		err = fmt.Errorf("%s; continue with: %s", explain(err), s.howToResume)
	}
	return s.end(status, nil, err)
}

// end reports how the thread was left, and returns the command's error.
func (s *session) end(status checkpoint.Status, pending []request, err error) error {
	s.report.end(status, pending, err)
	if status == checkpoint.Interrupted {
		return cmp.Or(s.report.Err(), errPaused)
	}
	return cmp.Or(err, s.report.Err())
}
