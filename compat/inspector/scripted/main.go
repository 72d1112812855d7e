// Command scripted serves two graphs for the inspector's browser tests: a deep agent whose
// model is scripted, and a graph without messages. It prints its address, and ends when its
// standard input does.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/server"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
)

func main() {
	path := flag.String("db", "", "keep threads in `FILE`")
	prefix := flag.String("prefix", "", "mount the server under `PATH`")
	long := flag.Bool("long", false, "first make the thread \"long\", of 9,999 steps")
	flag.Parse()
	if err := serve(*path, *prefix, *long); err != nil {
		log.Fatal(err)
	}
}

func serve(path, prefix string, long bool) error {
	ctx := context.Background()
	db, err := sqlite.Open(path, sqlite.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	// The tests open the gate, so that they can look at a reply that is half written.
	gate := make(chan struct{})
	agent, agentErr := newAgent(ctx, db, gate)
	review, reviewErr := newReview(db)
	if err := errors.Join(agentErr, reviewErr); err != nil {
		return err
	}
	if long {
		input := graph.Update(react.Messages.Write([]model.Message{model.User("Count to 4999")}))
		if _, err := agent.Invoke(ctx, input, graph.Thread("long"), graph.Durability(graph.Async), graph.RecursionLimit(10_100)); err != nil {
			return err
		}
	}
	srv, err := server.New(server.Config{Graphs: map[string]graph.Runnable{"agent": agent, "review": review}, Tables: sqlitetables.New(db)})
	if err != nil {
		return err
	}
	listener, err := srv.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	if err := srv.Start(ctx); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, srv))
	mux.HandleFunc("POST /gate", func(http.ResponseWriter, *http.Request) { gate <- struct{}{} })
	front := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = front.Serve(listener) }() // it ends with Close
	fmt.Printf("http://%s%s/ui\n", listener.Addr(), prefix)
	_, _ = io.Copy(io.Discard, os.Stdin) // a failure is an end too
	ended, cancel := context.WithCancel(ctx)
	cancel()
	return errors.Join(srv.Shutdown(ended), front.Close())
}
