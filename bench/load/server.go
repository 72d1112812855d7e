package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/model"
	"github.com/deepstep-go/deepstep/model/modeltest"
	"github.com/deepstep-go/deepstep/prebuilt/deepagent"
	"github.com/deepstep-go/deepstep/server"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
)

const (
	// maxRuns is how many a server with default limits has under way at once.
	maxRuns = 2048
	opening = "I will save that."
	tokens  = 100
)

// answer has no token twice, and none of another job's.
func answer(job string) string {
	var text strings.Builder
	for n := range tokens {
		fmt.Fprintf(&text, " %s/%d", job, n)
	}
	return text.String()[1:]
}

// script writes a file and then answers. No run gets its answer until all wait for one,
// which proves that they are open at once.
type script struct {
	waiting atomic.Int64
	allOpen chan struct{}
}

func (s *script) reply(ctx context.Context, req model.Request) (_ model.Message, err error) {
	job := req.Messages[0].Text()
	if len(req.Messages) == 1 {
		return model.Assistant(opening, modeltest.Call("write_file", map[string]string{"file_path": "/notes.md", "content": answer(job)})), nil
	}
	if s.waiting.Add(1) == int64(*runs) {
		err = profileHeap()
		close(s.allOpen)
	}
	select {
	case <-s.allOpen:
		return model.Assistant(answer(job)), err
	case <-ctx.Done():
		return model.Message{}, ctx.Err()
	}
}

func profileHeap() error {
	if *profiles == "" {
		return nil
	}
	file, err := os.Create(filepath.Join(*profiles, "heap.prof"))
	if err != nil {
		return err
	}
	runtime.GC() // the profile is as of the last collection
	return errors.Join(pprof.WriteHeapProfile(file), file.Close())
}

// serve prints the server's address, and serves with default settings until ctx ends.
func serve(ctx context.Context, path string) error {
	if *profiles != "" {
		file, err := os.Create(filepath.Join(*profiles, "cpu.prof"))
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	db, err := sqlite.Open(path, sqlite.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	s := &script{allOpen: make(chan struct{})}
	agent, err := deepagent.New(ctx, deepagent.Config{
		Model: modeltest.New(s.reply).With(modeltest.Config{Delay: *pace, NoRecording: true}), Graph: graph.Config{Checkpointer: db},
	})
	if err != nil {
		return err
	}
	srv, err := server.New(server.Config{Graphs: map[string]graph.Runnable{"agent": agent}, Tables: sqlitetables.New(db)})
	if err != nil {
		return err
	}
	listener, err := srv.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return srv.Serve(ctx, listener)
}
