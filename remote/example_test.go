package remote_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/server"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// serveScripted serves an agent whose scripted model repeats what it is told.
func serveScripted() (url string, stop func()) {
	scripted := modeltest.New(func(_ context.Context, req model.Request) (model.Message, error) {
		return model.Assistant("You said: " + req.Messages[len(req.Messages)-1].Text()), nil
	})
	agent := must(react.New(react.Config{Model: scripted}))
	s := must(server.New(server.Config{Graphs: map[string]graph.Runnable{"agent": agent}}))
	listener := must(s.Listen("127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- s.Serve(ctx, listener) }()
	return "http://" + listener.Addr().String(), func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		<-served
	}
}

func Example() {
	ctx := context.Background()
	url, stop := serveScripted()
	defer stop()

	agent := must(remote.New(remote.Config{BaseURL: url, Graph: "agent"}))
	run := must(agent.Start(ctx, remote.Request{Input: react.Say("Hello."), Modes: []stream.Mode{stream.Messages}}))
	for event, err := range agent.Stream(ctx, run) {
		if chunk, ok := must(event, err).Data.(model.Chunk); ok {
			fmt.Print(chunk.Text)
		}
	}
	// Output: You said: Hello.
}

func ExampleCall() {
	url, stop := serveScripted()
	defer stop()
	agent := must(remote.New(remote.Config{BaseURL: url, Graph: "agent"}))
	type Ticket struct {
		Question string `json:"question"`
		Reply    string `json:"reply"`
	}
	question, reply := state.Value[string]("question"), state.Value[string]("reply")

	g := graph.New[Ticket](question, reply)
	g.AddNode("ask", func(ctx context.Context, t Ticket) (graph.Command, error) {
		out, err := remote.Call[react.State](ctx, agent, react.Say(t.Question))
		return graph.Update(reply.Write(out.Answer())), err
	})
	g.AddEdge(graph.Start, "ask")

	app := must(g.Compile(graph.Config{}))
	fmt.Println(must(app.Invoke(context.Background(), graph.Update(question.Write("Is it raining?")))).State.Reply)
	// Output: You said: Is it raining?
}
