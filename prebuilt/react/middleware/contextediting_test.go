package middleware_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	at "github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/tool"
)

// bulky returns a tool whose results are of 1,000 tokens.
func bulky(name string) *tool.Tool {
	result := strings.Repeat("x", 4000)
	return tool.New(name, "", func(context.Context, at.TextArgs) (string, error) { return result, nil })
}

// clearedIn marks each result: x if it is whole, - if cleared, and _ if its call is too.
func clearedIn(messages []model.Message) (marks string) {
	args := map[string]string{}
	for _, m := range messages {
		for _, call := range m.ToolCalls {
			args[call.ID] = string(call.Args)
		}
		switch {
		case m.Role != model.RoleTool:
		case args[m.ToolCallID] == "{}":
			marks += "_"
		case m.Text() == "[cleared]":
			marks += "-"
		default:
			marks += "x"
		}
	}
	return marks
}

func TestContextEditing(t *testing.T) {
	type settings = middleware.ContextEditingConfig
	for name, c := range map[string]struct {
		config      settings
		window      int
		turns, want string
	}{
		"within the default":    {settings{}, 1_000_000, "a a a a a a", "xxxxxx"},
		"above the trigger":     {settings{Trigger: 5000}, 0, "a a a a a a", "---xxx"},
		"a smaller window":      {settings{}, 8000, "a a a a a a", "---xxx"},
		"keep one":              {settings{Trigger: 1, Keep: 1}, 0, "a a a", "--x"},
		"unseen results stay":   {settings{Trigger: 1, Keep: -1}, 0, "a a aaaaa", "--xxxxx"},
		"exclusions and inputs": {settings{Trigger: 1, Keep: 1, ExcludeTools: []string{"b"}, ClearInputs: true}, 0, "ab ba a", "_xx_x"},
		"at least so much":      {settings{Trigger: 6000, Keep: 1, ClearAtLeast: 1500}, 0, "a a a a a a", "--xxxx"},
		"and enough to fit":     {settings{Trigger: 3500, Keep: 1, ClearAtLeast: 1}, 0, "a a a a a a", "---xxx"},
	} {
		t.Run(name, func(t *testing.T) {
			var replies []model.Message
			for i, turn := range strings.Fields(c.turns) {
				reply := model.Assistant("")
				for j, name := range turn {
					reply.ToolCalls = append(reply.ToolCalls, at.Text(string(name), fmt.Sprint(i, j)))
				}
				replies = append(replies, reply)
			}
			// The script ends here, so the last request fails and can be made again.
			m := modeltest.Script(replies...).With(modeltest.Config{Window: cmp.Or(c.window, -1)})
			start := at.Restarts(t, react.Config{Model: m, Tools: []*tool.Tool{bulky("a"), bulky("b")}, Middleware: []react.Middleware{middleware.ContextEditing(c.config)}})

			_, err := tryRun(t, start())
			require.Error(t, err)
			assert.Equal(t, c.want, clearedIn(at.LastRequest(m).Messages))

			_, err = start().Resume(t.Context(), at.Thread)
			require.Error(t, err)
			assert.Equal(t, c.want, clearedIn(at.LastRequest(m).Messages), "after a restart")
			assert.Equal(t, strings.Repeat("x", len(c.want)), clearedIn(at.State(t, start()).State.Messages), "the thread keeps all")
		})
	}
}

// BenchmarkContextEditing gives the cost of a turn, with nothing to clear and with much.
func BenchmarkContextEditing(b *testing.B) {
	for _, turns := range []int{100, 1000} {
		for _, trigger := range []int{1 << 30, 5000} {
			b.Run(fmt.Sprintf("turns=%d/trigger=%d", turns, trigger), func(b *testing.B) {
				m := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
					if len(req.Messages) > 2*turns {
						return model.Assistant("done"), nil
					}
					return model.Assistant("", at.Text("a", fmt.Sprint(len(req.Messages)))), nil
				}).With(modeltest.Config{Window: -1, NoRecording: true})
				editing := middleware.ContextEditing(middleware.ContextEditingConfig{Trigger: trigger})
				agent, err := react.New(react.Config{Model: m, Tools: []*tool.Tool{bulky("a")}, Middleware: []react.Middleware{editing}})
				require.NoError(b, err)
				for b.Loop() {
					_, err := agent.Invoke(b.Context(), react.Say("go"))
					require.NoError(b, err)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*turns), "µs/turn")
			})
		}
	}
}
