package threads_test

import (
	"bytes"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/checkpoint/threads"
	"github.com/deepstep-go/deepstep/graph"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/state"
	"github.com/deepstep-go/deepstep/stream"
)

// trial drives one thread that is pruned and exported along the way, and checks it
// against two models: a full copy of the values that the running graph had in memory
// at each checkpoint, and a twin thread that gets the same calls but no upkeep.
type trial struct {
	*rapid.T
	saver     checkpoint.Saver
	app, twin *graph.App[world]
	copies    map[state.Ref]fullCopy
	parents   map[state.Ref]state.Ref
	tally     map[string]int
}

type fullCopy map[string]any

func copyOf(values state.Values) fullCopy { return maps.Collect(values.All()) }

func TestAgainstFullCopies(t *testing.T) {
	t.Parallel()
	tally := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		tr := &trial{T: t, copies: map[state.Ref]fullCopy{}, parents: map[state.Ref]state.Ref{}, tally: tally}
		tr.use(checkpoint.NewMemory())
		tr.twin = newWorld(t, checkpoint.NewMemory(), 0, graph.PerCall)
		tr.invoke(state.Ref{})
		actions := []func(){
			tr.resume, tr.resume, tr.resume, tr.resume, tr.resume, tr.update, tr.replay,
			tr.replayChild, tr.prune, tr.prune, tr.move, func() { tr.invoke(tr.pick().Ref) },
		}
		for range 25 {
			actions[tr.draw(len(actions))]()
			require.Equal(t, tr.outline(tr.twin), tr.outline(tr.app), "upkeep changed what the thread does")
		}
		tr.check()
	})
	t.Log(tally)
	for _, seen := range []string{"snapshots", "pruned checkpoints", "pruned subgraphs", "updates", "replays", "round trips"} {
		require.Positive(t, tally[seen], seen)
	}
}

// draw is uniform, unlike rapid's own ranges.
func (tr *trial) draw(n int) int {
	return int(rapid.Uint64().Draw(tr.T, "choice") * 0x9e3779b97f4a7c15 >> 33 % uint64(n))
}

func (tr *trial) use(saver checkpoint.Saver) {
	tr.saver, tr.app = saver, newWorld(tr, saver, 0, graph.PerCall)
}

func (tr *trial) state(app *graph.App[world], opts ...graph.Option) graph.Snapshot[world] {
	snapshot, err := app.State(ctx, "t", opts...)
	require.NoError(tr, err)
	return snapshot
}

// outline is all of a thread's state that does not depend on the clock.
func (tr *trial) outline(app *graph.App[world]) []any {
	s := tr.state(app)
	return []any{s.Ref, s.Next, s.Paused, len(s.Interrupts), toJSON(tr, s.Values)}
}

func (tr *trial) history(namespace string) (all []graph.Snapshot[world]) {
	for snapshot, err := range tr.app.History(ctx, "t", graph.At(state.Ref{Thread: "t", Namespace: namespace})) {
		require.NoError(tr, err)
		all = append(all, snapshot)
	}
	return all
}

// pick returns any checkpoint of the root, or none if that is one of input.
func (tr *trial) pick() (picked graph.Snapshot[world]) {
	for snapshot, err := range tr.app.History(ctx, "t", graph.Limit(1+tr.draw(12))) {
		require.NoError(tr, err)
		if snapshot.Metadata.Source != stream.SourceInput {
			picked = snapshot
		}
	}
	return picked
}

var watch = []graph.Option{graph.Modes(stream.Checkpoints), graph.Subgraphs()}

// run makes a call on both threads, and copies the values at each checkpoint.
func (tr *trial) run(call func(*graph.App[world]) iter.Seq2[stream.Event, error]) {
	for _, err := range call(tr.twin) {
		require.NoError(tr, err)
	}
	for event, err := range call(tr.app) {
		require.NoError(tr, err)
		c := event.Data.(stream.Checkpoint)
		tr.record(c.Ref, c.Parent, copyOf(c.Values))
	}
}

func (tr *trial) record(ref, parent state.Ref, values fullCopy) {
	if _, known := tr.copies[ref]; !known {
		tr.copies[ref], tr.parents[ref] = values, parent
	}
}

func (tr *trial) invoke(at state.Ref) {
	input := graph.Update(seed.Write(uint64(tr.draw(1<<20))), until.Write(tr.state(tr.app, graph.At(at)).State.Tick+uint64(tr.draw(60))))
	tr.run(func(app *graph.App[world]) iter.Seq2[stream.Event, error] {
		return app.Stream(ctx, input, append(watch, graph.Thread("t"), graph.At(at))...)
	})
}

func (tr *trial) resume() {
	if !tr.state(tr.app).Paused {
		tr.invoke(state.Ref{})
		return
	}
	tr.run(func(app *graph.App[world]) iter.Seq2[stream.Event, error] {
		return app.StreamResume(ctx, "t", append(watch, graph.AnswerTo(tr.state(app).Interrupts[0].ID, "yes"))...)
	})
}

// update edits a paused thread in place, or forks another.
func (tr *trial) update() {
	from, opts := tr.state(tr.app), []graph.Option(nil)
	if !from.Paused {
		if from = tr.pick(); from.Ref == (state.Ref{}) {
			return
		}
		opts = []graph.Option{graph.At(from.Ref), graph.AsNode("work")}
	}
	tr.check()
	cmd := graph.Update(edits.Write([]int{len(tr.copies)}))
	_, err := tr.twin.UpdateState(ctx, "t", cmd, opts...)
	require.NoError(tr, err)
	ref, err := tr.app.UpdateState(ctx, "t", cmd, opts...)
	require.NoError(tr, err)

	values := maps.Clone(tr.copies[from.Ref])
	values["edits"] = append(slices.Clone(values["edits"].([]int)), len(tr.copies))
	tr.record(ref, from.Ref, values)
	tr.tally["updates"]++
}

func (tr *trial) replay() {
	at := tr.pick().Ref
	tr.run(func(app *graph.App[world]) iter.Seq2[stream.Event, error] {
		return app.StreamResume(ctx, "t", append(watch, graph.At(at))...)
	})
	tr.tally["replays"]++
}

// replayChild replays the step of the innermost subgraph that is paused.
func (tr *trial) replayChild() {
	innermost := func(app *graph.App[world]) state.Ref {
		s := tr.state(app, graph.Subgraphs())
		for len(s.Tasks) > 0 && len(s.Tasks[0].Interrupts) > 0 && len(s.Tasks[0].Snapshots) > 0 {
			s = s.Tasks[0].Snapshots[0]
		}
		return s.Ref
	}
	if innermost(tr.app).Namespace != "" {
		tr.run(func(app *graph.App[world]) iter.Seq2[stream.Event, error] {
			return app.StreamResume(ctx, "t", append(watch, graph.At(innermost(app)))...)
		})
		tr.tally["replays in subgraphs"]++
	}
}

func (tr *trial) prune() {
	tr.check()
	before, keep := tr.history(""), threads.Keep{Last: []int{1, 1, 2, 5, 12, 40}[tr.draw(6)]}
	kept := before[:min(keep.Last, len(before))]
	if tr.draw(3) == 0 {
		keep = threads.Keep{Since: kept[len(kept)-1].Created}
	}
	head := tr.state(tr.app)
	pruned := prune(tr, tr.saver, keep)
	tr.tally["prunes"]++
	tr.tally["pruned checkpoints"] += pruned.Checkpoints
	tr.tally["pruned subgraphs"] += pruned.Subgraphs

	after := tr.history("")
	for i, snapshot := range kept {
		require.Equal(tr, snapshot.Ref, after[i].Ref)
		require.Equal(tr, toJSON(tr, snapshot.Metadata), toJSON(tr, after[i].Metadata))
		require.Equal(tr, toJSON(tr, snapshot.Tasks), toJSON(tr, after[i].Tasks))
	}
	require.Equal(tr, head.Interrupts, tr.state(tr.app).Interrupts)
	tr.check()

	again := prune(tr, tr.saver, keep)
	require.Equal(tr, threads.Pruned{BytesBefore: pruned.BytesAfter, BytesAfter: pruned.BytesAfter}, again)
}

// move goes on with an imported copy of the thread.
func (tr *trial) move() {
	file := export(tr, tr.saver)
	tr.use(imported(tr, file))
	require.True(tr, bytes.Equal(file, export(tr, tr.saver)))
	tr.tally["round trips"]++
}

// check compares every checkpoint of every namespace with its full copy.
func (tr *trial) check() {
	reader := journal.Reader{Saver: tr.saver, Thread: "t"}
	for _, namespace := range namespaces(tr, tr.saver) {
		all, shown := tr.history(namespace), map[state.Ref]bool{{}: true}
		for _, snapshot := range slices.Backward(all) {
			ref := snapshot.Ref
			if _, known := tr.copies[ref]; !known {
				require.Equal(tr, stream.SourceFork, snapshot.Metadata.Source, "only a fork is saved without an event")
				tr.record(ref, snapshot.Parent, tr.copies[snapshot.Parent])
			}
			tr.same(snapshot)
			ancestor := tr.parents[ref]
			for !shown[ancestor] {
				ancestor = tr.parents[ancestor]
			}
			require.Equal(tr, ancestor, snapshot.Parent)
			shown[ref] = true
		}
		tr.same(tr.state(tr.app, graph.At(all[tr.draw(len(all))].Ref)))

		entries, _, err := reader.Dump(ctx, namespace)
		require.NoError(tr, err)
		for _, entry := range entries {
			switch c := entry.Checkpoint; {
			case c != nil && c.Pruned:
				_, err := threads.Inspect(ctx, tr.saver, state.Ref{Thread: "t", Namespace: namespace, Checkpoint: strconv.FormatInt(c.Seq, 10)})
				require.ErrorIs(tr, err, checkpoint.ErrNoCheckpoint)
			case c != nil && c.Base == 0 && c.Parent != 0:
				tr.tally["snapshots"]++
			}
		}
	}
}

func (tr *trial) same(snapshot graph.Snapshot[world]) {
	want, got := tr.copies[snapshot.Ref], copyOf(snapshot.Values)
	require.Len(tr, got, len(want))
	for name, value := range want {
		// Equal maps may be built differently, so they are compared as JSON.
		if _, ok := value.(json.Marshaler); ok {
			value, got[name] = toJSON(tr, value), toJSON(tr, got[name])
		}
		require.Equal(tr, value, got[name], "%s at %v", name, snapshot.Ref)
	}
	tr.tally["comparisons"]++
}
