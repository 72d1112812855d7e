package graph

import (
	"slices"
	"strconv"
	"strings"

	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/stream"
)

// qualifier returns the segment that tells a scope's next subgraph call from the
// task's others: none for the node's first, "1" for its second, and for a call
// inside Keep or Effect, that scope's path with "@1" and so on.
func (s *scope) qualifier() string {
	n := s.calls
	if s.calls++; n == 0 {
		return s.path
	}
	return strings.TrimPrefix(s.path+"@"+strconv.Itoa(int(n)), "@")
}

func withoutTaskIDs(namespace stream.Namespace) stream.Namespace {
	bare := make(stream.Namespace, len(namespace))
	for i, segment := range namespace {
		bare[i], _, _ = strings.Cut(segment, ":")
	}
	return bare
}

// place gives the call its namespace and frame. The caller holds the parent's lock.
func (r *run) place() error {
	s, a := r.parent, r.caller()
	above, taskID := a.run, a.run.taskID(a.identity)
	if r.depth = above.depth + 1; r.depth > journal.MaxDepth {
		return mistake("subgraphs nest more than %d deep: check for a graph that calls itself without end", journal.MaxDepth)
	}
	r.namespace = append(slices.Clip(above.namespace), a.node.name+":"+taskID)
	qualifier := s.qualifier()
	if qualifier != "" {
		r.namespace = append(r.namespace, qualifier)
	}
	r.namespace, r.seed = slices.Clip(r.namespace), taskID+qualifier
	if r.config.AsSubgraph == PerThread {
		r.namespace = withoutTaskIDs(r.namespace)
	}
	r.path = r.namespace.String()

	if above.log != nil {
		r.frame = &journal.Frame{Graph: r.config.Name, Call: r.seed, Metadata: r.metadata}
		r.lineage = append(slices.Clip(above.lineage), journal.Link{
			Namespace: above.path, Seq: above.origin.Seq, Graph: above.config.Name, Node: a.node.name, Task: taskID,
		})
		r.frame.Parents = r.lineage
		for i, owed := range r.owes {
			if owed {
				r.frame.Owes = append(r.frame.Owes, r.defs[i].Name)
			}
		}
	}
	if r.config.AsSubgraph == PerThread {
		return r.claim()
	}
	return nil
}

// claim is a call of a PerThread subgraph: the calling task and those above it.
type claim []claimant

type claimant struct {
	run         *run
	step, place int
}

// claim refuses a call that runs beside another of the same PerThread subgraph:
// one made under a sibling of any task above it.
func (r *run) claim() error {
	var mine claim
	for a := r.caller(); a != nil; a = a.run.caller() {
		mine = append(mine, claimant{run: a.run, step: a.step, place: a.place})
	}
	t := r.thread
	t.mu.Lock()
	defer t.mu.Unlock()
	earlier := t.claims[r.path]
	for i, c := range mine[:min(len(mine), len(earlier))] {
		if other := earlier[i]; other.run == c.run && other.step == c.step && other.place != c.place {
			return mistake("two tasks of one step call the PerThread subgraph %q: call it from one, or make it PerCall", r.path)
		}
	}
	if t.claims == nil {
		t.claims = map[string]claim{}
	}
	t.claims[r.path], r.firstClaim = mine, earlier == nil
	return nil
}
