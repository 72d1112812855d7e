package telemetry

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	closeLimit = 5 * time.Second
	// A span with content can take 200 KB, and collectors refuse large requests.
	contentBatch = 32
)

// The exporters' own minute of retries would hold up every exit while a collector is down.
var retries = otlptracehttp.RetryConfig{Enabled: true, InitialInterval: 250 * time.Millisecond, MaxInterval: time.Second, MaxElapsedTime: 2 * time.Second}

// pipeline exports in the background, to each destination on its own.
type pipeline struct {
	tracers      *sdktrace.TracerProvider
	meters       *sdkmetric.MeterProvider
	destinations []*destination
	texts        *texts

	// abandoned ends when Close has waited long enough.
	abandoned context.Context
	abandon   context.CancelFunc
	closing   sync.Once

	reporting sync.Mutex
	onError   func(error)
}

func newPipeline(ctx context.Context, to endpoints, config Config, texts *texts) (*pipeline, error) {
	service, err := describeService(ctx, config)
	if err != nil {
		return nil, errors.New("OTEL_RESOURCE_ATTRIBUTES is not valid; write KEY=VALUE,KEY=VALUE")
	}
	p := &pipeline{tracers: sdktrace.NewTracerProvider(sdktrace.WithResource(service)), texts: texts, onError: config.OnError}
	p.abandoned, p.abandon = context.WithCancel(context.WithoutCancel(ctx))

	var errs [3]error
	if to.traces != "" {
		errs[0] = p.addTraces(ctx, to.traces, "check that the collector runs at OTEL_EXPORTER_OTLP_ENDPOINT")
	}
	if to.langfuse != "" {
		errs[1] = p.addTraces(ctx, to.langfuse, "check LANGFUSE_HOST, LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY", langfuseOptions()...)
	}
	options := []sdkmetric.Option{sdkmetric.WithResource(service)}
	if to.metrics != "" {
		var reader sdkmetric.Reader
		if reader, errs[2] = p.addMetrics(ctx, to.metrics); reader != nil {
			options = append(options, sdkmetric.WithReader(reader))
		}
	}
	p.meters = sdkmetric.NewMeterProvider(options...)
	if err := errors.Join(errs[:]...); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// langfuseOptions also keep the collector's headers and certificates from Langfuse.
func langfuseOptions() []otlptracehttp.Option {
	return []otlptracehttp.Option{
		otlptracehttp.WithHeaders(map[string]string{
			"Authorization":                "Basic " + langfuseToken(),
			"x-langfuse-ingestion-version": "4",
		}),
		otlptracehttp.WithCompression(otlptracehttp.GzipCompression),
		otlptracehttp.WithTLSClientConfig(nil),
	}
}

func (p *pipeline) addTraces(ctx context.Context, address, remedy string, options ...otlptracehttp.Option) error {
	exporter, err := otlptracehttp.New(ctx, append(options, otlptracehttp.WithEndpointURL(address), otlptracehttp.WithRetry(retries))...)
	if err != nil {
		return fmt.Errorf("cannot export to %s: %w", address, err)
	}
	var batching []sdktrace.BatchSpanProcessorOption
	if p.texts.content {
		batching = append(batching, sdktrace.WithMaxExportBatchSize(contentBatch))
	}
	d := &destination{pipeline: p, address: address, remedy: remedy}
	queue := sdktrace.NewBatchSpanProcessor(spanExporter{exporter, d}, batching...)
	p.tracers.RegisterSpanProcessor(spanCounter{queue, d})
	d.shutdown, p.destinations = queue.Shutdown, append(p.destinations, d)
	return nil
}

func (p *pipeline) addMetrics(ctx context.Context, address string) (sdkmetric.Reader, error) {
	exporter, err := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(address), otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig(retries)))
	if err != nil {
		return nil, fmt.Errorf("cannot export to %s: %w", address, err)
	}
	d := &destination{pipeline: p, address: address, remedy: "if the collector takes only traces, set OTEL_METRICS_EXPORTER=none"}
	reader := sdkmetric.NewPeriodicReader(metricExporter{exporter, d})
	d.shutdown, p.destinations = reader.Shutdown, append(p.destinations, d)
	return reader, nil
}

func (p *pipeline) close() {
	p.closing.Do(func() {
		defer p.abandon()
		defer time.AfterFunc(closeLimit, p.abandon).Stop()
		var all sync.WaitGroup
		for _, d := range p.destinations {
			all.Go(d.close)
		}
		all.Wait()
	})
}

func (p *pipeline) report(err error) {
	p.reporting.Lock()
	defer p.reporting.Unlock()
	p.onError(err)
}
