// Package telemetry traces graphs and agents with OpenTelemetry, under its GenAI
// conventions. It exports over OTLP/HTTP and to Langfuse.
//
// Call [Start] once, and run with the context from [Telemetry.Context]. Every graph,
// node, model call and tool call under that context gets a span, however deeply it is
// nested. Prompts, replies, arguments and the texts of errors are left out unless
// Config.Content asks for them.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0" // the last with the GenAI names
	"go.opentelemetry.io/otel/trace"

	"github.com/deepstep-go/deepstep/internal/observe"
	"github.com/deepstep-go/deepstep/internal/version"
)

const module = "github.com/deepstep-go/deepstep"

// Config holds the settings. The zero value takes them all from the environment.
type Config struct {
	// Service names the program, unless OTEL_SERVICE_NAME does. It defaults to the
	// name of the executable.
	Service string
	// Version is the program's, and so its agents'. It defaults to the main module's.
	Version string

	// Content adds prompts, replies, tools' arguments and results, and the texts of
	// errors. So does OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true.
	Content bool
	// Secrets are masked wherever they occur, as are the values of the environment's
	// variables whose names mark them as keys, tokens or passwords.
	Secrets []string

	// OnError hears when an export starts to fail, and from Close how many spans were
	// lost. It is called on no run's goroutine, and one call at a time. It defaults to
	// a warning through log/slog.
	OnError func(error)

	// TracerProvider and MeterProvider are for a program that has set up OpenTelemetry
	// itself, and will shut it down. With either, no address is read from the
	// environment.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// Telemetry traces runs. It is safe for concurrent use.
type Telemetry struct {
	// observer is nil if tracing is off, and pipeline unless the exporters are ours.
	observer *observer
	pipeline *pipeline
}

// Start sets up tracing. It exports to the collector at OTEL_EXPORTER_OTLP_ENDPOINT,
// and to Langfuse if LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY are set. With neither,
// and no provider in config, tracing is off.
//
// Start contacts no server and sets no global. Its error is for a variable that
// cannot work.
func Start(ctx context.Context, config Config) (_ *Telemetry, err error) {
	t := &Telemetry{}
	program, library := versions()
	config.Version = cmp.Or(config.Version, program)
	if config.OnError == nil {
		config.OnError = func(err error) { slog.Warn(err.Error()) }
	}
	texts := newTexts(config)

	if config.TracerProvider == nil && config.MeterProvider == nil {
		to, err := readEndpoints()
		if err != nil {
			return nil, fmt.Errorf("telemetry: %w", err)
		} else if to == (endpoints{}) {
			return t, nil
		}
		if t.pipeline, err = newPipeline(ctx, to, config, texts); err != nil {
			return nil, fmt.Errorf("telemetry: %w", err)
		}
		config.TracerProvider, config.MeterProvider = t.pipeline.tracers, t.pipeline.meters
	}
	if t.observer, err = newObserver(config, library, texts); err != nil {
		t.Close()
		return nil, fmt.Errorf("telemetry: %w", err)
	}
	return t, nil
}

// Context returns a context whose runs are traced, or ctx if tracing is off. A span
// that ctx has becomes their parent.
func (t *Telemetry) Context(ctx context.Context) context.Context {
	if t.observer == nil {
		return ctx
	}
	return observe.With(ctx, t.observer)
}

// Destinations returns the addresses that Start exports to, without credentials.
func (t *Telemetry) Destinations() (addresses []string) {
	if t.pipeline != nil {
		for _, d := range t.pipeline.destinations {
			addresses = append(addresses, d.address)
		}
	}
	return addresses
}

// Close sends what is waiting, for five seconds at most, and tells Config.OnError of
// what was lost. Call it before the program exits.
func (t *Telemetry) Close() {
	if t.pipeline != nil {
		t.pipeline.close()
	}
}

func describeService(ctx context.Context, config Config) (*resource.Resource, error) {
	_, library := versions()
	return resource.New(ctx,
		resource.WithAttributes(
			semconv.ServiceName(cmp.Or(config.Service, filepath.Base(os.Args[0]))),
			semconv.ServiceVersion(config.Version),
			attribute.String("deepstep.version", library)),
		resource.WithTelemetrySDK(), resource.WithProcessRuntimeVersion(), resource.WithFromEnv())
}

func versions() (program, library string) {
	if build, ok := debug.ReadBuildInfo(); ok {
		program = build.Main.Version
	}
	return cmp.Or(program, "(devel)"), version.Deepstep()
}
