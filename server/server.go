// Package server serves graphs over HTTP, in the protocol that LangGraph's clients
// speak. A run that it has accepted survives the process, and a client that loses its
// stream reconnects without gaps or repeats.
//
// Serve does everything. To mount a Server in a program's own mux instead, call Start
// before the first request and Shutdown at the end.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/api"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/jobs"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/runner"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// Server is an http.Handler. It is started once and shut down once.
type Server struct {
	service *api.Service
	router  *web.Router
	limits  Limits
	// listener is nil unless the tables tell of other processes' changes.
	listener tables.Listener
	// stop ends the streams and the background work.
	stop       context.CancelFunc
	background sync.WaitGroup

	mu      sync.Mutex // held while starting or shutting down
	started atomic.Bool
}

// New builds a server. The error names every problem found.
func New(config Config) (*Server, error) {
	graphs, graphsErr := config.bind()
	guard, guardErr := config.guard()
	if err := errors.Join(graphsErr, guardErr, config.checkWorkers(), config.Limits.complete()); err != nil {
		return nil, fmt.Errorf("the server is not valid:\n%w", err)
	}
	return assemble(config, graphs, guard, (*api.Service).Routes), nil
}

// assemble builds a server from a config that has been checked and completed.
func assemble(config Config, graphs map[string]graph.Untyped, guard web.Guard, routes func(*api.Service) []web.Route) *Server {
	limits, logger := config.Limits, cmp.Or(config.Logger, slog.Default())
	q := &queue.Queue{Tables: tables.Seal(tables.Of(config.Tables), config.Checkpointer), Retention: limits.Retention, MaxQueued: limits.PerThread}
	r := &runner.Runner{Graphs: graphs, Saver: config.Checkpointer, Queue: q, Options: config.options, Logger: logger}
	r.Log = &eventlog.Log{Queue: q, Base: r.Base}
	s := &Server{
		service: &api.Service{Graphs: graphs, Saver: config.Checkpointer, Queue: q, Log: r.Log, Runner: r, Logger: logger, MaxPending: limits.Waiting},
		router:  &web.Router{Guard: guard, MaxBody: int64(limits.Body), MaxStreams: limits.Streams, Logger: logger, Explain: api.Explain},
		limits:  limits,
	}
	s.service.Store, s.service.Since = cmp.Or(config.Store, sharedStore(graphs)), time.Now().UTC()
	s.listener, _ = tables.Of(config.Tables).(tables.Listener)
	if config.Workers != nil {
		s.service.Jobs = jobs.Of(config.Workers)
		s.service.Executor = runner.Remote{Runner: r, Jobs: s.service.Jobs}
	}
	s.router.Stopped, s.stop = context.WithCancel(context.Background())
	s.router.Mount(routes(s.service))
	return s
}

func (c *Config) options(info runner.Info) (options []graph.Option, err error) {
	if c.RunOptions != nil {
		options, err = c.RunOptions(Run(info))
	}
	return append([]graph.Option{graph.RunContext(Run(info))}, options...), err
}

// ServeHTTP answers a request. Before Start, the answer is 503.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.started.Load() {
		http.Error(w, "the server has not started: call its Start", http.StatusServiceUnavailable)
		return
	}
	s.router.ServeHTTP(w, r)
}

// Start continues the runs that an earlier process left, and lets requests in. Runs see
// ctx's values, such as a tracer, and are not cancelled with it.
func (s *Server) Start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.started.Load() || s.service.Draining.Load() {
		return errors.New("the server has been started or shut down already: make a new one")
	}
	if err := s.checkTables(ctx); err != nil {
		return fmt.Errorf("start the server: %w", err)
	}
	if s.service.Jobs == nil {
		s.service.Executor = runner.Local(ctx, s.service.Runner, s.limits.Running)
	}
	if err := s.service.Recover(ctx); err != nil {
		return errors.Join(fmt.Errorf("start the server: %w", err), s.service.Executor.Drain(ctx))
	}
	s.every(queue.Poll, s.service.Sweep)
	if s.service.Jobs == nil {
		s.every(queue.Poll, s.service.FireCrons)
	} else {
		s.every(30*time.Second, s.service.RecoverCrons)
	}
	if s.listener != nil {
		s.every(queue.Poll, func(ctx context.Context) error { return s.service.Queue.Follow(ctx, s.listener) })
	}
	// Another process on the same database may die with runs unfinished.
	s.every(30*time.Second, s.service.Recover)
	s.started.Store(true)
	return nil
}

// checkTables makes a wrong key show at the start, rather than in every request.
func (s *Server) checkTables(ctx context.Context) error {
	_, err := s.service.Queue.Tables.List(ctx, tables.Query{Kind: queue.KindThread, Hidden: true, Order: tables.ByID, Limit: 1})
	return err
}

// every does background work until the server stops.
func (s *Server) every(period time.Duration, work func(context.Context) error) {
	ctx := s.router.Stopped
	s.background.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(period):
			}
			if err := work(ctx); err != nil && ctx.Err() == nil {
				s.service.Logger.Error("the server's upkeep failed", "error", err)
			}
		}
	})
}

// Shutdown refuses new runs, and waits for those under way. When ctx ends it stops them
// instead. They continue at the next start, as do those that were waiting. Then it ends
// the streams that are still open. It closes no database.
func (s *Server) Shutdown(ctx context.Context) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.service.Draining.Store(true); s.service.Executor != nil {
		err = s.service.Executor.Drain(ctx)
	}
	s.stop()
	s.background.Wait()
	return err
}
