package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/deepstep-go/deepstep/telemetry"
)

// observed is the deep lab, traced, on a shorter question. The agent does not change:
// tracing comes with the context.
func observed(ctx context.Context, l *lab) error {
	const parts = 2
	tracing, err := telemetry.Start(ctx, telemetry.Config{Service: "deepstep-lab", OnError: l.warn})
	if err != nil {
		return err
	}
	defer tracing.Close()
	if to := tracing.Destinations(); len(to) > 0 {
		l.say("Exporting to %s.", strings.Join(to, " and "))
		return researchDeeply(tracing.Context(ctx), l, parts)
	}

	// The environment names no collector, so a provider of our own keeps the spans.
	recorder := tracetest.NewSpanRecorder()
	local, err := telemetry.Start(ctx, telemetry.Config{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))})
	if err != nil {
		return err
	}
	err = researchDeeply(local.Context(ctx), l, parts)

	children := spanTree{}
	for _, span := range recorder.Started() {
		parent := span.Parent().SpanID()
		children[parent] = append(children[parent], span)
	}
	if len(children) > 0 {
		l.say("\n== Spans ==")
		children.print(l, trace.SpanID{}, "")
		l.say("\nTo export them instead, set OTEL_EXPORTER_OTLP_ENDPOINT or the LANGFUSE_ keys in .env.")
	}
	return err
}

// spanTree lists the children of each span.
type spanTree map[trace.SpanID][]sdktrace.ReadOnlySpan

func (tree spanTree) print(l *lab, parent trace.SpanID, indent string) {
	for _, span := range tree[parent] {
		l.say("%-48s %8s%s", indent+span.Name(), span.EndTime().Sub(span.StartTime()).Round(time.Millisecond), details(span))
		tree.print(l, span.SpanContext().SpanID(), indent+"  ")
	}
}

// details picks out a span's tokens, its error, and where a model call's time went.
func details(span sdktrace.ReadOnlySpan) (text string) {
	for _, attr := range span.Attributes() {
		if name, ok := strings.CutPrefix(string(attr.Key), "gen_ai.usage."); ok {
			text += fmt.Sprintf("  %s=%d", name, attr.Value.AsInt64())
		} else if name, ok := strings.CutPrefix(string(attr.Key), "deepstep.time."); ok {
			text += fmt.Sprintf("  %s=%.1fs", name, attr.Value.AsFloat64())
		} else if attr.Key == "error.type" {
			text += "  error=" + attr.Value.AsString()
		}
	}
	return text
}
