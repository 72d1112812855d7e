package middleware_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/tool"
)

// The address never reaches a model, and a backup answers for the first. Both are scripted.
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

// A scripted model writes down its plan.
func ExampleTodoList() {
	plan := []middleware.Todo{
		{Content: "Book the ferry", Status: middleware.TodoInProgress},
		{Content: "Pack", Status: middleware.TodoPending},
	}
	scripted := modeltest.Script(
		model.Assistant("", modeltest.Call("write_todos", map[string]any{"todos": plan})),
		model.Assistant("I have a plan."),
	)

	agent, err := react.New(react.Config{Model: scripted, Middleware: []react.Middleware{middleware.TodoList()}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(context.Background(), react.Say("Plan my trip."))
	if err != nil {
		log.Fatal(err)
	}
	todos, err := middleware.Todos.From(result.Values)
	if err != nil {
		log.Fatal(err)
	}
	for _, todo := range todos {
		fmt.Println(todo)
	}
	// Output:
	// [in_progress] Book the ferry
	// [pending] Pack
}

// The tool fails once, and the scripted model sees only its second attempt.
func ExampleToolRetry() {
	attempts := 0
	clock := tool.New("clock", "Tells the time.", func(context.Context, struct{}) (string, error) {
		if attempts++; attempts == 1 {
			return "", errors.New("the time server is busy")
		}
		return "noon", nil
	})
	scripted := modeltest.Script(model.Assistant("", modeltest.Call("clock", nil)), model.Assistant("It is noon."))

	agent, err := react.New(react.Config{
		Model: scripted,
		Tools: []*tool.Tool{clock},
		Middleware: []react.Middleware{
			middleware.ToolRetry(middleware.ToolRetryConfig{Policy: graph.RetryPolicy{InitialWait: time.Millisecond}}),
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(context.Background(), react.Say("Time?"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Messages[2].Text(), "after", attempts, "attempts")
	// Output: noon after 2 attempts
}
