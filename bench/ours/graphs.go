package main

import (
	"context"
	"slices"
	"strconv"

	"github.com/deepstep-go/deepstep/bench/internal/work"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/reducers"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

type (
	counter   struct{ Count int }
	collector struct{ Squares []int }
)

var (
	count   = state.Value[int]("count")
	squares = state.Reduce("squares", reducers.Append[int]())
)

func increment(_ context.Context, s counter) (graph.Command, error) {
	return graph.Update(count.Write(s.Count + 1)), nil
}

// followCount advances only on the next number, so a lost event shows in the result.
func followCount(s *counter, event stream.Event) {
	if update, ok := event.Data.(stream.Update); ok && slices.Contains(count.Updates(update.Writes), s.Count+1) {
		s.Count++
	}
}

func newLoop(steps int) *graph.StateGraph[counter] {
	g := graph.New[counter](count)
	g.AddNode("tick", increment)
	g.AddEdge(graph.Start, "tick")
	g.AddRouter("tick", func(_ context.Context, s counter) (graph.Command, error) {
		if s.Count < steps {
			return graph.Goto("tick"), nil
		}
		return graph.Goto(graph.End), nil
	})
	return g
}

func (how setting) loop(ctx context.Context, t *work.Trial) (work.Result, error) {
	final, err := job[counter]{name: "loop", compile: newLoop(t.Size).Compile, follow: followCount}.run(ctx, t, how)
	return work.Result{Count: final.Count}, err
}

func newChain(nodes int) *graph.StateGraph[counter] {
	g := graph.New[counter](count)
	previous := graph.Start
	for i := range nodes {
		name := "n" + strconv.Itoa(i)
		g.AddNode(name, increment)
		g.AddEdge(previous, name)
		previous = name
	}
	g.AddEdge(previous, graph.End)
	return g
}

// chainLimit departs from the default, which is one step short of the longest chain.
func chainLimit(nodes int) graph.Option {
	return graph.RecursionLimit(max(nodes, graph.DefaultRecursionLimit))
}

func (how setting) chain(ctx context.Context, t *work.Trial) (work.Result, error) {
	final, err := job[counter]{
		name:    "chain",
		compile: newChain(t.Size).Compile,
		options: []graph.Option{chainLimit(t.Size)},
		follow:  followCount,
	}.run(ctx, t, how)
	return work.Result{Count: final.Count}, err
}

// compile times building a chain too, since frameworks split the work differently.
func compile(ctx context.Context, t *work.Trial) (work.Result, error) {
	var app *graph.App[counter]
	err := t.Time(func() (err error) {
		app, err = newChain(t.Size).Compile(graph.Config{})
		return err
	})
	if err != nil {
		return work.Result{}, err
	}
	result, err := app.Invoke(ctx, graph.Command{}, chainLimit(t.Size))
	return work.Result{Count: result.State.Count}, err
}

func (how setting) fanOut(ctx context.Context, t *work.Trial) (work.Result, error) {
	inputs := make([]int, t.Size)
	for i := range inputs {
		inputs[i] = i
	}
	g := graph.New[collector](squares)
	square := graph.AddWorker(g, "square", func(_ context.Context, n int) (graph.Command, error) {
		return graph.Update(squares.Write([]int{n * n})), nil
	})
	g.AddRouter(graph.Start, func(context.Context, collector) (graph.Command, error) {
		return square.Send(inputs...), nil
	})

	final, err := job[collector]{name: "fanout", compile: g.Compile, follow: followSquares}.run(ctx, t, how)
	if how.stream {
		slices.Sort(final.Squares) // events come as tasks finish
	}
	return work.Result{Numbers: final.Squares}, err
}

func followSquares(s *collector, event stream.Event) {
	if update, ok := event.Data.(stream.Update); ok {
		for _, added := range squares.Updates(update.Writes) {
			s.Squares = append(s.Squares, added...)
		}
	}
}
