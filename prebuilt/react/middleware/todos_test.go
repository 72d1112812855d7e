package middleware_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func write(content, status string) model.ToolCall {
	return at.Call("write_todos", fmt.Sprintf(`{"todos":[{"content":%q,"status":%q}]}`, content, status))
}

func TestTodoList(t *testing.T) {
	first := []middleware.Todo{{Content: "a", Status: middleware.TodoPending}}
	for name, c := range map[string]struct {
		calls  []model.ToolCall
		result string
		todos  []middleware.Todo
	}{
		"a call replaces the list": {[]model.ToolCall{write("b", "completed")}, "^tool: .*1 of 1", []middleware.Todo{{Content: "b", Status: middleware.TodoCompleted}}},
		"an empty list clears it":  {[]model.ToolCall{at.Call("write_todos", `{"todos":[]}`)}, "^tool: ", []middleware.Todo{}},
		"two calls both fail":      {[]model.ToolCall{write("b", "pending"), write("c", "pending")}, "^error: .*more than once", first},
		"an unknown status fails":  {[]model.ToolCall{write("b", "soon")}, "^error: .*in_progress", first},
	} {
		t.Run(name, func(t *testing.T) {
			m := modeltest.Script(model.Assistant("", write("a", "pending")), model.Assistant("", c.calls...), model.Assistant("done"))
			start := at.Restarts(t, react.Config{Model: m, SystemPrompt: "base", Middleware: []react.Middleware{middleware.TodoList()}})

			results := at.Results(at.Run(t, start()).State.Messages)[1:]

			require.Len(t, results, len(c.calls))
			for _, result := range results {
				assert.Regexp(t, c.result, result)
			}
			todos, err := middleware.Todos.From(at.State(t, start()).Values)
			require.NoError(t, err)
			assert.ElementsMatch(t, c.todos, todos)
			system := at.LastRequest(m).System
			require.Len(t, system, 2)
			assert.Equal(t, "base", system[0].Text)
			assert.Contains(t, system[1].Text, "write_todos")
		})
	}
}
