// Package api is the server's routes.
package api

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/runner"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

// Service is what the routes work with.
type Service struct {
	Graphs map[string]graph.Untyped
	Saver  checkpoint.Saver
	Queue  *queue.Queue
	Log    *eventlog.Log
	Runner *runner.Runner
	// Executor is set before the first request is let in.
	Executor runner.Executor
	Logger   *slog.Logger
	// MaxPending is the most runs that wait, on all threads together.
	MaxPending int
	// Draining is set once no more runs are accepted.
	Draining atomic.Bool

	// adopting guards adopted, the time up to which the saver's threads have rows.
	adopting sync.Mutex
	adopted  time.Time
}

type object = map[string]any

// Assistant is what a run's assistant_id stands for.
type Assistant struct{ ID, Graph string }

// Assistant resolves an assistant_id for the given owner.
func (s *Service) Assistant(_ context.Context, _, id string) (Assistant, error) {
	if _, ok := s.Graphs[id]; !ok {
		return Assistant{}, web.Errorf(http.StatusNotFound, "there is no assistant %.100q: use one of %q", id, slices.Sorted(maps.Keys(s.Graphs)))
	}
	return Assistant{ID: id, Graph: id}, nil
}

// Explain gives a status to the engine's errors that a client can act on.
func Explain(err error) error {
	_, busy := errors.AsType[*checkpoint.BusyError](err)
	_, missing := errors.AsType[*checkpoint.NotFoundError](err)
	_, damaged := errors.AsType[*checkpoint.DamagedError](err)
	_, outdated := errors.AsType[*graph.UpgradeError](err)
	_, refused := errors.AsType[*graph.NodeError](err)
	switch {
	case missing || errors.Is(err, graph.ErrNoCheckpoint):
		return web.Errorf(http.StatusNotFound, "%v", err)
	case busy || damaged || outdated:
		return web.Conflict("%v", err)
	case refused || errors.Is(err, graph.ErrMisuse):
		return web.Invalid("%v", err)
	}
	return err
}
