//go:build cgo

package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/react"
	"github.com/deepstep-go/deepstep/remote"
	"github.com/deepstep-go/deepstep/server"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
)

// One file holds the threads and the queue of runs, so both survive a restart. The model
// is scripted.
func ExampleNew() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(filepath.Join(dir, "server.db"), sqlite.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer db.Close()

	agent, err := react.New(react.Config{Model: modeltest.Script(model.Assistant("Hello."))})
	if err != nil {
		log.Panic(err)
	}
	const key = "example-key"
	s, err := server.New(server.Config{
		Graphs:       map[string]graph.Runnable{"agent": agent},
		Checkpointer: db,
		Tables:       sqlitetables.New(db),
		APIKey:       key,
	})
	if err != nil {
		log.Panic(err)
	}
	if err := s.Start(ctx); err != nil {
		log.Panic(err)
	}
	site := httptest.NewServer(s)
	defer site.Close()

	served, err := remote.New(remote.Config{BaseURL: site.URL, Graph: "agent", APIKey: key})
	if err != nil {
		log.Panic(err)
	}
	run, err := served.Start(ctx, remote.Request{Input: react.Say("Hi.")})
	if err != nil {
		log.Panic(err)
	}
	if _, err := served.Wait(ctx, run); err != nil {
		log.Panic(err)
	}
	if err := s.Shutdown(ctx); err != nil {
		log.Panic(err)
	}

	saved, err := db.Thread(ctx, run.Thread)
	fmt.Println("the thread in the file is", saved.Status, err)
	// Output: the thread in the file is idle <nil>
}
