package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/deepstep-go/deepstep/graph"
)

// tally counts what a comparison has covered.
type tally struct {
	cases, agreed int
	// calls were compared in full, and exact ones showed no deliberate difference.
	calls, exact int
	// features and differences count the calls in which each occurred.
	features, differences map[string]int
}

func newTally() *tally { return &tally{features: map[string]int{}, differences: map[string]int{}} }

func (t *tally) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%d of %d cases agree; %d calls compared in full, %d of them with no deliberate difference\n",
		t.agreed, t.cases, t.calls, t.exact)
	list := func(title string, counts map[string]int) {
		fmt.Fprintf(&out, "\n%s:\n", title)
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(&out, "%7d  %s\n", counts[name], name)
		}
	}
	list("Calls by feature", t.features)
	list("Calls by deliberate difference", t.differences)
	return out.String()
}

// countFeatures goes by what LangGraph ran, not by what the graph declares. Every
// feature gets an entry, so that one which never occurs shows as zero.
func (t *tally) countFeatures(p pair) {
	c, seen := p.call(), p.theirs
	asked := 0
	if len(p.before) > 0 {
		asked = len(slices.Compact(p.before[len(p.before)-1].State.questions()))
	}
	paused := len(p.ours.State.Next) > 0 && seen.Error == "" && c.Kind != update
	found := map[string]bool{
		"call: stream":                c.Stream,
		"call: input":                 c.Kind == input && len(p.before) == 0,
		"call: input on a thread":     c.Kind == input && len(p.before) > 0,
		"call: continue":              c.Kind == resume && len(c.Answers) == 0 && c.At == 0,
		"call: answer":                len(c.Answers) > 0,
		"call: partial answer":        len(c.Answers) > 0 && len(c.Answers) < asked,
		"call: resume with a command": c.amends(),
		"call: replay":                c.Kind == resume && c.At > 0,
		"call: fork":                  c.Kind != resume && c.At > 0,
		"call: update":                c.Kind == update,
		"call: update as end":         c.As == graph.End,
		"call: update in a subgraph":  c.Inside != "",
		"end: interrupt":              paused && len(p.ours.State.questions()) > 0,
		"end: static pause":           paused && len(p.ours.State.questions()) == 0,
		"graph: fan-out":              len(seen.State.Tasks) > 1,
	}
	for _, kind := range []string{failure, conflict, recursion, ambiguous} {
		found["end: "+kind] = seen.Error == kind
	}
	for _, s := range p.newCheckpoints() {
		found["graph: fan-out"] = found["graph: fan-out"] || len(s.Next) > 1
	}
	graphFeatures(p.graph, seen.Runs, func(name string, occurs bool) {
		found["graph: "+name] = found["graph: "+name] || occurs
	})
	for name, occurs := range found {
		if t.features[name] += 0; occurs {
			t.features[name]++
		}
	}
}

// graphFeatures reports the traits of the nodes that ran.
func graphFeatures(root *blueprint, runs []string, report func(name string, occurs bool)) {
	count := map[string]int{}
	for _, run := range runs {
		fields := strings.Fields(run)
		count[fields[0]+" "+fields[1]]++
	}
	root.walk(func(b *blueprint, n *node) {
		times := count["node "+n.Name]
		ran, choices := times > 0, slices.Concat(n.Goto, n.Router)
		entered := n.Child != nil && slices.ContainsFunc(n.Child.Nodes, func(inner *node) bool { return count["node "+inner.Name] > 0 })
		report("router", count["router "+n.Name] > 0)
		report("goto", ran && len(n.Goto) > 0)
		report("send", ran && len(sendTargets(choices)) > 0)
		report("loop", times > 1 && slices.ContainsFunc(choices, func(r route) bool { return r.Back }))
		report("join", ran && slices.ContainsFunc(b.Joins, func(j join) bool { return j.Target == n.Name }))
		report("deferred node", ran && n.Deferred)
		report("ephemeral write", ran && slices.Contains(n.Writes, private(flash, b.Depth)))
		report("overwrite", ran && n.Overwrites)
		report("custom event", ran && n.Emits)
		report("parent command", ran && n.Parent != nil)
		report("subgraph as a node", entered && n.Calls == 0)
		report("subgraph called in a node", entered && n.Calls > 0)
		report("subgraph two deep", entered && b.Depth > 0)
		report("subgraph per thread", entered && n.Child.Retention == "thread")
		report("subgraph unsaved", entered && n.Child.Retention == "none")
	})
}
