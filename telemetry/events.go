package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/offload"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/rubric"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
)

// Note records the decisions among a run's events. A user's own events are left out,
// since nothing says which of their fields are content.
func (o *observer) Note(ctx context.Context, event any) {
	s := spanOf(ctx)
	if s == nil || !s.IsRecording() {
		return
	}
	decide := func(policy, verdict, detail string, attrs ...attribute.KeyValue) {
		if o.content && detail != "" {
			attrs = append(attrs, attribute.String("deepstep.detail", o.clean(detail, maxText)))
		}
		s.AddEvent("deepstep."+policy, trace.WithAttributes(append(attrs, attribute.String("deepstep.verdict", verdict))...))
		s.decided(policy + ":" + verdict)
	}
	switch e := event.(type) {
	case observe.Decision:
		var attrs []attribute.KeyValue
		var detail string
		if e.Tool != "" {
			attrs = o.about(e.Tool, e.CallID)
		}
		if e.Cause != nil {
			attrs, detail = append(attrs, errorType(e.Cause)), e.Cause.Error()
		}
		// A gated call is also judged ahead of its turn, which would count it twice.
		if e.Policy != "permission" || s.call != (callKey{}) {
			decide(e.Policy, e.Verdict, detail, attrs...)
		}
	case repair.Recovered:
		for _, call := range e.Calls {
			decide("repair", "recovered", e.Text, o.about(call.Name, call.ID)...)
		}
	case repair.Adjusted:
		decide("repair", "adjusted", e.String(), o.about(e.Call.Name, e.Call.ID)...)
	case repair.Retried:
		decide("repair", "retried", e.Cause, attribute.Int("deepstep.attempt", e.Attempt))
	case repair.Warned:
		decide("repair", "warned", e.String(), attribute.Int("deepstep.repeats", e.Repeats))
	case summarize.Compaction:
		decide("compaction", e.Step, e.Summary, attribute.String("deepstep.reason", e.Reason),
			attribute.Int("deepstep.tokens.before", e.Before), attribute.Int("deepstep.tokens.after", e.After))
	case offload.Event:
		if e.Error != "" {
			decide("offload", "failed", e.Error)
		} else {
			decide("offload", "saved", e.Path, attribute.Int("deepstep.tokens.before", e.Tokens))
		}
	case rubric.Ended:
		decide("rubric", string(e.Result), e.Explanation, attribute.Int("deepstep.attempt", e.Iteration))
	case summarize.Budget:
		s.SetAttributes(attribute.Int("deepstep.context.window", e.Window), attribute.Int("deepstep.context.prompt", e.Prompt))
	}
}

func (o *observer) about(tool, callID string) []attribute.KeyValue {
	return []attribute.KeyValue{semconv.GenAIToolName(o.name(tool)), semconv.GenAIToolCallID(o.name(callID))}
}
