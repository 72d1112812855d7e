package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/progress"
	"github.com/deepstep-go/deepstep/internal/cli/tty"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// reviewer is the person at the terminal.
type reviewer struct {
	terminal *os.File
	in       *bufio.Reader
	out      io.Writer
	text     *progress.Text
}

func newReviewer(terminal *os.File, out io.Writer, text *progress.Text) *reviewer {
	return &reviewer{terminal: terminal, in: bufio.NewReader(terminal), out: out, text: text}
}

// review asks about each call. It reports false, and no answer counts, if the person
// leaves before the last.
func (r *reviewer) review(ctx context.Context, pending []request) ([]graph.Option, bool) {
	defer fmt.Fprintln(r.out)
	return answer(pending, func(req request, action react.Action) (react.Decision, bool) {
		r.text.Request(req.asker(), action)
		for {
			// What was typed before the question cannot be an answer to it.
			r.in.Reset(r.terminal)
			if err := tty.DiscardInput(r.terminal); err != nil {
				r.text.Print("Cannot ask at this terminal: %v.", err)
				return react.Decision{}, false
			}
			// There is no default, so a stray Enter decides nothing.
			reply, ok := r.ask(ctx, "Allow it? [y]es, [n]o, or Ctrl-C to decide later: ")
			if !ok {
				return react.Decision{}, false
			}
			switch strings.ToLower(reply) {
			case "y", "yes":
				return react.Approve(), true
			case "n", "no":
				reason, ok := r.ask(ctx, "Tell the agent why (optional): ")
				return react.Reject(reason), ok
			}
		}
	})
}

// ask reports false on Ctrl-C or at the end of input.
func (r *reviewer) ask(ctx context.Context, question string) (reply string, ok bool) {
	fmt.Fprint(r.out, question)
	// A read from a terminal cannot be cancelled. One that is abandoned ends with the process.
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		if line, err := r.in.ReadString('\n'); err == nil {
			lines <- line
		}
	}()
	select {
	case reply, ok = <-lines:
		return strings.TrimSpace(reply), ok
	case <-ctx.Done():
		return "", false
	}
}
