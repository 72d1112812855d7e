package graph

import (
	"slices"

	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/stream"
)

// updateValues changes values under a step that is pending, and carries the step's
// tasks and their progress over to the new checkpoint.
func (r *run) updateValues(cmd Command) error {
	writes, err := r.appendWrites(nil, cmd.writes)
	if err != nil {
		return err
	}
	routes, err := r.appendRoutes(nil, cmd, nil)
	if err != nil {
		return err
	}
	if len(routes) > 0 && r.takingInput() {
		return mistake("an update cannot add tasks to a thread whose input is not applied yet: resume it first, or pass graph.AsNode")
	}
	r.settle(writes)
	for i := range r.tasks {
		r.tasks[i].pinned = r.taskID(r.tasks[i].identity)
	}
	if err := applyInOrder(r.cells, writes); err != nil {
		return err
	}
	r.owe([]task{{record: record{writes: writes}}})
	r.join(routes)
	r.sortTasks()
	r.held = r.origin.Held
	if err := r.checkpoint(stream.SourceUpdate, nil); err != nil {
		return err
	}
	for i := range r.tasks {
		if err := r.noteProgress(&r.tasks[i]); err != nil {
			return err
		}
	}
	return nil
}

// settle applies now the pending writes to the channels that update touches. Its
// author has seen them in a snapshot, so they must not come later and undo it.
// Partial writes to those channels are dropped.
func (r *run) settle(update []write) {
	touched := make([]bool, len(r.defs))
	for _, w := range update {
		touched[w.index] = true
	}
	isTouched := func(w write) bool { return touched[w.index] }
	for i := range r.tasks {
		if p := r.tasks[i].progress; p != nil {
			p.partial = slices.DeleteFunc(p.partial, isTouched)
		}
	}
	cells, shown := r.preview()
	for i := range cells {
		if touched[i] {
			r.cells[i] = cells[i]
		}
	}
	for i := range shown {
		shown[i].writes = slices.DeleteFunc(slices.Clone(shown[i].writes), func(w write) bool { return !isTouched(w) })
	}
	r.owe(shown)
	for i := range r.tasks {
		t := &r.tasks[i]
		if t.node != r.start { // a snapshot does not show input
			t.writes = slices.DeleteFunc(t.writes, isTouched)
		}
		if t.progress != nil {
			for _, k := range t.progress.kept {
				k.writes = slices.DeleteFunc(k.writes, isTouched)
			}
		}
	}
}

// noteProgress queues everything that is known of a task.
func (r *run) noteProgress(t *task) error {
	var notes []*journal.Note
	if t.phase >= phaseRoute {
		note, err := resultNote(&t.record)
		if err != nil {
			return err
		}
		notes = append(notes, note)
	}
	p := t.progress
	if p != nil {
		for path := range p.started {
			notes = append(notes, &journal.Note{Kind: journal.Started, Path: path})
		}
		for id, answer := range p.answers {
			notes = append(notes, &journal.Note{Kind: journal.Answered, Path: id, Value: answer})
		}
		if t.phase == phaseHandle {
			notes = append(notes, &journal.Note{Kind: journal.Unhandled, Error: p.unhandled.Error()})
		}
	}
	for _, note := range notes {
		note.Task = t.place
		if err := r.log.Note(note); err != nil {
			return err
		}
	}
	if p == nil || t.phase == phaseDone {
		return nil
	}
	p.keptSaved = 0
	return r.noteStop(t)
}
