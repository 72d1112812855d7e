package progress

import (
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/internal/cli/safe"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/memory"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
)

// Warn writes a line that is never cut.
func (t *Text) Warn(text string) { t.floor.print(yellow, "! "+safe.Text(text)) }

// Notice is Warn, unless the same has been said before.
func (t *Text) Notice(text string) {
	if t.isNews(text) {
		t.Warn(text)
	}
}

// Noticed records what was said elsewhere.
func (t *Text) Noticed(texts []string) { t.said = append(t.said, texts...) }

func (t *Text) isNews(text string) bool {
	if slices.Contains(t.said, text) {
		return false
	}
	t.said = append(t.said, text)
	return true
}

// showNotice shows a custom event, if a person needs to know of it.
func (t *Text) showNotice(by *speaker, data any) {
	note := func(format string, args ...any) {
		t.floor.say(remark{by: by, style: faint, text: "· " + safe.Line(fmt.Sprintf(format, args...))})
	}
	// A problem ends in its remedy, so it is not cut to fit.
	problem := func(text string) {
		t.floor.say(remark{by: by})
		t.floor.say(remark{by: by, style: yellow, text: "! " + safe.Line(text), tokens: true})
		t.floor.say(remark{by: by})
	}
	switch e := data.(type) {
	case skills.Problem, memory.Problem:
		// Each run, and each sub-agent, reads the files again.
		if text := fmt.Sprint(e); t.isNews(text) {
			problem(text)
		}
	case definition.Change:
		problem(e.String())
	case repair.Recovered, repair.Adjusted, repair.Retried, repair.Warned:
		note("repair: %s", e)
	case summarize.Compaction:
		note("compacted from %d to %d tokens: %s", e.Before, e.After, shortened(e))
	case offload.Event:
		if e.Error != "" {
			problem("could not move a large text to " + e.Path + ": " + e.Error)
		} else {
			note("moved %d tokens to %s", e.Tokens, e.Path)
		}
	}
}

func shortened(e summarize.Compaction) string {
	switch e.Step {
	case "summary":
		return fmt.Sprintf("summarized %d messages, kept in %s", e.Messages, e.Path)
	case "arguments":
		return "shortened old file writes"
	}
	return "shortened the last turn"
}

// Todos shows a to-do list.
func (t *Text) Todos(todos []middleware.Todo) {
	for _, todo := range todos {
		st, text := todoLine(todo)
		t.floor.print(st, text)
	}
}

func todoLine(todo middleware.Todo) (style, string) {
	switch text := safe.Line(todo.Content); todo.Status {
	case middleware.TodoCompleted:
		return faint, "  [x] " + text
	case middleware.TodoInProgress:
		return bold, "  [>] " + text
	default:
		return plain, "  [ ] " + text
	}
}
