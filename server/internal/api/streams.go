package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/runstream"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

func (s *Service) streamRun(r *web.Request) (any, error) {
	run, cancel, err := s.start(r)
	if err != nil {
		return nil, err
	}
	return s.stream(r, &run, runstream.Cursor{}, cancel)
}

func (s *Service) joinStream(r *web.Request) (any, error) {
	run, cancel, err := s.joined(r)
	if err != nil {
		return nil, err
	}
	id := r.Header.Get("Last-Event-ID")
	after, err := runstream.ParseCursor(id)
	if err = cmp.Or(err, checkModes(r.Params("stream_mode"))); err != nil {
		return nil, err
	}
	thread, err := s.Queue.Thread(r.Context(), "", run.Parent)
	switch attempt := eventlog.Attempt(after.Seq); {
	case err != nil:
	case run.Body.First != 0 && thread.Body.Expired > eventlog.Before(run.Body.First):
		err = eventlog.ErrExpired
	case after.Seq != 0 && (attempt < run.Body.First || attempt > run.Body.Attempt):
		err = web.Invalid("the run has no event %q: reconnect without an event id", id)
	case after == (runstream.Cursor{}) && r.Param("checkpoint_id") != "":
		after, err = s.cursorAt(r.Context(), run, r.Param("checkpoint_id"))
	}
	if err != nil {
		return nil, err
	}
	return s.stream(r, &run, after, cancel)
}

// cursorAt returns the place just after a checkpoint of the run, or else its start.
func (s *Service) cursorAt(ctx context.Context, run queue.Run, checkpoint string) (start runstream.Cursor, _ error) {
	for e, err := range s.Log.Run(ctx, run, eventlog.Options{}) {
		if err != nil || e.Kind == eventlog.Idle {
			return start, err
		}
		if e.Kind == eventlog.Checkpoint && len(e.Namespace) == 0 {
			if saved, err := eventlog.Decode[eventlog.Saved](e); err != nil || saved.Ref.Checkpoint == checkpoint {
				return runstream.Cursor{Seq: e.Seq + 1}, err
			}
		}
	}
	return start, nil
}

func newRenderer(run queue.Run, after runstream.Cursor, out *web.Stream) *runstream.Renderer {
	if len(run.Body.Modes) == 0 {
		run.Body.Modes = []string{"values"}
	}
	return &runstream.Renderer{Thread: run.Parent, Modes: run.Body.Modes, Subgraphs: run.Body.Subgraphs, After: after, Send: out.Send}
}

func send(out *web.Stream, id, event string, data any) error {
	encoded, err := json.Marshal(data)
	return cmp.Or(err, out.Send(id, event, encoded))
}

// stream is on the stack for as long as the client stays, so it copies nothing large.
func (s *Service) stream(r *web.Request, run *queue.Run, after runstream.Cursor, cancel bool) (any, error) {
	out, events, renderer, err := s.openStream(r, run, after)
	if namespaces := r.URL.Query()["namespace"]; err == nil {
		err = relay(out, events, func(e eventlog.Event) error {
			if !wanted(namespaces, e) {
				return nil
			}
			return renderer.Render(e)
		})
	}
	if err = report(out, err, streamError); err != nil && cancel {
		s.abandon(r, *run)
	}
	return web.Sent, err
}

func (s *Service) openStream(r *web.Request, run *queue.Run, after runstream.Cursor) (*web.Stream, iter.Seq2[eventlog.Event, error], *runstream.Renderer, error) {
	modes := r.Params("stream_mode")
	if len(modes) > 0 {
		run.Body.Modes = modes
	}
	// Whoever reconnects there must get the same choice of events.
	location := url.URL{Path: "/stream", RawQuery: url.Values{"stream_mode": modes, "namespace": r.URL.Query()["namespace"]}.Encode()}
	r.Writer.Header().Set("Location", pathOf(*run)+location.String())
	out := r.Stream()
	renderer := newRenderer(*run, after, out)
	var err error
	if after == (runstream.Cursor{}) {
		err = cmp.Or(send(out, runstream.Cursor{Part: 1}.String(), "metadata", runstream.Metadata(run.Parent, run.ID, false)), out.Idle())
	}
	return out, s.Log.Run(r.Context(), *run, eventlog.Options{After: after.Seq, States: runstream.NeedsStates(renderer.Modes)}), renderer, err
}

// wanted reports whether e is in one of the namespaces, and in no sub-agent of that.
func wanted(namespaces []string, e eventlog.Event) bool {
	if len(namespaces) == 0 || e.Kind == eventlog.RunStart || e.Kind == eventlog.RunEnd {
		return true
	}
	return slices.ContainsFunc(namespaces, func(namespace string) bool {
		rest, below := strings.CutPrefix("|"+e.Namespace.String()+"|", strings.TrimSuffix("|"+namespace, "|")+"|")
		if e.Kind == eventlog.SubgraphStart || e.Kind == eventlog.SubgraphEnd {
			return below && rest != ""
		}
		return below && !strings.Contains("|"+rest, "|tools:")
	})
}

// relay renders events until they end.
func relay(out *web.Stream, events iter.Seq2[eventlog.Event, error], render func(eventlog.Event) error) error {
	for e, err := range events {
		if err == nil && e.Kind == eventlog.Idle {
			err = out.Idle()
		} else if err == nil {
			err = render(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// report tells the client of a failure that reconnecting would not mend, as what frame
// makes of its message. It returns any other.
func report(out *web.Stream, err error, frame func(message string) any) error {
	if failure, lasting := errors.AsType[*web.Error](err); lasting {
		return send(out, "", "error", frame(failure.Message))
	}
	return err
}

func streamError(message string) any { return queue.Failure{Error: "StreamError", Message: message} }

// streamThread follows a thread's runs one after another, each in its own modes.
func (s *Service) streamThread(r *web.Request) (any, error) {
	thread, err := s.threadOf(r)
	id := r.Header.Get("Last-Event-ID")
	after, cursorErr := runstream.ParseCursor(id)
	err = cmp.Or(err, cursorErr)
	modes := append(r.Params("stream_mode"), r.Params("stream_modes")...)
	for _, mode := range modes {
		err = cmp.Or(err, web.OneOf("stream_mode", mode, "run_modes", "lifecycle"))
	}
	if err == nil && after.Seq != 0 && after.Seq < thread.Body.Expired {
		err = eventlog.ErrExpired
	}
	if err != nil {
		return nil, err
	}
	ctx, options := r.Context(), eventlog.Options{Owner: r.Owner, After: after.Seq, States: len(modes) == 0 || slices.Contains(modes, "run_modes")}
	// Without an id, the runs that have ended are left out.
	if id == "" {
		options.After = eventlog.Before(s.endedAttempts(ctx, thread) + 1)
	}
	r.Writer.Header().Set("Location", "/threads/"+url.PathEscape(thread.ID)+"/stream?"+r.URL.RawQuery)
	out := r.Stream()
	if id == "" {
		// An id alone is no event, but a client that drops before the first comes back with it.
		_, _ = io.WriteString(r.Writer, "id: "+runstream.Cursor{Seq: options.After}.String()+"\n\n") // the next write fails too
	}
	var renderer *runstream.Renderer
	err = relay(out, s.Log.Thread(ctx, thread.ID, options), func(e eventlog.Event) error {
		if e.Kind == eventlog.RunStart {
			run, err := s.Queue.Run(ctx, "", "", e.Run)
			if err != nil && !queue.Missing(err) { // one that was deleted has the default modes
				return err
			}
			run.Parent = thread.ID
			if renderer = newRenderer(run, after, out); !options.States {
				renderer.Modes = nil
			}
			renderer.OneOfMany = true
		}
		return renderer.Render(e)
	})
	return web.Sent, report(out, err, streamError)
}

// endedAttempts returns how many of a thread's attempts belong to runs that had ended
// when it was read.
func (s *Service) endedAttempts(ctx context.Context, thread queue.Thread) int64 {
	if len(thread.Body.Queue) > 0 {
		if run, err := s.Queue.Run(ctx, "", "", thread.Body.Queue[0]); err == nil && run.Body.First != 0 {
			return min(thread.Body.Attempts, run.Body.First-1)
		}
	}
	return thread.Body.Attempts
}
