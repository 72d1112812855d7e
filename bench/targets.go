package main

import (
	"fmt"

	"github.com/deepstep-go/deepstep/bench/internal/work"
)

const mebibyte = 1 << 20

// race is a workload that several workers run alike.
type race struct {
	workload, title string
	size            int
	metric          work.Metric
	units           int
}

func (r race) of(w *worker) figure { return run{w, r.workload, r.size}.get(r.metric).per(r.units) }

// against compares Deepstep with the fastest of the peers.
func (r race) against(t target, peers ...*worker) row {
	result := row{name: r.workload, title: r.title, ours: r.of(deepstep), target: t}
	for _, peer := range peers {
		result.name += "/" + peer.id
		result.bases = append(result.bases, r.of(peer))
	}
	return result
}

func speedRows() []row {
	var (
		loop        = race{"loop", "Loop of 5,000 steps, CPU a step", 5000, work.CPU, 5000}
		chain       = race{"chain", "Chain of 1,000 nodes", 1000, work.Wall, 0}
		compile     = race{"compile", "Building and compiling that chain", 1000, work.Wall, 0}
		fanOut      = race{"fanout", "Fan-out of 1,000 Sends", 1000, work.Wall, 0}
		loopSQLite  = race{"loop-sqlite", "Loop of 1,000 synced steps, a step", 1000, work.Wall, 1000}
		agent       = race{"agent", "Agent, 1,000 turns", 1000, work.Wall, 0}
		agentSQLite = race{"agent-sqlite", "Agent, 1,000 turns on SQLite", 1000, work.Wall, 0}
		load        = race{"load", "Loading that thread in a new process", 1000, work.Wall, 0}
		deep        = race{"deep", "Deep agent, 10 sub-agents of 10 calls", 10, work.Wall, 0}
		deepSQLite  = race{"deep-sqlite", "The same deep agent on SQLite", 10, work.Wall, 0}

		longThread = agentSQLite.of(deepstep)
		crowd      = run{deepstep, "threads", 1000}
	)
	return []row{
		loop.against(faster(8), eino),
		loop.against(faster(300), python),
		loop.against(none, javascript),
		{
			name: "loop/allocs", title: "Loop, allocations a step",
			ours: loop.of(deepstep).get(work.Allocs).per(loop.size), target: atMost(5),
		},
		chain.against(faster(10), eino),
		chain.against(none, python),
		compile.against(faster(5), eino),
		compile.against(none, python),
		fanOut.against(faster(5), eino),
		fanOut.against(none, python),
		loopSQLite.against(atMost(1.5), bare),
		loopSQLite.against(none, python),
		agent.against(faster(3), eino),
		agent.against(none, python),
		agentSQLite.against(faster(8), python),
		{
			name: "agent-sqlite/file", title: "That thread's closed file",
			ours: longThread.get(work.FileBytes), target: atMost(1.5),
			bases: []figure{longThread.get(work.JSONBytes).called("its messages as JSON")},
		},
		{
			name: "agent-sqlite/memory", title: "That run's peak memory",
			ours: longThread.get(work.Peak), target: atMost(50 * mebibyte),
		},
		load.against(faster(3), python),
		deep.against(faster(2), eino),
		deep.against(none, python, javascript),
		deepSQLite.against(faster(10), python, javascript),
		{
			name: "threads", title: "1,000 threads at once on one file, a step",
			ours: crowd.get(work.Wall).per(crowd.size * work.ThreadSteps), target: faster(5),
			bases: []figure{loopSQLite.of(deepstep).called("one thread")},
		},
	}
}

// growth is a workload at two sizes, the second about ten times the first.
type growth struct {
	workload, unit string
	small, large   int
	// fixed says that the work is the same at either size.
	fixed, slow bool
}

func growthRows() (rows []row) {
	// A turn is two steps, so 4,999 turns are the most that the default limit allows.
	for _, g := range []growth{
		{workload: "loop", unit: "steps", small: 1000, large: 9999},
		{workload: "loop-stream", unit: "steps, streamed", small: 1000, large: 9999},
		{workload: "loop-sqlite", unit: "synced steps", small: 1000, large: 9999, slow: true},
		{workload: "chain", unit: "nodes", small: 1000, large: 10_000},
		{workload: "chain-stream", unit: "nodes, streamed", small: 1000, large: 10_000},
		{workload: "compile", unit: "nodes compiled", small: 1000, large: 10_000},
		{workload: "fanout", unit: "Sends", small: 1000, large: 10_000},
		{workload: "fanout-stream", unit: "Sends, streamed", small: 1000, large: 10_000},
		{workload: "agent", unit: "turns", small: 500, large: 4999},
		{workload: "agent-stream", unit: "turns, streamed", small: 500, large: 4999},
		{workload: "agent-sqlite", unit: "turns on SQLite", small: 500, large: 4999, slow: true},
		{workload: "load", unit: "turns loaded", small: 500, large: 4999, slow: true},
		{workload: "harness", unit: "deep agent turns", small: 500, large: 4999},
		{workload: "harness-stream", unit: "deep agent turns, streamed", small: 500, large: 4999},
		{workload: "deep", unit: "sub-agents", small: 10, large: 100},
		{workload: "deep-stream", unit: "sub-agents, streamed", small: 10, large: 100},
		{workload: "deep-sqlite", unit: "sub-agents on SQLite", small: 10, large: 100, slow: true},
		{workload: "files", unit: "files in state", small: 1000, large: 10_000},
		{workload: "files-stream", unit: "files in state, streamed", small: 1000, large: 10_000},
		{workload: "stored", unit: "stored threads", small: 10_000, large: 100_000, fixed: true, slow: true},
	} {
		rows = append(rows, g.time(), g.memory())
	}

	paused := run{deepstep, "paused", 10_000}
	return append(rows,
		row{
			name: "paused/goroutines", title: "10,000 paused threads, goroutines held",
			ours: paused.get(work.Goroutines), target: atMost(0), slow: true,
		},
		// The runtime's own caches move by a few pages. A thread that kept as
		// little as its id in a map would exceed this.
		row{
			name: "paused/memory", title: "10,000 paused threads, heap held by each",
			ours: paused.get(work.HeldBytes).per(paused.size), target: atMost(16), slow: true,
		})
}

func (g growth) row(aspect, title string, t target, at func(run) figure) row {
	return row{
		name:   "growth/" + g.workload + "/" + aspect,
		title:  fmt.Sprintf("%s %s: %s", thousands(g.large), g.unit, title),
		ours:   at(run{deepstep, g.workload, g.large}),
		bases:  []figure{at(run{deepstep, g.workload, g.small}).called("at " + thousands(g.small))},
		target: t,
		slow:   g.slow,
	}
}

func (g growth) time() row {
	if g.fixed {
		return g.row("time", "time for the same work", atMost(1.5), func(r run) figure { return r.get(work.Wall) })
	}
	return g.row("time", "time for each", atMost(1.5), func(r run) figure { return r.get(work.Wall).per(r.size) })
}

// memory leaves out what the process had when it started, which would hide any growth.
func (g growth) memory() row {
	return g.row("memory", "rise in memory", atMost(10), func(r run) figure {
		f := r.get(work.Rise)
		f.floor = 4 * mebibyte // the heap at which Go first collects
		return f
	})
}
