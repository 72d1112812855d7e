package journal

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal/header"
)

// Policy reports whether a checkpoint should stay, given how many of its namespace
// are newer and when it was saved.
type Policy func(newer int, saved time.Time) bool

// Pruning is a planned prune.
type Pruning struct {
	// Edits is empty if there is nothing to drop.
	Edits []checkpoint.Edit
	// Checkpoints and Namespaces count those that go.
	Checkpoints, Namespaces int
	// Before and After are the bytes in the thread's records.
	Before, After int64
}

// pruner decides what stays of one namespace. Its slices are indexed like entries.
type pruner struct {
	*tree
	// kept marks the checkpoints that stay in the history.
	kept []bool
	// carried holds the ids that tasks of kept checkpoints have from older ones.
	carried map[string]bool
	// sources marks the checkpoints that surviving subgraphs inherit values from.
	sources []bool
}

// forest holds a thread's pruners by namespace.
type forest map[string]*pruner

// Prune plans how to drop the checkpoints that policy does not ask for. The caller
// holds the thread's lease, and commits the edits in one batch.
func (r *Reader) Prune(ctx context.Context, policy Policy) (Pruning, error) {
	namespaces, err := r.Saver.Namespaces(ctx, r.Thread)
	if err != nil {
		return Pruning{}, err
	}
	f := forest{}
	for _, namespace := range namespaces {
		t, err := r.tree(ctx, namespace)
		if err != nil {
			return Pruning{}, err
		}
		n := len(t.entries)
		f[namespace] = &pruner{tree: t, kept: make([]bool, n), carried: map[string]bool{}, sources: make([]bool, n)}
	}
	namespaces = slices.SortedStableFunc(slices.Values(namespaces), func(a, b string) int { return depth(a) - depth(b) })

	// A caller keeps its subgraphs, which may keep an older checkpoint of the caller.
	for grew := true; grew; {
		grew = false
		for _, namespace := range namespaces {
			grew = f.choose(f[namespace], policy) || grew
		}
	}

	// Subgraphs come first, since they say which sources their parents must hold.
	var plan Pruning
	for _, namespace := range slices.Backward(namespaces) {
		if err := r.pruneLog(ctx, f, f[namespace], &plan); err != nil {
			return Pruning{}, err
		}
	}
	return plan, nil
}

func depth(namespace string) int {
	if namespace == "" {
		return 0
	}
	return 1 + strings.Count(namespace, "|")
}

// choose marks what p must keep, and reports whether that marked anything new.
func (f forest) choose(p *pruner, policy Policy) (grew bool) {
	if outlivesCalls(p.namespace) {
		grew = p.keep(p.head)
		grew = f.keepRewinds(p) || grew
	}
	newer := 0
	for i, e := range slices.Backward(p.entries) {
		if !p.shows(i) {
			continue
		}
		wanted := p.kept[i] || i == p.head || policy(newer, time.Unix(0, e.checkpoint.Time))
		if newer++; !wanted || !f.called(p.frames[i]) {
			continue
		}
		grew = p.keep(i) || grew
		// Time travel into a subgraph forks each ancestor where it made the call.
		for _, link := range p.frames[i].Parents {
			if above, at := f.follow(link); above != nil && above.shows(at) {
				grew = above.keep(at) || grew
			}
		}
	}
	if slices.Contains(p.kept, true) {
		grew = p.keep(p.head) || grew
	}
	return grew
}

// keepRewinds marks where a PerThread subgraph goes on when a kept checkpoint of the
// root is replayed: at its newest checkpoint from a call before that one.
func (f forest) keepRewinds(p *pruner) (grew bool) {
	root := f[""]
	if root == nil {
		return false
	}
	// The root's records from this index on have found their checkpoint.
	served := len(root.entries)
	for i := range slices.Backward(p.entries) {
		if !p.shows(i) || len(p.frames[i].Parents) == 0 {
			continue
		}
		if after, _ := search(root.entries, p.frames[i].Parents[0].Seq+1); after < served {
			if slices.Contains(root.kept[after:served], true) {
				grew = p.keep(i) || grew
			}
			served = after
		}
	}
	return grew
}

// keep marks a checkpoint, and reports whether it was unmarked.
func (p *pruner) keep(i int) bool {
	if p.kept[i] {
		return false
	}
	p.kept[i] = true
	for _, task := range p.entries[i].checkpoint.Next {
		if task.ID != "" {
			p.carried[task.ID] = true
		}
	}
	return true
}

// follow finds the checkpoint that a link names. It returns nil if that is gone.
func (f forest) follow(link Link) (*pruner, int) {
	if p := f[link.Namespace]; p != nil {
		if i, found := search(p.entries, link.Seq); found && p.entries[i].checkpoint != nil {
			return p, i
		}
	}
	return nil, none
}

// called reports whether a frame is the root's, or that of a kept task's subgraph.
func (f forest) called(frame *Frame) bool {
	link, ok := frame.caller()
	if !ok {
		return true
	}
	if above, at := f.follow(link); above != nil && above.kept[at] {
		return true
	}
	above := f[link.Namespace]
	return above != nil && above.carried[link.Task]
}

// pruneLog adds one namespace to the plan, and marks the sources that it rests on.
func (r *Reader) pruneLog(ctx context.Context, f forest, p *pruner, plan *Pruning) error {
	if slices.Contains(p.sources, true) {
		p.keep(p.head) // every log ends in a checkpoint of the history
	}
	bodies, err := r.compact(ctx, p)
	if err != nil {
		return err
	}
	for i, c := range bodies {
		if p.shows(i) && !p.kept[i] {
			plan.Checkpoints++
		}
		if c == nil {
			continue
		}
		if link, ok := c.InheritsFrom(); ok {
			above, at := f.follow(link)
			if above == nil || depth(above.namespace) >= depth(p.namespace) {
				return r.Damaged(link.Namespace, missing(link.Seq))
			}
			above.sources[at] = true
		}
	}

	edit := checkpoint.Edit{Namespace: p.namespace, From: 1}
	if bodies[p.head] == nil {
		plan.Namespaces++
	} else {
		edit.Base = bodies[p.head].base()
		if edit.Records, err = p.reseal(header.For(r.Thread, p.namespace), bodies); err != nil {
			return err
		}
	}
	plan.Before, plan.After = plan.Before+bytesIn(p.records), plan.After+bytesIn(edit.Records)
	if !slices.EqualFunc(p.records, edit.Records, func(a, b checkpoint.Record) bool { return bytes.Equal(a.Data, b.Data) }) {
		plan.Edits = append(plan.Edits, edit)
	}
	return nil
}

// reseal returns the records of the given checkpoints and of the head's notes, with
// their gaps and chain of checksums.
func (t *tree) reseal(log header.Log, bodies []*Checkpoint) ([]checkpoint.Record, error) {
	var records []checkpoint.Record
	var previous int64
	sums := map[int64]uint32{}
	for i, old := range t.entries {
		e := entry{seq: old.seq, previous: previous}
		switch {
		case bodies[i] != nil:
			e.checkpoint, e.parentSum = bodies[i], sums[bodies[i].Parent]
		case i > t.head:
			e.note, e.parentSum = old.note, sums[t.entries[t.head].seq]
		default:
			continue
		}
		record, err := seal(log, &e)
		if err != nil {
			return nil, err
		}
		records, previous, sums[e.seq] = append(records, record), e.seq, e.sum
	}
	return records, nil
}

func bytesIn(records []checkpoint.Record) (size int64) {
	for _, record := range records {
		size += int64(len(record.Data))
	}
	return size
}
