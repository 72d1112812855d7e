package graph

import (
	"context"
	"reflect"
	"slices"

	"github.com/deepstep-go/deepstep/checkpoint"
	"github.com/deepstep-go/deepstep/internal/journal"
	"github.com/deepstep-go/deepstep/stream"
)

// beginRoot loads the thread and schedules the call's first step.
func (r *run) beginRoot(ctx context.Context, c *call) error {
	session := r.thread.session
	if session == nil {
		return r.beginInput(c.input, nil)
	}
	position, err := locate(ctx, &session.Reader, c)
	switch {
	case err != nil:
		return err
	case !c.resume:
		if err := r.open(position); err != nil {
			return err
		}
		return r.beginInput(c.input, nil)
	case position == nil:
		return &checkpoint.NotFoundError{Thread: c.thread}
	}
	if c.replays(position) || position.Namespace != "" {
		if position, err = r.rewind(ctx, c, position); err != nil {
			return err
		}
	}
	if err := r.reopen(position); err != nil {
		return err
	}
	return r.beginResume(c)
}

// open starts writing at position, which is nil in a new namespace, and takes its
// values. Its pending work is applied or dropped, as for new input.
func (r *run) open(position *journal.Position) error {
	r.log = r.thread.session.Write(r.path, position)
	if position == nil {
		return nil
	}
	if err := r.restoreValues(position); err != nil {
		return err
	}
	if !r.config.KeepFinishedWork {
		return r.restoreAmendments(position)
	}
	if err := r.restorePlan(position); err != nil {
		return err
	}
	r.cells, _ = r.preview()
	return nil
}

// reopen starts writing at position, to go on with its pending work.
func (r *run) reopen(position *journal.Position) error {
	r.log, r.resumed = r.thread.session.Write(r.path, position), true
	if err := r.restore(position); err != nil {
		return err
	}
	if reflect.DeepEqual(r.frame, position.State.Frame) {
		r.frame = nil
	}
	return nil
}

// beginInput schedules the task that applies input. A subgraph passes inherit,
// which sets the values that it shares with its parent.
func (r *run) beginInput(input Command, inherit func() error) error {
	r.plan, r.owed = plan{}, nil
	r.clearEphemeral()
	if inherit != nil {
		if err := inherit(); err != nil {
			return err
		}
	}
	t := r.addTask(route{node: r.start})
	note, err := r.acceptInput(input, &t.record, slices.Clone(r.cells))
	if err != nil {
		return err
	}
	t.phase = phaseRoute
	if err := r.checkpoint(stream.SourceInput, nil); err != nil {
		return err
	}
	if r.log != nil {
		note.Kind = journal.Unrouted
		if err := r.log.Note(note); err != nil {
			return err
		}
		// Routers may take their time, and the input must not be lost meanwhile.
		if r.parent == nil && len(r.start.routers) > 0 {
			if err := r.thread.save(); err != nil {
				return err
			}
		}
	}
	return nil
}

// acceptInput checks what a caller brings, stores it in into, and applies it to
// cells. Bad input thus fails before anything is saved. If the run saves, it also
// returns the input as a note.
func (r *run) acceptInput(input Command, into *record, cells []any) (_ *journal.Note, err error) {
	if into.writes, err = r.appendWrites(nil, input.writes); err != nil {
		return nil, err
	}
	for _, w := range into.writes {
		if w.Def().NoInput {
			return nil, mistake("channel %q takes no input: write it from a node, or with UpdateState", w.Def().Name)
		}
	}
	if into.routes, err = r.appendRoutes(nil, input, nil); err != nil {
		return nil, err
	}
	if err := applyInOrder(cells, into.writes); err != nil || r.log == nil {
		return nil, err
	}
	return resultNote(into)
}

// beginResume adds a resume's answers, writes and routes to the restored step.
func (r *run) beginResume(c *call) error {
	if err := r.checkPending(); err != nil {
		return err
	}
	offers, err := matchOffers(c.answers, r.interrupts())
	if err != nil {
		return err
	}
	var amendment record
	note, err := r.acceptInput(c.input, &amendment, r.cells)
	if err != nil {
		return err
	}
	amended := len(amendment.writes)+len(amendment.routes) > 0
	if amended && r.takingInput() {
		return mistake("graph.With cannot change a thread whose input is not applied yet: resume it plainly, or give it new input")
	}
	r.join(amendment.routes)
	r.sortTasks()

	saveAmendment := func() error { return nil }
	if amended {
		note.Kind = journal.Amended
		saveAmendment = func() error { return r.log.Note(note) }
	}
	switch {
	case len(offers) > 0:
		r.thread.gate = &gate{offers: offers, checked: map[string]bool{}, staged: []func() error{saveAmendment}}
		return nil // a background save now could split the gate's commit
	case amended && len(r.tasks) == 0:
		err = r.checkpoint(stream.SourceUpdate, nil)
	default:
		err = saveAmendment()
	}
	if err == nil {
		err = r.thread.save()
	}
	return err
}
