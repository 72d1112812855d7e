//go:build integration && unix

// Package cluster_test breaks and measures a deployment of separate processes, on a real
// PostgreSQL and a real Temporal. Its model is scripted.
package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"net"
	"os"
	"testing"
	"time"

	temporalclient "go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"go.uber.org/goleak"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/compat/server/graphs"
	"github.com/deepstep-go/deepstep/server"
	pgtables "github.com/deepstep-go/deepstep/server/postgres"
	"github.com/deepstep-go/deepstep/server/temporal"
	"github.com/deepstep-go/deepstep/store"
	pgstore "github.com/deepstep-go/deepstep/store/postgres"
)

// roleVariable makes this binary a server or a worker.
const roleVariable = "DEEPSTEP_CLUSTER_ROLE"

func TestMain(m *testing.M) {
	_ = os.Unsetenv("DEEPSTEP_API_KEY")
	if given := os.Getenv(roleVariable); given != "" {
		var r role
		if err := json.Unmarshal([]byte(given), &r); err != nil {
			log.Fatal(err)
		}
		log.Fatal(r.play(context.Background()))
	}
	goleak.VerifyTestMain(m)
}

// role is what a process is told. It prints a line of JSON when it is ready, which for a
// server is its host, and then one for each execution.
type role struct {
	Name, Database, Temporal, Queue string
	// Slots is zero for a server.
	Slots int
	// Delay is how long the model takes.
	Delay time.Duration
	// Trap is a file. The worker that removes it holds up its call of the tool lookup.
	Trap string
}

func (r role) play(ctx context.Context) error {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // until the test's process ends, however it does
		os.Exit(1)
	}()
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})).With("process", r.Name)
	db, err := postgres.Open(ctx, r.Database, postgres.Config{Patience: 5 * time.Minute})
	if err != nil {
		return err
	}
	c, err := temporalclient.DialContext(ctx, temporalclient.Options{HostPort: r.Temporal, Logger: temporallog.NewStructuredLogger(logger)})
	if err != nil {
		return err
	}
	w := &witness{Saver: db, role: r, out: os.Stdout}
	served, servedErr := graphs.All(ctx, pgstore.New(db, store.Config{}))
	if served["reviewer"], err = w.agent(ctx); err != nil || servedErr != nil {
		return errors.Join(err, servedErr)
	}
	s, err := server.New(server.Config{
		Graphs: served, Checkpointer: w, Tables: pgtables.New(db), Logger: logger,
		Workers: temporal.New(c, temporal.Config{Queue: r.Queue}), Limits: server.Limits{Running: r.Slots},
	})
	if err != nil {
		return err
	}
	if r.Slots > 0 {
		w.print("")
		return s.Work(ctx)
	}
	var listener net.Listener
	if listener, err = s.Listen("127.0.0.1:0"); err != nil {
		return err
	}
	w.print(listener.Addr().String())
	return s.Serve(ctx, listener)
}
