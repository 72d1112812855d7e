package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/tool"
)

type object = map[string]any

func newAgent(ctx context.Context, saver checkpoint.Saver, gate <-chan struct{}) (*react.Agent, error) {
	type notes struct {
		Version string `json:"version"`
		File    string `json:"file"`
	}
	publish := tool.New("publish", "Publish release notes.", func(_ context.Context, n notes) (string, error) {
		return "Published " + n.Version, nil
	})
	tick := tool.New("tick", "Count one.", func(_ context.Context, a struct {
		N int `json:"n"`
	}) (string, error) {
		return strconv.Itoa(a.N), nil
	})
	return deepagent.New(ctx, deepagent.Config{
		Model:       gated{modeltest.New(reply).With(modeltest.Config{NoRecording: true, Window: 8192}), gate},
		Tools:       []*tool.Tool{publish, tick},
		Middleware:  []react.Middleware{middleware.TodoList()},
		InterruptOn: map[string]react.Approval{"publish": {}},
		SubAgents:   []deepagent.SubAgent{{Name: "researcher", Description: "Reads and reports."}},
		Graph:       graph.Config{Name: "agent", Checkpointer: saver},
	})
}

// gated stops a reply at the word "halfway", until the gate opens.
type gated struct {
	model.Model
	gate <-chan struct{}
}

func (g gated) Generate(ctx context.Context, req model.Request, emit func(model.Chunk)) (model.Message, error) {
	return g.Model.Generate(ctx, req, func(chunk model.Chunk) {
		if emit != nil {
			emit(chunk)
		}
		if strings.TrimSpace(chunk.Text) == "halfway" {
			select {
			case <-g.gate:
			case <-ctx.Done():
			}
		}
	})
}

// reply acts on the first word of the user's last message, and reports usage as a model would.
func reply(_ context.Context, req model.Request) (model.Message, error) {
	last, asked, turn, size := req.Messages[len(req.Messages)-1], "", 0, 0
	for _, m := range req.Messages {
		if size += len(m.Text()) + 200*len(m.ToolCalls); m.Role == model.RoleUser {
			asked, turn = m.Text(), 0
		} else if m.Role == model.RoleAssistant {
			turn++
		}
	}
	verb, rest, _ := strings.Cut(asked, " ")
	m := model.Assistant("You said: " + asked)
	switch {
	case len(req.Tools) == 0:
		return model.Assistant("The agent is counting."), nil // a summary
	case last.Name == "tick" && last.Text() == "4999":
		m = model.Assistant("I have counted to 4999.")
	case last.Name == "tick" || verb == "Count":
		n, _ := strconv.Atoi(last.Text()) // the user's words count as zero
		m = model.Assistant("", modeltest.Call("tick", object{"n": n + 1}))
	case verb == "Fail":
		return model.Message{}, errors.New("the scripted model was told to fail")
	case verb == "Delegate" && turn == 0:
		m = model.Assistant("", delegate(rest))
	case verb == "Publish" && turn == 0:
		m = model.Assistant("", modeltest.Call("publish", object{"version": rest, "file": "/NOTES.md"}))
	case turn < len(scripts[verb]):
		m = scripts[verb][turn]
	case turn > 0:
		m = model.Assistant("Done: " + last.Text())
	}
	m.Usage = &model.Usage{InputTokens: 1900 + size/3, OutputTokens: 20 + len(m.Text())/4}
	return m, nil
}

func delegate(job string) model.ToolCall {
	return modeltest.Call("task", object{"description": job, "subagent_type": "researcher"})
}

func plan(done int) model.ToolCall {
	todos := make([]middleware.Todo, 3)
	for i, text := range []string{"Collect the changes since 2.3", "Write the notes", "Publish them"} {
		todos[i] = middleware.Todo{Content: text, Status: middleware.TodoPending}
		if i < done {
			todos[i].Status = middleware.TodoCompleted
		}
	}
	todos[done].Status = middleware.TodoInProgress
	return modeltest.Call("write_todos", object{"todos": todos})
}

func write(path string, lines ...string) model.ToolCall {
	return modeltest.Call("write_file", object{"file_path": path, "content": fmt.Sprintln(strings.Join(lines, "\n"))})
}

var scripts = map[string][]model.Message{
	"Draft": {
		model.Assistant("", plan(0), delegate("List what changed since 2.3, and flag anything that breaks.")),
		model.Assistant("", write("/NOTES.md", "# 2.4", "", "- Uploads resume after a dropped connection.", "- Search is faster.", "- The flag --legacy is gone.")),
		model.Assistant("", modeltest.Call("edit_file", object{"file_path": "/NOTES.md", "old_string": "is gone.", "new_string": "is gone: use --format v1."}), plan(2)),
		model.Assistant("The notes are ready, with a remedy for the breaking change.", modeltest.Call("publish", object{"version": "2.4", "file": "/NOTES.md"})),
	},
	"List": {
		model.Assistant("", write("/changes.txt", "Resume uploads", "Index titles", "Remove --legacy")),
		model.Assistant("Three changes: resumable uploads, faster search, and --legacy is removed. Only the last one breaks."),
	},
}
