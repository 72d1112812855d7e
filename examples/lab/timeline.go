package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// stepLimit ends a lab whose model goes round in circles. A turn is two steps.
const stepLimit = 80

// timeline prints an agent's stream, and keeps what a lab sums up afterwards.
type timeline struct {
	lab   *lab
	agent *react.Agent
	began time.Time
	// jobs holds the ids of the calls that started sub-agents, which numbers them.
	jobs []string

	// calls, values and answer are the main agent's.
	calls  []model.ToolCall
	values state.Values
	answer string
}

func (l *lab) watch(agent *react.Agent) *timeline {
	l.say("\n== Timeline ==")
	return &timeline{lab: l, agent: agent, began: time.Now()}
}

func (t *timeline) run(ctx context.Context, input graph.Command, options ...graph.Option) error {
	t.line(stream.Event{}, "waiting for the model")
	options = append(options, graph.Modes(stream.Updates, stream.Values, stream.Custom), graph.Subgraphs())
	for event, err := range t.agent.Stream(ctx, input, options...) {
		if err != nil {
			return err
		}
		t.show(event)
	}
	return nil
}

// runFor returns the file that the agent is to write. Small models often answer in words
// instead, so it reminds them once, on the same thread. The agent needs a checkpointer.
func (t *timeline) runFor(ctx context.Context, path string, input graph.Command) (string, error) {
	reminder := react.Say("There is no " + path + " yet. Call write_file now to save your findings there.")
	for i, input := range []graph.Command{input, reminder} {
		if i > 0 {
			t.line(stream.Event{}, "! no %s yet: the lab reminds the model", path)
		}
		if err := t.run(ctx, input, graph.Thread("lab")); err != nil {
			return "", err
		}
		files, err := backend.Contents(t.values)
		if text, ok := files[path]; ok || err != nil {
			return text, err
		}
	}
	return "", fmt.Errorf("%s never wrote %s: %s", t.lab.model, path, betterModel)
}

func (t *timeline) show(event stream.Event) {
	switch data := event.Data.(type) {
	case stream.State:
		if len(event.Namespace) == 0 {
			t.values = data.Values
		}
	case stream.Update:
		for _, messages := range react.Messages.Updates(data.Writes) {
			for _, message := range messages {
				t.showMessage(event, message)
			}
		}
		for _, todos := range middleware.Todos.Updates(data.Writes) {
			for _, todo := range todos {
				t.line(event, "[%s] %s", todo.Status, todo.Content)
			}
		}
	case summarize.Compaction:
		t.line(event, "! compacted from %d to %d tokens", data.Before, data.After)
	case offload.Event:
		t.line(event, "! %s", cmp.Or(data.Error, fmt.Sprintf("moved %d tokens to %s", data.Tokens, data.Path)))
	case fmt.Stringer: // such as the repair of a small model's slip
		t.line(event, "! %s", data)
	}
}

func (t *timeline) showMessage(event stream.Event, m model.Message) {
	switch {
	case m.Role == model.RoleAssistant:
		if len(event.Namespace) == 0 {
			t.calls, t.answer = append(t.calls, m.ToolCalls...), m.Text()
		}
		if m.Text() != "" {
			t.line(event, "says: %s", m.Text())
		}
		if m.Stop == model.StopLength {
			t.line(event, "! the reply was cut short: it reached the length limit")
		}
		for _, call := range m.ToolCalls {
			if call.Name == "task" {
				t.jobs = append(t.jobs, call.ID)
			}
			t.line(event, "→ %s %s", call.Name, call.Args)
		}
	case m.Status == model.StatusError:
		t.line(event, "✗ %s: %s", m.Name, m.Text())
	case m.Role == model.RoleTool:
		t.line(event, "← %s, %d bytes: %s", m.Name, len(m.Text()), m.Text())
	}
}

func (t *timeline) line(from stream.Event, format string, args ...any) {
	who := cmp.Or(from.Graph, "lab")
	if from.Cause != "" {
		who = fmt.Sprintf("  %s #%d", who, slices.Index(t.jobs, from.Cause)+1)
	}
	t.lab.say("%6.1fs  %-16s %s", time.Since(t.began).Seconds(), who, clip(fmt.Sprintf(format, args...)))
}

// clip returns the start of a text, on one line.
func clip(text string) string {
	const width = 100
	line := []rune(safe.Line(text))
	if len(line) > width {
		return string(line[:width-1]) + "…"
	}
	return string(line)
}
