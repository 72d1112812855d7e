package trajectory

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/deepstep-go/deepstep/internal/modelinfo"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

// Config says how much to record or to load.
type Config struct {
	_ [0]func() // rules out ==, so that a field of any type can be added

	// Content includes prompts, replies, arguments, results and the text of errors. They
	// are recorded before any middleware has redacted them.
	Content bool
}

// Record returns a context whose runs are recorded in their threads, with all their
// sub-agents. Pass it to every Invoke and Resume. A run with no thread records nothing.
//
// The record goes into the commits that a run makes anyway, and one more at its end.
func Record(ctx context.Context, config Config) context.Context {
	return observe.With(ctx, recorder{Config: config})
}

type recorder struct {
	Config
	tasks
}

// line is one entry of a run's record. One of its pointers is set.
type line struct {
	Start *start `json:"start,omitempty"`
	End   *Run   `json:"end,omitempty"`
	Setup *setup `json:"setup,omitempty"`
	Event *Event `json:"event,omitempty"`
	// Key is the same when a task that runs again comes to the same Event.
	Key string `json:"key,omitempty"`
}

type start struct {
	Run
	Thread  string `json:"thread"`
	Content bool   `json:"content,omitempty"`
}

// setup is what an agent's turns are asked with, from here on.
type setup struct {
	Agent     string `json:"agent,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Request
	HasPrompt bool   `json:"has_prompt,omitempty"`
	Text      string `json:"text,omitempty"`
	// Specs is left out if the run has recorded it already.
	Specs []model.ToolSpec `json:"specs,omitempty"`
}

// diary takes the lines of one root run.
type diary struct {
	keep    func([]byte)
	started time.Time
	// specs holds the hashes of the tool lists that it has.
	specs sync.Map
}

func (d *diary) write(l line) {
	data, _ := json.Marshal(l) // a line's only raw JSON is checked or made here
	d.keep(data)
}

// add records an event that began at e.Started, or else now.
func (p place) add(e Event, identity ...string) {
	if now := time.Now().UTC(); e.Started.IsZero() {
		e.Started = now
	} else {
		e.Started, e.Seconds = e.Started.UTC(), secondsSince(e.Started)
	}
	if e.Agent == "" {
		e.Agent = p.path
	}
	p.diary.write(line{Event: &e, Key: hash(append(identity, p.task.ID, string(e.Kind), e.CallID)...)})
}

func secondsSince(t time.Time) float64 { return float64(time.Since(t).Microseconds()) / 1e6 }

func (p place) recording() bool { return p.agentRun != nil && p.diary != nil }

// shown drops the content of a result unless that is wanted.
func (r recorder) shown(result Result) Result {
	if !r.Content {
		result.Content = nil
	}
	result.Content = packed(result.Content)
	return result
}

func (r recorder) detail(err error) string {
	if !r.Content || classOf(err) == "" {
		return ""
	}
	return err.Error()
}

func (r recorder) BeginRun(ctx context.Context, run observe.Run) (context.Context, func(observe.Outcome)) {
	above, began := placeOf(ctx), time.Now()
	p := above.below(run)
	path := p.path
	ctx = p.into(ctx)
	return ctx, func(outcome observe.Outcome) {
		if above.recording() {
			status, cause := p.ending(ctx, outcome.Err)
			above.add(Event{
				Kind: KindAgent, Agent: path, Started: began, Name: run.Graph, CallID: above.callID(),
				Result: Result{Status: status, Cause: cause}, Detail: r.detail(outcome.Err),
			}, path)
		}
	}
}

func (r recorder) ObserveChat(ctx context.Context, m model.Model, req model.Request,
	next func(context.Context, model.Model, model.Request) (model.Message, error),
) (model.Message, error) {
	p := placeOf(ctx)
	if !p.recording() {
		return next(ctx, m, req)
	}
	path, request := p.request(ctx, req)
	r.describe(p, request, req)
	began := time.Now()
	reply, err := next(ctx, m, req)

	e := Event{
		Kind: KindModel, Agent: path, Started: began, Name: nameOf(ctx, m), Request: &request,
		ReplyID: reply.ID, Usage: reply.Usage, Stop: reply.Stop, Detail: r.detail(err),
		Result: r.shown(Result{Status: statusOf(ctx, err), Cause: classOf(err), Curable: curable(ctx, err), Hash: hashContent(reply.Content), Content: reply.Content}),
	}
	e.Overflow, _ = errors.AsType[*model.OverflowError](err)
	for _, call := range reply.ToolCalls {
		e.Calls = append(e.Calls, callOf(call, r.Content))
	}
	p.add(e, path, request.Prompt, request.Messages)
	return reply, err
}

func nameOf(ctx context.Context, m model.Model) string {
	if info := modelinfo.Known(ctx, m); info.Name != "" {
		return info.Provider + ":" + info.Name
	}
	return ""
}

// describe records a turn's prompt and tools, unless they are those of the last.
func (r recorder) describe(p place, request Request, req model.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if request.Messages = ""; request.Purpose != "" {
		return
	}
	p.stopped = nil // a hook has sent the model back to work
	if request == p.told {
		return
	}
	p.told = request
	s := setup{Agent: p.path, Namespace: p.task.Namespace, Request: request, HasPrompt: len(req.System) > 0}
	if r.Content {
		s.Text = promptOf(req)
	}
	if _, known := p.diary.specs.LoadOrStore(request.Tools, true); !known {
		for _, spec := range req.Tools {
			if !json.Valid(spec.Parameters) {
				spec.Parameters = nil
			}
			s.Specs = append(s.Specs, spec)
		}
	}
	p.diary.write(line{Setup: &s})
}

func (r recorder) ObserveTool(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	p := placeOf(ctx)
	if !p.recording() || p.inside(call) {
		return next(ctx, call)
	}
	open, began := &openCall{id: call.ID}, time.Now()
	p.call = open
	message, err := next(p.into(ctx), call)

	open.mu.Lock()
	defer open.mu.Unlock()
	e := Event{
		Kind: KindTool, Started: began, Name: call.Name, CallID: call.ID, Calls: []Call{callOf(call.ToolCall, r.Content)},
		Result: r.shown(resultOfMessage(ctx, message, err)), Outputs: open.outputs,
	}
	for i := range e.Outputs {
		if e.Outputs[i].Hash == e.Hash {
			e.Outputs[i].Content = nil // the event has it
		}
	}
	if !e.answered() {
		e.Detail = r.detail(err)
	}
	p.add(e)
	return message, err
}

func (r recorder) ObserveFunction(ctx context.Context, t *tool.Tool, call model.ToolCall, next func(context.Context) (model.Content, error)) (model.Content, error) {
	content, err := next(ctx)
	if open := placeOf(ctx).call; open != nil {
		output := Output{Tool: call.Name, Version: t.Contract().Version, Arguments: hashArguments(call), Result: r.shown(resultOf(ctx, content, err))}
		open.mu.Lock()
		defer open.mu.Unlock()
		open.outputs = append(open.outputs, output)
	}
	return content, err
}
