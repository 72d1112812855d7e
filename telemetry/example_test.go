package telemetry_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/telemetry"
)

func scriptedAgent() *react.Agent {
	agent, err := react.New(react.Config{Model: modeltest.Script(model.Assistant("Hello."))})
	if err != nil {
		log.Fatal(err)
	}
	return agent
}

// The environment says where the spans go.
func Example() {
	ctx, agent := context.Background(), scriptedAgent()

	t, err := telemetry.Start(ctx, telemetry.Config{Service: "researcher"})
	if err != nil {
		log.Fatal(err)
	}
	defer t.Close()

	result, err := agent.Invoke(t.Context(ctx), react.Say("Hi."))
	fmt.Println(result.State.Answer(), err)
	// Output: Hello. <nil>
}

// A program that has set up OpenTelemetry passes its own provider.
func Example_ownProvider() {
	ctx, spans := context.Background(), tracetest.NewSpanRecorder()

	t, err := telemetry.Start(ctx, telemetry.Config{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := scriptedAgent().Invoke(t.Context(ctx), react.Say("Hi.")); err != nil {
		log.Fatal(err)
	}
	for _, span := range spans.Started() {
		fmt.Println(span.Name())
	}
	// Output:
	// invoke_agent
	// node model
	// chat script
}
