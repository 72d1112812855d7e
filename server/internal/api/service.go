// Package api is the server's routes.
package api

import (
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/jobs"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/runner"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/store"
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
	// Jobs is nil unless workers execute the runs.
	Jobs   jobs.Dispatcher
	Logger *slog.Logger
	// Store is nil if the server has none.
	Store *store.Store
	// Since is when the server was built.
	Since time.Time
	// MaxPending is the most runs that wait, on all threads together.
	MaxPending int
	// Draining is set once no more runs are accepted.
	Draining atomic.Bool

	// adopting guards adopted, the time up to which the saver's threads have rows.
	adopting sync.Mutex
	adopted  time.Time
}

type object = map[string]any

// Explain gives a status to the engine's errors that a client can act on.
func Explain(err error) error {
	_, busy := errors.AsType[*checkpoint.BusyError](err)
	_, missing := errors.AsType[*checkpoint.NotFoundError](err)
	_, damaged := errors.AsType[*checkpoint.DamagedError](err)
	_, outdated := errors.AsType[*graph.UpgradeError](err)
	_, refused := errors.AsType[*graph.NodeError](err)
	_, panicked := errors.AsType[*graph.PanicError](err)
	switch {
	case panicked: // its stack is for the log
	case missing || errors.Is(err, checkpoint.ErrNoCheckpoint):
		return web.Errorf(http.StatusNotFound, "%v", err)
	case busy || damaged || outdated:
		return web.Conflict("%v", err)
	case refused || errors.Is(err, graph.ErrMisuse):
		return web.Invalid("%v", err)
	}
	return err
}
