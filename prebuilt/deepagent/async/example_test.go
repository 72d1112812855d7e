package async_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/async"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/remote"
)

// It needs `deepstep serve` to be running. The lead's model is scripted.
func Example() {
	ctx := context.Background()
	lead := modeltest.Script(
		model.Assistant("", modeltest.Call("start_async_task", map[string]string{"subagent_type": "researcher", "description": "Compare tidal and wind power."})),
		model.Assistant("The research has started."),
	)
	served, err := remote.New(remote.Config{BaseURL: "http://localhost:2024", Graph: "agent", APIKey: os.Getenv("DEEPSTEP_API_KEY")})
	if err != nil {
		log.Fatal(err)
	}
	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:          lead,
		AsyncSubAgents: []async.Agent{{Name: "researcher", Description: "Does long research.", Graph: served}},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := agent.Invoke(ctx, react.Say("Look into power for the island."))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Answer())
}
