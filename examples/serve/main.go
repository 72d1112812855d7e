// Serve mounts a graph of its own beside the program's other routes, for LangGraph's
// clients and for package remote:
//
//	go run ./examples/serve
//	curl localhost:2024/runs/wait -d '{"assistant_id": "count", "input": {"text": "one two"}}'
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
	"github.com/deepstep-go/deepstep/state"
)

// Count is the state as nodes read it.
type Count struct {
	Text string `json:"text"`
}

var (
	text  = state.Value[string]("text")
	words = state.Value[int]("words")
)

func count(_ context.Context, c Count) (graph.Command, error) {
	return graph.Update(words.Write(len(strings.Fields(c.Text)))), nil
}

func run(ctx context.Context, address, path string) error {
	db, err := sqlite.Open(path, sqlite.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	g := graph.New[Count](text, words)
	g.AddNode("count", count)
	g.AddEdge(graph.Start, "count")
	app, err := g.Compile(graph.Config{Checkpointer: db})
	if err != nil {
		return err
	}

	graphs, err := server.New(server.Config{Graphs: map[string]graph.Runnable{"count": app}, Tables: sqlitetables.New(db)})
	if err != nil {
		return err
	}
	listener, err := graphs.Listen(address)
	if err != nil {
		return err
	}
	// With no routes of your own, graphs.Serve(ctx, listener) does all the rest.
	if err := graphs.Start(ctx); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", graphs)
	mux.HandleFunc("GET /about", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Counts words.") })
	front := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- front.Serve(listener) }()
	fmt.Printf("Serving at http://%s\n", listener.Addr())

	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	return errors.Join(err, graphs.Shutdown(draining), front.Shutdown(draining))
}

func main() {
	address := flag.String("addr", "localhost:2024", "where to listen")
	path := flag.String("db", "count.db", "the SQLite file")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *address, *path)
	if stop(); err != nil {
		log.Fatal(err)
	}
}
