package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/summarize"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/stream"
)

// triggerPercent is the default of summarize.Config.Trigger, as a test checks.
const triggerPercent = 85

// examineAgent starts the agent, and stops at the first request that it would send.
func (e *exam) examineAgent(ctx context.Context, window int) {
	first := &firstRequest{}
	var budget summarize.Budget
	config, err := e.Agent(ctx, window)
	if err == nil {
		first.Model, config.Model = config.Model, first
		budget, err = start(ctx, config)
	}
	if overflow, ok := errors.AsType[*model.OverflowError](err); ok {
		e.add("compaction", failed("the agent's prompt and tools, about %d tokens, leave no room in a window of %d", overflow.Tokens, window).so(moreRoom))
		return
	} else if err != nil {
		e.add("agent", failed("%v", err).so("mend that setting, since `deepstep run` would stop at it too"))
		return
	}

	trigger := window * triggerPercent / 100
	const text = "starts at %d tokens, %d%% of the window; the prompt and tools take about %d of those"
	if fixed := budget.System + budget.Tools; fixed > trigger/2 {
		e.add("compaction", warned(text+", so it will be frequent", trigger, triggerPercent, fixed).so(moreRoom))
	} else {
		e.add("compaction", passed(text, trigger, triggerPercent, fixed))
	}
	e.add("agent", passed("has %d tools: %s", len(first.tools), strings.Join(first.tools, ", ")))
}

const moreRoom = "use a larger --context, or give the agent fewer tools, skills and memory files"

func start(ctx context.Context, config deepagent.Config) (budget summarize.Budget, _ error) {
	agent, err := deepagent.New(ctx, config)
	if err != nil {
		return budget, err
	}
	for event, err := range agent.Stream(ctx, react.Say("Hello."), graph.Modes(stream.Custom)) {
		if err != nil {
			return budget, err
		}
		if b, ok := event.Data.(summarize.Budget); ok {
			budget = b
		}
	}
	return budget, nil
}

// firstRequest notes a request's tools, and ends the run without asking the model.
type firstRequest struct {
	model.Model
	tools []string
}

func (f *firstRequest) Generate(_ context.Context, req model.Request, _ func(model.Chunk)) (model.Message, error) {
	f.tools = nil
	for _, t := range req.Tools {
		f.tools = append(f.tools, t.Name)
	}
	return model.Assistant("Done."), nil
}
