package telemetry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/deepstep-go/deepstep/internal/modelinfo"
	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/stream"
)

type chatFunc = func(context.Context, model.Model, model.Request) (model.Message, error)

// ObserveChat stands around every model.Chat.
func (o *observer) ObserveChat(ctx context.Context, m model.Model, req model.Request, next chatFunc) (reply model.Message, err error) {
	info := modelinfo.Known(ctx, m)
	s := &span{}
	ctx = o.start(ctx, s, o.title(semconv.GenAIOperationNameChat, info.Name), trace.SpanKindClient,
		append(o.identity(info), semconv.GenAIOperationNameChat)...)
	if s.IsRecording() {
		s.SetAttributes(o.request(ctx, req)...)
	}
	failure := errPanicked
	defer func() { o.end(s, failure) }()

	began := time.Now()
	reply, err = next(model.WithTiming(ctx, s.timed), m, req)
	took := time.Since(began)

	if info.Name == "" && err == nil { // its provider has to be asked
		info, _ = m.Describe(ctx)
		s.SetName(o.title(semconv.GenAIOperationNameChat, info.Name))
		s.SetAttributes(o.identity(info)...)
	}
	s.used(reply.Usage)
	o.measure(ctx, info, took, reply.Usage, err)
	s.SetAttributes(semconv.GenAIResponseID(reply.ID), semconv.GenAIResponseFinishReasons(finishReason(reply)))
	// A turn is muted while its reply has yet to be redacted.
	if o.captures(s) && (!stream.Muted(ctx) || observe.Purpose(ctx) != "") {
		s.SetAttributes(o.output(reply))
	}
	failure = err
	return reply, err
}

func (o *observer) identity(info model.Info) []attribute.KeyValue {
	return []attribute.KeyValue{semconv.GenAIProviderNameKey.String(providerOf(info)), semconv.GenAIRequestModel(o.name(info.Name))}
}

func providerOf(info model.Info) string { return cmp.Or(info.Provider, "unknown") }

func (o *observer) request(ctx context.Context, req model.Request) []attribute.KeyValue {
	attrs := []attribute.KeyValue{attribute.String("deepstep.prompt.version", promptVersion(req))}
	if purpose := observe.Purpose(ctx); purpose != "" {
		attrs = append(attrs, attribute.String("deepstep.purpose", purpose))
	}
	if req.MaxTokens > 0 {
		attrs = append(attrs, semconv.GenAIRequestMaxTokens(req.MaxTokens))
	}
	if req.Temperature != nil {
		attrs = append(attrs, semconv.GenAIRequestTemperature(*req.Temperature))
	}
	if len(req.Format) > 0 {
		attrs = append(attrs, semconv.GenAIOutputTypeJSON)
	}
	if o.content {
		attrs = append(attrs, o.input(req)...)
	}
	return attrs
}

// promptVersion changes when the system prompt or a tool's definition does.
func promptVersion(req model.Request) string {
	sum := sha256.New()
	for _, block := range req.System {
		fmt.Fprintf(sum, "%s\x00", block.Text)
	}
	for _, t := range req.Tools {
		fmt.Fprintf(sum, "%s\x00%s\x00%s\x00", t.Name, t.Description, t.Parameters)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}

func (s *span) timed(t model.Timing) {
	s.SetAttributes(
		attribute.Float64("deepstep.time.queue", t.Queue.Seconds()), attribute.Float64("deepstep.time.load", t.Load.Seconds()),
		attribute.Float64("deepstep.time.prompt", t.Prompt.Seconds()), attribute.Float64("deepstep.time.generate", t.Generate.Seconds()))
}

// used records a call's tokens, and adds them to the totals of the spans around it.
func (s *span) used(usage *model.Usage) {
	if usage == nil {
		return
	}
	s.SetAttributes(semconv.GenAIUsageInputTokens(usage.InputTokens), semconv.GenAIUsageOutputTokens(usage.OutputTokens))
	if usage.CachedTokens > 0 {
		s.SetAttributes(semconv.GenAIUsageCacheReadInputTokens(usage.CachedTokens))
	}
	for outer := s.parent; outer != nil; outer = outer.parent {
		outer.inputTokens.Add(int64(usage.InputTokens))
		outer.outputTokens.Add(int64(usage.OutputTokens))
	}
}

func (o *observer) measure(ctx context.Context, info model.Info, took time.Duration, usage *model.Usage, err error) {
	provider := genaiconv.ProviderNameAttr(providerOf(info))
	attrs := []attribute.KeyValue{semconv.GenAIRequestModel(o.name(info.Name))}
	if usage != nil {
		o.tokens.Record(ctx, int64(usage.InputTokens), genaiconv.OperationNameChat, provider, genaiconv.TokenTypeInput, attrs...)
		o.tokens.Record(ctx, int64(usage.OutputTokens), genaiconv.OperationNameChat, provider, genaiconv.TokenTypeOutput, attrs...)
	}
	if outcomeOf(err) == failed {
		attrs = append(attrs, errorType(err))
	}
	o.duration.Record(ctx, took.Seconds(), genaiconv.OperationNameChat, provider, attrs...)
}

func finishReason(reply model.Message) string {
	switch {
	case reply.Incomplete:
		return "error"
	case len(reply.ToolCalls) > 0:
		return "tool_call"
	}
	return cmp.Or(string(reply.Stop), "stop")
}
