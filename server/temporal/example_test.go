package temporal_test

import (
	"context"
	"log"
	"os"
	"os/signal"
	"syscall"

	"go.temporal.io/sdk/client"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server"
	pgtables "github.com/deepstep-go/deepstep/server/postgres"
	"github.com/deepstep-go/deepstep/server/temporal"
)

// join makes this process a server or, given a queue to take from, a worker.
func join(ctx context.Context, graphs map[string]graph.Runnable, takes string) error {
	db, err := postgres.Open(ctx, "postgres://agents@db/agents", postgres.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	c, err := client.DialContext(ctx, client.Options{HostPort: "temporal:7233"})
	if err != nil {
		return err
	}
	defer c.Close()

	s, err := server.New(server.Config{
		Graphs: graphs, Checkpointer: db, Tables: pgtables.New(db),
		Workers: temporal.New(c, temporal.Config{Queues: map[string]string{"vision": "gpu"}, Takes: takes}),
		Limits:  server.Limits{Running: 8},
	})
	if err != nil {
		return err
	} else if takes != "" {
		return s.Work(ctx)
	}
	listener, err := s.Listen("localhost:2024")
	if err != nil {
		return err
	}
	return s.Serve(ctx, listener)
}

// One program is the server, the ordinary worker with TAKES=deepstep, and the worker of
// the graph "vision" with TAKES=gpu.
func Example() {
	var chat, vision graph.Runnable // your compiled graphs
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := join(ctx, map[string]graph.Runnable{"chat": chat, "vision": vision}, os.Getenv("TAKES"))
	if stop(); err != nil {
		log.Fatal(err)
	}
}
