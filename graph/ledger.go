package graph

import (
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/codec"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/stream"
)

// ledger is what a run needs in order to save only what has changed.
type ledger struct {
	// log is nil if the run saves nothing.
	log *journal.Writer
	// origin is the latest checkpoint, and saved holds its cells.
	origin *journal.Checkpoint
	saved  []any
	// frame and extra go into the next checkpoint: a new frame, and changes that
	// no write made.
	frame *journal.Frame
	extra []journal.Change

	// owes marks the channels whose writes a subgraph hands to its parent. owed
	// lists those writes, of which the log has the first owedSaved.
	owes      []bool
	owed      []write
	owedSaved int
}

// checkpoint moves to the next step number and queues the record of the state and
// plan. finished are the tasks that led to them.
func (r *run) checkpoint(source stream.Source, finished []task) error {
	r.step++
	if r.log != nil {
		c, err := r.newCheckpoint(source, finished)
		if err != nil {
			return Permanent(err)
		}
		var parent *journal.Writer
		if r.parent != nil {
			parent = r.caller().run.log
		}
		if err := r.log.Save(c, parent); err != nil {
			return Permanent(err)
		}
		copy(r.saved, r.cells)
		r.origin, r.frame, r.extra, r.owedSaved = c, nil, nil, len(r.owed)
	}
	for i := range r.tasks {
		t := &r.tasks[i]
		t.origin, t.place, t.step = r.origin, i, r.step+1
	}
	return nil
}

func (r *run) newCheckpoint(source stream.Source, finished []task) (_ *journal.Checkpoint, err error) {
	c := &journal.Checkpoint{Step: r.step, Frame: r.frame, Held: r.held, Next: make([]journal.Task, len(r.tasks))}
	if source != stream.SourceLoop {
		c.Source = source
	}
	if c.Changes, err = r.changes(); err != nil {
		return nil, err
	}
	if owed, err := encodeWrites(r.owed[r.owedSaved:]); err != nil {
		return nil, err
	} else if len(owed) > 0 {
		if c.Owed, err = codec.Marshal(&owed); err != nil {
			return nil, err
		}
	}
	for i := range r.tasks {
		if c.Next[i], err = r.tasks[i].encode(); err != nil {
			return nil, err
		}
		c.Next[i].ID = r.tasks[i].pinned
	}
	for w := range r.waiting {
		c.Waiting = append(c.Waiting, w.node.name)
	}
	slices.Sort(c.Waiting)
	c.Waiting = slices.Compact(c.Waiting)
	c.Joins = r.encodeJoins()
	if finished == nil && r.origin != nil {
		c.Ran = r.origin.Ran
	}
	for i := range finished {
		if name := finished[i].node.name; i == 0 || name != finished[i-1].node.name {
			c.Ran = append(c.Ran, name)
		}
	}
	if len(finished) > 1 {
		slices.Sort(c.Ran)
		c.Ran = slices.Compact(c.Ran)
	}
	return c, nil
}

func (r *run) encodeJoins() (joins []journal.Join) {
	for i := 0; len(joins) < len(r.reached) && i < len(r.joins); i++ {
		edge := r.joins[i]
		progress := r.reached[edge]
		if progress == nil {
			continue
		}
		stored := journal.Join{Sources: edge.sources, Target: edge.target.name}
		for place, reached := range progress.sources {
			if reached {
				stored.Reached = append(stored.Reached, edge.sources[place])
			}
		}
		joins = append(joins, stored)
	}
	return joins
}

// changes describes the way from the saved cells to the current ones.
func (r *run) changes() ([]journal.Change, error) {
	recorder := changeRecorder{changes: r.extra}
	for i, def := range r.defs {
		from, to := r.saved[i], r.cells[i]
		if from == to || def.Lifetime == channel.Untracked {
			continue
		}
		switch recorder.channel = def.Name; {
		case to == nil:
			recorder.add(journal.Change{Op: journal.Clear})
		case from == nil:
			recorder.Set(def.Kind.Value(to))
		default:
			def.Kind.Diff(from, to, &recorder)
		}
		if recorder.err != nil {
			return nil, fmt.Errorf("save channel %q: %w", def.Name, recorder.err)
		}
	}
	return recorder.changes, nil
}

// changeRecorder implements channel.Recorder.
type changeRecorder struct {
	channel string
	changes []journal.Change
	err     error
}

func (c *changeRecorder) add(change journal.Change) {
	change.Channel = c.channel
	c.changes = append(c.changes, change)
}

func (c *changeRecorder) encode(value any) []byte {
	data, err := marshal(value)
	if c.err == nil {
		c.err = err
	}
	return data
}

func (c *changeRecorder) Set(value any) {
	c.add(journal.Change{Op: journal.Set, Data: c.encode(value)})
}

func (c *changeRecorder) Splice(at, drop int, items []any) {
	encoded := make([][]byte, len(items))
	for i, item := range items {
		encoded[i] = c.encode(item)
	}
	c.add(journal.Change{Op: journal.Splice, At: at, Drop: drop, Items: encoded})
}

func (c *changeRecorder) Put(key string, value any) {
	c.add(journal.Change{Op: journal.Put, Key: key, Data: c.encode(value)})
}

func (c *changeRecorder) Delete(key string) { c.add(journal.Change{Op: journal.Delete, Key: key}) }

// marshal and unmarshal may run the user's marshalers, which may panic.
func marshal(value any) (_ []byte, err error) {
	defer catch(&err)
	return codec.Marshal(value)
}

func unmarshal(data []byte, into any) (err error) {
	defer catch(&err)
	return codec.Unmarshal(data, into)
}

func encodeWrites(writes []write) (updates []journal.Update, _ error) {
	for _, w := range writes {
		if w.Def().Lifetime == channel.Untracked {
			continue
		}
		data, err := marshal(w.Payload())
		if err != nil {
			return nil, mistake("save a write to channel %q: %w", w.Def().Name, err)
		}
		updates = append(updates, journal.Update{Channel: w.Def().Name, Data: data, Overwrite: w.Overwrites()})
	}
	return updates, nil
}

func (to *route) encode() (_ journal.Task, err error) {
	if to.input != nil && to.stored == nil {
		if to.stored, err = marshal(to.input); err != nil {
			return journal.Task{}, mistake("save a Send to %q: %w", to.node.name, err)
		}
	}
	return journal.Task{Node: to.node.name, Input: to.stored}, nil
}
