package telemetry

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
)

// agentChannel is one that every agent has, and no other graph.
const agentChannel = "agent_directive"

// observer turns what a run does into spans and metrics.
type observer struct {
	*texts
	version  string
	tracer   trace.Tracer
	tokens   genaiconv.ClientTokenUsage
	duration genaiconv.ClientOperationDuration
}

func newObserver(config Config, library string, texts *texts) (*observer, error) {
	tracers := cmp.Or[trace.TracerProvider](config.TracerProvider, tracenoop.NewTracerProvider())
	meters := cmp.Or[metric.MeterProvider](config.MeterProvider, metricnoop.NewMeterProvider())
	o := &observer{texts: texts, version: config.Version}
	o.tracer = tracers.Tracer(module, trace.WithInstrumentationVersion(library), trace.WithSchemaURL(semconv.SchemaURL))
	meter := meters.Meter(module, metric.WithInstrumentationVersion(library), metric.WithSchemaURL(semconv.SchemaURL))

	// The conventions' buckets, with three more for a local model's slow replies.
	var errs [2]error
	o.tokens, errs[0] = genaiconv.NewClientTokenUsage(meter, buckets(1, 4, 14))
	o.duration, errs[1] = genaiconv.NewClientOperationDuration(meter, buckets(0.01, 2, 14+3))
	return o, errors.Join(errs[:]...)
}

func buckets(first, factor float64, count int) metric.HistogramOption {
	bounds := []float64{first}
	for i := range count - 1 {
		bounds = append(bounds, bounds[i]*factor)
	}
	return metric.WithExplicitBucketBoundaries(bounds...)
}

func (o *observer) BeginRun(ctx context.Context, run observe.Run) (context.Context, func(observe.Outcome)) {
	isAgent := run.Has(agentChannel)
	operation, nameKey := semconv.GenAIOperationNameInvokeWorkflow, semconv.GenAIWorkflowNameKey
	if isAgent {
		operation, nameKey = semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentNameKey
	}
	attrs := []attribute.KeyValue{operation, attribute.Bool("deepstep.resumed", run.Resumed)}
	if run.Graph != "" {
		attrs = append(attrs, nameKey.String(o.name(run.Graph)))
	}
	if isAgent {
		attrs = append(attrs, semconv.GenAIAgentVersion(o.version))
	}
	s := &span{thread: o.name(run.Thread)}
	ctx = o.start(ctx, s, o.title(operation, run.Graph), trace.SpanKindInternal, attrs...)
	return ctx, func(outcome observe.Outcome) {
		if in, out := s.inputTokens.Load(), s.outputTokens.Load(); in+out > 0 {
			// Under the conventions' names a backend would count these twice.
			s.SetAttributes(attribute.Int64("deepstep.total.input_tokens", in), attribute.Int64("deepstep.total.output_tokens", out))
		}
		if isAgent && outcome.Err == nil && o.captures(s) {
			// The state, unlike the input, has been through any redaction.
			messages, _ := react.Messages.From(outcome.Values)
			s.SetAttributes(o.exchange(messages)...)
		}
		o.end(s, outcome.Err)
	}
}

func (o *observer) BeginTask(ctx context.Context, task observe.Task) (context.Context, func(observe.Outcome)) {
	s, name := &span{}, o.name(task.Node)
	ctx = o.start(ctx, s, "node "+name, trace.SpanKindInternal,
		attribute.String("deepstep.node", name), attribute.Int("deepstep.step", task.Step),
		attribute.String("deepstep.task.id", task.ID), attribute.String("deepstep.namespace", o.clean(task.Namespace, maxError)))
	return ctx, func(outcome observe.Outcome) { o.end(s, outcome.Err) }
}

// ObserveTool hears of a call outside an agent's wrappers, and again inside them, where
// a call that a wrapper made is new.
func (o *observer) ObserveTool(ctx context.Context, call react.ToolCall, next react.ToolHandler) (result model.Message, err error) {
	s := &span{call: callKey{call.ID, call.Name}}
	if outer := spanOf(ctx); outer != nil && outer.call == s.call {
		return next(ctx, call)
	}
	ctx = o.start(ctx, s, o.title(semconv.GenAIOperationNameExecuteTool, call.Name), trace.SpanKindInternal,
		semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolType("function"),
		semconv.GenAIToolName(o.name(call.Name)), semconv.GenAIToolCallID(o.name(call.ID)))
	if o.captures(s) {
		s.SetAttributes(semconv.GenAIToolCallArgumentsKey.String(o.arguments(call.ToolCall)))
	}
	failure := errPanicked
	defer func() { o.end(s, failure) }()

	result, err = next(ctx, call)
	if failure = err; err == nil && result.Status == model.StatusError {
		failure = errErrorResult
	}
	if err == nil && o.captures(s) {
		s.SetAttributes(semconv.GenAIToolCallResultKey.String(o.clean(result.Text(), maxText)))
	}
	return result, err
}

// title names a span as the conventions do.
func (o *observer) title(operation attribute.KeyValue, subject string) string {
	if subject == "" {
		return operation.Value.AsString()
	}
	return operation.Value.AsString() + " " + o.name(subject)
}
