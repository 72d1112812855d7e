package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/server"
)

// The server is a handler in the program's own mux. The model is scripted.
func ExampleNew() {
	ctx := context.Background()
	scripted := modeltest.Script(model.Assistant("Hello."))
	agent, err := react.New(react.Config{Model: scripted})
	if err != nil {
		log.Fatal(err)
	}
	s, err := server.New(server.Config{Graphs: map[string]graph.Runnable{"agent": agent}})
	if err != nil {
		log.Fatal(err)
	}
	if err := s.Start(ctx); err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/", s)
	site := httptest.NewServer(mux)
	defer site.Close()

	request := `{"assistant_id": "agent", "input": {"messages": [{"type": "human", "content": "Hi."}]}}`
	response, err := site.Client().Post(site.URL+"/runs/wait", "application/json", strings.NewReader(request))
	if err != nil {
		log.Panic(err)
	}
	defer response.Body.Close()
	var values react.State
	if err := json.NewDecoder(response.Body).Decode(&values); err != nil {
		log.Panic(err)
	}
	fmt.Println(response.Status, values.Answer())

	if err := s.Shutdown(ctx); err != nil {
		log.Panic(err)
	}
	// Output: 200 OK Hello.
}

// The program serves a scripted model until it is interrupted. The inspector is at /ui.
func ExampleServer_Serve() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	scripted := modeltest.Script(model.Assistant("Hello."))
	agent, err := react.New(react.Config{Model: scripted})
	if err != nil {
		log.Panic(err)
	}

	s, err := server.New(server.Config{Graphs: map[string]graph.Runnable{"agent": agent}})
	if err != nil {
		log.Panic(err)
	}
	listener, err := s.Listen("localhost:2024")
	if err != nil {
		log.Panic(err)
	}
	if err := s.Serve(ctx, listener); err != nil {
		log.Panic(err)
	}
}
