package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deepstep-go/deepstep/stream"
)

// gate takes the race out of failures and hand-overs, which cancel whatever runs
// beside them. It follows the stream, and holds such a task back until every other
// has ended or is held too. runner.py has its twin.
type gate struct {
	// open counts the tasks under way in each namespace.
	open map[string]int
	held []*ticket
}

// ticket is the custom event with which a task joins the queue.
type ticket struct {
	handOver  bool
	namespace stream.Namespace
	released  chan struct{}
}

var errStuck = errors.New("a task waited in vain for the others to end")

func await(ctx context.Context, handOver bool) error {
	t := &ticket{handOver: handOver, released: make(chan struct{})}
	stream.Emit(ctx, t)
	select {
	case <-t.released:
		return nil
	case <-ctx.Done():
		return errStuck
	case <-time.After(10 * time.Second):
		return errStuck
	}
}

func (g *gate) follow(e stream.Event) {
	path := e.Namespace.String()
	switch data := e.Data.(type) {
	case stream.TaskStart:
		g.open[path]++
	case stream.TaskEnd:
		if g.open[path]--; g.open[path] <= 0 {
			delete(g.open, path)
		}
	case *ticket:
		data.namespace, g.held = e.Namespace, append(g.held, data)
	}
	if len(g.held) > 0 && len(g.held) == g.leaves() {
		g.release()
	}
}

// leaves counts the open tasks that are not just waiting for a subgraph.
func (g *gate) leaves() int {
	count := 1
	for _, tasks := range g.open {
		count += tasks - 1
	}
	return count
}

// release lets the deepest hand-over go, since the run goes on after it. If there
// is none, it lets all the failures go.
func (g *gate) release() {
	next := -1
	for i, t := range g.held {
		if t.handOver && (next < 0 || len(t.namespace) > len(g.held[next].namespace)) {
			next = i
		}
	}
	if next >= 0 {
		close(g.held[next].released)
		g.held = slices.Delete(g.held, next, next+1)
		return
	}
	for _, t := range g.held {
		close(t.released)
	}
	g.held = nil
}
