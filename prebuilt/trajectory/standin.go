package trajectory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// As an observer, a replayer stands in for models, tools and people.
var _ observe.Replayer = (*replayer)(nil)

func (r *replayer) Saver() any { return r.saver }

func (r *replayer) Input(channels []*channel.Def) (writes []state.Write, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	input := r.input
	r.input = nil
	for _, w := range input {
		i := slices.IndexFunc(channels, func(def *channel.Def) bool { return def.Name == w.Channel })
		if i < 0 {
			return nil, fmt.Errorf("the input writes channel %q, which the agent lacks", w.Channel)
		} else if w.Value == nil {
			r.lacks(0, "the input to channel "+w.Channel)
			return nil, r.first
		}
		payload := channels[i].NewPayload(w.Overwrite)
		if err := json.Unmarshal(w.Value, payload); err != nil {
			return nil, fmt.Errorf("the input does not fit channel %q: %w", w.Channel, err)
		}
		writes = append(writes, state.Write(channel.NewWrite(channels[i], payload, w.Overwrite)))
	}
	return writes, nil
}

// agentChannel is one that every agent has, and no other graph can.
const agentChannel = "agent_directive"

// BeginRun stops a call from running a graph of the user's, whose nodes may do anything.
func (r *replayer) BeginRun(ctx context.Context, run observe.Run) (context.Context, func(observe.Outcome)) {
	p := placeOf(ctx)
	if p.call != nil && !run.Has(agentChannel) {
		p.call.opaque.Store(true)
		stopped, stop := context.WithCancel(ctx)
		stop()
		ctx = stopped
	}
	return p.below(run).into(ctx), func(observe.Outcome) {}
}

type theEnd string

// halt ends a task that has left the record. Unlike a failure, a pause lets the others finish.
func halt(ctx context.Context) error {
	_, err := graph.Interrupt[bool](ctx, theEnd("the replay stops here"))
	return err
}

// recordedError is an error from the record.
type recordedError struct {
	text    string
	cause   error
	curable bool
}

func (e recordedError) Error() string   { return e.text }
func (e recordedError) Unwrap() error   { return e.cause }
func (e recordedError) Retryable() bool { return e.curable }

func (r *replayer) ObserveChat(ctx context.Context, _ model.Model, req model.Request,
	_ func(context.Context, model.Model, model.Request) (model.Message, error),
) (model.Message, error) {
	p := placeOf(ctx)
	if p.agentRun == nil {
		return model.Message{}, observe.ErrReplaying
	}
	path, request := p.request(ctx, req)
	e := r.nextReply(path, request, req)
	if e == nil {
		return model.Message{}, halt(ctx)
	}
	reply := model.Message{ID: e.ReplyID, Role: model.RoleAssistant, Content: unpacked(e.Content), Usage: e.Usage, Stop: e.Stop}
	for _, call := range e.Calls {
		proposed := model.ToolCall{ID: call.ID, Name: call.Name, Args: json.RawMessage(call.Arguments)}
		if call.Malformed {
			proposed.Args, proposed.MalformedArgs = nil, call.Arguments
		}
		reply.ToolCalls = append(reply.ToolCalls, proposed)
	}
	if e.Status == Finished {
		return reply, nil
	}
	failure := recordedError{text: cmp.Or(e.Detail, e.Cause), curable: e.Curable}
	if e.Overflow != nil {
		failure.cause = e.Overflow
	} else if e.Cause == classOf(model.ErrBadToolCall) {
		failure.cause = model.ErrBadToolCall
	}
	reply.Incomplete = true
	return reply, failure
}

// nextReply returns nil unless the request is the lane's next.
func (r *replayer) nextReply(path string, request Request, req model.Request) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.lane(path)
	if failure := l.failure(request); failure != nil {
		return failure
	}
	if !r.caughtUp(l) {
		return nil
	}
	if len(l.ahead) == 0 {
		r.unforeseen(l, "the agent calls its model again, but in the record it had stopped")
		return nil
	}
	e := l.ahead[0]
	if e.Request.Purpose == "" {
		l.turn++
	}
	if *e.Request != request {
		change, detail := r.compare(*e.Request, request, req)
		r.differ(l, e.at, change, "%s", detail)
		return nil
	}
	if e.Missing && e.Status == Finished {
		r.lacks(e.at, "a "+cmp.Or(e.Request.Purpose, "reply")+" as the model wrote it")
		return nil
	}
	l.at, l.last, l.ahead = e.at, e, l.ahead[1:]
	l.open()
	return e
}

func (r *replayer) ObserveTool(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	p := placeOf(ctx)
	if p.inside(call) {
		return next(ctx, call)
	}
	r.mu.Lock()
	l := r.lane(p.path)
	e := l.take(KindTool, func(e *entry) bool { return e.CallID == call.ID })
	r.mu.Unlock()
	p.call = &openCall{id: call.ID, recorded: e}
	message, err := next(p.into(ctx), call)

	result := resultOfMessage(ctx, message, err)
	if !result.answered() || r.agrees(l, e, call.ToolCall, result) {
		return message, err
	}
	return model.Message{}, halt(ctx)
}

// agrees reports whether a call has ended as e says.
func (r *replayer) agrees(l *lane, e *entry, call model.ToolCall, result Result) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case e == nil:
		r.unforeseen(l, "the call of %s is made, but in the record it was not", call.Name)
	case !e.answered(): // the record breaks off inside it
	case e.Hash == result.Hash && e.Status == result.Status:
		return true
	case len(e.Outputs) == 0 || !e.ran:
		r.differ(l, e.at, Policy, "the call of %s is answered without running it: %s", call.Name, contrast(textOf(e.Content), textOf(result.Content)))
	default:
		r.differ(l, e.at, ToolResult, "for the call of %s, %s", call.Name, contrast(textOf(e.Content), textOf(result.Content)))
	}
	return false
}

func (r *replayer) ObserveFunction(ctx context.Context, t *tool.Tool, call model.ToolCall, next func(context.Context) (model.Content, error)) (model.Content, error) {
	p := placeOf(ctx)
	if p.call == nil {
		return nil, tool.Fatal(fmt.Errorf("%s is called outside a tool call of the agent, so the record has no result for it", call.Name))
	}
	contract := t.Contract()
	output, ok := r.output(p, contract, call)
	if ok && contract.InState {
		if content, err := next(ctx); !p.call.opaque.Load() {
			return content, err
		}
		contract.InState = false
		output, ok = r.output(p, contract, call)
	}
	if !ok {
		return nil, halt(ctx)
	} else if output.Status == Finished {
		return unpacked(output.Content), nil
	}
	failure := recordedError{text: strings.TrimPrefix(textOf(unpacked(output.Content)), errorPrefix), curable: output.Curable}
	if output.Cause == classOf(tool.ErrOutcomeUnknown) {
		failure.cause = tool.ErrOutcomeUnknown
	}
	return nil, failure
}

// output returns what a function last gave for the call, and whether to go on.
func (r *replayer) output(p place, contract tool.Contract, call model.ToolCall) (output Output, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l, e := r.lane(p.path), p.call.recorded
	if e == nil || !e.answered() {
		if l.waits(p.call.id) {
			r.differ(l, l.at, Policy, "%s runs, but in the record it waits for approval", call.Name)
		} else if e == nil {
			r.unforeseen(l, "%s runs, but in the record it did not", call.Name)
		}
		// The record may break off inside a sub-agent, whose work so far can be checked.
		return output, contract.InState && r.first == nil
	}
	e.ran = true
	arguments := hashArguments(call)
	for _, candidate := range e.Outputs {
		if candidate.Tool == call.Name && candidate.Arguments == arguments {
			output, ok = candidate, true
		}
	}
	if output.Hash == e.Hash {
		output.Content, output.Missing = e.Content, e.Missing
	}
	switch {
	case len(e.Outputs) == 0:
		r.differ(l, e.at, Policy, "%s runs, but in the record it did not", call.Name)
	case !ok:
		r.differ(l, e.at, Policy, "%s runs with other arguments than in the record", call.Name)
	case output.Version != contract.Version:
		r.differ(l, e.at, ToolResult, "%s has version %q, and the recorded result is from %q", call.Name, contract.Version, output.Version)
	case output.Missing && !contract.InState:
		r.lacks(e.at, "a result as "+call.Name+" returned it")
	default:
		return output, true
	}
	return output, false
}

func (r *replayer) Note(ctx context.Context, event any) {
	p := placeOf(ctx)
	if p.agentRun == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.lane(p.path)
	switch e := event.(type) {
	case *observe.Question:
		r.answer(l, e)
	case observe.Drawn:
		if drawn := l.take(KindValue, func(v *entry) bool { return v.Name == e.Name && v.CallID == p.callID() }); drawn != nil {
			_ = json.Unmarshal(drawn.Value, e.Value) // if it does not fit, what follows differs
		}
	case observe.Decision:
		same := func(d *entry) bool { return d.Policy == e.Policy && d.Verdict == e.Verdict && d.CallID == e.CallID }
		if len(decisionsIn(p, e)) > 0 && binding(e.Policy, e.Verdict, e.CallID) && l.take(KindDecision, same) == nil && !slices.ContainsFunc(l.window, same) {
			r.unforeseen(l, "%s gives %q for the call of %s, but in the record it did not", e.Policy, e.Verdict, e.Tool)
		}
	}
}

func (r *replayer) answer(l *lane, q *observe.Question) {
	if _, own := q.Payload.(theEnd); own {
		return
	}
	question := hashQuestion(q.Payload)
	switch e := l.take(KindQuestion, func(e *entry) bool { return e.Hash == question }); {
	case e == nil:
		r.unforeseen(l, "a person is asked%s, but in the record was not, or not so", subjectOf(q.Payload))
	case e.Missing:
		r.lacks(e.at, "a person's answer")
	case e.Status == Finished:
		q.Answer = e.Value
	}
}
