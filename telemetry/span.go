package telemetry

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react/budget"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/tool"
)

// span is one of ours, with what the work inside it adds up to.
type span struct {
	trace.Span
	parent *span
	thread string
	// call is set for a tool's span.
	call callKey

	inputTokens, outputTokens atomic.Int64

	mu        sync.Mutex
	decisions []string
}

type callKey struct{ id, name string }

type spanKey struct{}

func spanOf(ctx context.Context) *span {
	s, _ := ctx.Value(spanKey{}).(*span)
	return s
}

func (o *observer) start(ctx context.Context, s *span, name string, kind trace.SpanKind, attrs ...attribute.KeyValue) context.Context {
	if s.parent = spanOf(ctx); s.thread == "" && s.parent != nil {
		s.thread = s.parent.thread
	}
	if s.thread != "" {
		// Langfuse groups traces by the session, and wants it on every span.
		attrs = append(attrs, semconv.GenAIConversationID(s.thread), semconv.SessionID(s.thread))
	}
	ctx, s.Span = o.tracer.Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(attrs...))
	return context.WithValue(ctx, spanKey{}, s)
}

func (o *observer) captures(s *span) bool { return o.content && s.IsRecording() }

func (o *observer) end(s *span, err error) {
	outcome := outcomeOf(err)
	s.SetAttributes(attribute.String("deepstep.outcome", outcome))
	if outcome == failed {
		kind := errorType(err)
		s.SetAttributes(kind)
		// An error may quote a prompt, an argument or a file.
		if o.content {
			s.SetStatus(codes.Error, o.clean(err.Error(), maxError))
		} else {
			s.SetStatus(codes.Error, kind.Value.AsString())
		}
	}
	s.End()
}

// decided lists a decision in an attribute, for the backends that show no events.
func (s *span) decided(decision string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.decisions, decision) {
		s.decisions = append(s.decisions, decision)
		s.SetAttributes(attribute.StringSlice("deepstep.decisions", s.decisions))
	}
}

const failed = "failed"

func outcomeOf(err error) string {
	switch {
	case err == nil, errors.Is(err, graph.ErrToParent):
		return "finished"
	case errors.Is(err, graph.ErrPaused):
		return "paused"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	}
	return failed
}

var (
	errPanicked    = errors.New("it panicked")
	errErrorResult = errors.New("the tool's result is an error")
)

// errorTypes names the failures that a user would count apart.
var errorTypes = []struct {
	name    string
	matches func(error) bool
}{
	{"panic", is(errPanicked)},
	{"panic", as[*graph.PanicError]},
	{"timeout", is(context.DeadlineExceeded)},
	{"timeout", as[*graph.TimeoutError]},
	{"recursion_limit", as[*graph.RecursionError]},
	{"budget", as[*budget.ExceededError]},
	{"overflow", as[*model.OverflowError]},
	{"prompt_cut", as[*model.CutError]},
	{"rate_limit", as[*model.RateLimitError]},
	{"busy", is(model.ErrBusy)},
	{"out_of_memory", is(model.ErrOutOfMemory)},
	{"unreachable", is(model.ErrUnreachable)},
	{"model_not_found", is(model.ErrNotFound)},
	{"bad_key", is(model.ErrBadKey)},
	{"refused", is(model.ErrRefused)},
	{"incomplete", is(model.ErrIncomplete)},
	{"bad_tool_call", is(model.ErrBadToolCall)},
	{"empty_reply", is(repair.ErrEmptyReply)},
	{"loop", as[*repair.LoopError]},
	{"invalid_arguments", as[*tool.ArgumentError]},
	{"permission_denied", is(fs.ErrPermission)},
	{"tool_error", is(errErrorResult)},
}

func errorType(err error) attribute.KeyValue {
	for _, t := range errorTypes {
		if t.matches(err) {
			return semconv.ErrorTypeKey.String(t.name)
		}
	}
	return semconv.ErrorTypeOther
}

func is(target error) func(error) bool { return func(err error) bool { return errors.Is(err, target) } }

func as[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
