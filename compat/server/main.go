// Command server runs a command that checks LangGraph's clients against a Deepstep
// server, whose address it puts in $DEEPSTEP_URL. Run it through compat/run.sh.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint/sqlite"
	"github.com/deepstep-go/deepstep/compat/server/graphs"
	"github.com/deepstep-go/deepstep/server"
	sqlitetables "github.com/deepstep-go/deepstep/server/sqlite"
	"github.com/deepstep-go/deepstep/store"
	sqlitestore "github.com/deepstep-go/deepstep/store/sqlite"
)

func main() {
	address := flag.String("url", "", "the `address` of a server of package compat/server/graphs; without it, this process is one")
	flag.Parse()
	if flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: server [-url address] command...")
		flag.PrintDefaults()
		os.Exit(2)
	}
	var err error
	if *address != "" {
		err = check(*address, flag.Args())
	} else {
		err = serving(func(address string) error { return check(address, flag.Args()) })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// serving serves the graphs from a new file, until use returns.
func serving(use func(address string) error) error {
	dir, err := os.MkdirTemp("", "deepstep-clients-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := sqlite.Open(filepath.Join(dir, "threads.db"), sqlite.Config{})
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	served, err := graphs.All(ctx, sqlitestore.New(db, store.Config{}))
	if err != nil {
		return err
	}
	s, err := server.New(server.Config{
		Graphs: served, Checkpointer: db, Tables: sqlitetables.New(db),
		Limits: server.Limits{Drain: time.Second},
		// Some checks fail a run on purpose, which is a warning.
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})),
	})
	if err != nil {
		return err
	}
	listener, err := s.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	stopped := make(chan error)
	go func() { stopped <- s.Serve(ctx, listener) }()
	err = use("http://" + listener.Addr().String())
	stop()
	return errors.Join(err, <-stopped)
}

func check(address string, command []string) error {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" {
		return fmt.Errorf("%q is not a server's address: give one such as http://localhost:2024", address)
	}
	proxy := httptest.NewServer(newProxy(target))
	defer proxy.Close()
	fmt.Printf("LangGraph's clients against %s, whose model is scripted\n", target.Redacted())
	clients := exec.Command(command[0], command[1:]...)
	clients.Stdout, clients.Stderr = os.Stdout, os.Stderr
	// The clients' libraries would send traces to their vendor, if the shell said so.
	clients.Env = append(os.Environ(), "DEEPSTEP_URL="+proxy.URL,
		"LANGSMITH_TRACING=false", "LANGSMITH_TRACING_V2=false", "LANGCHAIN_TRACING=false", "LANGCHAIN_TRACING_V2=false")
	return clients.Run()
}
