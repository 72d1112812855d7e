package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/backend"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/skills"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/structured"
)

// trace is all that one side showed, in its own words.
type trace struct {
	BuildError string               `json:"build_error"`
	Steps      []outcome            `json:"steps"`
	Requests   map[string][]request `json:"requests"`

	// before holds, for Deepstep, the files that each call found, by the call's id.
	before map[string]map[string][]byte
}

// outcome is what stands after a step.
type outcome struct {
	Error    string                  `json:"error"`
	Pauses   []react.ApprovalRequest `json:"pauses"`
	Messages []model.Message         `json:"messages"`
	Files    map[string][]byte       `json:"files"`
	Todos    []middleware.Todo       `json:"todos"`
	Response json.RawMessage         `json:"response"`
	// Ran lists the calls that have reached a scenario's own tools.
	Ran []string `json:"ran"`
}

type request struct {
	Model    string           `json:"model"`
	System   string           `json:"system"`
	Messages []model.Message  `json:"messages"`
	Tools    []model.ToolSpec `json:"tools"`
	Forced   bool             `json:"forced"`
	Format   bool             `json:"format"`
}

type player struct {
	scenario
	places  *places
	backend backend.Backend
	// pauses holds the ids of the open ones, by the tool of their first action.
	pauses map[string]string

	mu    sync.Mutex
	trace trace
	ran   []string
}

// play runs a scenario on Deepstep.
func play(ctx context.Context, s scenario) (_ trace, err error) {
	p := &player{scenario: s, places: &places{initial: map[string]string{}}}
	p.trace = trace{Requests: map[string][]request{}, before: map[string]map[string][]byte{}}
	if p.places.root, err = os.MkdirTemp("", "compat"); err != nil {
		return trace{}, err
	}
	defer func() { err = errors.Join(err, p.places.close()) }()
	if p.backend, err = p.places.mount(ctx, s.Mounts); err != nil {
		return trace{}, err
	}
	agent, err := p.build(ctx)
	if err != nil {
		return trace{BuildError: err.Error()}, nil
	}
	for _, step := range s.Steps {
		thread := cmp.Or(step.Thread, "t")
		failure := p.call(ctx, agent, thread, step)
		o, err := p.observe(ctx, agent, thread)
		if err != nil {
			return trace{}, errors.Join(failure, err)
		}
		if failure != nil {
			o.Error = failure.Error()
		}
		p.trace.Steps = append(p.trace.Steps, o)
	}
	return p.trace, nil
}

func (p *player) call(ctx context.Context, agent *react.Agent, thread string, s step) error {
	if s.Decide != nil {
		var answers []graph.Option
		for tool, decisions := range s.Decide {
			answers = append(answers, graph.AnswerTo(p.pauses[tool], react.Decide(decisions...)))
		}
		_, err := agent.Resume(ctx, thread, answers...)
		return err
	}
	input := react.Say(s.Say)
	if s.Pin != nil {
		input = input.And(graph.Update(skills.Pinned.Write(s.Pin)))
	}
	if len(p.trace.Steps) == 0 && len(p.places.initial) > 0 {
		input = input.And(graph.Update(backend.Put(p.places.initial)))
	}
	_, err := agent.Invoke(ctx, input, graph.Thread(thread))
	return err
}

func (p *player) observe(ctx context.Context, agent *react.Agent, thread string) (outcome, error) {
	snapshot, err := agent.State(ctx, thread)
	if err != nil {
		return outcome{}, err
	}
	o := outcome{Messages: snapshot.State.Messages, Ran: slices.Clone(p.ran)}
	p.pauses = map[string]string{}
	for _, interrupt := range snapshot.Interrupts {
		var pause react.ApprovalRequest
		if err := interrupt.Decode(&pause); err != nil {
			return o, err
		}
		o.Pauses, p.pauses[pause.Actions[0].Name] = append(o.Pauses, pause), interrupt.ID
	}
	// An agent without one of these channels has nothing in it.
	o.Todos, _ = middleware.Todos.From(snapshot.Values)
	o.Response, _ = structured.Response.From(snapshot.Values)
	inState, _ := backend.Contents(snapshot.Values)
	o.Files, err = p.places.files(ctx, inState)
	return o, err
}

// answer is the scripted model. A request without tools asks for a summary.
func (p *player) answer(ctx context.Context, name string, req model.Request) (model.Message, error) {
	if len(req.Tools) == 0 {
		return model.Assistant(summaryMark), nil
	}
	messages := slices.Collect(req.Conversation())
	conversation := p.conversation(messages)
	var system []string
	for _, block := range req.System {
		system = append(system, block.Text)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	turn := len(p.trace.Requests[conversation])
	p.trace.Requests[conversation] = append(p.trace.Requests[conversation],
		request{name, strings.Join(system, "\n"), messages, req.Tools, req.ToolChoice == model.AnyTool, req.Format != nil})
	if turn >= len(p.Replies[conversation]) {
		return model.Message{}, fmt.Errorf("the script of %s has no turn %d", conversation, turn+1)
	}
	r := p.Replies[conversation][turn]
	if r.Overflow {
		return model.Message{}, &model.OverflowError{}
	}
	calls, files := slices.Clone(r.Calls), p.filesNow(ctx)
	for i, call := range calls {
		calls[i].Args = bytes.ReplaceAll(call.Args, []byte("$saved"), []byte(lastSaved(messages)))
		p.trace.before[call.ID] = files
	}
	return model.Assistant(r.Text, calls...), nil
}

// conversation goes by the newest user message that holds a job's mark.
func (p *player) conversation(messages []model.Message) string {
	for _, m := range slices.Backward(messages) {
		for job := range p.Replies {
			if m.Role == model.RoleUser && job != mainConversation && strings.Contains(m.Text(), job) {
				return job
			}
		}
	}
	return mainConversation
}

func lastSaved(messages []model.Message) string {
	for _, m := range slices.Backward(messages) {
		if found := savedPath.FindAllString(m.Text(), -1); found != nil {
			return found[len(found)-1]
		}
	}
	return "$saved"
}

// filesNow does its best: a sibling may be changing the disk, and an agent may keep no
// files in its state.
func (p *player) filesNow(ctx context.Context) map[string][]byte {
	inState := map[string]string{}
	if files, err := backend.Files.Read(ctx); err == nil {
		for path, file := range files.Prefix("/") {
			data, _ := decode(file)
			inState[path] = string(data)
		}
	}
	found, _ := p.places.files(ctx, inState)
	return found
}
