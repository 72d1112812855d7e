package doctor

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/react/repair"
	"github.com/deepstep-go/deepstep/stream"
	"github.com/deepstep-go/deepstep/tool"
)

const (
	// The prompt has neither the code nor the tool's name, so a reply that has them
	// shows that they arrived.
	lockerCode     = "7319"
	lockerQuestion = "What is the code of locker B? Look it up with your tool."
	probeSteps     = 7
	probeReply     = 512

	betterModel = "choose a model that is better with tools, such as qwen3:8b"
)

// probeTools has an agent call a tool and use its result, with the repairs of any run.
func probeTools(ctx context.Context, m model.Model, gateway bool) Check {
	type args struct {
		Locker string `json:"locker" jsonschema:"The locker's letter."`
	}
	var called atomic.Bool
	lookUp := tool.New("get_locker_code", "Returns the code of a locker.", func(context.Context, args) (string, error) {
		called.Store(true)
		return "The code is " + lockerCode + ".", nil
	})
	agent, err := react.New(react.Config{Model: brief{m}, Tools: []*tool.Tool{lookUp}})
	if err != nil {
		return failure(err)
	}

	var last model.Message
	var repaired fmt.Stringer
	for event, failed := range agent.Stream(ctx, react.Say(lockerQuestion), graph.RecursionLimit(probeSteps), graph.Modes(stream.Custom, stream.Values)) {
		switch err = failed; data := event.Data.(type) {
		case repair.Recovered, repair.Adjusted, repair.Retried:
			repaired, _ = data.(fmt.Stringer)
		case stream.State:
			if messages, _ := react.Messages.From(data.Values); len(messages) > 0 {
				last = messages[len(messages)-1]
			}
		}
	}

	// Through a gateway, a fault of its own looks like one of the model's.
	remedy := func(fault string) string {
		if gateway {
			return "check that the gateway " + fault + ", or use the model without it; if it does, " + betterModel
		}
		return betterModel
	}
	const passesTools, passesResults = "passes `tools` on to the model", "passes on tool calls and their results"
	node, _ := errors.AsType[*graph.NodeError](err)
	switch {
	case node != nil && !errors.Is(err, model.ErrBadToolCall) && !errors.Is(err, repair.ErrEmptyReply):
		check := failure(node.Err)
		if called.Load() {
			check.Detail = "the tool was called, but the turn after it failed: " + check.Detail
		}
		return check
	case !called.Load() && err != nil:
		return failed("the model never wrote a usable call").so("%s", remedy(passesTools))
	case !called.Load():
		return failed("the model answered without calling the tool: %.100q", last.Text()).so("%s", remedy(passesTools))
	case err != nil:
		return failed("the tool was called, but the model never got to an answer").so("%s", remedy(passesResults))
	case !recalls(last, lockerCode):
		return failed("the tool was called, but the next turn lacks its result: %.100q", last.Text()).so("%s", remedy(passesResults))
	case repaired != nil:
		return warned("the model called a tool and used its result, but only after a repair (%.200s)", repaired).so("if runs go astray, %s", betterModel)
	}
	return passed("the model called a tool, and used its result in the next turn")
}

// brief bounds each reply, since a weak model may never stop.
type brief struct{ model.Model }

func (b brief) Generate(ctx context.Context, req model.Request, emit func(model.Chunk)) (model.Message, error) {
	req.MaxTokens = probeReply
	return within(ctx, probeLimit, func(ctx context.Context) (model.Message, error) { return b.Model.Generate(ctx, req, emit) })
}
