package telemetry_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/telemetry"
	"github.com/deepstep-go/deepstep/tool"
)

func TestMain(m *testing.M) {
	// The tests must not export to a developer's own collector.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") || strings.HasPrefix(name, "LANGFUSE_") {
			_ = os.Unsetenv(name)
		}
	}
	goleak.VerifyTestMain(m)
}

type object = map[string]any

type recording struct {
	*tracetest.SpanRecorder
	t      *testing.T
	tracer trace.Tracer
}

func record(t *testing.T, cfg telemetry.Config) (context.Context, recording) {
	r := recording{SpanRecorder: tracetest.NewSpanRecorder(), t: t}
	cfg.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r))
	r.tracer = cfg.TracerProvider.Tracer("user")
	tracing, err := telemetry.Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.Len(t, r.Ended(), len(r.Started()), "every span ends") })
	return tracing.Context(t.Context()), r
}

// tree shows the spans under their parents, with any outcome but the usual, and their decisions.
func (r recording) tree() string {
	var text strings.Builder
	var show func(parent trace.SpanID, indent string)
	show = func(parent trace.SpanID, indent string) {
		for _, s := range r.Started() {
			if s.Parent().SpanID() != parent {
				continue
			}
			text.WriteString("\n" + indent + s.Name())
			attrs := plain(s.Attributes())
			for _, key := range []string{"deepstep.purpose", "deepstep.outcome", "error.type", "deepstep.decisions"} {
				if value := attrs[key]; value != nil && value != "finished" {
					fmt.Fprint(&text, " | ", value)
				}
			}
			show(s.SpanContext().SpanID(), indent+"  ")
		}
	}
	show(trace.SpanID{}, "")
	return text.String()
}

// last returns the attributes of the latest span of that name.
func (r recording) last(name string) (attrs object) {
	for _, s := range r.Ended() {
		if s.Name() == name {
			attrs = plain(s.Attributes())
		}
	}
	require.NotNil(r.t, attrs, "no span %q in %s", name, r.tree())
	return attrs
}

// everything is all the text that an exporter would get.
func (r recording) everything() string {
	var text strings.Builder
	for _, s := range r.Ended() {
		fmt.Fprintln(&text, s.Name(), s.Status().Description, plain(s.Attributes()))
		for _, event := range s.Events() {
			fmt.Fprintln(&text, event.Name, plain(event.Attributes))
		}
	}
	return text.String()
}

func plain(attrs []attribute.KeyValue) object {
	values := object{}
	for _, attr := range attrs {
		values[string(attr.Key)] = attr.Value.AsInterface()
	}
	return values
}

func calls(name string, args object) model.Message {
	return model.Assistant("", modeltest.Call(name, args))
}

func costing(in, out int, reply model.Message) model.Message {
	reply.Usage = &model.Usage{InputTokens: in, OutputTokens: out}
	return reply
}

type textArgs struct {
	Text string `json:"text"`
}

var echo = tool.New("echo", "Repeats text.", func(_ context.Context, args textArgs) (string, error) { return args.Text, nil })

func newAgent(t *testing.T, cfg react.Config) *react.Agent {
	agent, err := react.New(cfg)
	require.NoError(t, err)
	return agent
}

func run(ctx context.Context, t *testing.T, agent *react.Agent, prompt string) {
	t.Helper()
	_, err := agent.Invoke(ctx, react.Say(prompt))
	require.NoError(t, err)
}
