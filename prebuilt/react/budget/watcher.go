package budget

import (
	"context"
	"errors"
	"slices"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/internal/tokens"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/tool"
)

const policy = "budget"

var errInner = errors.New("a sub-agent or subgraph has a budget of its own, but a budget covers a whole run: " +
	"give it to the outermost agent, or to the outermost graph as graph.Config.Context")

// watcher charges each call to the meter in its context. As an observer it hears of
// the calls that pass no middleware of the agent, such as a compiled sub-agent's.
type watcher struct{}

// metering is what a context's work is charged to.
type metering struct {
	*meter
	// borrowed is true in a run that has a thread of its own, but no budget.
	borrowed bool
}

type meteringKey struct{}

func meteringOf(ctx context.Context) metering {
	m, _ := ctx.Value(meteringKey{}).(metering)
	return m
}

func (m metering) owned() bool { return m.meter != nil && !m.borrowed }

func (watcher) BeginRun(ctx context.Context, run observe.Run) (context.Context, func(observe.Outcome)) {
	outer, given := meteringOf(ctx), termsOf(ctx)
	ctx = context.WithValue(ctx, termsKey{}, nil)
	m := &meter{outer: outer.meter, resumed: run.Resumed, account: account{Raised: given.raised}}
	var fault error
	for _, limits := range given.limits {
		m.declared, fault = m.declared.merge(limits, lower), errors.Join(fault, limits.Validate(nil))
	}
	// A fork inherits its parent's middleware, and such limits can never bind first.
	inherited := run.Subgraph && outer.meter != nil && outer.declared.merge(m.declared, lower) == outer.declared
	switch {
	case len(given.limits) == 0 || inherited:
		outer.borrowed = outer.borrowed || !run.Subgraph
		return context.WithValue(ctx, meteringKey{}, outer), func(observe.Outcome) {}
	case run.Subgraph:
		fault = errInner
	}
	ctx, m.cancel = context.WithCancelCause(context.WithValue(ctx, meteringKey{}, metering{meter: m}))
	if fault != nil {
		m.halt(tool.Fatal(graph.Permanent(fault)))
	} else if run.Thread == "" {
		m.open(ctx, nil)
	}
	return ctx, func(observe.Outcome) {
		m.close(false)
		m.cancel(nil)
	}
}

func (watcher) BeginTask(ctx context.Context, _ observe.Task) (context.Context, func(observe.Outcome)) {
	if m := meteringOf(ctx); m.owned() {
		m.ran.Store(true)
	}
	return ctx, func(observe.Outcome) {}
}

func (watcher) Note(ctx context.Context, event any) {
	switch e := event.(type) {
	case observe.Opened:
		if m := meteringOf(ctx); m.owned() {
			m.open(ctx, e.Metadata)
		}
	case observe.Closing:
		if m := meteringOf(ctx); m.owned() {
			m.close(e.Err == nil || m.ran.Load())
		}
	}
}

func (watcher) ObserveChat(ctx context.Context, m model.Model, req model.Request,
	next func(context.Context, model.Model, model.Request) (model.Message, error),
) (model.Message, error) {
	meter := meteringOf(ctx).meter
	// The prompt is paid for first, so that parallel calls and a later process see it.
	prompt := max(tokens.Request(req), 1)
	if err := meter.admit(Amount{Tokens: prompt, ModelCalls: 1}); err != nil {
		return model.Message{Role: model.RoleAssistant, Incomplete: true}, stop(ctx, err)
	}
	reply, err := next(ctx, m, req)
	meter.adjust(Amount{Tokens: used(prompt, reply, err) - prompt})
	return reply, err
}

// unread are the failures of a request that no model has read.
var unread = []error{model.ErrUnreachable, model.ErrNotFound, model.ErrBadKey, model.ErrBusy, model.ErrOutOfMemory}

// used returns the tokens of a call whose prompt was estimated so.
func used(prompt int, reply model.Message, err error) int {
	_, overflow := errors.AsType[*model.OverflowError](err)
	if len(reply.Content) == 0 && (overflow || slices.ContainsFunc(unread, func(e error) bool { return errors.Is(err, e) })) {
		return 0
	}
	written := tokens.Messages(reply)
	if usage := reply.Usage; usage != nil {
		if usage.InputTokens > 0 {
			prompt = usage.InputTokens
		}
		if usage.OutputTokens > 0 {
			written = usage.OutputTokens
		}
	}
	return prompt + written
}

// countedKey marks a call as counted, since it is seen again inside its wrappers.
type countedKey struct{ task, call string }

func (watcher) ObserveTool(ctx context.Context, call react.ToolCall, next react.ToolHandler) (model.Message, error) {
	task, _ := graph.Info(ctx)
	meter, key := meteringOf(ctx).meter, countedKey{task.ID, call.ID}
	if ctx.Value(key) != nil {
		return next(ctx, call)
	}
	if err := meter.admit(Amount{ToolCalls: 1}); err != nil {
		return model.Message{}, stop(ctx, err)
	}
	result, err := next(context.WithValue(ctx, key, true), call)
	if suspended(ctx, call, err) {
		meter.adjust(Amount{ToolCalls: -1})
	}
	return result, err
}

// suspended reports whether a resume carries on with this same call, and so charges it.
func suspended(ctx context.Context, call react.ToolCall, err error) bool {
	_, exceeded := errors.AsType[*ExceededError](err)
	inState := call.Tool != nil && call.Tool.Contract().InState // such as task
	return exceeded || errors.Is(err, graph.ErrPaused) || inState && react.Halts(ctx, err)
}

// stop marks err so that no retry, fallback or parent's model carries on after it.
func stop(ctx context.Context, err error) error {
	observe.Note(ctx, observe.Decision{Policy: policy, Verdict: "stop", Cause: err})
	return tool.Fatal(graph.Permanent(err))
}
