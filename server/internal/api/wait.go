package api

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/runstream"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/server/internal/wire"
	"github.com/deepstep-go/deepstep/stream"
)

func (s *Service) waitRun(r *web.Request) (any, error) {
	run, cancel, err := s.start(r)
	if err != nil {
		return nil, err
	}
	return s.await(r, run, cancel)
}

// joined returns the run that a request joins, and whether leaving cancels it.
func (s *Service) joined(r *web.Request) (run queue.Run, cancel bool, err error) {
	if cancel, err = r.Flag("cancel_on_disconnect"); err != nil {
		return run, false, err
	}
	if run, err = s.runOf(r); err == nil && cancel {
		var owner string
		owner, err = r.Authorize(web.Runs, web.Update)
		if err == nil && owner != "" && owner != run.Owner {
			err = web.NotFound(queue.KindRun, run.ID)
		}
	}
	return run, cancel, err
}

func (s *Service) joinRun(r *web.Request) (any, error) {
	run, cancel, err := s.joined(r)
	if err != nil {
		return nil, err
	}
	return s.await(r, run, cancel)
}

// abandon cancels a run whose client has left. A server that stops is not a client
// that left.
func (s *Service) abandon(r *web.Request, run queue.Run) {
	if web.Stopped(r.Context()) {
		return
	}
	if _, err := s.CancelRun(context.WithoutCancel(r.Context()), run, queue.Interrupt); err != nil && !queue.Missing(err) {
		s.Logger.Error("a run whose client left was not cancelled", "run", run.ID, "error", err)
	}
}

// await sends its headers at once, so that a client who is cut off knows where to ask again.
func (s *Service) await(r *web.Request, run queue.Run, cancel bool) (any, error) {
	if queue.Ended(run) {
		return s.Result(r.Context(), run)
	}
	r.Writer.Header().Set("Location", pathOf(run)+"/join")
	return r.Await(func() (any, error) {
		ended, err := s.Queue.Await(r.Context(), run)
		if err == nil {
			return s.Result(context.WithoutCancel(r.Context()), ended)
		} else if cancel {
			s.abandon(r, run)
		}
		return nil, err
	})
}

// Result returns the state in which a run ended, with its interrupts, or else its
// failure. Once the run's events have expired it is the thread's present state.
func (s *Service) Result(ctx context.Context, run queue.Run) (any, error) {
	if run.Body.Error != nil {
		return object{"__error__": run.Body.Error}, nil
	}
	if run.Status == queue.Success {
		if result, err := s.loggedResult(ctx, run); !errors.Is(err, eventlog.ErrExpired) {
			return result, err
		}
	}
	thread, err := s.Queue.Thread(ctx, "", run.Parent)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.snapshot(ctx, thread)
	result := wire.Object(snapshot.Values)
	if len(snapshot.Interrupts) > 0 {
		result["__interrupt__"] = snapshot.Interrupts
	}
	return result, err
}

func (s *Service) loggedResult(ctx context.Context, run queue.Run) (_ json.RawMessage, err error) {
	var state *eventlog.State
	var open []stream.Interrupt
	for e, err := range s.Log.Run(ctx, run, eventlog.Options{After: eventlog.Before(run.Body.Attempt), States: true}) {
		if err != nil {
			return nil, err
		}
		if len(e.Namespace) == 0 && e.Kind == eventlog.Values {
			asked, err := eventlog.Decode[[]stream.Interrupt](e)
			if err != nil {
				return nil, err
			}
			state, open = e.State, append(open, asked...)
		}
	}
	var interrupts json.RawMessage
	if len(open) > 0 {
		interrupts, err = json.Marshal(open)
	}
	return runstream.Values(state, interrupts), err
}
