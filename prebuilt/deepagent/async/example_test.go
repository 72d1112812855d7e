package async_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent/async"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/server"
)

// The lead starts a job on a server, and answers without waiting for it. Both models are scripted.
func Example() {
	ctx := context.Background()
	const key = "example-key"

	// This part would be another program, such as `deepstep serve`.
	researcher, err := react.New(react.Config{Model: modeltest.Script(model.Assistant("Tides are steadier."))})
	if err != nil {
		log.Fatal(err)
	}
	s, err := server.New(server.Config{Graphs: map[string]graph.Runnable{"agent": researcher}, APIKey: key})
	if err != nil {
		log.Fatal(err)
	}
	if err := s.Start(ctx); err != nil {
		log.Fatal(err)
	}
	site := httptest.NewServer(s)
	defer site.Close()

	lead := modeltest.Script(
		model.Assistant("", modeltest.Call("start_async_task", map[string]string{"subagent_type": "researcher", "description": "Compare tidal and wind power."})),
		model.Assistant("The research has started."),
	)
	served, err := remote.New(remote.Config{BaseURL: site.URL, Graph: "agent", APIKey: key})
	if err != nil {
		log.Panic(err)
	}
	agent, err := deepagent.New(ctx, deepagent.Config{
		Model:          lead,
		AsyncSubAgents: []async.Agent{{Name: "researcher", Description: "Does long research.", Graph: served}},
	})
	if err != nil {
		log.Panic(err)
	}
	result, err := agent.Invoke(ctx, react.Say("Look into power for the island."))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.State.Answer())
	tasks, err := async.Tasks.From(result.Values)
	if err != nil {
		log.Panic(err)
	}
	for _, task := range tasks.All() {
		fmt.Println("a task is with the", task.Agent)
	}

	if err := s.Shutdown(ctx); err != nil {
		log.Panic(err)
	}
	// Output:
	// The research has started.
	// a task is with the researcher
}
