package api

import (
	"cmp"

	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/threadstream"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

func (s *Service) threadStreamRoutes() []web.Route {
	return []web.Route{
		{Pattern: "POST /threads/{thread_id}/commands", Resource: web.Threads, Action: web.Read, Handle: s.command},
		{Pattern: "POST /threads/{thread_id}/stream/events", Resource: web.Runs, Action: web.Read, Waits: true, Handle: s.streamEvents},
		{Pattern: "GET /threads/{thread_id}/stream/events", Unsupported: "there is no WebSocket, so use the transport \"sse\""},
	}
}

// streamEvents replays what is kept of a thread's events, and follows it from there.
func (s *Service) streamEvents(r *web.Request) (any, error) {
	var filter threadstream.Filter
	id := r.PathValue("thread_id")
	if err := r.Decode(&filter); err != nil {
		return nil, err
	}
	thread, err := s.threadOf(r)
	if queue.Missing(err) && filter.Since == 0 {
		err = nil // a client may listen before its first run makes the thread
	}
	options := filter.Options()
	switch err = cmp.Or(filter.Check(), checkThreadID(id), err); {
	case err != nil:
		return nil, err
	case filter.Since > threadstream.Through(thread.Body.Attempts):
		return nil, web.Invalid("the thread has no event %d: reconnect without since", filter.Since)
	case filter.Since != 0 && options.After < thread.Body.Expired:
		return nil, eventlog.ErrExpired
	}
	out := r.Stream()
	if err = s.awaitThread(r, out); err == nil {
		options.Owner = r.Owner
		renderer := &threadstream.Renderer{Filter: filter, Send: out.Send}
		err = relay(out, s.Log.Thread(r.Context(), id, options), renderer.Render)
	}
	return web.Sent, report(out, err, func(message string) any { return refusal(nil, "unknown_error", message) })
}

// awaitThread keeps a stream open until the caller has the thread in the path.
func (s *Service) awaitThread(r *web.Request, out *web.Stream) error {
	changed, stop := s.Queue.Watch(r.PathValue("thread_id"))
	defer stop()
	for {
		if _, err := s.threadOf(r); !queue.Missing(err) {
			return err
		}
		if err := out.Idle(); err != nil {
			return err
		}
		if err := queue.Wait(r.Context(), changed); err != nil {
			return err
		}
	}
}
