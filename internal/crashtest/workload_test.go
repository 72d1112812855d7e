//go:build cgo && unix

package crashtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
)

// board is the state of every graph here.
type board struct {
	// Trail holds the mark of all finished work, in order.
	Trail []string `json:"trail"`
	// Seen holds a digest of each task's input, so a wrong view shows in the end.
	Seen state.Map[uint64] `json:"seen"`
	// Tasks counts, so a write that applies twice shows too.
	Tasks int `json:"tasks"`
	// Draft is long enough to be stored as patches.
	Draft string `json:"draft"`
	Round int    `json:"round"`
}

var (
	trail = state.Reduce("trail", reducers.Append[string]())
	seen  = state.Reduce("seen", reducers.Merge[uint64]())
	tasks = state.Reduce("tasks", reducers.Sum[int]())
	draft = state.Value[string]("draft")
	round = state.Value[int]("round")
)

type (
	app     = graph.App[board]
	builder = graph.StateGraph[board]
)

// workload names a deterministic graph, and says when it saves.
type workload struct {
	Shape      string
	Durability graph.SaveMode
	Seed       uint64
}

// nthWorkload goes through every pair of shape and durability in nine, with a new
// seed each time. Any three in a row have all shapes and all durabilities.
func nthWorkload(n int) workload {
	shapes := []string{"fan", "nest", "panel"}
	durabilities := []graph.SaveMode{graph.Sync, graph.Async, graph.Exit}
	return workload{shapes[n%3], durabilities[(n+n/3)%3], *seed*10_000 + uint64(n)}
}

func (w workload) String() string { return fmt.Sprintf("%s-%s-%d", w.Shape, w.Durability, w.Seed) }

func (w workload) compile(saver checkpoint.Saver, log logger) (*app, error) {
	a := &author{log: log, dice: rand.New(rand.NewPCG(w.Seed, 0))}
	shapes := map[string]func(*builder){
		"line": a.line("a", "b", "c"), "queue": a.line("a", "b", "c", "d", "e", "f"),
		"fan": a.fan, "nest": a.nest, "panel": a.panel, "crowd": a.crowd,
	}
	root := a.compile(graph.Config{Checkpointer: saver, Durability: w.Durability}, shapes[w.Shape])
	return root, a.err
}

// author builds the graphs of one workload.
type author struct {
	log  logger
	dice *rand.Rand
	err  error
}

func (a *author) compile(config graph.Config, shape func(*builder)) *app {
	g := graph.New[board](trail, seen, tasks, draft, round)
	shape(g)
	compiled, err := g.Compile(config)
	a.err = errors.Join(a.err, err)
	return compiled
}

func chain(g *builder, nodes ...string) {
	for i, to := range nodes[1:] {
		g.AddEdge(nodes[i], to)
	}
}

// line runs plain nodes one after another.
func (a *author) line(nodes ...string) func(*builder) {
	return func(g *builder) {
		for _, name := range nodes {
			g.AddNode(name, a.node(name))
		}
		g.AddEdge(graph.Start, nodes[0])
		chain(g, nodes...)
	}
}

// fan has uneven branches that join, Sends, a retry and a deferred node, in a loop.
func (a *author) fan(g *builder) {
	g.AddNode("plan", a.node("plan", revise))
	g.AddNode("short", a.node("short", a.some()...))
	g.AddNode("long1", a.node("long1", a.futures))
	g.AddNode("long2", a.node("long2", a.keep, a.flaky), graph.Retry(graph.RetryPolicy{InitialWait: time.Millisecond, Jitter: -1}))
	g.AddNode("split", a.node("split"))
	g.AddNode("close", a.node("close", revise, nextRound), graph.Deferred())
	chain(g, graph.Start, "plan", "short", "close")
	chain(g, "plan", "long1", "long2")
	g.AddJoin([]string{"short", "long2"}, "split")
	a.scatter(g, "split", 2+a.dice.IntN(3), a.some())
	g.AddEdge("worker", "close")
	repeat(g, "close", "plan")
}

// nest has subgraphs two deep, as nodes and called by parallel workers. The
// innermost does an effect and then asks.
func (a *author) nest(g *builder) {
	middle := func(name string) *app {
		inner := a.compile(graph.Config{Name: "inner"}, func(g *builder) {
			g.AddNode("before", a.node(name+"-before"))
			g.AddNode("ask", a.node(name+"-ask", a.effect, a.ask))
			chain(g, graph.Start, "before", "ask")
		})
		return a.compile(graph.Config{Name: "middle"}, func(g *builder) {
			g.AddSubgraph("inner", inner)
			g.AddNode("beside", a.node(name+"-beside", a.some()...))
			g.AddNode("after", a.node(name+"-after"))
			g.AddEdge(graph.Start, "inner")
			g.AddEdge(graph.Start, "beside")
			g.AddJoin([]string{"inner", "beside"}, "after")
		})
	}
	called := middle("called")
	g.AddNode("plan", a.node("plan", revise, a.effect, a.ask))
	g.AddSubgraph("added", middle("added"))
	g.AddNode("close", a.node("close", revise))
	chain(g, graph.Start, "plan", "added", "close")
	a.scatter(g, "plan", 2, []deed{a.keep, call(called, graph.ShareState())}, graph.Calls(called))
	g.AddEdge("worker", "close")
}

// panel asks in parallel and twice in a node, beside a subgraph that has a state
// of its own and keeps it from one round to the next.
func (a *author) panel(g *builder) {
	clerk := a.compile(graph.Config{Name: "clerk", AsSubgraph: graph.PerThread}, func(g *builder) {
		g.AddNode("file", a.node("file", a.some()...))
		g.AddNode("sign", a.node("sign", a.ask))
		chain(g, graph.Start, "file", "sign")
	})
	g.AddNode("twice", a.node("twice", a.keep, a.ask, a.effect, a.ask))
	g.AddNode("minutes", a.node("minutes", call(clerk)), graph.Calls(clerk))
	g.AddNode("plan", a.node("plan", revise))
	g.AddNode("close", a.node("close", nextRound))
	chain(g, graph.Start, "plan", "twice")
	g.AddEdge("plan", "minutes")
	a.scatter(g, "plan", 2, append(a.some(), a.ask))
	g.AddJoin([]string{"twice", "minutes", "worker"}, "close")
	repeat(g, "close", "plan")
}

// crowd has many subgraphs start and take answers at once, so that the commits of
// one cut through the saves of another.
func (a *author) crowd(g *builder) {
	guest := a.compile(graph.Config{Name: "guest"}, func(g *builder) {
		g.AddNode("greet", a.node("greet", a.effect, a.ask))
		g.AddEdge(graph.Start, "greet")
	})
	a.scatter(g, graph.Start, 6, []deed{a.effect, call(guest, graph.ShareState())}, graph.Calls(guest))
}

// scatter sends n jobs to a node named "worker" after each run of from.
func (a *author) scatter(g *builder, from string, n int, deeds []deed, opts ...graph.NodeOption) {
	type job struct{ Index, Round int }
	worker := graph.AddWorker(g, "worker", func(ctx context.Context, j job) (graph.Command, error) {
		return a.node(fmt.Sprint("worker", j.Index), deeds...)(ctx, board{Round: j.Round})
	}, opts...)
	g.AddRouter(from, func(_ context.Context, b board) (cmd graph.Command, _ error) {
		for i := range n {
			cmd = cmd.And(worker.Send(job{i, b.Round}))
		}
		return cmd, nil
	}, "worker")
}

// repeat goes back for a second round.
func repeat(g *builder, from, to string) {
	g.AddRouter(from, func(_ context.Context, b board) (graph.Command, error) {
		if b.Round < 2 {
			return graph.Goto(to), nil
		}
		return graph.Goto(graph.End), nil
	}, to)
}

// some picks up to two deeds that neither pause nor fail.
func (a *author) some() (deeds []deed) {
	menu := []deed{a.effect, a.futures, a.keep}
	for range a.dice.IntN(3) {
		deeds = append(deeds, menu[a.dice.IntN(len(menu))])
	}
	return deeds
}

func revise(ctx context.Context, name string, b board) error {
	return graph.Write(ctx, draft.Write(b.Draft+strings.Repeat(name+" ", 100)))
}

func nextRound(ctx context.Context, _ string, b board) error {
	return graph.Write(ctx, round.Write(b.Round+1))
}
