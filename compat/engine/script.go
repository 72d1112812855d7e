package main

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
)

// generate makes the scenario of a seed, and returns Deepstep's trace of it. It
// plays each call before it draws the next, so that answers fit questions and forks
// fit checkpoints.
func generate(ctx context.Context, seed uint64) (scenario, []observation, error) {
	d := dice{rand.New(rand.NewPCG(seed, 0))}
	w := writer{dice: d, scenario: scenario{Seed: seed, Graph: drawRoot(d)}}
	w.graph = w.Graph
	p, trace, err := perform(ctx, w.scenario)
	for drafts := 3 + d.IntN(7); err == nil && (drafts > 0 || len(trace) == 0); drafts-- {
		c := w.nextCall()
		c.Mend = c.Kind == resume && c.At == 0 && stoppedMidStep(p.head)
		var seen observation
		if seen, err = p.play(ctx, c); err != nil {
			break
		}
		if len(seen.Runs) > maxRuns || w.diverges(c, seen) {
			p, trace, err = perform(ctx, w.scenario)
			continue
		}
		w.Calls, trace = append(w.Calls, c), append(trace, seen)
		if seen.Error == conflict {
			break // LangGraph can do nothing more with the thread
		}
		w.learn(c, w.head, seen.History)
		w.head = seen.State
	}
	return w.scenario, trace, err
}

// diverges recognises the deliberate differences that show only once a call is made.
func (w *writer) diverges(c call, seen observation) bool {
	// LangGraph's snapshots forget a resume's gotos if the step stops again.
	lostGoto := len(c.Goto) > 0 && len(seen.History) == len(w.past)
	// LangGraph reports a conflict as soon as it previews a stopped step.
	earlyConflict := seen.conflicted && seen.Error != conflict
	// Whether LangGraph saves the errors after the first is a race.
	return lostGoto || earlyConflict || seen.failures > 1
}

// stoppedMidStep reports whether a subgraph below s has finished part of a step.
func stoppedMidStep(s graph.Snapshot[view]) bool {
	for _, t := range s.Tasks {
		for _, child := range t.Snapshots {
			if !t.Done && (len(child.Next) < len(child.Tasks) || stoppedMidStep(child)) {
				return true
			}
		}
	}
	return false
}

// writer draws calls. Each method that drafts one reports false if the draft would
// meet something that Deepstep does differently on purpose.
type writer struct {
	dice
	scenario
	lineage
	head snapshot
}

func (w *writer) nextCall() call {
	for {
		c := call{Seed: w.IntN(1000), Laps: 3 + 2*len(w.Calls)}
		var draft func(*call) bool
		switch roll := w.IntN(100); {
		case len(w.past) == 0 && roll < 8:
			draft = w.update
		case len(w.past) == 0:
			draft = w.input
		case len(w.head.Next) > 0 && roll < 60 || roll < 5:
			draft = w.resume
		default:
			draft = pick(w.dice, []func(*call) bool{w.input, w.update, w.replay})
		}
		if draft(&c) {
			return c
		}
	}
}

func (w *writer) writes(depth int) []string {
	rest := []string{private(sum, depth), private(last, depth), private(flash, depth)}
	return append(some(w.dice, 35, rest), private(log, depth))
}

func (w *writer) input(c *call) bool {
	c.Kind, c.Writes = input, w.writes(0)
	w.configure(c)
	nested := slices.ContainsFunc(w.Graph.Nodes, func(n *node) bool { return n.Child != nil })
	if !nested && len(c.Before)+len(w.Graph.Before) == 0 && w.chance(12) {
		c.Limit = 1 + w.IntN(4)
	}
	if len(w.past) == 0 {
		return true
	}
	if w.chance(25) {
		c.At = 1 + w.IntN(len(w.past))
	}
	return !w.mayHoldWaiters(c.At) && (c.At == 0 || !w.at(c.At).amended)
}

func (w *writer) resume(c *call) bool {
	head, questions := w.at(0), w.head.questions()
	c.Kind, c.Answers = resume, map[string]int{}
	w.configure(c)
	// LangGraph may count the answered question of a subgraph as still pending.
	stale := slices.ContainsFunc(w.head.Tasks, func(t task) bool { return t.Child != nil && len(t.Questions) == 0 })
	c.Bare = len(questions) == 1 && !head.amended && !stale && w.chance(30)
	for _, question := range questions {
		if c.Bare || w.chance(72) {
			c.Answers[question] = w.IntN(4)
		}
	}
	if len(w.head.Next) > 0 && !head.amended && !head.bare && w.chance(15) {
		c.Writes = w.writes(0)
		// In LangGraph, a goto to a node that is already due can restart it.
		c.Goto = slices.DeleteFunc(some(w.dice, 20, names(w.Graph.Nodes)), func(name string) bool {
			return slices.Contains(head.Next, name)
		})
	}
	// LangGraph keeps a bare answer for the next question, unless another replaces it.
	return (c.Bare || !head.bare) && !w.callsKeptChildAnew(c)
}

// callsKeptChildAnew reports whether a resumed step may start a new call of a child
// that is kept per thread. LangGraph would resume the last call, and drop the input.
func (w *writer) callsKeptChildAnew(c *call) bool {
	return slices.ContainsFunc(w.Graph.Nodes, func(n *node) bool {
		return n.keepsChild() && (slices.Contains(c.Goto, n.Name) || slices.ContainsFunc(w.head.Tasks, func(t task) bool {
			childAsked := len(t.Questions) > 0 && !strings.HasPrefix(t.Questions[0], n.Name+"?")
			return t.Name == n.Name && !t.Done && t.Child != nil && !t.Failed && !childAsked
		}))
	})
}

func (w *writer) replay(c *call) bool {
	c.Kind, c.At = resume, 1+w.IntN(len(w.past))
	w.configure(c)
	from := w.at(c.At)
	if from.Source == "update" {
		// Deepstep goes on from such a head, keeping what has happened since.
		remembers := slices.ContainsFunc(w.Graph.Nodes, (*node).keepsChild)
		return c.At == len(w.past) && !from.resumed && !remembers
	}
	return from.Source == "loop" && !from.amended
}

func (w *writer) update(c *call) bool {
	c.Kind, c.Writes = update, w.writes(0)
	if w.chance(65) {
		c.As = pick(w.dice, w.Graph.Nodes).Name
	}
	if len(w.past) == 0 {
		return true
	}
	if n := w.pausedSubgraph(); n != nil && w.chance(70) {
		c.Inside, c.Writes, c.As = n.Name, w.writes(1), pick(w.dice, n.Child.Nodes).Name
		return true
	}
	pending := len(w.head.Next) > 0
	switch {
	case len(w.past) > 1 && w.chance(35):
		c.At = 1 + w.IntN(len(w.past)-1)
	case pending && w.chance(25):
		c.As, c.Writes = graph.End, nil
		return true
	case pending && (c.As == "" || w.head.anyDone()):
		return false
	}
	from := w.at(c.At)
	// LangGraph's updates do not unschedule a node that has waited.
	return !from.amended && !slices.ContainsFunc(from.Next, w.Graph.waits) && (c.As != "" || w.knowsWhoRan(from))
}

// pausedSubgraph returns a subgraph node whose state both engines update alike.
func (w *writer) pausedSubgraph() *node {
	tasks := w.head.Tasks
	for _, n := range w.Graph.Nodes {
		i := slices.IndexFunc(tasks, func(t task) bool { return t.Name == n.Name })
		if i < 0 || !n.isSubgraph() || tasks[i].Done || tasks[i].Child == nil {
			continue
		}
		if child := tasks[i].Child; child.Step > 0 && len(child.Next) > 0 && !child.anyDone() && !slices.ContainsFunc(child.Next, n.Child.waits) {
			return n
		}
	}
	return nil
}

// configure draws the settings of a call that runs nodes.
func (w *writer) configure(c *call) {
	c.Durability = pick(w.dice, []string{"", "", "async", "exit"})
	if w.chance(8) {
		c.pauses = drawPauses(w.dice, w.Graph.Nodes)
	}
	if !pausesBelow(w.Graph) && w.chance(25) {
		c.Fail = some(w.dice, 25, mayFail(w.Graph))
	}
	handsOver := false
	w.Graph.walk(func(_ *blueprint, n *node) { handsOver = handsOver || n.Parent != nil })
	// The gate that orders failures and hand-overs is driven by the stream.
	c.Stream = handsOver || len(c.Fail) > 0 || w.chance(60)
}

// mayFail lists the nodes whose failure cannot race with a hand-over beside them.
func mayFail(b *blueprint) []string {
	able := map[string]bool{}
	b.walk(func(_ *blueprint, n *node) { able[n.Name] = !n.isSubgraph() })
	b.walk(func(owner *blueprint, n *node) {
		if n.Parent != nil {
			owner.walk(func(_ *blueprint, other *node) { able[other.Name] = able[other.Name] && other == n })
		}
	})
	maps.DeleteFunc(able, func(_ string, ok bool) bool { return !ok })
	return slices.Sorted(maps.Keys(able))
}
