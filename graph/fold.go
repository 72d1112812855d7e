package graph

import (
	"fmt"
	"slices"

	"github.com/deepstep-go/deepstep/internal/channel"
	"github.com/deepstep-go/deepstep/internal/ids"
	"github.com/deepstep-go/deepstep/state"
)

// write is a write that a task has made.
type write struct {
	channel.Write
	index int
	// scope is where it was made, or nil for one that the task returned.
	scope *scope
	// from and to remember the last fold, if folded. When the step applies a write
	// that its task has read back, a list is thus not appended to twice.
	from, to any
	folded   bool
}

func (w *write) apply(cell any) (any, error) {
	if !w.folded || w.from != cell {
		next, err := w.reduce(cell)
		if err != nil {
			return nil, Permanent(fmt.Errorf("write to channel %q: %w", w.Def().Name, err))
		}
		w.from, w.to, w.folded = cell, next, true
	}
	return w.to, nil
}

func (w *write) reduce(cell any) (_ any, err error) {
	defer catch(&err)
	return w.Apply(cell)
}

func (p *program) channelIndex(def *channel.Def) (int, error) {
	// Most graphs have few channels, where a scan beats hashing.
	if i := slices.Index(p.defs[:min(len(p.defs), 8)], def); i >= 0 {
		return i, nil
	}
	if i, ok := p.indexOf[def]; ok {
		return i, nil
	}
	if def == nil {
		return 0, errZeroWrite
	}
	if _, namesake := p.indexByName[def.Name]; namesake {
		return 0, twoDefinitions(def.Name)
	}
	return 0, mistake("the graph has no channel %q: pass it to graph.New, or for an agent list it in Config.Channels or a middleware's Channels", def.Name)
}

// idIfMissing runs when a write is taken, not when it is made, so that a Command
// which is used twice adds its messages twice.
func idIfMissing(id string) string {
	if id == "" {
		return ids.Message()
	}
	return id
}

// appendWrites adds all of more to writes, or none.
func (p *program) appendWrites(writes []write, more []state.Write) ([]write, error) {
	before := len(writes)
	for _, w := range more {
		index, err := p.channelIndex(channel.Write(w).Def())
		if err != nil {
			return writes[:before], err
		}
		writes = append(writes, write{Write: channel.Write(w).Renamed(idIfMissing), index: index})
	}
	return writes, nil
}

// applyInOrder folds the writes of one writer into cells.
func applyInOrder(cells []any, writes []write) (err error) {
	for i := range writes {
		w := &writes[i]
		if cells[w.index], err = w.apply(cells[w.index]); err != nil {
			return err
		}
	}
	return nil
}

// fold applies the tasks' writes to cells, in order, and drops those that an
// overwrite discards. If it has to reject a task, it reports false, and leaves
// cells unfit for use and the other tasks as they were.
func fold(cells []any, tasks []task) bool {
	var setters []*task
	if len(tasks) > 1 {
		var ok bool
		if setters, ok = findSetters(tasks, len(cells)); !ok {
			return false
		}
	}
	var survivors map[*task][]write
	for i := range tasks {
		t := &tasks[i]
		writes := t.writes
		discarded := func(w write) bool { return setters[w.index] != nil && setters[w.index] != t }
		if setters != nil && slices.ContainsFunc(writes, discarded) {
			if writes = slices.DeleteFunc(slices.Clone(writes), discarded); survivors == nil {
				survivors = map[*task][]write{}
			}
			survivors[t] = writes
		}
		if err := applyInOrder(cells, writes); err != nil {
			t.reject(err)
			return false
		}
	}
	for t, writes := range survivors {
		t.writes = writes
	}
	return true
}

// findSetters returns the task that sets each channel. It rejects each task that
// sets one which an earlier task has set.
func findSetters(tasks []task, channels int) (setters []*task, ok bool) {
	setters, ok = make([]*task, channels), true
	for i := range tasks {
		t := &tasks[i]
		for _, w := range t.writes {
			if other := setters[w.index]; other != nil && w.sets() {
				t.reject(&ConflictError{Channel: w.Def().Name, Nodes: [2]string{other.node.name, t.node.name}})
				ok = false
				break
			}
		}
		for _, w := range t.writes {
			if w.sets() {
				setters[w.index] = t
			}
		}
	}
	return setters, ok
}

// sets reports whether the write replaces the channel's value.
func (w *write) sets() bool { return w.Overwrites() || !w.Def().Reduces }

// reject fails a task whose writes cannot be applied.
func (t *task) reject(err error) {
	t.writes = nil
	if t.phase == phaseDone {
		t.phase, t.routes, t.handled, t.err = phaseRun, nil, false, err
		// A preview shares its tasks' progress with the run, so change a copy.
		t.progress = new(*t.remember())
		t.progress.paused, t.progress.failure = false, err.Error()
		t.progress.ask(nil)
	}
}

// preview returns the cells with the writes of the finished tasks applied, and
// those that the others have kept. It also returns the tasks as it has used them.
func (r *run) preview() ([]any, []task) {
	tasks := make([]task, len(r.tasks))
	for i := range r.tasks {
		t, shown := &r.tasks[i], &tasks[i]
		shown.record = t.record
		shown.writes = nil
		switch {
		case t.node == r.start: // input shows once it is applied
		case t.phase >= phaseRoute:
			shown.writes = t.writes
		case t.progress != nil:
			shown.writes = t.progress.visibleWrites()
		}
	}
	for {
		if cells := slices.Clone(r.cells); fold(cells, tasks) {
			return cells, tasks
		}
	}
}
