package released

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
)

var errOutage = errors.New("the service is down")

// unfinished is a thread that stops inside a step.
type unfinished struct {
	thread string
	// build gets the error with which the graph stops, or nil once it is mended.
	build func(g *graph.StateGraph[walk], w *work, outage error)
	// earlier are the options of a resume before the thread was stored, and later of one after.
	earlier, later []graph.Option
	trail, work    []string
}

var unfinishedThreads = []unfinished{
	{
		thread: "failed router",
		build: func(g *graph.StateGraph[walk], w *work, outage error) {
			g.AddNode("node", func(context.Context, walk) (graph.Command, error) {
				w.did("node")
				return graph.Update(trail.Overwrite([]string{"node"})), nil
			})
			g.AddNode("routed", w.marks("routed"))
			chain(g, "node")
			g.AddRouter("node", func(context.Context, walk) (graph.Command, error) { return graph.Goto("routed"), outage }, "routed")
		},
		trail: []string{"node", "routed"}, work: []string{"routed"},
	},
	{
		thread: "failed handler",
		build: func(g *graph.StateGraph[walk], w *work, outage error) {
			g.AddNode("node", fails(w), graph.OnError(func(_ context.Context, _ walk, failure *graph.NodeError) (graph.Command, error) {
				return mark(failure.Err.Error()), outage
			}))
			chain(g, "node")
		},
		trail: []string{"input", "out of paper"},
	},
	{
		thread: "failed effect",
		build: func(g *graph.StateGraph[walk], w *work, outage error) {
			g.AddNode("node", func(ctx context.Context, _ walk) (graph.Command, error) {
				var keys []string
				for range 2 {
					key, err := graph.Effect(ctx, "reserve a/b", func(_ context.Context, try graph.Attempt) (string, error) {
						w.did("reserve")
						return try.Key, nil
					})
					if keys = append(keys, key); err != nil {
						return graph.Command{}, err
					}
				}
				// Another system has seen the key, so a later release must give the same one.
				report, err := graph.Effect(ctx, "charge", func(ctx context.Context, try graph.Attempt) (string, error) {
					first, err := graph.Effect(ctx, "key", func(context.Context, graph.Attempt) (string, error) { return try.Key, nil })
					return fmt.Sprintf("same key %t, uncertain %t", first == try.Key, try.Uncertain), errors.Join(err, outage)
				})
				if err != nil {
					return graph.Command{}, errors.Join(err, graph.KeepPartial(ctx, trail.Write([]string{"partial"})))
				}
				return mark(fmt.Sprint("two keys ", keys[0] != keys[1]), report), nil
			})
			chain(g, "node")
		},
		trail: []string{"input", "two keys true", "same key true, uncertain true"},
	},
	{
		thread: "half answered",
		build: func(g *graph.StateGraph[walk], w *work, _ error) {
			worker := graph.AddWorker(g, "worker", func(_ context.Context, n int) (graph.Command, error) {
				w.did("worker")
				return mark(fmt.Sprint("job ", n)), nil
			})
			g.AddNode("early", w.marks("early"))
			g.AddNode("ask", func(ctx context.Context, s walk) (graph.Command, error) {
				first, err := asks(ctx, s)
				if err != nil {
					return first, err
				}
				second, err := asks(ctx, s)
				return first.And(second), err
			})
			g.AddNode("sender", func(context.Context, walk) (graph.Command, error) {
				w.did("sender")
				return mark("sender").And(worker.Send(1, 2)), nil
			}, graph.GoesTo("worker", "extra"))
			g.AddNode("handled", fails(w), graph.OnError(func(context.Context, walk, *graph.NodeError) (graph.Command, error) {
				w.did("handler")
				return mark("handled"), nil
			}))
			g.AddNode("extra", w.marks("extra"))
			g.AddNode("joined", w.marks("joined"))
			g.AddNode("deferred", w.marks("deferred"), graph.Deferred())
			chain(g, "early")
			for _, next := range []string{"ask", "sender", "handled", "deferred"} {
				g.AddEdge("early", next)
			}
			g.AddJoin([]string{"early", "ask"}, "joined")
		},
		earlier: []graph.Option{graph.Answer("north"), graph.With(mark("amended").Goto("extra"))},
		later:   []graph.Option{graph.Answer("south")},
		trail:   []string{"input", "early", "amended", "north", "south", "extra", "handled", "sender", "joined", "job 1", "job 2", "deferred"},
		work:    []string{"deferred", "joined", "worker", "worker"},
	},
}

func fails(w *work) func(context.Context, walk) (graph.Command, error) {
	return func(context.Context, walk) (graph.Command, error) {
		w.did("failure")
		return graph.Command{}, errors.New("out of paper")
	}
}

func (u unfinished) graph(t *testing.T, saver checkpoint.Saver, w *work, outage error) *graph.App[walk] {
	g := graph.New[walk](trail)
	u.build(g, w, outage)
	return compile(t, g, graph.Config{Checkpointer: saver})
}

func writeUnfinished(t *testing.T, saver checkpoint.Saver) {
	for _, u := range unfinishedThreads {
		app := u.graph(t, saver, &work{}, errOutage)
		_, err := app.Invoke(t.Context(), mark("input"), graph.Thread(u.thread))
		if u.earlier == nil {
			require.ErrorIs(t, err, errOutage, u.thread)
			continue
		}
		require.NoError(t, err)
		_, err = app.Resume(t.Context(), u.thread, u.earlier...)
		require.NoError(t, err)
	}
}

func resumeUnfinished(t *testing.T, _ format, saver checkpoint.Saver) {
	for _, u := range unfinishedThreads {
		var w work
		result, err := u.graph(t, saver, &w, nil).Resume(t.Context(), u.thread, u.later...)
		require.NoError(t, err, u.thread)
		assert.False(t, result.Paused, u.thread)
		assert.Equal(t, u.trail, result.State.Trail, u.thread)
		assert.Equal(t, u.work, w.sorted(), u.thread)
	}
}
