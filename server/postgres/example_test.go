package postgres_test

import (
	"context"
	"log"
	"os"
	"os/signal"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/server"
	pgtables "github.com/deepstep-go/deepstep/server/postgres"
)

// It needs a PostgreSQL server, and serves a scripted model until it is interrupted.
func ExampleNew() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	db, err := postgres.Open(ctx, os.Getenv("DATABASE_URL"), postgres.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	scripted := modeltest.Script(model.Assistant("Hello."))
	agent, err := react.New(react.Config{Model: scripted})
	if err != nil {
		log.Panic(err)
	}
	s, err := server.New(server.Config{
		Graphs:       map[string]graph.Runnable{"agent": agent},
		Checkpointer: db,
		Tables:       pgtables.New(db),
	})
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
