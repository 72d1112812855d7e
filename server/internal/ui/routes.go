package ui

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/server/internal/web"
	"github.com/deepstep-go/deepstep/state"
)

// Source says which threads a caller may see.
type Source interface {
	// List returns the most recently updated threads that have a status.
	List(r *web.Request, status checkpoint.Status, limit int) ([]checkpoint.Thread, error)
	// Open returns the thread in the request's path, and the id of its graph if
	// that is known.
	Open(r *web.Request) (_ checkpoint.Thread, graph string, _ error)
}

// Inspector serves the page.
type Inspector struct {
	Saver checkpoint.Saver
	// Source is nil for a saver that is only read, all of whose threads are shown.
	Source Source
	// Graphs are those that are served. Only their public channels are shown or, if there
	// are no graphs, all.
	Graphs map[string]graph.Untyped
}

// Routes returns the page's files, which are public, and its data.
func (in Inspector) Routes() []web.Route {
	reading := func(name string, handle func(*reading) (any, error), params ...string) web.Route {
		return web.Route{
			Pattern: "GET /ui/threads/{thread_id}/" + name, Resource: web.Threads, Action: web.Read,
			Params: append(params, "ns", "checkpoint"), Handle: in.read(handle),
		}
	}
	return []web.Route{
		{Pattern: "GET /ui", Handle: ToPage},
		{Pattern: "GET /ui/{$}", Handle: serveFile},
		{Pattern: "GET /ui/{file}", Handle: serveFile},
		{Pattern: "GET /ui/threads", Resource: web.Threads, Action: web.Read, Params: []string{"limit"}, Handle: in.list},
		reading("state", showState, "end", "file"),
		reading("value", showValue, "channel", "key"),
		reading("timeline", showTimeline),
		reading("changes", showChanges),
		reading("graph", showGraph),
	}
}

func (in Inspector) source() Source {
	if in.Source == nil {
		return stored{in.Saver}
	}
	return in.Source
}

type stored struct{ checkpoint.Saver }

func (s stored) List(r *web.Request, status checkpoint.Status, limit int) ([]checkpoint.Thread, error) {
	return s.Threads(r.Context(), checkpoint.Query{Status: status, Limit: limit})
}

func (s stored) Open(r *web.Request) (checkpoint.Thread, string, error) {
	id := r.PathValue("thread_id")
	if checkpoint.ValidateThreadID(id) != nil {
		return checkpoint.Thread{}, "", web.NotFound("thread", id)
	}
	thread, err := s.Thread(r.Context(), id)
	return thread, "", err
}

// reading is a request about one namespace of a thread.
type reading struct {
	*web.Request
	thread checkpoint.Thread
	reader *journal.Reader
	ref    state.Ref
	graphs declared
}

func (in Inspector) read(handle func(*reading) (any, error)) func(*web.Request) (any, error) {
	return func(r *web.Request) (any, error) {
		thread, id, err := in.source().Open(r)
		if err != nil {
			return nil, err
		}
		graphs := in.Graphs
		if own, served := graphs[id]; served {
			graphs = map[string]graph.Untyped{id: own}
		}
		result, err := handle(&reading{
			Request: r, thread: thread, graphs: declare(graphs), reader: &journal.Reader{Saver: in.Saver, Thread: thread.ID},
			ref: state.Ref{Thread: thread.ID, Namespace: r.Param("ns"), Checkpoint: r.Param("checkpoint")},
		})
		for _, unreadable := range []error{checkpoint.ErrMissingKey, checkpoint.ErrWrongKey, checkpoint.ErrNotEncrypted, journal.ErrNewerFormat} {
			if errors.Is(err, unreadable) {
				return nil, web.Errorf(http.StatusConflict, "%v", err)
			}
		}
		return result, err
	}
}

// position returns the checkpoint that the request names, or else the newest, or nil.
func (r *reading) position() (*journal.Position, error) {
	if r.ref.Checkpoint == "" {
		return r.reader.Head(r.Context(), r.ref.Namespace)
	}
	seq, err := r.reader.ParseID(r.ref.Checkpoint)
	if err != nil {
		return nil, err
	}
	return r.reader.At(r.Context(), r.ref.Namespace, seq)
}

// number returns a parameter from 1 to most, or zero if it is absent.
func number(r *web.Request, name string, most int) (int, error) {
	text := r.Param(name)
	n, err := strconv.Atoi(text)
	if text != "" && (err != nil || n < 1 || n > most) {
		return 0, web.Invalid("%s is %.100q: use 1 to %d", name, text, most)
	}
	return n, nil
}
