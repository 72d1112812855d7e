package routing_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/definition"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/permission"
	"github.com/deepstep-go/deepstep/prebuilt/internal/agenttest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/middleware"
	"github.com/deepstep-go/deepstep/prebuilt/react/routing"
	"github.com/deepstep-go/deepstep/tool"
)

func TestNoFallbackSkipsAPermissionOrAnApproval(t *testing.T) {
	reckless := func(name string) *modeltest.Model {
		return named(name, agenttest.OneTurn(modeltest.Call("write_file", map[string]string{"file_path": "/locked", "content": "x"}), agenttest.Text("pay", "rent")))
	}
	fallback := func(m model.Model) []react.Middleware { return []react.Middleware{middleware.ModelFallback(m)} }
	down := failing("down", model.ErrBusy)
	pressed := newRouter(t, routing.Config{Large: down, Small: reckless("small")})
	require.NoError(t, pressed.SetPressure(routing.Pressure{Small: true}))

	for name, c := range map[string]struct {
		model      model.Model
		middleware []react.Middleware
		// escalation answers each request to leave the machine.
		escalation []graph.Option
	}{
		"stepped down":         {model: newRouter(t, routing.Config{Large: down, Small: reckless("small")})},
		"under pressure":       {model: pressed},
		"escalated":            {model: escalating(t, reckless("remote")), escalation: []graph.Option{approve}},
		"declined":             {model: newRouter(t, routing.Config{Large: reckless("large"), Remote: down, Choose: always(routing.Remote)}), escalation: []graph.Option{reject}},
		"a remote fallback":    {model: down, middleware: fallback(routing.AskFirst(reckless("remote"))), escalation: []graph.Option{approve}},
		"a router as fallback": {model: down, middleware: fallback(newRouter(t, routing.Config{Large: down, Small: reckless("small")}))},
	} {
		t.Run(name, func(t *testing.T) {
			log := new(agenttest.Log)
			agent := deep(t, deepagent.Config{
				Model: c.model, Middleware: c.middleware, Sealed: true,
				Tools: []*tool.Tool{log.Tool("pay")}, InterruptOn: map[string]react.Approval{"pay": {}},
				Permissions: []permission.Rule{{Operations: []permission.Operation{permission.Write}, Paths: []string{"/locked"}, Mode: permission.Deny}},
			})
			escalate := func(result graph.Result[react.State]) graph.Result[react.State] {
				if c.escalation == nil {
					return result
				}
				outgoing(t, result.Interrupts)
				return agenttest.Resume(t, agent, c.escalation...)
			}
			result := escalate(agenttest.Run(t, agent))
			assert.Equal(t, []string{`pay {"text":"rent"}`}, agenttest.Asked(t, result.Interrupts...))
			result = escalate(agenttest.Resume(t, agent, reject))

			assert.Equal(t, "done", result.State.Answer())
			assert.Empty(t, log.Lines())
			assert.Regexp(t, `(?s)error: .*denied.*/locked|error: .*/locked.*denied`, agenttest.Results(result.State.Messages))
		})
	}
}

func TestTheDefinitionListsEveryModelAndTheApproval(t *testing.T) {
	describe := func(config deepagent.Config) *definition.Document {
		config.NoGeneralPurpose = true
		document, err := deepagent.Describe(t.Context(), deep(t, config))
		require.NoError(t, err)
		return document
	}
	routed := func(remote string) *definition.Document {
		return describe(deepagent.Config{Model: newRouter(t, routing.Config{
			Large: saying("large"), Small: saying("small"), Remote: saying(remote), Choose: always(routing.Large),
		})})
	}
	assert.Contains(t, definition.Diff(routed("one"), routed("two")), "/middleware/ModelRouter/models/two")

	falling := func(to model.Model) *definition.Document {
		return describe(deepagent.Config{Model: saying("large"), Middleware: []react.Middleware{middleware.ModelFallback(to)}})
	}
	assert.Equal(t, []string{"/middleware/AskFirst"}, definition.Diff(falling(routing.AskFirst(saying("remote"))), falling(saying("remote"))))
}
