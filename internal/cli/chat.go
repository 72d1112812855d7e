package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/internal/cli/progress"
	"github.com/deepstep-go/deepstep/internal/cli/setup"
	"github.com/deepstep-go/deepstep/internal/cli/tty"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/state"
)

const chatHelp = `  /todos   show the to-do list
  /resume  continue a turn that stopped, failed or waits for a decision
  /exit    leave, as Ctrl-D does
Ctrl-C stops a turn, or clears the line. A paste of several lines is one message.`

func newChat(db *database) *cobra.Command {
	start := &opening{db: db}
	cmd := &cobra.Command{
		Use:   "chat [flags]",
		Short: "Talk with a deep agent at a terminal",
		Long: `Chat holds a conversation on one thread, with the flags of run. Every step is saved,
so --thread takes it up again.

` + chatHelp,
		Example: "  deepstep chat --dir . --todos --approve write_file,edit_file,delete",
		Args:    cobra.NoArgs,
		RunE: db.action(func(cmd *cobra.Command, _ []string) error {
			if !tty.Is(cmd.InOrStdin()) || !tty.Is(cmd.OutOrStdout()) {
				return usagef("chat needs a terminal: in a script, use `deepstep run --thread ID PROMPT`")
			}
			s, err := start.open(cmd, false)
			if err != nil {
				return err
			}
			defer s.close()
			c := &chat{Text: s.reviewer.text, session: s, editor: s.reviewer.editor}
			s.report.start()
			s.report, s.howToResume = c, "/resume"
			return c.converse(cmd.Context())
		}),
	}
	start.addFlags(cmd.Flags())
	return cmd
}

// chat is a conversation, and the report of each of its turns.
type chat struct {
	*progress.Text
	session *session
	editor  *tty.Editor
	// interrupts receives each Ctrl-C that is pressed between prompts.
	interrupts chan os.Signal
}

// chatCommand matches what is meant as a command, rightly typed or not, since as a
// message it would drop the calls that wait. It does not match one that starts with a path.
var chatCommand = regexp.MustCompile(`(?i)^/([a-z]+$|(help|todos|resume|exit|quit)\s)`)

func (c *chat) converse(parent context.Context) error {
	// The command's own context ends at the first Ctrl-C.
	ctx, stop := signal.NotifyContext(context.WithoutCancel(parent), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	c.interrupts = make(chan os.Signal, 1)
	signal.Notify(c.interrupts, os.Interrupt)
	defer signal.Stop(c.interrupts)
	if err := parent.Err(); err != nil {
		return err
	}
	if err := c.recap(ctx); err != nil {
		return err
	}
	defer c.farewell(context.WithoutCancel(ctx))
	c.Print("Type /help for commands, or Ctrl-D to leave.")
	for c.Err() == nil && ctx.Err() == nil {
		c.Print("")
		line, err := c.editor.Message(ctx, "> ")
		if line = strings.TrimSpace(line); chatCommand.MatchString(line) {
			line = strings.ToLower(line)
		}
		switch {
		case errors.Is(err, tty.ErrInterrupted):
			c.Print("Ctrl-D leaves the chat.")
		case errors.Is(err, io.EOF) || line == "/exit" || line == "/quit":
			return nil
		case err != nil:
			return err
		case line != "":
			if err := c.turn(ctx, line); err != nil && !errors.Is(err, errPaused) {
				c.Warn(explain(err))
			}
		}
	}
	return errors.Join(c.Err(), ctx.Err())
}

// turn acts on one line, until Ctrl-C.
func (c *chat) turn(ctx context.Context, line string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if len(c.interrupts) > 0 {
		<-c.interrupts // meant for the turn before
	}
	go func() {
		select {
		case <-c.interrupts:
			cancel()
		case <-ctx.Done():
		}
	}()
	c.Restart()
	switch {
	case line == "/help":
		c.Print(chatHelp)
	case line == "/todos":
		view, err := c.view(ctx)
		if err == nil && !c.showTodos(view) {
			c.Print("There is no to-do list. The agent can keep one with --todos.")
		}
		return err
	case line == "/resume":
		return c.resume(ctx)
	case chatCommand.MatchString(line):
		c.Print("There is no command %s. These are:\n%s", line, chatHelp)
	default:
		if _, err := c.check(ctx, true); err != nil {
			return err
		}
		return c.session.say(ctx, line)
	}
	return nil
}

// check looks at the thread afresh, since another process may have used it meanwhile.
func (c *chat) check(ctx context.Context, prompting bool) (status checkpoint.Status, _ error) {
	s := c.session
	thread, err := s.db.thread(ctx, s.thread)
	if _, unsaved := errors.AsType[*checkpoint.NotFoundError](err); unsaved {
		return checkpoint.Idle, nil
	} else if err != nil {
		return "", err
	}
	old, err := setup.Remembered(thread)
	if err != nil {
		return "", err
	}
	for _, note := range s.settings.Risks(old) {
		c.Notice(note)
	}
	if thread.Status == checkpoint.Interrupted && prompting {
		c.Warn(noteDropped)
	} else if thread.Status == checkpoint.Interrupted && !s.settings.SameRules(old) {
		return "", errOtherRules
	}
	return thread.Status, nil
}

func (c *chat) resume(ctx context.Context) error {
	switch status, err := c.check(ctx, false); {
	case err != nil:
		return err
	case status == checkpoint.Idle:
		c.Print("There is nothing to resume.")
		return nil
	case status == checkpoint.Interrupted:
		return c.session.drive(ctx, nil)
	}
	return c.session.drive(ctx, c.session.resume(ctx, nil))
}

// view returns the zero View until the first message has been saved.
func (c *chat) view(ctx context.Context) (threads.View, error) {
	view, err := threads.Inspect(ctx, c.session.db.saver, state.Ref{Thread: c.session.thread})
	if _, unsaved := errors.AsType[*checkpoint.NotFoundError](err); unsaved {
		return view, nil
	}
	return view, err
}

// recap shows where an earlier conversation left off.
func (c *chat) recap(ctx context.Context) error {
	view, err := c.view(ctx)
	messages := conversation(view.Values["messages"])
	for i, m := range slices.Backward(messages) {
		if m.Role != model.RoleUser {
			continue
		}
		page{c.Text}.message(m)
		if i < len(messages)-1 {
			page{c.Text}.message(messages[len(messages)-1])
		}
		break
	}
	if c.showTodos(view); len(view.Next) > 0 {
		c.Print("The last turn did not finish: /resume continues it, and a new message drops its pending calls.")
	}
	return err
}

func (c *chat) showTodos(view threads.View) (shown bool) {
	var todos []middleware.Todo
	_ = json.Unmarshal(view.Values[middleware.Todos.Name()], &todos) // there may be none
	c.Todos(todos)
	return len(todos) > 0
}

func (c *chat) farewell(ctx context.Context) {
	if _, err := c.session.db.thread(ctx, c.session.thread); err == nil {
		c.Print("Continue with: %s", c.session.db.commandLine("chat", "--thread", c.session.thread))
	}
}

func (*chat) start()           {}
func (*chat) recall([]request) {}

func (c *chat) end(status checkpoint.Status, _ []request, _ error) {
	if status == checkpoint.Interrupted {
		c.Print("The calls still wait: /resume asks again, and a new message drops them.")
	}
}
