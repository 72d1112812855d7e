// Package middleware holds ready-made middleware for react and deep agents.
package middleware

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/tool"
)

// Todo is one step of an agent's plan.
type Todo struct {
	Content string     `json:"content"`
	Status  TodoStatus `json:"status"`
}

// String returns the step as a line of a list, such as "[pending] Write the report".
func (t Todo) String() string { return "[" + string(t.Status) + "] " + t.Content }

// TodoStatus says how far a step has got.
type TodoStatus string

// The states of a step.
const (
	TodoPending    TodoStatus = "pending"
	TodoInProgress TodoStatus = "in_progress"
	TodoCompleted  TodoStatus = "completed"
)

// Todos is the channel that holds the plan. Sub-agents do not share it.
var Todos = state.Value[[]Todo]("todos")

const (
	writeTodos = "write_todos"
	todoPrompt = "For a job of three or more steps, first list the steps with write_todos. " +
		"Keep one in_progress, and mark it completed as soon as it is. Skip the list for a simple job."
)

type todoList struct{ tool *tool.Tool }

type todoArgs struct {
	Todos []Todo `json:"todos" jsonschema:"The whole list; it replaces the old one."`
}

// TodoList lets the model keep a plan in Todos, with the tool write_todos.
func TodoList() react.Middleware {
	return todoList{tool.New(writeTodos, "Record your plan and its progress. Call it at most once a turn.", replaceTodos,
		tool.InState(),
		tool.Refine(func(s *jsonschema.Schema) {
			s.Properties["todos"].Items.Properties["status"].Enum = []any{string(TodoPending), string(TodoInProgress), string(TodoCompleted)}
		}))}
}

func (todoList) Name() string              { return "TodoListMiddleware" }
func (m todoList) Tools() []*tool.Tool     { return []*tool.Tool{m.tool} }
func (todoList) Channels() []state.Channel { return []state.Channel{Todos} }

func (todoList) WrapModelCall(ctx context.Context, call react.ModelCall, next react.ModelHandler) (react.ModelResult, error) {
	call.System = slices.Concat(call.System, model.Text(todoPrompt))
	return next(ctx, call)
}

func replaceTodos(ctx context.Context, args todoArgs) (string, error) {
	messages, err := react.Messages.Read(ctx)
	if err != nil {
		return "", tool.Fatal(err)
	}
	if callsInLastReply(messages, writeTodos) > 1 {
		return "", errors.New("the list is unchanged, because write_todos was called more than once in this turn; call it once with the whole list")
	}
	completed := 0
	for _, todo := range args.Todos {
		if todo.Status == TodoCompleted {
			completed++
		}
	}
	return fmt.Sprintf("Saved: %d of %d steps completed.", completed, len(args.Todos)), tool.Fatal(graph.Write(ctx, Todos.Write(args.Todos)))
}

func callsInLastReply(messages []model.Message, name string) (count int) {
	for _, message := range slices.Backward(messages) {
		if message.Role != model.RoleAssistant {
			continue
		}
		for _, call := range message.ToolCalls {
			if call.Name == name {
				count++
			}
		}
		break
	}
	return count
}
