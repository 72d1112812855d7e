package graph

import (
	"errors"

	"github.com/deepstep-go/deepstep/internal/journal"
)

// resultNote returns a task's writes and routes as a note.
func resultNote(t *record) (_ *journal.Note, err error) {
	note := &journal.Note{Kind: journal.Finished, Task: t.place}
	if t.handled {
		note.Kind = journal.Handled
	} else if t.phase == phaseRoute {
		note.Kind = journal.Unrouted
	}
	if note.Writes, err = encodeWrites(t.writes); err != nil {
		return nil, err
	}
	for i := range t.routes {
		stored, err := t.routes[i].encode()
		if err != nil {
			return nil, err
		}
		note.Routes = append(note.Routes, stored)
	}
	return note, nil
}

// saveOutcome records how a task ended, in its progress and in the log.
func (r *run) saveOutcome(t *task) error {
	if errors.Is(t.err, ErrToParent) {
		return nil // the parent saves the command as its own result
	}
	if r.misfit(t.err) || r.pausedAsBefore(t) {
		return nil
	}
	if t.phase != phaseDone {
		progress := t.remember()
		if progress.paused, progress.failure = errors.Is(t.err, ErrPaused), ""; !progress.paused && !t.cancelled {
			progress.failure = t.err.Error()
		}
	}
	if r.log == nil {
		return nil
	}
	if t.phase >= phaseRoute {
		note, err := resultNote(&t.record)
		if err == nil {
			err = r.log.Note(note)
		}
		if err != nil {
			return err
		}
	}
	if t.phase != phaseDone {
		if err := r.noteStop(t); err != nil {
			return err
		}
	}
	return r.thread.save()
}

// pausedAsBefore reports a pause that is saved already, while the thread must stay
// unchanged because the resume may yet be refused.
func (r *run) pausedAsBefore(t *task) bool {
	p := t.progress
	return errors.Is(t.err, ErrPaused) && p != nil && p.repeated && p.keptSaved == len(p.kept) && r.thread.gate.undecided()
}

func (r *run) noteStop(t *task) (err error) {
	progress := t.progress
	if err := r.noteKept(t); err != nil {
		return err
	}
	note := &journal.Note{Kind: journal.Stopped, Task: t.place, Interrupts: progress.interrupts(), Error: progress.failure, Paused: progress.paused}
	if t.phase == phaseRun && note.Error != "" {
		note.Kind = journal.Failed
	}
	if note.Writes, err = encodeWrites(progress.partial); err != nil {
		return err
	}
	return r.log.Note(note)
}
