package main

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/cloudwego/eino/compose"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

// These graphs use the default Pregel mode, which is faster here than the DAG mode.

// The counter travels along the edges, which is cheaper than Eino's shared state.
func increment() *compose.Lambda {
	return compose.InvokableLambda(func(_ context.Context, n int) (int, error) { return n + 1, nil })
}

func timeCounter(ctx context.Context, t *work.Trial, app compose.Runnable[int, int]) (result work.Result, _ error) {
	err := t.Time(func() (err error) {
		result.Count, err = app.Invoke(ctx, 0)
		return err
	})
	return result, err
}

func loop(ctx context.Context, t *work.Trial) (work.Result, error) {
	again := compose.NewGraphBranch(func(_ context.Context, n int) (string, error) {
		if n < t.Size {
			return "tick", nil
		}
		return compose.END, nil
	}, map[string]bool{"tick": true, compose.END: true})

	g := compose.NewGraph[int, int]()
	err := errors.Join(g.AddLambdaNode("tick", increment()), g.AddEdge(compose.START, "tick"), g.AddBranch("tick", again))
	if err != nil {
		return work.Result{}, err
	}
	app, err := g.Compile(ctx, compose.WithMaxRunSteps(t.Size+1))
	if err != nil {
		return work.Result{}, err
	}
	return timeCounter(ctx, t, app)
}

func newChain(ctx context.Context, nodes int) (compose.Runnable[int, int], error) {
	g := compose.NewGraph[int, int]()
	previous := compose.START
	for i := range nodes {
		name := "n" + strconv.Itoa(i)
		if err := errors.Join(g.AddLambdaNode(name, increment()), g.AddEdge(previous, name)); err != nil {
			return nil, err
		}
		previous = name
	}
	if err := g.AddEdge(previous, compose.END); err != nil {
		return nil, err
	}
	return g.Compile(ctx)
}

func chain(ctx context.Context, t *work.Trial) (work.Result, error) {
	app, err := newChain(ctx, t.Size)
	if err != nil {
		return work.Result{}, err
	}
	return timeCounter(ctx, t, app)
}

func compile(ctx context.Context, t *work.Trial) (work.Result, error) {
	var app compose.Runnable[int, int]
	err := t.Time(func() (err error) {
		app, err = newChain(ctx, t.Size)
		return err
	})
	if err != nil {
		return work.Result{}, err
	}
	n, err := app.Invoke(ctx, 0)
	return work.Result{Count: n}, err
}

func init() {
	compose.RegisterValuesMergeFunc(func(lists [][]int) ([]int, error) { return slices.Concat(lists...), nil })
}

// fanOut uses a node for each input, as Eino has no Send.
func fanOut(ctx context.Context, t *work.Trial) (result work.Result, _ error) {
	g := compose.NewGraph[int, []int]()
	for i := range t.Size {
		name := "n" + strconv.Itoa(i)
		square := compose.InvokableLambda(func(context.Context, int) ([]int, error) { return []int{i * i}, nil })
		if err := errors.Join(g.AddLambdaNode(name, square), g.AddEdge(compose.START, name), g.AddEdge(name, compose.END)); err != nil {
			return result, err
		}
	}
	app, err := g.Compile(ctx)
	if err != nil {
		return result, err
	}
	err = t.Time(func() (err error) {
		result.Numbers, err = app.Invoke(ctx, 0)
		return err
	})
	slices.Sort(result.Numbers) // Eino merges in no fixed order
	return result, err
}
