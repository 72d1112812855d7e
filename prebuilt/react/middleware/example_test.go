package middleware_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
)

func Example() {
	scripted := modeltest.New(func(context.Context, model.Request) (model.Message, error) { return model.Message{}, model.ErrNotFound })
	backup := modeltest.Script(model.Assistant("I will write to them."))

	agent, err := react.New(react.Config{Model: scripted, Middleware: []react.Middleware{
		middleware.PII(middleware.PIIConfig{Kind: middleware.PIIEmail}),
		middleware.ModelCallLimit(middleware.ModelCallLimitConfig{PerRun: 20}),
		middleware.ModelFallback(backup),
		middleware.ModelRetry(middleware.ModelRetryConfig{}),
	}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(context.Background(), react.Say("Thank sales@example.com."))
	if err != nil {
		log.Fatal(err)
	}
	for _, message := range result.State.Messages {
		fmt.Println(message.Text())
	}
	// Output:
	// Thank [REDACTED_EMAIL].
	// I will write to them.
}

func ExamplePIIConfig_Clean() {
	cards := middleware.PIIConfig{Kind: middleware.PIICreditCard, Strategy: middleware.PIIMask}
	text, err := cards.Clean("Charge 4111 1111 1111 1111.")
	fmt.Println(text, err)
	// Output: Charge **** **** **** 1111. <nil>
}
