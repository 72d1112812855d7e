package telemetry

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// destination is one address. It reports its own failures, which the SDK would hand
// to a global handler or, for a full queue, to nobody.
type destination struct {
	pipeline        *pipeline
	address, remedy string
	shutdown        func(context.Context) error

	failing atomic.Bool
	// unsent counts the spans that have ended and not been accepted.
	unsent atomic.Int64
}

// send runs one export and reports whether it worked. An outage is told of once.
func (d *destination) send(ctx context.Context, export func(context.Context) error) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.pipeline.abandoned, cancel)()

	err := export(ctx)
	if wasFailing := d.failing.Swap(err != nil); err != nil && !wasFailing {
		cause := "it did not answer in time"
		if ctx.Err() == nil {
			cause = d.pipeline.texts.clean(strings.Join(strings.Fields(err.Error()), " "), maxError)
		}
		d.pipeline.report(fmt.Errorf("telemetry: cannot export to %s (%s); %s", d.address, cause, d.remedy))
	}
	return err == nil
}

func (d *destination) close() {
	if err := d.shutdown(context.Background()); err != nil { // send keeps it to the deadline
		d.pipeline.report(fmt.Errorf("telemetry: closing the export to %s: %w", d.address, err))
	}
	switch lost := d.unsent.Load(); {
	case lost == 0:
	case d.failing.Load():
		d.pipeline.report(fmt.Errorf("telemetry: %d spans did not reach %s", lost, d.address))
	default:
		d.pipeline.report(fmt.Errorf("telemetry: %d spans did not reach %s; if it was up, raise OTEL_BSP_MAX_QUEUE_SIZE", lost, d.address))
	}
}

type spanCounter struct {
	sdktrace.SpanProcessor
	to *destination
}

func (c spanCounter) OnEnd(span sdktrace.ReadOnlySpan) {
	if span.SpanContext().IsSampled() {
		c.to.unsent.Add(1)
	}
	c.SpanProcessor.OnEnd(span)
}

type spanExporter struct {
	sdktrace.SpanExporter
	to *destination
}

func (e spanExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if e.to.send(ctx, func(ctx context.Context) error { return e.SpanExporter.ExportSpans(ctx, spans) }) {
		e.to.unsent.Add(-int64(len(spans)))
	}
	return nil
}

type metricExporter struct {
	sdkmetric.Exporter
	to *destination
}

func (e metricExporter) Export(ctx context.Context, metrics *metricdata.ResourceMetrics) error {
	if len(metrics.ScopeMetrics) > 0 {
		e.to.send(ctx, func(ctx context.Context) error { return e.Exporter.Export(ctx, metrics) })
	}
	return nil
}
