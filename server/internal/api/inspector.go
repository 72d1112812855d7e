package api

import (
	"cmp"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/server/internal/eventlog"
	"github.com/deepstep-go/deepstep/server/internal/queue"
	"github.com/deepstep-go/deepstep/server/internal/tables"
	"github.com/deepstep-go/deepstep/server/internal/ui"
	"github.com/deepstep-go/deepstep/server/internal/web"
)

func (s *Service) inspectorRoutes() []web.Route {
	return append(ui.Inspector{Saver: s.Saver, Source: inspected{s}, Graphs: s.Graphs}.Routes(),
		web.Route{Pattern: "GET /ui/threads/{thread_id}/live", Resource: web.Runs, Action: web.Read, Waits: true, Handle: s.streamNews})
}

// inspected gives the inspector the caller's threads.
type inspected struct{ *Service }

func (s inspected) List(r *web.Request, status checkpoint.Status, limit int) ([]checkpoint.Thread, error) {
	if status == checkpoint.Stopped {
		return nil, nil // the protocol has no such status
	}
	q, err := s.threadQuery(r, threadFilter{Status: string(status)})
	if err != nil {
		return nil, err
	}
	q.Order, q.Descending, q.Limit = tables.ByUpdated, true, limit
	rows, err := tables.ReadAll[queue.ThreadBody](s.Queue.Tables.List(r.Context(), q))
	threads := make([]checkpoint.Thread, len(rows))
	for i, row := range rows {
		threads[i] = summarize(row)
	}
	return threads, err
}

func (s inspected) Open(r *web.Request) (checkpoint.Thread, string, error) {
	thread, err := s.threadOf(r)
	return summarize(thread), thread.Body.Graph, err
}

func summarize(t queue.Thread) checkpoint.Thread {
	return checkpoint.Thread{ID: t.ID, Status: checkpoint.Status(t.Status), Metadata: t.Metadata, Created: t.Created, Updated: t.Updated}
}

// streamNews follows a thread from the start of its last run. A page that reconnects
// starts there again.
func (s *Service) streamNews(r *web.Request) (any, error) {
	thread, err := s.threadOf(r)
	if err != nil {
		return nil, err
	}
	after := eventlog.Before(thread.Body.Attempts)
	if thread.Body.Expired > after {
		after = eventlog.Before(thread.Body.Attempts + 1)
	}
	out := r.Stream()
	var news ui.News
	for e, err := range s.Log.Thread(r.Context(), thread.ID, eventlog.Options{After: after, Owner: r.Owner}) {
		if err == nil {
			err = news.Add(e)
		}
		if err == nil && e.Kind == eventlog.Idle {
			if news.Scopes != nil {
				err, news = send(out, "", "news", news), ui.News{}
			}
			err = cmp.Or(err, out.Idle())
		}
		if err != nil {
			return nil, err
		}
	}
	return web.Sent, nil
}
