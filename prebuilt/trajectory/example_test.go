package trajectory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/prebuilt/trajectory"
	"github.com/deepstep-go/deepstep/tool"
)

func Example() {
	ctx, saver := context.Background(), checkpoint.NewMemory()
	clock := tool.New("clock", "Tells the time.", func(context.Context, struct{}) (string, error) { return "noon", nil })
	scripted := modeltest.Script(model.Assistant("", modeltest.Call("clock", nil)), model.Assistant("It is noon."))
	build := func(prompt string) *react.Agent {
		agent, err := react.New(react.Config{Model: scripted, SystemPrompt: prompt, Tools: []*tool.Tool{clock}, Graph: graph.Config{Checkpointer: saver}})
		if err != nil {
			log.Fatal(err)
		}
		return agent
	}

	everything := trajectory.Config{Content: true}
	if _, err := build("Be brief.").Invoke(trajectory.Record(ctx, everything), react.Say("Time?"), graph.Thread("t")); err != nil {
		log.Fatal(err)
	}
	recorded, err := trajectory.Load(ctx, saver, "t", everything)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range recorded.Runs[0].Events {
		fmt.Println(e.Kind, e.Name, e.Status)
	}
	fmt.Println(trajectory.Replay(ctx, build("Be brief."), recorded))
	fmt.Println(trajectory.Replay(ctx, build("Be kind."), recorded))
	// Output:
	// model scripted:script finished
	// tool clock finished
	// model scripted:script finished
	// <nil>
	// the prompt changed (run 1, turn 1): in the system prompt, "Be brief." is now "Be kind."
}
